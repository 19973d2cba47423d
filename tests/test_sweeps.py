"""Sweep files, and running them without a server."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import jsonschema
import pytest
import yaml

from angry.core.paths import shipped
from angry.experiments.sweep_files import plan

SWEEPS = sorted(shipped("configs").glob("sweeps/*.yaml"))
RUNS = {"auxiliary_tasks": 20, "paper_tasks": 40, "fusion": 25, "models": 70, "seeds": 10, "folds": 5, "search": 20}

# Stands in for angry fit, where only the runner is under test.
WORKER = """
import json, os, pathlib, sys, time
flags = dict(flag[2:].partition("=")[::2] for flag in sys.argv[1:])
out = pathlib.Path(flags["out"])
out.mkdir(exist_ok=True)
if flags["x"] == "1" and not os.path.exists("mended"):
    sys.exit("error: x is odd")
start = time.time()
time.sleep(float(flags.get("seconds", 0)))
(out / "metrics.json").write_text(json.dumps([os.environ["CUDA_VISIBLE_DEVICES"], start, time.time()]))
"""


def sweep_file(parameters, command=("python", "worker.py", "${args}"), **settings):
    Path("worker.py").write_text(WORKER)
    content = {"method": "grid", "parameters": parameters, "command": list(command), **settings}
    Path("sweep.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return Path("sweep.yaml")


@pytest.mark.parametrize("path", SWEEPS, ids=lambda path: path.stem)
def test_each_shipped_sweep_fits_wandbs_schema_and_dry_runs(path, cli):
    schema = json.loads(Path(distribution("sweeps").locate_file("sweeps/config/schema.json")).read_text())
    jsonschema.validate(yaml.safe_load(path.read_text()), schema, jsonschema.Draft7Validator)
    commands = [shlex.split(line) for line in cli("sweep", path.stem, "--out=out", "--dry-run").out.splitlines()]
    assert len({command[-1] for command in commands}) == len(commands) == RUNS.get(path.stem, len(commands)) > 1
    assert not Path("out").exists()
    for command in (commands[0], commands[-1]):
        assert "class_path" in cli(*command[4:], "--print_config").out


@pytest.mark.parametrize("form", ["args", "args_no_equals"])
def test_our_arguments_are_the_agents_own_and_parse(form, config, cli):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    values = {"data.auxiliary": ["target"], "model.train_vectors": False, "patience": None, "model.lr": 1e-5}
    parameters = {key: {"value": value} for key, value in values.items()}
    (trial,) = plan(sweep_file(parameters, ["fit", f"${{{form}}}"]))
    assert trial.command[1:] == create_sweep_command_args({"args": parameters})[form]
    parsed = yaml.safe_load(cli(*trial.command, "--config", config, "--print_config").out)
    settings = parsed["model"]["init_args"]
    assert [parsed["data"]["auxiliary"], settings["train_vectors"], parsed["patience"], settings["lr"]] == list(
        values.values()
    )


def test_the_model_comparison_gives_each_model_its_own_settings(cli):
    resolved = {}
    for trial in plan(shipped("configs") / "sweeps/models.yaml", count=14):
        config = yaml.safe_load(cli(*trial.command[3:], "--print_config").out)
        assert list(config["data"]["corpora"].values()) == ["davidson", "semeval2018", "olid_target"]
        resolved[config["model"]["class_path"].split(".")[-1]] = (
            config["model"]["init_args"].get("lr"),
            config["data"]["auxiliary"],
        )
    assert len(resolved) == 14
    assert [resolved[name] for name in ("CNN", "BERT", "MTDNN", "AngryBERT")] == [
        (2e-3, []),
        (3e-5, []),
        (5e-5, None),
        (3e-5, None),
    ]


@pytest.mark.parametrize("method", ["grid", "random"])
def test_nested_parameters_become_one_flag_with_a_mapping(method):
    weights = {"parameters": {"emotion": {"min": 0, "max": 1}, "target": {"value": 2}}}
    trials = plan(sweep_file({"model.task_weights": weights}, method=method), count=20)
    expected = {f"--model.task_weights={{'emotion': {weight}, 'target': 2}}" for weight in (0, 1)}
    assert {trial.command[-1] for trial in trials} == expected


def test_a_random_sweep_follows_its_distributions_and_can_be_extended():
    parameters = {"lr": {"distribution": "log_uniform_values", "min": "1e-6", "max": 0.01}, "n": {"min": 1, "max": 3}}
    path = sweep_file(parameters | {"q": {"distribution": "q_uniform", "min": 0, "max": 100, "q": 50}}, method="random")
    trials = plan(path, count=200)
    lr, n, q = zip(*([float(flag.partition("=")[2]) for flag in trial.command[2:]] for trial in trials), strict=True)
    assert 80 < sum(rate < 1e-4 for rate in lr) < 120
    assert (set(n), set(q)) == ({1, 2, 3}, {0, 50, 100})
    assert plan(path, count=3) == trials[:3]


def test_a_grown_sweep_keeps_its_finished_runs_and_a_pointless_one_is_refused(cli):
    cli("sweep", sweep_file({"x": {"values": [0, 2]}, "y": {"values": [0]}}), "--out=out")
    grown = sweep_file({"x": {"values": [0, 2]}, "y": {"values": [0, 1]}})
    assert cli("sweep", grown, "--out=out", "--dry-run").out.count("skip") == 2
    assert "varies y" in cli("sweep", grown, "--y=5", fails=True)
    assert "${args}" in cli("sweep", sweep_file({"x": {"values": [0, 2]}}, ["python", "worker.py"]), fails=True)


@pytest.mark.parametrize("flag", ["--config", "-c", "--model"])
def test_a_changed_config_is_a_new_run(flag):
    path, names = sweep_file({"x": {"value": 1}}, ["angry", "fit", flag, "mine.yaml", "${args}"]), set()
    for content in ("patience: 1", "patience: 1  # the same", "patience: 2"):
        Path("mine.yaml").write_text(content)
        names.add(plan(path)[0].name)
    assert len(names) == 2


@pytest.mark.parametrize(
    ("parameters", "settings", "named"),
    [
        ({"x": {"values": [1]}}, {"method": "bayes"}, "needs W&B's server"),
        ({"x": {"values": [1]}}, {"method": "random"}, "--count"),
        ({"x": [1, 2]}, {}, '"x" needs'),
        ({"x": {"min": 0.1, "max": 0.2}}, {}, "method: random"),
        ({name: {"values": list(range(100))} for name in "abcdef"}, {}, "more than 10,000 runs"),
    ],
)
def test_a_bad_sweep_file_is_refused(parameters, settings, named, cli):
    assert named in cli("sweep", sweep_file(parameters, **settings), "--out=out", fails=True)


def test_a_failed_run_is_recorded_and_retried_and_finished_ones_are_skipped(cli):
    path = sweep_file({"x": {"values": [0, 1, 2]}})
    assert "1 of 3 runs failed" in cli("sweep", path, "--out=out", fails=True)
    (failure,) = Path("out").glob("*.failed")
    assert "x is odd" in failure.read_text()
    finished = {file: file.read_text() for file in Path("out").glob("*/metrics.json")}
    assert [line.split()[0] for line in cli("sweep", path, "--out=out", "--dry-run").out.splitlines()] == [
        "skip",
        "retry",
        "skip",
    ]
    Path("mended").touch()
    cli("sweep", path, "--out=out")
    assert not failure.exists() and len(finished) == 2
    assert all(file.read_text() == content for file, content in finished.items())


def test_each_gpu_takes_one_run_at_a_time(cli):
    cli("sweep", sweep_file({"x": {"values": [2, 3, 4, 5, 6]}}), "--out=out", "--gpus=4,7", "--seconds=0.2")
    runs = sorted(json.loads(file.read_text()) for file in Path("out").glob("*/metrics.json"))
    assert len(runs) == 5 and {gpu for gpu, *_ in runs} == {"4", "7"}
    assert all(first[2] <= second[1] for first, second in pairwise(runs) if first[0] == second[0])


def test_gpus_are_dealt_in_groups_and_run_cap_ends_the_sweep(cli):
    sweep = ["sweep", sweep_file({"x": {"values": [2, 3, 4, 5, 6]}}, run_cap=4), "--out=out", "--gpus-per-run=2"]
    assert cli(*sweep, "--dry-run").out.count("--trainer.devices=2") == 4
    assert "needs 2 GPUs" in cli(*sweep, "--gpus=4", fails=True)
    cli(*sweep, "--gpus=4,7,1,2,9", "--seconds=0.2")
    gpus = [json.loads(file.read_text())[0] for file in Path("out").glob("*/metrics.json")]
    assert (len(gpus), set(gpus)) == (4, {"4,7", "1,2"})


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_every_run_once(first, cli):
    lines = [
        cli("sweep", "seeds", "--dry-run", f"--shard={part}/3").out.splitlines() for part in range(first, first + 3)
    ]
    assert sorted(line for own in lines for line in own) == sorted(cli("sweep", "seeds", "--dry-run").out.splitlines())


def test_a_sweep_killed_three_times_ends_with_the_same_table(config, cli):
    fit = [
        "angry",
        "fit",
        "--config",
        config,
        "--model=LSTM",
        "--trainer.max_epochs=2",
        "--checkpoint_minutes=0",
        "${args}",
    ]
    path, rng = sweep_file({"seed_everything": {"values": [1, 2]}}, fit), random.Random(0)
    for trial in plan(path):
        cli(*trial.command[3:], "--out", Path("calm", trial.name))

    def saved():
        return {(file, file.stat().st_mtime_ns) for file in Path("killed").glob("*/checkpoints/last.ckpt")}

    for kill in (os.killpg, os.killpg, os.kill):  # the last leaves its run going, as an orphan
        before, deadline = saved(), time.monotonic() + 120
        sweep = subprocess.Popen([sys.executable, "-m", "angry", "sweep", path, "--out=killed"], start_new_session=True)
        while sweep.poll() is None and not saved() - before and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.15))
        kill(sweep.pid, signal.SIGKILL)
        assert sweep.wait() == -signal.SIGKILL
    cli("sweep", path, "--out=killed")
    assert any(json.loads(file.read_text())["resumed"] for file in Path("killed").glob("*/run.json"))
    assert (
        cli("compare", "killed", "--format=csv", "--metric=loss").out
        == cli("compare", "calm", "--format=csv", "--metric=loss").out
    )
    for file in Path("calm").glob("*/predictions/*/*.csv"):
        assert file.read_text() == Path("killed", *file.parts[1:]).read_text()


def test_the_spanish_leak_sweep_splits_templates_only_when_told_to():
    from angry.data import Corpora
    from angry.experiments.arguments import standard_arguments

    test_posts = []
    for trial in plan(shipped("configs") / "sweeps/spanish_leak.yaml"):
        last = [flag for flag in standard_arguments(trial.command[4:]) if flag.startswith("--config=")][-1]
        ids = Corpora(json.loads(last.removeprefix("--config="))["data"]["corpora"]).splits["test"].ids
        test_posts.append(set(map(int, ids)))
    whole = [all({post // 6 * 6 + post % 3, post // 6 * 6 + post % 3 + 3} <= own for post in own) for own in test_posts]
    assert whole == [True, False]
