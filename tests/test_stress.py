"""A full disk, interruptions, damaged folders and runs that collide: nothing is lost, and the cause is named."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import synthetic
from filelock import FileLock

import angry
from angry.models import storage

TEXTS = list(synthetic.posts(4)["text"])


@pytest.fixture(autouse=True)
def ctrl_c_works():
    """A shell starts its background jobs, and so their children, with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@contextmanager
def files_of_at_most(size):
    """To a writer, this is a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder="."):
    return {str(path): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("size", [100, 1_000, 5_000, 20_000])
def test_a_full_disk_leaves_the_earlier_model(size, model):
    model.save("model")
    before = contents()
    with pytest.raises(OSError, match=r"File too large.*model"), files_of_at_most(size):
        model.save("model")
    assert contents() == before


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_full_disk_leaves_the_earlier_scores(suffix, run, posts_file, cli):
    Path(f"scored.{suffix}").write_text("earlier")
    with files_of_at_most(5_000):
        message = cli("predict", run, posts_file, f"--output=scored.{suffix}", fails=True)
    assert "File too large" in message and f"scored.{suffix}" in message
    assert contents() == {f"scored.{suffix}": b"earlier"}


@pytest.mark.parametrize("size", [50_000, 300_000], ids=["best", "last"])
def test_a_run_that_fills_the_disk_says_so_and_resumes(size, config, cli):
    with files_of_at_most(size):
        message = cli("fit", "--config", config, "--out=run", fails=True)
    assert "File too large" in message and ".ckpt" in message
    cli("fit", "--out=run", "--resume")
    assert len(angry.load("run").predict(TEXTS)) == len(TEXTS)


def test_ctrl_c_while_saving_leaves_the_earlier_model(model, monkeypatch):
    model.save("model")
    before = contents()
    monkeypatch.setattr(storage, "save_file", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        model.save("model")
    assert contents() == before


def interrupted(arguments, ready, how):
    process = subprocess.Popen([sys.executable, "-m", "angry", *map(str, arguments)], stderr=subprocess.PIPE, text=True)
    while not any(Path().glob(ready)):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(how)
    return process.communicate(timeout=120)[1], process.returncode


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "terminated"])
def test_an_interrupted_fit_fails_says_how_to_go_on_and_goes_on(how, config, cli):
    printed, status = interrupted(
        ["fit", "--config", config, "--out=run", "--trainer.max_epochs=8", "--patience=null"], "run/*/last.ckpt", how
    )
    assert status == 128 + how and "--resume" in printed and "Traceback" not in printed
    assert "unfinished" in cli("predict", "run", "a post", fails=True)
    cli("fit", "--out=run", "--resume")
    assert json.loads(Path("run/run.json").read_text())["resumed"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=["ctrl-c", "terminated", "killed"])
def test_an_interrupted_prediction_leaves_the_earlier_output(how, run):
    synthetic.posts(30_000).to_csv("posts.csv")
    Path("scored.csv").write_text("earlier")
    printed, status = interrupted(["predict", run, "posts.csv", "--output=scored.csv"], ".angry-*/*", how)
    assert status and "Traceback" not in printed
    assert Path("scored.csv").read_text() == "earlier"
    assert how == signal.SIGKILL or sorted(contents()) == ["posts.csv", "scored.csv"]


def test_a_second_run_in_one_folder_is_refused(config, cli):
    Path("run").mkdir()
    with FileLock("run/.lock"):
        assert "Another run is writing" in cli("fit", "--config", config, "--out=run", fails=True)
    assert not Path("run/config.yaml").exists()


@pytest.mark.parametrize("damage", ["missing", "empty", "cut off"])
def test_any_damaged_file_of_a_model_is_named_or_does_no_harm(damage, run, model):
    shutil.copytree(run / "model", "model")
    expected, refused = model.predict(TEXTS), 0
    for file in [path for path in Path("model").rglob("*") if path.is_file()]:
        whole = file.read_bytes()
        file.unlink() if damage == "missing" else file.write_bytes(whole[: len(whole) // 2 * (damage == "cut off")])
        try:
            pd.testing.assert_frame_equal(angry.load("model").predict(TEXTS), expected, obj=str(file))
        except angry.AngryError as error:
            assert "model" in str(error) and len(str(error).splitlines()) <= 2
            refused += 1
        file.write_bytes(whole)
    assert refused >= 8
