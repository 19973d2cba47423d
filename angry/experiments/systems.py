"""Sorting a folder's runs into systems: runs that differ only in their seed, fold or split."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from angry.core.errors import AngryError, listing
from angry.core.log import log
from angry.core.paths import is_finished
from angry.reports.results import Results

# Settings that say where or how loudly a run works, and not what it learns.
_INCIDENTAL = (
    *("seed_everything", "data.fold", "data.split_seed", "data.root", "checkpoint_minutes", "report"),
    *("wandb", "wandb_model", "wandb_texts", "model.cosine_every"),
    *(f"trainer.{key}" for key in ("logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing")),
    *(f"trainer.{key}" for key in ("log_every_n_steps", "default_root_dir", "profiler", "num_sanity_val_steps")),
    "trainer.accelerator",
)


class Repeat(NamedTuple):
    split_seed: int
    fold: int
    seed: int


@dataclass
class System:
    settings: dict[str, Any]
    runs: dict[Repeat, Results]
    name: str = ""


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from _flat(value, prefix if key == "init_args" else f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _settings(run: Results) -> dict[str, Any]:
    settings = {key: value for key, value in _flat(run.config) if key not in _INCIDENTAL}
    settings["data.auxiliary"] = list(run.tasks)[1:]  # "all" has two spellings
    # Each fold has its own teacher or members, and what counts is their settings.
    if settings.get("teacher"):
        settings["teacher"] = _kind_of(settings["teacher"], run)
    if "model.members" in settings:
        settings["model.members"] = [_kind_of(member, run) for member in settings["model.members"]]
    return settings


def _kind_of(source: str, user: Results) -> str:
    if not is_finished(Path(source)) or Path(source).resolve() == user.path.resolve():
        return source
    run = Results(source)
    return f"{run.model_name}-{zlib.crc32(json.dumps(_settings(run), sort_keys=True).encode()) % 16**4:04x}"


def find_systems(folders: Sequence[Path]) -> list[System]:
    files = (
        file for folder in folders for file in folder.rglob("run.json") if not file.parent.name.startswith(".angry-")
    )
    found = sorted({file.parent.resolve(): file.parent for file in files}.values())
    if unfinished := [folder.name for folder in found if not is_finished(folder)]:
        log.warning("Left out, as unfinished: %s.", listing(unfinished, 5))
    if failed := [file.stem for folder in folders for file in folder.rglob("*.failed") if file.stem not in unfinished]:
        log.warning("Left out, as failed: %s.", listing(failed, 5))
    systems: dict[str, System] = {}
    for run in map(Results, filter(is_finished, found)):
        data, settings = run.config["data"], _settings(run)
        repeat = Repeat(data["split_seed"], data["fold"] or 0, run.config["seed_everything"])
        system = systems.setdefault(json.dumps(settings, sort_keys=True, default=str), System(settings, {}))
        if (first := system.runs.setdefault(repeat, run)) is not run:
            log.warning("Left out %s: it repeats %s, with the same seed and split.", run.path, first.path)
    if not systems:
        raise AngryError(f"No finished run is under {listing(folders)}. Give the --out folder of a sweep or a run.")
    _name(list(systems.values()))
    return sorted(systems.values(), key=lambda system: system.name)


def _name(systems: Sequence[System]) -> None:
    """By model where models differ, and by the settings that differ within a model."""
    classes = {system.settings["model.class_path"] for system in systems}
    for system in systems:
        path = system.settings["model.class_path"]
        kin = [other.settings for other in systems if other.settings["model.class_path"] == path]
        keys = [key for key, value in system.settings.items() if any(other.get(key) != value for other in kin)]
        parts = [
            f"{key.removeprefix('data.').removeprefix('model.').removeprefix('trainer.')}={_spelled(system.settings[key])}"
            for key in keys
        ]
        model = path.removeprefix("angry.models.")
        system.name = " ".join([model, *parts] if len(classes) > 1 or not parts else parts)
    names = [system.name for system in systems]
    for place, system in enumerate(systems):
        if names.count(system.name) > 1:  # their settings differ past what a name shows
            system.name += f" #{names[: place + 1].count(system.name)}"


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return "+".join(map(_spelled, value)) or "none"
    if isinstance(value, float):
        return f"{value:.3g}"
    return "none" if value is None else str(value).rpartition("/")[2]


def choose_system(systems: Sequence[System], typed: str) -> System:
    """By its whole name, by some of its words or values, by the folder of one of its runs, or by a part.

    A part may not cut a word, or "BERT" would pick AngryBERT where no BERT was run.
    """
    wanted = set(typed.casefold().replace("[]", "none").replace("data.", "").replace("model.", "").split())

    def words(system: System) -> set[str]:
        own = system.name.casefold().split()
        return {*own, *(word.partition("=")[2] for word in own)}

    for matches in (
        [system for system in systems if system.name == typed],
        [system for system in systems if wanted <= words(system)],
        [
            s
            for s in systems
            if any(typed == run.path.name or Path(typed).resolve() == run.path.resolve() for run in s.runs.values())
        ],
        [system for system in systems if re.search(rf"(?i)(?<![^\W_]){re.escape(typed)}(?![^\W_])", system.name)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise AngryError(f'"{typed}" does not pick out one system. They are: {"; ".join(s.name for s in systems[:30])}')
