"""Several saved models as one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from angry.core.batch import Rows
from angry.core.errors import AngryError, listing
from angry.core.tasks import Task, is_multilabel
from angry.layers.base import TextSource
from angry.layers.network import Network
from angry.models import storage
from angry.models.base import Model
from angry.models.fitted import FittedModel


class _Member(TextSource):
    def __init__(self, source: str) -> None:
        super().__init__("member", source)
        saved = self.saved_copy()  # inside a saved ensemble, a member is trusted as far as the ensemble is
        self.model = storage.load(saved or source, Model, trust_code=saved is not None).requires_grad_(False)

    def save(self, folder: Path) -> None:
        storage.save(self.model, folder)

    def probabilities(self, texts: Sequence[str], rows: Rows, tasks: Mapping[str, Task]) -> dict[str, Tensor]:
        result = {}
        for name, logits in self.model.eval()(texts, rows).items():
            own = self.model.decider.probabilities(name, logits.float().cpu().numpy())
            result[name] = torch.from_numpy(
                own[:, [self.model.tasks[name]["labels"].index(label) for label in tasks[name]["labels"]]]
            )
        return result


class _Mean(Network):
    def __init__(self, tasks: Mapping[str, Task], members: Sequence[_Member]) -> None:
        super().__init__(tasks)
        self.tasks, self.members = tasks, torch.nn.ModuleList(members)

    def logits(self, texts: Sequence[str], rows: Rows) -> dict[str, Tensor]:
        members: Any = self.members
        opinions = [member.probabilities(texts, rows, self.tasks) for member in members]
        means = {name: torch.stack([opinion[name] for opinion in opinions]).mean(dim=0) for name in rows}
        return {
            name: mean.logit(1e-15) if is_multilabel(self.tasks[name]) else mean.clamp(1e-30).log()
            for name, mean in means.items()
        }


class Ensemble(FittedModel):
    """The mean of saved models' probabilities. Its own saved folder holds them all.

    ``Trainer.fit`` leaves the members as they are, and tunes the ensemble's decisions on validation.

    Args:
        members: Model folders, run folders or Hub ids.
        tasks: By default, those that all members have.
    """

    def __init__(self, members: list[str], tasks: dict[str, Task] | None = None, **deciding: Any) -> None:
        if not isinstance(members, list | tuple) or not members or any(isinstance(item, Model) for item in members):
            raise AngryError("An ensemble needs a list of saved models' folders. Save each model first.")
        loaded = [_Member(str(source)) for source in members]
        first = loaded[0].model
        common = {name: task for name, task in first.tasks.items() if all(name in m.model.tasks for m in loaded)}
        tasks = tasks or common
        if not tasks:
            raise AngryError("The members have no task in common. Combine models whose tasks have the same names.")
        for source, member in zip(members, loaded, strict=True):
            for name, task in tasks.items():
                own = member.model.tasks.get(name)
                if own is None or (own["kind"], set(own["labels"])) != (task["kind"], set(task["labels"])):
                    raise AngryError(f'{source} has no task "{name}" with the labels {listing(task["labels"])}.')
        stages = {name: first.hparams["only_if"][name] for name in first.decider.conditions if name in tasks}
        super().__init__(tasks, _Mean(tasks, loaded), **({"only_if": stages} | deciding))
        self.seen = np.unique(np.concatenate([member.model.seen for member in loaded]))
        self.save_hyperparameters()

    def adapt(self, texts: Sequence[str]) -> None:
        """The members are trained already, perhaps on posts that are now held out."""
        self.check_held_out(self.trainer.datamodule, "The members were")  # type: ignore[attr-defined]
