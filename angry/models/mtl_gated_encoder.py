"""MTL-GatedEncoder (Rajamanickam, Mishra, Yannakoudakis and Shutova 2020)."""

from typing import Any

from angry.core.errors import check_range
from angry.core.tasks import Task
from angry.layers import WordTable
from angry.layers.double_encoder import DoubleEncoder
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.words import DEFAULT_VECTORS
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class MTLGatedEncoder(NeuralModel):
    """Two stacked BiLSTMs, the primary task's own and a shared one, mixed by two learned weights; attention.

    The arguments from ``vectors`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        units: LSTM units per direction.
        layers: BiLSTM layers in each encoder.
        primary_share: The starting weight of the primary task's own encoder; the shared one gets the rest.
        auxiliary_weight: The loss weight of each auxiliary task; the primary task's is 1 less this.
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
        layers: int = 2,
        primary_share: float = 0.9,
        auxiliary_weight: float = 0.1,
        head_units: int = 100,
        dropout: float = 0.2,
        lr: float = 3e-3,
        **training: Any,
    ) -> None:
        check_range("auxiliary_weight", auxiliary_weight, 0, 1)
        words = WordTable(vectors, encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        network = DoubleEncoder(tasks, words, units, layers, primary_share, head_units, dropout)
        super().__init__(tasks, network, lr=lr, **training)
        primary, *auxiliary = tasks
        weights = {primary: 1 - auxiliary_weight} | dict.fromkeys(auxiliary, auxiliary_weight)
        self.task_weights = weights | self.task_weights
        self.save_hyperparameters()
