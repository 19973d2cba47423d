"""Lightning's progress bar, cut down to what a person reads."""

from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import RichProgressBar


class Progress(RichProgressBar):
    def get_metrics(self, trainer: Trainer, pl_module: LightningModule) -> dict[str, Any]:
        loss = trainer.progress_bar_metrics.get("train/loss")
        return {} if loss is None else {"loss": loss}

    def _get_train_description(self, current_epoch: int) -> str:
        epochs = self.trainer.max_epochs or 0
        return f"Epoch {current_epoch + 1}" + (f"/{epochs}" if epochs > 0 else "")
