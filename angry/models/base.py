"""What every model can do, however it is trained: validate, test, predict, save and load."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from lightning import Callback, LightningModule
from torch import Tensor

from angry.core import PREDICTION_BATCH
from angry.core.batch import Batch, Rows, TrainingData
from angry.core.errors import AngryError, check_choice
from angry.core.log import log
from angry.core.paths import StrPath
from angry.core.tasks import Task
from angry.evaluation.explanation import Explanations
from angry.layers.base import text_readers
from angry.layers.hardware import has_bf16
from angry.layers.network import Network
from angry.layers.quantized import is_quantized
from angry.models import hub, storage
from angry.models.classes import importing_allowed
from angry.models.deciding import Decider, DecisionSpec
from angry.models.evaluating import Scored, join
from angry.models.explaining import explain
from angry.models.losses import TaskLoss
from angry.models.predicting import as_posts, run_network
from angry.models.targets import aligned_targets
from angry.text.fingerprints import recognise, remember

PRECISIONS = ("auto", "fp32", "bf16")


class Model(LightningModule):
    """A network and its tasks. A subclass calls ``self.save_hyperparameters()`` in its constructor.

    Args:
        tasks: ``data.tasks``.
        network: A plain ``torch.nn.Module`` from raw posts to each task's logits.
        decisions: What decisions are tuned for on validation, for all tasks or per task: ``macro_f1``;
            ``argmax`` for no tuning; or a ``label`` with its ``precision``, ``recall`` or ``cost_ratio``.
        temperature_scaling: Whether probabilities are calibrated on validation.
        only_if: Per task, the labels of earlier tasks, as ``task.label``, without which it gives no decision.

    Attributes:
        scored: Each task's predictions from the latest validation or test pass.
        scores: Each task's scores from that pass.
        seen: Hashes of the training and validation posts.
        card: The model card, in Markdown, that its run wrote.
        precision: What a pretrained encoder multiplies in under ``predict``. ``auto`` is ``bf16`` where
            the device has it, and otherwise ``fp32``.
    """

    def __init__(
        self,
        tasks: dict[str, Task],
        network: Network,
        decisions: DecisionSpec = "macro_f1",
        temperature_scaling: bool = True,
        only_if: dict[str, str | list[str]] | None = None,
    ) -> None:
        super().__init__()
        self.tasks: dict[str, Task] = storage.plain(tasks)
        self.network = network
        self.decider = Decider(self.tasks, decisions, temperature_scaling, only_if or {})
        self.named_tasks = dict(self.decider.named_tasks)  # per option, to check against the data's tasks
        self.seen = np.empty(0, dtype=np.int64)
        self.card, self.precision = "", "auto"
        self.scored: dict[str, Scored] = {}
        self.scores: dict[str, dict[str, Any]] = {}
        self._pieces: list[tuple[str, Scored]] = []

    def forward(self, texts: Sequence[str], rows: Rows | None = None) -> dict[str, Tensor]:
        return self.network(texts, rows)

    def predict(self, texts: Iterable[str] | str, batch_size: int = PREDICTION_BATCH) -> pd.DataFrame:
        """One row per text, in order.

        Per task: the column ``<task>``, the decision, and a column ``<task>.<label>`` per
        probability. Then the flags ``empty`` and ``truncated``. A Series keeps its index.
        """
        posts = as_posts(texts)
        check_choice("precision", self.precision, PRECISIONS)
        in_bf16 = self.precision == "bf16" or (self.precision == "auto" and has_bf16(self.device.type))
        logits, _, truncated = run_network(self.network, self.tasks, posts, batch_size, in_bf16)
        empty = np.array([not text.strip() for text in posts], dtype=bool)
        table = pd.DataFrame(self.decider.columns(logits) | {"empty": empty, "truncated": truncated})
        return table.set_index(texts.index) if isinstance(texts, pd.Series) else table

    def explain(
        self, texts: Iterable[str] | str, gold: Mapping[str, Any] | None = None, samples: int = 10
    ) -> Explanations:
        """Per post and task: the decision, the words that drove it, and the gate. A notebook shows it inline.

        Args:
            texts: A post, or several.
            gold: Per task, each post's true label (a list for a multi-label task, None if unknown).
            samples: Orders of the words to average over. More is steadier and slower.
        """
        return explain(self, as_posts(texts), gold or {}, samples)

    def trained_on(self, texts: Iterable[str], split: str = "train") -> np.ndarray:
        """Which posts, or copies of them, were among the training posts; or, for ``val``, the validation posts."""
        return recognise(as_posts(texts), split, self.seen)

    def check_held_out(self, data: TrainingData, subject: str) -> None:
        """For a model that another is built on. ``subject`` starts the message."""
        # Openings alone could match posts that the split rightly told apart.
        if leaked := int(recognise(data.held_out_texts(), "train", self.seen, by_opening=False).sum()):
            raise AngryError(
                f"{subject} trained on {leaked:,} of the validation and test posts. "
                "Use the corpora, fold and split_seed of that training; or angry evaluate, which leaves them out."
            )

    def adapt(self, texts: Sequence[str]) -> None:
        """Fits vocabularies to the training posts. ``Trainer.fit`` calls it; in your own loop, call it first."""
        readers = text_readers(self)
        for reader in readers:
            reader.adapt(texts)
        self.seen = np.union1d(self.seen, remember(texts, "train"))
        if cut := sum(map(any, zip(*(reader.truncated(texts) for reader in readers), strict=True))):
            log.info("%s of %s training posts are too long, and are truncated.", f"{cut:,}", f"{len(texts):,}")

    def save(self, folder: StrPath) -> None:
        """Writes a self-contained folder that ``angry.load`` opens. An earlier model there is replaced."""
        if self._trainer is None or self._trainer.is_global_zero:
            storage.save(self, folder)

    def push_to_hub(self, repository: str, private: bool = True) -> str:
        """Uploads the model and its card, and returns the address. No post is uploaded."""
        with TemporaryDirectory() as scratch:
            storage.save(self, Path(scratch, "model"))
            return hub.upload(Path(scratch, "model"), repository, private)

    @classmethod
    def load(
        cls, source: StrPath, device: str | None = None, trust_code: bool = False, precision: str = "auto"
    ) -> Self:
        check_choice("precision", precision, PRECISIONS)
        model = storage.load(source, cls, trust_code)
        model.precision = precision
        if is_quantized(model):
            if device not in (None, "cpu"):
                raise AngryError(f"{source} is in int8, which runs on the CPU. For {device}, use the original model.")
            device = "cpu"
        try:
            return model.to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
        except (RuntimeError, AssertionError) as error:
            raise AngryError(f'Cannot run on the device "{device}": {error}. Try "cpu".') from error

    @classmethod
    def load_from_checkpoint(cls, *args: Any, trust_code: bool = False, **kwargs: Any) -> Self:
        """As Lightning's, but it imports no class that the checkpoint names, unless ``trust_code`` is set."""
        with importing_allowed(trust_code):
            return super().load_from_checkpoint(*args, **kwargs)

    def configure_callbacks(self) -> Sequence[Callback]:
        # The one hook before callbacks are set up. Weight averaging copies the model there, at its final size.
        if self.trainer.state.fn != "fit":
            return []
        self.train()  # Lightning keeps the mode that it finds, and a loaded model is in eval mode
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, TrainingData):
            return self.prepare_training(None)
        for option, names in self.named_tasks.items():
            for name in names:
                check_choice(f"task in {option}", name, dict.fromkeys([*self.tasks, *data.all_task_names]))
        self.seen = np.union1d(self.seen, remember(data.held_out_texts(["val"]), "val"))
        return self.prepare_training(data.training_posts().texts)

    def prepare_training(self, texts: Sequence[str] | None) -> Sequence[Callback]:
        """Returns the callbacks that training needs. ``texts`` is None where the Trainer got bare loaders."""
        if texts is not None:
            self.adapt(texts)
        return []

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        self.decider.tuning, self.card = {}, ""  # both were of the weights as they stood

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hyper_parameters"] = storage.plain(dict(self.hparams))  # classes would need pickle
        checkpoint["model"] = storage.describe(self)
        checkpoint["seen"] = torch.from_numpy(self.seen)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint["hyper_parameters"].get("tasks") or self.tasks
        theirs, ours = ([(name, task["labels"]) for name, task in tasks.items()] for tasks in (saved, self.tasks))
        if theirs != ours:
            raise AngryError(
                f"The checkpoint has the tasks and labels {dict(theirs)}, and this model has {dict(ours)}. "
                "Build the model with load_from_checkpoint, which matches labels by name."
            )
        self.decider.tuning = checkpoint["model"]["tuning"]
        self.seen = np.union1d(self.seen, checkpoint["seen"].cpu().numpy())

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
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            self.calibrate()

    def on_test_epoch_end(self) -> None:
        self._score_split("test")

    def calibrate(self) -> None:
        """Fits temperatures and offsets to the latest validation pass. ``Trainer.fit`` calls it after each."""
        for name, scored in self.scored.items():
            self.decider.fit(name, scored.gold, scored.logits)
        self.scores = {name: self._score_task(name, scored) for name, scored in self.scored.items()}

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
        figures = self.decider.scores(name, scored.gold, scored.logits)
        figures["loss"] = TaskLoss(self.tasks[name])(*map(torch.from_numpy, (scored.logits, scored.gold))).item()
        if not np.isnan(scored.gates).any():
            figures["gate"] = float(scored.gates.mean())
        return figures
