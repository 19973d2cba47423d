"""Choosing, on validation posts, the offsets that turn probabilities into decisions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from angry.core.errors import AngryError, check_choice, check_range
from angry.core.log import log
from angry.core.predictions import evidence
from angry.core.tasks import Task, hateful_labels, is_multilabel
from angry.evaluation.calibration import recalibrated
from angry.evaluation.metrics import f1

_TARGETS = ("precision", "recall", "cost_ratio")
_GRID = np.array(sorted(np.arange(-40, 41) / 10, key=abs))  # of equally good offsets, the smallest is first
_RESAMPLES, _ODDS = 40, 4
_MOST_POSTS = 20_000  # more would not move an offset, and the search grows with posts times labels


@dataclass(frozen=True)
class Aim:
    """``macro_f1`` or ``argmax``; or, for one label, a ``precision``, ``recall`` or ``cost_ratio`` of ``value``."""

    kind: str
    value: float = 0.0
    column: int = 0

    @classmethod
    def from_spec(cls, spec: Any, task: Task) -> "Aim":
        if not isinstance(spec, Mapping):
            check_choice("decision rule", spec, ("macro_f1", "argmax"))
            return cls(spec)
        for key in spec:
            check_choice("key of a decision rule", key, ("label", *_TARGETS))
        if len(kinds := [kind for kind in _TARGETS if kind in spec]) != 1:
            raise AngryError(f"A decision rule needs exactly one of: {', '.join(_TARGETS)}.")
        label = spec.get("label", next(iter(hateful_labels(task)), None))
        if label is None:
            raise AngryError(f"Say which label the {kinds[0]} is for, with label: one of {', '.join(task['labels'])}.")
        check_choice("label in a decision rule", str(label), task["labels"])
        check_range(kinds[0], spec[kinds[0]], 0.001, 1000 if kinds == ["cost_ratio"] else 1)
        return cls(kinds[0], spec[kinds[0]], task["labels"].index(str(label)))


def fit_offsets(task: Task, gold: np.ndarray, probabilities: np.ndarray, aim: Aim) -> list[float]:
    values, offsets = evidence(task, probabilities), np.zeros(gold.shape[1])
    known = ~np.isnan(gold)
    if aim.kind in _TARGETS:
        own, rows = values[:, aim.column], known[:, aim.column]
        margins = own if is_multilabel(task) else own - np.delete(values, aim.column, axis=1).max(axis=1)
        offsets[aim.column] = _for_target(margins[rows], gold[rows, aim.column] == 1, aim)
    elif aim.kind == "macro_f1" and is_multilabel(task):
        for column, rows in enumerate(known.T):
            yes_or_no = np.column_stack([np.zeros(rows.sum()), values[rows, column]])
            offsets[column] = _if_it_holds(yes_or_no, gold[rows, column].astype(int), np.array([1]))[1]
    elif aim.kind == "macro_f1":
        offsets = _if_it_holds(values, gold.argmax(axis=1), np.arange(gold.shape[1]))
    return offsets.tolist()


def _if_it_holds(values: np.ndarray, true: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """The best offsets, if those from bootstrap samples gain far more often than they lose on the posts left out."""
    random = np.random.RandomState(0)
    rows = random.permutation(len(true))[:_MOST_POSTS]
    values, true, none = values[rows], true[rows], np.zeros(values.shape[1])
    best, gains, losses = _search(values, true, scored) if len(true) else none, 0, 0
    for remaining in range(_RESAMPLES if best.any() else 0, 0, -1):
        if gains + remaining < _ODDS * losses or gains > _ODDS * (losses + remaining):
            break  # the rest cannot change the verdict
        drawn = random.randint(len(true), size=len(true))
        left = np.setdiff1d(np.arange(len(true)), drawn)
        tuned, plain = (
            _mean_f1((values[left] + offsets).argmax(axis=1), true[left], scored, len(none))
            for offsets in (_search(values[drawn], true[drawn], scored), none)
        )
        gains, losses = gains + (tuned > plain), losses + (tuned < plain)
    return best if gains >= _ODDS * max(losses, 1) else none


def _mean_f1(chosen: np.ndarray, true: np.ndarray, scored: np.ndarray, classes: int) -> float:
    counts = (np.bincount(labels, minlength=classes) for labels in (true[chosen == true], true, chosen))
    return float(f1(*counts)[scored].mean())


def _search(values: np.ndarray, true: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """One class at a time, rarest first; the commonest keeps the offset 0, as does one with no post.

    Hits are counted as each post's chance of being one. Counted from the labels, the best offset
    would follow the luck of the few posts that lie near it.
    """
    posts, classes = values.shape
    offsets, seen, chances = np.zeros(classes), np.bincount(true, minlength=classes), recalibrated(values, true)
    ascending, support = np.sort(_GRID), chances.sum(axis=0)
    movable = seen.argsort(kind="stable")[:-1] if len(scored) > 1 else scored
    scored = scored[seen[scored] > 0]
    for column in movable[seen[movable] > 0]:
        others = values + offsets
        others[:, column] = -np.inf
        rival = others.argmax(axis=1)
        # Each post goes to this class from some step of the grid on, so counts per step are running sums.
        step = np.searchsorted(ascending, others.max(axis=1) - values[:, column], side="right")
        predicted, hits = np.zeros((2, len(_GRID) + 1, classes))
        for counts, kept, gained in ((predicted, 1, 1), (hits, chances[np.arange(posts), rival], chances[:, column])):
            np.add.at(counts, (0 * step, rival), kept)
            np.add.at(counts, (step, rival), -1 * kept)
            np.add.at(counts, (step, column), gained)
        by_step = f1(hits.cumsum(axis=0), support, predicted.cumsum(axis=0))[:, scored].mean(axis=1)
        offsets[column] = _GRID[by_step[np.searchsorted(ascending, _GRID)].argmax()]
    return offsets


def _for_target(margins: np.ndarray, true: np.ndarray, aim: Aim) -> float:
    """Flags the posts with the highest margins: as many as the aim allows, or needs."""
    if not true.any():
        log.warning("No validation post has the label that the %s is for, so its decisions are not tuned.", aim.kind)
        return 0.0
    levels, place = np.unique(-margins, return_inverse=True)
    flagged, hits = np.bincount(place).cumsum(), np.bincount(place, true).cumsum()
    if aim.kind == "cost_ratio":
        last = int(np.argmin([aim.value * hits[-1], *(aim.value * (hits[-1] - hits) + flagged - hits)])) - 1
    elif aim.kind == "recall":
        last = int((hits / hits[-1] >= aim.value).argmax())
    else:
        precision = hits / flagged
        if precision.max() < aim.value:
            log.warning(
                "A precision of %s is out of reach on validation; the best is %.3f.", aim.value, precision.max()
            )
        last = int(np.where(precision >= min(aim.value, precision.max()), hits, -1).argmax())
    bounds = np.concatenate([[levels[0] - 1], levels, [levels[-1] + 1]])
    return float(bounds[last + 1 : last + 3].mean())
