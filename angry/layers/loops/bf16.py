"""The steps between two bf16 products in training, and their gradients.

A bf16 value is a ``uint16``. All arithmetic is in float32.
A name that starts with ``d_`` is a gradient. The last arguments are written to.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import prange
from numpy import float32 as f32  # a bare Python number would turn a loop to float64
from numpy import ndarray, uint64

from angry.layers.loops.attention import attend, attend_backward, blank_head, share_of
from angry.layers.loops.compiling import parallel, serial
from angry.layers.loops.shared import Noise, drop, narrow, standardise, widen

TOKENS_PER_SUM = 32  # fixed, so that a sum over tokens does not depend on the number of threads
_COLUMNS_PER_SUM = 384


@parallel
def sum_tokens(values: ndarray, sums: ndarray) -> None:
    for part in prange(-(-len(sums) // _COLUMNS_PER_SUM)):
        first = uint64(part * _COLUMNS_PER_SUM)
        own = sums[first : first + uint64(_COLUMNS_PER_SUM)]
        own[:] = 0
        for token in range(len(values)):
            for at in range(uint64(len(own))):
                own[at] += widen(values[token, first + at])


@parallel
def look_up(inputs: ndarray, table: ndarray, out: ndarray) -> None:
    for token in prange(len(inputs)):
        for at in range(inputs.shape[1]):
            out[token, at] = table[inputs[token, at]]


@parallel
def look_up_backward(d_out: ndarray, inputs: ndarray, slopes: ndarray, d_inputs: ndarray) -> None:
    for token in prange(len(inputs)):
        for at in range(inputs.shape[1]):
            d_inputs[token, at] = narrow(widen(d_out[token, at]) * slopes[inputs[token, at]])


@parallel
def add_and_norm(
    update: ndarray,
    states: ndarray,
    gain: ndarray,
    shift: ndarray,
    epsilon: float,
    noise: Noise,
    standard: ndarray,
    spreads: ndarray,
    out: ndarray,
    rounded: ndarray,
) -> None:
    """``out`` is the layer norm of ``states + dropout(update)``, and ``rounded`` is that in bf16."""
    for token in prange(len(states)):
        row = standard[token]
        for at in range(len(row)):
            row[at] = widen(update[token, at])
        drop(row, np.int64(token), noise)
        for at in range(len(row)):
            row[at] += states[token, at]
        spreads[token] = standardise(row, epsilon)
        for at in range(len(row)):
            out[token, at] = value = row[at] * gain[at] + shift[at]
            rounded[token, at] = narrow(value)


@parallel
def add_and_norm_backward(
    d_out: ndarray,
    d_rounded: ndarray,
    gain: ndarray,
    standard: ndarray,
    spreads: ndarray,
    noise: Noise,
    d_update: ndarray,
    d_states: ndarray,
    sums: ndarray,
) -> None:
    """``sums`` gets the gradients of the gain and the shift, for each ``TOKENS_PER_SUM`` tokens."""
    for part in prange(len(sums)):
        row = np.empty(len(gain), np.float32)
        for token in range(part * TOKENS_PER_SUM, min((part + 1) * TOKENS_PER_SUM, len(standard))):
            mean = along = f32(0)
            for at in range(len(row)):
                gradient = d_out[token, at] + widen(d_rounded[token, at])
                sums[part, 0, at] += gradient * standard[token, at]
                sums[part, 1, at] += gradient
                row[at] = gradient * gain[at]
                mean += row[at]
                along += row[at] * standard[token, at]
            mean, along, spread = mean / f32(len(row)), along / f32(len(row)), spreads[token]
            for at in range(len(row)):
                d_states[token, at] = row[at] = (row[at] - mean - along * standard[token, at]) / spread
            drop(row, token, noise)
            for at in range(len(row)):
                d_update[token, at] = narrow(row[at])


@serial
def _read(rows: ndarray, parts: int, own: int, width: int) -> ndarray:
    """One head's columns in each of the ``parts`` that lie side by side."""
    head = blank_head(parts, len(rows), width)
    for token in range(len(rows)):
        for part in range(parts):
            first = uint64(own * width + part * (rows.shape[1] // parts))
            for at in range(uint64(width)):
                head[part, token, at] = widen(rows[token, first + at])
    return head


@serial
def _write(head: ndarray, rows: ndarray, own: int, width: int) -> None:
    for token in range(len(rows)):
        for part in range(len(head)):
            first = uint64(own * width + part * (rows.shape[1] // len(head)))
            for at in range(uint64(width)):
                rows[token, first + at] = narrow(head[part, token, at])


@cache
def attention(width: int) -> tuple[Callable[..., None], Callable[..., None]]:
    """For heads of this ``width``, which the compiler must know to unroll their loops."""

    @parallel
    def forward(inputs: ndarray, bounds: ndarray, noise: Noise, mixed: ndarray) -> None:
        """``inputs`` holds query, key and value. ``mixed`` gets a row per token, or per post for its first token."""
        heads = mixed.shape[1] // width
        for unsigned in prange((len(bounds) - 1) * heads):
            job = np.int64(unsigned)
            tokens, queries, own = share_of(job, bounds, len(mixed))
            head = _read(inputs[tokens], 3, own, width)
            _write(attend(head, len(mixed[queries]), width, job, noise), mixed[queries], own, width)

    @parallel
    def backward(d_mixed: ndarray, inputs: ndarray, bounds: ndarray, noise: Noise, d_inputs: ndarray) -> None:
        heads = d_mixed.shape[1] // width
        for unsigned in prange((len(bounds) - 1) * heads):
            job = np.int64(unsigned)
            tokens, queries, own = share_of(job, bounds, len(d_mixed))
            d_out, head = _read(d_mixed[queries], 1, own, width)[0], _read(inputs[tokens], 3, own, width)
            _write(attend_backward(d_out, head, width, job, noise), d_inputs[tokens], own, width)

    return forward, backward
