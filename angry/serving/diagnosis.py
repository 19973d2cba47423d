"""Scoring a saved model on posts that it was not trained for: another corpus, or HateCheck."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from angry.core.errors import AngryError, check_choice, listing
from angry.core.log import log
from angry.core.paths import StrPath, data_root
from angry.core.predictions import Predictor, label_mask
from angry.core.tasks import Task, hateful_labels, is_multilabel, probability_columns
from angry.data.collection import Collection
from angry.data.known.hatecheck import read_suite, suite
from angry.data.labels import label_key, label_name
from angry.evaluation.bias import bias
from angry.evaluation.hatecheck import PUBLISHED, score_cases
from angry.evaluation.metrics import scores
from angry.serving.scoring import predict_all

_TRAINED_ON_SUITE = 0.05  # other corpora hold a handful of its cases; training on it gives well over half


def hatecheck(
    model: Predictor,
    language: str = "en",
    task: str | None = None,
    hateful: Sequence[str] = (),
    root: StrPath | None = None,
) -> dict[str, Any]:
    """``angry hatecheck`` from Python. ``hateful`` names the labels that count as hateful."""
    name = _task_name(model, task)
    columns = _hateful_columns(model.tasks[name], hateful, "--hateful")
    cases = read_suite(language.lower(), data_root(root))
    seen = model.trained_on(cases["text"])
    if seen.mean() > _TRAINED_ON_SUITE:
        raise AngryError(
            f"The model was trained on {seen.sum():,} of the suite's {len(cases):,} cases, so its score would mean "
            "nothing. Test a model that was trained on other data."
        )
    chosen, probabilities = _predict(model, name, list(cases["text"]))
    result = score_cases(cases, chosen[:, columns].max(axis=1), _joined(model.tasks[name], probabilities[:, columns]))
    return result | {
        "language": language.lower(),
        "task": name,
        "hateful_labels": [model.tasks[name]["labels"][column] for column in columns],
        "cases_in_training": int(seen.sum()),
        "published": PUBLISHED.get(language.lower(), {}),
        "credit": suite(language.lower()).credit,
    }


def evaluate(
    model: Predictor,
    corpus: Any,
    task: str | None = None,
    mapping: Mapping[Any, Any] | None = None,
    split: str | None = None,
    positive: Sequence[str] = (),
    root: StrPath | None = None,
) -> dict[str, Any]:
    """``angry evaluate`` from Python. Posts that the model was trained on are left out and counted.

    Args:
        model: From ``angry.load``.
        corpus: A known name, or a table's options, as under ``corpora``. A ``group`` adds bias figures.
        task: The model's task. By default its first.
        mapping: Renames labels, the corpus's and the model's alike. Those given one name merge.
        split: ``train``, ``val``, ``test`` or ``all``. By default the official test set, or else all.
        positive: For the bias figures, the labels that count as hateful.
        root: The folder of known corpora.
    """
    name = _task_name(model, task)
    collection = Collection({name: corpus}, root)
    labels, own = collection.read_labels(name), model.tasks[name]
    if labels.multilabel != is_multilabel(own):
        raise AngryError(
            f'One of the corpus and task "{name}" is multi-label, and the other is not. Try --task or --separator.'
        )
    names, ours, theirs = _common_labels(own, labels.names, mapping or {})
    common: Task = {"kind": own["kind"], "labels": names, "shares": []}
    gold = np.column_stack([_merged_gold(labels.values[:, columns], labels.multilabel) for columns in theirs])
    splits = np.concatenate([source.splits for source in collection.sources])
    split = split or ("test" if "test" in splits else "all")
    check_choice("split", split, ["all", *dict.fromkeys(splits)])
    labelled = ~np.isnan(gold).all(axis=1) if labels.multilabel else (gold == 1).any(axis=1) & labels.labelled
    rows = np.flatnonzero(labelled & ((splits == split) | (split == "all")))
    texts = [collection.texts[row] for row in rows]
    # Validation posts chose the epoch and the offsets, so they count as seen unless a split names them.
    seen = model.trained_on(texts) | (model.trained_on(texts, "val") & (split == "all"))
    if seen.all():
        raise AngryError(f"No post is left to score: {len(rows):,} have a label, and the model was trained on them.")
    if seen.any():
        log.info(
            "%s of %s posts were in the model's training or validation data, and are left out.",
            f"{seen.sum():,}",
            f"{len(rows):,}",
        )
    rows = rows[~seen]
    chosen, probabilities = _predict(model, name, [collection.texts[row] for row in rows])
    chosen = np.column_stack([chosen[:, columns].any(axis=1) for columns in ours])
    probabilities = np.column_stack([_joined(own, probabilities[:, columns]) for columns in ours])
    result = scores(common, gold[rows], probabilities, chosen) | {"argmax": scores(common, gold[rows], probabilities)}
    result |= {"task": name, "split": split, "left_out_as_trained_on": int(seen.sum())}
    if isinstance(corpus, Mapping) and corpus.get("group"):
        columns, groups = _hateful_columns(common, positive, "--positive"), collection.sources[0].groups
        true, flagged = ((mask[:, columns] == 1).any(axis=1) for mask in (gold[rows], chosen))
        result["bias"] = bias([groups[row] for row in rows], true, flagged, _joined(common, probabilities[:, columns]))
    return result


def _task_name(model: Predictor, task: str | None) -> str:
    name = next(iter(model.tasks)) if task is None else task
    check_choice("task", name, model.tasks)
    return name


def _hateful_columns(task: Task, given: Sequence[str], flag: str) -> list[int]:
    keys = [label_key(label) for label in task["labels"]]
    wanted = ([given] if isinstance(given, str) else given) or hateful_labels(task)
    if not wanted:
        raise AngryError(f"Say with {flag} which labels count as hateful. They are: {listing(task['labels'])}.")
    for label in wanted:
        check_choice("label", label_key(label), keys)
    return sorted({keys.index(label_key(label)) for label in wanted})


def _predict(model: Predictor, name: str, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    table, task = pd.concat(predict_all(model, texts)), model.tasks[name]
    return label_mask(task, table[name]), table[probability_columns(name, task)].to_numpy(float)


def _joined(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """The probability of any of these labels; where labels can coincide, its lower bound."""
    return probabilities.max(axis=1) if is_multilabel(task) else probabilities.sum(axis=1).clip(max=1)


def _merged_gold(values: np.ndarray, multilabel: bool) -> np.ndarray:
    return np.where((values == 1).any(axis=1), 1, values.sum(axis=1) if multilabel else 0.0)


def _common_labels(
    task: Task, corpus_labels: list[str], mapping: Mapping[Any, Any]
) -> tuple[list[str], list[list[int]], list[list[int]]]:
    """The labels to score, and for each its columns in the model and in the corpus."""
    renamed = {label_key(old): label_name(new) for old, new in mapping.items()}
    for old in renamed:
        check_choice("label to map", old, dict.fromkeys(map(label_key, [*task["labels"], *corpus_labels])))
    ours, theirs = (
        [renamed.get(label_key(label), label) for label in side] for side in (task["labels"], corpus_labels)
    )
    spellings = {label_key(label): label for label in ours if label}
    unknown = [label for label in theirs if label and label_key(label) not in spellings]
    if is_multilabel(task):
        spellings = {key: label for key, label in spellings.items() if key in map(label_key, theirs)}
    elif "" in ours:
        raise AngryError("A label of the model cannot be dropped, since it may be predicted. Map it to another.")
    if not spellings or (unknown and not is_multilabel(task)):
        raise AngryError(
            f"The corpus has the labels {listing(unknown)}, and the model has {listing(dict.fromkeys(ours))}.\n"
            "Rename either side's with --map OLD=NEW, such as --map offensive=not_hate neither=not_hate."
        )

    def columns(side: list[str]) -> list[list[int]]:
        return [[place for place, label in enumerate(side) if label_key(label) == key] for key in spellings]

    return list(spellings.values()), columns(ours), columns(theirs)
