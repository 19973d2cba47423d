"""A post's topic shares under latent Dirichlet allocation."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from angry.core.errors import check_range
from angry.layers.states import States
from angry.layers.vocabulary import WordLookup
from angry.text.normalizers import Normalizer

_ROUNDS = 30


class TopicTable(WordLookup):
    """Each word's weight in each topic, fitted by gensim on the training posts."""

    def __init__(self, normalizer: Normalizer, topics: int, max_words: int) -> None:
        check_range("topics", topics, 2)
        super().__init__("topics", "", topics, normalizer, max_words, 0.0)
        self.restore()

    def adapt(self, texts: Sequence[str]) -> None:
        if self.fitted:
            return
        from gensim.corpora import Dictionary  # slow to import
        from gensim.models import LdaModel
        from gensim.parsing.preprocessing import STOPWORDS

        posts = [[word for word in self.words(text) if word.isalpha() and word not in STOPWORDS] for text in texts]
        counts = Counter(word for post in posts for word in post)
        if words := Dictionary([[word for word, count in counts.items() if count > 1]]):
            bags = [words.doc2bow(post) for post in posts]
            seed = int(torch.randint(2**31, ()))
            lda = LdaModel(bags, self.width, words, passes=2, eval_every=None, random_state=seed)
            self.fill([words[row] for row in range(len(words))], torch.from_numpy(lda.expElogbeta.T))
        self.fitted = True


def topic_shares(words: States) -> Tensor:
    """gensim's variational inference, but from a fixed start, so that a post always gets the same shares."""
    weights = words.filled(0).float()
    prior = 1 / weights.shape[2]
    counts = torch.ones_like(weights[:, :1])
    for _ in range(_ROUNDS):
        claims = weights * _digamma(counts).exp()
        counts = prior + (claims / claims.sum(dim=2, keepdim=True).clamp(min=1e-30)).sum(dim=1, keepdim=True)
    return (counts / counts.sum(dim=2, keepdim=True)).squeeze(1)


def _digamma(values: Tensor) -> Tensor:
    """By its recurrence and series, to four digits. ONNX has no such operator."""
    shifted = values + 3
    series = shifted.log() - 1 / (2 * shifted) - 1 / (12 * shifted**2)
    return series - 1 / values - 1 / (values + 1) - 1 / (values + 2)
