"""Tables for the terminal. Every cell is plain text, whatever markup or escape codes it holds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from angry.core.tasks import FLAG_COLUMNS, Task

_MEASURES = {
    "posts": "Posts",
    "accuracy": "Accuracy",
    **{
        f"{average}_{measure}": f"{average.title()} {name}"
        for average in ("macro", "weighted")
        for measure, name in (("precision", "precision"), ("recall", "recall"), ("f1", "F1"))
    },
    "micro_f1": "Micro F1",
    "jaccard": "Jaccard",
    "mean_auc": "Mean column AUC",
    "gate": "Mean gate",
}


def _cell(value: Any) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.3f}", justify="right")
    if isinstance(value, int):
        return Text(f"{value:,}", justify="right")
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if value is None else str(value)))


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(_cell(name), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console()
    console.print()
    if title:
        console.print(_cell(title), style="bold")
    console.print(table)


def show_scores(split: str, scores: Mapping[str, Mapping[str, Any]]) -> None:
    """Every task's summary, and the first task's classes."""
    if not scores:
        return
    rows = [[name, *(figures.get(measure) for figures in scores.values())] for measure, name in _MEASURES.items()]
    show_table(f"Results on the {split} split", ["", *scores], (row for row in rows if set(row[1:]) != {None}))
    primary, figures = next(iter(scores.items()))
    classes = ([label, *own.values()] for label, own in figures["per_class"].items())
    show_table(f"Classes of {primary}", ["", "Precision", "Recall", "F1", "Posts"], classes)


def show_predictions(tasks: Mapping[str, Task], texts: Sequence[str], predictions: pd.DataFrame) -> None:
    def decision(row: Mapping[Any, Any], task: str) -> str:
        labels = row[task] if isinstance(row[task], list) else [row[task]]
        return ", ".join(f"{label} {row[f'{task}.{label}']:.2f}" for label in labels) or "(none)"

    def post(text: str, row: Mapping[Any, Any]) -> str:
        flags = "".join(f" ({flag})" for flag in FLAG_COLUMNS if row[flag])
        return (text if len(text) <= 200 else f"{text[:200]}...") + flags

    rows = zip(texts, predictions.to_dict("records"), strict=True)
    show_table(
        "", ["text", *tasks], ([post(text, row), *(decision(row, task) for task in tasks)] for text, row in rows)
    )
