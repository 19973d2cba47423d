"""Tables of scores, ready for the terminal, a page, Markdown or LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

MEASURES = {
    "posts": "Posts",
    "accuracy": "Accuracy",
    **{
        f"{average}_{measure}": f"{average.title()} {name}"
        for average in ("macro", "weighted")
        for measure, name in (("precision", "precision"), ("recall", "recall"), ("f1", "F1"))
    },
    "micro_f1": "Micro F1",
    "jaccard": "Jaccard",
    "mean_auc": "Mean column AUC",
    "ece": "Calibration error",
    "gate": "Mean gate",
}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$"},
}


def cell_text(value: Any) -> str:
    """One line, with no control codes."""
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if value is None else str(value))


def escape_markdown(value: Any) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", cell_text(value))


def _escape_latex(value: Any) -> str:
    return "".join(_LATEX.get(character, character) for character in cell_text(value))


@dataclass
class Grid:
    """The first column names the rows. ``bold`` is a row to stress; ``notes`` go under the table."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: list[str] = field(default_factory=list)
    bold: int | None = None

    def _cells(self, escape: Any, stress: str) -> list[list[str]]:
        cells = [[escape(value) for value in row] for row in (self.header, *self.rows)]
        if self.bold is not None:
            cells[self.bold + 1][0] = stress % cells[self.bold + 1][0]
        return cells

    def markdown(self) -> str:
        header, *rows = self._cells(escape_markdown, "**%s**")
        lines = [f"| {' | '.join(row)} |" for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows)]
        return "\n\n".join(["\n".join(lines), *map(escape_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        header, *rows = (" & ".join(row) + r" \\" for row in self._cells(_escape_latex, r"\textbf{%s}"))
        start = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        notes = [f"% {cell_text(note)}" for note in (self.title, *self.notes, r"Needs \usepackage{booktabs}.")]
        return "\n".join([*notes, start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def summary(title: str, scores: Mapping[str, Mapping[str, Any]]) -> Grid:
    """A column per task."""
    rows = [[name, *(figures.get(measure) for figures in scores.values())] for measure, name in MEASURES.items()]
    for measure in ("macro_f1", "weighted_f1"):
        rows.append([f"{MEASURES[measure]}, plain argmax", *(own["argmax"][measure] for own in scores.values())])
    return Grid(title, ["", *scores], [row for row in rows if set(row[1:]) != {None}])


def classes(task: str, figures: Mapping[str, Any]) -> Grid:
    rows = [
        [label, *own.values(), figures["argmax"]["per_class"][label]["f1"]]
        for label, own in figures["per_class"].items()
    ]
    return Grid(f"Classes of {task}", ["", "Precision", "Recall", "F1", "Posts", "F1, plain argmax"], rows)


def bias_grid(groups: Mapping[str, Mapping[str, Any]]) -> Grid:
    header = ["Group", "Posts", "False positive rate", "False negative rate", "Subgroup AUC", "BPSN AUC", "BNSP AUC"]
    return Grid("Bias", header, [[name, *figures.values()] for name, figures in groups.items()])


def hatecheck_grids(result: Mapping[str, Any]) -> list[Grid]:
    """The headline beside published systems first; then the parts."""

    def span(interval: Sequence[float]) -> str:
        return f"{interval[0]:.3f} to {interval[1]:.3f}"

    def parts(title: str, kind: str, own: Mapping[str, Any]) -> Grid:
        rows = [[name, part["cases"], part["accuracy"], span(part["interval"])] for name, part in own.items()]
        return Grid(title, [kind, "Cases", "Accuracy", "95% interval"], rows)

    ours = {**result, **{part: result[part]["accuracy"] for part in ("hateful", "non_hateful")}}
    always = {"accuracy": result["hateful"]["cases"] / result["cases"], "hateful": 1.0, "non_hateful": 0.0}
    systems = {"This model": ours, **result["published"], "Always hateful": always}
    headline = Grid(
        f"HateCheck ({result['language']})",
        ["", "Accuracy", "Hateful", "Non-hateful", "Macro F1"],
        [[name, *map(own.get, ("accuracy", "hateful", "non_hateful", "macro_f1"))] for name, own in systems.items()],
        [
            f"Counted as hateful: {', '.join(result['hateful_labels'])}. "
            f"{result['cases_in_training']:,} of the {result['cases']:,} cases occur in the training data.",
            f"Data: {result['credit']}",
        ],
        bold=0,
    )
    names = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
    hateful = [[name, result[key], span(result["intervals"][key])] for key, name in names.items()]
    overall = {"All": result, "Hateful": result["hateful"], "Non-hateful": result["non_hateful"]}
    return [
        headline,
        parts("Accuracy, with templates resampled", "", overall),
        Grid("The hateful class", ["", "Score", "95% interval"], hateful),
        parts("By functionality", "Functionality", result["functionalities"]),
        parts("By target group", "Group", result["groups"]),
        bias_grid(result["bias"]),
    ]
