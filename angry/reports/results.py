"""Reading a finished run's folder. It needs neither torch nor the model's weights."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from angry.core.errors import AngryError, check_choice, first_line
from angry.core.paths import StrPath, is_finished
from angry.core.predictions import label_mask
from angry.core.tasks import UNLABELLED_COLUMN, Task, is_multilabel, probability_columns
from angry.data.tables import open_table
from angry.data.tables.writing import unguarded

FORMAT_VERSION = 1
MASK = "report-mask.png"
ALL_TASKS, GATE = "predictions/all_tasks.csv", "gate: "


@dataclass
class Stored:
    """One task's predictions on one split. The arrays are ``[posts, labels]``; ``gold`` is NaN where unlabelled."""

    table: pd.DataFrame
    gold: np.ndarray
    chosen: np.ndarray
    probabilities: np.ndarray


class Results:
    """``metrics`` stands in for the file of that name while the run is still writing its folder."""

    def __init__(self, path: StrPath, metrics: Mapping[str, Any] | None = None) -> None:
        self.path = Path(path).expanduser()
        if metrics is None and not is_finished(self.path):
            raise AngryError(f"{self.path} is not a finished run. Give the folder that angry fit wrote.")
        self.facts = self._read("run.json", json.loads)
        if self.facts.get("format_version", 0) > FORMAT_VERSION:
            raise AngryError(f"{self.path} was written by a later version of angry. Upgrade angry.")
        self.metrics = metrics or self._read("metrics.json", json.loads)
        self.tasks: dict[str, Task] = self.facts["tasks"]
        self.primary = next(iter(self.tasks))

    def _read(self, name: str, parse: Callable[[bytes], Any]) -> Any:
        try:
            return dict(parse((self.path / name).read_bytes()))
        except (ValueError, TypeError, yaml.YAMLError) as error:
            raise AngryError(f"{self.path / name} is damaged ({first_line(error)}). Restore it, or rerun.") from error

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._read("config.yaml", yaml.safe_load)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def model_name(self) -> str:
        return self.config["model"]["class_path"].rpartition(".")[2]

    @property
    def training_summary(self) -> str:
        facts, seconds = self.facts, self.facts["training_seconds"]
        time = f"{seconds:.0f} seconds" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
        return (
            f"Trained for {facts['steps']:,} steps in {time} on {facts['devices']} x {facts['hardware']}, "
            f"with precision {facts['precision']}. Epoch {facts['best_epoch']} was the best on validation, and is kept."
        )

    def score(self, split: str, task: str, metric: str, argmax: bool = False) -> float:
        """``metric`` is a key of ``metrics.json``, or a label's own, as in ``f1:hate``."""
        if task not in self.metrics[split]:
            raise AngryError(f'{self.path} has no scores of "{task}" on the {split} split.')
        figures = self.metrics[split][task]["argmax"] if argmax else self.metrics[split][task]
        numbers = {name: value for name, value in figures.items() if isinstance(value, float)}
        for label, own in figures["per_class"].items():
            numbers |= {f"{name}:{label}": value for name, value in own.items() if name != "support"}
        check_choice(f"metric of {self.name}:", metric, numbers)
        return numbers[metric]

    @cached_property
    def hatecheck(self) -> dict[str, dict[str, Any]]:
        """By language, where it has been run."""
        files = sorted(self.path.glob("hatecheck/*.json"))
        return {file.stem: self._read(f"hatecheck/{file.name}", json.loads) for file in files}

    def curves(self) -> pd.DataFrame:
        """All that was logged, a row per step. After a resume, the steps taken again count."""
        files = sorted(self.path.glob("logs/version_*/metrics.csv"), key=lambda file: int(file.parent.name[8:]))
        logs = [pd.read_csv(file) for file in files if file.stat().st_size]
        return pd.concat(logs).groupby("step").last() if logs else pd.DataFrame()

    def table(self, name: str) -> pd.DataFrame:
        table = open_table(self.path / name, ["id"], encoding="utf-8")
        return table.select(table.columns).reset_index(drop=True)

    def predictions(self, split: str, name: str) -> Stored:
        table, task = self.table(f"predictions/{split}/{name}.csv"), self.tasks[name]
        gold = stored_mask(task, table["gold"]).astype(np.float32)
        if UNLABELLED_COLUMN in table:
            gold[stored_mask(task, table[UNLABELLED_COLUMN])] = np.nan
        columns = probability_columns(name, task)
        table[columns] = table[columns].astype(float)
        return Stored(table, gold, stored_mask(task, table[name]), table[columns].to_numpy(float))


def stored_mask(task: Task, cells: pd.Series) -> np.ndarray:
    """From decisions as the CSV writer spells them."""

    def labels(cell: str) -> list[str]:
        if cell in task["labels"]:
            return [cell]
        if is_multilabel(task) and cell.startswith('["'):
            return json.loads(cell)
        return unguarded(cell).split(", ") if is_multilabel(task) else [unguarded(cell)]

    codes, distinct = pd.factorize(cells)
    return label_mask(task, map(labels, distinct))[codes]
