"""Recurrent layers over padded posts."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import check_range
from angry.layers.base import Encoder
from angry.layers.hardware import cpu_has_bf16
from angry.layers.pooling import last_state
from angry.layers.replay import recording_of
from angry.layers.states import States, round_up, take
from angry.layers.words import WordTable

# What one more call of the kernel costs on a CPU, counted in positions: once, and for each of its steps.
_CALL_COST, _STEP_COST = 300, 6
_SHAPE_STEP = 32


def reverse(states: States) -> States:
    """Reverses each post's real positions and leaves its padding at the end."""
    posts, steps = (torch.arange(size, device=states.values.device) for size in states.values.shape[:2])
    order = torch.where(states.mask, states.lengths[:, None] - 1 - steps, steps)
    return states._replace(values=take(states.values.flatten(0, 1), posts[:, None] * order.shape[1] + order))


class Recurrent(nn.Module):
    """A one-way LSTM or GRU. It needs no mask: padding comes after every real position."""

    def __init__(self, input_width: int, units: int, cell: type[nn.LSTM | nn.GRU] = nn.LSTM) -> None:
        super().__init__()
        check_range("units", units, 1)
        self.width = units
        self.cell = cell(input_width, units, batch_first=True)

    def forward(self, states: States) -> States:
        dtype = self.cell.get_parameter("weight_ih_l0").dtype
        device = states.values.device.type
        # oneDNN's LSTM cannot emulate bf16. cuDNN's would be given fp16, in which small gradients vanish.
        in_full = device == "cuda" or (device == "cpu" and not cpu_has_bf16())
        with torch.autocast(device, enabled=False) if in_full else nullcontext():
            return states._replace(values=self._run(states.values.to(dtype), states.lengths).to(dtype))

    def _run(self, values: Tensor, lengths: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return self.cell(values)[0]
        posts, steps = values.shape[:2]
        if type(self.cell) is nn.LSTM and (recording := recording_of(self.cell, posts * steps)):
            more_posts, more_steps = (round_up(size, _SHAPE_STEP) - size for size in (posts, steps))
            return recording(self._lstm, F.pad(values, (0, 0, 0, more_steps, 0, more_posts)))[:posts, :steps]
        return self._run_in_groups(values, lengths) if values.device.type == "cpu" else self.cell(values)[0]

    def _lstm(self, values: Tensor) -> Tensor:
        """``nn.LSTM`` itself would move a recording's stand-ins for its weights to new memory."""
        start, weights = values.new_zeros(1, len(values), self.width), tuple(self.cell.parameters())
        options: Any = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "train": True, "bidirectional": False}
        return torch.lstm(values, (start, start), weights, batch_first=True, **options)[0]

    def _run_in_groups(self, values: Tensor, lengths: Tensor) -> Tensor:
        """Short posts run apart from long ones, since most of a random batch is padding."""
        ascending, order = lengths.sort(stable=True)
        if len(sizes := _group_sizes(ascending.numpy())) == 1:
            return self.cell(values)[0]
        groups = zip(values.index_select(0, order).split(sizes), ascending.split(sizes), strict=True)
        outputs = (self.cell(group[:, : own[-1]])[0] for group, own in groups)
        padded = [F.pad(output, (0, 0, 0, values.shape[1] - output.shape[1])) for output in outputs]
        return torch.cat(padded).index_select(0, order.argsort())


def _group_sizes(ascending: np.ndarray) -> list[int]:
    """Cuts sorted lengths where that saves the most padding, for as long as a cut pays."""
    saved = np.arange(1, len(ascending) + 1) * (ascending[-1] - ascending) - _STEP_COST * ascending
    if saved.max() <= _CALL_COST:
        return [len(ascending)]
    cut = saved.argmax() + 1
    return _group_sizes(ascending[:cut]) + _group_sizes(ascending[cut:])


class BiLSTM(nn.Module):
    """A bidirectional LSTM made of two one-way ones.

    It gives the numbers of ``nn.LSTM(bidirectional=True)`` on packed sequences, which are half
    as fast on a CPU and fail ``torch.export``.
    """

    def __init__(self, input_width: int, units: int) -> None:
        super().__init__()
        self.width = 2 * units
        self.ahead, self.back = Recurrent(input_width, units), Recurrent(input_width, units)

    def forward(self, states: States) -> States:
        ahead, back = self.ahead(states), reverse(self.back(reverse(states)))
        return states._replace(values=torch.cat([ahead.values, back.values], dim=-1))

    def final(self, states: States) -> Tensor:
        """The forward state at the last word, and the backward state at the first."""
        return torch.cat([last_state(self.ahead(states)), last_state(self.back(reverse(states)))], dim=-1)


class BiLSTMEncoder(Encoder):
    """Word vectors into a BiLSTM; the final states of both directions."""

    def __init__(self, words: WordTable, units: int = 200) -> None:
        super().__init__()
        self.words = words
        self.lstm = BiLSTM(words.width, units)
        self.width = self.lstm.width

    def forward(self, texts: Sequence[str]) -> Tensor:
        return self.lstm.final(self.words(texts))
