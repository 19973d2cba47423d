"""A GPU gives what a CPU gives. ``ANGRY_TEST_GPU=0`` shows the tests that GPU."""

import copy
import json
import warnings
from contextlib import nullcontext

import numpy as np
import pytest
import synthetic
import torch
from lightning import Callback, seed_everything
from test_models import NAMES, build

import angry
from angry import models
from angry.layers import BiLSTM, States, TransformerEncoder
from angry.layers.replay import Replays
from angry.models import BERT, AngryBERT

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU, named in ANGRY_TEST_GPU")
SHORT, LONG = list(synthetic.posts(40)["text"]), [" ".join(synthetic.FILLERS[:size]) for size in (0, 30, 70, 100)]


def distance(ours, exact):
    ours, exact = (torch.cat([part.detach().cpu().double().flatten() for part in own]) for own in (ours, exact))
    return ((ours - exact).norm() / exact.norm()).item()


def states_and_gradients(layer, texts, forward=nullcontext):
    layer.zero_grad()
    with forward():
        states = layer(texts)
    states.float().sin().sum().backward()
    return [states], [weights.grad.clone() for weights in layer.parameters() if weights.requires_grad]


@pytest.mark.parametrize("frozen", [0, 1])
@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_outputs_and_gradients_are_the_cpus_with_and_without_graphs(family, frozen, tmp_path):
    plain = TransformerEncoder(synthetic.write_encoder(tmp_path, family), frozen_layers=frozen).eval()
    layer, replays = copy.deepcopy(plain).cuda(), Replays()
    for texts in (SHORT[:5], LONG, SHORT, SHORT[5:9], LONG[::-1], SHORT[::-1]):
        exact = states_and_gradients(plain, texts)
        for forward in (nullcontext, replays.step):
            assert max(map(distance, states_and_gradients(layer, texts, forward), exact)) < 1e-4
    assert [len(recording.graphs) for recording in replays.recordings.values()] == [3]


def test_a_second_pass_in_one_step_leaves_the_first_whole(encoder):
    layer, results = TransformerEncoder(encoder).eval().cuda(), []
    for forward in (nullcontext, Replays().step):
        layer.zero_grad()
        with forward():
            (layer(SHORT[:4]) * layer(SHORT[4:8])).sum().backward()
        results.append([weights.grad for weights in layer.parameters()])
    assert distance(*results) < 1e-4


def test_each_replay_draws_new_dropout_masks(encoder):
    layer, replays = TransformerEncoder(encoder).cuda(), Replays()
    layer.model.embeddings.eval()
    first, second = (states_and_gradients(layer, SHORT, replays.step)[1] for _ in range(2))
    assert distance(first, second) > 0.01
    exact = states_and_gradients(layer.eval(), SHORT)[1]
    assert distance(states_and_gradients(layer, SHORT, replays.step)[1], exact) < 1e-4


class Thaw(Callback):
    def on_train_epoch_start(self, trainer, model):
        model.network.shared.model.encoder.layer[0].requires_grad_(trainer.current_epoch > 0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"accumulate_grad_batches": 3},
        {"callbacks": [Thaw()]},
        {"precision": "bf16-mixed"},
        {"precision": "16-mixed"},
    ],
    ids=["plain", "accumulating", "thawing", "bf16", "fp16"],
)
def test_training_with_graphs_ends_where_training_without_does(settings, data, tmp_path, monkeypatch):
    encoder = synthetic.write_encoder(tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    replay, replayed, results = torch.cuda.CUDAGraph.replay, [], []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replayed.append(replay(graph)))
    for limit in (8192, 0):
        monkeypatch.setattr("angry.layers.replay._MOST_REPLAYED", limit)
        seed_everything(0, verbose=False)
        model = BERT(data.tasks, encoder, lr=1e-3, dropout=0)
        before = torch.tensor(model.predict(SHORT).select_dtypes("float").to_numpy())
        options = {"max_epochs": 2, "limit_train_batches": 6, "limit_val_batches": 0} | settings
        synthetic.trainer(accelerator="cuda", **options).fit(model, data)
        results.append([torch.tensor(model.predict(SHORT).select_dtypes("float").to_numpy()) - before])
        assert len(replayed) == 2 * 12
    assert distance(*results) < (0.05 if "precision" in settings else 1e-3)


def test_a_replayed_lstm_gives_the_plain_ones_results_as_its_weights_change():
    layer, replays = BiLSTM(16, 16).cuda(), Replays()
    for posts, steps in [(5, 7), (32, 40), (9, 32), (33, 3), (2, 50)]:
        values, results = torch.randn(posts, steps, 16).cuda().requires_grad_(), []
        states = States(values, torch.randint(1, steps + 1, [posts]).cuda())
        for forward in (nullcontext, replays.step):
            with forward():
                final = layer.final(states)
            results.append([final, *torch.autograd.grad(final.sin().sum(), [values, *layer.parameters()])])
        assert max(distance([ours], [exact]) for ours, exact in zip(*results, strict=True)) < 5e-3  # cuDNN has TF32
        for weights in layer.parameters():
            weights.data.uniform_(-0.25, 0.25)
    assert [len(recording.graphs) for recording in replays.recordings.values()] == [3, 3]


def test_an_lstms_small_gradients_survive_mixed_precision():
    layer, results = BiLSTM(16, 16).cuda(), []
    states = States(torch.randn(8, 20, 16).cuda(), torch.full([8], 20).cuda())
    for mixed in (True, False):
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            loss = layer.final(states).sum() * 1e-8
        results.append(torch.autograd.grad(loss, list(layer.parameters())))
    assert distance(*results) < 0.02


@pytest.mark.parametrize("name", NAMES)
def test_every_model_learns_and_then_scores_as_on_a_cpu(name, data, encoder, vectors, run):
    seed_everything(1, verbose=False)
    model, unseen = build(name, data.tasks, encoder, vectors, [str(run)] * 2), synthetic.posts(90, seed=5)
    every = 8 if isinstance(model, models.NeuralModel) else 1
    trainer = synthetic.trainer(accelerator="cuda", precision="bf16-mixed", max_epochs=8, check_val_every_n_epoch=every)
    trainer.fit(model, data)
    model.save("model")
    ours, exact = (angry.load("model", device).predict([*unseen["text"], *LONG]) for device in ("cuda", "cpu"))
    assert (ours["hate"][:90] == unseen["hate"]).mean() > (0.33 if name == "Majority" else 0.9)
    np.testing.assert_allclose(ours.select_dtypes("float"), exact.select_dtypes("float"), atol=0.02)


class Waits(Callback):
    """PyTorch warns whenever the host waits for the GPU: here in the last step, whose graphs are there already."""

    def on_train_batch_start(self, trainer, *_):
        torch.cuda.set_sync_debug_mode("warn" if trainer.global_step == 5 else "default")

    def on_train_batch_end(self, *_):
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize(("every", "waits"), [(100, False), (2, True)])
def test_a_step_waits_for_the_gpu_only_to_show_the_loss(every, waits, data, encoder, vectors):
    options = {"max_steps": 6, "log_every_n_steps": every, "precision": "bf16-mixed", "callbacks": [Waits()]}
    with warnings.catch_warnings(record=True, action="always") as caught:
        synthetic.trainer(accelerator="cuda", **options).fit(AngryBERT(data.tasks, encoder, vectors, units=8), data)
    places = [(each.filename, each.lineno) for each in caught if "called a synchronizing" in str(each.message)]
    assert bool(places) == waits, places


@pytest.mark.parametrize(
    "flag",
    ["--model.weight_averaging=0.9", "--model.balancing=pcgrad", "--model.cosine_every=2", "--trainer.strategy=ddp"],
)
def test_angry_fit_takes_the_gpu(flag, config, cli, tmp_path):
    cli("fit", "--config", config, "--out=run", "--trainer.precision=null", "--trainer.max_epochs=10", flag)
    assert torch.cuda.get_device_name() in (tmp_path / "run/run.json").read_text()
    assert json.loads((tmp_path / "run/metrics.json").read_text())["test"]["hate"]["accuracy"] > 0.9
