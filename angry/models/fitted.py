"""Models that are fitted in one go, under the same Trainer as the rest."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from angry.core.batch import Batch, Rows, TrainingData
from angry.core.errors import AngryError
from angry.core.tasks import Task
from angry.layers.network import Network, select
from angry.models.base import Model


class AllLabels(Network):
    """Cuts one layer's ``[posts, labels of all tasks]`` into each task's logits."""

    def __init__(self, tasks: Mapping[str, Task], layer: nn.Module) -> None:
        super().__init__(tasks)
        self.layer, self.sizes = layer, [len(task["labels"]) for task in tasks.values()]

    def logits(self, texts: Sequence[str], rows: Rows) -> dict[str, Tensor]:
        by_task = dict(zip(self.task_names, self.layer(texts).split(self.sizes, dim=1), strict=True))
        return {name: select(by_task[name], own) for name, own in rows.items()}


class FittedModel(Model):
    """``Trainer.fit`` calls ``fit_posts`` with all training posts, validates once, and stops."""

    def __init__(self, tasks: dict[str, Task], network: Network, **deciding: Any) -> None:
        super().__init__(tasks, network, **deciding)
        self.idle = nn.Parameter(torch.zeros(()))  # Lightning's loop and DDP need something to step

    def fit_posts(self, posts: Batch) -> None:
        pass

    def training_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        if not self.trainer.should_stop:
            data = self.trainer.datamodule  # type: ignore[attr-defined]
            if not isinstance(data, TrainingData):
                raise AngryError(f"{type(self).__name__} needs all its posts at once. Pass Corpora to Trainer.fit.")
            self.fit_posts(data.training_posts())
            self.trainer.should_stop = True
        return 0 * self.idle

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([self.idle], lr=0)
