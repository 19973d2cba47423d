"""Training a student on a teacher's probabilities (Hinton, Vinyals and Dean 2015)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from angry.core.cells import as_text
from angry.core.errors import AngryError, listing
from angry.core.log import log
from angry.core.paths import data_root
from angry.core.tasks import probability_columns
from angry.data import Corpora
from angry.data.duplicates import copies
from angry.data.known import credit_of
from angry.data.posts import Posts
from angry.data.sources import read_sources
from angry.data.specs import parse_specs
from angry.data.tables import open_table
from angry.models import Model
from angry.serving.scoring import predict_all
from angry.text.fingerprints import fingerprint

_GOLD_SHARE = 0.5


def teach(student: Model, data: Corpora, source: str, unlabelled: Sequence[Any], root: str | None) -> None:
    """Gives every training and unlabelled post the teacher's labels for all tasks, mixed evenly with any of its own."""
    teacher, held_out, train = Model.load(source), data.held_out_texts(), data.splits["train"]
    for name, task in data.tasks.items():
        if name not in teacher.tasks or set(teacher.tasks[name]["labels"]) != set(task["labels"]):
            raise AngryError(f'The teacher has no task "{name}" with the labels {listing(task["labels"])}.')
    teacher.check_held_out(data, "The teacher was")
    offered = [text for entry in unlabelled for text in _texts(entry, data_root(root)) if text.strip()]
    known = [*held_out, *train.texts]
    numbers = pd.Series(copies([fingerprint(text) for text in [*known, *offered]]))
    extra = [text for text, repeats in zip(offered, numbers.duplicated()[len(known) :], strict=True) if not repeats]
    log.info(
        "The teacher labels %s training and %s unlabelled posts; %s copies of other posts are left out.",
        *(f"{count:,}" for count in (len(train), len(extra), len(offered) - len(extra))),
    )
    texts, values = [*train.texts, *extra], {}
    table = pd.concat(predict_all(teacher, texts))
    for name, task in data.tasks.items():
        values[name], gold = table[probability_columns(name, task)].to_numpy(np.float32, copy=True), train.values[name]
        taught = values[name][: len(gold)]
        taught[:] = np.where(np.isnan(gold), taught, _GOLD_SHARE * gold + (1 - _GOLD_SHARE) * taught)
    data.splits["train"] = Posts([*train.ids, *[""] * len(extra)], texts, values, train.labels)
    data.credits += [{**credit, "tasks": ["unlabelled"]} for credit in map(_credit, unlabelled)]
    student.seen = np.union1d(student.seen, teacher.seen)


def _credit(entry: Any) -> dict[str, str]:
    if isinstance(entry, Mapping):
        return {"name": Path(entry["path"]).name}
    return {"name": entry, **credit_of(entry)}


def _texts(entry: Any, root: Path) -> list[str]:
    """``entry`` is a known corpus, of which official validation and test posts are not used, or a table."""
    if not isinstance(entry, Mapping):
        (source,) = read_sources({"unlabelled": parse_specs("unlabelled", entry)}, root)
        return [text for text, split in zip(source.texts, source.splits, strict=True) if split == "train"]
    if "path" not in entry:
        raise AngryError("An entry under unlabelled is a known corpus, or {path: FILE, text: COLUMN}.")
    column = entry.get("text")
    table = open_table(entry["path"], [column] if column else [], entry.get("sheet"), entry.get("encoding"))
    return list(table.select([column or "text"]).iloc[:, 0].map(as_text))
