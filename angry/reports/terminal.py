"""Tables for the terminal. Every cell is plain text, whatever markup or escape codes it holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from angry.core.tasks import FLAG_COLUMNS, Task
from angry.evaluation.explanation import AGAINST, FOR, Explanation
from angry.reports.tables import Grid, cell_text, classes, summary


def _cell(value: Any) -> Text:
    if isinstance(value, Text):
        return value
    return Text(cell_text(value), justify="right" if isinstance(value, int | float) else None)


def show(*grids: Grid) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 250  # a row stays on one line for grep
    for grid in grids:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in grid.header:
            table.add_column(_cell(name), overflow="fold")
        for place, row in enumerate(grid.rows):
            table.add_row(*map(_cell, row), style="bold" if place == grid.bold else None)
        console.print()
        if grid.title:
            console.print(_cell(grid.title), style="bold")
        console.print(table)
        for note in grid.notes:
            console.print(_cell(note), soft_wrap=True)


def show_scores(split: str, scores: Mapping[str, Mapping[str, Any]]) -> None:
    """Every task's summary, and the first task's classes."""
    if scores:
        show(summary(f"Results on the {split} split", scores), classes(*next(iter(scores.items()))))


def show_predictions(tasks: Mapping[str, Task], texts: Sequence[str], predictions: pd.DataFrame) -> None:
    def decision(row: Mapping[Any, Any], task: str) -> str:
        labels = row[task] if isinstance(row[task], list) else [row[task]] if isinstance(row[task], str) else []
        return ", ".join(f"{label} {row[f'{task}.{label}']:.2f}" for label in labels) or "(none)"

    def post(text: str, row: Mapping[Any, Any]) -> str:
        text += f" → {row['translation']}" if "translation" in row and "translation" not in tasks else ""
        flags = "".join(f" ({flag})" for flag in FLAG_COLUMNS if row[flag])
        return (text if len(text) <= 200 else f"{text[:200]}...") + flags

    rows = zip(texts, predictions.to_dict("records"), strict=True)
    show(
        Grid("", ["text", *tasks], [[post(text, row), *(decision(row, task) for task in tasks)] for text, row in rows])
    )


def show_explanation(explanation: Explanation) -> None:
    def marked(word: str, strength: float) -> Text:
        colour = (round(255 + (part - 255) * 0.7 * abs(strength)) for part in (FOR if strength > 0 else AGAINST))
        return Text(cell_text(word), f"black on rgb({','.join(map(str, colour))})" if abs(strength) > 0.1 else "")

    rows = []
    for task, reason in explanation.tasks.items():
        strongest = sorted(zip(reason.weights, explanation.words, strict=True), key=lambda pair: -abs(pair[0]))[:3]
        words = Text(" ").join(map(marked, explanation.words, reason.strengths))
        words.append("\n" + cell_text(", ".join(f"{word} {weight:+.1f}" for weight, word in strongest)), "dim")
        rows.append([task, reason.verdict, words, reason.branches])
    show(Grid("", ["Task", "Prediction", "Words, and the strongest ones' log-odds", ""], rows))
