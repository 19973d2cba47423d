"""What would leak or mislead: copies, conflicting labels, and overlap between splits and corpora."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from angry.core.predictions import label_names
from angry.data.collection import Collection
from angry.data.splits import SPLITS


@dataclass
class Audit:
    """
    Attributes:
        duplicates: Per corpus: its posts, those that have a copy in it, and the groups that these form.
        conflicts: Per task: the groups of copies whose labels differ, and their posts.
        overlaps: Per pair of corpora, or of one corpus's official splits: the posts of each with a copy in the other.
        rows: Every post that has a copy, with copies side by side.
    """

    duplicates: pd.DataFrame
    conflicts: pd.DataFrame
    overlaps: pd.DataFrame
    rows: pd.DataFrame


def audit(collection: Collection, tasks: Iterable[str]) -> Audit:
    """``tasks`` are those whose labels are compared."""
    copy, sources = collection.copies, collection.sources
    repeated = np.flatnonzero(np.bincount(copy)[copy] > 1)
    repeated = repeated[copy[repeated].argsort(kind="stable")]
    names = np.repeat([source.name for source in sources], [len(source.texts) for source in sources])
    splits = np.concatenate([source.splits for source in sources])
    rows = pd.DataFrame({"copy": pd.factorize(copy[repeated])[0] + 1, "corpus": names[repeated], "conflict": False})
    rows["id"], rows["text"] = ([values[row] for row in repeated] for values in (collection.ids, collection.texts))

    conflicts = []
    for task in tasks:
        labels = collection.read_labels(task)
        values = pd.DataFrame(labels.values[repeated]).groupby(copy[repeated])
        differing = (values.transform("max") > values.transform("min")).any(axis=1) & labels.labelled[repeated]
        conflicts.append((task, rows["copy"][differing].nunique(), int(differing.sum())))
        rows["conflict"] |= differing
        chosen = labels.values[repeated] == 1
        rows[f"label: {task}"] = label_names({"kind": "multilabel", "labels": labels.names, "shares": []}, chosen)

    duplicates = []
    pairs: list[tuple[tuple[str, np.ndarray], ...]] = []
    for source, span in zip(sources, collection.spans, strict=True):
        sizes = np.bincount(copy[span])
        duplicates.append((source.name, len(source.texts), int(sizes[sizes > 1].sum()), int((sizes > 1).sum())))
        parts = [(f"{source.name} {split}", copy[span][splits[span] == split]) for split in SPLITS]
        pairs += combinations([part for part in parts if len(part[1])], 2)
    pairs += combinations([(s.name, copy[span]) for s, span in zip(sources, collection.spans, strict=True)], 2)
    overlaps = [(a, b, int(np.isin(x, y).sum()), int(np.isin(y, x).sum())) for (a, x), (b, y) in pairs]
    return Audit(
        pd.DataFrame(duplicates, columns=["Corpus", "Posts", "Duplicates", "In groups"]),
        pd.DataFrame(conflicts, columns=["Task", "Groups with conflicting labels", "Their posts"]),
        pd.DataFrame(overlaps, columns=["First", "Second", "Overlap in first", "Overlap in second"]),
        rows,
    )
