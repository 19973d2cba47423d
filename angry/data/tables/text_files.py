"""Text files as streams of lines."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chardet

from angry.core.errors import AngryError
from angry.core.log import log
from angry.data.tables.table import MAX_CELL_CHARACTERS, Row, Table, cell_too_long, count_rows

# What editors and spreadsheets write today for English, Spanish and Italian.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_BYTES = 2**17
_MAX_LINE = 8 * MAX_CELL_CHARACTERS


class TextFile:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.name = path, path.name
        try:
            self.encoding = codecs.lookup(encoding or self._encoding()).name
            "".encode(self.encoding)  # refuses codecs that are not for text
        except LookupError as error:
            raise AngryError(f'Unknown encoding "{encoding}". Use a name such as utf-8 or cp1251.') from error
        if self.encoding == "cp1252" and encoding is None:  # almost any bytes pass for it
            log.info("%s is read as Windows-1252. If its letters come out wrong, name its encoding.", self.name)

    def _encoding(self) -> str:
        with self.path.open("rb") as file:
            blocks = iter(partial(file.read, _SAMPLE_BYTES), b"")
            sample = next((block for block in blocks if not block.isascii()), b"")  # ASCII fits every encoding
        return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"

    def lines(self) -> Iterator[str]:
        """With their ends. U+0085 ends no line, and a bare carriage return only in an old Mac file."""
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.path.open(encoding=encoding, newline="") as file:
                start = file.read(_SAMPLE_BYTES)
            old_mac = re.match(r"[^\r\n]*\r(?![\r]*\n)", start) and start.count("\r") > start.count("\n")
            with self.path.open(encoding=encoding, newline="" if old_mac else "\n") as file:
                for number, line in enumerate(iter(partial(file.readline, _MAX_LINE), ""), start=1):
                    if len(line) == _MAX_LINE:
                        raise cell_too_long(self.name, number)
                    yield line.lstrip("\ufeff")
        except UnicodeError as error:
            raise AngryError(
                f"{self.name} is not {self.encoding} text throughout. Save it as UTF-8, or name its encoding."
            ) from error


def post_per_line(file: TextFile) -> Table:
    def rows() -> Iterator[Row]:
        return ((number, [line.rstrip("\r\n")]) for number, line in enumerate(file.lines(), start=1))

    return Table(file.name, ["text"], rows, count_rows(file.name, rows()), for_excel=file.encoding != "utf-8")
