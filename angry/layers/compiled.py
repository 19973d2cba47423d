"""Compiling loops over NumPy arrays with Numba, so that they run on PyTorch's CPU threads."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FunctionType
from typing import Any

import numba
import torch

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "nogil": True}
_one_at_a_time = threading.Lock()  # without OpenMP, Numba aborts the process when two threads start loops


def serial(function: Callable[..., Any]) -> Callable[..., Any]:
    """For functions that a ``parallel`` one calls."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def parallel(function: Any) -> Callable[..., Any]:
    """Shares ``numba.prange`` among as many threads as PyTorch uses. The machine code is kept on disk."""
    # One thread needs no pool, and a forked process could not use it. The disk cache tells the two apart by name.
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ += "_alone"
    alone, shared = numba.njit(**_OPTIONS)(twin), numba.njit(parallel=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        alone.enable_caching()
        shared.enable_caching()

    @wraps(function)
    def run(*arguments: Any) -> Any:
        if (threads := torch.get_num_threads()) == 1:
            return alone(*arguments)
        with _one_at_a_time:
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
            if torch.get_num_threads() != threads:  # Numba overwrites it on starting its pool
                torch.set_num_threads(threads)
            return shared(*arguments)

    return run
