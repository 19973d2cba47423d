"""Matching the data's labels to a model's, by name."""

from collections.abc import Mapping

import numpy as np

from angry.core.batch import Batch
from angry.core.errors import AngryError, listing
from angry.core.tasks import Task, is_multilabel


def aligned_targets(batch: Batch, tasks: Mapping[str, Task]) -> dict[str, np.ndarray]:
    """The batch's target values, with their columns in the order of the model's labels."""
    aligned = {}
    for name, targets in batch.targets.items():
        if name not in tasks:
            raise AngryError(f'The data has the task "{name}", and the model has only: {listing(tasks)}.')
        labels = tasks[name]["labels"]
        columns = {label.casefold(): column for column, label in enumerate(labels)}
        if unknown := [label for label in targets.labels if label.casefold() not in columns]:
            raise AngryError(
                f'The data of task "{name}" has labels that the model lacks: {listing(unknown)}. '
                f'Map them to the model\'s under "labels": {listing(labels)}.'
            )
        absent = np.nan if is_multilabel(tasks[name]) else 0
        aligned[name] = np.full((len(targets.rows), len(labels)), absent, dtype=np.float32)
        aligned[name][:, [columns[label.casefold()] for label in targets.labels]] = targets.values
    return aligned
