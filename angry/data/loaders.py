"""Iterables of batches that share the work between devices themselves.

They are not DataLoaders, because Lightning would give those a sampler that repeats rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from angry.core.batch import Batch
from angry.data.posts import Posts
from angry.data.schedules import Schedule, Step


@dataclass
class EvaluationLoader:
    """Every post once, by length, in the same number of batches on every device."""

    posts: Posts
    batch_size: int
    rank: int = 0
    devices: int = 1

    def __len__(self) -> int:
        return -(-len(self.posts) // (self.batch_size * self.devices))

    def __iter__(self) -> Iterator[Batch]:
        order, size = self.posts.lengths.argsort(kind="stable"), self.batch_size * self.devices
        for start in range(0, len(order), size):
            yield self.posts.batch(_shares([order[start : start + size]], self.posts, self.devices), self.rank)


class TrainingLoader:
    """Each pass is the next epoch, unless ``set_epoch`` chooses another.

    Attributes:
        steps_done: Says how many of this epoch's steps were taken before a resume.
    """

    def __init__(self, posts: Posts, schedule: Schedule, batch_size: int, seed: int, rank: int, devices: int) -> None:
        self.posts, self.schedule, self.batch_size = posts, schedule, batch_size
        self.seed, self.rank, self.devices = seed, rank, devices
        self.epoch = 0
        self.steps_done: Callable[[], int] = int
        self._length = len(self._steps())

    @property
    def sampler(self) -> "TrainingLoader":
        return self  # where Lightning looks for set_epoch

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def _steps(self) -> list[Step]:
        return self.schedule.steps(self.posts, self.batch_size * self.devices, self.seed, self.epoch)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Batch]:
        steps = self._steps()[self.steps_done() :]
        self.epoch += 1
        for draws, only in steps:
            yield self.posts.batch(_shares(draws, self.posts, self.devices), self.rank, [only] if only else None)


def _shares(draws: Sequence[np.ndarray], posts: Posts, devices: int) -> list[np.ndarray]:
    """Deals each task's posts back and forth by length, so that devices get similar numbers of tokens."""
    by_length = [draw[(-posts.lengths[draw]).argsort(kind="stable")] for draw in draws]
    positions = np.array(list(dict.fromkeys(np.concatenate(by_length).tolist())), dtype=np.int64)
    turn = np.arange(len(positions)) % (2 * devices)
    device = np.minimum(turn, 2 * devices - 1 - turn)
    return [positions[device == rank] for rank in range(devices)]
