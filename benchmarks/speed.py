"""Times AngryBERT and its peers side by side on the same posts, and prints every ratio. Run it on an idle machine."""

import argparse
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
from turns import take_turns
from workload import Workload, prepare

from angry.layers.hardware import best_precision, device_name
from angry.reports.tables import Grid

Contender = Callable[[Workload], float]
Comparison = tuple[str, Contender, dict[str, Contender]]  # the peer's name, the peer, and ours
_KINDS = ("training", "defaults", "fp32", "prediction", "student", "int8")
_KERNEL_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
_OUR_SETTINGS = {name: os.environ.get(name, "0") for name in ("THP_MEM_ALLOC_ENABLE", *_KERNEL_CACHES)}


def _with_raw_text(name: str, contender: Callable[..., float]) -> dict[str, Contender]:
    """Raw text skips our normaliser, which shortens tweets."""
    return {name: contender, f"{name}, raw text": partial(contender, normalizer="none")}


def _training(precision: str) -> Comparison:
    own = {"angry fit": partial(ours.angry_fit, precision=precision)}
    own |= _with_raw_text("stock Trainer", partial(ours.stock_trainer, precision=precision))
    peer = partial(peers.trainer, grouped=True, bf16=precision == "bf16-mixed")
    return f"Trainer, {precision}, grouped by length", peer, own


def comparisons(device: str) -> dict[str, Comparison]:
    precision = best_precision(device)
    fit = {"angry fit": partial(ours.angry_fit, precision=precision)}
    predict = _with_raw_text("predict", ours.predict) | {"angry predict": ours.angry_predict}
    kinds = {
        "training": _training(precision),
        "defaults": ("Trainer, defaults", partial(peers.trainer, grouped=False), fit),
        "prediction": ("pipeline, defaults", peers.pipeline, predict),
        "student": ("its teacher", ours.predict, {"student": ours.student}),
    }
    if precision != "32-true":
        kinds["fp32"] = _training("32-true")
    if device == "cpu":
        int8 = _with_raw_text("export --int8", partial(ours.predict, int8=True))
        kinds["int8"] = "ONNX Runtime, int8", peers.onnx_runtime_int8, int8
    return kinds


def _measure(contender: Contender, work: Workload) -> tuple[float, float]:
    seconds = contender(work)
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return len(work.texts) / seconds, (torch.cuda.max_memory_allocated() if work.device == "cuda" else resident) / 1e9


def _settings(contender: Contender, name: str) -> dict[str, str]:
    """Tuned peers get our huge pages. All peers keep PyTorch's larger kernel caches, since their shapes repeat."""
    if getattr(contender, "func", contender).__module__ != peers.__name__:
        return _OUR_SETTINGS
    pages = {"THP_MEM_ALLOC_ENABLE": "0"} if name.endswith("defaults") else {}
    return _OUR_SETTINGS | dict.fromkeys(_KERNEL_CACHES, "1024") | pages


def compare(kind: str, comparison: Comparison, work: Workload, repeats: int) -> Grid:
    """Posts per second, peak memory and the ratio to the peer."""
    peer, theirs, own = comparison
    contenders = {peer: theirs} | own
    jobs = {name: partial(_measure, contender, work) for name, contender in contenders.items()}
    settings = {name: _settings(contender, name) for name, contender in contenders.items()}
    rounds = [take_turns(jobs, settings) for _ in range(repeats)]
    rows = []
    for name in (peer, *own):
        speed, memory = map(median, zip(*(one[name] for one in rounds), strict=True))
        ratios = [one[name][0] / one[peer][0] for one in rounds]
        spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" * (repeats > 1)
        rows.append([name, f"{speed:.1f}", f"{memory:.1f}", f"{median(ratios):.2f}{spread}" * (name in own)])
    return Grid("", [kind.title(), "Posts/s", "Peak GB", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_KINDS, default=_KINDS)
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
        for kind, comparison in comparisons(options.device).items():
            if kind in options.only:
                print(compare(kind, comparison, work, options.repeats).markdown(), flush=True)


if __name__ == "__main__":
    main()
