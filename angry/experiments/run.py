"""One run: train, select on validation, test, and write the folder."""

import time
from importlib.metadata import version
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import WeightAveraging

import angry
from angry.core.log import log
from angry.data import Corpora
from angry.experiments.checkpoints import KeepBest, load_weights, read_checkpoint
from angry.experiments.run_folder import RunFolder
from angry.layers.hardware import device_name
from angry.models import Model
from angry.reports.results import FORMAT_VERSION
from angry.reports.terminal import show_scores


def describe_run(trainer: Trainer) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "versions": {"angry": angry.__version__}
        | {name: version(name) for name in ("torch", "lightning", "transformers")},
        "hardware": device_name(trainer.strategy.root_device),
        "devices": trainer.world_size,
        "precision": trainer.precision,
    }


def train_and_test(
    trainer: Trainer, model: Model, data: Corpora, folder: RunFolder, best: KeepBest, checkpoint: Any = None
) -> None:
    facts = describe_run(trainer)
    log.info(
        "Training on %d x %s in %s. Run folder: %s", *map(facts.get, ("devices", "hardware", "precision")), folder.path
    )
    started = time.monotonic()
    trainer.fit(model, data, ckpt_path=checkpoint)
    facts |= {"training_seconds": round(time.monotonic() - started, 1), "resumed": checkpoint is not None}
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    # Weight averaging would swap its last average in for the best epoch's.
    callbacks[:] = [callback for callback in callbacks if not isinstance(callback, WeightAveraging)]
    if best.state["checked_step"] != trainer.global_step:  # max_steps can end training between validations
        trainer.validate(model, data, verbose=False)
        model.calibrate()
        best.consider(trainer, model, max(1, trainer.current_epoch))
    if best.state["epoch"] is not None:
        load_weights(model, read_checkpoint(best.path))
    metrics = {}
    for split, score in (("val", trainer.validate), ("test", trainer.test)):
        model.scores, model.scored = {}, {}
        score(model, data, verbose=False)
        metrics[split] = model.scores
        if trainer.is_global_zero:
            folder.write_predictions(split, model, data.splits[split])
    if not trainer.is_global_zero:
        return
    model.save(folder.path / "model")
    posts = {task: {split: data.count(task, split) for split in data.splits} for task in data.tasks}
    facts |= {
        "best_epoch": best.state["epoch"],
        "steps": trainer.global_step,
        "tasks": model.tasks,
        "posts": posts,
        "left_out": data.left_out,
    }
    folder.write_json("run.json", facts)
    folder.write_json("metrics.json", metrics)
    folder.last.unlink(missing_ok=True)  # three times the model's size, and of no further use
    show_scores("test", model.scores)
    print("".join(f"\nData: {credit}" for credit in data.credits))
    print(f"The model of epoch {best.state['epoch'] or trainer.current_epoch} and its results are in {folder.path}")
