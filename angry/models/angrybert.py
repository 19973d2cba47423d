"""AngryBERT (Awal, Cao, Lee and Mitrović, 2021; arXiv 2103.11800)."""

from functools import partial
from typing import Any

from angry.core.errors import check_range
from angry.core.tasks import Task, check_tasks
from angry.layers import BiLSTMEncoder, Gate, SharedPrivate, TransformerEncoder, WordTable
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.models.plugins import fusion_maker
from angry.text.normalizers import NormalizerSpec


class AngryBERT(NeuralModel):
    """A shared BERT and, per task, a BiLSTM over word vectors, a gate between the two, and a head.

    Args:
        tasks: ``data.tasks``. The first is the primary task.
        encoder: A Hugging Face id or folder.
        vectors: A name, a file, or ``encoder`` to derive word vectors from the encoder.
        fusion: ``gate``, ``concat`` or ``sum``; ``shared`` or ``private`` for that branch alone; or your own class.
        normalizer: By default ``tweet``, or ``robertuito`` for that encoder.
        word_normalizer: The word branch's own; by default the same as ``normalizer``.
        max_tokens: Posts are cut to this many tokens for the encoder, and words for the BiLSTMs.
        frozen_layers: If above 0, the encoder's embeddings and this many lowest layers are not trained.
        train_vectors: Whether the word table, which all tasks share, is trained.
        units: LSTM units per direction.
        head_units: The width of each head's hidden layer.
        word_dropout: Dropout on word vectors.
        dropout: Dropout in the heads.
        lr: The encoder's learning rate.
        head_lr: The learning rate of all other layers.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        encoder: str = DEFAULT_ENCODER,
        vectors: str = DEFAULT_VECTORS,
        fusion: Any = "gate",
        normalizer: NormalizerSpec | None = None,
        word_normalizer: NormalizerSpec | None = None,
        max_tokens: int = 128,
        frozen_layers: int = 0,
        train_vectors: bool = False,
        units: int = 200,
        head_units: int = 200,
        word_dropout: float = 0.5,
        dropout: float = 0.2,
        lr: float = 3e-5,
        head_lr: float = 1e-3,
        **training: Any,
    ) -> None:
        check_tasks(tasks)
        check_range("max_tokens", max_tokens, 1)  # the word table would call it max_words
        joining = Gate if fusion in ("shared", "private") else fusion_maker(fusion, also=("shared", "private"))
        shared = private = None
        if fusion != "shared":
            words = WordTable(
                vectors, encoder, word_normalizer or normalizer, train_vectors, max_tokens, word_dropout=word_dropout
            )
            private = partial(BiLSTMEncoder, words, units)
        if fusion != "private":
            shared = TransformerEncoder(encoder, normalizer, max_tokens, frozen_layers)
        network = SharedPrivate(tasks, shared, private, joining, head_units, dropout)
        super().__init__(tasks, network, lr=lr, head_lr=head_lr, **training)
        self.save_hyperparameters()
