"""The posts of all tasks in one list, with each task's labels beside them."""

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from angry.core.errors import AngryError
from angry.core.paths import StrPath, data_root
from angry.core.tasks import check_task_names
from angry.data.duplicates import clusters, copies
from angry.data.known.hatecheck import read_suite
from angry.data.known.sources import DYNAHATE
from angry.data.labels import Labels, label_key, read_labels
from angry.data.sources import read_sources
from angry.data.specs import parse_specs
from angry.data.splits import LEFT_OUT, Splitting
from angry.text.fingerprints import fingerprint


class Collection:
    """Reads ``corpora``, as ``Corpora`` takes it.

    Attributes:
        sources: Each file or corpus, once.
        spans: Where each source's posts lie in ``ids`` and ``texts``.
    """

    def __init__(self, corpora: Mapping[str, Any], root: StrPath | None = None, may_download: bool = True) -> None:
        if not isinstance(corpora, Mapping) or not corpora:
            raise AngryError('corpora must map each task to its corpus, such as {"hate": "davidson"}.')
        check_task_names(corpora)
        specs = {task: parse_specs(task, written) for task, written in corpora.items()}
        self.root = data_root(root)
        self.sources = read_sources(specs, self.root, may_download)
        ends = accumulate((len(source.texts) for source in self.sources), initial=0)
        self.spans = [slice(start, end) for start, end in pairwise(ends)]
        self.texts = [text for source in self.sources for text in source.texts]
        self.tasks = list(corpora)
        merged = {task for task, parts in specs.items() if len(parts) > 1}
        self.ids = [
            f"{source.name}:{id}" if merged & source.specs.keys() else id
            for source in self.sources
            for id in source.ids
        ]

    @cached_property
    def labels(self) -> dict[str, Labels]:
        """Per task, fit to train on."""
        return {task: self.read_labels(task, refuse_strays=True) for task in self.tasks}

    def read_labels(self, task: str, refuse_strays: bool = False) -> Labels:
        """With a row for every post."""
        parts = [
            (span, read_labels(source.specs[task], source.cells, source.name, refuse_strays))
            for source, span in zip(self.sources, self.spans, strict=True)
            if task in source.specs
        ]
        if len({part.multilabel for _, part in parts}) > 1:
            raise AngryError(
                f'Task "{task}" merges multi-label and single-label corpora. Reduce the multi-label ones to one '
                'label under "labels", and name the class of the other posts under "otherwise".'
            )
        spellings: dict[str, str] = {}
        for name in (name for _, part in parts for name in part.names):
            spellings.setdefault(label_key(name), name)
        values, votes = np.full((2, len(self.texts), len(spellings)), np.nan, dtype=np.float32)
        for span, part in parts:
            wide = part.widened(list(spellings.values()))
            values[span], votes[span] = wide.values, wide.votes
        return Labels(list(spellings.values()), parts[0][1].multilabel, values, votes)

    @cached_property
    def fingerprints(self) -> list[str]:
        return [fingerprint(text) for text in self.texts]

    @cached_property
    def copies(self) -> np.ndarray:
        """A number per post, equal for copies in any of the sources."""
        return copies(self.fingerprints)

    def split(self, splitting: Splitting) -> np.ndarray:
        """Each post's split. Copies of a post that any task holds out are ``LEFT_OUT`` of training."""
        splits = np.empty(len(self.texts), dtype=object)
        for family in self._families():
            parts = []
            for place in family:
                source, span = self.sources[place], self.spans[place]
                values = self.labels[next(iter(source.specs))].values[span]
                parts.append((source.splits, values, self.tasks[0] in source.specs))
            rows = np.concatenate([np.arange(self.spans[place].start, self.spans[place].stop) for place in family])
            links = [[group for place in family for group in self.sources[place].linked_groups()]]
            if len(family) > 1:
                links.append([row for place in family for row in self.sources[place].linked_rows()])
            splits[rows] = splitting.assign_together(parts, clusters([self.fingerprints[row] for row in rows], *links))
        labelled = np.any([labels.labelled for labels in self.labels.values()], axis=0)
        held_out = labelled & ((splits == "val") | (splits == "test"))
        barred = np.isin(self.copies, self.copies[held_out | self._hatecheck_cases()])
        splits[(splits == "train") & barred] = LEFT_OUT
        return splits

    def _hatecheck_cases(self) -> np.ndarray:
        """Dynahate holds some, and its models are the ones most often tested on HateCheck."""
        uses_dynahate = any(source.origin is DYNAHATE for source in self.sources)
        cases = set(map(fingerprint, read_suite("en", self.root)["text"])) if uses_dynahate else set()
        return np.array([key in cases for key in self.fingerprints], dtype=bool)

    def _families(self) -> list[list[int]]:
        """Sources that share a task or a file, and so one split."""
        related = [
            [a.origin == b.origin or bool(a.specs.keys() & b.specs.keys()) for a in self.sources] for b in self.sources
        ]
        count, family = connected_components(np.array(related), directed=False)
        return [np.flatnonzero(family == number).tolist() for number in range(count)]
