"""Word vectors derived from an encoder's own embeddings: ``vectors: encoder``."""

from collections.abc import Sequence
from itertools import accumulate, chain

import torch
from torch.nn import functional as F

from angry.layers.pretrained import load_pretrained
from angry.text.vectors import Vectors
from angry.text.words import split_words

_GLOVE_SPREAD = 0.4  # the standard deviation of glove.6B.300d, roughly; BERT's is ten times smaller


class EncoderVectors:
    """A word's vector is the mean of its pieces' pretrained embeddings, centred and scaled."""

    def __init__(self, encoder: str) -> None:
        model, self.tokenizer = load_pretrained(encoder)
        pieces = model.get_input_embeddings().weight.detach()
        pieces = pieces - pieces.mean(dim=0)
        self.pieces = pieces.mul_(_GLOVE_SPREAD / pieces.std())

    def common_words(self, most: int) -> list[str]:
        """The pieces that are words. Vocabularies are in order of frequency, near enough."""
        pieces = self.tokenizer.batch_decode([[piece] for piece in range(min(most, len(self.tokenizer)))])
        words = dict.fromkeys(piece.strip().lower() for piece in pieces)
        return [word for word in words if split_words(word) == [word]]

    def subset(self, words: Sequence[str]) -> Vectors:
        # The space makes byte-level tokenisers give the pieces used inside a sentence.
        encoded = self.tokenizer([f" {word}" for word in words], add_special_tokens=False, verbose=False)["input_ids"]
        unknown = self.tokenizer.unk_token_id
        known = {word: ids for word, ids in zip(words, encoded, strict=True) if ids and unknown not in ids}
        flat = torch.tensor(list(chain.from_iterable(known.values())), dtype=torch.long)
        starts = torch.tensor([0, *accumulate(map(len, known.values()))][:-1], dtype=torch.long)
        return Vectors(list(known), F.embedding_bag(flat, self.pieces, starts, mode="mean").numpy())
