"""Writing tables a row at a time, so that users' text stays text and a failure leaves no file."""

import csv
import math
import re
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from angry.core.errors import AngryError
from angry.core.paths import replacing
from angry.data.tables.parquet_writer import write_parquet
from angry.data.tables.table import Table
from angry.data.tables.values import distinct_names, flatten, to_json
from angry.data.tables.xlsx_writer import check_fits_sheet, write_xlsx

WRITABLE = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?%?\s*")


def check_writable(table: Table, path: Path) -> None:
    """Refuses what the format cannot hold, before any work goes into the rows."""
    suffix = path.suffix.lower()
    if suffix not in WRITABLE:
        raise AngryError(f"Cannot write {path.name}. Its name must end in one of: {' '.join(WRITABLE)}")
    if path.is_dir():
        raise AngryError(f"{path} is a folder. Name a file to write.")
    if suffix == ".xlsx":
        check_fits_sheet(table)


def write_table(table: Table, path: Path, exact: bool = False) -> None:
    """The format follows the suffix. ``exact`` leaves formula-like CSV cells without an apostrophe."""
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".xlsx":
            write_xlsx(table, draft)
        elif suffix == ".parquet":
            write_parquet(table, draft)
        else:
            encoding = "utf-8-sig" if table.for_excel and suffix != ".jsonl" else "utf-8"
            # backslashreplace writes a lone surrogate as JSON's own escape for it.
            with draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
                if suffix == ".jsonl":
                    _write_json_lines(table, file)
                else:
                    write_delimited(table, file, "\t" if suffix == ".tsv" else table.delimiter, exact)


def write_delimited(table: Table, file: TextIO, delimiter: str = ",", exact: bool = False) -> None:
    point = "," if delimiter == ";" else "."  # where Excel separates with ";", 0.125 would be 125

    def text(cell: Any) -> str:
        if isinstance(cell, float) and math.isfinite(cell):  # most cells are scores, and those need no guard
            return str(cell).replace(".", point)
        flat = flatten(cell)
        return f"'{flat}" if not exact and _FORMULA.match(flat) and not _NUMBER.fullmatch(flat) else flat

    rows = chain([table.columns], (cells for _, cells in table.rows()))
    csv.writer(file, delimiter=delimiter).writerows([text(cell) for cell in cells] for cells in rows)


def unguarded(cell: str) -> str:
    """Without the apostrophe that ``write_delimited`` puts before a formula-like cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _write_json_lines(table: Table, file: TextIO) -> None:
    keys = distinct_names(table.columns)
    for _, cells in table.rows():
        values = (None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells)
        file.write(to_json(dict(zip(keys, values, strict=True))) + "\n")
