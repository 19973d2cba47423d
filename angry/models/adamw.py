"""AdamW that takes bf16 gradients for float32 weights."""

import inspect
from collections.abc import Callable
from math import sqrt
from typing import Any

import numpy as np
import torch
from torch import Tensor

from angry.layers import working_weights


class AdamW(torch.optim.AdamW):
    """PyTorch's, except for a weight with a bf16 gradient. One pass updates that and writes its working copy.

    On a CPU, such passes are bound by memory, and casting the gradient up and the weight down would add two more.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        taken = {}
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.grad.dtype != weight.dtype:
                    self._update(weight, weight.grad, group)
                    taken[weight], weight.grad = weight.grad, None
        inspect.unwrap(torch.optim.AdamW.step)(self)  # wrapped, it would call the step's hooks again
        for weight, gradient in taken.items():
            weight.grad = gradient
        return loss

    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        if not (state := self.state[weight]):
            state |= {"step": weight.new_zeros(()), "exp_avg": torch.zeros_like(weight)}
            state["exp_avg_sq"] = torch.zeros_like(weight)
        step, lr, (first, second) = state["step"].add_(1).item(), group["lr"], group["betas"]
        kept, rate, root_boost = 1 - lr * group["weight_decay"], lr / (1 - first**step), 1 / sqrt(1 - second**step)
        settings = tuple(map(np.float32, (kept, rate, 1 - first, 1 - second, root_boost, group["eps"])))
        arrays = gradient.view(torch.uint16).numpy(), state["exp_avg"].numpy(), state["exp_avg_sq"].numpy()
        working_weights.update(weight, *arrays, settings)
