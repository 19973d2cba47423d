"""Which posts each training step holds."""

import math
import zlib
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from angry.core.errors import check_choice, check_range
from angry.data.posts import Posts

ScheduleName = Literal["joint", "proportional", "round_robin"]


class Step(NamedTuple):
    """The positions drawn for each task, and the only task to train, if there is just one."""

    draws: list[np.ndarray]
    only: str | None


@dataclass(frozen=True)
class Schedule:
    """An epoch is one pass over the primary task. Its steps depend on the seed and the epoch alone.

    Auxiliary tasks cycle through their posts, and go on in the next epoch from where they stopped.
    """

    name: ScheduleName
    auxiliary_share: float
    temperature: float

    def __post_init__(self) -> None:
        check_choice("schedule", self.name, get_args(ScheduleName))
        check_range("auxiliary_share", self.auxiliary_share, 0.001, 100)
        check_range("temperature", self.temperature, 0.25)

    def steps(self, posts: Posts, size: int, seed: int, epoch: int) -> list[Step]:
        """``size`` is the number of primary posts in a step, over all devices."""
        primary, *auxiliary = posts.labelled
        pools = {task: np.flatnonzero(labelled) for task, labelled in posts.labelled.items()}

        def draw(task: str, pool: np.ndarray, count: int) -> np.ndarray:
            return _cycle(pool, epoch * count, count, [seed, zlib.crc32(task.encode())])

        order = draw(primary, pools[primary], len(pools[primary]))
        batches = {primary: np.split(order, range(size, len(order), size))}
        count = len(batches[primary])
        if self.name == "joint":
            for task in auxiliary:
                # Posts that the primary task shares come with its own draws.
                pool = np.setdiff1d(pools[task], pools[primary])
                drawn = math.ceil(count * size * self.auxiliary_share * len(pool) / len(pools[task]))
                ends = np.arange(1, count) * drawn // count
                batches[task] = np.split(draw(task, pool, drawn), ends)
            return [Step(list(draws), None) for draws in zip(*batches.values(), strict=True)]
        for task in auxiliary:
            ratio = (len(pools[task]) / len(order)) ** (1 / self.temperature) if self.name == "proportional" else 1
            own = max(1, round(count * ratio))
            batches[task] = np.split(draw(task, pools[task], own * size), own)
        if self.name == "round_robin":
            return [Step([batches[task][turn]], task) for turn in range(count) for task in batches]
        steps = [Step([batch], task) for task, own_batches in batches.items() for batch in own_batches]
        return [steps[place] for place in np.random.RandomState([seed, epoch]).permutation(len(steps))]


def _cycle(pool: np.ndarray, start: int, count: int, seed: list[int]) -> np.ndarray:
    """``count`` items from ``start`` in an endless run of shuffles of ``pool``."""
    if count == 0:
        return pool[:0]
    rounds = range(start // len(pool), (start + count - 1) // len(pool) + 1)
    shuffles = np.concatenate([np.random.RandomState([*seed, round]).permutation(pool) for round in rounds])
    return shuffles[start % len(pool) :][:count]
