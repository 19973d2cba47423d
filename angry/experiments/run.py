"""One run: train, select on validation, test, and write the folder."""

import math
import time
from importlib.metadata import version
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import WeightAveraging

import angry
from angry.core.log import log
from angry.core.paths import write_json
from angry.core.tasks import is_multilabel
from angry.data import Corpora
from angry.experiments.checkpoints import KeepBest, Resumable, load_weights, read_checkpoint
from angry.experiments.run_folder import RunFolder
from angry.layers.hardware import device_name
from angry.models import Model
from angry.reports.card import model_card
from angry.reports.results import FORMAT_VERSION, Results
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


def train(
    trainer: Trainer, model: Model, data: Corpora, best: KeepBest, resumable: Resumable, checkpoint: Any
) -> dict[str, Any]:
    """Leaves the best weights in the model, and returns facts for ``run.json``."""
    started = time.monotonic()
    trainer.fit(model, data, ckpt_path=checkpoint)
    seconds = round(time.monotonic() - started + resumable.earlier_seconds, 1)
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    # Weight averaging would swap its last average in for the best epoch's.
    callbacks[:] = [callback for callback in callbacks if not isinstance(callback, WeightAveraging)]
    if best.state["checked_step"] != trainer.global_step:  # max_steps can end training between validations
        model.scores, model.scored = {}, {}
        trainer.validate(model, data, verbose=False)
        model.calibrate()
        best.consider(trainer, model, max(1, trainer.current_epoch))
    model.zero_grad()
    for optimizer in trainer.optimizers:  # room for the best epoch's weights
        optimizer.state.clear()
    if best.state["epoch"] is not None:
        load_weights(model, read_checkpoint(best.path))
    return {
        "training_seconds": seconds,
        "resumed": checkpoint is not None,
        "best_epoch": best.state["epoch"] or trainer.current_epoch,
        "steps": trainer.global_step,
        "tasks": model.tasks,
        "posts": {task: {split: data.count(task, split) for split in data.splits} for task in data.tasks},
        "left_out": data.left_out,
        "corpora": data.credits,
    }


def test_and_write(
    trainer: Trainer, model: Model, data: Corpora, folder: RunFolder, facts: dict[str, Any], report: bool
) -> Results | None:
    """Writes all but ``metrics.json``. Only the first process gets the results."""
    metrics = {}
    for split, score in (("val", trainer.validate), ("test", trainer.test)):
        model.scores, model.scored = {}, {}
        score(model, data, verbose=False)
        metrics[split] = model.scores
        rows = {task: data.splits[split].digest(own.positions, task) for task, own in model.scored.items()}
        facts.setdefault("scored_rows", {})[split] = rows
        if trainer.is_global_zero:
            folder.write_predictions(split, model, data.splits[split])
    if not trainer.is_global_zero:
        return None
    write_json(folder.facts, facts)
    results = Results(folder.path, metrics)
    model.card = model_card(results)
    model.save(folder.path / "model")
    folder.write_all_tasks(model.to(trainer.strategy.root_device), data.splits["test"])
    if report:
        from angry.reports.page import write_report  # matplotlib is slow to import

        write_report(results)
    return results


def conclude(folder: RunFolder, results: Results) -> None:
    write_json(folder.metrics, results.metrics)
    folder.last.unlink(missing_ok=True)  # three times the model's size, and of no further use
    show_scores("test", results.metrics["test"])
    _warn_if_collapsed(results)
    credits = dict.fromkeys(corpus["credit"] for corpus in results.facts["corpora"] if "credit" in corpus)
    print("".join(f"\nData: {credit}" for credit in credits))
    log.info("The model of epoch %d and its results are in %s", results.facts["best_epoch"], folder.path)


def _warn_if_collapsed(results: Results) -> None:
    """Tuned offsets spread even a useless model's decisions over the labels, so the plain argmax is judged."""
    scores = results.metrics["val"].get(results.primary)
    if not scores or results.model_name == "Majority" or is_multilabel(results.tasks[results.primary]):
        return
    label, own = max(scores["argmax"]["per_class"].items(), key=lambda item: item[1]["recall"])
    share = own["support"] / sum(each["support"] for each in scores["argmax"]["per_class"].values())
    if share < 1 and own["recall"] == 1 and math.isclose(own["precision"], share):
        log.warning(
            'The model ranks "%s" first for every validation post, so training has probably failed. '
            "Try a lower learning rate, more epochs or another seed.",
            label,
        )
