"""Where the time goes: the share of matrix products, and their speed beside the machine's best."""

import argparse
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ours
import torch
from lightning import Callback
from torch.profiler import profile
from workload import Workload, prepare

from angry.layers.hardware import best_precision
from angry.layers.quantized import Int8Linear, quantize_rows
from angry.reports.tables import Grid

_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "onednn::qlinear_pointwise")


class _Profiled(Callback):
    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        if trainer.global_step == 1:  # the first step allocates the optimiser's state
            self.profile = profile(record_shapes=True, with_flops=True)
            self.profile.start()
            self.start = time.perf_counter()

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        if trainer.is_last_batch:
            self.seconds = time.perf_counter() - self.start
            self.profile.stop()


def _peak(kind: str) -> float:
    """Billions of operations per second on one large product."""
    layer, inputs = torch.nn.Linear(768, 3072), torch.randn(2048, 768)
    layer, arguments = (Int8Linear(layer), [inputs, quantize_rows(inputs)]) if kind == "int8" else (layer, [inputs])
    with torch.no_grad(), torch.autocast("cpu", enabled=kind == "bf16-mixed"), profile() as timed:
        for _ in range(10):
            layer(*arguments)
    return (
        2
        * 2048
        * 768
        * 3072
        / min(event.self_cpu_time_total for event in timed.events() if event.name in _PRODUCTS)
        / 1e3
    )


def _row(name: str, timed: Any, seconds: float, kind: str) -> list[str]:
    times, operations = Counter[str](), 0
    for event in timed.events():
        times["products" if event.name in _PRODUCTS else event.name] += event.self_cpu_time_total
        if event.name == _PRODUCTS[-1]:
            (rows, width), outputs = event.input_shapes[0], event.input_shapes[4][0]
            operations += 2 * rows * width * outputs
        elif event.name in _PRODUCTS:
            operations += event.flops
    products = times.pop("products")
    rest = ", ".join(f"{op.removeprefix('aten::')} {spent / seconds / 1e6:.0%}" for op, spent in times.most_common(5))
    return [name, f"{products / seconds / 1e6:.0%}", f"{operations / products / 1e3:.0f}", f"{_peak(kind):.0f}", rest]


def _prediction(name: str, work: Workload, int8: bool) -> list[str]:
    model = ours.three_task_model(work, int8)
    model.predict("a post to warm up on")
    with profile(record_shapes=True, with_flops=True) as timed:
        start = time.perf_counter()
        model.predict(work.shuffled)
        seconds = time.perf_counter() - start
    return _row(name, timed, seconds, "int8" if int8 else "32-true")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=6)
    options, precision, watch = parser.parse_args(), best_precision("cpu"), _Profiled()
    with TemporaryDirectory() as scratch:
        work = prepare("davidson", options.batches, "google-bert/bert-base-uncased", "cpu", Path(scratch))
        ours.stock_trainer(work, precision, callbacks=[watch])
        rows = [_row(f"Training, {precision}", watch.profile, watch.seconds, precision)]
        rows += [_prediction("Prediction", work, False), _prediction("Prediction, int8", work, True)]
    print(Grid("", ["Work", "Time in products", "Their GOP/s", "Best GOP/s", "Next largest"], rows).markdown())


if __name__ == "__main__":
    main()
