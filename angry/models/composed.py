"""A model from layers of the user's choice."""

from typing import Any

from angry.core.tasks import Task
from angry.layers import Encoder, SharedPrivate
from angry.models.neural import NeuralModel
from angry.models.plugins import fusion_maker, layer_maker


class Composed(NeuralModel):
    """Any shared encoder, private encoder and fusion, under the one training step.

    Each layer is a class, its import path, or ``{"class_path": ..., "init_args": {...}}``.

    Args:
        tasks: ``data.tasks``.
        shared: The encoder that all tasks share.
        private: The encoder of which each task gets its own.
        fusion: ``gate``, ``concat``, ``sum`` or your own, where there are both encoders.
        head_units: The width of each head's hidden layer; 0 for none.
        dropout: Dropout in the heads.
        lr: The learning rate of a pretrained encoder.
        head_lr: The learning rate of all other layers.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        shared: Any = None,
        private: Any = None,
        fusion: Any = "gate",
        head_units: int = 0,
        dropout: float = 0.1,
        lr: float = 3e-5,
        head_lr: float = 1e-3,
        **training: Any,
    ) -> None:
        network = SharedPrivate(
            tasks,
            None if shared is None else layer_maker(shared, Encoder)(),
            None if private is None else layer_maker(private, Encoder),
            fusion_maker(fusion),
            head_units,
            dropout,
        )
        super().__init__(tasks, network, lr=lr, head_lr=head_lr, **training)
        self.save_hyperparameters()
