"""The word table that recurrent and convolutional encoders read through."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import AngryError, check_range
from angry.core.log import log
from angry.layers.base import TextSource
from angry.layers.dropout import Dropout
from angry.layers.encoder_vectors import EncoderVectors
from angry.layers.pretrained import DEFAULT_ENCODER
from angry.text.normalizers import Normalizer, NormalizerSpec
from angry.text.vectors import Vectors, load_vectors
from angry.text.words import split_words

DEFAULT_VECTORS = "glove.6B.300d"
PADDING, UNKNOWN = 0, 1
_COMMON_WORDS = 100_000  # a whole GloVe table would outweigh BERT in every saved model


class States(NamedTuple):
    """``values`` is ``[posts, positions, width]``; only the first ``lengths`` positions are real."""

    values: Tensor
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        return torch.arange(self.values.shape[1], device=self.values.device) < self.lengths[:, None]


def pad_ids(posts: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Ids and lengths. A post with no ids gets one unknown id, so that it can still be scored."""
    lengths = [len(post) or 1 for post in posts]
    ids = np.full((len(posts), max(lengths)), PADDING, dtype=np.int64)
    for row, post in zip(ids, posts, strict=True):
        row[: len(post) or 1] = post or UNKNOWN
    return torch.from_numpy(ids).to(device, non_blocking=True), torch.tensor(lengths).to(device, non_blocking=True)


class WordTable(TextSource):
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
        super().__init__("words", vectors)
        check_range("max_words", max_words, 1)
        check_range("vocabulary_size", 1 if vocabulary_size is None else vocabulary_size, 1)
        self.name = str(vectors)
        self.normalize = Normalizer.from_spec(normalizer, str(encoder) if vectors == "encoder" else "")
        self.max_words, self.vocabulary_size = max_words, vocabulary_size
        self.dropout = Dropout(word_dropout)
        self.weight = nn.Parameter(torch.empty(0), requires_grad=train_vectors)
        self._pretrained: Vectors | EncoderVectors | None = None  # dropped once the vocabulary is final
        if saved := self.saved_copy():
            self.set_extra_state(json.loads((saved / "words.json").read_bytes()))
            self.weight.data = load_file(saved / "vectors.safetensors")["weight"]
        else:
            self._pretrained = EncoderVectors(str(encoder)) if vectors == "encoder" else load_vectors(self.name)
            self._fill(self._pretrained.subset(self._pretrained.common_words(_COMMON_WORDS)))
        self.width = self.weight.shape[1]

    def _fill(self, known: Vectors, new_words: Sequence[str] = ()) -> None:
        matrix = torch.from_numpy(known.matrix)
        new_rows = torch.randn(len(new_words), matrix.shape[1]) * matrix.std() / 4
        special = torch.stack([torch.zeros_like(matrix[0]), matrix.mean(dim=0)])
        self.weight.data = torch.cat([special, matrix, new_rows]).to(self.weight)
        self._set_words([*known.words, *new_words])

    def _set_words(self, words: Sequence[str]) -> None:
        self.ids = {word: row for row, word in enumerate(words, start=UNKNOWN + 1)}

    def adapt(self, texts: Sequence[str]) -> None:
        if self._pretrained is None:
            return
        counts = Counter(word for text in texts for word in self.words(text))
        known = self._pretrained.subset([word for word, _ in counts.most_common()])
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
        self._fill(self._pretrained.subset(words), new_words)
        self._pretrained = None

    def words(self, text: str) -> list[str]:
        return split_words(self.normalize(text))

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        return [len(self.words(text)) > self.max_words for text in texts]

    def forward(self, texts: Sequence[str]) -> States:
        posts = [[self.ids.get(word, UNKNOWN) for word in self.words(text)[: self.max_words]] for text in texts]
        ids, lengths = pad_ids(posts, self.weight.device)
        return States(self.dropout(F.embedding(ids, self.weight, PADDING)), lengths)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "words.json").write_text(json.dumps(self.get_extra_state()), encoding="ascii")
        save_file({"weight": self.weight.data}, folder / "vectors.safetensors")

    def get_extra_state(self) -> list[str]:
        return list(self.ids)

    def set_extra_state(self, state: list[str]) -> None:
        self._set_words(state)
        self._pretrained = None

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        # A checkpoint's vocabulary came from its own training posts, and has its own size.
        saved = state_dict.get(f"{prefix}weight")
        if saved is not None and len(saved) != len(self.weight):
            self.weight.data = self.weight.new_empty(len(saved), self.width)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
