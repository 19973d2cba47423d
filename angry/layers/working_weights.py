"""bf16 copies of float32 weights for training on a CPU, laid out as oneDNN multiplies by them.

Given plain weights, oneDNN lays them out at every product, on every thread. That is a seventh of the product's time.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

from angry.layers import hardware
from angry.layers.products import packed

_bf16_gradients = ContextVar("bf16_gradients", default=False)
_copies = WeakTensorKeyDictionary()


def _loops() -> Any:
    from angry.layers.loops import weights  # nothing else should wait for Numba's import

    return weights


def _panels(matrix: Tensor) -> np.ndarray:
    """A packed matrix's memory, which PyTorch does not show. The array does not keep the matrix alive."""
    memory = (ctypes.c_char * torch.ops.mkldnn._nbytes(matrix)).from_address(torch.ops.mkldnn.data_ptr(matrix))
    return np.frombuffer(memory, np.uint32).reshape(-1, matrix.shape[1] // 2, _loops().PANEL)


@cache
def _has_panels(rows: int, columns: int, threads: int) -> bool:
    """oneDNN chooses a layout by processor, shape and threads, so ours is checked against it."""
    if not hardware.onednn_has_bf16() or rows % _loops().PANEL or columns % _loops().PANEL:
        return False
    matrix = torch.randn(rows, columns, generator=torch.Generator(), device="cpu").bfloat16()
    theirs = packed(matrix)
    ours = matrix.view(torch.uint32).numpy().reshape(-1, _loops().PANEL, columns // 2).transpose(0, 2, 1)
    return torch.ops.mkldnn._nbytes(theirs) == matrix.nbytes and np.array_equal(_panels(theirs), ours)


def _stamp(weight: Tensor) -> object:
    """A write through ``.data`` counts no version, so a value of every row and of every column is compared too."""
    values = weight.detach().numpy()
    return weight.data_ptr(), weight._version, values[0].tobytes(), values[:, 0].tobytes()


class WorkingCopy:
    """Of weights of one shape, stacked. ``ahead`` is their matrix, and ``back`` its transpose."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        blank = weights[0].new_zeros(len(weights) * len(weights[0]), weights[0].shape[1], dtype=torch.bfloat16)
        self.ahead, self.back = packed(blank), packed(blank.view(blank.shape[::-1]))
        self.owners = [(id(weight), weight.shape) for weight in weights]
        self._panels = _panels(self.ahead), _panels(self.back)
        self._stamps: list[object] = [None] * len(weights)

    def _places(self, part: int, weight: Tensor) -> tuple[Any, ...]:
        return weight.detach().numpy(), part * len(weight) // _loops().PANEL, *self._panels

    def refresh(self, part: int, weight: Tensor) -> None:
        """Rounds the weight again, unless it is as ``update`` left it."""
        if self._stamps[part] is None or self._stamps[part] != _stamp(weight):
            _loops().round_weights(*self._places(part, weight))
            self._stamps[part] = None

    def update(self, part: int, weight: Tensor, *arguments: Any) -> None:
        _loops().adamw(*arguments, *self._places(part, weight))
        torch.autograd.graph.increment_version(weight)
        self._stamps[part] = _stamp(weight)


def working_copy(weights: Sequence[Tensor]) -> WorkingCopy | None:
    """Up to date; or ``None``, where this processor or shape has no such layout."""
    (rows, columns), threads = weights[0].shape, torch.get_num_threads()
    if rows % _loops().PANEL:
        return None
    rows *= len(weights)
    if not (_has_panels(rows, columns, threads) and _has_panels(columns, rows, threads)):
        return None
    copy, _ = _copies.get(weights[0], (None, 0))
    if copy is None or copy.owners != [(id(weight), weight.shape) for weight in weights]:
        copy = WorkingCopy(weights)
    for part, weight in enumerate(weights):
        _copies[weight] = copy, part
        copy.refresh(part, weight)
    return copy


@contextmanager
def bf16_gradients() -> Iterator[None]:
    """In a pass that starts here, weights with a working copy get their gradients as the product gives them."""
    token = _bf16_gradients.set(True)
    try:
        yield
    finally:
        _bf16_gradients.reset(token)


def gradients_stay_bf16(weights: Sequence[Tensor]) -> bool:
    if stay := _bf16_gradients.get() and all(weight.is_leaf for weight in weights):
        for weight in weights:
            weight.grad_dtype = None  # or autograd would cast them
    return stay


def update(weight: Tensor, *arguments: Any) -> None:
    """Runs ``loops.weights.adamw`` on a weight and its copy."""
    copy, part = _copies[weight]
    copy.update(part, weight, *arguments)


def release(model: nn.Module) -> None:
    for weight in model.parameters():
        if _copies.pop(weight, None):
            weight.grad = None  # it may be in bf16, which no other optimiser takes
