"""The scores of one task, computed once over all its posts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from angry.core.predictions import decide
from angry.core.tasks import Task, is_multilabel
from angry.evaluation.calibration import reliability

_MEASURES = ("precision", "recall", "f1")


def scores(
    task: Task, gold: np.ndarray, probabilities: np.ndarray, offsets: Sequence[float] | None = None
) -> dict[str, Any]:
    """scikit-learn's figures with ``zero_division=0``.

    They come from counts here because scikit-learn cannot skip unlabelled cells.

    Args:
        task: The task.
        gold: ``[posts, labels]`` of 0 and 1. In a multi-label task, NaN cells are left out.
        probabilities: ``[posts, labels]``.
        offsets: As ``decide`` takes them.
    """
    labelled = ~np.isnan(gold)
    true, chosen = gold == 1, decide(task, probabilities, offsets) & labelled
    hits, support, predicted = (true & chosen).sum(axis=0), true.sum(axis=0), chosen.sum(axis=0)
    per_label = _precision_recall_f1(hits, support, predicted)
    result: dict[str, Any] = {"posts": len(gold), "accuracy": float((true == chosen).all(axis=1).mean())}
    counted = (support + predicted > 0) | is_multilabel(task)  # as scikit-learn does
    result |= {f"macro_{name}": float(values[counted].mean()) for name, values in per_label.items()}
    result |= {f"weighted_{name}": float(_ratio(values @ support, support.sum())) for name, values in per_label.items()}
    if is_multilabel(task):
        result["micro_f1"] = float(_precision_recall_f1(hits.sum(), support.sum(), predicted.sum())["f1"])
        either = (true | chosen).sum(axis=1)
        # Rightly giving a post no label scores 1.
        result["jaccard"] = float(np.where(either == 0, 1, _ratio((true & chosen).sum(axis=1), either)).mean())
        result["mean_auc"] = _mean_auc(true, labelled, probabilities)
    result["ece"] = reliability(task, gold, probabilities).error
    result["per_class"] = {
        label: {**{name: float(per_label[name][column]) for name in _MEASURES}, "support": int(support[column])}
        for column, label in enumerate(task["labels"])
    }
    return result


def f1(hits: np.ndarray, support: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return _ratio(2 * hits, support + predicted)


def _precision_recall_f1(hits: np.ndarray, support: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    values = _ratio(hits, predicted), _ratio(hits, support), f1(hits, support, predicted)
    return dict(zip(_MEASURES, values, strict=True))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def _mean_auc(true: np.ndarray, labelled: np.ndarray, probabilities: np.ndarray) -> float | None:
    """Over the columns that have both outcomes; AUC is undefined for the rest."""
    columns = zip(true.T, labelled.T, probabilities.T, strict=True)
    areas = [roc_auc_score(y[known], p[known]) for y, known, p in columns if 0 < y.sum() < known.sum()]
    return float(np.mean(areas)) if areas else None
