"""HateCheck, other corpora, retuning, explanations and translation."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import synthetic
import torch
from scipy.special import logit

import angry
from angry.data.known.hatecheck import LANGUAGES, read_suite, suite
from angry.evaluation.hatecheck import PUBLISHED, score_cases
from angry.models import BERT
from angry.serving import evaluate, hatecheck


def test_the_published_predictions_give_the_papers_accuracies(real_data):
    cases = read_suite("en", real_data)
    files = [
        pd.read_csv(file, dtype=str).set_index("case_id") for file in sorted(real_data.glob("hatecheck/results_*"))
    ]
    figures = []
    for _, decisions in pd.concat(files, axis=1).loc[cases["id"]].items():
        if set(decisions) == {"hateful", "non-hateful"}:
            result = score_cases(cases, (decisions == "hateful").to_numpy())
            figures.append([round(part["accuracy"], 3) for part in (result, result["hateful"], result["non_hateful"])])
    assert sorted(figures) == sorted(list(system.values()) for system in PUBLISHED["en"].values())
    assert sorted(figure[0] for figure in figures) == [0.332, 0.602, 0.632, 0.766]


def test_intervals_resample_templates_and_not_cases():
    cases = pd.DataFrame({"label": ["hateful", "non-hateful"] * 200, "functionality": "f", "target": "g"})
    flagged = np.arange(400) % 2 == (np.arange(400) >= 200)
    by_case, by_template = (score_cases(cases.assign(template=np.arange(400) // size), flagged) for size in (1, 100))
    assert by_case["accuracy"] == by_template["accuracy"] == 0.5
    assert np.ptp(by_case["interval"]) < 0.12 < 0.6 < np.ptp(by_template["interval"])


def test_every_language_has_its_own_checked_download():
    assert len({download.sha256 for language in LANGUAGES for download in suite(language).downloads.values()}) == 11


def test_hatecheck_writes_its_json_and_joins_the_report_and_card(run, cli):
    shutil.copytree(run, "run")
    assert "Perspective" in cli("hatecheck", "run", "--language", "en", "--output", "result.json").out
    result = json.loads(Path("result.json").read_text())
    assert (result["cases"], result["accuracy"], result["cases_in_training"]) == (60, pytest.approx(1, abs=0.1), 0)
    assert (list(result["groups"]), list(result["functionalities"])) == (["women", "Jews"], ["f0", "f1", "f2"])
    assert all("Always hateful" in Path("run", name).read_text() for name in ("report.html", "model/README.md"))


def test_the_user_says_which_labels_are_hateful(model, run, cli):
    result = hatecheck(model, hateful=["Hate", "offensive"])
    assert (result["hateful"]["accuracy"], result["non_hateful"]["accuracy"], result["precision"]) == pytest.approx(
        (1, 0.5, 0.5), abs=0.1
    )
    assert "--hateful" in cli("hatecheck", run, "--task=target", fails=True)


def test_cases_seen_in_training_are_counted_and_a_model_trained_on_the_suite_refused(run, config, cli, tmp_path):
    model = angry.load(run)
    model.adapt([f"RT @a: {text}!" for text in read_suite("en", Path(angry.core.paths.data_root()))["text"][:2]])
    assert hatecheck(model)["cases_in_training"] == 2
    cli("fit", "-c", config, "--model=Majority", "--data.corpora={hate: hatecheck_es}", "--out=run")
    assert "was trained on" in cli("hatecheck", "run", "--language=es", fails=True)


def test_a_model_keeps_no_training_text(run, data):
    saved = b"".join(file.read_bytes() for file in (run / "model").rglob("*") if file.is_file())
    assert not any(text.encode() in saved for text in data.training_posts().texts)


def test_evaluate_maps_either_sides_labels(run, cli):
    assert "--map" in cli("evaluate", run, "hateval_en", fails=True)
    cli("evaluate", run, "hateval_en", "--map", "offensive=not_hate", "neither=not_hate", "--output=a.json")
    cli(
        "evaluate",
        run,
        "hateval_en",
        "--map",
        "offensive=neither",
        "not_hate=neither",
        "--split=all",
        "--output=b.json",
    )
    first, second = (json.loads(Path(name).read_text()) for name in ("a.json", "b.json"))
    assert (first["posts"], first["macro_f1"], list(first["per_class"])) == (
        60,
        pytest.approx(1, abs=0.1),
        ["hate", "not_hate"],
    )
    assert (second["posts"], second["macro_f1"]) == (180, pytest.approx(1, abs=0.1))


def test_evaluate_leaves_out_training_posts_and_scores_shared_labels(model, data, posts_file):
    result = evaluate(model, {"path": posts_file, "label": "hate"})
    assert (result["posts"], result["left_out_as_trained_on"]) == (48, 240 - data.count("hate", "test"))
    assert list(evaluate(model, "semeval2018", "emotion")["per_class"]) == ["anger", "joy"]


def test_evaluate_takes_the_split_from_a_column(run, cli):
    synthetic.posts(60, seed=4).assign(part=["train"] * 30 + ["val"] * 9 + ["test"] * 21).to_csv("mine.csv")
    for flags, posts in (([], 21), (["--split=val"], 9), (["--split=all"], 60)):
        cli("evaluate", run, "mine.csv", "--label=hate", "--split-column=part", *flags, "--output=a.json")
        assert json.loads(Path("a.json").read_text())["posts"] == posts


def test_evaluate_gives_bias_figures_for_a_group_column(run, cli):
    table = synthetic.posts(60, seed=4).assign(about=["a"] * 30 + ["B "] * 30)
    table.loc[:14, "hate"] = "neither"  # so five posts about "a" are flagged wrongly
    table.to_excel("mine.xlsx")
    assert "BPSN" in cli("evaluate", run, "mine.xlsx", "--label=hate", "--group=about", "--output=a.json").out
    figures = json.loads(Path("a.json").read_text())["bias"]
    assert (figures["a"]["false_positive_rate"], figures["b"]["false_positive_rate"]) == pytest.approx(
        (0.2, 0), abs=0.06
    )


def test_retuning_changes_decisions_and_never_probabilities(config, cli):
    table = synthetic.posts(600)
    table.assign(hate=table["hate"].where(np.arange(600) % 7 > 1, "hate")).to_csv("noisy.csv")
    flags = ["fit", "-c", config, "--model=TfidfLogistic", "--data.corpora={hate: {path: noisy.csv, label: hate}}"]
    cli(*flags, "--out=run")
    cli(*flags, "--out=asked", "--model.decisions.hate.recall=0.95")
    cli("calibrate", "run", "--recall=0.95", "--output=retuned")
    val = pd.read_csv("run/predictions/val/hate.csv")
    plain, asked, retuned = (angry.load(name).predict(val["text"]) for name in ("run", "asked", "retuned"))
    pd.testing.assert_frame_equal(asked, retuned, atol=1e-3)
    pd.testing.assert_frame_equal(plain.drop(columns="hate"), asked.drop(columns="hate"))
    assert (
        (plain["hate"][val["gold"] == "hate"] == "hate").mean()
        < 0.95
        <= (asked["hate"][val["gold"] == "hate"] == "hate").mean()
    )
    metrics = json.loads(Path("asked/metrics.json").read_text())["val"]["hate"]
    assert metrics["argmax"]["per_class"]["hate"]["recall"] < 0.95 <= metrics["per_class"]["hate"]["recall"]


def test_explanations_find_the_cue_and_add_up(model):
    post = "ban they vermin kin furious"
    (explanation,) = model.explain(post, {"hate": "Hate", "emotion": [["joy"]]})
    table = model.predict([post, ""])
    for (task, reason), cue in zip(explanation.tasks.items(), ("vermin", "furious", "they"), strict=True):
        assert explanation.words[np.argmax(reason.weights)] == cue
        assert reason.decision == table[task][0] and 0 < reason.gate < 1
        assert sum(reason.weights) == pytest.approx(np.subtract(*logit(table[f"{task}.{reason.label}"])), abs=1e-3)
        assert np.any(reason.shared) and not np.allclose(reason.shared, reason.weights)
    assert [reason.correct for reason in explanation.tasks.values()] == [True, False, None]
    assert model.explain(post)[0].tasks["hate"].weights == explanation.tasks["hate"].weights


def test_a_model_with_one_branch_is_explained_too(data, encoder):
    first, empty = BERT(data.tasks, encoder).explain(["ban kin", ""])
    assert (first.tasks["hate"].shared, len(first.tasks["hate"].weights), empty.words) == (None, 2, [])


def test_explain_marks_a_tables_rows_and_escapes_them(run, cli):
    pd.DataFrame({"post": ["<script>alert(1)</script> vermin", "lovely ban"], "truth": ["HATE", "hate"]}).to_csv(
        "a.csv"
    )
    printed = cli("explain", run, "a.csv", "--text=post", "--gold=truth", "--output=a.html").out
    assert "✓ right" in printed and "✗ wrong: hate" in printed
    assert "&lt;script&gt;" in Path("a.html").read_text() and "<script" not in Path("a.html").read_text()
    assert "limit of 300 words" in cli("explain", run, "ban " * 301, fails=True)


def test_posts_are_translated_before_they_are_scored(run, encoder, cli):
    from transformers import AutoTokenizer

    tokenizer, words = AutoTokenizer.from_pretrained(encoder), {"ban": "vermin", "kin": "lovely"}
    translator = synthetic.translator(encoder)
    inputs, labels = (tokenizer(list(side), return_tensors="pt")["input_ids"] for side in (words, words.values()))
    optimizer = torch.optim.Adam(translator.parameters(), 0.01)
    for _ in range(80):
        optimizer.zero_grad()
        translator(inputs, labels=labels[:, 1:].contiguous()).loss.backward()
        optimizer.step()
    for part in (translator, tokenizer):
        part.save_pretrained("translator")
    cli("predict", run, "ban", "kin", "", "--translate=translator", "--output=a.csv")
    table = pd.read_csv("a.csv", keep_default_na=False)
    assert (list(table["translation"]), list(table["hate"][:2])) == (["vermin", "lovely", ""], ["hate", "neither"])
    cli("predict", run, "n", "--translate=translator", "--translate-prefix=ki", "--output=b.csv")
    cli("predict", run, "n", "--translate=translator", "--translate-prefix=ba", "--output=c.csv")
    assert [pd.read_csv(name)["translation"][0] for name in ("b.csv", "c.csv")] == ["lovely", "vermin"]
    assert "translation model" in cli("predict", run, "ban", "--translate", encoder, fails=True)
