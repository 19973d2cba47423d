"""The Lightning data module."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from lightning import LightningDataModule

from angry.core.batch import Batch
from angry.core.errors import AngryError, check_choice, check_range, listing
from angry.core.log import log
from angry.core.tasks import Task, check_tasks
from angry.data.collection import Collection
from angry.data.known import credit_of
from angry.data.labels import Labels
from angry.data.loaders import EvaluationLoader, TrainingLoader
from angry.data.posts import Posts
from angry.data.schedules import Schedule, ScheduleName
from angry.data.splits import LEFT_OUT, SPLITS, Splitting


class Corpora(LightningDataModule):
    """The posts of a primary task and its auxiliary tasks, split without leaks.

    Args:
        corpora: Per task, a known corpus, a table with its columns, or a list of those to merge.
            The first task is the primary one.
        auxiliary: The other tasks to train. By default all; an empty list for none.
        batch_size: Primary-task posts per step and device.
        folds: Cuts the primary task's corpus into this many folds, in place of its usual split.
        fold: The fold to test on, from 0.
        split_seed: Seeds the splits, apart from the model's seed.
        test_share: The share of posts to test on, where a corpus has no test set.
        val_share: The share of training posts to validate on, where a corpus has no validation set.
        schedule: ``joint`` puts all tasks in each step. The others give each step to one task:
            ``proportional`` to the tasks' sizes, or ``round_robin`` in turn. By default the model's
            own, which is ``joint`` for all but MT-DNN.
        auxiliary_share: Under ``joint``, each auxiliary task's posts per step, as a share of ``batch_size``.
        temperature: Under ``proportional``, sizes count to the power of 1 / temperature.
        root: The folder of known corpora. By default $ANGRY_DATA, or else a cache folder.

    Attributes:
        tasks: What a model needs to know about the tasks being trained.
        splits: The ``train``, ``val`` and ``test`` posts.
        left_out: Per task, how many training posts were left out as copies of held-out ones.
        credits: Per corpus in use: its ``name``, its ``tasks``, and the ``credit`` and ``terms`` of a known one.
    """

    def __init__(
        self,
        corpora: dict[str, Any],
        auxiliary: list[str] | None = None,
        batch_size: int = 32,
        folds: int | None = None,
        fold: int | None = None,
        split_seed: int = 0,
        test_share: float = 0.2,
        val_share: float = 0.1,
        schedule: ScheduleName | None = None,
        auxiliary_share: float = 0.25,
        temperature: float = 1.0,
        root: str | None = None,
    ) -> None:
        super().__init__()
        check_range("batch_size", batch_size, 1)
        self.batch_size, self._schedule_chosen = batch_size, schedule is not None
        self.schedule = Schedule(schedule or "joint", auxiliary_share, temperature)
        splitting = Splitting(folds, fold, split_seed, test_share, val_share)
        collection = Collection(corpora, root)
        self.all_task_names = list(corpora)
        primary, *others = corpora
        for task in auxiliary or ():
            check_choice("auxiliary task", task, others or ["(none: corpora has only the primary task)"])
        active = [primary, *(task for task in others if auxiliary is None or task in auxiliary)]
        labels = {task: collection.labels[task] for task in active}
        assigned = collection.split(splitting)
        self.splits = {split: _posts(collection, labels, assigned == split, soft=split == "train") for split in SPLITS}
        self.left_out = {task: int((labels[task].labelled & (assigned == LEFT_OUT)).sum()) for task in active}
        self.tasks = {task: self._task(task, labels[task], assigned == "train") for task in active}
        check_tasks(self.tasks)
        for split in SPLITS:
            if not self.count(primary, split):
                raise AngryError(
                    f'Task "{primary}" has no {split} posts. Copies of a post, and posts of one group, stay together, '
                    "so it needs more posts or groups, or fewer folds."
                )
        self.credits = [
            {"name": source.name, "tasks": used, **credit_of(source.specs[used[0]].corpus)}
            for source in collection.sources
            if (used := [task for task in source.specs if task in active])
        ]
        for task in active:
            self._check_labels_are_taught(task)
            self._describe(task, collection)

    def count(self, task: str, split: str) -> int:
        return int(self.splits[split].labelled[task].sum())

    def _task(self, task: str, labels: Labels, training: np.ndarray) -> Task:
        values = labels.values[training]
        positives, known = np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)
        if not ((positives > 0) & (positives < known)).any():
            present = [name for name, count in zip(labels.names, positives, strict=True) if count]
            found = f"only one class ({listing(present) or 'no label'}) among its" if known.any() else "no"
            raise AngryError(
                f'Task "{task}" has {found} training posts. Check its label column and split, and give it posts '
                "of at least two classes that are not copies of held-out ones."
            )
        shares = [round(float(share), 6) for share in positives / np.maximum(known, 1)]
        return {"kind": "multilabel" if labels.multilabel else "multiclass", "labels": labels.names, "shares": shares}

    def _check_labels_are_taught(self, task: str) -> None:
        untaught = np.array(self.tasks[task]["shares"]) == 0
        for split in SPLITS[1:]:
            present = (self.splits[split].values[task] == 1) & untaught
            names = listing(compress(self.tasks[task]["labels"], present.any(axis=0)))
            message = f'Task "{task}" has labels among its {split} posts that no training post has: {names}.'
            if present.any(axis=1).sum() > self.count(task, split) / 2:
                raise AngryError(f'{message} Give all files the same label names, or rename them under "labels".')
            if present.any():
                log.warning(message)

    def _describe(self, task: str, collection: Collection) -> None:
        counts = [self.count(task, split) for split in SPLITS]
        rows = sum(len(source.texts) for source in collection.sources if task in source.specs)
        notes = {
            "copies of held-out posts left out of training": self.left_out[task],
            "rows have no label": rows - sum(counts) - self.left_out[task],
        }
        sizes = ", ".join(f"{count:,} {split}" for count, split in zip(counts, SPLITS, strict=True))
        log.info("%s: %s%s.", task, sizes, "".join(f"; {count:,} {note}" for note, count in notes.items() if count))
        if not all(source.specs[task].corpus for source in collection.sources if task in source.specs):
            log.info("  Its labels: %s.", listing(self.tasks[task]["labels"]))

    def training_posts(self) -> Batch:
        return self.splits["train"].batch([np.arange(len(self.splits["train"]))])

    def held_out_texts(self, splits: Sequence[str] = SPLITS[1:]) -> list[str]:
        return [text for split in splits for text in self.splits[split].texts]

    def train_dataloader(self) -> TrainingLoader:
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0))  # set by seed_everything, and the same on every device
        schedule = self.schedule
        if self.trainer and not self._schedule_chosen:
            schedule = replace(schedule, name=getattr(self.trainer.lightning_module, "default_schedule", "joint"))
        loader = TrainingLoader(self.splits["train"], schedule, self.batch_size, seed, *self._device())
        if trainer := self.trainer:
            # Lightning restores a loader's own state too early when a schedule has asked for the number of steps.
            progress = trainer.fit_loop.epoch_loop.batch_progress
            loader.steps_done = lambda: progress.current.ready if trainer.training else 0
        return loader

    def val_dataloader(self) -> EvaluationLoader:
        return EvaluationLoader(self.splits["val"], self.batch_size, *self._device())

    def test_dataloader(self) -> EvaluationLoader:
        return EvaluationLoader(self.splits["test"], self.batch_size, *self._device())

    def _device(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)


def _posts(collection: Collection, labels: dict[str, Labels], chosen: np.ndarray, soft: bool) -> Posts:
    rows = np.flatnonzero(chosen & np.any([own.labelled for own in labels.values()], axis=0))
    return Posts(
        [collection.ids[row] for row in rows],
        [collection.texts[row] for row in rows],
        {task: (own.votes if soft else own.values)[rows] for task, own in labels.items()},
        {task: own.names for task, own in labels.items()},
    )
