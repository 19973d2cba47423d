"""Finding config files, and settling a parsed config so that it reruns from anywhere."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from angry.core.errors import AngryError, did_you_mean, listing
from angry.core.paths import shipped
from angry.data.specs import PATH_OPTIONS

_PATH_KEYS = {*PATH_OPTIONS, "root", "encoder", "vectors", "members", "teacher"}


def find_config(name: str, within: str = "") -> Path:
    """A file, or the name of one in ``configs/``, with or without its folder there, ``within`` first."""
    folder = shipped("configs")
    short = name.removeprefix("configs/").removesuffix(".yaml")
    files = sorted(folder.rglob("*.yaml"), key=lambda path: (path.parent != folder / within, path))
    names = {path.relative_to(folder).with_suffix("").as_posix(): path for path in files}
    by_last_part = (path for path in files if path.stem == short)
    for path in (Path(name).expanduser(), *by_last_part, names.get(short)):
        if path and path.is_file():
            return path
    hint = did_you_mean(short, [*names, *(path.stem for path in files)]) or f" Shipped ones: {listing(names, 8)}"
    raise AngryError(f'No config "{name}": it is neither a file nor a shipped config.{hint}')


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise AngryError(f"{path} is not valid YAML: {' '.join(str(error).split())[:300]}") from error
    if not isinstance(content, dict):
        raise AngryError(f"{path} holds no settings. It needs lines of the form key: value.")
    return content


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
