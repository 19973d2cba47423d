"""From label cells, as people type them, to a matrix of targets."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from angry.core.cells import as_text, tidy
from angry.core.errors import AngryError, did_you_mean, listing
from angry.data.known import KNOWN
from angry.data.specs import Spec

MAX_LABELS = 1000
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d{1,2})?")
_PRINTED_ITEM = r"""'[^']*'|"[^"]*"|-?[\d.]++"""
_PRINTED_LIST = re.compile(rf"\s*\[\s*(?:(?:{_PRINTED_ITEM})[\s,]*+)*+\]\s*")
_PLACEHOLDER = re.compile(r"#?n/[ad]|n\.a|[-?\u2013\u2014]+")
_MARKS = {
    **dict.fromkeys(["1", "true", "yes", "y", "sí", "si", "sì", "verdadero", "vero"], 1.0),
    **dict.fromkeys(["0", "false", "no", "n", "falso"], 0.0),
}


def label_name(cell: Any) -> str:
    return _label_name(as_text(cell))


@lru_cache(maxsize=4096)
def _label_name(text: str) -> str:
    name = tidy(text)
    if _NUMBER.fullmatch(name) and (number := Decimal(name.replace(",", "."))) == int(number):
        return str(int(number))
    return name.rstrip(".") or name


def label_key(cell: Any) -> str:
    """Equal for ``Hate``, ``hate `` and ``HATE``, and for ``1`` and ``1.0``."""
    return label_name(cell).casefold()


@dataclass
class Labels:
    """One task's labels for some posts.

    Attributes:
        values: ``[posts, names]`` of 0 and 1, NaN where there is no label.
        votes: The same shape, with shares of the annotators' votes where they were asked for.
    """

    names: list[str]
    multilabel: bool
    values: np.ndarray
    votes: np.ndarray

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.values).all(axis=1)

    def widened(self, names: Sequence[str]) -> "Labels":
        """With ``names`` as its columns. A label that a corpus lacks is unknown in a multi-label task."""
        columns = [[label_key(name) for name in names].index(label_key(own)) for own in self.names]

        def widen(matrix: np.ndarray) -> np.ndarray:
            wide = np.full((len(matrix), len(names)), np.nan, dtype=np.float32)
            wide[self.labelled] = np.nan if self.multilabel else 0
            wide[:, columns] = matrix
            return wide

        return Labels(list(names), self.multilabel, widen(self.values), widen(self.votes))


def read_labels(spec: Spec, cells: pd.DataFrame, source: str, refuse_strays: bool) -> Labels:
    missing = {"", *map(label_key, spec.missing)}
    if isinstance(spec.label, list):
        values = np.column_stack([_marks(cells[column], missing) for column in spec.label])
        labels = Labels([tidy(column) for column in spec.label], True, values, values)
    else:
        labels = _named_labels(spec, cells[spec.label], missing, source)
    if spec.soft_labels:
        columns = [f"votes.{name}" for name in labels.names]
        if not set(columns) <= set(cells.columns):
            raise AngryError(f"{source} has no annotators' votes. Remove soft_labels.")
        votes = cells[columns].to_numpy().astype(np.float32)
        labels.votes = np.where(labels.labelled[:, None], votes / votes.sum(axis=1, keepdims=True), np.nan)
    labels = _renamed(labels, spec.labels, source)
    if spec.otherwise is not None:
        return _as_binary(labels, label_name(spec.otherwise), source)
    if refuse_strays and not spec.corpus:
        _refuse_stray_labels(labels, spec, cells.index)
    return labels


def _as_binary(labels: Labels, otherwise: str, source: str) -> Labels:
    if not labels.multilabel or len(labels.names) > 1:
        raise AngryError(
            f'"otherwise" needs multi-label columns merged into one label, and {source} has: {listing(labels.names)}. '
            'Give them one name under "labels".'
        )
    values = np.column_stack([1 - labels.values, labels.values])
    return Labels([otherwise, *labels.names], False, values, values)


def _marks(cells: pd.Series, missing: set[str]) -> np.ndarray:
    meanings = {**_MARKS, **dict.fromkeys(missing, np.nan)}
    marks = np.array([meanings.get(label_key(cell), -1) for cell in cells], dtype=np.float32)
    for where, cell in cells[marks == -1].items():
        raise AngryError(
            f'{where}: {cells.name} is "{as_text(cell)[:40]}". With a list under label, cells must be 0, 1 or empty. '
            'Mend it, or list the value under "missing".'
        )
    return marks


def _as_list(cell: Any) -> Any:
    """pandas writes a list into a CSV as ``['a', 'b']``, or an array as ``['a' 'b']``."""
    if isinstance(cell, str) and _PRINTED_LIST.fullmatch(cell):
        return [item.strip("'\"") for item in re.findall(_PRINTED_ITEM, cell)]
    return cell


def _named_labels(spec: Spec, cells: pd.Series, missing: set[str], source: str) -> Labels:
    """From a column of label names, or of lists of them."""
    cells = cells.map(_as_list)
    lists = [cell for cell in cells if isinstance(cell, list | tuple | set)]
    multilabel = spec.separator is not None or bool(lists)
    if any(len(set(keys := list(map(label_key, cell)))) < len(keys) and set(keys) <= {"0", "1"} for cell in lists):
        raise AngryError(
            f'The column "{cells.name}" of {source} holds lists of 0 and 1, which do not name their labels. '
            "Give each label a column of its own, and list those columns under label."
        )

    def names(cell: Any) -> list[str] | None:
        if not isinstance(cell, list | tuple | set):
            if label_key(cell) in missing:
                return None
            cell = as_text(cell).split(spec.separator) if spec.separator else [cell]
        return [name for name in map(label_name, cell) if name]

    rows = [names(cell) for cell in cells]
    order = _usual_spellings(name for row in rows for name in row or ())
    if len(order) > MAX_LABELS:
        raise AngryError(
            f'The column "{cells.name}" of {source} has {len(order):,} different labels, over the limit of '
            f"{MAX_LABELS:,}. Check that it is the label column."
        )
    if spec.corpus and (authors := KNOWN[spec.corpus].order):
        order.sort(key=lambda name: authors.index(name) if name in authors else len(authors))
    column = {name.casefold(): place for place, name in enumerate(order)}
    values = np.zeros((len(rows), len(order)), dtype=np.float32)
    marked = [(post, column[name.casefold()]) for post, row in enumerate(rows) for name in row or ()]
    values[tuple(np.array(marked, dtype=int).reshape(-1, 2).T)] = 1
    values[[row is None for row in rows]] = np.nan
    return Labels(order, multilabel, values, values)


def _usual_spellings(names: Iterable[str]) -> list[str]:
    """Each label's most frequent spelling: numbers by size, then words by alphabet."""
    spellings: dict[str, str] = {}
    for name, _ in sorted(Counter(names).items(), key=lambda item: (-item[1], item[0].swapcase())):
        spellings.setdefault(name.casefold(), name)
    return sorted(spellings.values(), key=lambda name: (int(name) if name.isdecimal() else np.inf, name.casefold()))


def _renamed(labels: Labels, mapping: dict[Any, Any], source: str) -> Labels:
    """Labels that get one name merge; those mapped to nothing are dropped."""
    new_names = {label_key(old): label_name(new) for old, new in mapping.items()}
    for old, new in mapping.items():
        if label_key(old) not in map(label_key, labels.names):
            hint = " In YAML, put yes and no in quotes." if isinstance(old, bool) else did_you_mean(old, labels.names)
            raise AngryError(f'{source} has no label "{old}" to rename. Its labels are: {listing(labels.names)}.{hint}')
        if isinstance(new, bool):
            raise AngryError(f'The new name of the label "{old}" was read as {new}. In YAML, put it in quotes.')
    merged: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    for column, name in enumerate(labels.names):
        if new := new_names.get(label_key(name), name):
            merged.setdefault(spellings.setdefault(new.casefold(), new), []).append(column)
    if not merged:
        raise AngryError(f"No post of {source} has a label. Check the label column and its options.")

    def merge(matrix: np.ndarray) -> np.ndarray:
        parts = [matrix[:, columns] for columns in merged.values()]
        if labels.multilabel:  # one known 1 settles it; otherwise an unknown part leaves it unknown
            return np.column_stack([np.where((part == 1).any(axis=1), 1, part.sum(axis=1)) for part in parts])
        shares = np.column_stack([part.sum(axis=1) for part in parts])
        total = shares.sum(axis=1, keepdims=True)
        return shares / np.where(total > 0, total, np.nan)

    values = merge(labels.values)
    return Labels(list(merged), labels.multilabel, values, np.where(np.isnan(values), np.nan, merge(labels.votes)))


def _refuse_stray_labels(labels: Labels, spec: Spec, places: pd.Index) -> None:
    """A typing slip, a row of totals or a mark for "not coded" would become a class, and drag macro-F1 down."""
    meant = set(map(label_key, spec.labels.values()))
    marks_are_classes = len(labels.names) == 2 or "+" in labels.names
    for name, values in zip(labels.names, labels.values.T == 1, strict=True):
        if values.sum() == 1 and not labels.multilabel:
            cause = f"is on this row alone.{did_you_mean(name, set(labels.names) - {name})}"
        elif _PLACEHOLDER.fullmatch(label_key(name)) and not marks_are_classes:
            cause = 'may mean "not labelled".'
        else:
            continue
        if label_key(name) not in meant:
            raise AngryError(
                f'{places[values.argmax()]}: the label "{name[:40]}" {cause}\nMend the row, list the label under '
                '"missing", or rename it under "labels" (to itself, to keep it).'
            )
