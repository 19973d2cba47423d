"""Layers whose size depends on the training posts."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import check_range
from angry.layers.base import TextSource
from angry.layers.dropout import Dropout
from angry.layers.states import PADDING, UNKNOWN, States, pad_ids
from angry.text.normalizers import Normalizer
from angry.text.words import split_words


def _as_tensor(raw: bytes) -> Tensor:
    return torch.frombuffer(bytearray(raw), dtype=torch.uint8)


class Vocabulary(TextSource):
    """A list of entries, and tensors that take whatever size a checkpoint or saved copy has.

    Attributes:
        fitted: Whether the entries are final.
    """

    def __init__(self, kind: str, *identity: object) -> None:
        super().__init__(kind, *identity)
        self.entries: list[str] = []
        self.fitted = False

    def set_entries(self, entries: Sequence[str]) -> None:
        self.entries = list(entries)

    def restore(self) -> bool:
        """Loads the saved copy, if a saved model is being opened."""
        if saved := self.saved_copy():
            entries = _as_tensor((saved / "entries.json").read_bytes())
            self.load_state_dict({**load_file(saved / "weights.safetensors"), "_extra_state": entries})
        return saved is not None

    def save(self, folder: Path) -> None:
        tensors = self.state_dict()
        folder.mkdir()
        (folder / "entries.json").write_bytes(tensors.pop("_extra_state").numpy().tobytes())
        save_file({name: values.contiguous() for name, values in tensors.items()}, folder / "weights.safetensors")

    def get_extra_state(self) -> Tensor:
        """The entries as the bytes of their JSON, since many tools expect only tensors in a state dict."""
        return _as_tensor(json.dumps(self.entries).encode())

    def set_extra_state(self, state: Tensor) -> None:
        self.set_entries(json.loads(state.cpu().numpy().tobytes()))
        self.fitted = bool(self.entries)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        for name, own in (*self.named_parameters(recurse=False), *self.named_buffers(recurse=False)):
            saved = state_dict.get(prefix + name)
            if saved is not None and saved.shape != own.shape:
                own.data = own.new_empty(saved.shape)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)


class WordLookup(Vocabulary):
    """Turns raw posts into sequences of rows of ``weight``, whose first two are padding and the unknown word."""

    def __init__(self, kind: str, name: str, width: int, normalizer: Normalizer, max_words: int, rate: float) -> None:
        super().__init__(kind, name)
        check_range("max_words", max_words, 1)
        check_range("word_dropout", rate, 0, 1)
        self.normalize, self.max_words = normalizer, max_words
        self.dropout = Dropout(rate)
        self.weight = nn.Parameter(torch.zeros(UNKNOWN + 1, width), requires_grad=False)
        self.ids: dict[str, int] = {}

    @property
    def width(self) -> int:
        return self.weight.shape[1]

    def set_entries(self, entries: Sequence[str]) -> None:
        super().set_entries(entries)
        self.ids = {word: row for row, word in enumerate(entries, start=UNKNOWN + 1)}

    def fill(self, words: Sequence[str], rows: Tensor, unknown: Tensor | None = None) -> None:
        zeros = rows.new_zeros(rows.shape[1])
        self.weight.data = torch.vstack([zeros, zeros if unknown is None else unknown, rows]).to(self.weight)
        self.set_entries(words)

    def words(self, text: str) -> list[str]:
        return split_words(self.normalize(text))

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        limit = self.max_words  # a word has at least one character, so most posts need no splitting
        return [len(self.normalize(text).lower()) > limit and len(self.words(text)) > limit for text in texts]

    def encode(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        posts = [[self.ids.get(word, UNKNOWN) for word in self.words(text)[: self.max_words]] for text in texts]
        return pad_ids(posts, self.weight.device)

    def embed(self, ids: Tensor, lengths: Tensor) -> States:
        return States(self.dropout(F.embedding(ids, self.weight, PADDING)), lengths)

    def forward(self, texts: Sequence[str]) -> States:
        return self.embed(*self.encode(texts))
