"""How a cell that a person typed becomes text or a name."""

import re
import unicodedata
from typing import Any

import pandas as pd

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")


def as_text(cell: Any) -> str:
    """Text stays literal, so ``NA`` and ``null`` are words; only a truly missing value is empty."""
    if isinstance(cell, str):
        return cell
    return "" if pd.isna(cell) is True else str(cell)


def tidy(cell: Any) -> str:
    """Without stray spaces, invisible marks or unusual forms of letters."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", as_text(cell))).split())


def name_key(cell: Any) -> str:
    """Equal for all spellings of one name."""
    return tidy(cell).casefold()
