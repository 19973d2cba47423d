"""A linear layer's matrix products, by the fastest route that the processor has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeGuard
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from angry.layers import hardware
from angry.layers.gradient_memory import empty_gradient

_in_bf16 = ContextVar("in_bf16", default=False)
_bf16_copies: WeakKeyDictionary[nn.Linear, tuple[object, Tensor]] = WeakKeyDictionary()


@contextmanager
def predicting(in_bf16: bool) -> Iterator[None]:
    """With ``in_bf16``, pretrained encoders multiply in bf16, and keep copies of their weights for that."""
    token = _in_bf16.set(in_bf16)
    try:
        yield
    finally:
        _in_bf16.reset(token)


def predicts_in_bf16() -> bool:
    return _in_bf16.get()


def linear(layer: nn.Module, inputs: Tensor) -> Tensor:
    """Equals ``layer(inputs)``, for ``[tokens, width]``."""
    if not _is_plain(layer) or not inputs.is_cpu:
        return layer(inputs)
    if not torch.is_autocast_enabled("cpu"):
        return side_by_side([layer], inputs) if hardware.onednn_is_faster() else layer(inputs)
    if predicts_in_bf16():
        weight = _bf16_weight(layer)
        return (_onednn if weight.is_mkldnn else F.linear)(inputs.bfloat16(), weight, layer.bias.bfloat16())
    return side_by_side([layer], inputs.to(torch.get_autocast_dtype("cpu")))


def side_by_side(layers: Sequence[nn.Linear], inputs: Tensor) -> Tensor:
    """The outputs of layers of one size, in the inputs' type, from one product on a CPU."""
    if not all(map(_is_plain, layers)):
        return torch.cat([layer(inputs) for layer in layers], dim=1).to(inputs.dtype)
    return _Linear.apply(inputs, layers, *[one.weight for one in layers], *[one.bias for one in layers])


def _is_plain(layer: nn.Module) -> TypeGuard[nn.Linear]:
    return type(layer) is nn.Linear and layer.weight.dtype == torch.float32 and layer.bias is not None


def _onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _joined(parts: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    if len(parts) == 1:
        return parts[0].to(dtype)
    joined = parts[0].new_empty(len(parts), *parts[0].shape, dtype=dtype)
    for place, part in zip(joined, parts, strict=True):  # torch.cat would cast into copies first
        place.copy_(part)
    return joined.flatten(0, 1)


class _Linear(torch.autograd.Function):
    """Multiplies in the inputs' type."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, layers: Sequence[nn.Linear], *parameters: Tensor) -> Tensor:
        weight, bias = (
            _joined(parts, inputs.dtype) for parts in (parameters[: len(layers)], parameters[len(layers) :])
        )
        context.save_for_backward(inputs, weight)
        context.layers = layers
        # PyTorch's own bf16 product is oneDNN's too, but it adds the bias in a pass of its own.
        direct = inputs.dtype == torch.float32 or (inputs.dtype == torch.bfloat16 and hardware.onednn_has_bf16())
        return (_onednn if direct else F.linear)(inputs, weight, bias)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), wanted, layers = context.saved_tensors, context.needs_input_grad, context.layers
        product = _onednn if inputs.dtype == torch.float32 else F.linear
        count, to_inputs = len(layers), product(gradient, weight.T) if wanted[0] else None
        to_weights: Sequence[Tensor | None] = [None] * count
        if any(wanted[2:-count]):
            parts = zip(layers, product(gradient.T, inputs.T).chunk(count), strict=True)
            to_weights = [empty_gradient(layer).copy_(part) for layer, part in parts]
        to_biases = gradient.sum(dim=0).chunk(count) if any(wanted[-count:]) else [None] * count
        return to_inputs, None, *to_weights, *to_biases


def _bf16_weight(layer: nn.Linear) -> Tensor:
    """Autocast would cast every weight again at each call, which takes longer than scoring one post."""
    weight = layer.weight.detach()
    # Fused optimisers and weight averaging write without counting a version, so some values are compared too.
    stamp = (weight.data_ptr(), weight.is_inference() or weight._version, weight[0].numpy().tobytes())
    if layer not in _bf16_copies or _bf16_copies[layer][0] != stamp:
        cast = weight.bfloat16()
        packable = hardware.onednn_has_bf16()
        _bf16_copies[layer] = stamp, torch.ops.mkldnn._reorder_linear_weight(cast, None) if packable else cast
    return _bf16_copies[layer][1]
