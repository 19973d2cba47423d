"""From a state per position to a vector per post, never looking at padding."""

import math

from torch import Tensor, nn
from torch.nn import functional as F

from angry.layers.states import States


def last_state(states: States) -> Tensor:
    last = (states.lengths - 1)[:, None, None].expand(-1, 1, states.values.shape[2])
    return states.values.gather(1, last).squeeze(1)


def global_max(states: States) -> Tensor:
    return states.filled(-math.inf).max(dim=1).values


def local_max(states: States, size: int) -> States:
    """The maximum over each run of ``size`` positions."""
    pooled = F.max_pool1d(states.filled(-math.inf).transpose(1, 2), size, ceil_mode=True).transpose(1, 2)
    shorter = States(pooled, (states.lengths + size - 1) // size)
    return shorter._replace(values=shorter.filled(0))


class Attention(nn.Module):
    """A weighted mean of the states, with weights ``softmax(v tanh(W h + U q))``.

    Args:
        width: The states' width.
        query_width: Above 0, ``forward`` also takes a query ``q`` per post.
    """

    def __init__(self, width: int, query_width: int = 0) -> None:
        super().__init__()
        self.state = nn.Linear(width, width)
        self.query = nn.Linear(query_width, width, bias=False) if query_width else None
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, states: States, query: Tensor | None = None) -> Tensor:
        hidden = self.state(states.values)
        if self.query is not None:
            hidden = hidden + self.query(query)[:, None]
        weights = states._replace(values=self.score(hidden.tanh())).filled(-math.inf).softmax(dim=1)
        return (weights * states.values).sum(dim=1)
