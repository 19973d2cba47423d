"""The interfaces that layers meet, and that a user's own layers implement."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from torch import Tensor, nn

from angry.core.errors import AngryError

_model_folder: ContextVar[Path | None] = ContextVar("model_folder", default=None)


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


class TextSource(nn.Module):
    """A layer that reads text with files of its own: a tokeniser, a vocabulary, pretrained weights.

    It writes them, with all its weights, into a saved model. When that model is opened,
    ``saved_copy`` points the constructor at them, so the originals are never needed again.

    Args:
        kind: Starts the name of its folder.
        identity: Whatever tells it apart from others of its kind in one model.
    """

    def __init__(self, kind: str, *identity: object) -> None:
        super().__init__()
        digest = hashlib.sha256("\n".join(map(str, identity)).encode()).hexdigest()
        self.folder_name = f"{kind}-{digest[:8]}"

    def saved_copy(self) -> Path | None:
        model = _model_folder.get()
        if model is None:
            return None
        if not (model / self.folder_name).is_dir():
            raise AngryError(f"The model in {model} lacks its folder {self.folder_name}. Copy the whole model again.")
        return model / self.folder_name

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def adapt(self, texts: Sequence[str]) -> None:
        """Sees all training posts before the optimiser is built."""

    def truncated(self, texts: Sequence[str]) -> list[bool]:
        """Which posts are too long to be read whole."""
        return [False] * len(texts)


def text_sources(module: nn.Module) -> list[TextSource]:
    return [layer for layer in module.modules() if isinstance(layer, TextSource)]


@contextmanager
def restoring(model_folder: Path) -> Iterator[None]:
    token = _model_folder.set(model_folder)
    try:
        yield
    finally:
        _model_folder.reset(token)
