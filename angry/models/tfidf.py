"""scikit-learn's linear classifiers over TF-IDF. Only their numbers are kept, so nothing is pickled."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from angry.core.batch import Batch
from angry.core.errors import check_range
from angry.core.tasks import Task, check_tasks, is_multilabel
from angry.layers.tfidf import TfidfLinear
from angry.models.fitted import AllLabels, FittedModel
from angry.models.losses import ClassWeights, label_weights, per_task_weights
from angry.models.targets import aligned_targets
from angry.text.normalizers import Normalizer, NormalizerSpec

_NEVER = -20.0  # the logit of a class with no training post


class _Tfidf(FittedModel):
    """
    Args:
        tasks: ``data.tasks``. Each gets its own classifier.
        normalizer: By default ``tweet``.
        word_ngrams: The longest run of words that is a feature; 0 for none.
        character_ngrams: The longest run of characters, from 2, within a word; 0 for none.
        min_count: A feature must be in this many training posts.
        C: The inverse strength of the penalty on weights.
        class_weights: ``balanced``, or per task ``balanced`` or a weight per label.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        normalizer: NormalizerSpec | None = None,
        word_ngrams: int = 2,
        character_ngrams: int = 5,
        min_count: int = 2,
        C: float = 1.0,
        class_weights: ClassWeights = None,
        **deciding: Any,
    ) -> None:
        check_tasks(tasks)
        check_range("C", C, 1e-6)
        outputs = sum(len(task["labels"]) for task in tasks.values())
        linear = TfidfLinear(Normalizer.from_spec(normalizer), outputs, word_ngrams, character_ngrams, min_count)
        super().__init__(tasks, AllLabels(tasks, linear), **deciding)
        per_task = per_task_weights(tasks, class_weights)
        self.named_tasks["class_weights"] = list(per_task)
        self.save_hyperparameters()
        self.C = C
        self.label_weights = {name: label_weights(task, per_task.get(name)).numpy() for name, task in tasks.items()}

    def classifier(self) -> Any:
        raise NotImplementedError

    def fit_posts(self, posts: Batch) -> None:
        linear: Any = self.network.layer
        features, targets = linear.fit_features(posts.texts), aligned_targets(posts, self.tasks)
        fits = []
        for name, task in self.tasks.items():
            own, values, weights = features[posts.targets[name].rows], targets[name], self.label_weights[name]
            if is_multilabel(task):
                for column, weight in zip(values.T, weights, strict=True):
                    no, yes = self._fit(own, np.nan_to_num(np.column_stack([1 - column, weight * column])))
                    fits.append(yes - no)
            else:
                fits += list(self._fit(own, values * weights))
        numbers = linear.bias.new_tensor(np.column_stack(fits))
        linear.weight, linear.bias = numbers[:-1].clone(), numbers[-1].clone()

    def _fit(self, features: Any, weights: np.ndarray) -> np.ndarray:
        """``[classes, features + 1]``, the bias last. A post counts for each class by its weight there."""
        rows, classes = weights.nonzero()
        present = np.unique(classes)
        numbers = np.zeros((weights.shape[1], features.shape[1] + 1), dtype=np.float32)
        numbers[:, -1] = _NEVER
        numbers[present, -1] = 0
        if len(present) > 1:
            fitted = self.classifier().fit(features[rows], classes, sample_weight=weights[rows, classes])
            # For two classes, scikit-learn gives the second one's score alone.
            numbers[present[-len(fitted.coef_) :]] = np.column_stack([fitted.coef_, fitted.intercept_])
        return numbers


class TfidfLogistic(_Tfidf):
    """Logistic regression over the TF-IDF of words and characters."""

    def __init__(self, tasks: dict[str, Task], C: float = 4.0, **options: Any) -> None:
        super().__init__(tasks, C=C, **options)

    def classifier(self) -> Any:
        return LogisticRegression(C=self.C, solver="newton-cg")


class TfidfSVM(_Tfidf):
    """A linear support-vector machine over the TF-IDF of words and characters. Its margins serve as logits."""

    def __init__(self, tasks: dict[str, Task], C: float = 0.5, **options: Any) -> None:
        super().__init__(tasks, C=C, **options)

    def classifier(self) -> Any:
        return LinearSVC(C=self.C, random_state=0)
