"""Times commands on inputs that nothing was tuned to: from a shell, and in a Python that has its imports done."""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from gradio_client import Client, handle_file
from shell import in_a_shell
from timing import now

from angry import cli
from angry.core.paths import data_root
from angry.data.collection import Collection
from angry.reports.tables import Grid
from angry.text.vectors import load_vectors

POST = "Some people will complain about anything at all"


def commands(folder: Path) -> dict[str, list[str]]:
    """``OUT`` stands for a new path."""

    def table(corpus: str, rows: int) -> str:
        texts = islice(cycle(Collection({"posts": corpus}).texts), rows)
        path = folder / f"{corpus}.csv"  # numbered, since a repeated post is scored once
        pd.DataFrame({"text": [f"{text} {number}" for number, text in enumerate(texts)]}).to_csv(path, index=False)
        return str(path)

    run, small = str(folder / "run"), str(folder / "small")
    return {
        "--help": ["--help"],
        "predict, one post": ["predict", run, POST],
        "predict, 500 Jigsaw comments": ["predict", run, table("jigsaw", 500), "-o", "OUT.xlsx"],
        "predict, 1,000 Spanish tweets": ["predict", run, table("hateval_es", 1000), "-o", "OUT.csv"],
        "predict, 100,000 posts, the small model": ["predict", small, table("goemotions", 100_000), "-o", "OUT.csv"],
        "evaluate, 860 posts": ["evaluate", run, "olid", "--map", "hate=offensive", "neither=not_offensive"],
        "hatecheck, 3,745 Spanish cases, the small model": ["hatecheck", f"{small}/model", "--language=es"],
        "explain, one post": ["explain", run, POST],
        "report": ["report", run],
        "calibrate": ["calibrate", run, "--recall=0.8", "-o", "OUT"],
        "compare, with a paired test": ["compare", run, small, "--baseline", run],
        "ensemble": ["ensemble", run, small, "-o", "OUT"],
        "export": ["export", run, "-o", "OUT"],
        "export --int8": ["export", run, "--int8", "-o", "OUT"],
        "data show, 54,263 posts": ["data", "show", "goemotions"],
        "audit, 61,226 posts": ["audit", "goemotions", "jigsaw"],
        "fit, CNN, one epoch of 4,500 Spanish tweets": [
            *("fit", "--model=CNN", "--model.vectors=encoder", "--data.corpora={hate: hateval_es}"),
            *("--model.encoder=sentence-transformers/all-MiniLM-L6-v2", "--trainer.max_epochs=1", "--out=OUT"),
        ],
        "distill, one epoch": ["distill", run, "--trainer.max_epochs=1", "--out=OUT"],
        "sweep, two runs of the quickstart": ["sweep", "quickstart", "--count=2", "--out=OUT"],
    }


def in_python(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        cli.main(arguments)


def seconds_to_serve(run: Path, table: Path) -> dict[str, float]:
    command, start = [sys.executable, "-m", "angry", "serve", run], now()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = Client(server.stdout.readline().split()[-1], verbose=False, analytics_enabled=False)
            ready = now()
            client.predict(POST, api_name="/explain")
            explained = now()
            client.predict(handle_file(table), "", "", api_name="/score")
            return {"starting": ready - start, "one post": explained - ready, "an upload": now() - explained}
        finally:
            server.terminate()


def seconds_to_open_vectors(folder: Path) -> float:
    words = [f"word{number}" for number in range(400_000)]
    torch.save((words, {}, torch.randn(len(words), 300), 300), folder / "vectors.pt")
    load_vectors(str(folder / "vectors.pt"))
    start = now()
    load_vectors(str(folder / "vectors.pt")).subset(words[::20])
    return now() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a run on Davidson")
    parser.add_argument("small", help="a run of a word-level model on the same fold")
    options, rows = parser.parse_args(), []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["ANGRY_DATA"], os.environ["ANGRY_CACHE"] = str(data_root()), scratch
        for name in ("run", "small"):
            shutil.copytree(getattr(options, name), folder / name, ignore=shutil.ignore_patterns("checkpoints"))
        in_python(["predict", str(folder / "run"), "a post to warm up on"])
        for number, (name, arguments) in enumerate(commands(folder).items()):
            rows.append([name])
            for way in (in_a_shell, in_python):
                start = now()
                way([part.replace("OUT", str(folder / f"{way.__name__}-{number}")) for part in arguments])
                rows[-1].append(f"{now() - start:.2f}")
        served = seconds_to_serve(folder / "run", folder / "jigsaw.csv")
        rows += [[f"serve, {name}", f"{seconds:.2f}", ""] for name, seconds in served.items()]
        rows.append(["400,000 cached vectors opened, and 20,000 read", "", f"{seconds_to_open_vectors(folder):.2f}"])
    print(Grid("", ["Command", "Seconds in a shell", "In Python"], rows).markdown())


if __name__ == "__main__":
    main()
