"""CUDA graphs of a training pass. On short posts, launching its kernels takes longer than running them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_MOST_REPLAYED = 8192  # more positions keep a GPU busy without graphs

Pass = Callable[..., Tensor]
"""From states, and any tensors that give their layout, to new states. The shapes must decide its kernels."""

_step: ContextVar[tuple["Replays", set[nn.Module]] | None] = ContextVar("step", default=None)


class _Graphs(NamedTuple):
    """A pass in both directions, and the memory that they read and write."""

    forward: torch.cuda.CUDAGraph
    backward: torch.cuda.CUDAGraph
    states: Tensor
    layout: list[Tensor]
    output: Tensor
    output_gradient: Tensor


class _Call(nn.Module):
    def __init__(self, layers: nn.Module, run: Pass) -> None:
        super().__init__()
        self.layers, self.forward = layers, run


class Recording:
    """The graphs of some layers, one per shape. They share their memory, so one pass is under way at a time."""

    def __init__(self, layers: nn.Module) -> None:
        self.layers, self.modules, self.weights = layers, list(layers.modules()), dict(layers.named_parameters())
        self.made_for = self.conditions()
        self.trained = [weights for weights in self.weights.values() if weights.requires_grad]
        # Aliases, since autograd ties a parameter to the stream that it was last used on.
        self.aliases = {f"layers.{name}": own.detach() for name, own in self.weights.items() if own.requires_grad}
        for alias in self.aliases.values():
            alias.requires_grad_().grad = torch.zeros_like(alias)
        self.gradients: list[Any] = [alias.grad for alias in self.aliases.values()]
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        self.graphs: dict[object, _Graphs] = {}

    def conditions(self) -> object:
        """What a graph takes for granted, and a callback may change."""
        return (
            [(weights.data_ptr(), weights.requires_grad) for weights in self.weights.values()],
            [module.p * module.training for module in self.modules if isinstance(module, nn.Dropout)],
            torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda"),
        )

    def __call__(self, run: Pass, states: Tensor, *layout: Tensor) -> Tensor:
        key = states.shape, states.requires_grad, *(part.shape for part in layout)
        if key not in self.graphs:
            self._free_gradients()
            with torch.random.fork_rng([states.device]):  # so that a resumed run draws the same numbers
                self.graphs[key] = self._capture(run, states, [part.clone() for part in layout])
        for memory, part in zip(self.graphs[key].layout, layout, strict=True):
            memory.copy_(part)
        return _Replay.apply(self, self.graphs[key], states, *self.trained)

    def _capture(self, run: Pass, states: Tensor, layout: list[Tensor]) -> _Graphs:
        states = states.detach().clone().requires_grad_(states.requires_grad)
        forward, backward, call = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph(), _Call(self.layers, run)
        capturing: Any = {"pool": self.pool, "stream": self.stream, "capture_error_mode": "thread_local"}

        def ahead() -> Tensor:
            with torch.autocast("cuda", enabled=torch.is_autocast_enabled("cuda"), cache_enabled=False):
                return torch.func.functional_call(call, self.aliases, (states, *layout))

        def back(output: Tensor, gradient: Tensor) -> None:
            states.grad = None
            torch._foreach_zero_(self.gradients)
            with torch.autocast("cuda", enabled=False):
                output.backward(gradient)

        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):  # libraries set themselves up on a first call, which cannot be captured
            output = ahead()
            back(output, gradient := torch.zeros_like(output))
        with torch.cuda.graph(forward, **capturing):
            output = ahead()
        with torch.cuda.graph(backward, **capturing):
            back(output, gradient)
        return _Graphs(forward, backward, states, layout, output.detach(), gradient)

    def _free_gradients(self) -> None:
        """Moves gradients that are being accumulated out of the memory that the next pass writes."""
        for weights, memory in zip(self.trained, self.gradients, strict=True):
            if weights.grad is not None and weights.grad.is_set_to(memory):
                weights.grad = memory.clone()


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, owner: Recording, graphs: _Graphs, states: Tensor, *_: Tensor) -> Tensor:
        context.owner, context.graphs = owner, graphs
        graphs.states.copy_(states)
        graphs.forward.replay()
        return graphs.output.detach()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        owner, graphs = context.owner, context.graphs
        owner._free_gradients()
        graphs.output_gradient.copy_(gradient)
        graphs.backward.replay()
        return None, None, graphs.states.grad, *(memory.detach() for memory in owner.gradients)


class Replays:
    """The recordings of one training run."""

    def __init__(self) -> None:
        self.recordings: dict[nn.Module, Recording] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Replays, ()  # graphs cannot be copied, and would read the original's weights

    @contextmanager
    def step(self) -> Iterator[None]:
        """A forward pass whose one backward pass comes before the next step."""
        token = _step.set((self, set()))
        try:
            yield
        finally:
            _step.reset(token)


def recording_of(layers: nn.Module, positions: int) -> Recording | None:
    """Only once in a step, since a second pass would overwrite what the first keeps for its way back."""
    if (step := _step.get()) is None or layers in step[1] or positions > _MOST_REPLAYED or not torch.is_grad_enabled():
        return None
    step[1].add(layers)
    recordings = step[0].recordings
    if layers not in recordings or recordings[layers].made_for != recordings[layers].conditions():
        recordings[layers] = Recording(layers)
    return recordings[layers] if recordings[layers].trained else None
