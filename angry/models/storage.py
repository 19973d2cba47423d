"""The model folder: JSON and safetensors, self-contained and versioned.

``model.json`` holds the class, its arguments and what was tuned on validation. Each ``TextSource``
writes a folder of its own, ``weights.safetensors`` holds all other weights, and
``seen.safetensors`` the hashes of the training and validation posts.
"""

import inspect
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

import angry
from angry.core.errors import AngryError, first_line
from angry.core.paths import StrPath, is_finished, is_run, replacing
from angry.layers.base import TextSource, restoring, source_folders
from angry.models import hub
from angry.models.classes import class_path, find_class, importing_allowed

if TYPE_CHECKING:
    from angry.models.base import Model

FORMAT_VERSION = 1
MANIFEST, _WEIGHTS, _SEEN = "model.json", "weights.safetensors", "seen.safetensors"
CARD = "README.md"
_FILES = (MANIFEST, _WEIGHTS, _SEEN, CARD, ".DS_Store")
M = TypeVar("M", bound="Model")


def describe(model: "Model") -> dict[str, Any]:
    """A model's class, arguments and tuning, as plain data."""
    arguments = model.hparams
    if "tasks" not in arguments:
        raise AngryError(f"{type(model).__name__} cannot be saved. Call self.save_hyperparameters() in its __init__.")
    accepted = inspect.signature(type(model).__init__).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    own = {name: value for name, value in arguments.items() if name[0] != "_" and (takes_any or name in accepted)}
    return {"class_path": class_path(type(model)), "init_args": plain(own), "tuning": plain(model.decider.tuning)}


def plain(value: Any) -> Any:
    def convert(item: Any) -> Any:
        if isinstance(item, type):
            return class_path(item)
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise AngryError(f"A {type(item).__name__} cannot be saved as a model's argument. Pass its class instead.")

    return json.loads(json.dumps(value, default=convert))


def save(model: "Model", folder: StrPath) -> None:
    target = Path(folder).expanduser()
    manifest = {"format_version": FORMAT_VERSION, "angry_version": angry.__version__, **describe(model)}
    if target.exists() and not (target.is_dir() and all(_is_ours(entry) for entry in target.iterdir())):
        raise AngryError(f"{target} holds something other than a saved model. Choose a new folder.")
    with replacing(target) as draft:
        draft.mkdir()
        for name, source in source_folders(model).items():
            source.save(draft / name)
        save_file({name: value.cpu().clone() for name, value in _own_weights(model).items()}, draft / _WEIGHTS)
        save_file({"hashes": torch.from_numpy(model.seen)}, draft / _SEEN)
        if model.card:
            (draft / CARD).write_text(model.card, encoding="utf-8")
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2), encoding="ascii")


def check_apart(output: StrPath, sources: Iterable[StrPath]) -> None:
    """A model made from others must not replace one of them."""
    target = Path(output).expanduser().resolve()
    for source in sources:
        if target in (path := Path(source).expanduser().resolve(), path / "model"):
            raise AngryError(f"The output would replace the model in {source}. Choose a new folder.")


def _is_ours(entry: Path) -> bool:
    """Saving over a model replaces its whole folder, so nothing else may be lost with it."""
    named_like_ours = entry.name in _FILES or re.fullmatch(r"\w+-[0-9a-f]{8}(-\d+)?", entry.name)
    return bool(named_like_ours) and (entry.parent / _WEIGHTS).is_file()


def _own_weights(model: nn.Module) -> dict[str, Tensor]:
    layers = model.named_modules(remove_duplicate=False)
    elsewhere = tuple(f"{name}." for name, layer in layers if isinstance(layer, TextSource))
    return {name: value for name, value in model.state_dict().items() if not name.startswith(elsewhere)}


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except AngryError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        raise AngryError(f"The model in {folder} is damaged ({cause}). Copy or save it again.") from error


def read_manifest(folder: Path) -> dict[str, Any]:
    with _reading(folder):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise AngryError(
                f"{folder} was saved in format {manifest['format_version']}, and this version of angry reads "
                f"up to {FORMAT_VERSION}. Upgrade angry."
            )
        return manifest


def load(source: StrPath, base: type[M], trust_code: bool) -> M:
    folder = locate(source)
    manifest = read_manifest(folder)
    with _reading(folder), restoring(folder), importing_allowed(trust_code):
        model = find_class(manifest["class_path"], base)(**manifest["init_args"])
        weights = load_file(folder / _WEIGHTS)
        if differing := weights.keys() ^ _own_weights(model).keys():
            raise KeyError(min(differing))
        model.load_state_dict(weights, strict=False)
        model.decider.tuning, model.seen = manifest["tuning"], load_file(folder / _SEEN)["hashes"].numpy()
        model.card = (folder / CARD).read_text("utf-8", "replace") if (folder / CARD).is_file() else ""
    return model


def locate(source: StrPath) -> Path:
    path = Path(source).expanduser()
    if not path.exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(source)) and not path.parent.is_dir():
        path = hub.download(str(source), MANIFEST)
    for folder in (path, path / "model"):
        if (folder / MANIFEST).is_file():
            return folder
    if is_run(path) and not is_finished(path):
        raise AngryError(f"The run in {source} is unfinished. Wait for it, or go on with angry fit --resume --out.")
    cause = f"it has no {MANIFEST}" if path.is_dir() else "it is a file" if path.exists() else "it does not exist"
    raise AngryError(f"No model at {source}: {cause}. Give a saved model's folder, a finished run or a Hub id.")
