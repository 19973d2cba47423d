"""Scoring a batch on a CPU a part at a time."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

# Each part reads all the weights once. With more tokens, BERT-large's widest tensor would pass 32 MiB, and glibc would
# take that from the system, and fault it in, at every layer.
_TOKENS_AT_ONCE = 1900

TokenIds = Sequence[Sequence[int]]


def scores_on_cpu(device: torch.device) -> bool:
    return device.type == "cpu" and not torch.is_grad_enabled()


def in_parts(run: Callable[[TokenIds], Tensor], token_ids: TokenIds) -> Tensor:
    """Equals ``run(token_ids)``. The parts have about equal numbers of tokens, and their posts ascend in length."""
    lengths = np.array([len(ids) for ids in token_ids])
    order, tokens = lengths.argsort(), int(lengths.sum())
    part = (lengths[order].cumsum() - 1) * -(-tokens // _TOKENS_AT_ONCE) // tokens
    states = [run([token_ids[post] for post in order[part == n]]) for n in np.unique(part)]
    return torch.cat(states)[order.argsort()]
