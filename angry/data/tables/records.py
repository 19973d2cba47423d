"""Formats whose cells come with their names: JSON Lines, Parquet, DataFrames and data sets."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from angry.core.cells import name_key
from angry.core.errors import AngryError, first_line
from angry.data.tables.table import Row, Table, check_header, count_rows
from angry.data.tables.text_files import TextFile


def read_json_lines(file: TextFile, columns: Sequence[str]) -> Table:
    """Every object must have the first of ``columns``, the post; other keys may be absent."""
    spellings: dict[str, str] = {}
    first_spelling = lru_cache(maxsize=1024)(lambda key: spellings.setdefault(name_key(key), key))

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(file.lines(), start=1):
            if line.strip():
                record = _json_object(line, f"{file.name}, row {number}")
                yield (
                    number,
                    {key if first_spelling(key) in record else first_spelling(key): record[key] for key in record},
                )

    header = list(dict.fromkeys(key for _, record in objects() for key in record))
    post = header[check_header(file.name, header, columns)[0]]

    def rows() -> Iterator[Row]:
        for number, record in objects():
            if post not in record:
                raise AngryError(f'{file.name}, row {number}: it has no "{post}". Add it, or remove the row.')
            yield number, [record.get(key) for key in header]

    return Table(file.name, header, rows, count_rows(file.name, rows()))


def _json_object(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", None) or first_line(error)
        raise AngryError(f"{where}: it is not JSON ({cause}). JSON Lines has one whole object on each line.") from error
    if not isinstance(record, dict):
        raise AngryError(f"{where}: it is not a JSON object. JSON Lines has one {{...}} on each line.")
    return record


def read_parquet(path: Path, columns: Sequence[str]) -> Table:
    def rows() -> Iterator[Row]:
        number = 0
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            for batch in file.iter_batches(batch_size=4096, use_threads=False):
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, list(cells)

    try:
        schema = pq.read_schema(path)
        check_header(path.name, schema.names, columns)
        return Table(path.name, schema.names, rows, count_rows(path.name, rows()), known_types=lambda: schema.types)
    except (pa.ArrowException, OSError) as error:
        raise AngryError(f"Cannot read {path.name} as Parquet: {first_line(error)} Export it again.") from error


def read_frame(frame: pd.DataFrame, columns: Sequence[str]) -> Table:
    name = frame.attrs.get("name", "The DataFrame")

    def rows() -> Iterator[Row]:
        for number, cells in enumerate(frame.itertuples(index=False, name=None), start=1):
            yield number, [None if pd.isna(cell) is True else _builtin(cell) for cell in cells]

    header = [str(column) for column in frame.columns]
    check_header(name, header, columns)
    return Table(name, header, rows, count_rows(name, rows()))


def _builtin(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def read_dataset(dataset: Any, columns: Sequence[str]) -> Table:
    """A Hugging Face ``datasets.Dataset``. Its class numbers become their names."""
    header = list(dataset.features)

    def named(feature: Any, cell: Any) -> Any:
        if isinstance(cell, list):
            return [named(getattr(feature, "feature", None), item) for item in cell]
        if hasattr(feature, "int2str") and cell is not None:
            return feature.int2str(cell) if cell >= 0 else None
        return cell

    def rows() -> Iterator[Row]:
        features = dataset.features
        for number, record in enumerate(dataset.with_format(None), start=1):
            yield number, [named(features[column], record[column]) for column in header]

    check_header("The data set", header, columns)
    return Table("The data set", header, rows, count_rows("The data set", rows()))
