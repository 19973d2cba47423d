"""DeepHate's encoder: three facets of a post."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from angry.core.errors import check_range
from angry.layers.base import Encoder
from angry.layers.convolution import Convolution
from angry.layers.pooling import Attention, last_state
from angry.layers.recurrent import Recurrent
from angry.layers.topics import TopicTable, topic_shares
from angry.layers.vocabulary import WordLookup


class Mix(nn.Module):
    """A sum of vectors with a learned weight each."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.full([count], 1 / count))

    def forward(self, vectors: Sequence[Tensor]) -> Tensor:
        return (torch.stack(list(vectors), dim=-1) * self.weights).sum(dim=-1)


class ConvolutionalLSTM(Encoder):
    """Each convolution's output goes through one LSTM, whose last state attends over its others."""

    def __init__(self, words: WordLookup, windows: Sequence[int], filters: int, units: int) -> None:
        super().__init__()
        check_range("The number of windows", len(windows), 1)
        self.words, self.width = words, units
        self.convolutions = nn.ModuleList(Convolution(words.width, filters, window) for window in windows)
        self.lstm, self.attention, self.mix = Recurrent(filters, units), Attention(units, units), Mix(len(windows))

    def forward(self, texts: Sequence[str]) -> Tensor:
        words = self.words(texts)
        passes = (self.lstm(convolution(words)) for convolution in self.convolutions)
        return self.mix([self.attention(states, last_state(states)) for states in passes])


class Facets(Encoder):
    """``meaning + a * sentiment + b * topic``, where a gate is ``sigmoid(w (facet + meaning) + c)``."""

    def __init__(self, meanings: Sequence[Encoder], sentiment: Encoder, topics: TopicTable) -> None:
        super().__init__()
        self.width = sentiment.width
        self.meanings, self.mix = nn.ModuleList(meanings), Mix(len(meanings))
        self.sentiment, self.topics = sentiment, topics
        self.project_topics = nn.Linear(topics.width, self.width)
        self.gates = nn.ModuleList(nn.Linear(self.width, 1) for _ in range(2))

    def forward(self, texts: Sequence[str]) -> Tensor:
        meaning = self.mix([encoder(texts) for encoder in self.meanings])
        facets = self.sentiment(texts), self.project_topics(topic_shares(self.topics(texts)))
        gated = (gate(facet + meaning).sigmoid() * facet for gate, facet in zip(self.gates, facets, strict=True))
        return sum(gated, meaning)
