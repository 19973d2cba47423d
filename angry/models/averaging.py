"""An exponential moving average of the weights, through Lightning's own callback."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor


def moving_average(decay: float) -> WeightAveraging:
    return WeightAveraging(use_buffers=False, multi_avg_fn=partial(_update, decay))


@torch.no_grad()
def _update(decay: float, averages: Sequence[Tensor], weights: Sequence[Tensor], count: Tensor) -> None:
    # A short memory at first, or a brief run would end close to its starting weights.
    steps = int(count)
    torch._foreach_lerp_(list(averages), list(weights), 1 - min(decay, (1 + steps) / (10 + steps)))


def use_averages(trainer: Trainer, model: LightningModule, checkpoint: dict[str, Any]) -> None:
    """Lightning skips callbacks for a weights-only checkpoint, which would then lack the weights that were scored."""
    if "callbacks" not in checkpoint and trainer.state.fn == "fit":
        for callback in trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, WeightAveraging):
                callback.on_save_checkpoint(trainer, model, checkpoint)
                del checkpoint["current_model_state"], checkpoint["averaging_state"]
