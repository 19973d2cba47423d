"""Recurrent layers over padded posts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from angry.layers.base import Encoder
from angry.layers.pooling import last_state
from angry.layers.words import States, WordTable


def reverse(states: States) -> States:
    """Reverses each post's real positions and leaves its padding at the end."""
    steps = torch.arange(states.values.shape[1], device=states.values.device)
    order = torch.where(states.mask, states.lengths[:, None] - 1 - steps, steps)
    return states._replace(values=states.values.gather(1, order[..., None].expand_as(states.values)))


def run(layer: nn.RNNBase, states: States) -> States:
    """A one-way layer needs no mask: padding comes after every real position."""
    return states._replace(values=layer(states.values)[0])


class BiLSTM(nn.Module):
    """A bidirectional LSTM made of two one-way ones.

    It gives the numbers of ``nn.LSTM(bidirectional=True)`` on packed sequences, which are half
    as fast on a CPU and fail ``torch.export``.
    """

    def __init__(self, input_width: int, units: int) -> None:
        super().__init__()
        self.width = 2 * units
        self.ahead = nn.LSTM(input_width, units, batch_first=True)
        self.back = nn.LSTM(input_width, units, batch_first=True)

    def forward(self, states: States) -> States:
        ahead, back = run(self.ahead, states), reverse(run(self.back, reverse(states)))
        return states._replace(values=torch.cat([ahead.values, back.values], dim=-1))

    def final(self, states: States) -> Tensor:
        """The forward state at the last word, and the backward state at the first."""
        return torch.cat([last_state(run(self.ahead, states)), last_state(run(self.back, reverse(states)))], dim=-1)


class BiLSTMEncoder(Encoder):
    """Word vectors into a BiLSTM; the final states of both directions."""

    def __init__(self, words: WordTable, units: int = 200) -> None:
        super().__init__()
        self.words = words
        self.lstm = BiLSTM(words.width, units)
        self.width = self.lstm.width

    def forward(self, texts: Sequence[str]) -> Tensor:
        return self.lstm.final(self.words(texts))
