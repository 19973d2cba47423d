"""Writing XLSX. Text goes into string cells, which are exact and never formulas."""

import datetime as dt
import math
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import xlsxwriter

from angry.core.errors import AngryError
from angry.data.tables.table import Table
from angry.data.tables.values import flatten
from angry.data.tables.workbooks import EXACT_DIGITS_BELOW
from angry.text.patterns import encodable

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_DATE_PATTERNS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


def check_fits_sheet(table: Table) -> None:
    if table.length > _SHEET_ROWS or len(table.columns) > _SHEET_COLUMNS:
        raise AngryError(f"{table.name} has more rows or columns than a worksheet holds. Write CSV or Parquet.")
    for number, cells in table.rows():
        if any(len(flatten(cell)) > _SHEET_CELL for cell in cells):
            raise AngryError(
                f"{table.name}, row {number}: a cell is over Excel's limit of {_SHEET_CELL:,} characters. "
                "Write CSV or Parquet."
            )


def write_xlsx(table: Table, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": str(path.parent)}) as book:
        sheet = book.add_worksheet("posts")
        sheet.freeze_panes(1, 0)
        formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _DATE_PATTERNS.items()}
        for row, cells in enumerate(chain([table.columns], (cells for _, cells in table.rows()))):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif _fits_a_number_cell(cell):
                    sheet.write_number(row, column, cell)
                elif _fits_a_date_cell(cell):
                    kind = next(kind for kind in formats if isinstance(cell, kind))
                    sheet.write_datetime(row, column, cell, formats[kind])
                elif text := encodable(flatten(cell)):
                    _write_text(sheet, row, column, text)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _fits_a_number_cell(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and -EXACT_DIGITS_BELOW < cell < EXACT_DIGITS_BELOW


def _fits_a_date_cell(cell: Any) -> bool:
    is_date = isinstance(cell, tuple(_DATE_PATTERNS))
    return is_date and getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1900) >= 1900
