"""Learning curves of the fast path in bf16, and of Hugging Face's own forward pass in fp32, on the same batches."""

import argparse
from typing import Any
from unittest.mock import patch

import angry  # noqa: F401  # isort: skip  (before torch, so that huge pages are on)

import numpy as np
from lightning import Callback, Trainer, seed_everything
from torch import nn

from angry.data import Corpora
from angry.models import BERT
from angry.reports.tables import Grid

_PARTS = 5


class _Losses(Callback):
    def __init__(self) -> None:
        self.values: list[float] = []

    def on_train_batch_end(self, trainer: Any, model: Any, outputs: Any, *_: Any) -> None:
        self.values.append(outputs["loss"].item())


def _row(precision: Any, encoder: str) -> list[str]:
    """Without dropout, which the two paths would draw differently."""
    seed_everything(1, verbose=False)
    data = Corpora({"hate": {"corpus": "davidson"}}, batch_size=32)
    model, losses = BERT(data.tasks, encoder, lr=1e-4), _Losses()
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0
    quiet: Any = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(devices=1, max_epochs=1, precision=precision, callbacks=[losses], **quiet)
    trainer.fit(model, data)
    means = [f"{part.mean():.4f}" for part in np.array_split(losses.values, _PARTS)]
    return [*means, f"{trainer.callback_metrics['val/hate/macro_f1']:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    encoder = parser.parse_args().encoder
    fast = ["Fast, bf16", *_row("bf16-mixed", encoder)]
    with patch("angry.layers.families.covers", return_value=False):
        plain = ["Plain, fp32", *_row("32-true", encoder)]
    columns = ["Path", *(f"Loss, part {part + 1}" for part in range(_PARTS)), "Validation macro-F1"]
    print(Grid("", columns, [plain, fast]).markdown())


if __name__ == "__main__":
    main()
