"""CNN (Kim 2014)."""

from collections.abc import Sequence
from typing import Any

from angry.core.tasks import Task
from angry.layers import PooledConvolutions, SharedPrivate, Stack, WordTable
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class CNN(NeuralModel):
    """Word vectors, parallel convolutions, the maximum over the post, and an MLP.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        windows: Words per window, for each parallel convolution.
        filters: Filters per window.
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
        windows: Sequence[int] = (2, 3, 4),
        filters: int = 150,
        head_units: int = 128,
        dropout: float = 0.5,
        lr: float = 2e-3,
        **training: Any,
    ) -> None:
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        shared = Stack(words, PooledConvolutions(words.width, filters, windows))
        super().__init__(tasks, SharedPrivate(tasks, shared, head_units=head_units, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()
