"""Word vectors that carry sentiment, learned from the training posts alone."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional as F
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from angry.core.errors import check_range
from angry.layers.states import PADDING, UNKNOWN, pad_ids
from angry.layers.vocabulary import WordLookup
from angry.text.normalizers import Normalizer

_NEUTRAL_WITHIN = 0.05  # VADER's authors' threshold on its compound score
_STEPS, _BATCH = 400, 256


class SentimentTable(WordLookup):
    """Vectors whose mean over a post predicts whether VADER (Hutto and Gilbert 2014) calls it
    negative, neutral or positive. They are frozen afterwards. VADER knows English only.
    """

    def __init__(self, normalizer: Normalizer, width: int, max_words: int, word_dropout: float) -> None:
        check_range("sentiment_width", width, 1)
        super().__init__("sentiment", "", width, normalizer, max_words, word_dropout)
        self.restore()

    @torch.enable_grad()
    def adapt(self, texts: Sequence[str]) -> None:
        if self.fitted:
            return
        posts = [self.words(text)[: self.max_words] for text in texts]
        self.set_entries([word for word, count in Counter(w for post in posts for w in post).items() if count > 1])
        ids, _ = pad_ids([[self.ids.get(word, UNKNOWN) for word in post] for post in posts], torch.device("cpu"))
        vader = SentimentIntensityAnalyzer()
        compound = torch.tensor([vader.polarity_scores(" ".join(post))["compound"] for post in posts])
        labels = 1 + (compound >= _NEUTRAL_WITHIN).long() - (compound <= -_NEUTRAL_WITHIN).long()
        table = nn.EmbeddingBag(UNKNOWN + 1 + len(self.entries), self.width, padding_idx=PADDING)
        table.weight.data *= 0.1
        classifier = nn.Sequential(table, nn.Linear(self.width, 3))
        optimizer = torch.optim.Adam(classifier.parameters(), lr=0.01)
        for rows in torch.randint(len(ids), (min(_STEPS, len(ids)), _BATCH)):
            optimizer.zero_grad()
            F.cross_entropy(classifier(ids[rows]), labels[rows]).backward()
            optimizer.step()
        self.fill(self.entries, table.weight.data[UNKNOWN + 1 :], table.weight.data[UNKNOWN])
        self.fitted = True
