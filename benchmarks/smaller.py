"""The speed and primary-task score of a run's model beside its int8 copy, its student or any other."""

import argparse
from statistics import median

from timing import now, prediction_seconds

import angry
from angry.core.predictions import label_mask
from angry.core.tasks import probability_columns
from angry.data.tables.writing import unguarded
from angry.evaluation.metrics import scores
from angry.reports.results import Results
from angry.reports.tables import Grid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder, whose test posts are scored")
    parser.add_argument("others", nargs="+", metavar="MODEL")
    options = parser.parse_args()
    results, rows = Results(options.run), []
    name, stored = results.primary, results.predictions("test", results.primary)
    task, texts = results.tasks[name], list(stored.table["text"].map(unguarded))
    for source in (options.run, *options.others):
        model, tables, latencies = angry.load(source), [], []
        seconds = prediction_seconds(lambda posts: tables.append(model.predict(posts)), texts, passes=1)  # noqa: B023
        for text in texts[:200]:
            start = now()
            model.predict(f"{text} again")  # changed, so that no cache knows it
            latencies.append(now() - start)
        figures = scores(
            task,
            stored.gold,
            tables[-1][probability_columns(name, task)].to_numpy(),
            label_mask(task, tables[-1][name]),
        )
        rows.append([source, round(len(texts) / seconds), f"{1000 * median(latencies):.1f}", figures["macro_f1"]])
    print(Grid("", ["Model", "Posts/s", "One post, ms", "Macro F1"], rows).markdown())


if __name__ == "__main__":
    main()
