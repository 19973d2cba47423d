"""What data hands to a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

Rows = Mapping[str, Sequence[int]]
"""Per task, the positions of its posts in a list of texts."""


@dataclass
class Targets:
    """One task's labels within a batch.

    Attributes:
        rows: Positions in ``Batch.texts``.
        values: ``[rows, labels]``: one-hot or vote shares for a multi-class task; 0, 1 or NaN
            (not labelled) for a multi-label one.
        labels: The name of each column of ``values``.
        scale: Makes the mean of all devices' losses equal the loss of their joined batch.
    """

    rows: list[int]
    values: np.ndarray
    labels: list[str]
    scale: float = 1.0


@dataclass
class Batch:
    """Raw posts of all tasks, each once. A task with no labelled post here is not in ``targets``.

    ``positions`` gives each post's place in its split, to match predictions with ids. ``idle`` names
    the tasks that have no post in this step on any device.
    """

    texts: list[str]
    positions: np.ndarray
    targets: dict[str, Targets]
    idle: Sequence[str] = ()

    @property
    def rows(self) -> Rows:
        return {name: targets.rows for name, targets in self.targets.items()}

    def to(self, device: object) -> "Batch":
        """Lightning calls this. Raw text stays where it is; each encoder moves its own tokens."""
        return self

    def of_task(self, task: str) -> "Batch":
        """That task's posts and labels alone."""
        own = self.targets[task]
        targets = {task: replace(own, rows=list(range(len(own.rows))))}
        return Batch([self.texts[row] for row in own.rows], self.positions[own.rows], targets)


@runtime_checkable
class TrainingData(Protocol):
    """Data that can show a model all its training posts at once, as a vocabulary needs."""

    all_task_names: list[str]
    """Also the tasks that an ablation has switched off."""

    def training_posts(self) -> Batch: ...

    def held_out_texts(self, splits: Sequence[str] = ...) -> list[str]: ...
