"""The interfaces that layers meet, and that a user's own layers implement."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path

from torch import Tensor, nn

from angry.core.errors import AngryError

_restoring: ContextVar[tuple[Path, Counter[str]] | None] = ContextVar("restoring", default=None)
_serials = count()


class Encoder(nn.Module):
    """Turns raw posts into ``[posts, width]``. A post's row must not depend on the other posts."""

    width: int

    def forward(self, texts: Sequence[str]) -> Tensor:
        raise NotImplementedError


class Fusion(nn.Module):
    """Joins a shared and a private view into ``[posts, width]``. It is built from their widths."""

    width: int

    def forward(self, shared: Tensor, private: Tensor) -> Tensor:
        raise NotImplementedError


class TextReader(nn.Module):
    """A layer that reads raw posts."""

    def adapt(self, texts: Sequence[str]) -> None:
        """Sees all training posts before the optimiser is built."""

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        """Which posts are too long to be read whole."""
        return [False] * len(texts)


class TextSource(TextReader):
    """A reader with files of its own: a tokeniser, a vocabulary, pretrained weights.

    It writes them, with all its weights, into a saved model. When that model is opened,
    ``saved_copy`` points the constructor at them, so the originals are never needed again.

    Args:
        kind: Starts the name of its folder.
        identity: What tells it from others of its kind. Equal ones are told by the order they are built in.
    """

    def __init__(self, kind: str, *identity: object) -> None:
        super().__init__()
        digest = hashlib.sha256("\n".join(map(str, identity)).encode()).hexdigest()
        self.folder_stem, self.serial = f"{kind}-{digest[:8]}", next(_serials)

    def saved_copy(self) -> Path | None:
        """Call it once, in the constructor."""
        if (restored := _restoring.get()) is None:
            return None
        model, taken = restored
        folder = model / _next_name(self.folder_stem, taken)
        if not folder.is_dir():
            raise AngryError(f"The model in {model} lacks its folder {folder.name}. Copy the whole model again.")
        return folder

    def save(self, folder: Path) -> None:
        raise NotImplementedError


def _next_name(stem: str, taken: Counter[str]) -> str:
    taken[stem] += 1
    return stem if taken[stem] == 1 else f"{stem}-{taken[stem]}"


def text_readers(module: nn.Module) -> list[TextReader]:
    return [layer for layer in module.modules() if isinstance(layer, TextReader)]


def source_folders(module: nn.Module) -> dict[str, TextSource]:
    """The outermost sources, by the names of their folders."""
    sources = [layer for layer in module.modules() if isinstance(layer, TextSource)]
    inner = {layer for source in sources for layer in source.modules() if layer is not source}
    taken: Counter[str] = Counter()
    outer = sorted(set(sources) - inner, key=lambda source: source.serial)
    return {_next_name(source.folder_stem, taken): source for source in outer}


@contextmanager
def restoring(model_folder: Path) -> Iterator[None]:
    token = _restoring.set((model_folder, Counter()))
    try:
        yield
    finally:
        _restoring.reset(token)
