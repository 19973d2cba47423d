"""Finding the posts that are copies of one another."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from angry.text.fingerprints import CUT_SHORT


def copies(fingerprints: Sequence[str]) -> np.ndarray:
    """A number per post, equal for copies. A retweet that was cut short joins the posts that it begins."""
    distinct = set(fingerprints)
    roots: dict[str, str] = {}
    if any(key.endswith(CUT_SHORT) for key in distinct):
        prefix = None
        for key in sorted(distinct, key=lambda key: (key.removesuffix(CUT_SHORT), -len(key))):
            if prefix is not None and key.startswith(prefix):
                roots[key] = prefix + CUT_SHORT
            else:
                prefix = key[:-1] if key.endswith(CUT_SHORT) else None
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(roots.get(key, key), len(numbers)) for key in fingerprints], dtype=np.int64)


def clusters(fingerprints: Sequence[str], *groupings: Sequence[str]) -> np.ndarray:
    """A number per post, equal for posts that are linked through copies or a shared, non-empty group."""
    cluster = copies(fingerprints)
    for groups in groupings:
        grouped = np.flatnonzero([group != "" for group in groups])
        group = len(cluster) + pd.factorize(np.array(groups, dtype=object)[grouped])[0]
        links = coo_array((np.ones(len(grouped)), (cluster[grouped], group)), shape=(2 * len(cluster),) * 2)
        cluster = pd.factorize(connected_components(links, directed=False)[1][cluster])[0]
    return cluster
