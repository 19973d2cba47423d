"""Linear layers in 8-bit integers, for prediction on a CPU."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from angry.layers.families import Block

# Seven bits, because without VNNI the processor adds two 8 x 8-bit products in 16 bits, and would overflow.
_LARGEST_WEIGHT = 63
_packed: WeakKeyDictionary[nn.Module, dict[int, Any]] = WeakKeyDictionary()


def _steps() -> Any:
    from angry.layers.loops import int8  # other models should not wait for Numba's import

    return int8


class Int8Linear(nn.Module):
    """``nn.Linear`` with a scale per output and per token. oneDNN does the product."""

    weight: Tensor
    scales: Tensor
    bias: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        scales = weight.abs().amax(dim=1).clamp(min=1e-9) / _LARGEST_WEIGHT
        self.register_buffer("weight", (weight / scales[:, None]).round().to(torch.int8))
        self.register_buffer("scales", scales)
        self.register_buffer("bias", torch.zeros_like(scales) if linear.bias is None else linear.bias.detach())

    def forward(self, values: Tensor) -> Tensor:
        codes, scales = _quantize_rows(_array(values.reshape(-1, values.shape[-1])))
        sums, bias = map(torch.from_numpy, _product(codes, self))
        return torch.addcmul(bias, sums, torch.from_numpy(scales)[:, None], out=sums).view(*values.shape[:-1], -1)


def through_int8_blocks(blocks: Sequence[Block], embedded: Tensor, first_tokens: Tensor, heads: int) -> Tensor:
    """The last state of each post's first token, for layers with GELU. It overwrites ``embedded``."""
    steps, states = _steps(), _array(embedded)
    bounds, attend = np.append(first_tokens.numpy(), len(states)), steps.attention(states.shape[1] // heads)
    codes, scales = _quantize_rows(states)
    for block in blocks:
        if block is blocks[-1]:
            states = states[bounds[:-1]]
        attend(*_product(codes, block.query, block.key, block.value), scales, bounds, mixed := np.empty_like(states))
        codes, scales = _quantize_rows(mixed)
        steps.add_and_norm(*_product(codes, block.attention_out), codes, scales, states, *_norm(block.attention_norm))
        sums, bias = _product(codes, block.expand)
        steps.gelu(sums, bias, hidden := np.empty(sums.shape, np.uint8), scales)
        steps.add_and_norm(*_product(hidden, block.contract), codes, scales, states, *_norm(block.output_norm))
    return torch.from_numpy(states)


def _array(values: Tensor) -> np.ndarray:
    return values.detach().float().contiguous().numpy()


def _norm(layer: nn.LayerNorm) -> tuple[np.ndarray, np.ndarray, float]:
    return _array(layer.weight), _array(layer.bias), layer.eps


def _quantize_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, scales = np.empty(values.shape, np.uint8), np.empty(len(values), np.float32)
    _steps().quantize(values, codes, scales)
    return codes, scales


def _product(codes: np.ndarray, *layers: Any) -> tuple[np.ndarray, np.ndarray]:
    """The layers' outputs side by side, before each token's scale is applied; and their bias."""
    packed = _packed.setdefault(layers[0], {})
    if len(layers) not in packed:
        weight, scales, bias = map(torch.cat, zip(*((one.weight, one.scales, one.bias) for one in layers), strict=True))
        # Told of the inputs' zero, oneDNN would sum the weights again at every call.
        shift = -_steps().INPUT_ZERO * weight.sum(dim=1) * scales
        zeros = torch.zeros(len(shift)).long()
        packed[len(layers)] = (torch.ops.onednn.qlinear_prepack(weight, None), scales, zeros, shift), _array(bias)
    weights, bias = packed[len(layers)]
    sums = torch.ops.onednn.qlinear_pointwise(
        torch.from_numpy(codes), 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], ""
    )
    return sums.numpy(), bias


def quantize(module: nn.Module) -> None:
    """Replaces every linear layer inside ``module``."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child))


def is_quantized(module: nn.Module) -> bool:
    return any(isinstance(layer, Int8Linear) for layer in module.modules())
