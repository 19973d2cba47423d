"""A table of any format: its header, and rows that can be streamed more than once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from angry.core.cells import name_key
from angry.core.errors import AngryError, did_you_mean, listing

MAX_CELL_CHARACTERS = 1_000_000
HEADER_SEARCH_ROWS = 100

Row = tuple[int, list[Any]]
"""A row's number, as a spreadsheet would show it, and its cells."""


@dataclass
class Table:
    """
    Attributes:
        name: How messages refer to it.
        columns: The header, as written.
        rows: Starts a pass over the rows under the header. Each is as wide as the header.
        length: How many rows that is.
        delimiter: The separator that this table's owner expects in a CSV.
        for_excel: Whether that CSV needs a byte-order mark, without which Excel garbles UTF-8.
        known_types: Gives each column's Arrow type, where that needs no pass over the rows.
    """

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    length: int
    delimiter: str = ","
    for_excel: bool = False
    known_types: Callable[[], list[Any]] | None = None

    def index(self, column: str) -> int:
        return column_index(self.name, self.columns, column)

    def select(self, columns: Sequence[str]) -> pd.DataFrame:
        """The cells of ``columns`` as they are, indexed by row number."""
        places = [self.index(column) for column in columns]
        rows = {number: [cells[place] for place in places] for number, cells in self.rows()}
        return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=object)


def column_index(table: str, header: Sequence[Any], column: str) -> int:
    exact = [place for place, name in enumerate(header) if name == column]
    places = exact or [place for place, name in enumerate(header) if name_key(name) == name_key(column)]
    if len(places) > 1:
        raise AngryError(f'{table} has {len(places)} columns called "{column}". Rename all but one.')
    if not places:
        names = [str(name).strip() for name in header if str(name).strip()]
        raise AngryError(
            f'{table} has no column "{column}". Its columns are: {listing(names)}.{did_you_mean(column, names)}'
        )
    return places[0]


@dataclass
class Header:
    """A row that may be the header. Of several, the one with the greatest ``rank`` is."""

    number: int
    cells: list[Any]
    found: int

    @property
    def rank(self) -> tuple[int, int, int]:
        filled = sum(cell != "" for cell in self.cells)
        return (self.found, -self.number, filled) if self.found else (0, min(filled, 3), -self.number)


def find_header(rows: Iterable[Row], columns: Sequence[str]) -> Header:
    """The first row that holds the most of ``columns``; failing that, the first that looks like a header."""
    wanted = {name_key(column) for column in columns}
    headers = (
        Header(number, cells, len(wanted.intersection(map(name_key, cells))))
        for number, cells in islice(rows, HEADER_SEARCH_ROWS)
    )
    return max(headers, key=lambda header: header.rank, default=Header(0, [], 0))


def check_header(table: str, header: Sequence[Any], columns: Sequence[str]) -> list[int]:
    if is_blank(header):
        raise AngryError(f"{table} is empty. It needs a header row with {listing(columns)}, and posts under it.")
    return [column_index(table, header, column) for column in columns]


def is_blank(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def cell_too_long(table: str, number: int) -> AngryError:
    return AngryError(
        f"{table}, row {number}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Shorten it, or close the quote that starts it."
    )


def count_rows(table: str, rows: Iterable[Row]) -> int:
    """Reads everything once, so that a broken row is found before any work is done."""
    count = 0
    for count, (number, cells) in enumerate(rows, start=1):  # noqa: B007
        for cell in cells:
            if isinstance(cell, str) and len(cell) > MAX_CELL_CHARACTERS:
                raise cell_too_long(table, number)
    return count


def chunks(rows: Iterable[Any], size: int = 4096) -> Iterator[list[Any]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])
