"""Cells and headers in the forms that stricter formats need."""

import json
from collections.abc import Sequence
from typing import Any

from angry.core.cells import as_text


def flatten(cell: Any) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) and "," not in item for item in cell):
        return ", ".join(cell)
    return to_json(cell) if isinstance(cell, list | dict) else as_text(cell)


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    # JSON allows these raw, but str.splitlines would end a line at them.
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Keys must differ, though a spreadsheet's headers need not."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names
