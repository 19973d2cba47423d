"""The floor that every model must beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from angry.core.predictions import evidence
from angry.core.tasks import Task, check_tasks
from angry.models.fitted import AllLabels, FittedModel


class _Constant(nn.Module):
    values: Tensor

    def __init__(self, values: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("values", torch.from_numpy(values).float())

    def forward(self, texts: Sequence[str]) -> Tensor:
        return self.values.expand(len(texts), -1)


class Majority(FittedModel):
    """Gives every post the labels' shares among the training posts, and so the commonest label."""

    def __init__(
        self, tasks: dict[str, Task], decisions: str = "argmax", temperature_scaling: bool = False, **deciding: Any
    ) -> None:
        check_tasks(tasks)
        logits = np.concatenate([evidence(task, np.array(task["shares"])) for task in tasks.values()])
        network = AllLabels(tasks, _Constant(logits))
        super().__init__(tasks, network, decisions=decisions, temperature_scaling=temperature_scaling, **deciding)
        self.save_hyperparameters()
