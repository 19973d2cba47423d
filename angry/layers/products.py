"""A linear layer's matrix products, by the fastest route that the processor has."""

from collections.abc import Iterator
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
    if not is_plain(layer) or not inputs.is_cpu:
        return layer(inputs)
    if not torch.is_autocast_enabled("cpu"):
        return _Linear.apply(inputs, layer.weight, layer.bias, layer) if hardware.onednn_is_faster() else layer(inputs)
    if predicts_in_bf16():
        weight = _bf16_weight(layer)
        return (onednn if weight.is_mkldnn else F.linear)(inputs.bfloat16(), weight, layer.bias.bfloat16())
    return _Linear.apply(inputs.to(torch.get_autocast_dtype("cpu")), layer.weight, layer.bias, layer)


def is_plain(layer: nn.Module) -> TypeGuard[nn.Linear]:
    return type(layer) is nn.Linear and layer.weight.dtype == torch.float32 and layer.bias is not None


def onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def packed(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, None)


class _Linear(torch.autograd.Function):
    """Multiplies in the inputs' type."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor, layer: nn.Linear) -> Tensor:
        context.save_for_backward(inputs, weight := weight.to(inputs.dtype))
        # In bf16, PyTorch's own product is oneDNN's already.
        context.layer, context.product = layer, onednn if inputs.dtype == torch.float32 else F.linear
        return context.product(inputs, weight, bias.to(inputs.dtype))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), wanted, product = context.saved_tensors, context.needs_input_grad, context.product
        return (
            product(gradient, weight.T) if wanted[0] else None,
            empty_gradient(context.layer, weight.shape).copy_(product(gradient.T, inputs.T)) if wanted[1] else None,
            gradient.sum(dim=0) if wanted[2] else None,
            None,
        )


def _bf16_weight(layer: nn.Linear) -> Tensor:
    """Autocast would cast every weight again at each call, which takes longer than scoring one post."""
    weight = layer.weight.detach()
    # Fused optimisers and weight averaging write without counting a version, so some values are compared too.
    stamp = (weight.data_ptr(), weight.is_inference() or weight._version, weight[0].numpy().tobytes())
    if layer not in _bf16_copies or _bf16_copies[layer][0] != stamp:
        cast = weight.bfloat16()
        packable = hardware.onednn_has_bf16()
        _bf16_copies[layer] = stamp, packed(cast) if packable else cast
    return _bf16_copies[layer][1]
