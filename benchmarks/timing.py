"""Clocks that wait for the GPU."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import torch


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def prediction_seconds(predict: Callable[[list[str]], Any], texts: Sequence[str]) -> float:
    predict(["a post to warm up on"] * 2)
    start = now()
    predict(list(texts))
    return now() - start
