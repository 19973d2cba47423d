"""Linear scores over TF-IDF features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor

from angry.core.errors import AngryError, check_range
from angry.layers.vocabulary import Vocabulary
from angry.text.normalizers import Normalizer
from angry.text.words import split_words

_SHORTEST_CHARACTER_GRAM = 2


class TfidfLinear(Vocabulary):
    """Word and character n-grams, each kind scaled to unit length, times ``weight``, plus ``bias``.

    An entry is an n-gram behind the letter of its kind.
    """

    idf: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, normalizer: Normalizer, outputs: int, words: int, characters: int, min_count: int) -> None:
        super().__init__("tfidf")
        check_range("min_count", min_count, 1)
        check_range("word_ngrams", words, 0)
        if characters:
            check_range("character_ngrams, unless 0,", characters, _SHORTEST_CHARACTER_GRAM)
        self.normalize = normalizer
        self.kinds: dict[str, dict[str, Any]] = {}
        if words:
            self.kinds["w"] = {"ngram_range": (1, words), "tokenizer": split_words, "token_pattern": None}
        if characters:
            self.kinds["c"] = {"ngram_range": (_SHORTEST_CHARACTER_GRAM, characters), "analyzer": "char_wb"}
        if not self.kinds:
            raise AngryError("There would be no features. Set word_ngrams to 1 or more, or character_ngrams to 2.")
        self.min_count = min_count
        self._vectorizers: list[TfidfVectorizer] = []
        for name, shape in (("idf", [0]), ("weight", [0, outputs]), ("bias", [outputs])):
            self.register_buffer(name, torch.zeros(shape))
        self.restore()

    def set_entries(self, entries: Sequence[str]) -> None:
        super().set_entries(entries)
        self._vectorizers, start = [], 0
        for kind, options in self.kinds.items():
            if grams := [entry[1:] for entry in entries if entry[0] == kind]:
                vectorizer = TfidfVectorizer(vocabulary=grams, sublinear_tf=True, dtype=np.float32, **options)
                vectorizer.idf_ = self.idf[start : (start := start + len(grams))].cpu().numpy()
                self._vectorizers.append(vectorizer)

    def fit_features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        posts = [self.normalize(text) for text in texts]
        vectorizers = {
            kind: TfidfVectorizer(min_df=self.min_count, sublinear_tf=True, dtype=np.float32, **options)
            for kind, options in self.kinds.items()
        }
        try:
            features = sparse.hstack([own.fit_transform(posts) for own in vectorizers.values()], format="csr")
        except ValueError as error:
            raise AngryError(f"No n-gram is in {self.min_count} training posts. Lower min_count.") from error
        self.idf = self.bias.new_tensor(np.concatenate([own.idf_ for own in vectorizers.values()]))
        self.set_entries([kind + gram for kind, own in vectorizers.items() for gram in own.get_feature_names_out()])
        return features

    def forward(self, texts: Sequence[str]) -> Tensor:
        if not self._vectorizers:
            return self.bias.expand(len(texts), -1)
        posts = [self.normalize(text) for text in texts]
        features = sparse.hstack([vectorizer.transform(posts) for vectorizer in self._vectorizers], format="csr")
        return self.bias.new_tensor(features @ self.weight.cpu().numpy()) + self.bias
