"""Compiling loops, so that they run on PyTorch's CPU threads."""

import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import torch

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "nogil": True}
# Numba's disk cache watches only a loop's own file, and tells loops apart by name.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_caller = threading.local()  # as Numba's own count of threads is
_one_at_a_time = threading.Lock()  # without OpenMP, Numba aborts the process when two threads start loops


def serial(function: Callable[..., Any]) -> Callable[..., Any]:
    """For functions that a ``parallel`` one calls."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def _use_threads(threads: int) -> None:
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != threads:  # Numba overwrites it on starting its pool
        torch.set_num_threads(threads)
    _caller.threads = threads


def _compile(function: Any, shared: bool) -> Callable[..., Any]:
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ += f"_{'shared' if shared else 'alone'}_{_SOURCES:x}"
    compiled = numba.njit(parallel=shared, **_OPTIONS)(twin)
    with suppress(RuntimeError):  # no folder is writable
        compiled.enable_caching()
    return compiled


def parallel(function: Any) -> Callable[..., Any]:
    """Shares ``numba.prange`` among as many threads as PyTorch uses. The machine code is kept on disk."""
    # One thread needs no pool, and a forked process could not use it.
    alone, shared = _compile(function, False), _compile(function, True)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        if (threads := torch.get_num_threads()) == 1:
            return alone(*arguments)
        with _one_at_a_time:
            if getattr(_caller, "threads", None) != threads:
                _use_threads(threads)
            return shared(*arguments)

    return run
