"""The LSTM-CNN baseline."""

from typing import Any

from angry.core.tasks import Task
from angry.layers import PooledConvolutions, Recurrent, SharedPrivate, Stack, WordTable
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class LSTMCNN(NeuralModel):
    """Word vectors, an LSTM, a convolution over its states, the maximum over the post, and an MLP.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        units: LSTM units.
        window: Words per window.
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
        units: int = 100,
        window: int = 3,
        filters: int = 64,
        head_units: int = 50,
        dropout: float = 0.2,
        lr: float = 3e-3,
        **training: Any,
    ) -> None:
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        shared = Stack(words, Recurrent(words.width, units), PooledConvolutions(units, filters, [window]))
        super().__init__(tasks, SharedPrivate(tasks, shared, head_units=head_units, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()
