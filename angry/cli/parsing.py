"""What the commands' parsers share."""

import argparse
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

import angry
from angry.core.errors import AngryError


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"angry {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise AngryError(f"{message}. See {self.prog} --help.")

    def add_table_options(self) -> None:
        self.add_argument("--text", metavar="COLUMN", help='the column of posts (default: "text")')
        self.add_argument("--sheet", help="the workbook's sheet, if several have that column")
        self.add_argument("--encoding", help="for text that is not UTF-8, UTF-16 or Windows-1252")

    def add_posts_argument(self) -> None:
        self.add_argument(
            "posts", nargs="*", metavar="FILE | POST", help="a table, or posts in quotes; none reads stdin"
        )
        self.add_table_options()

    def add_label_options(self) -> None:
        self.add_argument("--label", nargs="+", metavar="COLUMN", help='several if multi-label (default: "label")')
        self.add_argument("--separator", help="between the labels in one cell, if multi-label")
        self.add_argument("--split-column", metavar="COLUMN", help="a column of train, val and test")

    def add_model_options(self) -> None:
        self.add_model_argument()
        self.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
        self.add_argument("--precision", default="auto", help="fp32 or bf16 (default: bf16 where the device has it)")

    def add_model_argument(
        self, name: str = "model", about: str = "a model folder, a run folder or a Hugging Face Hub id"
    ) -> None:
        self.add_argument(name, help=about)
        self.add_argument("--trust-code", action="store_true", help="let the model import classes from outside angry")

    def add_translation_options(self) -> None:
        self.add_argument("--translate", metavar="MODEL", help="first translate with this Hugging Face model")
        self.add_argument("--translate-prefix", default="", metavar="TEXT", help="the instruction that T5 needs")

    def add_root_option(self) -> None:
        self.add_argument("--root", help="the folder of known corpora (default: $ANGRY_DATA, or a cache folder)")


def load_model(options: argparse.Namespace) -> Any:
    model = angry.load(options.model, options.device, options.trust_code, options.precision)
    if not getattr(options, "translate", None):
        return model
    from angry.serving.translation import Translated

    return Translated(model, options.translate, options.translate_prefix, options.device)


def corpus_spec(name: str, options: argparse.Namespace) -> dict[str, Any]:
    """A known corpus's name, or a file with the table options given, as ``corpora`` takes it."""
    given = {key: getattr(options, key, None) for key in ("text", "label", "separator", "group", "sheet", "encoding")}
    given["split"] = getattr(options, "split_column", None)
    if given["label"] and len(given["label"]) == 1:
        (given["label"],) = given["label"]
    return {"path": name, **given} if "." in name or os.path.isfile(name) else {"corpus": name}


def is_file_argument(posts: list[str], column: str | None) -> bool:
    """Whether the words after the model name a table, or are posts."""
    if len(posts) == 1 and (column or os.path.isfile(posts[0])):
        return True
    if column or any(map(os.path.isfile, posts)):
        raise AngryError("Give one table (with --text to name its column), or posts in quotes, not both or several.")
    named_like_a_file = r"\S+\.[a-z][a-z\d]{1,6}|.*\.(csv|tsv|txt|jsonl?|parquet|xlsx?|ods)"
    return len(posts) == 1 and "://" not in posts[0] and bool(re.fullmatch(named_like_a_file, posts[0], re.IGNORECASE))


def typed_posts(posts: list[str]) -> list[str]:
    if posts not in ([], ["-"]):
        return posts
    if sys.stdin.isatty():
        print("Type a post per line, then Ctrl-D.", file=sys.stderr)
    return [line.rstrip("\r\n") for line in sys.stdin]


def output_file(typed: str | None, suffixes: Collection[str], *inputs: str) -> Path | None:
    """Checked before any work is done."""
    if typed is None:
        return None
    path = Path(typed).expanduser()
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise AngryError(f"Cannot write {typed}. Name a file that ends in one of: {' '.join(suffixes)}")
    if path.exists() and any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise AngryError(f"The output would overwrite the input, {typed}. Choose another name.")
    return path
