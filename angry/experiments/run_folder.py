"""The folder that one run writes."""

import json
import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from angry.core.errors import AngryError
from angry.core.paths import replacing
from angry.core.predictions import label_names
from angry.core.tasks import UNLABELLED_COLUMN
from angry.data.posts import Posts
from angry.data.tables import open_table, write_table
from angry.models import Model

_CONTENTS = ("metrics.json", "run.json", "model", "predictions", "checkpoints", "logs", "config.yaml")


class RunFolder:
    """``metrics.json`` is written last, so a run that has it is finished."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.metrics = path / "config.yaml", path / "metrics.json"
        self.best, self.last = path / "checkpoints" / "best.ckpt", path / "checkpoints" / "last.ckpt"
        self._lock = FileLock(path / ".lock", blocking=False)

    @classmethod
    def new(cls, name: str) -> "RunFolder":
        stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
        for attempt in count():
            path = Path("runs", f"{stem}-{attempt}" if attempt else stem)
            try:
                path.mkdir(parents=True)
            except FileExistsError:
                continue
            return cls(path)
        raise AssertionError

    def check_free(self, resume: bool, overwrite: bool) -> None:
        if self.path.is_file():
            raise AngryError(f"{self.path} is a file. Give --out a new folder.")
        if not any((self.path / name).exists() for name in _CONTENTS):
            return
        if not (self.path / "run.json").is_file():
            raise AngryError(
                f"{self.path} holds other files with the names that a run writes. Give --out a new folder."
            )
        has_results = self.metrics.exists() or any(self.best.parent.glob("*.ckpt"))
        if has_results and not (resume or overwrite):
            advice = "a finished run. Add" if self.metrics.exists() else "an unfinished run. Add --resume to go on,"
            raise AngryError(f"{self.path} holds {advice} --overwrite to replace it, or give --out a new folder.")

    def claim(self, resume: bool, overwrite: bool) -> None:
        """Takes the folder for this process, and empties it of an earlier run unless that is resumed."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise AngryError(
                f"Another run is writing to {self.path}. Wait for it, or give --out a new folder."
            ) from error
        self.check_free(resume, overwrite)
        if not resume:
            for path in (self.path / name for name in _CONTENTS if name != "run.json"):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for leftover in self.path.glob("**/.angry-*"):  # of a write that was killed
            shutil.rmtree(leftover)

    def release(self) -> None:
        self._lock.release()

    def write_text(self, name: str, text: str) -> None:
        with replacing(self.path / name) as draft:
            draft.write_text(text, encoding="utf-8")

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        self.write_text(name, json.dumps(content, indent=2) + "\n")

    def write_predictions(self, split: str, model: Model, posts: Posts) -> None:
        for task, table in _prediction_tables(model, posts):
            write_table(open_table(table, ["text"]), self.path / "predictions" / split / f"{task}.csv")


def _prediction_tables(model: Model, posts: Posts) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, scored in model.scored.items():
        task = model.tasks[name]
        known = {
            "id": [posts.ids[position] for position in scored.positions],
            "text": [posts.texts[position] for position in scored.positions],
            "gold": label_names(task, scored.gold == 1),
        }
        table = pd.concat([pd.DataFrame(known, dtype=object), model.decider.columns(name, scored.logits)], axis=1)
        if (unknown := np.isnan(scored.gold)).any():
            table[UNLABELLED_COLUMN] = label_names(task, unknown)
        yield name, table
