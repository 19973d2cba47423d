"""The optimiser, its schedule, and the clipping before its steps."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from angry.core.errors import check_choice, check_range
from angry.layers import TransformerEncoder, WordTable
from angry.layers.token_table import checkpoint_whole_tables
from angry.models.adamw import AdamW

Decay = Literal["linear", "cosine", "none"]
OptimizerName = Literal["adamw", "adamax"]
_DECAYS = {
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "none": lambda progress: 1.0,
}


@dataclass
class Optimization:
    optimizer: OptimizerName
    lr: float
    head_lr: float
    weight_decay: float
    warmup: float
    decay: Decay

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, ("adamw", "adamax"))
        check_choice("decay", self.decay, _DECAYS)
        check_range("warmup, a share of all steps,", self.warmup, 0, 1)
        for name in ("lr", "head_lr", "weight_decay"):
            check_range(name, getattr(self, name), 0)

    def build(self, model: nn.Module, steps: float, fused: bool) -> tuple[torch.optim.Optimizer, LambdaLR]:
        pretrained = _parameters_in(model.modules(), TransformerEncoder)
        vectors = _parameters_in(model.modules(), WordTable)
        groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
        for parameter in model.parameters():
            if parameter.requires_grad:
                decays = parameter.ndim > 1 and parameter not in vectors
                groups.setdefault((parameter in pretrained, decays), []).append(parameter)
        settings: list[dict[str, Any]] = [
            {"params": members, "lr": self.lr if old else self.head_lr, "weight_decay": self.weight_decay * decays}
            for (old, decays), members in groups.items()
        ]
        optimizer = AdamW(settings, fused=fused) if self.optimizer == "adamw" else torch.optim.Adamax(settings)
        checkpoint_whole_tables(optimizer, model)
        return optimizer, LambdaLR(optimizer, partial(self._factor, steps=steps))

    def _factor(self, step: int, steps: float) -> float:
        if not 0 < steps < math.inf:
            return 1.0
        warm = int(self.warmup * steps)
        if step < warm:
            return (step + 1) / warm
        return _DECAYS[self.decay](min(1.0, (step - warm) / max(1, steps - warm)))


def clip_by_norm(parameters: Sequence[nn.Parameter], limit: float) -> None:
    """As ``clip_grad_norm_``, which on a CPU reads gradients on one core, and rewrites even those within the limit."""
    gradients = [weights.grad for weights in parameters if weights.grad is not None]
    if not all(gradient.is_cpu for gradient in gradients):
        nn.utils.clip_grad_norm_(parameters, limit)
        return
    # A dot product in bf16 is slow and rough. The norms of rows are summed in float32, and their errors cancel.
    parts = (one.norm(dim=-1) if one.dtype == torch.bfloat16 else one for one in gradients)
    flat = (part.flatten().float() for part in parts)
    norm = math.sqrt(sum(values.dot(values).item() for values in flat))
    if norm > limit:
        nn.utils.clip_grads_with_norm_(parameters, limit, torch.tensor(norm))


def _parameters_in(layers: Iterable[nn.Module], kind: type[nn.Module]) -> set[nn.Parameter]:
    return {parameter for layer in layers if isinstance(layer, kind) for parameter in layer.parameters()}
