"""Linear layers in 8-bit integers, for prediction on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

# Seven bits, because without VNNI the processor adds two 8 x 8-bit products in 16 bits, and would overflow.
_LARGEST_WEIGHT, _LARGEST_INPUT, _INPUT_ZERO = 63, 127, 128


def quantize_rows(values: Tensor, overwrite: bool = False) -> tuple[Tensor, Tensor]:
    """Bytes and a scale per token, so that a post's result does not depend on its batch."""
    rows = values.detach().reshape(-1, values.shape[-1]).float()
    scales = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True)).clamp_(min=1e-9)
    scales /= _LARGEST_INPUT
    # Beside 2^23 a float has room for whole numbers only, so this rounds, and leaves the code in the lowest byte.
    offset = rows.new_full(rows.shape[1:], 2**23 + _INPUT_ZERO)
    rounded = torch.addcmul(offset, rows, scales.reciprocal(), out=rows if overwrite else None)
    return rounded.view(torch.int32).to(torch.uint8), scales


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
        self._packed: Any = None

    def forward(self, values: Tensor, quantized: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """``quantized`` is ``quantize_rows(values)``, where several layers share it."""
        if self._packed is None:
            # Told of the inputs' zero, oneDNN would sum the weights again at every call.
            shift = -_INPUT_ZERO * self.weight.sum(dim=1) * self.scales
            self._packed = torch.ops.onednn.qlinear_prepack(self.weight, None), torch.zeros(len(shift)).long(), shift
        (weight, zeros, shift), (codes, scales) = self._packed, quantized or quantize_rows(values)
        product = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, weight, self.scales, zeros, shift, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, scales, out=product).view(*values.shape[:-1], -1)


def quantize(module: nn.Module) -> None:
    """Replaces every linear layer inside ``module``."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child))


def is_quantized(module: nn.Module) -> bool:
    return any(isinstance(layer, Int8Linear) for layer in module.modules())
