"""Scoring a table: the same rows out, with prediction columns added."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from rich.console import Console
from rich.progress import Progress

from angry.core import PREDICTION_BATCH
from angry.core.cells import name_key
from angry.core.errors import AngryError
from angry.core.log import log
from angry.core.paths import StrPath
from angry.core.predictions import Predictor
from angry.core.tasks import FLAG_COLUMNS, is_multilabel, probability_columns
from angry.data.tables import WRITABLE, Table, check_writable, chunks, open_table, write_table
from angry.data.tables.parquet_writer import arrow_types
from angry.data.tables.reading import JSON_LINES, WORKBOOKS
from angry.data.tables.table import Row


def score_file(
    model: Predictor,
    source: Any,
    output: StrPath | None = None,
    text: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
) -> Path:
    """``angry predict`` from Python. ``source`` is a path, a DataFrame or a Hugging Face data set."""
    table = open_table(source, [text] if text else [], sheet, encoding)
    path = checked_output(table, source, output)
    write_table(scored(model, table, text or "text"), path, exact)
    return path


def checked_output(table: Table, source: Any, output: StrPath | None) -> Path:
    """The file to write: never the input, and never an existing file that was not named."""
    original = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if output is not None:
        path = Path(output).expanduser()
        if path.suffix.lower() in (".xls", ".ods"):
            path, output = path.with_suffix(".xlsx"), None
    elif original is not None:
        suffix = original.suffix.lower()
        suffix = ".xlsx" if suffix in WORKBOOKS else ".jsonl" if suffix in JSON_LINES else suffix
        path = original.with_name(f"{original.stem}.scored{suffix if suffix in WRITABLE else '.csv'}")
    else:
        raise AngryError("Name the file to write.")
    if path.exists() and original is not None and path.samefile(original):
        raise AngryError(f"The output would overwrite the input, {original}. Choose another name.")
    if path.exists() and output is None:
        raise AngryError(f"{path} exists. Name it with --output to replace it, or choose another name.")
    check_writable(table, path)
    return path


def scored(model: Predictor, table: Table, text: str, batch_size: int = PREDICTION_BATCH) -> Table:
    """Rows are scored as they are read, so memory does not grow with the table."""
    place = table.index(text)
    added: dict[str, Any] = {}
    for name, task in model.tasks.items():
        added[name] = pa.list_(pa.string()) if is_multilabel(task) else pa.string()
        added |= dict.fromkeys(probability_columns(name, task), pa.float64())
    added |= dict.fromkeys(FLAG_COLUMNS, pa.bool_()) | dict.fromkeys(getattr(model, "added_columns", ()), pa.string())

    def rows() -> Iterator[Row]:
        flagged: Counter[str] = Counter()
        for chunk in _chunks_with_progress(table.rows(), table.length):
            predictions = model.predict([cells[place] for _, cells in chunk], batch_size)[list(added)]
            flagged.update({flag: int(predictions[flag].sum()) for flag in FLAG_COLUMNS})
            columns = [
                (
                    column.round(6) if column.dtype.kind == "f" else column.astype(object).where(column.notna(), None)
                ).tolist()
                for _, column in predictions.items()
            ]
            for (number, cells), *values in zip(chunk, *columns, strict=True):
                yield number, [*cells, *values]
        log.info("Scored %s posts: %s.", f"{table.length:,}", ", ".join(f"{flagged[f]:,} {f}" for f in FLAG_COLUMNS))

    def types() -> list[Any]:
        return [*arrow_types(table), *added.values()]

    return replace(table, columns=[*table.columns, *_free_names(list(added), table)], rows=rows, known_types=types)


def predict_all(model: Predictor, texts: Sequence[str]) -> Iterator[pd.DataFrame]:
    return map(model.predict, _chunks_with_progress(texts, len(texts)))


def _chunks_with_progress(rows: Iterable[Any], total: int) -> Iterator[list[Any]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as progress:
        bar = progress.add_task("Scoring", total=total)
        for chunk in chunks(rows, 1024):
            yield chunk
            progress.advance(bar, len(chunk))


def _free_names(names: list[str], table: Table) -> list[str]:
    taken = set(map(name_key, table.columns))
    free, renamed = [], []
    for name in names:
        new = name
        while name_key(new) in taken or (new != name and new in names):
            new += "_predicted"
        free.append(new)
        if new != name:
            renamed.append(f'"{name}" is written as "{new}"')
    if renamed:
        log.info("%s has columns named like predictions, and they are kept: %s.", table.name, ", ".join(renamed[:5]))
    return free
