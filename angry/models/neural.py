"""The one training step that every neural model shares."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from angry.core.batch import Batch
from angry.core.errors import AngryError, check_range, first_line
from angry.core.tasks import Task
from angry.layers import gradient_memory, working_weights
from angry.layers.network import Network
from angry.layers.quantized import is_quantized
from angry.layers.replay import Replays
from angry.layers.transformer import train_tokens_of
from angry.models.adamw import AdamW
from angry.models.averaging import moving_average, use_averages
from angry.models.balancing import LOSS_METHODS, FixedWeights
from angry.models.base import Model
from angry.models.gradients import TaskGradients, find_aggregator
from angry.models.losses import ClassWeights, TaskLoss, per_task_weights
from angry.models.optimization import Decay, Optimization, OptimizerName, clip_by_norm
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
        balancing: ``fixed``, ``uncertainty``, ``dwa``, or a torchjd aggregator such as ``pcgrad`` or ``upgrad``.
        balancing_options: Arguments of that method.
        cosine_every: Above 0, logs the cosine between tasks' gradients on the shared layers every this many steps.
        class_weights: ``balanced``, or per task ``balanced`` or a weight per label.
        focal_gamma: Above 0, the focal loss with this exponent.
        weight_averaging: Above 0, the decay of a moving average of the weights, which is scored and kept.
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
        balancing: str = "fixed",
        balancing_options: dict[str, Any] | None = None,
        cosine_every: int = 0,
        class_weights: ClassWeights = None,
        focal_gamma: float = 0.0,
        weight_averaging: float = 0.0,
        **deciding: Any,
    ) -> None:
        super().__init__(tasks, network, **deciding)
        self.optimization = Optimization(optimizer, lr, lr if head_lr is None else head_lr, weight_decay, warmup, decay)
        check_range("clip_norm", clip_norm, 0)
        check_range("cosine_every", cosine_every, 0)
        check_range("weight_averaging, a decay such as 0.99,", weight_averaging, 0, 0.99999)
        self.clip_norm, self.cosine_every, self.weight_averaging = clip_norm, cosine_every, weight_averaging
        self.task_weights = dict(task_weights or {})
        for name, weight in self.task_weights.items():
            check_range(f'The weight of task "{name}"', weight, 0)
        per_task = per_task_weights(tasks, class_weights)
        self.named_tasks |= {"task_weights": list(self.task_weights), "class_weights": list(per_task)}
        self.losses = nn.ModuleList(TaskLoss(task, per_task.get(name), focal_gamma) for name, task in tasks.items())
        self._idle = set(tasks)  # with no post since the last optimiser step
        self._replays = Replays()
        self._balancing = balancing, balancing_options or {}
        self._aggregator: list[Any] = []  # made when training starts, so that predicting needs no torchjd
        try:
            method = LOSS_METHODS.get(balancing)
            self.balancer = method(list(tasks), **self._balancing[1]) if method else FixedWeights(list(tasks))
        except TypeError as error:
            raise AngryError(f"{first_line(error)}. Check balancing_options.") from error

    def prepare_training(self, texts: Sequence[str] | None) -> Sequence[Callback]:
        if is_quantized(self):
            raise AngryError("An int8 model cannot be trained. Train the original, and export it again.")
        self._prepare_balancing()
        super().prepare_training(texts)
        train_tokens_of(self, texts)
        return [moving_average(self.weight_averaging)] if self.weight_averaging else []

    def on_fit_end(self) -> None:
        held = [value for callback in self.trainer.callbacks for value in vars(callback).values()]  # type: ignore[attr-defined]
        for model in (self, *held):  # weight averaging keeps a copy, whose parameters must go on matching ours
            if isinstance(model, nn.Module):
                train_tokens_of(model, None)
        gradient_memory.release(self)
        working_weights.release(self)
        self._replays = Replays()

    def _prepare_balancing(self) -> None:
        name, options = self._balancing
        if name not in LOSS_METHODS and not self._aggregator:
            self._aggregator = [find_aggregator(name, options, len(self.tasks))]
        if (self._aggregator or self.cosine_every) and not self.network.shared_parameters():
            raise AngryError("The tasks share no trained layer, so there are no gradients to balance or compare.")
        if self._aggregator and self._trainer and self._trainer.precision == "16-mixed":
            raise AngryError(f"Under 16-mixed, the gradients that {name} needs underflow. Use bf16-mixed or 32-true.")

    def task_losses(self, batch: Batch) -> dict[str, Tensor]:
        """The unweighted loss of each task that has a labelled post in the batch."""
        targets = aligned_targets(batch, self.tasks)
        logits = self(batch.texts, batch.rows) if targets else {}
        return {
            name: loss(logits[name], torch.from_numpy(targets[name]).to(self.device, non_blocking=True))
            for name, loss in zip(self.tasks, self.losses, strict=True)
            if name in targets
        }

    def training_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        if self._trainer is None:  # a user's own loop
            self._prepare_balancing()
        elif self.cosine_every and (self.global_step + 1) % self.cosine_every == 0:
            self._log_cosines(batch)
        self._idle.intersection_update(batch.idle)
        losses: dict[str, Tensor] = {}
        if self._aggregator:
            shared = self.network.shared_parameters()
            trained = {weights for weights in self.parameters() if weights.requires_grad} - set(shared)
            own = [weights for weights in self.parameters() if weights in trained]
            zero = TaskGradients(self._apart(batch, losses), list(self.tasks), shared, own).stand_in(*self._aggregator)
        else:
            with self._shortcuts():
                losses = self.task_losses(batch)
            zero = self._absent_tasks(losses)
        total = sum(self.balancer(losses, self._scales(batch)), zero)
        if self._trainer is not None:
            self._log_step(total, losses)
        return total

    def _shortcuts(self) -> AbstractContextManager[None]:
        """None under DDP, which sends each layer's gradients, in float32, while the next are computed."""
        if self._trainer is None or not isinstance(self.trainer.strategy, SingleDeviceStrategy):
            return nullcontext()
        if self.device.type == "cuda":
            return self._replays.step()
        ours = [type(optimizer) for optimizer in self.trainer.optimizers] == [AdamW]
        summed = self.trainer.accumulate_grad_batches > 1  # a sum in bf16 would lose its small terms
        return working_weights.bf16_gradients() if ours and not summed else nullcontext()

    def _log_step(self, total: Tensor, losses: Mapping[str, Tensor]) -> None:
        self.log("train/loss", total)
        # The rest makes the host wait for a GPU, so it is left to the steps that loggers record.
        if self.global_step and (self.global_step + 1) % max(1, self.trainer.log_every_n_steps):  # type: ignore[attr-defined]
            return
        self.trainer.progress_bar_metrics["train/loss"] = total.item()
        gates, weights = self.network.gates(), self.balancer.weights()
        for name, loss in losses.items():
            self.log(f"train/{name}/loss", loss)
            self.log(f"train/{name}/weight", weights[name] * self.task_weights.get(name, 1.0))
            if name in gates:
                self.log(f"train/{name}/gate", gates[name].mean())

    def _log_cosines(self, batch: Batch) -> None:
        # With random numbers of its own, so that looking does not change the run.
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            gradients = TaskGradients(self._apart(batch, {}), list(self.tasks), self.network.shared_parameters())
        cosines = {f"train/cosine/{pair}": value.item() for pair, value in gradients.cosines().items()}
        for logger in self.loggers:
            logger.log_metrics(cosines, step=self.global_step)

    def _scales(self, batch: Batch) -> dict[str, float]:
        return {name: self.task_weights.get(name, 1.0) * targets.scale for name, targets in batch.targets.items()}

    def _apart(self, batch: Batch, losses: dict[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
        """Each task's weighted loss from a pass over its own posts. The plain values go into ``losses``."""
        for name, scale in self._scales(batch).items():
            loss = self.task_losses(batch.of_task(name))[name]
            losses[name] = loss.detach()
            yield name, scale * loss

    def _absent_tasks(self, losses: Mapping[str, Tensor]) -> Tensor:
        """Zero. On many devices it reaches every parameter, since DDP waits for all their gradients."""
        zero = torch.zeros((), device=self.device)
        distributed = self._trainer is not None and self._trainer.world_size > 1
        if losses and not (distributed and len(losses) < len(self.tasks)):
            return zero
        return sum((0 * weights.flatten()[0] for weights in self.parameters() if weights.requires_grad), zero)

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        # DDP and gradient balancing leave zeros, on which momentum and decay would still move an idle task's layers.
        shared = set(self.network.shared_parameters()) if self._idle else set()
        for task in self._idle if len(self.network.branches) else ():
            for weights in set(self.network.branch(task).parameters()) - shared:
                weights.grad = None
        self._idle = set(self.tasks)

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        if batch_idx % self.trainer.accumulate_grad_batches == 0:
            for optimizer in self.trainer.optimizers:
                optimizer.zero_grad()  # Lightning would keep them through the forward pass, where memory peaks

    def on_train_batch_end(self, outputs: Any, batch: Batch, batch_idx: int) -> None:
        if batch_idx + 1 == self.trainer.num_training_batches:  # before the epoch's checkpoint is written
            self.balancer.end_epoch()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        use_averages(self.trainer, self, checkpoint)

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
        clip = nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else clip_by_norm
        if limit:  # the groups are quicker to walk than the model
            clip([weights for group in optimizer.param_groups for weights in group["params"]], limit)
