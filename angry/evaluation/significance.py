"""Paired tests of whether one system scores higher than another."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

_LEVEL = 0.05
_CELLS = 5_000_000  # of bootstrap weights at a time


class Difference(NamedTuple):
    """A mean difference, its 95% confidence interval, and the two-sided p-value of there being none."""

    mean: float
    low: float
    high: float
    p: float


def resampling_weights(clusters: np.ndarray, samples: int, seed: int = 0) -> Iterator[np.ndarray]:
    """Blocks of ``[samples, posts]``: how often each post is drawn when whole clusters are, with replacement."""
    random = np.random.RandomState(seed)
    _, cluster = np.unique(clusters, return_inverse=True)
    count, block = cluster.max() + 1, max(1, _CELLS // len(cluster))
    for start in range(0, samples, block):
        draws = random.randint(count, size=(min(block, samples - start), count))
        yield np.array([np.bincount(drawn, minlength=count) for drawn in draws], dtype=float)[:, cluster]


def paired_bootstrap(
    differences: Sequence[Callable[[np.ndarray], np.ndarray]], posts: int, samples: int = 1000
) -> Difference:
    """A bootstrap over posts and seeds (after Sellam et al. 2022), for runs that share one test set.

    Resampling a few seeds understates their spread, so that part is taken in closed form, with
    Student's t. The two parts join as in Banerjee (1961), which keeps the level with few seeds.

    Args:
        differences: Per seed, the difference in score for each row of a ``[samples, posts]`` of weights.
        posts: The size of the test set.
        samples: How many times the posts are resampled.
    """
    observed = np.array([difference(np.ones((1, posts)))[0] for difference in differences])
    resampled = [
        np.mean([difference(weights) for difference in differences], axis=0)
        for weights in resampling_weights(np.arange(posts), samples)
    ]
    parts = [(np.concatenate(resampled).var(ddof=1), posts - 1)]
    if len(observed) > 1:
        parts.append((observed.var(ddof=1) / len(observed), len(observed) - 1))
    return _difference(observed.mean(), parts)


def corrected_t_test(differences: Sequence[float], test_to_train: float) -> Difference:
    """The corrected resampled t-test (Nadeau and Bengio 2003), for splits whose training sets overlap."""
    values = np.asarray(differences)
    return _difference(values.mean(), [((1 / len(values) + test_to_train) * values.var(ddof=1), len(values) - 1)])


def _difference(mean: float, parts: Sequence[tuple[float, int]]) -> Difference:
    """``parts`` are variances, each with its degrees of freedom."""

    def margin(level: float) -> float:
        return sum(stats.t.isf(level / 2, max(1, freedom)) ** 2 * variance for variance, freedom in parts) ** 0.5

    def excess(log_level: float) -> float:
        return margin(10**log_level) - abs(mean)

    p = 1.0 if excess(-1e-9) >= 0 else 1e-12 if excess(-12) <= 0 else 10 ** optimize.brentq(excess, -12, -1e-9)
    return Difference(float(mean), float(mean - margin(_LEVEL)), float(mean + margin(_LEVEL)), float(p))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction for making several comparisons."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()].tolist()
