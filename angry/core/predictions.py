"""The table that every kind of model returns."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, Protocol

import numpy as np
import pandas as pd

from angry.core import PREDICTION_BATCH
from angry.core.tasks import Task, is_multilabel, probability_columns

_SMALLEST = 1e-30


class Predictor(Protocol):
    tasks: dict[str, Task]

    def predict(self, texts: Iterable[str], batch_size: int = PREDICTION_BATCH) -> pd.DataFrame: ...

    def trained_on(self, texts: Iterable[str], split: str = "train") -> np.ndarray: ...


def evidence(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """Logits that give these probabilities: their logarithms, or log-odds in a multi-label task."""
    values = np.asarray(probabilities, dtype=np.float64)
    logs = np.log(np.maximum(values, _SMALLEST))
    return logs - np.log(np.maximum(1 - values, _SMALLEST)) if is_multilabel(task) else logs


def decide(task: Task, probabilities: np.ndarray, offsets: Sequence[float] | None = None) -> np.ndarray:
    """A ``[posts, labels]`` mask of the chosen labels. ``offsets`` are added to each label's evidence."""
    shifted = evidence(task, probabilities) + (0 if offsets is None else np.asarray(offsets))
    if is_multilabel(task):
        return shifted >= 0
    return np.eye(len(task["labels"]), dtype=bool)[shifted.argmax(axis=1)]


def label_names(task: Task, chosen: np.ndarray) -> pd.Series:
    """From a mask, each post's label, or its list of them in a multi-label task."""
    if is_multilabel(task):
        return pd.Series([list(compress(task["labels"], row)) for row in chosen.tolist()], dtype=object)
    return pd.Series(np.array(task["labels"], dtype=object)[chosen.argmax(axis=1)], dtype=str)


def label_mask(task: Task, decisions: Iterable[object]) -> np.ndarray:
    """The inverse of ``label_names``. A missing decision has no label."""
    rows = [[label in (own if isinstance(own, list) else [own]) for label in task["labels"]] for own in decisions]
    return np.array(rows, dtype=bool).reshape(-1, len(task["labels"]))


def prediction_columns(name: str, task: Task, probabilities: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
    return {name: label_names(task, chosen).array} | dict(
        zip(probability_columns(name, task), probabilities.T, strict=True)
    )
