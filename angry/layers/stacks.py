"""Encoders made of other layers."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from angry.layers.base import Encoder


class Apply(nn.Module):
    """A function with no weights, as a layer."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        super().__init__()
        self.function, self.arguments = function, arguments

    def forward(self, value: Any) -> Any:
        return self.function(value, *self.arguments)


class Stack(Encoder):
    """Layers in turn, from raw posts to a vector per post. It is as wide as the last layer that has a width."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.width = next(layer.width for layer in reversed(layers) if hasattr(layer, "width"))

    def forward(self, texts: Sequence[str]) -> Tensor:
        return self.layers(texts)


class SideBySide(Encoder):
    """Several encoders' vectors, concatenated."""

    def __init__(self, *encoders: Encoder) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.width = sum(encoder.width for encoder in encoders)

    def forward(self, texts: Sequence[str]) -> Tensor:
        return torch.cat([encoder(texts) for encoder in self.encoders], dim=-1)
