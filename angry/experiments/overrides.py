"""Flags that reach inside a mapping, as ``--data.corpora.target.path=x`` does. jsonargparse goes one level deep."""

import ast
import json
from collections.abc import Mapping
from typing import Any

import yaml

from angry.core.errors import AngryError

_PYTHON_WORDS = {"None": None, "True": True, "False": False}


def flag_value(text: str) -> Any:
    """As JSON, or as a W&B agent writes Python values, or as a YAML list or mapping; anything else is text."""
    parsers = (json.loads, ast.literal_eval, yaml.safe_load) if text.startswith(("[", "{")) else (json.loads,)
    for parse in parsers:
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, yaml.YAMLError):
            continue
    return _PYTHON_WORDS.get(text, text)


def overridden(current: Any, dotted: str, value: Any, short_form: str | None = None) -> dict[str, Any]:
    """A copy of ``current`` with one entry set. A bare name on the way stands for ``{short_form: name}``."""
    if isinstance(current, list):
        raise AngryError(f'"{dotted}" is inside a list. Give the whole list.')
    if isinstance(current, Mapping):
        entries = dict(current)
    else:
        entries = {short_form: current} if short_form and isinstance(current, str) and dotted != "path" else {}
    # A task's name may hold a dot.
    known = [str(key) for key in entries if f"{dotted}.".startswith(f"{key}.")]
    key = max(known, key=len, default=dotted.partition(".")[0])
    rest = dotted[len(key) + 1 :]
    return entries | {key: overridden(entries.get(key), rest, value, short_form) if rest else value}
