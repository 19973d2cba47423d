"""The folder that one run writes."""

import json
import secrets
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from angry.core import PREDICTION_BATCH
from angry.core.errors import AngryError
from angry.core.log import log
from angry.core.predictions import label_names
from angry.core.tasks import UNLABELLED_COLUMN
from angry.data.posts import Posts
from angry.data.tables import open_table, write_table
from angry.models import Model
from angry.models.predicting import run_network
from angry.reports.results import ALL_TASKS, GATE, MASK

_CONTENTS = (
    *("metrics.json", "run.json", "config.yaml", "report.html", MASK),
    *("model", "predictions", "checkpoints", "logs", "hatecheck"),
)
_SAMPLE = 600


class RunFolder:
    """``metrics.json`` is written last, so a run that has it is finished."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.facts, self.metrics = path / "config.yaml", path / "run.json", path / "metrics.json"
        self.best, self.last = path / "checkpoints" / "best.ckpt", path / "checkpoints" / "last.ckpt"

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
        if not self.facts.is_file():
            raise AngryError(
                f"{self.path} holds other files with the names that a run writes. Give --out a new folder."
            )
        has_results = self.metrics.exists() or any(self.best.parent.glob("*.ckpt"))
        if has_results and not (resume or overwrite):
            advice = "a finished run. Add" if self.metrics.exists() else "an unfinished run. Add --resume to go on,"
            raise AngryError(f"{self.path} holds {advice} --overwrite to replace it, or give --out a new folder.")

    @contextmanager
    def claimed(self, resume: bool, overwrite: bool, has_trained: Callable[[], bool]) -> Iterator[None]:
        """Takes the folder for this process, and empties it of an earlier run unless that is resumed.

        The earlier run is put back if the new one fails before its first step.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", blocking=False).acquire()
        except Timeout as error:
            raise AngryError(
                f"Another run is writing to {self.path}. Wait for it, or give --out a new folder."
            ) from error
        with lock:
            self.check_free(resume, overwrite)
            for leftover in list(self.path.glob("**/.angry-*")):  # of a process that was killed
                shutil.rmtree(leftover, ignore_errors=True)
            earlier, later = (Path(mkdtemp(prefix=".angry-", dir=self.path)) for _ in range(2))
            try:
                if not resume:
                    _move_contents(self.path, earlier)
                yield
            except BaseException:
                if not resume and not has_trained():
                    _move_contents(self.path, later)
                    _move_contents(earlier, self.path)
                elif not self.metrics.exists():
                    log.warning(
                        "The run is unfinished. To go on: angry fit --out %s --resume", shlex.quote(str(self.path))
                    )
                raise
            finally:
                for scratch in (earlier, later):
                    shutil.rmtree(scratch)

    def remove_if_unused(self) -> None:
        if all(entry.name == ".lock" for entry in self.path.iterdir()):
            shutil.rmtree(self.path)

    def run_id(self, resume: bool) -> str:
        """Random, and the same after a resume, so that W&B continues one run."""
        if resume and self.facts.is_file():
            return json.loads(self.facts.read_bytes())["id"]
        return secrets.token_hex(6)

    def write_predictions(self, split: str, model: Model, posts: Posts) -> None:
        for task, table in _prediction_tables(model, posts):
            write_table(open_table(table, ["text"]), self.path / "predictions" / split / f"{task}.csv")

    def write_all_tasks(self, model: Model, posts: Posts) -> None:
        """Every task's decision and gate for some of the primary task's test posts, drawn per predicted class."""
        primary = next(iter(model.tasks))
        if primary not in model.scored or (len(model.tasks) == 1 and not model.network.gates()):
            return
        scored = model.scored[primary]
        predicted = (
            pd.Series(model.decider.columns({primary: scored.logits})[primary])
            .astype(str)
            .sample(frac=1, random_state=0)
        )
        turn = predicted.groupby(predicted).cumcount().sort_values(kind="stable")
        positions = np.sort(scored.positions[turn.index[:_SAMPLE]])
        outputs = run_network(model.network, model.tasks, [posts.texts[row] for row in positions], PREDICTION_BATCH)
        table = pd.DataFrame(model.decider.columns(outputs.logits))[list(model.tasks)]
        table.insert(0, "id", [posts.ids[row] for row in positions])
        table = table.assign(**{GATE + name: gates for name, gates in outputs.gates.items()})
        write_table(open_table(table, ["id"]), self.path / ALL_TASKS)


def _move_contents(source: Path, target: Path) -> None:
    for name in _CONTENTS:
        if (source / name).exists():
            (source / name).rename(target / name)


def _prediction_tables(model: Model, posts: Posts) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, scored in model.scored.items():
        task = model.tasks[name]
        known = {
            "id": [posts.ids[position] for position in scored.positions],
            "text": [posts.texts[position] for position in scored.positions],
            "gold": label_names(task, scored.gold == 1),
        }
        table = pd.DataFrame(known, dtype=object).assign(**model.decider.columns({name: scored.logits}, staged=False))
        if (unknown := np.isnan(scored.gold)).any():
            table[UNLABELLED_COLUMN] = label_names(task, unknown)
        yield name, table
