"""Keeping the best weights, and making an interrupted run continue as if it had never stopped."""

import math
import os
import pickle
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from angry.core.errors import AngryError, first_line
from angry.core.log import log
from angry.core.paths import replacing


def read_checkpoint(path: Any) -> dict[str, Any]:
    """Reads weights and plain data only, so a checkpoint never runs code."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        if "init_args" not in checkpoint["model"]:
            raise KeyError("init_args")
    except (RuntimeError, EOFError, KeyError, TypeError, IndexError, pickle.UnpicklingError) as error:
        raise AngryError(f"{path} is damaged, or is not a checkpoint of this library ({first_line(error)}).") from error
    return checkpoint


def load_weights(model: LightningModule, checkpoint: dict[str, Any]) -> None:
    model.on_load_checkpoint(checkpoint)
    model.load_state_dict(checkpoint["state_dict"])


class AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return read_checkpoint(path)


class KeepBest(Callback):
    """Saves the weights with the best validation score, and stops after ``patience`` checks without one."""

    def __init__(self, path: Path, task: str, patience: int | None) -> None:
        self.path, self.task, self.patience = path, task, patience
        self.state: dict[str, Any] = {"score": -1.0, "epoch": None, "checked_step": None, "waited": 0}

    def state_dict(self) -> dict[str, Any]:
        return dict(self.state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = dict(state_dict)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self.consider(trainer, pl_module, trainer.current_epoch + 1)

    def consider(self, trainer: Trainer, model: Any, epoch: int) -> None:
        if self.task not in model.scores or self.state["checked_step"] == trainer.global_step:
            return
        score = model.scores[self.task]["argmax"]["macro_f1"]  # offsets were fitted to these very posts
        better = score > self.state["score"]
        log.info("Epoch %d: validation macro-F1 of %s is %.4f%s", epoch, self.task, score, " (best)" * better)
        self.state |= {"checked_step": trainer.global_step, "waited": self.state["waited"] + 1}
        if better:
            self.state |= {"score": score, "epoch": epoch, "waited": 0}
            trainer.save_checkpoint(self.path, weights_only=True)
        elif self.patience is not None and self.state["waited"] >= self.patience:
            log.info("Stopping early: no gain in %d validation checks.", self.patience)
            trainer.should_stop = True


class Resumable(Checkpoint):
    """Saves everything after each epoch and every few minutes.

    Each step gets a seed of its own, so dropout after a resume is what it would have been.
    As a ``Checkpoint`` it runs after all other callbacks, so their state is up to date.
    """

    def __init__(self, path: Path | None, minutes: float) -> None:
        self.path, self.minutes = path, minutes
        self._saved_at = self._started = time.monotonic()
        self.earlier_seconds = 0.0  # of training, before the interruptions

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.earlier_seconds + time.monotonic() - self._started}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.earlier_seconds = state_dict["seconds"]

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        place = [int(os.environ.get("PL_GLOBAL_SEED", 0)), trainer.current_epoch, batch_idx, trainer.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        done = batch_idx + 1
        # Accumulated gradients are not saved, and a validation that is due would be skipped on resuming.
        settled = done % trainer.accumulate_grad_batches == 0 and done % (trainer.val_check_batch or math.inf) != 0
        if settled and not trainer.is_last_batch:
            due = time.monotonic() - self._saved_at >= 60 * self.minutes
            if trainer.strategy.broadcast(due):
                self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        if self.path is not None and not trainer.should_stop:  # a resumed run would forget that it had stopped
            trainer.save_checkpoint(self.path, weights_only=False)
        self._saved_at = time.monotonic()
