"""Where the time goes: the share of matrix products, and their speed beside the machine's best."""

import argparse
import time
from collections import Counter
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import angry  # noqa: F401  # isort: skip  (before torch, so that huge pages are on)

import ours
import torch
from lightning import Callback
from torch.profiler import profile, record_function
from workload import EPOCHS, Workload, prepare

from angry.layers.hardware import best_precision
from angry.layers.loops import int8 as int8_steps
from angry.layers.products import linear
from angry.layers.quantized import Int8Linear
from angry.reports.tables import Grid

_LINEAR = ("aten::mm", "aten::addmm", "aten::bmm", "onednn::qlinear_pointwise", "mkldnn::_linear_pointwise")
_RECURRENT = ("aten::mkldnn_rnn_layer", "aten::mkldnn_rnn_layer_backward")


def _peak(kind: str) -> float:
    """Billions of operations per second on one large product."""
    layer, inputs = torch.nn.Linear(768, 3072), torch.randn(2048, 768)
    product = partial(linear, Int8Linear(layer) if kind == "int8" else layer, inputs)
    with torch.no_grad(), torch.autocast("cpu", enabled=kind == "bf16-mixed"), profile() as timed:
        for _ in range(10):
            product()
    quickest = min(event.self_cpu_time_total for event in timed.events() if event.name in _LINEAR)
    return 2 * 2048 * 768 * 3072 / quickest / 1e3


def _operations(event: Any) -> int:
    shapes = event.input_shapes
    if event.name in _RECURRENT:  # every step's input and state, times their weights; twice that on the way back
        steps, weights = prod(shapes[0][:2]), prod(shapes[1]) + prod(shapes[2])
        return 2 * steps * weights * (2 if event.name.endswith("backward") else 1)
    if event.name.startswith("aten::"):
        return event.flops
    return 2 * prod(shapes[0]) * shapes[4 if "qlinear" in event.name else 1][0]


class _Tally(Callback):
    """Profiles a step at a time. A longer record would scatter over the heap, and cause page faults of its own."""

    def __init__(self) -> None:
        self.times, self.operations, self.seconds = Counter[str](), 0, 0.0

    def start(self) -> None:
        self.profile = profile(record_shapes=True, with_flops=True)
        self.profile.start()
        self.started = time.perf_counter()

    def stop(self) -> None:
        self.seconds += time.perf_counter() - self.started
        self.profile.stop()
        for event in self.profile.events():
            group = "linear" if event.name in _LINEAR else "recurrent" if event.name in _RECURRENT else event.name
            self.times[group] += event.self_cpu_time_total / 1e6
            self.operations += _operations(event) if group in ("linear", "recurrent") else 0
        del self.profile

    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        if trainer.current_epoch == EPOCHS - 1:
            self.start()

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        if trainer.current_epoch == EPOCHS - 1:
            self.stop()

    def row(self, name: str, kind: str) -> list[str]:
        times, seconds = self.times.copy(), self.seconds
        lstms = times.pop("recurrent", 0)
        products = times.pop("linear") + lstms
        rest = ", ".join(f"{op.removeprefix('aten::')} {spent / seconds:.0%}" for op, spent in times.most_common(5))
        shares = [f"{spent / seconds:.1%}" for spent in (products, lstms)]
        return [name, *shares, f"{self.operations / products / 1e9:.0f}", f"{_peak(kind):.0f}", rest]


def _training(work: Workload, precision: str) -> list[str]:
    ours.stock_trainer(work, precision, callbacks=[tally := _Tally()])
    return tally.row(f"Training, {precision}", precision)


def _prediction(name: str, work: Workload, int8: bool) -> list[str]:
    model, tally = ours.three_task_model(work, int8), _Tally()
    model.predict("a post to warm up on")
    tally.start()
    model.predict(work.shuffled)
    tally.stop()
    return tally.row(name, "int8" if int8 else best_precision("cpu"))


def _name_compiled_steps() -> None:
    """The profiler sees only PyTorch's own operations."""
    for name in ("quantize", "gelu", "add_and_norm"):
        setattr(int8_steps, name, record_function(name)(getattr(int8_steps, name)))
    attention = int8_steps.attention
    int8_steps.attention = lambda width: record_function("attention")(attention(width))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=12)
    options = parser.parse_args()
    _name_compiled_steps()
    with TemporaryDirectory() as scratch:
        work = prepare("davidson", options.batches, "google-bert/bert-base-uncased", "cpu", Path(scratch))
        rows = [_training(work, precision) for precision in dict.fromkeys([best_precision("cpu"), "32-true"])]
        rows += [_prediction("Prediction", work, False), _prediction("Prediction, int8", work, True)]
    print(
        Grid(
            "", ["Work", "Time in products", "Of which LSTMs", "Their GOP/s", "Best GOP/s", "Next largest"], rows
        ).markdown()
    )


if __name__ == "__main__":
    main()
