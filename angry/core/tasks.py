"""What a model must know about each task."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from angry.core.errors import AngryError

FLAG_COLUMNS = ("empty", "truncated")
UNLABELLED_COLUMN = "unlabelled"
POST_COLUMNS = ("id", "text", "gold", UNLABELLED_COLUMN)


class Task(TypedDict):
    """Plain data, so that it fits in JSON and in weights-only checkpoints.

    A binary task is a multi-class task with two labels. ``shares`` holds, per label, the share
    of training posts that carry it.
    """

    kind: Literal["multiclass", "multilabel"]
    labels: list[str]
    shares: list[float]


def is_multilabel(task: Task) -> bool:
    return task["kind"] == "multilabel"


def hateful_labels(task: Task) -> list[str]:
    return [label for label in task["labels"] if label.casefold() in ("hate", "hateful")]


def probability_columns(name: str, task: Task) -> list[str]:
    return [f"{name}.{label}" for label in task["labels"]]


def check_task_names(names: Iterable[object]) -> None:
    for name in names:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w .+-]{0,99}", name):
            raise AngryError(
                f'The task name "{name}" cannot be used, because it also names a file. '
                "Start with a letter, and use letters, digits, spaces and . _ + -"
            )


def check_tasks(tasks: Mapping[str, Task]) -> None:
    if not isinstance(tasks, Mapping) or not tasks:
        raise AngryError("A model needs at least one task. Pass data.tasks as its first argument.")
    check_task_names(tasks)
    columns = [*POST_COLUMNS, *FLAG_COLUMNS]
    for name, task in tasks.items():
        if len(task["labels"]) < (1 if is_multilabel(task) else 2):
            raise AngryError(f'Task "{name}" has fewer than two classes. Give it posts of another class.')
        columns += [name, *probability_columns(name, task)]
    for column, count in Counter(column.casefold() for column in columns).items():
        if count > 1:
            raise AngryError(f'Two columns of the predictions would both be called "{column}". Rename that task.')
