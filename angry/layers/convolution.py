"""Convolutions over padded posts."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from angry.core.errors import check_range
from angry.layers.states import States, round_up, take

_LINE_STEP = 128


class _Line(NamedTuple):
    """Posts end to end, with zeros between them, since most of a random batch is padding.

    ``places`` is ``[posts, positions]``: the row of ``values`` that holds each. Padding points at its post's last.
    """

    values: Tensor
    places: Tensor


def _in_line(states: States, gap: int) -> _Line:
    (values, lengths), real = states, states.mask
    ends = (lengths + gap).cumsum(0)
    places = (ends - lengths - 1)[:, None] + real.long().cumsum(1)
    size = values.shape[0] * (values.shape[1] + gap) + gap
    # Elsewhere, reading the lengths would make the host wait, or fix them in an exported graph.
    if values.device.type == "cpu" and not (torch.compiler.is_compiling() or torch.jit.is_tracing()):
        size = min(size, round_up(int(ends[-1]) + gap, _LINE_STEP))
    rows = torch.where(real, places, size).flatten()  # padding goes to a spare row
    return _Line(values.new_zeros(size + 1, values.shape[2]).index_copy(0, rows, values.flatten(0, 1))[:-1], places)


class Convolution(nn.Module):
    """A convolution and a ReLU, with one output per position; a post is taken to have zeros around it."""

    def __init__(self, input_width: int, filters: int, window: int) -> None:
        super().__init__()
        check_range("filters", filters, 1)
        check_range("A convolution's window", window, 1)
        self.width, self.before, self.after = filters, (window - 1) // 2, window // 2
        self.filters = nn.Conv1d(input_width, filters, window)

    def forward(self, states: States) -> States:
        values, places = self._along(_in_line(states, self.after))
        return states._replace(values=take(values.relu(), places))

    def _along(self, line: _Line) -> _Line:
        values, weight, bias = line.values, self.filters.weight, cast(Tensor, self.filters.bias)
        if values.device.type == "cpu" and torch.is_grad_enabled():  # the kernel's way back is slow on a long line
            outputs, filtered = values.shape[0] - self.before - self.after, bias
            for start, matrix in enumerate(weight.permute(2, 0, 1).contiguous()):
                filtered = torch.addmm(filtered, values[start : start + outputs], matrix.T)
        else:  # in two dimensions, which has a kernel for channels that lie last in memory
            image = F.conv2d(values[None, None].permute(0, 3, 1, 2), weight[:, :, None], bias)
            filtered = image.permute(0, 2, 3, 1).flatten(0, 2)
        return _Line(filtered, line.places - self.before)


class PooledConvolutions(nn.Module):
    """Parallel convolutions, each reduced to its maximum over the post, side by side."""

    def __init__(self, input_width: int, filters: int, windows: Sequence[int]) -> None:
        super().__init__()
        check_range("The number of windows", len(windows), 1)
        self.width, self.gap = filters * len(windows), max(windows) // 2
        self.convolutions = nn.ModuleList(Convolution(input_width, filters, window) for window in windows)

    def forward(self, states: States) -> Tensor:
        line, convolutions = _in_line(states, self.gap), cast(Sequence[Convolution], self.convolutions)
        return torch.cat([_maxima(convolution._along(line)) for convolution in convolutions], dim=-1).relu()


def _maxima(line: _Line) -> Tensor:
    candidates = take(line.values.detach(), line.places)
    if not line.values.requires_grad:
        return candidates.amax(dim=1)
    # Found first and then read, so that the way back passes through them alone.
    return line.values.gather(0, line.places.gather(1, candidates.max(dim=1).indices))
