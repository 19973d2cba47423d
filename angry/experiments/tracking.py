"""Weights & Biases. Curves go through Lightning's logger; this adds the config and the final results."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Trainer
from lightning.pytorch.loggers import WandbLogger

from angry.core.errors import AngryError, first_line, needs_extra
from angry.core.tasks import is_multilabel
from angry.reports.results import Results


def started_by_an_agent() -> bool:
    return "WANDB_SWEEP_ID" in os.environ


def wandb_logger(run_folder: Path, run_id: str) -> WandbLogger:
    """The project, entity, group and mode come from W&B's own environment variables."""
    with needs_extra("wandb", "Logging to W&B"):
        import wandb  # noqa: F401

    return WandbLogger(
        name=None if started_by_an_agent() else os.environ.get("WANDB_NAME", run_folder.name),
        save_dir=run_folder / "logs",
        id=os.environ.get("WANDB_RUN_ID", run_id),
        project=os.environ.get("WANDB_PROJECT", "angry"),
    )


def _loggers(trainer: Trainer) -> list[WandbLogger]:
    return [logger for logger in trainer.loggers if isinstance(logger, WandbLogger)]


def start(trainer: Trainer, experiment: Mapping[str, Any]) -> None:
    for logger in _loggers(trainer):
        import wandb

        Path(logger.save_dir or ".").mkdir(parents=True, exist_ok=True)
        try:
            logger.experiment.config.update(dict(experiment), allow_val_change=True)
        except wandb.Error as error:
            raise AngryError(
                f"Cannot start the W&B run: {first_line(error)}\nRun wandb login, or set WANDB_MODE=offline."
            ) from error


def finish(trainer: Trainer, results: Results, with_model: bool, with_texts: bool) -> None:
    for logger in _loggers(trainer):
        import wandb

        run = logger.experiment
        for split, tasks in results.metrics.items():
            for task, figures in tasks.items():
                run.summary.update(_flat(figures, f"{split}/{task}"))
        for task in results.metrics["test"]:
            stored, labels = results.predictions("test", task), results.tasks[task]["labels"]
            if not is_multilabel(results.tasks[task]):
                true, chosen = (np.argmax(mask, axis=1).tolist() for mask in (stored.gold, stored.chosen))
                matrix = wandb.plot.confusion_matrix(y_true=true, preds=chosen, class_names=labels, title=task)
                run.log({f"test/{task}/confusion": matrix})
            if with_texts:
                run.log({f"test/{task}/predictions": wandb.Table(dataframe=stored.table)})
        if with_model:
            run.log_artifact(str(results.path / "model"), name=f"model-{run.id}", type="model")
        run.finish()


def _flat(figures: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in figures.items():
        flat |= _flat(value, f"{prefix}/{key}") if isinstance(value, Mapping) else {f"{prefix}/{key}": value}
    return flat
