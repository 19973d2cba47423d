"""The one way in for tables, for training and prediction alike."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from angry.core.errors import AngryError, did_you_mean
from angry.data.tables.delimited import read_delimited
from angry.data.tables.records import read_dataset, read_frame, read_json_lines, read_parquet
from angry.data.tables.table import Table
from angry.data.tables.text_files import TextFile, post_per_line
from angry.data.tables.workbooks import read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *JSON_LINES, *WORKBOOKS)


def open_table(source: Any, columns: Sequence[str], sheet: str | None = None, encoding: str | None = None) -> Table:
    """Opens and checks a table.

    Args:
        source: A path, a DataFrame or a Hugging Face data set.
        columns: The columns that it must have, the posts first. With none, a ``.txt`` file has
            a post per line, and any other needs a column ``text``.
        sheet: The sheet of a workbook, where several have those columns.
        encoding: For a text file that is not in UTF-8, UTF-16 or Windows-1252.
    """
    wanted = list(columns) or ["text"]
    if isinstance(source, pd.DataFrame):
        return read_frame(source, wanted)
    if hasattr(source, "features"):
        return read_dataset(source, wanted)
    if not isinstance(source, str | os.PathLike):
        raise AngryError(
            f"A {type(source).__name__} is not a table. Give a path, a DataFrame or one split of a data set."
        )
    path = Path(source).expanduser()
    if not path.is_file():
        beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        cause = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise AngryError(f"{path} {cause}.{did_you_mean(path.name, set(beside) - {path.name}) or ' Check the path.'}")
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise AngryError(f"Cannot tell the format of {path.name}. Its name must end in one of: {' '.join(SUFFIXES)}")
    if suffix in WORKBOOKS:
        return read_workbook(path, wanted, sheet)
    if suffix == ".parquet":
        return read_parquet(path, wanted)
    file = TextFile(path, encoding)
    if suffix in JSON_LINES:
        return read_json_lines(file, wanted)
    return post_per_line(file) if suffix == ".txt" and not columns else read_delimited(file, wanted)
