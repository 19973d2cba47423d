"""Collecting a split's predictions from every batch and device, so that it is scored whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch.distributed


class Scored(NamedTuple):
    """One task's results, a row per post. ``positions`` are places in the split."""

    positions: np.ndarray
    gold: np.ndarray
    logits: np.ndarray
    gates: np.ndarray


def join(pieces: Sequence[tuple[str, Scored]], devices: int) -> dict[str, Scored]:
    """Per task, the pieces of all devices in the order of the split."""
    gathered = [pieces] * devices
    if devices > 1:
        torch.distributed.all_gather_object(gathered, pieces)
    by_task: dict[str, list[Scored]] = {}
    for name, piece in (entry for device in gathered for entry in device):
        by_task.setdefault(name, []).append(piece)
    joined = {name: Scored(*map(np.concatenate, zip(*parts, strict=True))) for name, parts in by_task.items()}
    return {name: Scored(*(field[whole.positions.argsort()] for field in whole)) for name, whole in joined.items()}
