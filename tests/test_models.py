"""What must hold for every model."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import synthetic
import torch
from lightning import seed_everything

import angry
from angry import models
from angry.core.errors import AngryError
from angry.layers import BiLSTMEncoder, TransformerEncoder, WordTable

NAMES = [name for name in models.__all__ if name not in ("Model", "NeuralModel")]
VARIANTS = [*NAMES, *(f"AngryBERT:{fusion}" for fusion in ("concat", "sum", "shared", "private"))]
ODD = ["", " ", "☹☹☹☹", "https://example.com/a", "[SEP] [PAD]", "\ud83d", "ban", "vermin " * 600]


def build(variant, tasks, encoder, vectors, members):
    name, _, fusion = variant.partition(":")
    cls = getattr(models, name)
    settings = synthetic.small_settings(cls, encoder, vectors) | ({"fusion": fusion} if fusion else {})
    if name == "Composed":
        words = {"class_path": WordTable, "init_args": {"vectors": vectors, "word_dropout": 0}}
        settings["shared"] = {"class_path": TransformerEncoder, "init_args": {"encoder": encoder}}
        settings["private"] = {"class_path": BiLSTMEncoder, "init_args": {"words": words, "units": 16}}
    if name == "Ensemble":
        settings["members"] = members
    return cls(tasks=tasks, **settings)


@pytest.fixture(scope="module", params=VARIANTS)
def trained(request, data, encoder, vectors, run, tmp_path_factory):
    """Built from copies of its sources, which are then deleted."""
    sources = tmp_path_factory.mktemp("sources")
    copies = [str(shutil.copytree(encoder, sources / "encoder")), str(shutil.copy(vectors, sources))]
    members = [str(shutil.copytree(run / "model", sources / name)) for name in "ab"]
    seed_everything(1, verbose=False)
    model = build(request.param, data.tasks, *copies, members)
    synthetic.trainer(max_epochs=8, check_val_every_n_epoch=8 if isinstance(model, models.NeuralModel) else 1).fit(
        model, data
    )
    shutil.rmtree(sources)
    return model


def probabilities(table):
    return table.select_dtypes("float").to_numpy()


def test_it_learns_a_small_task(trained):
    unseen = synthetic.posts(90, seed=5)
    accuracy = (trained.predict(unseen["text"])["hate"] == unseen["hate"]).mean()
    assert accuracy == pytest.approx(1 / 3) if isinstance(trained, models.Majority) else accuracy > 0.9


def test_every_trainable_parameter_gets_a_gradient_and_tasks_keep_to_their_own_layers(trained, data):
    if not isinstance(trained, models.NeuralModel):
        assert not [weights for weights in trained.network.parameters() if weights.requires_grad]
        return
    reached = set()
    for task in data.tasks:
        trained.zero_grad()
        trained.task_losses(data.training_posts())[task].backward()
        own = {weights for weights in trained.parameters() if weights.grad is not None and weights.grad.any()}
        others = {
            weights for name in data.tasks if name != task for weights in trained.network.branch(name).parameters()
        }
        assert not own & (others - set(trained.network.shared_parameters()))
        reached |= {weights for weights in trained.parameters() if weights.grad is not None}
    assert [
        name for name, weights in trained.named_parameters() if weights.requires_grad and weights not in reached
    ] == []


def test_scores_do_not_depend_on_batch_neighbours(trained):
    texts = [*synthetic.posts(4)["text"], *ODD, " ".join(synthetic.FILLERS[:100])]
    alone = pd.concat([trained.predict([text]) for text in texts])
    together = trained.predict(texts)
    assert np.isfinite(probabilities(together)).all()
    np.testing.assert_allclose(probabilities(together), probabilities(alone), atol=1e-5)
    with torch.autocast("cpu", torch.bfloat16):
        short, beside = trained.predict(texts[:1]), trained.predict([texts[0], texts[-1]])
    np.testing.assert_allclose(probabilities(short)[0], probabilities(beside)[0], atol=0.02)


def test_a_moved_folder_predicts_the_same(trained, data, tmp_path):
    texts = [*synthetic.posts(8, seed=9)["text"], *ODD]
    trained.save("first")
    moved = shutil.move("first", tmp_path / "second")
    assert {path.suffix for path in moved.rglob("*") if path.is_file()} <= {".json", ".safetensors", ".md", ".txt"}
    loaded = angry.load(moved)
    assert type(loaded) is type(trained)
    pd.testing.assert_frame_equal(loaded.predict(texts), trained.predict(texts), atol=1e-6)
    assert loaded.trained_on(data.training_posts().texts).all()
    assert not loaded.trained_on(data.held_out_texts()).any()


def test_a_saved_model_opens_offline_in_a_new_process(data, encoder, vectors, tmp_path):
    model = models.AngryBERT(data.tasks, shutil.copytree(encoder, tmp_path / "encoder"), "encoder")
    model.save("model")
    shutil.rmtree(tmp_path / "encoder")
    code = "import angry; print(angry.load('model').predict('you vermin')['hate.hate'][0])"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(printed.stdout) == pytest.approx(model.predict("you vermin")["hate.hate"][0], abs=1e-6)
    assert printed.stderr == ""


def test_the_table_has_a_row_per_text_in_order(model):
    texts = pd.Series(["lovely ban", None, "vermin " * 600, "lovely ban", "furious happy idiot"], index=list("abcde"))
    table = model.predict(texts)
    assert list(table.index) == list("abcde")
    assert list(table.columns[:5]) == ["hate", "hate.hate", "hate.neither", "hate.offensive", "emotion"]
    assert list(table["hate"][["a", "c", "d", "e"]]) == ["neither", "hate", "neither", "offensive"]
    assert table["emotion"]["e"] == ["anger", "joy"]
    assert list(table["empty"]) == [False, True, False, False, False]
    assert list(table["truncated"]) == [False, False, True, False, False]
    assert list(model.predict([]).columns) == list(table.columns)


@pytest.mark.parametrize("name", ["type", "my.task", "training", "odio español"])
def test_any_task_name_works(name, data, encoder, vectors):
    models.AngryBERT({name: data.tasks["hate"]}, encoder, vectors).save("model")
    assert angry.load("model").predict("a")[name][0] in data.tasks["hate"]["labels"]


@pytest.mark.parametrize(("name", "reason"), [("a/b", "names a file"), ("text", "both be called")])
def test_a_task_name_that_cannot_work_is_refused(name, reason, data, vectors):
    with pytest.raises(AngryError, match=reason):
        models.CNN({name: data.tasks["hate"]}, vectors)


def test_an_ensemble_averages_its_members_by_label_name(run, data, vectors):
    task = data.tasks["hate"]
    other = models.CNN({"hate": {**task, "labels": task["labels"][::-1]}}, vectors)
    other.save("other")
    texts, columns = ["vermin ban", "lovely"], [f"hate.{label}" for label in task["labels"]]
    ensemble = models.Ensemble([run, "other"])
    assert list(ensemble.tasks) == ["hate"]
    expected = (angry.load(run).predict(texts)[columns] + other.predict(texts)[columns]) / 2
    np.testing.assert_allclose(ensemble.predict(texts)[columns], expected, atol=1e-6)


def test_an_ensemble_is_not_tested_on_its_members_training_posts(run, config, cli):
    flags = ["fit", "--config", config, "--model=Ensemble", f"--model.members=[{run}, {run}]"]
    assert "were trained on" in cli(*flags, "--data.split_seed=1", fails=True)
    cli(*flags, "--out=both")
    cli("ensemble", run, "both", "--output", "nested")
    assert angry.load("nested").predict("you vermin")["hate"][0] == "hate"
    assert "would replace" in cli("ensemble", run, "both", "--output", "both/model", fails=True)


def test_a_task_can_depend_on_another(run, data, encoder, vectors):
    source = angry.load(run)
    staged = models.AngryBERT(**{**source.hparams, "only_if": {"target": "hate.hate"}})
    staged.load_state_dict(source.state_dict())
    staged.save("staged")
    table = angry.load("staged").predict(["they vermin ban", "they lovely ban"])
    assert table["target"][0] == "group"
    assert pd.isna(table["target"][1])
    with pytest.raises(AngryError, match="earlier task"):
        models.CNN(data.tasks, vectors, only_if={"hate": "target.group"})
