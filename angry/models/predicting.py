"""Running a network over any number of posts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from angry.core.cells import as_text
from angry.core.errors import AngryError, check_range
from angry.core.tasks import Task
from angry.layers.base import text_readers
from angry.layers.network import Network
from angry.layers.products import predicting

_CHARACTERS_PER_POST = 80  # a batch of long posts holds fewer of them


def as_posts(texts: Iterable[str] | str) -> list[str]:
    if isinstance(texts, pd.DataFrame | Mapping) or hasattr(texts, "column_names"):
        raise AngryError('A model takes posts, not a whole table. Pass one column, such as table["text"].')
    return [as_text(text) for text in ([texts] if isinstance(texts, str) else texts)]


@contextmanager
def inference(network: nn.Module) -> Iterator[None]:
    """Without dropout or gradients; a network in training goes back to it afterwards."""
    training = [layer for layer in network.modules() if layer.training]
    for layer in training:
        layer.training = False
    try:
        with torch.no_grad():
            yield
    finally:
        for layer in training:
            layer.training = True


class Outputs(NamedTuple):
    """A row per post. ``gates`` has the tasks that have one."""

    logits: dict[str, np.ndarray]
    gates: dict[str, np.ndarray]
    truncated: np.ndarray


def run_network(
    network: Network, tasks: Mapping[str, Task], posts: Sequence[str], batch_size: int, in_bf16: bool = False
) -> Outputs:
    """A repeated post is scored once."""
    check_range("batch_size", batch_size, 1)
    distinct = sorted(dict.fromkeys(posts), key=len)  # similar lengths pad least in the word branches
    logits = {name: np.empty((len(distinct), len(task["labels"])), np.float32) for name, task in tasks.items()}
    truncated, readers = np.zeros(len(distinct), dtype=bool), text_readers(network)
    gates: dict[str, np.ndarray] = {}
    with inference(network), predicting(in_bf16):
        for part in _batches(distinct, batch_size):
            for name, values in network(distinct[part]).items():
                logits[name][part] = values.float().cpu().numpy()
            for name, values in network.gates().items():
                gates.setdefault(name, np.empty(len(distinct), np.float32))[part] = values.cpu().numpy()
            for reader in readers:
                truncated[part] |= reader.truncated(distinct[part])
    place = {text: row for row, text in enumerate(distinct)}
    order = [place[text] for text in posts]
    logits, gates = ({name: values[order] for name, values in own.items()} for own in (logits, gates))
    return Outputs(logits, gates, truncated[order])


def _batches(by_length: Sequence[str], batch_size: int) -> Iterator[slice]:
    start = 0
    while start < len(by_length):
        longest = len(by_length[min(start + batch_size, len(by_length)) - 1])
        size = min(batch_size, max(8, batch_size * _CHARACTERS_PER_POST // max(1, longest)))
        yield slice(start, start + size)
        start += size
