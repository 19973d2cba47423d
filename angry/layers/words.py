"""The table of pretrained word vectors that recurrent and convolutional encoders read through."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch

from angry.core.errors import AngryError, check_range
from angry.core.log import log
from angry.layers.encoder_vectors import EncoderVectors
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.layers.vocabulary import WordLookup
from angry.text.normalizers import Normalizer, NormalizerSpec
from angry.text.vectors import Vectors, load_vectors

DEFAULT_VECTORS = "glove.6B.300d"
_COMMON_WORDS = 100_000  # a whole GloVe table would outweigh BERT in every saved model


class WordTable(WordLookup):
    """Turns raw posts into sequences of word vectors.

    It starts with the 100,000 most frequent pretrained words. ``adapt`` then fits it to the
    training posts: a frozen table adds their words; a trainable one keeps their words alone,
    since no other row would be trained, and makes new rows for repeated words that have no vector.

    Args:
        vectors: A name, a file, or ``"encoder"`` to derive vectors from ``encoder``.
        encoder: A Hugging Face id or folder, read only for ``vectors="encoder"``.
        normalizer: By default ``tweet``.
        train_vectors: Whether the table is trained.
        max_words: Longer posts are cut here.
        vocabulary_size: Keeps only this many of the training posts' most frequent words.
        word_dropout: Dropout on the vectors.
    """

    def __init__(
        self,
        vectors: str = DEFAULT_VECTORS,
        encoder: str = DEFAULT_ENCODER,
        normalizer: NormalizerSpec | None = None,
        train_vectors: bool = False,
        max_words: int = 128,
        vocabulary_size: int | None = None,
        word_dropout: float = 0.5,
    ) -> None:
        normalize = Normalizer.from_spec(normalizer, str(encoder) if vectors == "encoder" else "")
        super().__init__("words", str(vectors), 1, normalize, max_words, word_dropout)
        check_range("vocabulary_size", 1 if vocabulary_size is None else vocabulary_size, 1)
        self.name, self.vocabulary_size = str(vectors), vocabulary_size
        self.weight.requires_grad_(train_vectors)
        self._pretrained: Vectors | EncoderVectors | None = None  # dropped once the vocabulary is final
        if not self.restore():
            self._pretrained = EncoderVectors(str(encoder)) if vectors == "encoder" else load_vectors(self.name)
            self._fill(self._pretrained.subset(self._pretrained.common_words(_COMMON_WORDS)))

    def _fill(self, known: Vectors, new_words: Sequence[str] = ()) -> None:
        matrix = torch.from_numpy(known.matrix)
        new_rows = torch.randn(len(new_words), matrix.shape[1]) * matrix.std() / 4
        self.fill([*known.words, *new_words], torch.cat([matrix, new_rows]), unknown=matrix.mean(dim=0))

    def adapt(self, texts: Sequence[str]) -> None:
        pretrained, self._pretrained = self._pretrained, None
        if self.fitted or pretrained is None:
            return
        counts = Counter(word for text in texts for word in self.words(text))
        known = pretrained.subset([word for word, _ in counts.most_common()])
        if not known.words:
            raise AngryError(f'No word of the training posts is in {self.name}. Choose other vectors, or "encoder".')
        log.info(
            "Word vectors (%s) cover %.1f%% of the training posts' words and %.1f%% of their %s distinct words.",
            Path(self.name).name,
            100 * sum(counts[word] for word in known.words) / counts.total(),
            100 * len(known.words) / len(counts),
            f"{len(counts):,}",
        )
        words = [word for word, _ in counts.most_common(self.vocabulary_size)]
        new_words = []
        if self.weight.requires_grad:
            covered = set(known.words)
            new_words = [word for word in words if word not in covered and counts[word] > 1]
        elif self.vocabulary_size is None:
            words = list(dict.fromkeys([*words, *self.ids]))
        self._fill(pretrained.subset(words), new_words)
        self.fitted = True
