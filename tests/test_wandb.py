"""The real W&B client, offline; the tests read back what it wrote."""

import json
import struct
from pathlib import Path

import pandas as pd
import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def records(folder):
    """A ``.wandb`` file is a LevelDB log of protobuf records."""
    (file,) = Path(folder).glob("logs/wandb/offline-run-*/*.wandb")
    raw, place, payload = file.read_bytes(), HEADER, b""
    while place + HEADER <= len(raw):
        if BLOCK - place % BLOCK < HEADER:
            place += BLOCK - place % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", raw, place)
        payload += raw[place + HEADER : (place := place + HEADER + length)]
        if kind in (1, 4):  # whole, or the last piece
            yield Record.FromString(payload)
            payload = b""


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def everything(folder):
    return b"".join(file.read_bytes() for file in Path(folder, "logs/wandb").rglob("*") if file.is_file())


@pytest.fixture(autouse=True)
def fresh_client():
    yield
    wandb.teardown()


def test_it_is_off_by_default(run):
    assert not list(run.rglob("wandb"))


def test_one_flag_logs_the_config_curves_and_results_and_no_post(config, cli):
    cli("fit", "-c", config, "--out=run", "--wandb", "--model.balancing=uncertainty")
    written = list(records("run"))
    settings = values(item for record in written for item in record.config.update)
    history = [values(record.history.item) for record in written if record.HasField("history")]
    summary = values(item for record in written for item in record.summary.update)
    assert (settings["model"]["init_args"]["balancing"], settings["data"]["batch_size"]) == ("uncertainty", 16)
    steps = pd.DataFrame(history)
    for task in ("hate", "emotion", "target"):
        assert {f"train/{task}/loss", f"train/{task}/gate", f"val/{task}/macro_f1"} <= set(steps)
    assert steps["train/hate/weight"].nunique() > 1
    assert summary["test/hate/macro_f1"] == json.loads(Path("run/metrics.json").read_text())["test"]["hate"]["macro_f1"]
    (matrix,) = Path("run").rglob("media/table/test/hate/confusion*.json")
    assert sum(row[2] for row in json.loads(matrix.read_text())["data"]) == 48
    assert not any(record.artifact.type == "model" for record in written)
    assert not any(text.encode() in everything("run") for text in pd.read_csv("run/predictions/test/hate.csv")["text"])


def test_the_model_and_the_posts_go_up_on_request(config, cli):
    cli("fit", "-c", config, "--model=Majority", "--out=run", "--wandb", "--wandb_model", "--wandb_texts")
    (artifact,) = (record.artifact for record in records("run") if record.artifact.type == "model")
    assert "model.json" in [entry.path for entry in artifact.manifest.contents]
    assert pd.read_csv("run/predictions/test/hate.csv")["text"][0].encode() in everything("run")


def test_under_an_agent_it_logs_to_the_agents_run(config, cli, monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "run1")
    cli("fit", "-c", config, "--model=Majority", "--out=run")
    started = next(record.run for record in records("run") if record.HasField("run"))
    assert (started.run_id, started.sweep_id) == ("run1", "sweep1")


def test_a_sweeps_runs_form_one_offline_group(config, cli):
    sweep = {"method": "grid", "project": "mine", "parameters": {"model": {"value": "Majority"}}}
    Path("sweep.yaml").write_text(json.dumps(sweep | {"command": ["angry", "fit", f"--config={config}", "${args}"]}))
    cli("sweep", "sweep.yaml", "--out=study", "--wandb")
    (folder,) = (path for path in Path("study").iterdir() if path.is_dir())
    started = next(record.run for record in records(folder) if record.HasField("run"))
    assert (started.project, started.run_group, started.display_name) == ("mine", "study", folder.name)
