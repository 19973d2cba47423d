"""The steps between two int8 products.

A product comes as three arrays, and means ``sums * scales[:, None] + bias``. A step that takes ``codes`` writes the
next product's input there and into ``scales``. With a scale per token, a post's result does not depend on its batch.
"""

from collections.abc import Callable
from functools import cache
from math import sqrt

import numpy as np
from numba import prange
from numpy import float32 as f32  # a bare Python number would turn a loop to float64
from numpy import int32, ndarray, uint64

from angry.layers.loops.attention import attend, blank_head, share_of
from angry.layers.loops.compiling import parallel, serial
from angry.layers.loops.shared import exp, polynomial, standardise

INPUT_ZERO = 128
_LARGEST_INPUT = 127
# Formula 7.1.26 of Abramowitz and Stegun's Handbook of Mathematical Functions: erfc to within 1.5e-7.
_ERFC_P, _ERFC_TERMS = 0.3275911, (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


@serial
def _quantize(row: ndarray, codes: ndarray) -> f32:
    bits, largest = row.view(np.int32), int32(0)
    for at in range(len(row)):  # without their signs, floats are in the order of their bits
        largest = max(largest, int32(bits[at] & 0x7FFFFFFF))
    scale = max(int32(largest).view(np.float32), f32(1e-9)) / f32(_LARGEST_INPUT)
    for at in range(len(row)):
        codes[at] = int32(row[at] / scale + f32(INPUT_ZERO + 0.5))
    return scale


@parallel
def quantize(values: ndarray, codes: ndarray, scales: ndarray) -> None:
    for token in prange(len(values)):
        scales[token] = _quantize(values[token], codes[token])


@serial
def _gelu(row: ndarray, scale: f32, bias: ndarray) -> None:
    for at in range(len(row)):
        x = row[at] * scale + bias[at]
        t = f32(1) / (f32(1) + f32(_ERFC_P / sqrt(2)) * abs(x))
        row[at] = max(x, f32(0)) - f32(0.5) * abs(x) * t * polynomial(_ERFC_TERMS, t) * exp(f32(-0.5) * x * x)


@parallel
def gelu(sums: ndarray, bias: ndarray, codes: ndarray, scales: ndarray) -> None:
    """Overwrites ``sums``."""
    for token in prange(len(sums)):
        _gelu(sums[token], scales[token], bias)
        scales[token] = _quantize(sums[token], codes[token])


@serial
def _add_and_norm(
    update: ndarray, scale: f32, bias: ndarray, row: ndarray, gain: ndarray, shift: ndarray, epsilon: float
) -> None:
    for at in range(len(row)):
        row[at] += update[at] * scale + bias[at]
    standardise(row, epsilon)
    for at in range(len(row)):
        row[at] = row[at] * gain[at] + shift[at]


@parallel
def add_and_norm(
    sums: ndarray,
    bias: ndarray,
    codes: ndarray,
    scales: ndarray,
    states: ndarray,
    gain: ndarray,
    shift: ndarray,
    epsilon: float,
) -> None:
    """Adds the product to ``states`` and applies layer normalisation, in place."""
    for token in prange(len(sums)):
        _add_and_norm(sums[token], scales[token], bias, states[token], gain, shift, epsilon)
        scales[token] = _quantize(states[token], codes[token])


@serial
def _read(sums: ndarray, bias: ndarray, scales: ndarray, own: int, width: int) -> ndarray:
    """A copy of one head. In the product, its rows are too far apart to stay in cache."""
    head = blank_head(3, len(sums), width)
    for token in range(len(sums)):
        for part in range(3):
            first = uint64(own * width + part * (sums.shape[1] // 3))
            for at in range(uint64(width)):
                head[part, token, at] = sums[token, first + at] * scales[token] + bias[first + at]
    return head


@serial
def _write(head: ndarray, mixed: ndarray, own: int, width: int) -> None:
    for token in range(len(mixed)):
        for at in range(uint64(width)):
            mixed[token, uint64(own * width) + at] = head[0, token, at]


@cache
def attention(width: int) -> Callable[..., None]:
    """For heads of this ``width``, which the compiler must know to unroll their loops."""

    @parallel
    def forward(sums: ndarray, bias: ndarray, scales: ndarray, bounds: ndarray, mixed: ndarray) -> None:
        """The product holds query, key and value. ``mixed`` gets a row per token, or per post for its first token."""
        heads = mixed.shape[1] // width
        for job in prange((len(bounds) - 1) * heads):
            tokens, queries, own = share_of(np.int64(job), bounds, len(mixed))
            head = _read(sums[tokens], bias, scales[tokens], own, width)
            _write(attend(head, len(mixed[queries]), width, 0, (0, 0.0)), mixed[queries], own, width)

    return forward
