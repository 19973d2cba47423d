"""Stratified splits that keep each cluster of posts on one side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from angry.core.errors import AngryError, check_range

SPLITS = ("train", "val", "test")
LEFT_OUT = "left out"


@dataclass(frozen=True)
class Splitting:
    folds: int | None
    fold: int | None
    seed: int
    test_share: float
    val_share: float

    def __post_init__(self) -> None:
        if self.folds is not None:
            check_range("folds", self.folds, 2)
            check_range("fold", self.fold or 0, 0, self.folds - 1)
        elif self.fold is not None:
            raise AngryError("fold needs folds. Add folds: 5, or remove fold.")
        check_range("split_seed", self.seed, 0, 2**32 - 1)
        check_range("test_share", self.test_share, 0.001, 0.9)
        check_range("val_share", self.val_share, 0.001, 0.9)

    def assign(self, given: np.ndarray, cluster: np.ndarray, values: np.ndarray, primary: bool) -> np.ndarray:
        """``train``, ``val``, ``test`` or ``LEFT_OUT`` for each post of one source.

        Args:
            given: The authors' or user's splits. The parts that they lack are taken from training.
            cluster: Equal for posts that must stay together.
            values: The labels to stratify by.
            primary: Whether this source has the primary task. Only that one is cut into folds.
        """
        random = np.random.RandomState(self.seed)  # unlike Generator, its stream is fixed across NumPy versions
        splits = given.copy()
        if primary and self.folds:
            in_fold = deal(cluster, values, [1] * self.folds, random) == (self.fold or 0)
            splits = np.where(in_fold, "test", "train").astype(object)
        splits[(splits == "train") & np.isin(cluster, cluster[splits != "train"])] = LEFT_OUT
        for part, share in (("test", self.test_share), ("val", self.val_share)):
            if part not in splits and not (part == "test" and primary and self.folds):
                train = np.flatnonzero(splits == "train")
                splits[train[deal(cluster[train], values[train], [1 - share, share], random) == 1]] = part
        return splits

    def assign_together(
        self, sources: Sequence[tuple[np.ndarray, np.ndarray, bool]], cluster: np.ndarray
    ) -> np.ndarray:
        """For several sources, each with the arguments of ``assign``. A cluster goes where its first source puts it."""
        settled, parts, start = np.full(len(cluster), "", dtype=object), [], 0
        for given, values, primary in sources:
            own = cluster[start : (start := start + len(given))]
            splits, earlier = self.assign(given, own, values, primary), settled[own]
            given = np.full(len(given), "train") if primary and self.folds else given
            follows = (given == "train") & (earlier != "")
            official = np.isin(earlier, list(set(given) - {"train"}))  # such a set takes in no other posts
            splits[follows] = np.where(official, LEFT_OUT, earlier)[follows]
            for split in SPLITS:
                settled[own[splits == split]] = split
            parts.append(splits)
        splits = np.concatenate(parts)
        splits[(splits == "train") & np.isin(cluster, cluster[(splits == "val") | (splits == "test")])] = LEFT_OUT
        return splits


def deal(cluster: np.ndarray, values: np.ndarray, shares: Sequence[float], random: np.random.RandomState) -> np.ndarray:
    """A part number per post, in proportion to ``shares``, in time linear in the posts.

    A cluster's stratum is its rarest label, which keeps rare labels of multi-label tasks in every
    part. Within a stratum, clusters go in random order to the part that is furthest behind.
    scikit-learn's StratifiedGroupKFold has no multi-label form, and takes minutes on large corpora.
    """
    _, cluster, sizes = np.unique(cluster, return_inverse=True, return_counts=True)
    strata = np.full(len(sizes), values.shape[1] + 1)
    strata[cluster[~np.isnan(values).all(axis=1)]] = values.shape[1]
    present = values == 1
    for rarity, column in reversed(list(enumerate(present.sum(axis=0).argsort(kind="stable")))):
        strata[cluster[present[:, column]]] = rarity
    order = random.permutation(len(sizes))
    parts, part_of = range(len(shares)), np.empty(len(sizes), dtype=int)
    totals = [0] * len(shares)
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        # Clusters big enough to upset the balance go first, while small ones can still restore it.
        big = sizes[members] > sizes[members].sum() / 10
        members = np.concatenate([members[big], members[~big]])
        loads = [0] * len(shares)
        for left, member, size in zip(range(len(members), 0, -1), members, sizes[members].tolist(), strict=True):
            empty = [part for part in parts if loads[part] == 0] if left <= len(shares) else []
            candidates = empty if left <= len(empty) else parts
            part = min(candidates, key=lambda part: ((loads[part] + size / 2) / shares[part], totals[part]))
            part_of[member] = part
            loads[part] += size
            totals[part] += size
    return part_of[cluster]
