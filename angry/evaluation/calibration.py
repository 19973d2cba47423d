"""From logits to probabilities that mean what they say."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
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


def recalibrated(logits: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Probabilities after fitting a scale and a bias per class to these posts' classes.

    A temperature alone cannot undo a lean towards one class, as class weights or soft labels leave.
    """
    by_class = np.ascontiguousarray(logits.T)  # sums over a few classes are much faster this way round
    own, counts = logits[np.arange(len(true)), true].sum(), np.bincount(true, minlength=len(by_class))

    def logs(weights: np.ndarray) -> np.ndarray:
        return log_softmax(weights[0] * by_class + weights[1:, None], axis=0)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logged, biases = logs(weights), weights[1:]
        chances = np.exp(logged)
        # A unit normal prior keeps the bias of a class with few posts small.
        loss = biases @ biases / 2 - logged[true, np.arange(len(true))].sum()
        return loss, np.append((chances * by_class).sum() - own, chances.sum(axis=1) - counts + biases)

    start = np.append(1.0, np.zeros(len(by_class)))
    return np.exp(logs(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x)).T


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
