"""One head's attention within one post.

A head is ``[3, tokens, width]``: query, key and value, their width padded with zeros to whole strips.
Queries go ``STRIP`` at a time, and their weights are ``[keys, STRIP]``, so that a softmax works on whole strips.
"""

from math import sqrt

import numpy as np
from numpy import float32 as f32  # a bare Python number would turn a loop to float64
from numpy import ndarray, uint64

from angry.layers.loops.compiling import serial
from angry.layers.loops.shared import Noise, drop, exp
from angry.layers.loops.simd import STRIP, load, store, strip_of

_JOB_STRIDE = 4096  # more than the strips of a post's queries, so that no two share a pattern of dropout


@serial
def blank_head(parts: int, tokens: int, width: int) -> ndarray:
    return np.zeros((parts, tokens, -(-width // STRIP) * STRIP), np.float32)


@serial
def share_of(job: int, bounds: ndarray, queries: int) -> tuple[slice, slice, int]:
    """A job's rows among the tokens and among the ``queries`` (all tokens, or each post's first), and its head."""
    own, post = divmod(job, len(bounds) - 1)  # so that each thread gets some heads of every post, long or short
    tokens = slice(bounds[post], bounds[post + 1])
    return tokens, tokens if queries == bounds[-1] else slice(post, post + 1), own


@serial
def _add_product(left: ndarray, right: ndarray, out: ndarray) -> None:
    """``out += left @ right``. Rows go four at a time, to share their reads of ``right``."""
    last = len(out) - 1
    for first in range(0, len(out), 4):
        # The last row may repeat. Unsigned, since an index that may be negative is checked.
        i, j = uint64(first), uint64(min(first + 1, last))
        k, m = uint64(min(first + 2, last)), uint64(min(first + 3, last))
        for at in range(0, out.shape[1], STRIP):
            a, b, c, d = load(out, i, at), load(out, j, at), load(out, k, at), load(out, m, at)
            for step in range(uint64(len(right))):
                strip = load(right, step, at)
                a, b = a + left[i, step] * strip, b + left[j, step] * strip
                c, d = c + left[k, step] * strip, d + left[m, step] * strip
            for row, total in ((i, a), (j, b), (k, c), (m, d)):
                store(out, row, at, total)


@serial
def _dots(rows: ndarray, few: ndarray) -> ndarray:
    """``rows @ few.T``, padded with zeros to one strip."""
    columns, out = np.zeros((few.shape[1], STRIP), np.float32), np.zeros((len(rows), STRIP), np.float32)
    for row in range(uint64(len(few))):
        for at in range(uint64(few.shape[1])):
            columns[at, row] = few[row, at]
    _add_product(rows, columns, out)
    return out


@serial
def _weights_of(queries: ndarray, key: ndarray, width: int) -> ndarray:
    """The softmax of the scaled scores."""
    weights, top, total = _dots(key, queries), strip_of(-1e30), strip_of(0)
    for token in range(len(key)):
        top = max(top, load(weights, token, 0))
    for token in range(len(key)):
        strip = exp((load(weights, token, 0) - top) * f32(1 / sqrt(width)))
        store(weights, token, 0, strip)
        total = total + strip
    share = f32(1) / total
    for token in range(len(key)):
        store(weights, token, 0, load(weights, token, 0) * share)
    return weights


@serial
def attend(head: ndarray, queries: int, width: int, job: int, noise: Noise) -> ndarray:
    """The new states of the first ``queries`` tokens, as a head of one part."""
    out = blank_head(1, queries, width)
    for first in range(0, queries, STRIP):
        rows = slice(first, min(first + STRIP, queries))
        weights = _weights_of(head[0, rows], head[1], width)
        drop(weights.ravel(), job * _JOB_STRIDE + first // STRIP, noise)
        _add_product(weights.T, head[2], out[0, rows])
    return out


@serial
def attend_backward(d_out: ndarray, head: ndarray, width: int, job: int, noise: Noise) -> ndarray:
    """The head's gradient. Computing the weights again costs little, and keeping them would cost memory."""
    d_head = np.zeros_like(head)
    for first in range(0, len(d_out), STRIP):
        rows = slice(first, min(first + STRIP, len(d_out)))
        weights = _weights_of(head[0, rows], head[1], width)
        kept = weights.copy()
        drop(kept.ravel(), job * _JOB_STRIDE + first // STRIP, noise)
        _add_product(kept, d_out[rows], d_head[2])
        d_scores, total = _dots(head[2], d_out[rows]), strip_of(0)
        for key in range(len(weights)):
            total = total + load(d_scores, key, 0) * load(kept, key, 0)
        for key in range(len(weights)):
            strip = load(d_scores, key, 0) * load(kept, key, 0) - total * load(weights, key, 0)
            store(d_scores, key, 0, strip * f32(1 / sqrt(width)))
        _add_product(d_scores.T, head[1], d_head[0, rows])
        _add_product(d_scores, head[0, rows], d_head[1])
    return d_head
