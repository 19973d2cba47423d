"""SP-MTL: the shared-layer architecture of Liu, Qiu and Huang (2016)."""

from typing import Any

from angry.core.tasks import Task
from angry.layers import WordTable
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.shared_layer import SharedLayer
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class SPMTL(NeuralModel):
    """A shared BiLSTM feeds each task's own LSTM through a gate.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        units: LSTM units, per direction in the shared layer.
        head_units: The width of each head's hidden layer; 0 for none.
        dropout: Dropout in the heads.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        vectors: str = DEFAULT_VECTORS,
        encoder: str = DEFAULT_ENCODER,
        normalizer: NormalizerSpec | None = None,
        train_vectors: bool = True,
        max_words: int = 128,
        vocabulary_size: int | None = None,
        word_dropout: float = 0.2,
        units: int = 100,
        head_units: int = 0,
        dropout: float = 0.2,
        lr: float = 3e-3,
        **training: Any,
    ) -> None:
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        super().__init__(tasks, SharedLayer(tasks, words, units, head_units, dropout), lr=lr, **training)
        self.save_hyperparameters()
