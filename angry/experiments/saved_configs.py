"""The config that a run or its checkpoint brings along, which may be a stranger's."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from angry.core.errors import AngryError
from angry.core.paths import is_run
from angry.experiments.configs import read_yaml

_NAME_A_CHOICE_OR_CLASS = {"fusion", "strategy", "accelerator", "profiler"}
_NAME_A_CLASS_OR_FILE = {"class_path", "shared", "private", "callbacks", "plugins", "logger", "config"}


def saved_config(flags: Mapping[str, str | None]) -> list[str]:
    """Without ``--config``, a run that is resumed or scored again brings its own."""
    out, checkpoint = flags.get("--out"), flags.get("--ckpt_path")
    if out and "--resume" in flags:
        if is_run(Path(out)):
            return [str(Path(out, "config.yaml"))]
        if not any(flag.startswith("--data") for flag in flags):
            raise AngryError(f"There is no run in {out} to resume. Check the path, or give --config to start one.")
    for folder in [Path(checkpoint), *Path(checkpoint).parents[:2]] if checkpoint else []:
        if is_run(folder):
            config = folder / "config.yaml"
            for name in _outside_code(read_yaml(config), []):
                raise AngryError(
                    f"The run's config names {name}, and importing that runs its code. "
                    f"If you trust it, add --config {config}"
                )
            return [str(config)]
    return []


def _outside_code(value: Any, keys: list[str]) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _outside_code(inner, [*keys, *re.findall(r"\w+", str(key))])
    elif isinstance(value, list):
        for inner in value:
            yield from _outside_code(inner, keys)
    elif isinstance(value, str) and keys[:1] != ["data"] and not re.fullmatch(r"angry\.(models|layers)\.\w+", value):
        is_section = keys in (["model"], ["trainer"])  # as text, it would be parsed, or read as a file
        is_choice = value.isidentifier() and bool(_NAME_A_CHOICE_OR_CLASS.intersection(keys[-1:]))
        if is_section or (not is_choice and (_NAME_A_CHOICE_OR_CLASS | _NAME_A_CLASS_OR_FILE).intersection(keys)):
            yield value
