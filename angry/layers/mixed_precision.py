"""An encoder's layers under bf16 autocast on a CPU, with compiled steps between their products."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from angry.layers.dropout import rate_of
from angry.layers.families import Block
from angry.layers.gradient_memory import empty_gradient
from angry.layers.loops import bf16
from angry.layers.loops.shared import Noise
from angry.layers.products import is_plain, linear, onednn
from angry.layers.working_weights import WorkingCopy, gradients_stay_bf16, working_copy


def through_bf16_blocks(blocks: Sequence[Block], states: Tensor, first_tokens: Tensor, heads: int) -> Tensor:
    """The last state of each post's first token, for layers with GELU."""
    bounds, rounded = np.append(first_tokens.numpy(), len(states)), states.bfloat16()
    seeds = torch.randint(2**62, [3 * len(blocks)], device="cpu").tolist()

    def noise(layer: nn.Dropout | None) -> Noise:
        return seeds.pop(), float(rate_of(layer))

    def add_and_norm(update: Tensor, states: Tensor, dropout: nn.Dropout | None, norm: nn.LayerNorm) -> list[Tensor]:
        return _AddAndNorm.apply(update, states, norm.weight, norm.bias, norm.eps, noise(dropout))

    for block in blocks:
        if block is blocks[-1]:
            states = states[first_tokens]
        inputs = _products(rounded, block.query, block.key, block.value)
        mixed = _Attention.apply(inputs, bounds, len(states), heads, noise(block.weights_dropout))
        update = _products(mixed, block.attention_out)
        states, rounded = add_and_norm(update, states, block.attention_dropout, block.attention_norm)
        update = _products(_Gelu.apply(_products(rounded, block.expand)), block.contract)
        states, rounded = add_and_norm(update, states, block.output_dropout, block.output_norm)
    return states


def _products(inputs: Tensor, *layers: nn.Linear) -> Tensor:
    """The outputs of layers of one size, side by side."""
    if all(map(is_plain, layers)) and (copy := working_copy(weights := [layer.weight for layer in layers])):
        return _Product.apply(inputs, copy, layers[0], *weights, *(layer.bias for layer in layers))
    return torch.cat([linear(layer, inputs) for layer in layers], dim=1).bfloat16()


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [(one.view(torch.uint16) if one.dtype == torch.bfloat16 else one).contiguous().numpy() for one in tensors]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, copy: WorkingCopy, layer: nn.Linear, *parameters: Tensor) -> Tensor:
        """``parameters`` are the copy's weights, and then their biases."""
        weights, biases = parameters[: len(parameters) // 2], parameters[len(parameters) // 2 :]
        context.save_for_backward(inputs, *weights)  # so that PyTorch notices a write before the way back
        context.settings = copy, layer, gradients_stay_bf16(weights)
        return onednn(inputs, copy.ahead, torch.cat(biases) if biases[1:] else biases[0])

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, *weights), (copy, layer, in_bf16) = context.saved_tensors, context.settings
        bf16.sum_tokens(*_arrays(d_out, d_bias := weights[0].new_empty(d_out.shape[1])))
        d_inputs = onednn(d_out, copy.back) if context.needs_input_grad[0] else None
        d_weights: Sequence[Tensor | None] = [None] * len(weights)
        if any(context.needs_input_grad[3 : -len(weights)]):
            out = empty_gradient(layer, copy.ahead.shape, torch.bfloat16 if in_bf16 else torch.float32)
            d_weights = _parts(torch.mm(d_out.T, inputs, out=out) if in_bf16 else out.copy_(d_out.T @ inputs), weights)
        return d_inputs, None, None, *d_weights, *_parts(d_bias, weights)


def _parts(gradient: Tensor, weights: Sequence[Tensor]) -> Sequence[Tensor]:
    return gradient.chunk(len(weights)) if weights[1:] else [gradient]


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, bounds: np.ndarray, queries: int, heads: int, noise: Noise) -> Tensor:
        mixed = inputs.new_empty(queries, inputs.shape[1] // 3)
        forward, context.loop = bf16.attention(mixed.shape[1] // heads)
        forward(*_arrays(inputs), bounds, noise, *_arrays(mixed))
        context.save_for_backward(inputs)
        context.settings = bounds, noise
        return mixed

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_mixed: Tensor) -> tuple[Tensor | None, ...]:
        (inputs,) = context.saved_tensors
        context.loop(*_arrays(d_mixed, inputs), *context.settings, *_arrays(d_inputs := torch.empty_like(inputs)))
        return d_inputs, None, None, None, None


class _AddAndNorm(torch.autograd.Function):
    """Gives the new states twice: in float32, and in bf16 for the next product."""

    @staticmethod
    def forward(
        context: Any, update: Tensor, states: Tensor, gain: Tensor, shift: Tensor, epsilon: float, noise: Noise
    ) -> tuple[Tensor, Tensor]:
        kept = torch.empty_like(states), states.new_empty(len(states))
        outputs = torch.empty_like(states), torch.empty_like(update)
        bf16.add_and_norm(*_arrays(update, states, gain, shift), epsilon, noise, *_arrays(*kept, *outputs))
        context.save_for_backward(gain, *kept)
        context.noise = noise
        return outputs

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_out: Tensor, d_rounded: Tensor) -> tuple[Tensor | None, ...]:
        d_update, d_states = d_rounded.new_empty(d_out.shape), d_out.new_empty(d_out.shape)
        sums = d_out.new_zeros(-(-len(d_out) // bf16.TOKENS_PER_SUM), 2, d_out.shape[1])
        inputs = _arrays(d_out, d_rounded, *context.saved_tensors)
        bf16.add_and_norm_backward(*inputs, context.noise, *_arrays(d_update, d_states, sums))
        return d_update, d_states, *sums.sum(dim=0), None, None


@cache
def _gelu_tables() -> tuple[np.ndarray, np.ndarray]:
    """PyTorch's GELU and its slope at each of the 65,536 values of a bf16."""
    inputs = torch.arange(2**16, device="cpu").to(torch.uint16).view(torch.bfloat16).float()
    values, slopes = _arrays(F.gelu(inputs).bfloat16(), torch.ops.aten.gelu_backward(torch.ones_like(inputs), inputs))
    return values, slopes


class _Gelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        bf16.look_up(*_arrays(inputs), _gelu_tables()[0], *_arrays(out := torch.empty_like(inputs)))
        context.save_for_backward(inputs)
        return out

    @staticmethod
    @once_differentiable
    def backward(context: Any, d_out: Tensor) -> Tensor:
        (inputs,) = context.saved_tensors
        bf16.look_up_backward(
            *_arrays(d_out, inputs), _gelu_tables()[1], *_arrays(d_inputs := torch.empty_like(inputs))
        )
        return d_inputs
