"""Someone else's model, run or checkpoint never runs their code unasked."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
import yaml

import angry
from angry.models import AngryBERT


@pytest.fixture
def theirs(run, tmp_path, monkeypatch):
    """A run, and a module that must stay unimported."""
    Path("planted.py").write_text("from lightning import Callback\nclass Thing(Callback): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield Path(shutil.copytree(run, "theirs"))
    assert sys.modules.pop("planted", None) is None


def rewrite(file, change):
    content = yaml.safe_load(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


@pytest.mark.parametrize(
    "change",
    [
        lambda config: config["model"].update(class_path="planted.Thing"),
        lambda config: config["model"]["init_args"].update(fusion="planted.Thing"),
        lambda config: config["trainer"].update(callbacks=["planted.Thing"]),
        lambda config: config["trainer"].update(logger={"class_path": "planted.Thing"}),
        lambda config: config.update({"trainer.callbacks+": "planted.Thing"}),
        lambda config: config.update(trainer="{callbacks: planted.Thing}"),
    ],
)
def test_a_runs_config_imports_nothing(change, theirs, cli):
    rewrite(theirs / "config.yaml", change)
    for path in (theirs, theirs / "checkpoints/best.ckpt"):
        assert "planted.Thing" in (message := cli("test", "--ckpt_path", path, fails=True)) and "--config" in message


def test_a_corpus_cannot_name_a_class(theirs, cli):
    rewrite(theirs / "config.yaml", lambda config: config["data"]["corpora"].update(x={"class_path": "planted.Thing"}))
    assert "class_path" in cli("test", "--ckpt_path", theirs, fails=True)


def test_a_checkpoint_imports_nothing(theirs):
    checkpoint = torch.load(theirs / "checkpoints/best.ckpt")
    checkpoint["hyper_parameters"]["fusion"] = "planted.Thing"
    torch.save(checkpoint, "theirs.ckpt")
    with pytest.raises(angry.AngryError, match="trust_code"):
        AngryBERT.load_from_checkpoint("theirs.ckpt")


def test_a_pickled_call_is_not_made(theirs, cli):
    class Call:
        def __reduce__(self):
            return __import__, ("planted",)

    torch.save({"model": Call()}, theirs / "checkpoints/best.ckpt")
    assert "not a checkpoint" in cli("test", "--ckpt_path", theirs / "checkpoints/best.ckpt", fails=True)


def test_an_encoders_config_chooses_no_code(theirs, model):
    (file,) = theirs.glob("model/encoder-*/config.json")
    code = {"attn_implementation": "someone/kernel", "auto_map": {"AutoModel": "planted.Thing"}}
    file.write_text(json.dumps(json.loads(file.read_text()) | code))
    assert angry.load(theirs).predict("a post").equals(model.predict("a post"))
