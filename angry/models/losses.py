"""The loss of one task."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import check_choice, check_range
from angry.core.tasks import Task, is_multilabel

LabelWeights = Literal["balanced"] | dict[str, float]
ClassWeights = Literal["balanced"] | dict[str, LabelWeights] | None


class TaskLoss(nn.Module):
    """Cross-entropy, or for a multi-label task binary cross-entropy per label; a mean over posts.

    Targets may be shares of votes. NaN cells add zero.

    Args:
        task: The task.
        class_weights: Weights by label (1 where absent), or ``balanced``: inversely proportional
            to each label's share. In a multi-label task they weigh the positive cases.
        focal_gamma: Multiplies each term by ``(1 - p) ** focal_gamma`` (Lin et al. 2017).
    """

    weights: Tensor

    def __init__(self, task: Task, class_weights: LabelWeights | None = None, focal_gamma: float = 0.0) -> None:
        super().__init__()
        check_range("focal_gamma", focal_gamma, 0)
        self.multilabel, self.focal_gamma = is_multilabel(task), focal_gamma
        self.register_buffer("weights", label_weights(task, class_weights), persistent=False)

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        logits = logits.float()
        if not self.multilabel:
            return (self.weights * targets * self._surprise(logits.log_softmax(dim=-1))).sum(dim=-1).mean()
        present = self.weights * targets.nan_to_num() * self._surprise(F.logsigmoid(logits))
        absent = (1 - targets).nan_to_num() * self._surprise(F.logsigmoid(-logits))
        return (present + absent).mean()

    def _surprise(self, log_probability: Tensor) -> Tensor:
        if self.focal_gamma == 0:
            return -log_probability
        doubt = (-log_probability.expm1()).clamp(min=1e-12)  # the power's slope is infinite at 0
        return -log_probability * doubt**self.focal_gamma


def per_task_weights(tasks: Mapping[str, Task], class_weights: ClassWeights) -> Mapping[str, LabelWeights | None]:
    return class_weights if isinstance(class_weights, Mapping) else dict.fromkeys(tasks, class_weights)


def label_weights(task: Task, class_weights: LabelWeights | None) -> Tensor:
    if class_weights is None or isinstance(class_weights, Mapping):
        chosen = {str(label): weight for label, weight in (class_weights or {}).items()}
        for label, weight in chosen.items():
            check_choice("label in class_weights", label, task["labels"])
            check_range(f'The class weight of "{label}"', weight, 0)
        return torch.tensor([float(chosen.get(label, 1)) for label in task["labels"]])
    check_choice("class_weights", class_weights, ["balanced"])
    shares = torch.tensor(task["shares"])
    weights = (1 - shares) / shares if is_multilabel(task) else 1 / (shares * shares.count_nonzero())
    return weights.where((shares > 0) & (shares < 1), 1.0)
