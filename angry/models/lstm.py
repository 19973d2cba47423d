"""The LSTM baseline."""

from typing import Any

from angry.core.tasks import Task
from angry.layers import Apply, Recurrent, SharedPrivate, Stack, WordTable, last_state
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class LSTM(NeuralModel):
    """Word vectors, an LSTM, its last state, and an MLP.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        units: LSTM units.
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
        units: int = 200,
        head_units: int = 128,
        dropout: float = 0.2,
        lr: float = 3e-3,
        **training: Any,
    ) -> None:
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        shared = Stack(words, Recurrent(words.width, units), Apply(last_state))
        super().__init__(tasks, SharedPrivate(tasks, shared, head_units=head_units, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()
