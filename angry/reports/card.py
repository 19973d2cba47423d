"""The model card, from what the run recorded. It holds no post, and names files without their folders."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from angry.reports import tables
from angry.reports.rendering import render
from angry.reports.results import Results


def model_card(run: Results, repeats: Sequence[Results] = ()) -> str:
    """``repeats`` are runs of the same settings with other seeds or folds."""
    data, trainer = run.config["data"], run.config["trainer"]
    settings = {
        **run.config["model"].get("init_args", {}),
        **{key: value for key, value in data.items() if key not in ("corpora", "root")},
        "teacher": run.config.get("teacher"),
        **{key: trainer[key] for key in ("max_epochs", "accumulate_grad_batches")},
    }
    posts = [[task, ", ".join(run.tasks[task]["labels"]), *own.values()] for task, own in run.facts["posts"].items()]
    by_seed = [
        [str(own.config["seed_everything"]), str(own.config["data"]["fold"]) if data["folds"] else "none"]
        + [own.metrics[split].get(run.primary, {}).get(measure) for split, measure in _BY_SEED]
        for own in repeats or [run]
    ]
    return render(
        "card.md",
        run=run,
        posts=tables.Grid("", ["Task", "Labels", "Train", "Validation", "Test"], posts),
        settings=tables.Grid(
            "", ["Setting", "Value"], [[key, _shown(value)] for key, value in settings.items() if value is not None]
        ),
        scores=tables.summary("", run.metrics["test"]),
        by_seed=tables.Grid("", ["Seed", "Fold", "Validation macro F1", "Test macro F1", "Test weighted F1"], by_seed),
        hatecheck=[tables.hatecheck_grids(result)[0] for result in run.hatecheck.values()],
    )


_BY_SEED = (("val", "macro_f1"), ("test", "macro_f1"), ("test", "weighted_f1"))


def _shown(value: Any) -> str:
    def private(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {key: private(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [private(inner) for inner in item]
        return Path(item).name if isinstance(item, str) and os.path.isabs(item) else item

    return private(value) if isinstance(value, str) else json.dumps(private(value), ensure_ascii=False)
