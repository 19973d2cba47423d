"""MTL-GatedEncoder's network."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from angry.core.errors import check_range
from angry.core.tasks import Task
from angry.layers.heads import Head
from angry.layers.network import SharedStates
from angry.layers.pooling import Attention
from angry.layers.recurrent import BiLSTM
from angry.layers.states import States
from angry.layers.words import WordTable


def _stacked(input_width: int, units: int, layers: int) -> nn.Sequential:
    check_range("layers", layers, 1)
    return nn.Sequential(*(BiLSTM(2 * units if layer else input_width, units) for layer in range(layers)))


class _Branch(nn.Module):
    """Attention and a head. With an encoder of its own, over ``a * own + b * shared``; both weights are learned."""

    def __init__(self, width: int, head: Head, own: nn.Module | None, own_share: float) -> None:
        super().__init__()
        self.own, self.attention, self.head = own, Attention(width), head
        if own is not None:
            self.mix = nn.Parameter(torch.tensor([own_share, 1 - own_share], dtype=torch.float32))

    def forward(self, words: States, states: States) -> Tensor:
        if self.own is not None:
            states = states._replace(values=self.mix[0] * self.own(words).values + self.mix[1] * states.values)
        return self.head(self.attention(states))


class DoubleEncoder(SharedStates):
    """All tasks read one stacked BiLSTM. The first task also has its own."""

    def __init__(
        self,
        tasks: Mapping[str, Task],
        words: WordTable,
        units: int,
        layers: int,
        primary_share: float,
        head_units: int,
        dropout: float,
    ) -> None:
        super().__init__(tasks)
        check_range("primary_share", primary_share, 0, 1)
        self.words, self.shared = words, _stacked(words.width, units, layers)
        for place, task in enumerate(tasks.values()):
            head = Head(2 * units, len(task["labels"]), head_units, dropout)
            own = _stacked(words.width, units, layers) if place == 0 else None
            self.branches.append(_Branch(2 * units, head, own, primary_share))
