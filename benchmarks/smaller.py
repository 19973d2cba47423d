"""The speed and primary-task score of a run's model beside its int8 copy, its student or any other."""

import argparse
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from timing import now, prediction_seconds

import angry
from angry.core.predictions import Predictor, label_mask
from angry.core.tasks import probability_columns
from angry.data.tables.writing import unguarded
from angry.evaluation.metrics import scores
from angry.reports.results import Results
from angry.reports.tables import Grid

_LATENCY_SECONDS = 60  # a shared machine's speed drifts, and a short sample would measure only that


def _single_post_seconds(model: Predictor, texts: Sequence[str]) -> list[float]:
    seconds, posts, end = list[float](), cycle(texts), now() + _LATENCY_SECONDS
    while (start := now()) < end:
        model.predict([f"{next(posts)} {len(seconds)}"])  # numbered, so that no cache knows it
        seconds.append(now() - start)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder, whose test posts are scored")
    parser.add_argument("others", nargs="+", metavar="MODEL")
    options = parser.parse_args()
    results, rows = Results(options.run), []
    name, stored = results.primary, results.predictions("test", results.primary)
    task, texts = results.tasks[name], list(stored.table["text"].map(unguarded))
    for source in (options.run, *options.others):
        model, tables = angry.load(source), []
        seconds = prediction_seconds(lambda posts: tables.append(model.predict(posts)), texts, passes=1)  # noqa: B023
        figures = scores(
            task,
            stored.gold,
            tables[-1][probability_columns(name, task)].to_numpy(),
            label_mask(task, tables[-1][name]),
        )
        latencies = np.quantile(_single_post_seconds(model, texts), [0.5, 0.95])
        rows.append([source, round(len(texts) / seconds), *(f"{1000 * x:.1f}" for x in latencies), figures["macro_f1"]])
    print(Grid("", ["Model", "Posts/s", "One post: median, ms", "95th percentile", "Macro F1"], rows).markdown())


if __name__ == "__main__":
    main()
