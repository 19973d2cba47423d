"""From a state per position to a vector per post, never looking at padding."""

from torch import Tensor

from angry.layers.words import States


def last_state(states: States) -> Tensor:
    last = (states.lengths - 1)[:, None, None].expand(-1, 1, states.values.shape[2])
    return states.values.gather(1, last).squeeze(1)
