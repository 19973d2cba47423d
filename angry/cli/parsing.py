"""What the commands' parsers share."""

import argparse
from typing import NoReturn

from angry.core.errors import AngryError


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"angry {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise AngryError(f"{message}. See {self.prog} --help.")

    def add_table_options(self) -> None:
        self.add_argument("--text", metavar="COLUMN", help='the column of posts (default: "text")')
        self.add_argument("--sheet", help="the workbook's sheet, if several have that column")
        self.add_argument("--encoding", help="for text that is not UTF-8, UTF-16, Windows-1252 or Mac Roman")

    def add_root_option(self) -> None:
        self.add_argument("--root", help="the folder of known corpora (default: $ANGRY_DATA, or a cache folder)")
