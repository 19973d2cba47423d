"""Padded sequences, which word-level layers pass to one another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

PADDING, UNKNOWN = 0, 1


class States(NamedTuple):
    """``values`` is ``[posts, positions, width]``; only the first ``lengths`` positions are real."""

    values: Tensor
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        return torch.arange(self.values.shape[1], device=self.values.device) < self.lengths[:, None]

    def filled(self, padding: float) -> Tensor:
        return self.values.masked_fill(~self.mask[..., None], padding)


def pad_ids(posts: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Ids and lengths. A post with no ids gets one unknown id, so that it can still be scored."""
    lengths = [len(post) or 1 for post in posts]
    ids = np.full((len(posts), max(lengths)), PADDING, dtype=np.int64)
    for row, post in zip(ids, posts, strict=True):
        row[: len(post) or 1] = post or UNKNOWN
    return torch.from_numpy(ids).to(device, non_blocking=True), torch.tensor(lengths).to(device, non_blocking=True)


def take(rows: Tensor, places: Tensor) -> Tensor:
    """``rows[places]``. Copying whole rows is several times as fast as gathering their values, in both directions."""
    return rows.index_select(0, places.flatten()).view(*places.shape, -1)


def round_up(size: int, step: int) -> int:
    """Each shape costs a kernel or a graph of its own, so sizes are rounded to a few."""
    return -(-size // step) * step
