"""Dropout that is cheap on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """As ``F.dropout``, which on a CPU spends a random draw on every value; here one serves four."""
    if rate == 0:
        return values
    dropped = round(rate * _LEVELS)
    if values.device.type != "cpu" or dropped == _LEVELS:
        return F.dropout(values, rate)
    count = values.numel()
    # NumPy's generator is the faster. Its seed is PyTorch's draw, so that seeds and checkpoints govern it.
    draws = np.random.SFC64(torch.randint(2**62, (), device="cpu").numpy().item()).random_raw(count // 4 + 1)
    keep = torch.from_numpy(draws.view(np.int16)[:count]).view(values.shape).ge_(dropped - _LEVELS // 2)
    return (values * keep.to(values.dtype)).mul_(_LEVELS / (_LEVELS - dropped))


def rate_of(layer: nn.Dropout | None) -> float:
    return layer.p if layer is not None and layer.training else 0.0


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, rate_of(self))
