"""Times AngryBERT and its peers side by side on the same posts, and prints every ratio. Run it on an idle machine."""

import argparse
import multiprocessing
import os
import resource
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import ours
import peers
import torch
from workload import Workload, prepare

from angry.layers.hardware import best_precision, device_name
from angry.reports.tables import Grid

Contender = Callable[[Workload], float]
_HUGE_PAGES = os.environ.get("THP_MEM_ALLOC_ENABLE", "0")


def comparisons(device: str) -> dict[str, tuple[dict[str, Contender], dict[str, Contender]]]:
    """Per kind of work: the peers, and ours. "Raw text" skips our normaliser, which shortens tweets."""
    bf16 = best_precision(device) == "bf16-mixed"
    grouped = {"Trainer, fp32, grouped by length": partial(peers.trainer, grouped=True)}
    stock = {"stock Trainer, fp32": partial(ours.stock_trainer, precision="32-true")}
    stock["stock Trainer, fp32, raw text"] = partial(ours.stock_trainer, precision="32-true", normalizer="none")
    if bf16:
        grouped["Trainer, bf16, grouped by length"] = partial(peers.trainer, grouped=True, bf16=True)
        stock["stock Trainer, bf16"] = partial(ours.stock_trainer, precision="bf16-mixed")
        stock["stock Trainer, bf16, raw text"] = partial(ours.stock_trainer, precision="bf16-mixed", normalizer="none")
    defaults = {"Trainer, defaults": partial(peers.trainer, grouped=False)}
    int8 = {"export --int8": partial(ours.predict, int8=True)}
    int8["export --int8, raw text"] = partial(ours.predict, int8=True, normalizer="none")
    return {
        "training": (defaults | grouped, {f"angry fit, {'bf16' if bf16 else 'fp32'}": ours.angry_fit} | stock),
        "prediction": (
            {"pipeline, defaults": peers.pipeline},
            {
                "predict": ours.predict,
                "angry predict": ours.angry_predict,
                "predict, raw text": partial(ours.predict, normalizer="none"),
            },
        ),
        "student": ({"its teacher": ours.predict}, {"student": ours.student}),
        **({"int8": ({"ONNX Runtime, int8": peers.onnx_runtime_int8}, int8)} if device == "cpu" else {}),
    }


def _measure(contender: Contender, work: Workload) -> tuple[float, float]:
    seconds = contender(work)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return len(work.texts) / seconds, (torch.cuda.max_memory_allocated() if work.device == "cuda" else resident) / 1e9


def measure(name: str, contender: Contender, work: Workload) -> tuple[float, float]:
    """Posts per second and peak memory, in a process of its own. Tuned peers get our huge pages too."""
    os.environ["THP_MEM_ALLOC_ENABLE"] = "0" if name.endswith("defaults") else _HUGE_PAGES
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (contender, work))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["training", "prediction", "student", "int8"])
    parser.add_argument("--corpus", default="davidson", help="a known corpus; sample_hate needs no download")
    parser.add_argument("--batches", type=int, default=12, help="of 32 posts; use a few hundred on a GPU")
    parser.add_argument("--repeats", type=int, default=1, help="rounds of all contenders; the median counts")
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
    parser.add_argument(
        "--random-weights", action="store_true", help="build BERT-base from its config, with no download"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        encoder = None if options.random_weights else options.encoder
        work = prepare(options.corpus, options.batches, encoder, options.device, Path(scratch))
        print(f"{len(work.texts)} posts of {options.corpus}; {device_name(torch.device(options.device))}")
        for kind, (theirs, own) in comparisons(options.device).items():
            if options.only and kind not in options.only:
                continue
            rounds = [
                {name: measure(name, run, work) for name, run in (theirs | own).items()} for _ in range(options.repeats)
            ]
            speed, memory = ({name: median(r[name][n] for r in rounds) for name in rounds[0]} for n in range(2))
            rows = [
                [name, f"{speed[name]:.1f}", f"{memory[name]:.1f}" if kind == "training" else ""]
                + [f"{speed[name] / speed[peer]:.2f}" * (name in own) for peer in theirs]
                for name in speed
            ]
            print(
                Grid(
                    "", [kind.title(), "Posts/s", "Peak GB", *(f"Ratio to {peer}" for peer in theirs)], rows
                ).markdown(),
                flush=True,
            )


if __name__ == "__main__":
    main()
