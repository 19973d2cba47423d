"""LightningCLI, taught about run folders and this library's defaults."""

import json
import logging
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import set_parsing_settings
from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.utilities import rank_zero_only

from angry.core.errors import AngryError, check_range
from angry.core.log import log
from angry.core.paths import write_json, write_text
from angry.data import Corpora
from angry.experiments import configs, tracking
from angry.experiments.arguments import config_names, standard_arguments
from angry.experiments.checkpoints import AtomicCheckpoints, KeepBest, Resumable
from angry.experiments.distillation import teach
from angry.experiments.parser import ConfigParser, lightning_errors
from angry.experiments.progress import Progress
from angry.experiments.restoring import build_model, check_same
from angry.experiments.run import conclude, describe_run, test_and_write, train
from angry.experiments.run_folder import RunFolder
from angry.layers.hardware import best_precision
from angry.models import Model
from angry.reports.terminal import show_scores

_TRAINER_DEFAULTS = {"max_epochs": 3, "devices": 1, "log_every_n_steps": 10, "enable_model_summary": False}
_NOT_THE_EXPERIMENT = ("config", "out", "resume", "overwrite", "ckpt_path")
_MAY_CHANGE_ON_RESUME = (
    *("trainer.enable_progress_bar", "trainer.max_time", "trainer.logger"),
    *("checkpoint_minutes", "report", "wandb"),
)
_RUN_FOLDER_VARIABLE = "ANGRY_RUN_FOLDER"


class TrainingCLI(LightningCLI):
    """Runs ``fit``, ``validate`` or ``test``. All three take the same config."""

    model: Model
    datamodule: Corpora

    def __init__(self, command: str, arguments: list[str]) -> None:
        self.command, self.run_name = command, "-".join(config_names(arguments)) or "run"
        if not _is_first_process():
            log.setLevel(logging.WARNING)
        set_parsing_settings(instantiate_subclass_spec_in_any=False)  # or a corpus's options could name any class
        super().__init__(
            Model,
            Corpora,
            subclass_mode_model=True,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=1,
            parser_class=ConfigParser,
            parser_kwargs={"prog": f"angry {command}", "description": f"Lightning's {command}, on a YAML config."},
            args=standard_arguments(arguments),
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )
        self._fit() if command == "fit" else self._score()

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{key}": value for key, value in self.trainer_defaults.items()})
        parser.add_subclass_arguments(Model, "model", fail_untyped=False, skip={"tasks"})
        parser.add_class_arguments(Corpora, "data", fail_untyped=False)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--out", type=str, help="The run folder. By default a new one under runs/.")
        parser.add_argument("--resume", action="store_true", help="Continue the interrupted run in --out.")
        parser.add_argument("--overwrite", action="store_true", help="Replace the run in --out.")
        parser.add_argument("--ckpt_path", type=str, help="A checkpoint; for validate and test, also a saved model.")
        parser.add_argument(
            "--patience", type=int | None, default=3, help="Validations without a gain before stopping."
        )
        parser.add_argument("--checkpoint_minutes", type=float, default=10.0, help="How often to save for --resume.")
        parser.add_argument("--teacher", type=str | None, help="A saved model to distil, as angry distill does.")
        parser.add_argument("--unlabelled", type=list[Any], default=[], help="More posts for the teacher to label.")
        for flag, default, about in (
            ("--report", True, "Write report.html."),
            ("--wandb", False, "Log to Weights & Biases. It is on by itself under wandb agent."),
            ("--wandb_model", False, "With --wandb, also upload the model."),
            ("--wandb_texts", False, "With --wandb, also upload the test posts and their predictions."),
        ):
            parser.add_argument(flag, type=bool, default=default, help=about)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = config = parser.parse_args(args)
        for part in (config.data, config.model.init_args):
            for key, value in list(part.items()):
                part[key] = configs.with_absolute_paths(value, key.rpartition(".")[2])
        for key in ("teacher", "unlabelled"):
            config[key] = configs.with_absolute_paths(config[key], key)
        if config.unlabelled and not config.teacher:
            raise AngryError("Unlabelled posts need a teacher to label them. Use angry distill.")
        config.trainer.precision = config.trainer.precision or best_precision(config.trainer.accelerator)
        check_range("patience", 1 if config.patience is None else config.patience, 1)
        if config.resume and (config.overwrite or config.ckpt_path or not config.out):
            raise AngryError("--resume needs --out RUN, and goes with neither --overwrite nor --ckpt_path.")

    def _set_seed(self) -> None:
        if self.config.seed_everything is False:
            self.config.seed_everything = True  # still random, but recorded, so that the run can be repeated
        check_range("seed_everything", self.config.seed_everything, 0, 2**32 - 1)
        super()._set_seed()

    def _parse_ckpt_path(self) -> None:
        """Lightning would let a checkpoint's settings override flags without a word."""

    def instantiate_classes(self) -> None:
        """Checks what is cheap to check first, and touches no folder."""
        config = self.config
        self.experiment = yaml.safe_load(self.parser.dump(config, skip_unset=False))
        for key in _NOT_THE_EXPERIMENT:
            self.experiment.pop(key, None)
        self.folder = RunFolder(Path(config.out).expanduser()) if config.out else None
        if self.command == "fit" and self.folder:
            self._check_folder(self.folder)
        parts = config.clone()
        parts.model = None
        self.config_init = self.parser.instantiate(parts)
        self.datamodule = self.config_init.data
        self.data_digest = [posts.digest() for posts in self.datamodule.splits.values()]
        resuming = config.resume and self.folder and self.folder.last.is_file()
        if resuming and self.folder and json.loads(self.folder.facts.read_bytes())["data"] != self.data_digest:
            raise AngryError(
                f"The data has changed since the run in {config.out} began. Restore it, or start a new run."
            )
        self.model = build_model(
            self.experiment["model"], self.datamodule.tasks, config.ckpt_path, self.command == "fit"
        )
        if config.ckpt_path:
            self.model.check_held_out(self.datamodule, f"{config.ckpt_path} was")
        if config.teacher and self.command == "fit":
            teach(self.model, self.datamodule, config.teacher, config.unlabelled, config.data.root)

    def _check_folder(self, folder: RunFolder) -> None:
        if _is_first_process():
            folder.check_free(self.config.resume, self.config.overwrite)
        if self.config.overwrite and Path(self.config.ckpt_path or "").resolve().parent == folder.last.parent.resolve():
            raise AngryError("--overwrite would delete the checkpoint in --ckpt_path. Use --resume, or a new --out.")
        if self.config.resume and folder.config.is_file():
            saved = yaml.safe_load(folder.config.read_bytes())
            check_same(saved, self.experiment, f"the run in {folder.path}", _MAY_CHANGE_ON_RESUME)
            if folder.metrics.is_file():
                show_scores("test", json.loads(folder.metrics.read_bytes())["test"])
                print(f"\nThe run in {folder.path} has already finished.")
                raise SystemExit(0)

    def _trainer(self, loggers: list[Any], callbacks: list[Any]) -> Trainer:
        settings = dict(vars(self.config_init.trainer))
        own, plugins = (_as_list(settings[key]) for key in ("callbacks", "plugins"))
        if settings["logger"] is not False:
            settings["logger"] = [*loggers, *_as_list(settings["logger"] is not True and settings["logger"])] or False
        settings["enable_checkpointing"] = any(isinstance(callback, Checkpoint) for callback in [*own, *callbacks])
        if settings["enable_progress_bar"] is not False and not any(isinstance(bar, ProgressBar) for bar in own):
            own.append(Progress())
        settings.update(callbacks=[*own, *callbacks], plugins=[*plugins, AtomicCheckpoints()])
        with lightning_errors():
            return Trainer(**settings)

    def _fit(self) -> None:
        folder = self.folder or self._new_folder()
        try:
            self._fit_into(folder)
        finally:
            if self.folder is None and _is_first_process():
                folder.remove_if_unused()

    def _fit_into(self, folder: RunFolder) -> None:
        config = self.config
        best = KeepBest(folder.best, next(iter(self.model.tasks)), config.patience)
        resumable = Resumable(
            None if config.trainer.enable_checkpointing is False else folder.last, config.checkpoint_minutes
        )
        loggers: list[Any] = [CSVLogger(folder.path, name="logs")]
        run_id = folder.run_id(config.resume)
        if config.wandb or config.wandb_model or config.wandb_texts or tracking.started_by_an_agent():
            loggers.append(tracking.wandb_logger(folder.path, run_id))
        self.trainer = trainer = self._trainer(loggers, [best, resumable])
        facts = {**describe_run(trainer), "id": run_id, "data": self.data_digest}
        checkpoint = folder.last if config.resume and folder.last.is_file() else config.ckpt_path
        with ExitStack() as held, lightning_errors():
            if _is_first_process():
                held.enter_context(folder.claimed(config.resume, config.overwrite, lambda: trainer.global_step > 0))
                write_json(folder.facts, facts)
                write_text(folder.config, yaml.safe_dump(self.experiment, sort_keys=False, allow_unicode=True))
                tracking.start(trainer, self.experiment)
            log.info("Training on %(devices)d x %(hardware)s, with precision %(precision)s.", facts)
            facts |= train(trainer, self.model, self.datamodule, best, resumable, checkpoint)
            if results := test_and_write(trainer, self.model, self.datamodule, folder, facts, config.report):
                conclude(folder, results)
                tracking.finish(trainer, results, config.wandb_model, config.wandb_texts)

    def _new_folder(self) -> RunFolder:
        if _is_first_process():
            os.environ[_RUN_FOLDER_VARIABLE] = str(RunFolder.new(self.run_name).path)
        elif _RUN_FOLDER_VARIABLE not in os.environ:  # only processes that Lightning starts inherit it
            raise AngryError("Under torchrun or SLURM, give --out, so that all processes use one run folder.")
        return RunFolder(Path(os.environ[_RUN_FOLDER_VARIABLE]))

    def _score(self) -> None:
        if not self.config.ckpt_path:
            log.warning("No --ckpt_path was given, so these are the scores of an untrained model.")
        self.trainer = self._trainer([], [])
        with lightning_errors():
            getattr(self.trainer, self.command)(self.model, self.datamodule, verbose=False)
        if self.trainer.is_global_zero:
            show_scores("test" if self.command == "test" else "validation", self.model.scores)


def _is_first_process() -> bool:
    return rank_zero_only.rank == 0  # type: ignore[attr-defined]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []
