"""AngryBERT, with its private layers. Every function returns seconds, tokenising included."""

import contextlib
import io
import json
import logging
from tempfile import mkdtemp
from typing import Any

import pandas as pd
from lightning import Callback, Trainer
from timing import EpochClock, prediction_seconds
from workload import BATCH, EPOCHS, Workload

import angry
from angry.cli import main
from angry.data import Corpora
from angry.models import CNN, AngryBERT
from angry.serving.exporting import export

for name in ("angry", "lightning.pytorch"):
    logging.getLogger(name).setLevel(logging.ERROR)


class Clock(Callback):
    epoch: EpochClock  # on the class, since angry fit makes its own instance

    def __init__(self, turns: int) -> None:
        Clock.epoch = EpochClock(turns)

    def on_train_epoch_start(self, trainer: Trainer, *_: Any) -> None:
        self.epoch.begin(int(trainer.num_training_batches))

    def on_train_batch_end(self, *_: Any) -> None:
        self.epoch.end_step()


def stock_trainer(work: Workload, precision: Any, normalizer: str = "tweet", **options: Any) -> float:
    data = Corpora({"hate": {"path": work.table(), "split": "split"}}, batch_size=BATCH)
    model = AngryBERT(data.tasks, work.encoder, work.vectors, normalizer=normalizer)
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    callbacks = [Clock(work.turns), *options.get("callbacks", [])]
    Trainer(
        accelerator=work.device, devices=1, max_epochs=EPOCHS, precision=precision, callbacks=callbacks, **quiet
    ).fit(model, data)
    return Clock.epoch.seconds


def angry_fit(work: Workload, precision: str) -> float:
    work.table().to_csv(work.folder / "posts.csv")
    clock = {"class_path": "ours.Clock", "init_args": {"turns": work.turns}}
    config = {
        "model": {"init_args": {"encoder": work.encoder, "vectors": work.vectors}},
        "data": {"corpora": {"hate": {"path": str(work.folder / "posts.csv"), "split": "split"}}, "batch_size": BATCH},
        "trainer": {"accelerator": work.device, "max_epochs": EPOCHS, "callbacks": [clock]},
    }
    with contextlib.redirect_stdout(io.StringIO()):
        flags = [f"--trainer.precision={precision}", f"--out={mkdtemp(dir=work.folder)}", "--report=false"]
        main(["fit", f"--config={json.dumps(config)}", *flags])
    return Clock.epoch.seconds


def _three_tasks() -> Any:
    sizes = {"hate": ("multiclass", 3), "emotion": ("multilabel", 11), "target": ("multiclass", 3)}
    return {
        name: {"kind": kind, "labels": list(map(str, range(n))), "shares": [1 / n] * n}
        for name, (kind, n) in sizes.items()
    }


def _saved(work: Workload, int8: bool = False, normalizer: str = "tweet") -> str:
    folder = mkdtemp(dir=work.folder)
    AngryBERT(_three_tasks(), work.encoder, work.vectors, normalizer=normalizer).save(folder)
    if int8:
        export(folder, folder := mkdtemp(dir=work.folder), int8=True)
    return folder


def three_task_model(work: Workload, int8: bool = False, normalizer: str = "tweet") -> Any:
    return angry.load(_saved(work, int8, normalizer), "cpu" if int8 else work.device)


def predict(work: Workload, **options: Any) -> float:
    return prediction_seconds(three_task_model(work, **options).predict, work.shuffled)


def angry_predict(work: Workload) -> float:
    """From CSV to CSV. Opening the model is timed too, though not for the peer."""
    model, posts = _saved(work), str(work.folder / "unscored.csv")

    def score(texts: list[str]) -> None:
        pd.DataFrame({"text": texts}).to_csv(posts, index=False)
        with contextlib.redirect_stderr(io.StringIO()):
            main(["predict", model, posts, f"--output={mkdtemp(dir=work.folder)}/out.csv", f"--device={work.device}"])

    return prediction_seconds(score, work.shuffled)


def student(work: Workload) -> float:
    """What angry distill trains by default. Its speed does not depend on its weights."""
    model = CNN(_three_tasks(), vectors="encoder", encoder=work.encoder).to(work.device)
    return prediction_seconds(model.predict, work.shuffled)
