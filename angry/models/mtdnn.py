"""MT-DNN (Liu, He, Chen and Gao 2019)."""

from typing import Any

from angry.core.tasks import Task
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.models.bert import BERT
from angry.models.optimization import OptimizerName


class MTDNN(BERT):
    """A shared BERT and a linear head per task, trained with Adamax on one task per batch.

    The batches of all tasks are shuffled together, unless the data names another schedule.
    """

    default_schedule = "proportional"

    def __init__(
        self,
        tasks: dict[str, Task],
        encoder: str = DEFAULT_ENCODER,
        lr: float = 5e-5,
        optimizer: OptimizerName = "adamax",
        weight_decay: float = 0.0,
        **training: Any,
    ) -> None:
        super().__init__(tasks, encoder, lr=lr, optimizer=optimizer, weight_decay=weight_decay, **training)
