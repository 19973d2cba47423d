"""The scores of one task, computed once over all its posts."""

from typing import Any

import numpy as np

from angry.core.predictions import decide
from angry.core.tasks import Task, is_multilabel
from angry.evaluation.calibration import reliability

_MEASURES = ("precision", "recall", "f1")


def scores(task: Task, gold: np.ndarray, probabilities: np.ndarray, chosen: np.ndarray | None = None) -> dict[str, Any]:
    """scikit-learn's figures with ``zero_division=0``.

    Args:
        task: The task.
        gold: ``[posts, labels]`` of 0 and 1. In a multi-label task, NaN cells are left out.
        probabilities: ``[posts, labels]``.
        chosen: The decisions, as a mask. By default the plain argmax.
    """
    chosen = decide(task, probabilities) if chosen is None else chosen
    figures = {
        name: float(value[0]) for name, value in count_scores(task, gold, chosen, np.ones((1, len(gold)))).items()
    }
    result: dict[str, Any] = {"posts": len(gold)} | {name: value for name, value in figures.items() if ":" not in name}
    if is_multilabel(task):
        areas = [
            auc(y[known] == 1, p[known]) for y, p, known in zip(gold.T, probabilities.T, ~np.isnan(gold.T), strict=True)
        ]
        defined = [area for area in areas if area is not None]
        result["mean_auc"] = float(np.mean(defined)) if defined else None
    result["ece"] = reliability(task, gold, probabilities).error
    result["per_class"] = {
        label: {**{name: figures[f"{name}:{label}"] for name in _MEASURES}, "support": int((column == 1).sum())}
        for label, column in zip(task["labels"], gold.T, strict=True)
    }
    return result


def count_scores(task: Task, gold: np.ndarray, chosen: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The figures that follow from decisions alone, for each row of ``weights``, ``[samples, posts]``.

    A label's own are named as in ``f1:hate``. scikit-learn can neither skip unlabelled cells nor
    score a thousand bootstrap samples at once.
    """
    true, chosen, total = gold == 1, chosen & ~np.isnan(gold), weights.sum(axis=1)
    hits, support, predicted = (weights @ mask for mask in (true & chosen, true, chosen))
    per_label = dict(
        zip(_MEASURES, (_ratio(hits, predicted), _ratio(hits, support), f1(hits, support, predicted)), strict=True)
    )
    counted = (support + predicted > 0) | is_multilabel(task)  # as scikit-learn does
    result = {"accuracy": weights @ (true == chosen).all(axis=1) / total}
    for average, shares in (("macro", counted), ("weighted", support)):
        for name, values in per_label.items():
            result[f"{average}_{name}"] = _ratio((values * shares).sum(axis=1), shares.sum(axis=1))
    if is_multilabel(task):
        result["micro_f1"] = f1(hits.sum(axis=1), support.sum(axis=1), predicted.sum(axis=1))
        either = (true | chosen).sum(axis=1)
        # Rightly giving a post no label scores 1.
        result["jaccard"] = weights @ np.where(either == 0, 1, _ratio((true & chosen).sum(axis=1), either)) / total
    for name, values in per_label.items():
        result |= {f"{name}:{label}": column for label, column in zip(task["labels"], values.T, strict=True)}
    return result


def f1(hits: np.ndarray, support: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return _ratio(2 * hits, support + predicted)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def auc(true: np.ndarray, values: np.ndarray) -> float | None:
    """The area under the ROC curve; undefined unless both outcomes occur."""
    from sklearn.metrics import roc_auc_score  # slow to import

    return float(roc_auc_score(true, values)) if 0 < true.sum() < len(true) else None
