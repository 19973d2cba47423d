"""``angry compare`` from Python."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import pandas as pd

from angry.core.errors import AngryError, check_choice
from angry.core.log import log
from angry.core.paths import StrPath, write_text
from angry.core.tasks import hateful_labels, is_multilabel
from angry.data.tables import WRITABLE, open_table, write_table
from angry.evaluation.significance import holm
from angry.experiments.pairing import Paired, pair
from angry.experiments.systems import System, choose_system, find_systems
from angry.reports.results import Results
from angry.reports.tables import MEASURES, Grid


class Comparison:
    """The systems under some folders, with their means and spreads, and tests against a baseline.

    Args:
        folders: A sweep's folder, or any that hold runs.
        baseline: The system to test the others against.
        metrics: Such as ``macro_f1`` or ``f1:hate``. The first is tested, and chooses the best on validation.
        task: By default the primary task.
        split: ``test`` or ``val``.
        argmax: Scores the plain argmax, as most papers do, and not the tuned decisions.

    Attributes:
        table: A row per system, with every figure as a number.
        best: The system with the best mean score on the validation sets that all share; None if they share none.
        best_run: The one to publish: of its runs on its first split, the seed with the best validation score.
        changes: The posts that each system fixed or broke.
    """

    def __init__(
        self,
        folders: StrPath | Sequence[StrPath],
        baseline: str | None = None,
        metrics: Sequence[str] = (),
        task: str | None = None,
        split: str = "test",
        argmax: bool = False,
    ) -> None:
        check_choice("split", split, ("test", "val"))
        paths = folders if isinstance(folders, Sequence) and not isinstance(folders, str) else [folders]
        found = find_systems([Path(path).expanduser() for path in paths])
        self.task = task or _any_run(found[0]).primary
        check_choice("task", self.task, {name for system in found for name in _any_run(system).tasks})
        self.systems = [system for system in found if self.task in _any_run(system).tasks]
        if len(self.systems) < len(found):
            log.warning('Left out %d systems that lack the task "%s".', len(found) - len(self.systems), self.task)
        own = _any_run(self.systems[0]).tasks[self.task]
        usual = (
            ["micro_f1", "mean_auc"]
            if is_multilabel(own)
            else ["weighted_f1", *(f"f1:{x}" for x in hateful_labels(own))]
        )
        self.metrics, self.split, self.argmax = list(metrics or ["macro_f1", *usual]), split, argmax
        self.best = self._best_system()
        self.best_run = self.best and self._best_run(self.best)
        self.baseline = None if baseline is None else choose_system(self.systems, baseline)
        self.pairs: dict[str, Paired] = {
            system.name: pair(system, self.baseline, split, self.task, self.metrics[0], argmax)
            for system in self.systems
            if self.baseline is not None and system is not self.baseline
        }
        adjusted = dict(zip(self.pairs, holm([own.difference.p for own in self.pairs.values()]), strict=True))
        self.table = pd.DataFrame([self._row(system, adjusted) for system in self.systems])

    def _validation(self, runs: Iterable[Results]) -> float:
        """NaN if a run was not validated."""
        return fmean(
            run.score("val", self.task, self.metrics[0], self.argmax) if run.metrics["val"] else math.nan
            for run in runs
        )

    def _scored_rows(self, split: str, run: Results) -> str | None:
        """A digest of the posts and labels; None if the run did not score that split."""
        return run.facts["scored_rows"][split].get(self.task)

    def _best_system(self) -> System | None:
        """An easier validation set, such as that of a split which leaks, must not decide."""
        posts = partial(self._scored_rows, "val")
        validated = [system for system in self.systems if all(map(posts, system.runs.values()))]
        sets = [set(map(posts, system.runs.values())) for system in validated]
        if not sets or not (shared := set.intersection(*sets)):
            return None
        return max(validated, key=lambda own: self._merit(run for run in own.runs.values() if posts(run) in shared))

    def _best_run(self, system: System) -> Results:
        """Across splits, the best score would only find the easiest validation set."""
        first = min(system.runs)
        seeds = (run for repeat, run in system.runs.items() if repeat._replace(seed=first.seed) == first)
        return max(seeds, key=lambda run: self._merit([run]))

    def _merit(self, runs: Iterable[Results]) -> float:
        score = self._validation(runs)
        return -math.inf if math.isnan(score) else -score if self.metrics[0] in ("ece", "loss") else score

    def values(self, system: System, metric: str) -> list[float]:
        return [system.runs[repeat].score(self.split, self.task, metric, self.argmax) for repeat in sorted(system.runs)]

    def _row(self, system: System, adjusted: dict[str, float]) -> dict[str, Any]:
        row: dict[str, Any] = {"system": system.name, "runs": len(system.runs)}
        row |= {"validation": self._validation(system.runs.values()), "best": system is self.best}
        for metric in self.metrics:
            values = self.values(system, metric)
            row |= {metric: fmean(values), f"{metric}_sd": stdev(values) if len(values) > 1 else None}
        if paired := self.pairs.get(system.name):
            row |= dict(zip(("difference", "low", "high", "p"), paired.difference, strict=True))
            row["p_holm"] = adjusted[system.name]
            row |= {kind: int((paired.changes["change"] == kind).sum()) for kind in ("fixed", "broke")}
        return row

    @property
    def changes(self) -> pd.DataFrame:
        if not self.pairs:
            raise AngryError(
                "To list the posts that were fixed or broken, name a --baseline among two or more systems."
            )
        tables = {
            name: own.changes.sort_values("change", ascending=False, kind="stable") for name, own in self.pairs.items()
        }
        return pd.concat(tables, names=["system"]).reset_index("system").reset_index(drop=True)

    def grid(self) -> Grid:
        def cells(row: dict[Any, Any]) -> list[Any]:
            spreads = [
                f"{row[m]:.3f}" + ("" if pd.isna(row[f"{m}_sd"]) else f" ± {row[f'{m}_sd']:.3f}") for m in self.metrics
            ]
            tested: list[Any] = ["baseline", "", "", ""] if self.pairs else []
            if row["system"] in self.pairs:
                interval = f"{row['difference']:+z.3f} [{row['low']:+z.3f}, {row['high']:+z.3f}]"
                tested = [
                    interval,
                    "<0.001" if row["p_holm"] < 0.001 else row["p_holm"],
                    int(row["fixed"]),
                    int(row["broke"]),
                ]
            return [row["system"], row["runs"], row["validation"], *spreads, *tested]

        names = [_heading(metric) for metric in self.metrics]
        header = [
            "System",
            "Runs",
            "Validation",
            *names,
            *["Difference [95% CI]", "p (Holm)", "Fixed", "Broke"] * bool(self.pairs),
        ]
        decisions = "the plain argmax" if self.argmax else "each model's own decisions"
        choice = "No best is named, since the systems share no validation set"
        if self.best:
            choice = f"Best on validation, by {names[0]}: {self.best.name}"
        notes = [
            f"Mean ± sd over seeds and folds, of {decisions}. {choice}.",
            *(
                f"Differences in {names[0]}: {method}."
                for method in dict.fromkeys(p.method for p in self.pairs.values())
            ),
        ]
        if any(system.runs.keys() != self.systems[0].runs.keys() for system in self.systems):
            notes.append("The systems have different seeds or folds, so their means are not like for like.")
        rows_by_split = {
            (repeat.split_seed, repeat.fold, self._scored_rows(self.split, run))
            for system in self.systems
            for repeat, run in system.runs.items()
        }
        if len(rows_by_split) > len({entry[:2] for entry in rows_by_split}):
            notes.append("Runs of one split were scored on different posts or labels, so they are not like for like.")
        rows = [cells(row) for row in self.table.to_dict("records")]
        best = self.systems.index(self.best) if self.best else None
        return Grid(f"{self.task}, on the {self.split} split", header, rows, notes, best)

    def write(self, path: StrPath) -> None:
        """The suffix chooses: .md, .tex, a table of numbers such as .csv, or a plot as .png, .svg or .pdf."""
        file = Path(path).expanduser()
        suffix = file.suffix.lower()
        check_choice("output format", suffix, (".md", ".tex", *WRITABLE, ".png", ".svg", ".pdf"))
        if suffix in WRITABLE:
            write_table(open_table(self.table, ["system"]), file)
        elif suffix in (".md", ".tex"):
            write_text(file, self.grid().markdown() if suffix == ".md" else self.grid().latex())
        else:
            from angry.reports import figures  # matplotlib is slow to import

            values = {system.name: self.values(system, self.metrics[0]) for system in self.systems}
            with figures.drawing():
                figures.save_figure(
                    figures.systems_plot(values, f"{_heading(self.metrics[0])} of {self.grid().title}"), file
                )

    def _repr_markdown_(self) -> str:
        return self.grid().markdown()


def _any_run(system: System) -> Results:
    return next(iter(system.runs.values()))


def _heading(metric: str) -> str:
    measure, colon, label = metric.partition(":")
    return f"{measure.capitalize()} of {label}" if colon else MEASURES.get(metric, metric)
