"""Reading the posts behind a set of tasks, each file once."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from angry.core.cells import as_text, name_key
from angry.core.errors import AngryError
from angry.data.known import KNOWN
from angry.data.known.folder import Folder
from angry.data.labels import label_key
from angry.data.specs import Spec
from angry.data.tables import open_table

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_SHARED_OPTIONS = ("texts", "val_path", "test_path", "id", "group", "split", "encoding")


@dataclass
class PostSource:
    """The posts of one corpus or file, with the tasks that take labels from it.

    Attributes:
        cells: The label columns. The index says where each row is, for messages.
        groups: Rows with the same group, unless it is empty, stay on one side of a split.
        splits: ``train``, ``val`` or ``test``, as the authors or the user assigned them.
    """

    name: str
    ids: list[str]
    texts: list[str]
    cells: pd.DataFrame
    groups: list[str]
    splits: np.ndarray
    specs: dict[str, Spec]

    @property
    def _spec(self) -> Spec:
        return next(iter(self.specs.values()))

    @property
    def origin(self) -> Hashable:
        return KNOWN[self._spec.corpus].source if self._spec.corpus else _identity(self._spec.path)

    def linked_groups(self) -> list[str]:
        """An author may be in several of a user's files; a known corpus's numbers mean nothing outside it."""
        return [group and f"{self._spec.corpus}:{group}" for group in self.groups]

    def linked_rows(self) -> list[str]:
        """Equal for one row of a file, whichever column its posts are taken from."""
        sheet = f"{self.origin}:{name_key(self._spec.sheet)}"
        return ["" if self._spec.corpus else f"{sheet}:{row}" for row in self.cells.index]


def read_sources(tasks: Mapping[str, Sequence[Spec]], root: Path, may_download: bool = True) -> list[PostSource]:
    by_source: dict[Hashable, dict[str, Spec]] = {}
    for task, specs in tasks.items():
        for spec in specs:
            key = KNOWN[spec.corpus].source if spec.corpus else (_identity(spec.path), spec.sheet, name_key(spec.text))
            if by_source.setdefault(key, {}).setdefault(task, spec) is not spec:
                raise AngryError(f'Task "{task}" lists the same posts twice. Remove one of its entries.')
    return [_read(specs, root, may_download) for specs in by_source.values()]


def _identity(value: Any) -> Hashable:
    return Path(value).expanduser().resolve() if isinstance(value, str | os.PathLike) else id(value)


def _shared_option(specs: Mapping[str, Spec], option: str) -> Any:
    """Tasks from one file share one split, so an option given for any holds for all."""
    given = [getattr(spec, option) for spec in specs.values() if getattr(spec, option) is not None]
    if len(set(map(_identity, given))) > 1:
        raise AngryError(f'The tasks {", ".join(specs)} share a file but differ in "{option}". Give them the same one.')
    return given[0] if given else None


def _read(specs: dict[str, Spec], root: Path, may_download: bool) -> PostSource:
    first = next(iter(specs.values()))
    options = {option: _shared_option(specs, option) for option in _SHARED_OPTIONS}
    if first.corpus:
        name, source = first.corpus, KNOWN[first.corpus].source
        posts = cells = source.read(Folder(source, root, may_download, options["texts"]))
        cells.index = pd.Index([f"{name}, row {number}" for number in cells.index])
    else:
        labels = list(dict.fromkeys(column for spec in specs.values() for column in spec.label_columns))
        name, posts, cells = _read_users_tables(first, labels, options)
    grouped = "group" in posts and options["group"] is not False
    return PostSource(
        name,
        ids=[as_text(cell).strip() for cell in posts["id"]],
        texts=[as_text(cell) for cell in posts["text"]],
        cells=cells,
        groups=[label_key(cell) for cell in posts["group"]] if grouped else [""] * len(posts),
        splits=_splits(posts["split"]) if "split" in posts else np.full(len(posts), "train", dtype=object),
        specs=specs,
    )


def _read_users_tables(
    spec: Spec, labels: list[str], options: dict[str, Any]
) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    files = {"train": spec.path, "val": options["val_path"], "test": options["test_path"]}
    names, posts, cells = [], [], []
    for split, file in files.items():
        if file is None:
            continue
        roles = {"text": spec.text, "id": options["id"], "group": options["group"]}
        roles = {
            role: column for role, column in {**roles, "split": split == "train" and options["split"]}.items() if column
        }
        table = open_table(file, [*roles.values(), *labels], spec.sheet, options["encoding"])
        if table.length == 0:
            raise AngryError(f"{table.name} has a header and no posts. Check that the export finished.")
        if "id" not in roles and list(map(name_key, table.columns)).count("id") == 1:
            roles["id"] = "id"
        frame = table.select(list(dict.fromkeys([*roles.values(), *labels])))
        if not any(as_text(cell).strip() for cell in frame[spec.text]):
            raise AngryError(f'The column "{spec.text}" of {table.name} is empty. Name the column of posts under text.')
        defaults = {"id": [f"{split}-{n}" if split != "train" else str(n) for n in frame.index], "split": split}
        frame.index = pd.Index([f"{table.name}, row {number}" for number in frame.index])
        posts.append(
            pd.DataFrame({**defaults, **{role: frame[column] for role, column in roles.items()}}, dtype=object)
        )
        cells.append(frame[labels])
        names.append(table.name)
    return names[0], pd.concat(posts), pd.concat(cells)


def _splits(cells: pd.Series) -> np.ndarray:
    splits = np.array([_SPLITS.get(name_key(cell), "") for cell in cells], dtype=object)
    for where, cell in cells[splits == ""].items():
        raise AngryError(f'{where}: the split is "{as_text(cell)}". It must be train, val or test.')
    return splits
