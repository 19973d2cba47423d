"""XLSX, XLS and ODS."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from angry.core.cells import name_key
from angry.core.errors import AngryError, check_choice, first_line, listing
from angry.data.tables.table import Row, Table, check_header, count_rows, find_header, is_blank

MAX_WORKBOOK_BYTES = 1_000_000_000
EXACT_DIGITS_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number


def read_workbook(path: Path, columns: Sequence[str], sheet: str | None) -> Table:
    """Reads the named sheet, or the one that holds ``columns``."""
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in _sheet_names(book, sheet)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise AngryError(
            f"Cannot read {path.name} as a workbook: {first_line(error)}. "
            "Save it again, without a password or stray cells far from the table."
        ) from error
    headers = [(candidate, find_header(_records(candidate), columns)) for candidate in sheets]
    if not headers:
        raise AngryError(f"{path.name} has no visible sheet. Name the one to read with the sheet option.")
    chosen, header = max(headers, key=lambda entry: entry[1].rank)
    rivals = [candidate.name for candidate, other in headers if other.found == header.found > 0]
    if len(rivals) > 1:
        raise AngryError(
            f'{path.name} has the column "{columns[0]}" on several sheets: {listing(rivals)}. '
            "Choose one with the sheet option."
        )
    check_header(path.name, header.cells, columns)

    def rows() -> Iterator[Row]:
        return (row for row in _records(chosen) if row[0] > header.number and not is_blank(row[1]))

    return Table(path.name, [str(cell) for cell in header.cells], rows, count_rows(path.name, rows()), for_excel=True)


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise AngryError(
            f"{path.name} unpacks to {size / 1e6:,.0f} MB, over the limit of {MAX_WORKBOOK_BYTES / 1e6:,.0f} MB "
            "for a workbook. Save it as CSV or Parquet, which have no limit."
        )


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    if wanted is None:
        return [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    name = next((name for name in book.sheet_names if name_key(name) == name_key(wanted)), wanted)
    check_choice("sheet", name, book.sheet_names)
    return [name]


def _records(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is not None:  # iter_rows fails on an empty sheet
        rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
        for number, cells in enumerate(rows, start=1):
            yield number, [_plain(cell) for cell in cells]


def _plain(cell: Any) -> Any:
    """Workbooks store 12 as 12.0. An error such as #NAME? stays as it shows, so that its row is not lost."""
    if isinstance(cell, CellError):
        return cell.value
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_DIGITS_BELOW else cell
