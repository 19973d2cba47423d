"""``angry fit``, ``validate`` and ``test``, and the run folder."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import synthetic
import torch
import yaml
from safetensors.torch import load_file
from sklearn.metrics import f1_score

import angry
from angry.core.paths import shipped
from angry.models import NeuralModel

FIT_CONFIGS = [path for path in sorted(shipped("configs").rglob("*.yaml")) if path.parent.name != "sweeps"]


def read(folder, name):
    return (json.loads if name.endswith("json") else yaml.safe_load)(Path(folder, name).read_text())


def weights(folder):
    return {str(file.relative_to(folder)): load_file(file) for file in Path(folder).glob("model/**/*.safetensors")}


def test_the_run_folder_holds_what_it_promises(run, model):
    metrics, table = read(run, "metrics.json"), pd.read_csv(run / "predictions/test/hate.csv")
    assert list(table) == ["id", "text", "gold", "hate", "hate.hate", "hate.neither", "hate.offensive"]
    assert metrics["test"]["hate"]["macro_f1"] == pytest.approx(f1_score(table["gold"], table["hate"], average="macro"))
    assert {"micro_f1", "jaccard", "mean_auc", "argmax", "gate"} <= set(metrics["val"]["emotion"])
    pd.testing.assert_frame_equal(model.predict(table["text"]).iloc[:, :4], table.iloc[:, 3:], atol=1e-5)
    assert {"train/target/gate", "val/hate/macro_f1"} <= set(pd.read_csv(run / "logs/version_0/metrics.csv"))
    assert [path.name for path in (run / "checkpoints").iterdir()] == ["best.ckpt"]


def test_the_saved_config_gives_the_same_result_and_another_seed_does_not(config, cli):
    cli("fit", "--config", config, "--out", "a")
    cli("fit", "--config", "a/config.yaml", "--out", "b")
    cli("fit", "--config", "a/config.yaml", "--out", "c", "--seed_everything", "2")
    torch.testing.assert_close(weights("a"), weights("b"), atol=0, rtol=0)
    assert read("a", "metrics.json") == read("b", "metrics.json") != read("c", "metrics.json")
    assert pd.read_csv("a/predictions/test/hate.csv")["id"].equals(pd.read_csv("c/predictions/test/hate.csv")["id"])


@pytest.mark.parametrize("averaging", [0, 0.9])
def test_training_stops_early_and_keeps_the_best_epoch(averaging, config, cli):
    printed = cli(
        "fit",
        "-c",
        config,
        "--out=a",
        "--trainer.max_epochs=50",
        "--patience=2",
        f"--model.weight_averaging={averaging}",
    )
    facts, logged = read("a", "run.json"), pd.read_csv("a/logs/version_0/metrics.csv")["val/hate/loss"].dropna()
    assert "Stopping early" in printed.err
    assert len(logged) - 1 == facts["best_epoch"] + 2
    assert read("a", "metrics.json")["val"]["hate"]["loss"] == pytest.approx(logged.iloc[facts["best_epoch"] - 1])


@pytest.mark.parametrize(
    ("flags", "warned"),
    [
        (['--model.class_weights={"hate": {"neither": 0, "offensive": 0}}', "--trainer.max_epochs=3"], True),
        (["--model=TfidfLogistic"], False),
        (["--model=Majority"], False),
    ],
)
def test_a_run_that_always_says_one_label_is_called_out(flags, warned, config, cli):
    printed = cli("fit", "-c", config, "--out=a", *flags).err
    assert ('ranks "hate" first for every' in printed) == warned
    assert ("training has probably failed" in printed) == warned


def test_a_run_that_only_confuses_the_other_labels_has_not_collapsed(cli):
    rows = [(f"{word} {n}", word, "train") for word in ("apple", "pear", "plum") for n in range(20)]
    for split, extra in (("val", "ripe"), ("test", "green")):
        swapped = {"apple": "apple", "pear": "plum", "plum": "pear"}
        rows += [(f"{extra} {word}", label, split) for word, label in swapped.items()]
    pd.DataFrame(rows, columns=["text", "label", "split"]).to_csv("posts.csv", index=False)
    corpora = '--data.corpora={"fruit": {"path": "posts.csv", "split": "split"}}'
    assert "probably failed" not in cli("fit", corpora, "--out=a", "--model=TfidfLogistic", "--report=false").err
    per_class = read("a", "metrics.json")["val"]["fruit"]["argmax"]["per_class"]
    assert [own["recall"] for own in per_class.values()] == [1, 0, 0]


def test_each_run_gets_a_folder_and_a_finished_one_is_never_overwritten_unasked(config, cli):
    quick = ["fit", "--config", config, "--model=Majority"]
    cli(*quick)
    cli(*quick)
    first, _ = Path("runs").iterdir()
    assert "--overwrite" in cli(*quick, "--out", first, fails=True)
    assert "already finished" in cli("fit", "--out", first, "--resume").out
    cli(*quick, "--out", first, "--overwrite", "--data.auxiliary=[]")
    assert [path.name for path in (first / "predictions/test").iterdir()] == ["hate.csv"]
    Path("mine/model").mkdir(parents=True)
    assert "other files" in cli(*quick, "--out=mine", "--overwrite", fails=True)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--model.balancing=dwa", "--model.weight_averaging=0.9", "--trainer.limit_train_batches=3"],
        ["--model.balancing=pcgrad", "--trainer.accumulate_grad_batches=2", "--data.batch_size=32"],
        ["--data.schedule=proportional", "--model.train_vectors=true", "--trainer.val_check_interval=3"],
    ],
)
def test_ten_steps_equal_four_a_kill_and_six_more(flags, config, cli, monkeypatch):
    command = [
        "fit",
        "--config",
        config,
        "--trainer.max_epochs=9",
        "--trainer.max_steps=10",
        "--checkpoint_minutes=0",
        *flags,
    ]
    cli(*command, "--out=whole")
    step, steps = NeuralModel.training_step, []

    def dying(model, *arguments):
        steps.append(model.global_step)
        if model.global_step == 4 and steps.count(4) == 1:
            raise OSError("killed")
        return step(model, *arguments)

    monkeypatch.setattr(NeuralModel, "training_step", dying)
    cli(*command, "--out=cut", fails=True)
    assert "--resume" in cli(*command, "--out=cut", fails=True)
    assert "model.init_args.lr" in cli("fit", "--out=cut", "--resume", "--model.lr=0.5", fails=True)
    cli("fit", "--out=cut", "--resume")
    assert steps.count(2) <= 2 and steps.count(0) == steps.count(9)  # it went on, and did not start again
    torch.testing.assert_close(weights("cut"), weights("whole"), atol=0, rtol=0)
    assert read("cut", "metrics.json") == read("whole", "metrics.json")


def test_overwriting_with_bad_settings_keeps_the_earlier_run(run, config, cli):
    shutil.copytree(run, "run")
    before = sorted(Path("run").rglob("*"))
    for flag in ("--model.balancing=pcgard", "--trainer.val_check_interval=1000"):
        cli("fit", "--config", config, "--out=run", "--overwrite", flag, fails=True)
        assert sorted(Path("run").rglob("*")) == before
        assert read("run", "config.yaml") == read(run, "config.yaml")


def test_neither_a_resume_nor_a_test_reaches_posts_that_were_trained_on(run, config, cli, monkeypatch):
    assert "was trained on" in cli("test", "--ckpt_path", run, "--data.split_seed=1", fails=True)
    synthetic.posts().to_csv("a.csv")
    monkeypatch.setattr("angry.experiments.training.test_and_write", lambda *_: Path("killed").read_text())
    cli("fit", "--config", config, "--out=run", "--data.corpora={hate: {path: a.csv, label: hate}}", fails=True)
    synthetic.posts().iloc[::-1].to_csv("a.csv")
    assert "data has changed" in cli("fit", "--out=run", "--resume", fails=True)
    assert "no run in absent" in cli("fit", "--out=absent", "--resume", fails=True)


def test_a_flag_wins_over_a_sections_own_file(cli):
    Path("data.yaml").write_text("corpora: {hate: {path: a.csv, label: first}}")
    printed = cli("fit", "--data.corpora.hate.label=second", "--data=data.yaml", "--print_config").out
    assert yaml.safe_load(printed)["data"]["corpora"] == {"hate": {"path": "a.csv", "label": "second"}}
    assert "--model.filters" in cli("fit", "--model.help", "cnn").out
    assert "--config quickstart" in cli("fit", fails=True)


def test_a_checkpoint_neither_overrides_flags_nor_relabels(run, cli):
    checkpoint = run / "checkpoints/best.ckpt"
    assert "model.init_args.fusion is 'sum' here" in cli(
        "test", "--ckpt_path", checkpoint, "--model.fusion=sum", fails=True
    )
    table = synthetic.posts(seed=3)
    table[table["hate"] != "hate"].to_csv("other.csv")  # its first label is now "neither"
    flags = ["--data.corpora={hate: {path: other.csv, label: hate}}"]
    for source in (checkpoint, run):
        assert "Accuracy 1.000" in " ".join(cli("test", "--ckpt_path", source, *flags).out.split())


@pytest.mark.parametrize(
    ("flag", "key", "meant"),
    [
        ("--data.auxiliary=[]", "data.auxiliary", []),
        ("--data.auxiliary=['emotion', 'target']", "data.auxiliary", ["emotion", "target"]),
        ("--data.auxiliary=[emotion]", "data.auxiliary", ["emotion"]),
        ("--data.auxiliary=None", "data.auxiliary", None),
        ("--model.normalizer=None", "model.init_args.normalizer", None),
        ("--model.normalizer=none", "model.init_args.normalizer", "none"),
        ("--model.train_vectors=False", "model.init_args.train_vectors", False),
        ("--model.init_args.train_vectors=True", "model.init_args.train_vectors", True),
        ("--model.lr=1e-05", "model.init_args.lr", 1e-5),
        ("--model.task_weights={'emotion': 0.5}", "model.init_args.task_weights", {"emotion": 0.5}),
        ("--model.task_weights.emotion=0.5", "model.init_args.task_weights", {"emotion": 0.5}),
        ("--model.class_weights.hate=balanced", "model.init_args.class_weights", {"hate": "balanced"}),
        ("--model.decisions.hate.recall=0.9", "model.init_args.decisions", {"hate": {"recall": 0.9}}),
        ("--model.normalizer.language=es", "model.init_args.normalizer", {"language": "es"}),
        ("--model={'fusion': 'sum'}", "model.init_args.fusion", "sum"),
        ("--data={'batch_size': 8}", "data.batch_size", 8),
        ("--data.corpora.hate=davidson", "data.corpora.hate", "davidson"),
        ("--data.corpora.hate.id=id", "data.corpora.hate.label", "hate"),
        ("--data.corpora.hate.labels.hate=bad", "data.corpora.hate.labels", {"hate": "bad"}),
        ("--patience=None", "patience", None),
    ],
)
def test_flags_parse_to_what_was_meant_wherever_they_stand(flag, key, meant, config, cli):
    value = yaml.safe_load(cli("fit", flag, "--config", config, "--print_config").out)
    assert list(value["data"]["corpora"]) == ["hate", "emotion", "target"]
    for part in key.split("."):
        value = value[part]
    assert value == meant


@pytest.mark.parametrize("switch", ["--model=CNN", "--model.class_path=angry.models.CNN", "--config=cnn"])
def test_another_model_starts_from_its_own_defaults(switch, config, cli, vectors):
    settings = yaml.safe_load(cli("fit", "--config", config, switch, "--model.filters=7", "--print_config").out)[
        "model"
    ]["init_args"]
    assert (settings["lr"], settings["head_lr"], settings["dropout"], settings["filters"]) == (2e-3, None, 0.5, 7)
    assert settings["vectors"] == ("glove.6B.300d" if "config" in switch else vectors)


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--data.corpora.hate.path=absent.csv", "absent.csv does not exist"),
        ("--data.corpora.hate.text=tweet", 'no column "tweet"'),
        ("--data.corpora.hate.lable=x", 'Did you mean "label"'),
        ("--data.corpora.hate=davidsn", 'Did you mean "davidson"'),
        ("--data.corpora.hate={path: one.csv}", "only one class (a)"),
        ("--data.corpora.hate={path: one.csv, text: blank}", '"blank" of one.csv is empty'),
        ("--data.auxiliary=[emotoin]", 'Did you mean "emotion"'),
        ("--data.batchsize=3", 'Did you mean "batch_size"'),
        ("--data.batch_size=many", "batch_size"),
        ("--data.fold=1", "fold needs folds"),
        ("--model.encoder=no/such-encoder", 'Cannot load the encoder "no/such-encoder"'),
        ("--model.vectors=absent.txt", 'No word vectors "absent.txt"'),
        ("--model.fusoin=gate", 'Did you mean "fusion"'),
        ("--model.fusion=gated", 'Did you mean "gate"'),
        ("--model.task_weights={emotoin: 1}", 'Did you mean "emotion"'),
        ("--model=AngryBER", 'Did you mean "AngryBERT"'),
        ("--config=quickstrat", 'Did you mean "quickstart"'),
        ("--config=typo.yaml", 'Did you mean "trainer"'),
        ("--config=inner.yaml", 'Did you mean "encoder"'),
        ("--config=broken.yaml", "broken.yaml is not valid YAML"),
        ("--config=sweeps/folds", "angry sweep"),
        ("--seed_everything=-1", "seed_everything must be between"),
        ("--model.filters=3", 'AngryBERT has no argument "filters"'),
        ("--trainer.accelerator=gpu", "trainer's settings"),
    ],
)
def test_bad_input_is_named_before_any_training(flag, named, config, cli):
    synthetic.posts().assign(label="a", blank="").to_csv("one.csv")
    Path("typo.yaml").write_text("traner: {max_epochs: 1}")
    Path("inner.yaml").write_text("model: {init_args: {encodr: x}}")
    Path("broken.yaml").write_text("model:\n\t- x")
    assert named in cli("fit", "--config", config, "--out=run", flag, fails=True)
    assert not Path("run/checkpoints").exists()


@pytest.mark.parametrize("path", FIT_CONFIGS, ids=lambda path: path.stem)
def test_every_shipped_config_runs(path, encoder, vectors, cli):
    tiny = [f"--model.encoder={encoder}", f"--model.vectors={vectors}", "--trainer.max_steps=2", "--report=false"]
    tiny += ["--model.frozen_layers=1"] * ("frozen_layers" in path.read_text())
    cli("fit", "--config", path, "--out=run", "--trainer.precision=bf16-mixed", *tiny)  # the default on newer hardware
    model = angry.load("run")
    assert f"angry.models.{type(model).__name__}" == read(path.parent, path.name)["model"]["class_path"]
    assert list(read("run", "metrics.json")["test"]) == list(model.tasks)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"x" * 99), "damaged"),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged"),
        (lambda folder: shutil.rmtree(next(folder.glob("words-*"))), "lacks its folder"),
        (lambda folder: (folder / "model.json").write_text('{"format_version": 2}'), "Upgrade angry"),
        (
            lambda folder: (folder / "model.json").write_text('{"format_version": 1, "class_path": "this.A"}'),
            "trust_code",
        ),
    ],
)
def test_a_model_that_cannot_be_opened_says_why(damage, named, run, cli):
    damage(Path(shutil.copytree(run / "model", "model")))
    assert named in cli("predict", "model", "a post", fails=True)


def test_saving_never_replaces_other_files(model):
    Path("notes").mkdir()
    Path("notes/README.md").write_text("mine")
    with pytest.raises(angry.AngryError, match="something other than a saved model"):
        model.save("notes")
    assert Path("notes/README.md").read_text() == "mine"


def test_a_run_that_never_starts_leaves_no_folder(config, cli):
    cli("fit", "--config", config, "--model.balancing=pcgard", fails=True)
    assert not list(Path("runs").iterdir())
