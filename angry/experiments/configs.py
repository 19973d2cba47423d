"""Finding config files, and settling a parsed config so that it reruns from anywhere."""

import argparse
import ast
import json
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from angry.core.errors import AngryError, did_you_mean, listing
from angry.core.paths import shipped
from angry.data.specs import PATH_OPTIONS, Spec

_PATH_KEYS = {*PATH_OPTIONS, "root", "encoder", "vectors", "members"}


def find_config(name: str) -> Path:
    """A file, or the name of one in ``configs/``."""
    folder = shipped("configs")
    short = name.removeprefix("configs/").removesuffix(".yaml")
    for path in (Path(name).expanduser(), folder / f"{short}.yaml"):
        if path.is_file():
            return path
    names = sorted(path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.yaml"))
    hint = did_you_mean(short, names) or f" The shipped ones are: {listing(names, 8)}"
    raise AngryError(f'No config "{name}": it is neither a file nor a shipped config.{hint}')


def with_saved_config(arguments: list[str]) -> list[str]:
    """Without ``--config``, a run that is resumed or scored again brings its own."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flags in (["--config", "-c"], ["--out"], ["--ckpt_path"]):
        parser.add_argument(*flags, nargs="?")
    given = parser.parse_known_args(arguments)[0]
    folders = [Path(given.out)] if given.out and "--resume" in arguments else []
    if given.ckpt_path:
        folders += [Path(given.ckpt_path), *Path(given.ckpt_path).parents[:2]]
    saved = [folder / "config.yaml" for folder in folders if (folder / "run.json").is_file()]
    return arguments if given.config or not saved else [f"--config={saved[0]}", *arguments]


def standard_arguments(arguments: list[str]) -> list[str]:
    """Replaces config names with paths, and the Python literals that a W&B agent passes with JSON."""
    standard = []
    remaining = iter(arguments)
    for argument in remaining:
        flag, equals, value = argument.partition("=")
        if flag in ("--config", "-c"):
            standard.append(f"--config={find_config(value if equals else next(remaining, '')).resolve()}")
        elif flag.startswith("--") and equals:
            standard.append(f"{flag}={_as_json(value)}")
        else:
            standard.append(_as_json(argument))
    return standard


def _as_json(value: str) -> str:
    if value == "None" or value.startswith(("[", "{")):
        try:
            return json.dumps(ast.literal_eval(value))
        except (ValueError, SyntaxError, TypeError):
            pass  # YAML, such as [emotion, target]
    return value


def nested_overrides(options: Mapping[str, Any]) -> dict[str, Any]:
    """jsonargparse stores ``--data.corpora.target.path=x`` under the key ``target.path``."""
    nested = dict(options)
    corpus_options = {option.name for option in fields(Spec)}
    for key in options:
        task, dot, inner = str(key).partition(".")
        if dot and (task in nested or inner.partition(".")[0] in corpus_options):
            value = nested.pop(key)
            entry = nested.get(task, {})
            if isinstance(entry, list):
                raise AngryError(f'"{task}" merges several corpora. Override its whole list.')
            entry = {"corpus": entry} if isinstance(entry, str) and inner != "path" else entry
            nested[task] = nested_overrides({**(entry if isinstance(entry, Mapping) else {}), inner: value})
    return nested


def with_absolute_paths(value: Any, key: str = "") -> Any:
    if isinstance(value, Mapping):
        return {name: with_absolute_paths(item, name if key != "corpora" else "") for name, item in value.items()}
    if isinstance(value, list):
        return [with_absolute_paths(item, key) for item in value]
    if key in _PATH_KEYS and isinstance(value, str) and (key, value) != ("vectors", "encoder"):
        path = Path(value).expanduser()
        return str(path.absolute()) if value and path.exists() else value
    return value


def differences(first: Any, second: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The dotted keys at which two configs differ, with both values."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        for name in {**first, **second}:
            yield from differences(first.get(name), second.get(name), f"{key}.{name}" if key else str(name))
    elif first != second:
        yield key, first, second
