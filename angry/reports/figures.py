"""Charts from arrays. They use no pyplot, so they need no screen and leave a notebook's state alone."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from angry.core.errors import AngryError
from angry.core.paths import replacing
from angry.evaluation.calibration import Reliability

PICTURES = (".png", ".svg", ".pdf")
_STYLE = {
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
_MOST_LABELS = 30


@contextmanager
def drawing() -> Iterator[None]:
    """Goes around making and saving figures."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|constrained_layout not applied")
        yield


def _canvas(width: float = 4.6, height: float = 3.2, columns: int = 1) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(ncols=columns)


def _short(labels: Sequence[Any]) -> list[str]:
    # A legend leaves out labels that start with an underscore.
    return [(" " if str(label).startswith("_") else "") + str(label)[:60] for label in labels]


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120, metadata={"Software": None})
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in PICTURES:
        raise AngryError(f"Cannot draw into {path.name}. Its name must end in one of: {' '.join(PICTURES)}")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=200)


def curves(series: Mapping[str, pd.Series], title: str) -> Figure:
    """Long series are averaged down to about 50 points."""
    figure, axes = _canvas()
    for name, values in zip(_short(list(series)), series.values(), strict=True):
        points = values.dropna().reset_index()
        points = points.groupby(points.index // max(1, math.ceil(len(points) / 50))).mean()
        axes.plot(*points.to_numpy().T, marker="o" if len(points) < 15 else None, markersize=3, label=name)
    axes.set(title=title, xlabel="Step")
    axes.legend()
    return figure


def heatmap(counts: np.ndarray, shares: np.ndarray, rows: Sequence[str], columns: Sequence[str], **text: str) -> Figure:
    """Coloured by ``shares``; each cell shows its entry of ``counts``."""
    rows, columns = rows[:_MOST_LABELS], columns[:_MOST_LABELS]
    figure, axes = _canvas(max(4.6, 1.8 + 0.38 * len(columns)), max(3.2, 1.5 + 0.3 * len(rows)))
    axes.imshow(shares[: len(rows), : len(columns)], cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in np.ndindex(len(rows), len(columns)):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(columns)), _short(columns), rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), _short(rows))
    axes.set(**text)
    return figure


def confusion(gold: np.ndarray, chosen: np.ndarray, labels: Sequence[str]) -> Figure:
    counts = (gold == 1).T.astype(int) @ chosen.astype(int)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return heatmap(counts, shares, labels, labels, title="Confusion matrix", xlabel="Predicted", ylabel="Gold")


def precision_recall(gold: np.ndarray, probabilities: np.ndarray, chosen: np.ndarray, labels: Sequence[str]) -> Figure:
    from sklearn.metrics import precision_recall_curve  # slow to import

    figure, axes = _canvas(5.4 if len(labels) > 4 else 4.6)
    for column in np.sort((gold == 1).sum(axis=0).argsort(kind="stable")[::-1][:10]):  # there are ten colours
        known = ~np.isnan(gold[:, column])
        true, flagged = gold[known, column] == 1, chosen[known, column]
        if true.any():
            precision, recall, _ = precision_recall_curve(true, probabilities[known, column])
            (line,) = axes.step(recall, precision, where="post", label=_short(labels)[column], linewidth=1)
            if flagged.any():
                axes.plot(flagged[true].mean(), true[flagged].mean(), "o", color=line.get_color())
    axes.set(title="Precision and recall; dots are the decisions", xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
    if axes.lines:
        axes.legend(**({"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(labels) > 4 else {}))
    return figure


def reliability_plot(bins: Reliability) -> Figure:
    figure, axes = _canvas()
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.7)
    axes.scatter(bins.confidence, bins.frequency, s=8 + 200 * bins.counts / bins.counts.max(), alpha=0.7)
    axes.set(title=f"Reliability; calibration error {bins.error:.3f}", xlabel="Confidence", ylabel="Share right")
    return figure


def histograms(values: Mapping[str, np.ndarray], title: str, measure: str) -> Figure:
    figure, axes = _canvas()
    edges = np.histogram_bin_edges(np.concatenate(list(values.values())), 40)
    for name, own in zip(_short(list(values)), values.values(), strict=True):
        axes.hist(own, edges, alpha=0.6, label=name)
    axes.set(title=title, xlabel=measure, ylabel="Posts")
    axes.legend()
    return figure


def corpus_overview(counts: Mapping[str, int], lengths: np.ndarray, title: str) -> Figure:
    figure, (labels, words) = _canvas(9, max(3.2, 1 + 0.22 * min(len(counts), _MOST_LABELS)), columns=2)
    shown = sorted(counts.items(), key=lambda item: item[1])[-_MOST_LABELS:]
    labels.bar_label(labels.barh(_short([name for name, _ in shown]), [count for _, count in shown]), fmt="{:,.0f}")
    labels.set(title=title, xlabel="Posts")
    longest = max(1, int(np.percentile(lengths, 99)))
    words.hist(np.minimum(lengths, longest), np.arange(0, longest + 2, 1 + longest // 60))
    words.set(title="Lengths", xlabel="Words; the longest 1% are in the last bar", ylabel="Posts")
    return figure


def systems_plot(values: Mapping[str, Sequence[float]], measure: str) -> Figure:
    """Each run as a dot, and each system's mean and standard deviation."""
    figure, axes = _canvas(7, 1 + 0.35 * len(values))
    for row, own in enumerate(values.values()):
        axes.plot(own, [row] * len(own), "o", color="grey", alpha=0.5, markersize=4)
        spread = np.std(own, ddof=1) if len(own) > 1 else None
        axes.errorbar(np.mean(own), row, xerr=spread, fmt="D", color="C0", capsize=3)
    axes.set_yticks(range(len(values)), _short(list(values)))
    axes.set(xlabel=measure, ylim=(len(values) - 0.5, -0.5))
    return figure
