"""CSV and TSV, whatever their separator and whether or not they quote."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from angry.core.errors import AngryError
from angry.data.tables.table import (
    MAX_CELL_CHARACTERS,
    Header,
    Row,
    Table,
    cell_too_long,
    check_header,
    count_rows,
    find_header,
    is_blank,
)
from angry.data.tables.text_files import TextFile

# Lone surrogates never occur in decoded text.
_NO_SEPARATOR, _HIDDEN_RETURN = "\ud800", "\ud801"
_INNER_RETURN = re.compile(r"\r(?![\r\n]*$)")


@dataclass
class Dialect:
    delimiter: str
    quoted: bool = True
    padded: bool = False
    strict: bool = True


def records(file: TextFile, dialect: Dialect) -> Iterator[Row]:
    """Every record, blank ones too."""
    hidden = False

    def lines() -> Iterator[str]:
        nonlocal hidden
        for line in file.lines():
            if "\r" in line and _INNER_RETURN.search(line):  # csv would end the row there
                line, hidden = _INNER_RETURN.sub(_HIDDEN_RETURN, line), True
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    reader = csv.reader(
        lines(),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=dialect.strict,
    )
    number = line = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield number, [cell.replace(_HIDDEN_RETURN, "\r") for cell in cells] if hidden else cells
            hidden, line = False, reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise cell_too_long(file.name, number + 1) from error
        raise AngryError(
            f"{file.name}, row {number + 1} (line {line + 1}): a quote opens a cell and does not close it properly. "
            'Put the whole cell in quotes, and double each quote inside it ("").'
        ) from error


def read_delimited(file: TextFile, columns: Sequence[str], quoted: bool | None = None) -> Table:
    """With ``quoted`` unknown, reads the file both ways and keeps the one under which its rows fit."""
    dialect, header = _layout(file, columns)
    needed = max(check_header(file.name, header.cells, columns)) + 1

    def read(quoted: bool) -> Table:
        def rows() -> Iterator[Row]:
            return _rows(file, replace(dialect, quoted=quoted), header, needed if quoted else len(header.cells))

        delimiter = ";" if dialect.delimiter == ";" else ","
        return Table(file.name, header.cells, rows, count_rows(file.name, rows()), delimiter, file.encoding != "utf-8")

    if quoted is not None or dialect.delimiter not in ("\t", _NO_SEPARATOR):
        return read(quoted is not False)
    tables, errors = [], []
    for choice in (True, False):
        try:
            tables.append(read(choice))
        except AngryError as error:
            errors.append(error)
    if not tables:
        raise errors[0]
    # Stray quotes can join two good rows into one; line breaks inside cells never make good rows.
    return max(tables, key=lambda table: table.length) if dialect.delimiter == "\t" else tables[0]


def _layout(file: TextFile, columns: Sequence[str]) -> tuple[Dialect, Header]:
    """The separator is the one under which a row holds the requested columns."""
    layouts = []
    for delimiter in ",;\t|":
        dialect = Dialect(delimiter, strict=False)
        header = find_header(_until_broken(records(file, dialect)), columns)
        if len(header.cells) > 1 and all(cell[:1] in (" ", "") for cell in header.cells[1:]) and header.cells[1]:
            dialect.padded = True
            header = find_header(_until_broken(records(file, dialect)), columns)
        layouts.append((dialect, header))
    dialect, header = max(layouts, key=lambda layout: (layout[1].rank, len(layout[1].cells)))
    delimiter = dialect.delimiter if len(header.cells) > 1 else _NO_SEPARATOR
    return replace(dialect, delimiter=delimiter, strict=True), header


def _until_broken(rows: Iterator[Row]) -> Iterator[Row]:
    # Under a wrong separator, a quote may never close.
    first = next(rows, None)
    if first:
        yield first
        try:
            yield from rows
        except AngryError:
            return


def _rows(file: TextFile, dialect: Dialect, header: Header, needed: int) -> Iterator[Row]:
    width, previous = len(header.cells), 0
    for number, cells in records(file, dialect):
        # In a table of one column, "" is an empty post; elsewhere a blank row is layout.
        empty_post = width == 1 and cells == [""]
        if number <= header.number or (is_blank(cells) and not empty_post):
            continue
        if len(cells) < width and previous + len(cells) == width + 1 and previous < width:
            raise AngryError(
                f"{file.name}, row {number}: it and the row above look like one row with a line break in it. "
                "Put quotes around that cell, or give both rows all their separators."
            )
        previous = len(cells)
        if len(cells) != width:
            if len(cells) < needed or not is_blank(cells[width:]):
                raise AngryError(
                    f"{file.name}, row {number}: it has {len(cells)} cells, and the header has {width}. "
                    "Put quotes around any cell that holds the separator or a line break, or remove the row."
                )
            cells = (cells + [""] * width)[:width]
        yield number, cells
