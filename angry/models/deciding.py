"""A model's last stage: calibrated probabilities, tuned decisions, and tasks that depend on others."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from angry.core.errors import AngryError, check_choice
from angry.core.predictions import decide, prediction_columns
from angry.core.tasks import Task, probability_columns
from angry.evaluation import calibration
from angry.evaluation.decisions import Aim, fit_offsets
from angry.evaluation.metrics import scores

DecisionSpec = str | dict[str, Any]


class Tuning(TypedDict):
    temperature: float
    offsets: list[float]


class Decider:
    """Takes ``Model``'s arguments of the same names.

    Attributes:
        tuning: What was fitted on validation, per task.
    """

    def __init__(
        self, tasks: dict[str, Task], decisions: DecisionSpec, temperature_scaling: bool, only_if: Mapping[str, Any]
    ) -> None:
        self.tasks, self.temperature_scaling = tasks, temperature_scaling
        self.tuning: dict[str, Tuning] = {}
        specs = decisions if isinstance(decisions, Mapping) else dict.fromkeys(tasks, decisions)
        self.aims = {name: Aim.from_spec(specs.get(name, "macro_f1"), task) for name, task in tasks.items()}
        self.named_tasks = {"decisions": list(specs), "only_if": list(only_if)}
        self.conditions: dict[str, list[tuple[str, int]]] = {}
        earlier: dict[str, tuple[str, int]] = {}
        for name, task in tasks.items():
            if name in only_if:
                wanted = [only_if[name]] if isinstance(only_if[name], str) else only_if[name]
                for column in wanted:
                    check_choice(f'only_if of "{name}", a label of an earlier task:', column, earlier)
                self.conditions[name] = [earlier[column] for column in wanted]
            earlier |= {column: (name, place) for place, column in enumerate(probability_columns(name, task))}

    def fit(self, name: str, gold: np.ndarray, logits: np.ndarray) -> None:
        task = self.tasks[name]
        temperature = calibration.fit_temperature(task, gold, logits) if self.temperature_scaling else 1.0
        offsets = fit_offsets(task, gold, calibration.probabilities(task, logits, temperature), self.aims[name])
        self.tuning[name] = {"temperature": temperature, "offsets": offsets}

    def temperature(self, name: str) -> float:
        return self.tuning[name]["temperature"] if name in self.tuning else 1.0

    def probabilities(self, name: str, logits: np.ndarray) -> np.ndarray:
        return calibration.probabilities(self.tasks[name], logits, self.temperature(name))

    def offsets(self, name: str) -> list[float] | None:
        return self.tuning[name]["offsets"] if name in self.tuning else None

    def scores(self, name: str, gold: np.ndarray, logits: np.ndarray) -> dict[str, Any]:
        """Of the tuned decisions, with those of the plain argmax under ``argmax``."""
        if not np.isfinite(logits).all():
            raise AngryError(f'Training diverged: the scores of task "{name}" are not numbers. Lower lr and head_lr.')
        task, predicted = self.tasks[name], self.probabilities(name, logits)
        tuned = decide(task, predicted, self.offsets(name))
        return {**scores(task, gold, predicted, tuned), "argmax": scores(task, gold, predicted)}

    def columns(self, logits: Mapping[str, np.ndarray], staged: bool = True) -> dict[str, Any]:
        """Each task's decisions and probabilities. Unless ``staged``, no task depends on another."""
        columns: dict[str, Any] = {}
        chosen: dict[str, np.ndarray] = {}
        for name, values in logits.items():
            task, predicted = self.tasks[name], self.probabilities(name, values)
            chosen[name] = decide(task, predicted, self.offsets(name))
            columns |= prediction_columns(name, task, predicted, chosen[name])
            if staged and name in self.conditions:
                unmet = ~np.any([chosen[earlier][:, place] for earlier, place in self.conditions[name]], axis=0)
                columns[name][unmet], chosen[name][unmet] = None, False
        return columns
