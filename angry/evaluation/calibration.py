"""From logits to probabilities that mean what they say."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax

from angry.core.tasks import Task, is_multilabel

_TEMPERATURES = (0.1, 10.0)


def probabilities(task: Task, logits: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    scaled = logits.astype(np.float64) / temperature
    return expit(scaled) if is_multilabel(task) else softmax(scaled, axis=1)


def fit_temperature(task: Task, gold: np.ndarray, logits: np.ndarray) -> float:
    """Temperature scaling (Guo et al. 2017): the divisor of the logits with the least cross-entropy."""
    # One doubtful post is imagined, as in Platt's method, or a flawless small set would drive it to zero.
    outcomes = 2 if is_multilabel(task) else gold.shape[1]
    targets = (len(gold) * gold + 1 / outcomes) / (len(gold) + 1)

    def cross_entropy(log_temperature: float) -> float:
        scaled = logits.astype(np.float64) / np.exp(log_temperature)
        if is_multilabel(task):
            return -np.nanmean(targets * log_expit(scaled) + (1 - targets) * log_expit(-scaled))
        return -np.mean(targets * log_softmax(scaled, axis=1))

    return round(float(np.exp(minimize_scalar(cross_entropy, bounds=np.log(_TEMPERATURES)).x)), 4)


class Reliability(NamedTuple):
    """Per non-empty bin of confidence: its mean, the share that came true, and how many it holds."""

    confidence: np.ndarray
    frequency: np.ndarray
    counts: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.abs(self.confidence - self.frequency) @ self.counts / self.counts.sum())


def reliability(task: Task, gold: np.ndarray, predicted: np.ndarray, bins: int = 15) -> Reliability:
    """Of each post's likeliest label, or in a multi-label task of every labelled cell."""
    if is_multilabel(task):
        known = ~np.isnan(gold)
        confidence, true = predicted[known], gold[known]
    else:
        confidence, true = predicted.max(axis=1), gold[np.arange(len(gold)), predicted.argmax(axis=1)]
    _, place, counts = np.unique(np.minimum(confidence * bins // 1, bins - 1), return_inverse=True, return_counts=True)
    return Reliability(np.bincount(place, confidence) / counts, np.bincount(place, true) / counts, counts)
