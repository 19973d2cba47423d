"""The steps between two int8 products. They finish a token while it is in cache; PyTorch would read it many times.

A product comes as three arrays, and means ``sums * scales[:, None] + bias``. A step that takes ``codes`` writes the
next product's input there and into ``scales``. With a scale per token, a post's result does not depend on its batch.
"""

from collections.abc import Callable
from functools import cache
from math import log, sqrt

import numpy as np
from numba import prange
from numpy import float32 as f32  # a bare Python number would turn a loop to float64
from numpy import int32, ndarray, uint64

from angry.layers.compiled import parallel, serial

INPUT_ZERO = 128
_LARGEST_INPUT = 127
# Formula 7.1.26 of Abramowitz and Stegun's Handbook of Mathematical Functions: erfc to within 1.5e-7.
_ERFC_P, _ERFC_TERMS = 0.3275911, (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
_EXP_TERMS = (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0)


@serial
def _polynomial(terms: tuple[float, ...], x: f32) -> f32:
    total = f32(0)
    for term in terms:
        total = total * x + f32(term)
    return total


@serial
def _exp(x: f32) -> f32:
    """For ``x <= 0``, to five digits. A loop that calls NumPy's would not be vectorised."""
    x = max(x, f32(-60))
    power = np.floor(x * f32(1 / log(2)) + f32(0.5))
    return _polynomial(_EXP_TERMS, x - power * f32(log(2))) * int32((int32(power) + 127) << 23).view(np.float32)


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
        row[at] = max(x, f32(0)) - f32(0.5) * abs(x) * t * _polynomial(_ERFC_TERMS, t) * _exp(f32(-0.5) * x * x)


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
    mean = squares = f32(0)
    for at in range(len(row)):
        row[at] += update[at] * scale + bias[at]
        mean += row[at]
    mean /= f32(len(row))
    for at in range(len(row)):
        squares += (row[at] - mean) * (row[at] - mean)
    spread = np.sqrt(squares / f32(len(row)) + f32(epsilon))
    for at in range(len(row)):
        row[at] = (row[at] - mean) / spread * gain[at] + shift[at]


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
def _head(sums: ndarray, bias: ndarray, scales: ndarray, start: int, width: int) -> ndarray:
    """A copy of one head's query, key and value. In the product, its rows are too far apart to stay in cache."""
    head = np.empty((3, len(sums), width), np.float32)
    for token in range(len(sums)):
        for part in range(3):
            first = uint64(start + part * (sums.shape[1] // 3))
            for at in range(uint64(width)):
                head[part, token, at] = sums[token, first + at] * scales[token] + bias[first + at]
    return head


@serial
def _four(first: int, end: int) -> tuple[uint64, ...]:
    """Rows from ``first``, repeating the last. Unsigned, since an index that may be negative stops vectorisation."""
    last = end - 1
    return uint64(first), uint64(min(first + 1, last)), uint64(min(first + 2, last)), uint64(min(first + 3, last))


@serial
def _attend(head: ndarray, width: int, mixed: ndarray, start: int) -> None:
    """For as many first tokens as ``mixed`` has rows. Rows go four at a time, to share their reads."""
    query, key, value = head[0], head[1], head[2]
    # Whole vectors of scores, since a loop's remainder is slow.
    scores, row = np.zeros((4, -(-len(key) // 32) * 32), np.float32), np.empty(width, np.float32)
    for first in range(0, len(mixed), 4):
        i, j, k, m = _four(first, len(mixed))
        tops = f32(-1e30), f32(-1e30), f32(-1e30), f32(-1e30)
        for token in range(len(key)):
            a = b = c = d = f32(0)
            for at in range(width):
                a += query[i, at] * key[token, at]
                b += query[j, at] * key[token, at]
                c += query[k, at] * key[token, at]
                d += query[m, at] * key[token, at]
            scores[0, token], scores[1, token], scores[2, token], scores[3, token] = a, b, c, d
            tops = max(tops[0], a), max(tops[1], b), max(tops[2], c), max(tops[3], d)
        for own in range(min(4, len(mixed) - first)):
            top, total = tops[own], f32(0)
            for token in range(scores.shape[1]):
                weight = _exp((scores[own, token] - top) * f32(1 / sqrt(width))) if token < len(key) else f32(0)
                scores[own, token], total = weight, total + weight
            row[:] = 0
            for token in range(0, len(key), 4):
                i, j, k, m = _four(token, len(key))
                a, b, c, d = scores[own, token], scores[own, token + 1], scores[own, token + 2], scores[own, token + 3]
                for at in range(width):
                    row[at] += a * value[i, at] + b * value[j, at] + c * value[k, at] + d * value[m, at]
            for at in range(width):
                mixed[uint64(first + own), uint64(start + at)] = row[at] / total


@cache
def attention(width: int) -> Callable[..., None]:
    """For heads of this ``width``, which the compiler must know to unroll their loops."""

    @parallel
    def attend(sums: ndarray, bias: ndarray, scales: ndarray, bounds: ndarray, mixed: ndarray) -> None:
        """The product holds query, key and value. ``mixed`` gets a row per token, or per post for its first token."""
        heads = mixed.shape[1] // width
        for job in prange((len(bounds) - 1) * heads):
            post, column = int32(job) // heads, int32(job) % heads * width
            start, end = bounds[post], bounds[post + 1]
            head = _head(sums[start:end], bias, scales[start:end], column, width)
            _attend(head, width, mixed[start:end] if len(mixed) == len(sums) else mixed[post : post + 1], column)

    return attend
