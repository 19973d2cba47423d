"""``angry compare``, on real runs of quick models."""

import io
import json
import shutil
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
import pytest
import synthetic

from angry import AngryError
from angry.cli import main
from angry.experiments.comparison import Comparison
from angry.experiments.systems import System, choose_system
from angry.reports.tables import Grid


@pytest.fixture(scope="module")
def runs(tmp_path_factory, config):
    """Majority and TF-IDF, over three seeds and over three folds."""
    root = tmp_path_factory.mktemp("compared")
    for name in ("Majority", "TfidfSVM"):
        for n in range(3):
            for study, flags in (
                ("seeds", [f"--seed_everything={n}"]),
                ("folds", ["--data.folds=3", f"--data.fold={n}"]),
            ):
                main(["fit", "-c", config, f"--model={name}", f"--out={root / study / f'{name}{n}'}", *flags])
    return root


def rescore(run, split, value):
    metrics = json.loads((run / "metrics.json").read_text())
    metrics[split]["hate"]["macro_f1"] = value
    (run / "metrics.json").write_text(json.dumps(metrics))


def test_with_no_flags_it_prints_mean_and_sd(runs, cli):
    folder, values = Path(shutil.copytree(runs / "folds", "runs")), [0.5, 0.6, 0.9]
    for fold, value in enumerate(values):
        rescore(folder / f"Majority{fold}", "test", value)
    (row,) = (line for line in cli("compare", folder).out.splitlines() if line.startswith("Majority"))
    assert f"{fmean(values):.3f} ± {stdev(values):.3f}" in row


@pytest.mark.parametrize(
    ("study", "method"), [("seeds", "bootstrap over posts and 3 seeds"), ("folds", "t-test over 3 splits")]
)
def test_a_real_difference_is_found_and_the_fixed_posts_listed(study, method, runs, cli):
    printed = cli("compare", runs / study, "--baseline=majority", "--output=t.csv", "--changes=c.csv").out
    row, changes = pd.read_csv("t.csv").set_index("system").loc["TfidfSVM"], pd.read_csv("c.csv")
    assert method in printed
    assert 0.5 < row["low"] <= row["difference"] <= row["high"] and row["p_holm"] < 0.01
    assert row["difference"] == pytest.approx(row["macro_f1"] - 1 / 6, abs=0.01)
    assert (
        (row["fixed"], row["broke"]) == (len(changes), 0) == (pytest.approx(32 if study == "seeds" else 160, abs=4), 0)
    )
    assert (changes["system_says"] == changes["gold"]).all() and (changes["baseline_says"] != changes["gold"]).all()


def test_multilabel_predictions_are_read_back_as_they_were_scored(runs):
    for argmax in (False, True):
        table = Comparison(runs / "seeds", "Majority", ["jaccard"], "emotion", argmax=argmax).table
        assert table["difference"][1] == pytest.approx(table["jaccard"][1] - table["jaccard"][0])


def test_the_best_system_and_run_are_chosen_on_validation_alone(runs):
    folder = Path(shutil.copytree(runs / "seeds", "runs"))
    for seed, value in enumerate([0.1, 0.12, 0.11]):
        rescore(folder / f"TfidfSVM{seed}", "val", 0.05)
        rescore(folder / f"Majority{seed}", "val", value)
    rescore(folder / "Majority0", "test", 0.3)
    result = Comparison(folder)
    assert (result.best.name, result.best_run.name) == ("Majority", "Majority1")


def test_an_easier_fold_does_not_choose_the_run_to_publish(runs):
    folder = Path(shutil.copytree(runs / "folds", "runs"))
    for fold, value in enumerate([0.7, 0.9, 0.8]):
        rescore(folder / f"TfidfSVM{fold}", "val", value)
    assert Comparison(folder).best_run.name == "TfidfSVM0"


def test_a_fold_that_another_system_lacks_does_not_choose_the_best(runs):
    folder = Path(shutil.copytree(runs / "folds", "runs"))
    for name, value in {
        "Majority0": 0.5,
        "Majority1": 0.5,
        "Majority2": 0.9,
        "TfidfSVM0": 0.6,
        "TfidfSVM1": 0.6,
    }.items():
        rescore(folder / name, "val", value)
    shutil.rmtree(folder / "TfidfSVM2")
    assert Comparison(folder).best.name == "TfidfSVM"


def test_runs_whose_test_rows_differ_are_not_paired(runs, config, cli):
    shutil.copytree(runs / "seeds/Majority1", "runs/a")
    cli("fit", "-c", config, "--model=TfidfSVM", "--data.test_share=0.3", "--out=runs/b")
    assert "test rows or labels differ" in cli("compare", "runs", "--baseline=Majority", fails=True)
    printed = cli("compare", "runs", "--format=markdown")
    assert "not like for like" in printed.out
    assert "No best is named" in printed.out and "**" not in printed.out and "to publish" not in printed.err
    cli("fit", "-c", config, "--model=TfidfSVM", "--data.split_seed=1", "--out=runs/b", "--overwrite")
    assert "cannot be paired" in cli("compare", "runs", "--baseline=Majority", fails=True)


def test_an_ablation_is_named_by_what_differs(config, cli):
    for name, auxiliary in (("a", "[]"), ("b", "[emotion]"), ("c", "None")):
        cli("fit", "-c", config, "--model=Majority", f"--data.auxiliary={auxiliary}", f"--out=runs/{name}")
    Path("runs/d").mkdir()
    Path("runs/d/run.json").write_text("{}")
    printed = cli("compare", "runs", "--baseline", "data.auxiliary=[]", "--format=csv")
    table = pd.read_csv(io.StringIO(printed.out))
    assert list(table["system"]) == ["auxiliary=emotion", "auxiliary=emotion+target", "auxiliary=none"]
    assert list(table["p_holm"][:2]) == [1, 1]
    assert "unfinished: d" in printed.err
    assert Comparison("runs", baseline="Target").baseline.name == "auxiliary=emotion+target"
    assert "does not pick out one" in cli("compare", "runs", "--baseline=auxiliary", fails=True)


@pytest.mark.parametrize("absent", ["BERT", "lstm", "CNN"])
def test_a_baseline_that_was_not_run_is_not_taken_for_a_longer_name(absent):
    with pytest.raises(AngryError, match="does not pick out one"):
        choose_system([System({}, {}, name) for name in ("AngryBERT", "LSTMCNN")], absent)


def test_students_of_each_folds_teacher_are_one_system(runs, cli):
    for fold in range(2):
        quick = ["--model=Majority", "--report=false", "--trainer.precision=32-true"]
        cli("distill", runs / f"folds/TfidfSVM{fold}", f"--out=students/{fold}", *quick)
    assert list(Comparison("students").table["runs"]) == [2]


def test_every_format_is_written(runs, cli):
    cli(
        "compare",
        runs / "folds",
        "--baseline=Majority",
        *(f"--output=t.{suffix}" for suffix in ("md", "tex", "png", "pdf")),
    )
    assert "| **TfidfSVM** | 3 |" in Path("t.md").read_text()
    assert r"\textbf{TfidfSVM} & 3 &" in Path("t.tex").read_text()
    assert (Path("t.png").read_bytes()[1:4], Path("t.pdf").read_bytes()[1:4]) == (b"PNG", b"PDF")


def test_names_stay_text_in_latex_and_markdown():
    grid = Grid("t\n\\bad", ["a"], [[r"[x] \input{y} 5% a_b & <i>|$"]])
    assert r"{[}x{]} \textbackslash{}input\{y\} 5\% a\_b \& \textless{}i\textgreater{}\textbar{}\$ \\" in grid.latex()
    assert grid.latex().startswith("% t \\bad\n")
    assert r"| \[x\] \\input{y} 5% a_b \& \<i\>\|\$ |" in grid.markdown()


def test_odd_labels_and_unlabelled_cells_survive_the_prediction_files(config, cli):
    table = synthetic.posts().rename(columns={"anger": "=anger", "joy": "joy, glee"}).astype(object)
    table.loc[::3, "=anger"] = ""
    table.assign(hate="@" + table["hate"]).to_csv("odd.csv")
    corpora = {
        "emotion": {"path": "odd.csv", "label": ["=anger", "joy, glee"]},
        "hate": {"path": "odd.csv", "label": "hate"},
    }
    for name in ("Majority", "TfidfSVM"):
        cli("fit", "-c", config, f"--model={name}", f"--data.corpora={corpora}", f"--out=runs/{name}")
    for task in corpora:
        result = Comparison("runs", "Majority", task=task).table
        assert result["difference"][1] == pytest.approx(result["macro_f1"][1] - result["macro_f1"][0])
