"""What a user writes under ``corpora``, checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from angry.core.errors import AngryError, check_choice
from angry.data.known import KNOWN

_FOR_BOTH = ("labels", "missing", "otherwise", "group")
_FOR_KNOWN = ("corpus", "soft_labels", "texts")
PATH_OPTIONS = ("path", "val_path", "test_path", "texts")


@dataclass
class Spec:
    """One task's labels in one known corpus or user's table. docs/data.md describes each option."""

    corpus: str | None = None
    soft_labels: bool = False
    texts: Any = None
    path: Any = None
    val_path: Any = None
    test_path: Any = None
    text: str = "text"
    label: str | list[str] = "label"
    id: str | None = None
    group: str | bool | None = None
    split: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    otherwise: str | None = None
    labels: dict[Any, Any] = field(default_factory=dict)
    missing: list[Any] = field(default_factory=list)

    @property
    def label_columns(self) -> list[str]:
        return [self.label] if isinstance(self.label, str) else self.label


def parse_specs(task: str, written: Any) -> list[Spec]:
    """A list merges its corpora into one task."""
    entries = written if isinstance(written, list | tuple) else [written]
    if not entries:
        raise AngryError(f'Task "{task}" has no corpus. Give a known name, or path, text and label.')
    return [_parse(task, entry) for entry in entries]


def _parse(task: str, entry: Any) -> Spec:
    if isinstance(entry, str) and "." not in entry:
        entry = {"corpus": entry}
    if not isinstance(entry, Mapping):
        raise AngryError(
            f'Task "{task}" needs a known corpus, or a table and its columns: {{path: FILE, text: ..., label: ...}}'
        )
    options = {key: value for key, value in entry.items() if value is not None}
    allowed = [option.name for option in fields(Spec) if option.name not in _FOR_KNOWN]
    for key in options:
        check_choice(f'key in task "{task}":', key, [*_FOR_KNOWN, *_FOR_BOTH] if "corpus" in options else allowed)
    spec = Spec(**options)
    if not isinstance(spec.labels, Mapping):
        raise AngryError(
            f'In task "{task}", labels must map old names to new ones: {{old: new}}. Columns go under label.'
        )
    spec.missing = list(spec.missing) if isinstance(spec.missing, list | tuple) else [spec.missing]
    if spec.corpus is not None:
        check_choice("corpus", spec.corpus, KNOWN)
        if isinstance(spec.group, str):
            raise AngryError(f'In task "{task}", group can only be false, to ignore the groups of {spec.corpus}.')
        label = KNOWN[spec.corpus].label
        spec.label = label if isinstance(label, str) else list(label)
        return spec
    if spec.path is None:
        raise AngryError(f'Task "{task}" has no path. Give path, text and label, or a known name under corpus.')
    if spec.label in ([], ()):
        raise AngryError(f'Task "{task}" has an empty list under label. Name at least one column.')
    # YAML reads a header such as 2021 as a number.
    spec.label = list(dict.fromkeys(map(str, spec.label))) if isinstance(spec.label, list | tuple) else str(spec.label)
    for option in ("text", "id", "group", "split", "sheet", "separator", "encoding"):
        value = getattr(spec, option)
        setattr(spec, option, None if value is None or value is False else str(value))
    return spec
