"""Arithmetic that several loops use. Rows are float32, and change in place."""

from typing import Any

import numpy as np
from numpy import float32 as f32  # a bare Python number would turn a loop to float64
from numpy import ndarray, uint16, uint32, uint64

from angry.layers.loops.compiling import serial

Noise = tuple[int, float]
"""Dropout's seed and rate. A value's fate follows from these and its place, so no mask is kept for the way back."""


@serial
def widen(bits: uint16) -> f32:
    """NumPy has no bf16, so such a value comes as its bits."""
    return uint32(uint32(bits) << uint32(16)).view(np.float32)


@serial
def narrow(value: f32) -> uint16:
    """To the nearest bf16, and on a tie to the even one."""
    bits = f32(value).view(np.uint32)
    return uint16(uint32(bits + uint32(0x7FFF) + (bits >> uint32(16) & uint32(1))) >> uint32(16))


@serial
def polynomial(terms: tuple[float, ...], x: Any) -> Any:
    """Of a float32 or a strip. The highest power's term comes first."""
    total = x * f32(0)
    for term in terms:
        total = total * x + f32(term)
    return total


@serial
def exp(x: Any) -> Any:
    """For ``x <= 0``, to five decimals: Taylor's series at ``x / 32``, squared five times. NumPy's is scalar."""
    total = polynomial((1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0), max(x * f32(1 / 32), f32(-1)))
    for _ in range(5):
        total = total * total
    return total


@serial
def standardise(row: ndarray, epsilon: float) -> f32:
    """To a mean of 0 and a variance of 1. Returns the standard deviation that it had."""
    mean = squares = f32(0)
    for at in range(len(row)):
        mean += row[at]
    mean /= f32(len(row))
    for at in range(len(row)):
        squares += (row[at] - mean) * (row[at] - mean)
    spread = np.sqrt(squares / f32(len(row)) + f32(epsilon))
    for at in range(len(row)):
        row[at] = (row[at] - mean) / spread
    return spread


@serial
def _scramble(bits: uint32) -> uint32:
    """The last stage of Austin Appleby's MurmurHash3."""
    bits = uint32(uint32(bits ^ bits >> uint32(16)) * uint32(0x85EBCA6B))
    bits = uint32(uint32(bits ^ bits >> uint32(13)) * uint32(0xC2B2AE35))
    return uint32(bits ^ bits >> uint32(16))


@serial
def drop(row: ndarray, number: int, noise: Noise) -> None:
    """Dropout. Each ``number`` gets a pattern of its own."""
    seed, rate = noise
    if rate == 0:
        return
    start = _scramble(uint32(seed + number))
    stride = uint32(_scramble(uint32((seed >> 32) + number)) | uint32(1))
    limit, boost = uint32(rate * 0xFFFFFFFF), f32(1 / (1 - rate) if rate < 1 else 0)
    for at in range(uint64(len(row))):
        row[at] *= boost if _scramble(uint32(start + uint32(at) * stride)) >= limit else f32(0)
