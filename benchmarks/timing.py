"""Clocks that wait for the GPU."""

import time
from collections.abc import Callable, Sequence
from itertools import count, islice
from statistics import median
from typing import Any

import torch
from turns import give_way

_passes = count()  # of all models in this process, which share the normaliser's cache


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def prediction_seconds(predict: Callable[[list[str]], Any], texts: Sequence[str], passes: int = 5) -> float:
    """The median of several passes, each a turn."""
    predict(["a post to warm up on"] * 2)
    seconds = []
    for number in islice(_passes, passes):
        unseen = [text + " " * number for text in texts]  # the same tokens, but no cache knows them
        give_way()
        start = now()
        predict(unseen)
        seconds.append(now() - start)
    return median(seconds)


class EpochClock:
    """Times the latest epoch, in ``turns`` parts."""

    def __init__(self, turns: int) -> None:
        self.turns = turns

    def begin(self, steps: int) -> None:
        self.steps, self.done, self.seconds, self.start = steps, 0, 0.0, now()

    def end_step(self) -> None:
        self.done += 1
        if self.done * self.turns % self.steps < self.turns:
            self.seconds += now() - self.start
            give_way()
            self.start = now()
