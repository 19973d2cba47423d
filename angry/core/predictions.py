"""The table that every kind of model returns."""

from collections.abc import Iterable
from itertools import compress
from typing import Protocol

import numpy as np
import pandas as pd

from angry.core.tasks import Task, is_multilabel, probability_columns


class Predictor(Protocol):
    tasks: dict[str, Task]

    def predict(self, texts: Iterable[str], batch_size: int = 64) -> pd.DataFrame: ...


def decide(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """A ``[posts, labels]`` mask of the chosen labels."""
    if is_multilabel(task):
        return probabilities >= 0.5
    return np.eye(len(task["labels"]), dtype=bool)[probabilities.argmax(axis=1)]


def label_names(task: Task, probabilities: np.ndarray) -> pd.Series:
    """The decision for each post: a label, or a list of them for a multi-label task."""
    chosen = decide(task, probabilities)
    if is_multilabel(task):
        return pd.Series([list(compress(task["labels"], row)) for row in chosen.tolist()], dtype=object)
    return pd.Series(np.array(task["labels"], dtype=object)[chosen.argmax(axis=1)], dtype=str)


def prediction_columns(name: str, task: Task, probabilities: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(probabilities, columns=probability_columns(name, task))
    table.insert(0, name, label_names(task, probabilities))
    return table
