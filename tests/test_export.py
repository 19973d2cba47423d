"""ONNX, transformers' own folder, int8 and distillation."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import synthetic

import angry
from angry import models
from angry.core.tasks import probability_columns
from angry.serving.exporting import export
from angry.serving.onnx_graph import onnx_inputs

TEXTS = [*synthetic.posts(5, seed=7)["text"], "", "ban", " ".join(synthetic.FILLERS[:50])]
NEURAL = [name for name in models.__all__ if issubclass(getattr(models, name), models.NeuralModel)]


def check_onnx(folder):
    model, session = angry.load(folder), onnxruntime.InferenceSession(f"{folder}/model.onnx")
    for texts in (TEXTS, TEXTS[:1], [""]):
        table, outputs = model.predict(texts), session.run(list(model.tasks), onnx_inputs(model, texts))
        for (name, task), output in zip(model.tasks.items(), outputs, strict=True):
            np.testing.assert_allclose(output, table[probability_columns(name, task)], atol=1e-4)


def test_onnx_gives_a_trained_models_calibrated_probabilities(run, cli):
    cli("export", run, "--output=exported")
    check_onnx("exported")
    assert "exists" in cli("export", run, "--output=exported", fails=True)


@pytest.mark.parametrize("name", sorted(set(NEURAL) - {"NeuralModel", "Composed", "MTDNN", "AngryBERT", "BERT"}))
def test_onnx_matches_every_network(name, data, encoder, vectors):
    cls = getattr(models, name)
    model = cls(data.tasks, **synthetic.small_settings(cls, encoder, vectors))
    model.adapt(data.training_posts().texts)
    model.save("model")
    export("model", "exported")
    check_onnx("exported")


@pytest.mark.parametrize(
    ("family", "task"),
    [("bert", "hate"), ("bert", "emotion"), ("roberta", "hate"), ("xlm-roberta", "hate"), ("distilbert", "hate")],
)
def test_a_plain_bert_loads_in_transformers_pipeline(family, task, data, tmp_path):
    from transformers import pipeline

    model = models.BERT({task: data.tasks[task]}, synthetic.write_encoder(tmp_path / "encoder", family))
    model.decider.tuning[task] = {"temperature": 0.2, "offsets": [0] * len(data.tasks[task]["labels"])}
    model.save("model")
    export("model", "exported")
    scored = pipeline("text-classification", "exported", top_k=None)(TEXTS)
    table = pd.DataFrame([{f"{task}.{entry['label']}": entry["score"] for entry in post} for post in scored])
    np.testing.assert_allclose(table, model.predict(TEXTS)[table.columns], atol=1e-4)
    check_onnx("exported")


def test_an_int8_model_is_close_and_ignores_batch_neighbours(run, model, data, cli):
    cli("export", run, "--output=small", "--int8")
    small = angry.load("small")
    original, together, alone = (
        table.select_dtypes("float").to_numpy()
        for table in (model.predict(TEXTS), small.predict(TEXTS), pd.concat(map(small.predict, TEXTS)))
    )
    assert 0 < np.abs(together - original).max() < 0.05
    np.testing.assert_allclose(together, alone, atol=0.02)
    with pytest.raises(angry.AngryError, match="cannot be trained"):
        synthetic.trainer().fit(small, data)
    assert "int8 already" in cli("export", "small", "--output=again", fails=True)


def test_a_student_learns_every_task_and_never_sees_a_held_out_post(run, model, data, cli):
    held_out = data.held_out_texts()
    Path("more.txt").write_text("\n".join([*synthetic.posts(300, seed=8)["text"], f"RT @a: {held_out[0]}"]))
    quick = ["--report=false", "--model.lr=0.02", "--model.filters=16", "--trainer.precision=32-true"]
    printed = cli(
        "distill", run, "--unlabelled", "more.txt", "--out=student", "--trainer.check_val_every_n_epoch=5", *quick
    )
    assert "300 unlabelled posts; 1 copies" in printed.err
    student, scores = angry.load("student"), json.loads(Path("student/metrics.json").read_text())["test"]
    assert list(scores) == list(model.tasks) and all(own["macro_f1"] > 0.8 for own in scores.values())
    assert not student.trained_on(held_out).any()
    assert "teacher was trained on" in cli("distill", run, "--data.split_seed=1", fails=True)
