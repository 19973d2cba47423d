"""``report.html``: one file, with no script and nothing fetched."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from angry.core.paths import write_text
from angry.core.tasks import is_multilabel
from angry.data.tables.writing import unguarded
from angry.evaluation.calibration import reliability
from angry.reports import figures, tables
from angry.reports.clouds import read_mask, word_cloud
from angry.reports.rendering import render
from angry.reports.results import ALL_TASKS, GATE, MASK, Results, Stored, stored_mask

_ERRORS, _CLOUDS = 15, 6


def write_report(results: Results, output: Path | None = None, mask: Path | None = None) -> Path:
    """``mask`` is a picture whose dark shape the word clouds fill."""
    kept = results.path / MASK
    shape = read_mask(mask or kept) if mask or kept.is_file() else None
    if shape is not None and mask and output is None:  # for when the report is next written
        Image.fromarray(shape).save(kept)
    stored = {task: results.predictions("test", task) for task in results.metrics["test"]}
    with figures.drawing():
        page = render(
            "report.html",
            run=results,
            summaries=[
                tables.summary(name, results.metrics[split])
                for split, name in (("test", "Test"), ("val", "Validation"))
            ],
            training=_training(results),
            tasks={task: _task(results, task, own) for task, own in stored.items()},
            across=_across_tasks(results),
            clouds=_clouds(results, stored[results.primary], shape) if stored else {},
            hatecheck=[tables.hatecheck_grids(result) for result in results.hatecheck.values()],
        )
    path = output or results.path / "report.html"
    write_text(path, page)
    return path


def _training(results: Results) -> dict[str, bytes]:
    logged = results.curves()
    logged = logged[logged.index < results.facts["steps"]]  # after that, the best epoch is scored again
    plots = {
        "Training loss": {task: f"train/{task}/loss" for task in results.tasks},
        "Validation loss": {task: f"val/{task}/loss" for task in results.tasks},
        "Validation macro-F1": {task: f"val/{task}/macro_f1" for task in results.tasks},
        "Cosine between tasks' gradients": {name[13:]: name for name in logged if name.startswith("train/cosine/")},
    }
    series = {title: {name: logged[key] for name, key in own.items() if key in logged} for title, own in plots.items()}
    return {title: figures.png(figures.curves(own, title)) for title, own in series.items() if own}


def _task(results: Results, name: str, stored: Stored) -> dict[str, Any]:
    task = results.tasks[name]
    plots = (
        {}
        if is_multilabel(task)
        else {"Confusion matrix": figures.confusion(stored.gold, stored.chosen, task["labels"])}
    )
    plots["Precision and recall"] = figures.precision_recall(
        stored.gold, stored.probabilities, stored.chosen, task["labels"]
    )
    plots["Reliability"] = figures.reliability_plot(reliability(task, stored.gold, stored.probabilities))
    wrong = (stored.chosen != (stored.gold == 1)) & ~np.isnan(stored.gold)
    sureness = np.where(stored.chosen, stored.probabilities, 1 - stored.probabilities if is_multilabel(task) else 0)
    confidence = (sureness * wrong).max(axis=1)
    worst = [row for row in (-confidence).argsort(kind="stable")[:_ERRORS] if wrong[row].any()]
    return {
        "classes": tables.classes(name, results.metrics["test"][name]),
        "plots": {title: figures.png(figure) for title, figure in plots.items()},
        "errors": [
            [*map(unguarded, stored.table.loc[row, ["text", "gold", name]]), float(confidence[row])] for row in worst
        ],
    }


def _across_tasks(results: Results) -> dict[str, bytes]:
    if not (results.path / ALL_TASKS).is_file():
        return {}
    table, primary, plots = results.table(ALL_TASKS), results.primary, {}
    classes = stored_mask(results.tasks[primary], table[primary]).astype(int)
    for name, task in list(results.tasks.items())[1:]:
        shares = classes.T @ stored_mask(task, table[name]) / np.maximum(classes.sum(axis=0), 1)[:, None]
        rows = [
            f"{label} ({count})"
            for label, count in zip(results.tasks[primary]["labels"], classes.sum(axis=0), strict=True)
        ]
        title = f"Predicted {name}, in % of each predicted {primary} class"
        plots[title] = figures.heatmap(
            (100 * shares).round().astype(int), shares, rows, task["labels"], title=title.replace(", ", ",\n", 1)
        )
    if gates := {name: table[GATE + name].to_numpy(float) for name in results.tasks if GATE + name in table}:
        plots["Gates"] = figures.histograms(gates, "Gates", "A post's mean gate; 1 trusts the shared encoder")
    return {title: figures.png(figure) for title, figure in plots.items()}


def _clouds(results: Results, stored: Stored, mask: np.ndarray | None) -> dict[str, bytes]:
    labels = results.tasks[results.primary]["labels"]
    commonest = np.sort((-stored.chosen.sum(axis=0)).argsort(kind="stable")[:_CLOUDS])
    clouds = {labels[column]: word_cloud(stored.table["text"][stored.chosen[:, column]], mask) for column in commonest}
    return {label: cloud for label, cloud in clouds.items() if cloud}
