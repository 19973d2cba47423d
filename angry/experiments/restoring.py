"""Building the model from a config, a checkpoint or both, so that neither silently overrides the other."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from angry.core.errors import AngryError
from angry.core.tasks import Task
from angry.experiments.checkpoints import load_weights, read_checkpoint
from angry.experiments.configs import differences
from angry.models import Model, storage
from angry.models.classes import class_path, find_class


def check_same(saved: Mapping[str, Any], given: Mapping[str, Any], origin: str, free: Sequence[str] = ()) -> None:
    for key, old, new in differences(saved, given):
        if not key.startswith(tuple(free)):
            raise AngryError(f"{key} is {new!r} here, and {old!r} in {origin}. Leave it as it was, or start a new run.")


def build_model(config: Mapping[str, Any], tasks: dict[str, Task], path: str | None, resuming: bool) -> Model:
    """``config`` is the ``model`` section. ``path`` is a checkpoint or a saved model that it must agree with."""
    cls = find_class(config["class_path"], Model)
    arguments = config.get("init_args", {})
    if path is None:
        return cls(tasks=tasks, **arguments)
    if not Path(path).exists():
        raise AngryError(f"--ckpt_path {path} does not exist. A run keeps its best weights in checkpoints/best.ckpt.")
    checkpoint = None if Path(path).is_dir() else read_checkpoint(path)
    if resuming and not (checkpoint and "optimizer_states" in checkpoint):
        raise AngryError(f"{path} holds weights alone, so training cannot go on from it. Use --out RUN --resume.")
    saved = checkpoint["model"] if checkpoint else storage.read_manifest(storage.locate(path))
    shared = {key: value for key, value in arguments.items() if key in saved["init_args"]}
    check_same(
        {"model": {"class_path": saved["class_path"], "init_args": {key: saved["init_args"][key] for key in shared}}},
        {"model": {"class_path": class_path(cls), "init_args": shared}},
        path,
    )
    if checkpoint is None:
        return cls.load(path, "cpu", trust_code=False)
    # The checkpoint's order of labels holds; the data's labels are matched to it by name.
    model = cls(tasks=saved["init_args"]["tasks"], **arguments)
    load_weights(model, checkpoint)
    return model
