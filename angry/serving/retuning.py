"""Tuning a finished run's decisions for another aim, from its stored validation predictions."""

from typing import Any

from angry.core.errors import check_choice
from angry.core.paths import StrPath
from angry.core.predictions import evidence
from angry.evaluation.decisions import Aim
from angry.models import Model
from angry.models.deciding import DecisionSpec
from angry.models.storage import check_apart
from angry.reports.results import Results


def retune(
    run: StrPath, output: StrPath, aim: DecisionSpec, task: str | None = None, trust_code: bool = False
) -> dict[str, dict[str, Any]]:
    """Saves the retuned model, and returns its validation scores. ``aim`` is as under ``decisions``."""
    results = Results(run)
    name = task or results.primary
    check_choice("task", name, results.metrics["val"])
    check_apart(output, [run])
    model, stored = Model.load(run, "cpu", trust_code), results.predictions("val", name)
    decider, own = model.decider, model.tasks[name]
    logits = evidence(own, stored.probabilities) * decider.temperature(name)
    decider.aims[name] = Aim.from_spec(aim, own)
    decider.fit(name, stored.gold, logits)
    model.card = ""  # its scores were of other decisions
    model.save(output)
    return {f"{name}, on validation": decider.scores(name, stored.gold, logits)}
