"""Dropout that is cheap on a CPU."""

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
    draws = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    keep = draws.view(torch.int16)[:count].view(values.shape).ge_(dropped - _LEVELS // 2)
    return (values * keep.to(values.dtype)).mul_(_LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p if self.training else 0.0)
