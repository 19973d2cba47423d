"""One system against a baseline, run for run, on their stored predictions."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
import pandas as pd

from angry.core.errors import AngryError
from angry.core.predictions import decide, label_names
from angry.core.tasks import Task
from angry.evaluation.metrics import count_scores
from angry.evaluation.significance import Difference, corrected_t_test, paired_bootstrap
from angry.experiments.systems import System
from angry.reports.results import Results, Stored


@dataclass
class Paired:
    """``changes`` lists the posts that most of the system's runs get right and most of the baseline's wrong
    (``fixed``), or the reverse (``broke``)."""

    difference: Difference
    method: str
    changes: pd.DataFrame


def pair(system: System, baseline: System, split: str, task: str, metric: str, argmax: bool) -> Paired:
    repeats = sorted(system.runs.keys() & baseline.runs.keys())
    if not repeats:
        raise AngryError(
            f'"{system.name}" and "{baseline.name}" have no seed, fold and split_seed in common, so their {split} rows '
            "or seeds differ and they cannot be paired. Run both with the same ones."
        )
    by_split: dict[tuple[int, int], list[tuple[Results, Results]]] = defaultdict(list)
    for repeat in repeats:
        by_split[repeat.split_seed, repeat.fold].append((system.runs[repeat], baseline.runs[repeat]))
    # An official test set stays the same under every split seed.
    by_rows: dict[int, list[tuple[Results, Results, Stored, Stored]]] = defaultdict(list)
    for pairs in by_split.values():
        stored = [[_decided(run, split, task, argmax) for run in runs] for runs in pairs]
        for runs, both in zip(pairs, stored, strict=True):
            for run, own in zip(runs, both, strict=True):
                _check_same_rows(run, own, pairs[0][1], stored[0][1], split, task)
        rows = hash(tuple(stored[0][0].table["id"] + stored[0][0].table["text"]))
        by_rows[rows] += [(runs[0], runs[1], both[0], both[1]) for runs, both in zip(pairs, stored, strict=True)]
    groups = list(by_rows.values())
    changes = pd.concat([_changes([entry[2:] for entry in group], task) for group in groups])
    if len(groups) > 1:
        means = [
            fmean(
                ours.score(split, task, metric, argmax) - theirs.score(split, task, metric, argmax)
                for ours, theirs, *_ in group
            )
            for group in groups
        ]
        sizes = [group[0][1].facts["posts"][task] for group in groups]
        test = corrected_t_test(means, fmean(size[split] / size["train"] for size in sizes))
        return Paired(test, f"the corrected resampled t-test over {len(groups)} splits", changes)
    differences = [partial(_difference, ours.tasks[task], metric, own, other) for ours, _, own, other in groups[0]]
    seeds = (
        f"and {len(differences)} seeds"
        if len(differences) > 1
        else "alone (one seed, so chance in training is not counted)"
    )
    return Paired(
        paired_bootstrap(differences, len(groups[0][0][2].gold)), f"a paired bootstrap over posts {seeds}", changes
    )


def _decided(run: Results, split: str, task: str, argmax: bool) -> Stored:
    stored = run.predictions(split, task)
    if argmax:
        stored.chosen = decide(run.tasks[task], stored.probabilities)
        stored.table[task] = label_names(run.tasks[task], stored.chosen)
    return stored


def _check_same_rows(run: Results, own: Stored, other_run: Results, other: Stored, split: str, task: str) -> None:
    same_labels = run.tasks[task]["labels"] == other_run.tasks[task]["labels"]
    if not (same_labels and own.table[["id", "text", "gold"]].equals(other.table[["id", "text", "gold"]])):
        raise AngryError(
            f"{run.path} and {other_run.path} cannot be paired: their {split} rows or labels differ. "
            "Give both the same corpus, folds and shares."
        )


def _difference(task: Task, metric: str, ours: Stored, theirs: Stored, weights: np.ndarray) -> np.ndarray:
    first, second = (count_scores(task, own.gold, own.chosen, weights) for own in (ours, theirs))
    if metric not in first:
        raise AngryError(f"The bootstrap tests scores of decisions, and {metric} is not one. Use folds, or macro_f1.")
    return first[metric] - second[metric]


def _changes(pairs: list[tuple[Stored, Stored]], task: str) -> pd.DataFrame:
    def right(stored: Stored) -> np.ndarray:
        return ((stored.chosen == (stored.gold == 1)) | np.isnan(stored.gold)).all(axis=1)

    table = pairs[0][0].table[["id", "text", "gold"]].copy()
    for name, runs in zip(("system", "baseline"), zip(*pairs, strict=True), strict=True):
        table[f"{name}_right"] = np.mean([right(run) for run in runs], axis=0)
    ours, theirs = np.sign(table["system_right"] - 0.5), np.sign(table["baseline_right"] - 0.5)
    table = table.assign(change=np.where(ours > 0, "fixed", "broke"))[ours * theirs < 0]
    for name, runs in zip(("system", "baseline"), zip(*pairs, strict=True), strict=True):
        said = zip(*(run.table[task][table.index] for run in runs), strict=True)
        table[f"{name}_says"] = [max(own, key=own.count) for own in said]
    return table
