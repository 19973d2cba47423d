"""DeepHate (Cao, Lee and Hoang 2020)."""

from collections.abc import Sequence
from typing import Any

from angry.core.errors import check_range
from angry.core.tasks import Task
from angry.layers import SharedPrivate, WordTable
from angry.layers.facets import ConvolutionalLSTM, Facets
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.sentiment import SentimentTable
from angry.layers.topics import TopicTable
from angry.models.neural import NeuralModel
from angry.text.normalizers import NormalizerSpec


class DeepHate(NeuralModel):
    """A post's meaning under several word tables, joined through gates with its sentiment and its topics.

    The sentiment table and the topics are fitted on the training posts alone. The arguments from
    ``encoder`` to ``word_dropout`` are those of ``WordTable``.

    Args:
        vectors: One or more names or files. The paper also has Paragram, which needs a manual download.
        windows: Words per window, for each parallel convolution.
        filters: Filters per window.
        units: LSTM units.
        sentiment_width: The width of the sentiment vectors.
        topics: The number of LDA topics.
        head_units: The width of each head's hidden layer; 0 for none.
        dropout: Dropout in the heads.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        vectors: list[str] | tuple[str, ...] | str = ("glove.6B.300d", "fasttext-wiki-news-subwords-300"),
        encoder: str = DEFAULT_ENCODER,
        normalizer: NormalizerSpec | None = None,
        train_vectors: bool = True,
        max_words: int = 128,
        vocabulary_size: int | None = None,
        word_dropout: float = 0.2,
        windows: Sequence[int] = (1, 2, 3),
        filters: int = 50,
        units: int = 200,
        sentiment_width: int = 50,
        topics: int = 15,
        head_units: int = 128,
        dropout: float = 0.2,
        lr: float = 2e-3,
        **training: Any,
    ) -> None:
        names = vectors if isinstance(vectors, list | tuple) else [vectors]
        check_range("The number of vectors", len(names), 1)
        options = (encoder, normalizer, train_vectors, max_words, vocabulary_size, word_dropout)
        tables = [WordTable(name, *options) for name in names]
        normalize = tables[0].normalize
        sentiment = SentimentTable(normalize, sentiment_width, max_words, word_dropout)
        shared = Facets(
            [ConvolutionalLSTM(table, windows, filters, units) for table in tables],
            ConvolutionalLSTM(sentiment, windows, filters, units),
            TopicTable(normalize, topics, max_words),
        )
        super().__init__(tasks, SharedPrivate(tasks, shared, head_units=head_units, dropout=dropout), lr=lr, **training)
        self.save_hyperparameters()
