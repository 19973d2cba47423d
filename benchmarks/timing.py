"""Clocks that wait for the GPU."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from turns import give_way


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def prediction_seconds(predict: Callable[[list[str]], Any], texts: Sequence[str]) -> float:
    predict(["a post to warm up on"] * 2)
    give_way()
    start = now()
    predict(list(texts))
    return now() - start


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
