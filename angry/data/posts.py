"""The labelled posts of one split."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from angry.core.batch import Batch, Targets


@dataclass
class Posts:
    """``values`` holds a ``[posts, labels]`` matrix per task, NaN where a post has no label."""

    ids: list[str]
    texts: list[str]
    values: dict[str, np.ndarray]
    labels: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def labelled(self) -> dict[str, np.ndarray]:
        return {task: ~np.isnan(values).all(axis=1) for task, values in self.values.items()}

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(text) for text in self.texts])

    def digest(self, positions: Iterable[int] | None = None, task: str | None = None) -> str:
        """Changes with the posts or their labels: by default all of them, for every task."""
        rows = list(range(len(self)) if positions is None else positions)
        summary = hashlib.sha256(json.dumps([self.texts[row] for row in rows]).encode())
        for name in [task] if task else self.values:
            summary.update(json.dumps([self.labels[name], self.values[name][rows].tolist()]).encode())
        return summary.hexdigest()[:16]

    def batch(self, shares: Sequence[np.ndarray], rank: int = 0, tasks: Collection[str] | None = None) -> Batch:
        """One device's batch, with every label that its posts have for ``tasks``.

        Args:
            shares: The positions that each device gets in this step.
            rank: This device.
            tasks: By default, all.
        """
        own, step = shares[rank], np.concatenate(shares)
        targets = {}
        for task, labelled in self.labelled.items():
            rows = np.flatnonzero(labelled[own])
            if len(rows) and (tasks is None or task in tasks):
                scale = len(shares) * len(rows) / int(labelled[step].sum())
                targets[task] = Targets(rows.tolist(), self.values[task][own[rows]], self.labels[task], scale)
        idle = [task for task, has in self.labelled.items() if not has[step].any() or (tasks and task not in tasks)]
        return Batch([self.texts[position] for position in own], own, targets, idle)
