"""Scoring decisions on HateCheck's functional tests."""

from typing import Any

import numpy as np
import pandas as pd

from angry.core.tasks import Task
from angry.evaluation.bias import bias
from angry.evaluation.metrics import count_scores
from angry.evaluation.significance import resampling_weights

_TASK: Task = {"kind": "multiclass", "labels": ["non-hateful", "hateful"], "shares": []}
_FIGURES = {"precision": "precision:hateful", "recall": "recall:hateful", "f1": "f1:hateful", "macro_f1": "macro_f1"}
_ENGLISH = {
    "BERT on Davidson": (0.632, 0.755, 0.360),
    "BERT on Founta": (0.602, 0.655, 0.485),
    "Perspective": (0.766, 0.895, 0.482),
    "SiftNinja": (0.332, 0.090, 0.866),
}
PUBLISHED: dict[str, dict[str, dict[str, float]]] = {
    "en": {
        f"{system} (Röttger et al. 2021)": dict(zip(("accuracy", "hateful", "non_hateful"), figures, strict=True))
        for system, figures in _ENGLISH.items()
    },
    "es": {"XTC (Röttger et al. 2022)": {"macro_f1": 0.695}},
    "it": {"XTC (Röttger et al. 2022)": {"macro_f1": 0.696}},
}


def score_cases(cases: pd.DataFrame, flagged: np.ndarray, score: np.ndarray | None = None) -> dict[str, Any]:
    """Accuracies with 95% intervals. Cases from one template are near copies, so templates are resampled.

    Args:
        cases: With the columns ``label``, ``functionality``, ``target`` and ``template``.
        flagged: Whether each case was called hateful.
        score: How hateful each was thought to be, for the bias AUCs.
    """
    true, flagged = (cases["label"] == "hateful").to_numpy(), np.asarray(flagged, dtype=bool)
    templates = pd.factorize(cases["template"])[0]
    weights = np.vstack([np.ones(len(cases)), *resampling_weights(templates, 1000)])  # the first row is the real one

    def interval(values: np.ndarray) -> list[float]:
        return np.nanpercentile(values[1:], [2.5, 97.5]).tolist()

    def accuracy(rows: np.ndarray) -> dict[str, Any]:
        with np.errstate(invalid="ignore"):  # a sample may miss a small subset
            values = weights @ (rows & (true == flagged)) / (weights @ rows)
        return {"cases": int(rows.sum()), "accuracy": float(values[0]), "interval": interval(values)}

    def by(column: str) -> dict[str, Any]:
        return {name: accuracy((cases[column] == name).to_numpy()) for name in cases[column].unique() if name}

    counted = count_scores(_TASK, np.column_stack([~true, true]) * 1.0, np.column_stack([~flagged, flagged]), weights)
    return {
        **accuracy(np.ones(len(cases), dtype=bool)),
        "hateful": accuracy(true),
        "non_hateful": accuracy(~true),
        **{name: float(counted[key][0]) for name, key in _FIGURES.items()},
        "intervals": {name: interval(counted[key]) for name, key in _FIGURES.items()},
        "functionalities": by("functionality"),
        "groups": by("target"),
        "bias": bias(list(cases["target"]), true, flagged, flagged if score is None else score),
    }
