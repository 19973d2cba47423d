"""What ``angry data`` prints."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from angry.core.errors import check_choice
from angry.core.paths import data_root
from angry.data.collection import Collection
from angry.data.known import KNOWN
from angry.data.known.folder import Folder, NotDownloaded
from angry.data.known.hatecheck import LANGUAGES, suite
from angry.data.splits import SPLITS
from angry.reports.tables import Grid
from angry.reports.terminal import show


def list_corpora(root: str | None) -> None:
    def state(name: str) -> str:
        source = KNOWN[name].source
        if name.startswith("sample_"):
            return "built in"
        if source.downloads and source.obtain:
            return "ids only; bring the text"
        return "downloads itself" if source.downloads else "ask its authors"

    present = {name: Folder(corpus.source, data_root(root)).find("*") is not None for name, corpus in KNOWN.items()}
    rows = [[name, corpus.about, state(name), "yes" * present[name]] for name, corpus in KNOWN.items()]
    note = f"Corpora go under {data_root(root)}. For counts, credit and terms: angry data show CORPUS"
    show(Grid("", ["Corpus", "Labels", "Source", "Has files"], rows, [note]))


def show_corpus(spec: Mapping[str, Any], root: str | None, plot: Path | None) -> None:
    if name := spec.get("corpus"):
        check_choice("corpus", name, KNOWN)
        source = KNOWN[name].source
        print(f"{name}: {KNOWN[name].about}.\nCredit: {source.credit}\nTerms: {source.terms}", flush=True)
    collection = Collection({"task": spec}, root, may_download=False)
    labels, (posts,) = collection.read_labels("task"), collection.sources
    splits = [split for split in SPLITS if split in posts.splits]
    parts = {split: posts.splits == split for split in splits if len(splits) > 1} | {"all": slice(None)}
    marks = {**dict(zip(labels.names, labels.values.T == 1, strict=True)), "(labelled)": labels.labelled}
    rows: list[list[Any]] = [
        [label, *(int(own[part].sum()) for part in parts.values())] for label, own in marks.items()
    ]
    rows.append(["(rows)", *(len(posts.splits[part]) for part in parts.values())])
    largest = max(row[-1] for row in rows[:-2])
    bars = ["█" * round(24 * row[-1] / max(1, largest)) for row in rows[:-2]] + ["", ""]
    lengths = np.array([len(text.split()) for text in posts.texts])[labels.labelled]
    quartiles = np.percentile(lengths, [25, 50, 75, 100]).astype(int)
    note = "Words per post: quartiles {}, {} and {}; longest {}.".format(*quartiles)
    show(Grid(posts.name, ["Label", *parts, ""], [[*row, bar] for row, bar in zip(rows, bars, strict=True)], [note]))
    if plot:
        from angry.reports import figures  # matplotlib is slow to import

        counts = {str(row[0]): row[-1] for row in rows[:-2]}
        with figures.drawing():
            figures.save_figure(figures.corpus_overview(counts, lengths, posts.name), plot)


def download(names: Sequence[str], root: str | None) -> None:
    """Goes on past a corpus that cannot be had, and then says what is missing. Takes HateCheck's suites too."""
    sources = {f"hatecheck_{language}": suite(language) for language in LANGUAGES}
    sources |= {name: corpus.source for name, corpus in KNOWN.items()}
    for name in names:
        check_choice("corpus", name, sources)
    missing = []
    for name in names:
        folder = Folder(sources[name], data_root(root))
        try:
            print(f"{name}: {len(folder.source.read(folder)):,} rows in {folder.path}")
        except NotDownloaded as error:
            missing.append(f"{name}: {error}")
    if missing:
        raise NotDownloaded("\n".join(missing))
