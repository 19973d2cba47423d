"""Self-attention over posts whose tokens lie end to end, with no padding between them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from angry.layers.dropout import dropout
from angry.layers.states import round_up

Attend = Callable[[Tensor, Tensor, Tensor, int, float], Tensor]
"""From query, key, value, heads and the dropout on attention weights, to the queries' new states.

All are ``[tokens, width]``. The query has every token, or only each post's first.
"""

_LANE_STEP, _SLOT_STEP = 64, 256


@dataclass
class Grid:
    """Places tokens in rectangular lanes. ``slots`` is each token's index in the flattened lanes."""

    slots: Tensor
    lanes: int
    length: int

    def in_slots(self, tokens: Tensor) -> Tensor:
        return tokens.new_zeros(self.lanes * self.length, tokens.shape[1]).index_copy_(0, self.slots, tokens)

    def spread(self, tokens: Tensor, heads: int) -> Tensor:
        """``[tokens, width]`` to ``[lanes, heads, length, width / heads]``."""
        return self.in_slots(tokens).view(self.lanes, self.length, heads, -1).transpose(1, 2)

    def collect(self, lanes: Tensor) -> Tensor:
        return lanes.transpose(1, 2).reshape(self.lanes * self.length, -1).index_select(0, self.slots)


@dataclass
class Queries:
    """The tokens that attend, and a bias that hides other posts' tokens from them."""

    grid: Grid
    bias: Tensor


class Packing:
    """The layout of one batch. Attention alone needs rectangles, and each subclass has a way to make them.

    Attributes:
        positions: Each token's position in its post.
        first_tokens: The index of each post's first token.
    """

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        sizes, self.device = np.array(lengths), device
        first_tokens = sizes.cumsum() - sizes
        self._post = np.repeat(np.arange(len(sizes)), sizes)
        self._position = np.arange(len(self._post)) - first_tokens[self._post]
        self.positions, self.first_tokens = self._tensor(self._position), self._tensor(first_tokens)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self.device, non_blocking=True)

    def _grid(self, slots: np.ndarray, posts: np.ndarray, lanes: int, length: int) -> tuple[Grid, Tensor]:
        """With the post in each of its slots, as ``[lanes, 1, length]``."""
        owners = np.full((lanes, 1, length), -1)
        owners.put(slots, posts)
        return Grid(self._tensor(slots), lanes, length), self._tensor(owners)

    def _token_grid(self, first_slots: np.ndarray, lanes: int, length: int) -> tuple[Grid, Tensor]:
        return self._grid(first_slots[self._post] + self._position, self._post, lanes, length)


class Runs(Packing):
    """Neighbouring posts of one length are a rectangle as they lie, so sorted posts need no copy and no mask."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        super().__init__(lengths, device)
        runs = [(len(list(posts)), length) for length, posts in groupby(lengths)]
        self.posts, self.tokens = [posts for posts, _ in runs], [posts * length for posts, length in runs]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float) -> Tensor:
        def rectangles(rows: Tensor) -> list[Tensor]:
            parts = zip(self.posts, rows.split(self.tokens if len(rows) == len(key) else self.posts), strict=True)
            return [part.view(posts, -1, heads, rows.shape[1] // heads).transpose(1, 2) for posts, part in parts]

        runs = zip(*map(rectangles, (query, key, value)), strict=True)
        mixed = (F.scaled_dot_product_attention(q, k, v, dropout_p=rate) for q, k, v in runs)
        return torch.cat([part.transpose(1, 2).reshape(-1, value.shape[1]) for part in mixed])


class Lanes(Packing):
    """Several posts share each lane, which is as long as the longest post, so little of it is empty."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        super().__init__(lengths, device)
        length = max(lengths)
        lane, start, rank = _fill_lanes(lengths, length)
        lanes = int(lane.max()) + 1
        self.keys, key_owner = self._token_grid(lane * length + start, lanes, length)

        def queries(grid: Grid, owner: Tensor) -> Queries:
            return Queries(grid, _bias(owner, key_owner))

        most_posts = int(rank.max()) + 1
        self.every_token = queries(self.keys, key_owner)
        self.first_token = queries(*self._grid(lane * most_posts + rank, np.arange(len(lengths)), lanes, most_posts))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float) -> Tensor:
        queries = self.every_token if len(query) == len(key) else self.first_token
        query = queries.grid.spread(query, heads)
        key, value = self.keys.spread(key, heads), self.keys.spread(value, heads)
        bias = queries.bias.to(query.dtype)
        if query.device.type == "cpu" and query.requires_grad:
            # On short posts this trains several times as fast as the fused CPU kernel.
            scores = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5)
            return queries.grid.collect(dropout(scores.softmax(dim=-1), rate) @ value)
        return queries.grid.collect(_fused_attention(query, key, value, bias, rate))


class FixedLanes(Packing):
    """Lanes rounded up to one of a few shapes, as CUDA graphs need. Tokens stay in their slots through all layers."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        super().__init__(lengths, device)
        length = round_up(max(lengths), _LANE_STEP)
        lane, start, _ = _fill_lanes(lengths, length)
        lanes = round_up(int(lane.max()) + 1, max(1, _SLOT_STEP // length))
        self.grid, self.owners = self._token_grid(lane * length + start, lanes, length)


def attention_in_slots(owners: Tensor) -> Attend:
    """For tokens that lie in the slots of ``FixedLanes``."""
    bias = _bias(owners, owners)

    def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float) -> Tensor:
        q, k, v = (rows.view(len(owners), owners.shape[2], heads, -1).transpose(1, 2) for rows in (query, key, value))
        return _fused_attention(q, k, v, bias.to(q.dtype), rate).transpose(1, 2).reshape(query.shape)

    return attend


def _fused_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, rate: float) -> Tensor:
    # Not by cuDNN, which makes a plan for every new shape. Lanes seldom have the same shape twice.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]) if query.is_cuda else nullcontext():
        return F.scaled_dot_product_attention(query, key, value, bias, rate)


def _bias(query_owners: Tensor, key_owners: Tensor) -> Tensor:
    # Finite, so that an empty slot, which may see nothing, yields no NaN.
    return (query_owners[..., None] != key_owners[:, :, None]) * -30_000.0


def _fill_lanes(lengths: Sequence[int], capacity: int) -> np.ndarray:
    """First fit, longest first. Per post: its lane, its start there, and how many precede it."""
    used = np.zeros(len(lengths), dtype=np.int64)
    held = np.zeros_like(used)
    places = np.empty((3, len(lengths)), dtype=np.int64)
    for post in sorted(range(len(lengths)), key=lambda post: -lengths[post]):
        lane = (used <= capacity - lengths[post]).argmax()
        places[:, post] = lane, used[lane], held[lane]
        used[lane] += lengths[post]
        held[lane] += 1
    return places
