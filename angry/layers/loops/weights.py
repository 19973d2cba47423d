"""Writing a float32 matrix as the bf16 panels that oneDNN multiplies by.

Panels are ``[outputs / PANEL, inputs / 2, PANEL]``, with two neighbouring inputs in each ``uint32``.
``ahead`` gets the matrix, and ``back`` its transpose. The matrix may be one of several that are stacked there.
"""

import numpy as np
from numba import prange
from numpy import float32 as f32  # a bare Python number would turn a loop to float64
from numpy import ndarray, uint32, uint64

from angry.layers.loops.compiling import parallel, serial
from angry.layers.loops.shared import narrow, widen

PANEL = 64
_MARGIN = 32  # so that the values of a column do not compete for one place in the cache


@serial
def _lay_out(rounded: ndarray, panel: int, ahead: ndarray, back: ndarray) -> None:
    pairs, own = rounded.view(np.uint32), ahead[panel]
    for pair in range(uint64(len(own))):
        for row in range(uint64(PANEL)):
            own[pair, row] = pairs[row, pair]
    for part in range(uint64(len(back))):
        own, first = back[part, panel * PANEL // 2 :], part * uint64(PANEL)
        for pair in range(PANEL // 2):
            low, high = rounded[2 * pair], rounded[2 * pair + 1]
            for at in range(uint64(PANEL)):
                own[pair, at] = uint32(low[first + at]) | uint32(uint32(high[first + at]) << uint32(16))


@parallel
def round_weights(weights: ndarray, first_panel: int, ahead: ndarray, back: ndarray) -> None:
    for panel in prange(len(weights) // PANEL):
        rounded = np.empty((PANEL, weights.shape[1] + _MARGIN), np.uint16)
        for row in range(PANEL):
            values = weights[panel * PANEL + row]
            for at in range(uint64(len(values))):
                rounded[row, at] = narrow(values[at])
        _lay_out(rounded, first_panel + np.int64(panel), ahead, back)


@parallel
def adamw(
    gradient: ndarray,
    means: ndarray,
    squares: ndarray,
    settings: tuple[f32, ...],
    weights: ndarray,
    first_panel: int,
    ahead: ndarray,
    back: ndarray,
) -> None:
    """One step, from a bf16 ``gradient``. ``means`` and ``squares`` are its moving averages."""
    kept, rate, new_mean, new_square, root_boost, epsilon = settings
    for panel in prange(len(weights) // PANEL):
        rounded = np.empty((PANEL, weights.shape[1] + _MARGIN), np.uint16)
        for row in range(PANEL):
            own = panel * PANEL + row
            values, slopes, mean, square = weights[own], gradient[own], means[own], squares[own]
            for at in range(uint64(len(values))):
                slope = widen(slopes[at])
                mean[at] = m = mean[at] + new_mean * (slope - mean[at])
                square[at] = v = square[at] + new_square * (slope * slope - square[at])
                values[at] = value = values[at] * kept - rate * m / (np.sqrt(v) * root_boost + epsilon)
                rounded[row, at] = narrow(value)
        _lay_out(rounded, first_panel + np.int64(panel), ahead, back)
