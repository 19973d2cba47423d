"""Convolutions over padded posts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import check_range
from angry.layers.pooling import global_max
from angry.layers.states import States


class Convolution(nn.Module):
    """A convolution and a ReLU, with one output per position; a post is taken to have zeros around it."""

    def __init__(self, input_width: int, filters: int, window: int) -> None:
        super().__init__()
        check_range("filters", filters, 1)
        check_range("A convolution's window", window, 1)
        self.width, self.margins = filters, ((window - 1) // 2, window // 2)
        self.filters = nn.Conv1d(input_width, filters, window)

    def forward(self, states: States) -> States:
        return states._replace(
            values=self.filters(F.pad(states.filled(0).transpose(1, 2), self.margins)).relu().transpose(1, 2)
        )


class PooledConvolutions(nn.Module):
    """Parallel convolutions, each reduced to its maximum over the post, side by side."""

    def __init__(self, input_width: int, filters: int, windows: Sequence[int]) -> None:
        super().__init__()
        check_range("The number of windows", len(windows), 1)
        self.width = filters * len(windows)
        self.convolutions = nn.ModuleList(Convolution(input_width, filters, window) for window in windows)

    def forward(self, states: States) -> Tensor:
        return torch.cat([global_max(convolution(states)) for convolution in self.convolutions], dim=-1)
