"""What the readers of published corpora have in common."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from angry.core.cells import as_text, name_key, tidy
from angry.core.errors import AngryError, listing
from angry.core.log import log
from angry.data.known.folder import Folder, members
from angry.data.tables import open_table
from angry.data.tables.delimited import Dialect, read_delimited, records
from angry.data.tables.text_files import TextFile


def with_header(path: Path, text: str, *others: str, id: str | None = None, quoted: bool = True) -> pd.DataFrame:
    """The columns ``id``, ``text`` and ``others``. Without ids, rows are numbered."""
    columns = [text, *others, *([] if id is None else [id])]
    frame = read_delimited(TextFile(path), columns, quoted).select(columns)
    ids = frame.index.map(str) if id is None else frame[id]
    return frame[list(others)].assign(id=ids, text=frame[text])


def without_header(path: Path, columns: Sequence[str], delimiter: str = ",") -> pd.DataFrame:
    rows = {number: cells for number, cells in records(TextFile(path), Dialect(delimiter)) if cells}
    for number, cells in rows.items():
        if len(cells) != len(columns):
            raise AngryError(
                f"{path.name}, row {number}: expected {listing(columns)}. Use the authors' file unchanged."
            )
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=object)


def by_pattern(path: Path, pattern: str, form: str) -> pd.DataFrame:
    """A row per line, with a column per named group."""
    rows = {}
    for number, line in enumerate(TextFile(path).lines(), start=1):
        if match := re.fullmatch(pattern, line.rstrip("\r\n")):
            rows[number] = match.groupdict()
        elif line.strip():
            raise AngryError(f"{path.name}, row {number}: expected {form}. Mend or remove the row.")
    return pd.DataFrame(
        list(rows.values()), index=list(rows), columns=list(re.compile(pattern).groupindex), dtype=object
    )


@contextmanager
def unpacked(archive: Path, name: str) -> Iterator[Path]:
    content = next(iter(members(archive, lambda member: member.name == name).values()))
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, name)).write_bytes(content)
        yield file


def in_splits(**splits: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([frame.assign(split=split) for split, frame in splits.items()])


def named(codes: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """Replaces the authors' codes with label names; ``""`` means not labelled."""
    by_key = {name_key(code): name for code, name in names.items()}
    labels = codes.map(lambda code: by_key.get(name_key(code)))
    for number, code in codes[labels.isna()].items():
        raise AngryError(f'Row {number}: {codes.name} is "{code}", and should be one of: {listing(names)}.')
    return labels.astype(object)


def with_users_texts(labels: pd.DataFrame, folder: Folder) -> pd.DataFrame:
    """Joins labels, published by tweet id, to the posts that the user has retrieved."""
    source = folder.file("texts.csv", "texts.*") if folder.texts is None else folder.texts
    table = open_table(source, ["text"])
    column = "tweet_id" if "tweet_id" in map(name_key, table.columns) else "id"
    posts = table.select(["text", column])
    for number, cell in posts[column].items():
        if not tidy(cell).isdigit():
            raise AngryError(
                f'{table.name}, row {number}: "{as_text(cell)}" is not a whole tweet id. '
                "Spreadsheets round long numbers; export the ids again as text."
            )
    texts = {tidy(id): as_text(text) for id, text in zip(posts[column], posts["text"], strict=True) if tidy(text)}
    joined = labels.drop_duplicates().assign(text=lambda frame: frame["id"].map(texts)).dropna(subset="text")
    if joined.empty:
        raise AngryError(f"No id in {table.name} is among those of {folder.source.folder}. Check the file.")
    log.info("%s has text for %s of %s ids.", table.name, f"{joined['id'].nunique():,}", f"{labels['id'].nunique():,}")
    return joined
