"""Fine-tuned BERT (Devlin, Chang, Lee and Toutanova 2019), and its kin such as BETO and RoBERTuito."""

from typing import Any

from angry.core.tasks import Task
from angry.layers import SharedPrivate, TransformerEncoder
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class BERT(NeuralModel):
    """Any Hugging Face encoder, and per task a linear head on its first token.

    Args:
        tasks: ``data.tasks``.
        encoder: A Hugging Face id or folder.
        normalizer: By default ``tweet``, or ``robertuito`` for that encoder.
        max_tokens: Longer posts are cut here.
        frozen_layers: If above 0, the embeddings and this many lowest layers are not trained.
        dropout: Dropout in the heads.
        lr: The learning rate.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        encoder: str = DEFAULT_ENCODER,
        normalizer: NormalizerSpec | None = None,
        max_tokens: int = 128,
        frozen_layers: int = 0,
        dropout: float = 0.1,
        lr: float = 3e-5,
        **training: Any,
    ) -> None:
        shared = TransformerEncoder(encoder, normalizer, max_tokens, frozen_layers)
        super().__init__(tasks, SharedPrivate(tasks, shared, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()
