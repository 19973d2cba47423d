"""What every model can do, however it is trained: validate, test, predict, save and load."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from lightning import LightningModule
from torch import Tensor

from angry.core.batch import Batch, Rows
from angry.core.cells import as_text
from angry.core.errors import AngryError, check_range
from angry.core.paths import StrPath
from angry.core.predictions import prediction_columns
from angry.core.tasks import Task, is_multilabel
from angry.evaluation.metrics import scores
from angry.layers.base import text_sources
from angry.layers.network import Network
from angry.models import storage
from angry.models.evaluating import Scored, join
from angry.models.losses import TaskLoss
from angry.models.targets import aligned_targets

_CHARACTERS_PER_POST = 160  # a batch of long posts holds fewer of them


class Model(LightningModule):
    """A network and its tasks. A subclass calls ``self.save_hyperparameters()`` in its constructor.

    Attributes:
        network: A plain ``torch.nn.Module`` from raw posts to logits.
        scored: Each task's predictions from the latest validation or test pass.
        scores: Each task's scores from that pass.
    """

    def __init__(self, tasks: dict[str, Task], network: Network) -> None:
        super().__init__()
        self.tasks: dict[str, Task] = storage.plain(tasks)
        self.network = network
        self.scored: dict[str, Scored] = {}
        self.scores: dict[str, dict[str, Any]] = {}
        self._pieces: list[tuple[str, Scored]] = []

    def forward(self, texts: Sequence[str], rows: Rows | None = None) -> dict[str, Tensor]:
        return self.network(texts, rows)

    def probabilities(self, task: str, logits: np.ndarray) -> np.ndarray:
        values = torch.from_numpy(logits)
        return (values.sigmoid() if is_multilabel(self.tasks[task]) else values.softmax(dim=-1)).numpy()

    def predict(self, texts: Iterable[str] | str, batch_size: int = 64) -> pd.DataFrame:
        """One row per text, in order.

        Per task: the column ``<task>``, the decision, and a column ``<task>.<label>`` per
        probability. Then the flags ``empty`` and ``truncated``. A Series keeps its index.
        """
        check_range("batch_size", batch_size, 1)
        if isinstance(texts, pd.DataFrame | Mapping) or hasattr(texts, "column_names"):
            raise AngryError('predict takes posts, not a whole table. Pass one column, such as table["text"].')
        posts = [as_text(text) for text in ([texts] if isinstance(texts, str) else texts)]
        distinct = sorted(dict.fromkeys(posts), key=len)  # similar lengths pad least in the word branches
        logits = {name: np.empty((len(distinct), len(task["labels"])), np.float32) for name, task in self.tasks.items()}
        truncated = np.zeros(len(distinct), dtype=bool)
        with self._predicting():
            for part in _batches(distinct, batch_size):
                for name, values in self(distinct[part]).items():
                    logits[name][part] = values.float().cpu().numpy()
                for source in text_sources(self):
                    truncated[part] |= source.truncated(distinct[part])
        place = {text: row for row, text in enumerate(distinct)}
        order = [place[text] for text in posts]
        columns = [
            prediction_columns(name, task, self.probabilities(name, logits[name][order]))
            for name, task in self.tasks.items()
        ]
        empty = np.array([not text.strip() for text in posts], dtype=bool)
        table = pd.concat(columns, axis=1).assign(empty=empty, truncated=truncated[order])
        return table.set_index(texts.index) if isinstance(texts, pd.Series) else table

    @contextmanager
    def _predicting(self) -> Iterator[None]:
        modes = [(layer, layer.training) for layer in self.modules()]
        self.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            for layer, training in modes:
                layer.training = training

    def save(self, folder: StrPath) -> None:
        """Writes a self-contained folder that ``angry.load`` opens. An earlier model there is replaced."""
        if self._trainer is None or self._trainer.is_global_zero:
            storage.save(self, self.hparams, folder)

    @classmethod
    def load(cls, source: StrPath, device: str | None = None, trust_code: bool = False) -> Self:
        model = storage.load(source, cls, trust_code)
        try:
            return model.to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
        except (RuntimeError, AssertionError) as error:
            raise AngryError(f'Cannot run on the device "{device}": {error}. Try "cpu".') from error

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch  # it holds raw text; each encoder moves its own tokens

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hyper_parameters"] = storage.plain(dict(self.hparams))  # classes would need pickle
        checkpoint["model"] = storage.describe(self, self.hparams)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint["hyper_parameters"].get("tasks", self.tasks)
        theirs, ours = ([(name, task["labels"]) for name, task in tasks.items()] for tasks in (saved, self.tasks))
        if theirs != ours:
            raise AngryError(
                f"The checkpoint has the tasks and labels {dict(theirs)}, and this model has {dict(ours)}. "
                "Build the model with load_from_checkpoint, which matches labels by name."
            )

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if not batch.targets:  # a device's part of a last, short batch
            return
        gold = aligned_targets(batch, self.tasks)
        logits = self(batch.texts, batch.rows)
        gates = self.network.gates()
        for name, rows in batch.rows.items():
            gate = gates[name].cpu().numpy() if name in gates else np.full(len(rows), np.nan)
            piece = Scored(batch.positions[list(rows)], gold[name], logits[name].float().cpu().numpy(), gate)
            self._pieces.append((name, piece))

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def on_validation_epoch_start(self) -> None:
        self._pieces = []

    def on_test_epoch_start(self) -> None:
        self._pieces = []

    def on_validation_epoch_end(self) -> None:
        self._score_split("val")

    def on_test_epoch_end(self) -> None:
        self._score_split("test")

    def _score_split(self, split: str) -> None:
        joined = join(self._pieces, self.trainer.world_size)
        self.scored = {name: joined[name] for name in self.tasks if name in joined}
        self.scores = {name: self._score_task(name, scored) for name, scored in self.scored.items()}
        for name, figures in self.scores.items():
            for measure, value in figures.items():
                if isinstance(value, float):
                    shown = measure == "macro_f1" and name == next(iter(self.tasks))
                    self.log(f"{split}/{name}/{measure}", value, prog_bar=shown, sync_dist=True)

    def _score_task(self, name: str, scored: Scored) -> dict[str, Any]:
        if not np.isfinite(scored.logits).all():
            raise AngryError(f'Training diverged: the scores of task "{name}" are not numbers. Lower lr and head_lr.')
        task = self.tasks[name]
        figures = scores(task, scored.gold, self.probabilities(name, scored.logits))
        figures["loss"] = TaskLoss(task)(torch.from_numpy(scored.logits), torch.from_numpy(scored.gold)).item()
        if not np.isnan(scored.gates).any():
            figures["gate"] = float(scored.gates.mean())
        return figures


def _batches(by_length: Sequence[str], batch_size: int) -> Iterator[slice]:
    start = 0
    while start < len(by_length):
        longest = len(by_length[min(start + batch_size, len(by_length)) - 1])
        size = min(batch_size, max(8, batch_size * _CHARACTERS_PER_POST // max(1, longest)))
        yield slice(start, start + size)
        start += size
