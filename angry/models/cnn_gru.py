"""CNN-GRU (Zhang, Robinson and Tepper 2018)."""

from typing import Any

from torch import nn

from angry.core.errors import check_range
from angry.core.tasks import Task
from angry.layers import Apply, Convolution, Recurrent, SharedPrivate, Stack, WordTable, global_max, local_max
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class CNNGRU(NeuralModel):
    """Word vectors, a convolution, max-pooling, a GRU, and the maximum over the post.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        window: Words per window.
        filters: Filters per window.
        pool: Positions per max-pooling window.
        units: GRU units.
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
        window: int = 4,
        filters: int = 100,
        pool: int = 4,
        units: int = 100,
        head_units: int = 0,
        dropout: float = 0.0,
        lr: float = 2e-3,
        **training: Any,
    ) -> None:
        check_range("pool", pool, 1)
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        shared = Stack(
            words,
            Convolution(words.width, filters, window),
            Apply(local_max, pool),
            Recurrent(filters, units, nn.GRU),
            Apply(global_max),
        )
        super().__init__(tasks, SharedPrivate(tasks, shared, head_units=head_units, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()
