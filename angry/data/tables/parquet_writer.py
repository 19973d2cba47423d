"""Writing Parquet, which needs each column's type before its first row."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from angry.data.tables.table import Table, chunks
from angry.data.tables.values import distinct_names, flatten
from angry.text.patterns import encodable


def arrow_types(table: Table) -> list[Any]:
    """A Parquet type per column: the source's, or the one that all its cells share, or else text."""
    if table.known_types is not None:
        return table.known_types()
    schemas: list[pa.Schema | None] = [pa.schema([("cell", pa.null())])] * len(table.columns)
    for chunk in chunks(cells for _, cells in table.rows()):
        for place, column in enumerate(zip(*chunk, strict=True)):
            if (schema := schemas[place]) is not None:
                schemas[place] = _widened(schema, column)
    return [pa.string() if schema is None or schema.types[0] == pa.null() else schema.types[0] for schema in schemas]


def _widened(schema: pa.Schema, column: Sequence[Any]) -> pa.Schema | None:
    cells = [cell for cell in column if cell != ""]  # a workbook's empty cells
    try:
        if len({type(cell) for cell in cells if cell is not None} - {int}) > 1:
            return None  # Arrow would cut a datetime among dates, or make True a number
        return pa.unify_schemas([schema, pa.schema([("cell", pa.array(cells).type)])], promote_options="permissive")
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None


def write_parquet(table: Table, path: Path) -> None:
    def array(cells: Sequence[Any], kind: Any) -> pa.Array:
        if kind == pa.string():
            return pa.array([None if cell is None else encodable(flatten(cell)) for cell in cells], kind)
        holds_text = pa.types.is_large_string(kind) or pa.types.is_string_view(kind) or pa.types.is_dictionary(kind)
        return pa.array([cell if holds_text or cell != "" else None for cell in cells], kind)

    schema = pa.schema(zip(distinct_names(table.columns), arrow_types(table), strict=True))
    with pq.ParquetWriter(path, schema) as writer:
        for chunk in chunks((cells for _, cells in table.rows()), 2**14):
            columns = zip(zip(*chunk, strict=True), schema.types, strict=True)
            writer.write_batch(pa.record_batch([array(cells, kind) for cells, kind in columns], schema=schema))
