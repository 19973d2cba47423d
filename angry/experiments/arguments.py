"""From the flags that people and W&B agents pass to those that LightningCLI reads as meant."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from angry import models
from angry.core.errors import AngryError, check_choice, did_you_mean, listing
from angry.core.log import log
from angry.experiments.configs import find_config, read_yaml
from angry.experiments.overrides import flag_value, overridden
from angry.experiments.saved_configs import saved_config
from angry.models.classes import argument_names, class_path, find_class

# These say how text is read, and so carry over from one model to another. A learning rate does not.
_PORTABLE = ("encoder", "vectors", "normalizer")
_SHORT_FORMS = {"normalizer": "name", "word_normalizer": "name"}
_SWITCHES = ("--report", "--wandb", "--wandb_model", "--wandb_texts")


def _pairs(arguments: Sequence[str]) -> list[tuple[str, str | None]]:
    """``--flag value`` and ``--flag=value`` alike."""
    pairs: list[tuple[str, str | None]] = []
    for argument in arguments:
        flag, equals, value = argument.partition("=")
        if argument.startswith("--") or argument in ("-c", "-h"):
            pairs.append(("--config" if flag == "-c" else flag, value if equals else None))
        elif pairs and pairs[-1][1] is None:
            pairs[-1] = (pairs[-1][0], argument)
        else:
            raise AngryError(f'Did not expect "{argument}". A config goes after --config, a value after its flag.')
    return pairs


def config_names(arguments: Sequence[str]) -> list[str]:
    return [Path(value).stem for flag, value in _pairs(arguments) if flag == "--config" and value and value[0] != "{"]


def standard_arguments(arguments: Sequence[str]) -> list[str]:
    """Configs first, then the model's class, then all other flags, so that flags win in any order."""
    pairs = _pairs(arguments)
    names = [value or "" for flag, value in pairs if flag == "--config"] or saved_config(dict(pairs))
    contents = [_config(name) for name in names]
    sections = [_model_section(content.pop("model", None)) for content in contents]
    flags = []
    for flag, value in pairs:
        if flag in ("--model", "--model.class_path") and value:
            is_file = value.endswith((".yaml", ".yml"))
            sections.append(_model_section(read_yaml(Path(value)) if is_file else flag_value(value)))
        elif flag == "--data" and value:
            contents.append({"data": _config(value)})
        elif flag == "--model.help" and value:
            return [f"{flag}={class_path(_model_class(value))}"]
        elif flag != "--config":
            flags.append((flag, "true" if value is None and flag in _SWITCHES else value))
    cls, settings = _final_model(sections)
    data = [content["data"] for content in contents if isinstance(content.get("data"), Mapping)]
    corpora = next((section["corpora"] for section in reversed(data) if "corpora" in section), None)
    others = []
    for flag, text in flags:
        name, _, inner = flag.removeprefix("--model.").removeprefix("init_args.").partition(".")
        value = None if text is None else flag_value(text)
        if flag == "--data.corpora":
            corpora = value
        elif flag.startswith("--data.corpora."):
            corpora = overridden(corpora, flag.removeprefix("--data.corpora."), value, "corpus")
        elif name in _PORTABLE and name not in argument_names(cls):  # so that one flag serves a sweep over models
            log.info("%s has no use for %s.", cls.__name__, flag)
        elif flag.startswith("--model.") and name not in (known := {*argument_names(cls), "help"}):
            raise AngryError(
                f'{cls.__name__} has no argument "{name}".{did_you_mean(name, known)} See --model.help {cls.__name__}.'
            )
        elif flag.startswith("--model.") and inner:
            settings[name] = overridden(settings.get(name), inner, value, _SHORT_FORMS.get(name))
        elif text is None:
            others.append(flag)
        else:
            others.append(f"{flag}={json.dumps(value) if value is None or isinstance(value, list | dict) else text}")
    contents.append({"model": {"class_path": class_path(cls), "init_args": settings}})
    contents += [] if corpora is None else [{"data": {"corpora": corpora}}]
    return [*(f"--config={json.dumps(content, default=str)}" for content in contents if content), *others]


def _config(name: str) -> dict[str, Any]:
    content = inline if isinstance(inline := flag_value(name), dict) else read_yaml(find_config(name))
    if "parameters" in content and "method" in content:
        raise AngryError(f"{name} is a sweep file. Run it with angry sweep.")
    return content


def _model_section(written: Any) -> dict[str, Any]:
    section = dict(written) if isinstance(written, Mapping) else {"class_path": written}
    inner = {key: section.pop(key, None) for key in ("class_path", "init_args", "dict_kwargs")}
    for key in ("init_args", "dict_kwargs"):
        if not isinstance(inner[key] or {}, Mapping):
            raise AngryError(f"model.{key} must hold lines of the form key: value.")
    settings = section | (inner["init_args"] or {}) | (inner["dict_kwargs"] or {})
    return {"class_path": inner["class_path"], "init_args": settings}


def _model_class(name: Any) -> type[models.Model]:
    short = str(name).removeprefix("angry.models.")
    if "." in short:
        return find_class(name, models.Model)
    known = {key.lower(): key for key in models.__all__ if key not in ("Model", "NeuralModel")}
    check_choice("model", known.get(short.lower(), short), list(known.values()))
    return getattr(models, known[short.lower()])


def _final_model(sections: Sequence[Mapping[str, Any]]) -> tuple[type, dict[str, Any]]:
    """The last class named, and the settings that hold for it: another class's are left behind."""
    named = [_model_class(section["class_path"]) for section in sections if section["class_path"]]
    final, current = (named[-1], named[0]) if named else (models.AngryBERT, models.AngryBERT)
    kept: dict[str, Any] = {}
    for section in sections:
        current = _model_class(section["class_path"]) if section["class_path"] else current
        settings = section["init_args"]
        if current is not final:
            portable = set(_PORTABLE) & argument_names(final)
            if left := [key for key in settings if key not in portable]:
                log.info("%s starts from its own defaults, not the config's %s.", final.__name__, listing(left))
            settings = {key: value for key, value in settings.items() if key in portable}
        kept |= settings
    return final, kept
