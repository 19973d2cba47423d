"""Whether explanations are faithful: deleting the top words should hurt a prediction more than deleting others."""

import argparse

import numpy as np

import angry
from angry.reports.results import Results
from angry.reports.tables import Grid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run folder")
    parser.add_argument("--posts", type=int, default=60)
    parser.add_argument("--words", type=int, default=2, help="how many to delete")
    options = parser.parse_args()
    results, model, random = Results(options.run), angry.load(options.run), np.random.RandomState(0)
    task, texts = results.primary, results.predictions("test", results.primary).table["text"]
    texts = texts[texts.str.split().str.len() >= 3 * options.words].sample(options.posts, random_state=0)
    drops = []
    for explanation in model.explain(texts):
        reason, words = explanation.tasks[task], explanation.words
        orders = [np.argsort(reason.weights)[::-1], *(random.permutation(len(words)) for _ in range(5))]
        shortened = [" ".join(words[place] for place in sorted(order[options.words :])) for order in orders]
        top, *others = reason.probability - model.predict(shortened)[f"{task}.{reason.label}"]
        drops.append([top, np.mean(others)])
    rows = zip(["The top-attributed", "Random"], np.mean(drops, axis=0).tolist(), strict=True)
    print(Grid("", [f"{options.words} words deleted", "Mean drop in the predicted probability"], list(rows)).markdown())


if __name__ == "__main__":
    main()
