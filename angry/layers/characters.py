"""Posts as sequences of characters."""

from collections.abc import Sequence

from torch import Tensor, nn

from angry.core.errors import check_range
from angry.layers.base import TextReader
from angry.layers.states import PADDING, UNKNOWN, States, pad_ids
from angry.text.normalizers import Normalizer

_LATIN = 0x180  # through Latin Extended-A, so accented letters are their own


class CharacterTable(TextReader):
    """A learned vector per lower-case Latin character. All other characters share one."""

    def __init__(self, normalizer: Normalizer, width: int, max_characters: int) -> None:
        super().__init__()
        check_range("character_width", width, 1)
        check_range("max_characters", max_characters, 1)
        self.normalize, self.width, self.max_characters = normalizer, width, max_characters
        self.table = nn.Embedding(_LATIN, width, PADDING)

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        return [len(self.normalize(text)) > self.max_characters for text in texts]

    def encode(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        posts = (map(ord, self.normalize(text)[: self.max_characters].lower()) for text in texts)
        codes = [[code if UNKNOWN < code < _LATIN else UNKNOWN for code in post] for post in posts]
        return pad_ids(codes, self.table.weight.device)

    def embed(self, ids: Tensor, lengths: Tensor) -> States:
        return States(self.table(ids), lengths)

    def forward(self, texts: Sequence[str]) -> States:
        return self.embed(*self.encode(texts))
