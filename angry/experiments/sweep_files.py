"""From a W&B sweep file to the commands of its runs.

W&B's own ``sweeps`` package would do the sampling, but it does not install beside NumPy 2.
"""

import hashlib
import json
import math
import os
import random
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Any

from angry.core.errors import AngryError, check_choice, check_range
from angry.experiments.configs import find_config, read_yaml

MAX_RUNS = 10_000
_KEYS = (
    *("method", "parameters", "command", "program", "metric", "name", "description", "project", "entity"),
    *("run_cap", "early_terminate", "controller", "apiVersion"),
)
_DEFAULT_COMMAND = ["${env}", "${interpreter}", "${program}", "${args}"]


@dataclass
class Trial:
    """One run. Its ``digest`` changes with its command and configs; ``label`` is for people."""

    label: str = field(compare=False)
    digest: str
    command: list[str]

    @property
    def name(self) -> str:
        return f"{self.label}-{self.digest}"


def plan(path: Path, extra: Sequence[str] = (), count: int | None = None) -> list[Trial]:
    """``extra`` flags go to every run. ``count`` caps their number, as ``run_cap`` does."""
    sweep = read_yaml(path)
    if not isinstance(sweep.get("parameters"), Mapping) or not sweep["parameters"] or "method" not in sweep:
        raise AngryError(f"{path.name} is not a sweep file, which has method, parameters and command.")
    for key in sweep:
        check_choice("key of a sweep", key, _KEYS)
    if sweep["method"] == "bayes":
        raise AngryError("A bayes sweep needs W&B's server: use wandb sweep, or change method to grid or random.")
    check_choice("sweep method", sweep["method"], ("grid", "random"))
    count = sweep.get("run_cap") if count is None else count
    if count is not None:
        check_range("The number of runs", count, 1, MAX_RUNS)
    elif sweep["method"] == "random":
        raise AngryError("A random sweep never ends by itself. Give --count N, or run_cap in the file.")
    try:
        if sweep["method"] == "grid":
            points = list(islice(_grid(sweep["parameters"]), count or MAX_RUNS + 1))
        else:  # each run has a seed of its own, so a larger count adds runs and keeps the earlier ones
            points = [_sample(sweep["parameters"], random.Random(number)) for number in range(count or 0)]
    except AngryError:
        raise
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise AngryError(f"A parameter in {path.name} has a missing or bad setting: {error}.") from error
    if len(points) > MAX_RUNS:
        raise AngryError(f"{path.name} makes more than {MAX_RUNS:,} runs, the limit. Use fewer values, or --count.")
    varied = [key for key in points[0] if any(point[key] != points[0][key] for point in points)]
    if fixed := [key for key in varied if any(flag.partition("=")[0] == f"--{key}" for flag in extra)]:
        raise AngryError(f"The sweep varies {fixed[0]}, and --{fixed[0]} would give every run the same. Remove one.")
    trials = {trial.digest: trial for trial in (_trial(sweep, point, varied, extra) for point in points)}
    if varied and len(trials) == 1:
        raise AngryError('Every run would get the same command. Put "${args}" into the sweep\'s command.')
    return list(trials.values())


def _checked(parameters: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    for name, spec in parameters.items():
        if not isinstance(spec, Mapping) or not (
            "values" not in spec or (isinstance(spec["values"], list) and spec["values"])
        ):
            raise AngryError(f'The parameter "{name}" needs "value: x", "values: [x, y]" or a distribution.')
    return parameters


def _distribution(spec: Mapping[str, Any]) -> str:
    whole = all(isinstance(spec[end], int) for end in ("min", "max")) if "distribution" not in spec else False
    return spec.get("distribution") or ("int_uniform" if whole else "uniform")


def _grid(parameters: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    def values(name: str, spec: Mapping[str, Any]) -> Any:
        if "parameters" in spec:
            return islice(_grid(spec["parameters"]), MAX_RUNS + 1)
        if "value" in spec or "values" in spec:
            return spec.get("values") or [spec["value"]]
        if _distribution(spec) == "int_uniform":
            return range(spec["min"], spec["max"] + 1)[: MAX_RUNS + 1]
        raise AngryError(f'A grid needs a list under values for "{name}". For a distribution, use method: random.')

    choices = [values(name, spec) for name, spec in _checked(parameters).items()]
    return (dict(zip(parameters, point, strict=True)) for point in product(*choices))


def _sample(parameters: Mapping[str, Any], rng: random.Random) -> dict[str, Any]:
    return {name: _draw(spec, rng) for name, spec in _checked(parameters).items()}


def _draw(spec: Mapping[str, Any], rng: random.Random) -> Any:
    if "parameters" in spec:
        return _sample(spec["parameters"], rng)
    if "value" in spec or "values" in spec:
        return rng.choices(spec.get("values") or [spec["value"]], spec.get("probabilities"))[0]

    def ends() -> list[float]:
        return [float(spec["min"]), float(spec["max"])]  # YAML reads 1e-5 as text

    def normal() -> float:
        return rng.gauss(float(spec.get("mu", 0)), float(spec.get("sigma", 1)))

    draws = {
        "int_uniform": lambda: rng.randint(spec["min"], spec["max"]),
        "uniform": lambda: rng.uniform(*ends()),
        "log_uniform": lambda: math.exp(rng.uniform(*ends())),
        "log_uniform_values": lambda: math.exp(rng.uniform(*map(math.log, ends()))),
        "inv_log_uniform": lambda: math.exp(-rng.uniform(*ends())),
        "inv_log_uniform_values": lambda: math.exp(rng.uniform(*map(math.log, ends()))),
        "normal": normal,
        "log_normal": lambda: math.exp(normal()),
        "beta": lambda: rng.betavariate(float(spec.get("a", 1)), float(spec.get("b", 1))),
    }
    name = _distribution(spec)
    check_choice("distribution", name.removeprefix("q_"), draws)
    value, step = draws[name.removeprefix("q_")](), spec.get("q", 1)
    return (
        round(value / float(step)) * (step if isinstance(step, int) else float(step))
        if name.startswith("q_")
        else value
    )


def _trial(sweep: Mapping[str, Any], point: Mapping[str, Any], varied: Sequence[str], extra: Sequence[str]) -> Trial:
    macros: dict[str, list[Any]] = {
        "env": [],
        "interpreter": ["python"],
        "program": [sweep.get("program")],
        "args": [f"--{key}={value}" for key, value in point.items()],
        "args_no_hyphens": [f"{key}={value}" for key, value in point.items()],
        "args_no_equals": [part for key, value in point.items() for part in (f"--{key}", str(value))],
        "args_no_boolean_flags": [
            f"--{key}" if value is True else f"--{key}={value}" for key, value in point.items() if value is not False
        ],
        "args_json": [json.dumps(point, default=str)],
    }
    if not isinstance(written := sweep.get("command") or _DEFAULT_COMMAND, list):
        raise AngryError('command must be a list, such as [angry, fit, --config=davidson, "${args}"].')
    command: list[Any] = []
    for part in (re.sub(r"\$\{envvar:(\w+)\}", lambda m: os.environ.get(m[1], m[1]), str(part)) for part in written):
        if macro := re.fullmatch(r"\$\{(.*)\}", part):
            check_choice("macro in command", macro[1], macros)
        command += macros[macro[1]] if macro else [part]
    if None in command:
        raise AngryError('The sweep has no command. Add one, such as [angry, fit, --config=davidson, "${args}"].')
    command += extra
    if any(re.fullmatch(r"--(out|resume|overwrite)(=.*)?", part) for part in command):
        raise AngryError("angry sweep gives each run its own folder. Remove --out, --resume and --overwrite.")
    pairs = pairwise(part for own in command for part in own.split("=", 1))
    configs = [value for flag, value in pairs if flag in ("--config", "-c") or value.endswith((".yaml", ".yml"))]
    identity = [
        [part for part in command if not part.startswith("--wandb")],
        [read_yaml(find_config(c)) for c in configs],
    ]
    digest = hashlib.sha256(json.dumps(identity, default=str).encode()).hexdigest()[:8]
    launchers = {
        "angry": [sys.executable, "-m", "angry"],
        "python": [sys.executable],
    }  # this environment's, on any PATH
    return Trial(_slug(point, varied), digest, launchers.get(command[0], command[:1]) + command[1:])


def _slug(point: Mapping[str, Any], varied: Sequence[str]) -> str:
    def spelled(value: Any) -> str:
        text = f"{value:.3g}" if isinstance(value, float) else str(value)
        return "+".join(re.findall(r"[A-Za-z0-9_.-]+", text.rpartition("/")[2]))[:30] or "none"

    parts = (
        f"{spelled(str(key).rpartition('.')[2].removesuffix('_everything'))}={spelled(point[key])}" for key in varied
    )
    return ",".join(parts)[:120] or "run"
