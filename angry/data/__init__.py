"""Corpora, users' tables, splits and batches."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from angry.data.corpora import Corpora

__all__ = ["Corpora"]


def __getattr__(name: str) -> Any:
    # Lightning takes seconds to import, and listing or auditing corpora does not need it.
    if name == "Corpora":
        from angry.data.corpora import Corpora

        return Corpora
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
