"""How the time and peak memory of angry predict and angry audit grow with a file."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from shell import in_a_shell

from angry.data.collection import Collection
from angry.reports.tables import Grid


def write_posts(path: Path, corpus: str, rows: int) -> None:
    """Each joins the halves of two real posts, so that few repeat; one in twenty is then a retweet of another."""
    posts, random = [text.split() for text in Collection({"posts": corpus}).texts], np.random.RandomState(0)
    pairs = ((posts[a], posts[b]) for a, b in random.randint(len(posts), size=(rows, 2)))
    texts = [" ".join(first[: len(first) // 2] + second[len(second) // 2 :]) for first, second in pairs]
    texts[::20] = [f"RT @someone: {text}" for text in texts[1::20]]
    pd.DataFrame({"text": texts, "label": random.randint(3, size=rows)}).to_csv(path, index_label="id")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a small model, such as a CNN's run folder")
    parser.add_argument("--corpus", default="davidson")
    options = parser.parse_args()
    rows = []
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "posts.csv")
        for command, count in (("predict", 100_000), ("predict", 1_000_000), ("audit", 160_000), ("audit", 1_600_000)):
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_posts, file, options.corpus, count).result()
            arguments = [options.model, file, "--output", Path(scratch, "out.csv")] if command == "predict" else [file]
            rows.append(
                [f"angry {command}", count, *(f"{figure:,.0f}" for figure in in_a_shell([command, *arguments]))]
            )
    print(Grid("", ["Command", "Rows", "Seconds", "Peak MB"], rows).markdown())


if __name__ == "__main__":
    main()
