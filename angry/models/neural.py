"""The one training step that every neural model shares."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from angry.core.batch import Batch, TrainingData
from angry.core.errors import check_choice, check_range
from angry.core.log import log
from angry.core.tasks import Task
from angry.layers.base import text_sources
from angry.layers.network import Network
from angry.models.base import Model
from angry.models.losses import LabelWeights, TaskLoss
from angry.models.optimization import Decay, Optimization, OptimizerName
from angry.models.targets import aligned_targets


class NeuralModel(Model):
    """Trains a network on a weighted sum of its tasks' losses.

    Args:
        tasks: ``data.tasks``.
        network: Maps raw posts to each task's logits.
        lr: The learning rate of the pretrained encoder, and of other layers unless ``head_lr`` is set.
        head_lr: The learning rate of every layer outside a pretrained encoder.
        optimizer: AdamW or Adamax.
        weight_decay: Spares biases, norms and word vectors.
        warmup: The share of all steps over which the rates rise from zero.
        decay: How the rates fall to zero after that.
        clip_norm: The largest gradient norm; 0 turns clipping off. The Trainer's own setting wins.
        task_weights: The weight of each task's loss; 1 where absent.
        class_weights: ``balanced``, or per task ``balanced`` or a weight per label.
        focal_gamma: Above 0, the focal loss with this exponent.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        network: Network,
        lr: float = 1e-3,
        head_lr: float | None = None,
        optimizer: OptimizerName = "adamw",
        weight_decay: float = 0.01,
        warmup: float = 0.1,
        decay: Decay = "linear",
        clip_norm: float = 1.0,
        task_weights: dict[str, float] | None = None,
        class_weights: Literal["balanced"] | dict[str, LabelWeights] | None = None,
        focal_gamma: float = 0.0,
    ) -> None:
        super().__init__(tasks, network)
        self.optimization = Optimization(optimizer, lr, lr if head_lr is None else head_lr, weight_decay, warmup, decay)
        check_range("clip_norm", clip_norm, 0)
        self.clip_norm = clip_norm
        self.task_weights = dict(task_weights or {})
        for name, weight in self.task_weights.items():
            check_range(f'The weight of task "{name}"', weight, 0)
        per_task = class_weights if isinstance(class_weights, Mapping) else dict.fromkeys(tasks, class_weights)
        self._named_tasks = {"task_weights": list(self.task_weights), "class_weights": list(per_task)}
        self.losses = nn.ModuleList(TaskLoss(task, per_task.get(name), focal_gamma) for name, task in tasks.items())

    def setup(self, stage: str) -> None:
        if stage != "fit":
            return
        self.train()  # Lightning keeps the mode that it finds, and a loaded model is in eval mode
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if isinstance(data, TrainingData):
            for option, names in self._named_tasks.items():
                for name in names:
                    check_choice(f"task in {option}", name, list(dict.fromkeys([*self.tasks, *data.all_task_names])))
            self.adapt(data.training_posts().texts)

    def adapt(self, texts: list[str]) -> None:
        """Fits vocabularies to the training posts. ``Trainer.fit`` calls it; in your own loop, call it first."""
        sources = text_sources(self)
        for source in sources:
            source.adapt(texts)
        if cut := sum(map(any, zip(*(source.truncated(texts) for source in sources), strict=True))):
            log.info("%s of %s training posts are too long, and are truncated.", f"{cut:,}", f"{len(texts):,}")

    def task_losses(self, batch: Batch) -> dict[str, Tensor]:
        """The unweighted loss of each task that has a labelled post in the batch."""
        targets = aligned_targets(batch, self.tasks)
        logits = self(batch.texts, batch.rows)
        return {
            name: loss(logits[name], torch.from_numpy(targets[name]).to(self.device, non_blocking=True))
            for name, loss in zip(self.tasks, self.losses, strict=True)
            if name in targets
        }

    def training_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        losses = self.task_losses(batch) if batch.targets else {}
        weighted = [
            self.task_weights.get(name, 1.0) * batch.targets[name].scale * loss for name, loss in losses.items()
        ]
        total = sum(weighted, self._absent_tasks(losses))
        if self._trainer is not None:
            gates = self.network.gates()
            self.log("train/loss", total, prog_bar=True)
            self.log_dict({f"train/{name}/loss": loss for name, loss in losses.items()})
            self.log_dict({f"train/{name}/gate": gates[name].mean() for name in losses if name in gates})
        return total

    def _absent_tasks(self, losses: Mapping[str, Tensor]) -> Tensor:
        """Zero. On many devices it reaches every parameter, since DDP waits for all their gradients."""
        zero = torch.zeros((), device=self.device)
        distributed = self._trainer is not None and self._trainer.world_size > 1
        if losses and not (distributed and len(losses) < len(self.tasks)):
            return zero
        return sum((0 * weights.flatten()[0] for weights in self.parameters() if weights.requires_grad), zero)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        # Under fp16 a fused optimiser unscales gradients itself, too late for clipping.
        fused = getattr(self.trainer.precision_plugin, "scaler", None) is None
        optimizer, schedule = self.optimization.build(self, self.trainer.estimated_stepping_batches, fused)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning's own clipping refuses fused optimisers under mixed precision.
        limit = self.clip_norm if gradient_clip_val is None else gradient_clip_val
        clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
        if limit:
            clip(self.parameters(), limit)
