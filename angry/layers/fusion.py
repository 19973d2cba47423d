"""Ways to join the shared encoder's view of a post with a task's private one.

Each first projects the shared view to the private width.
"""

import torch
from torch import Tensor, nn

from angry.layers.base import Fusion


class _Projected(Fusion):
    def __init__(self, shared_width: int, private_width: int) -> None:
        super().__init__()
        self.width = private_width
        self.project = nn.Linear(shared_width, private_width)

    def forward(self, shared: Tensor, private: Tensor) -> Tensor:
        return self.join(self.project(shared), private)

    def join(self, shared: Tensor, private: Tensor) -> Tensor:
        raise NotImplementedError


class Sum(_Projected):
    """``shared + private``."""

    def join(self, shared: Tensor, private: Tensor) -> Tensor:
        return shared + private


class Concat(_Projected):
    """``[shared; private]``."""

    def __init__(self, shared_width: int, private_width: int) -> None:
        super().__init__(shared_width, private_width)
        self.width = 2 * private_width

    def join(self, shared: Tensor, private: Tensor) -> Tensor:
        return torch.cat([shared, private], dim=-1)


class Gate(_Projected):
    """Mixes two views feature by feature: ``g * shared + (1 - g) * private``.

    ``g = sigmoid(W [shared; private] + b)``, so 1 means "trust the shared encoder".
    ``openness`` holds each post's mean ``g`` from the latest call.
    """

    def __init__(self, shared_width: int, private_width: int) -> None:
        super().__init__(shared_width, private_width)
        self.score = nn.Linear(2 * private_width, private_width)
        self.openness = torch.empty(0)

    def join(self, shared: Tensor, private: Tensor) -> Tensor:
        gate = self.score(torch.cat([shared, private], dim=-1)).sigmoid()
        self.openness = gate.detach().float().mean(dim=-1)
        return gate * shared + (1 - gate) * private
