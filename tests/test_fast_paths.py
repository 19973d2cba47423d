"""Each shortcut gives what the plain path gives."""

import copy
import os
import subprocess
import sys
import traceback

import numpy as np
import pandas as pd
import pytest
import synthetic
import torch
from lightning import Callback, seed_everything
from torch.utils._python_dispatch import TorchDispatchMode

import angry
from angry.data import Corpora
from angry.layers import (
    BiLSTM,
    States,
    TransformerEncoder,
    gradient_memory,
    hardware,
    padding_free,
    products,
    recurrent,
)
from angry.models import BERT, AngryBERT, base

TEXTS = [*synthetic.posts(12)["text"], "", " ".join(synthetic.FILLERS[:40])]


@pytest.fixture
def few_words():
    """Posts that leave most of the tiny encoder's tokens unread."""
    return Corpora(synthetic.corpora(synthetic.posts(30)), batch_size=8)


@pytest.mark.parametrize("family", ["bert", "electra"])  # with and without the padding-free path
def test_a_batch_scored_in_parts_keeps_its_order(family, tmp_path, monkeypatch):
    layer, calls = TransformerEncoder(synthetic.write_encoder(tmp_path, family)).eval(), []
    whole = layer(TEXTS)
    monkeypatch.setattr("angry.layers.parts._TOKENS_AT_ONCE", 25)
    layer.model.get_input_embeddings().register_forward_hook(lambda *_: calls.append(1))
    with torch.no_grad():
        torch.testing.assert_close(layer(TEXTS), whole, atol=1e-5, rtol=0)
    assert len(calls) > 2


def test_the_fixed_lanes_of_cuda_graphs_give_the_same_outputs_and_gradients(encoder, monkeypatch):
    layer, results, shapes = TransformerEncoder(encoder).eval(), [], []

    def uncaptured(run, states, layout):
        shapes.append(tuple(layout.shape))
        return run(states, layout)

    for recording in (None, uncaptured):
        monkeypatch.setattr(padding_free, "recording_of", lambda *_, recording=recording: recording)
        states = layer(TEXTS)
        results.append((states, torch.autograd.grad(states.sin().sum(), list(layer.parameters()))))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    assert shapes == [(4, 1, 64)]


def test_an_lstm_rounded_up_for_cuda_graphs_gives_the_same_outputs_and_gradients(monkeypatch):
    layer, states, results, shapes = BiLSTM(4, 6), States(torch.randn(3, 40, 4), torch.tensor([40, 1, 9])), [], []

    def uncaptured(run, values):
        shapes.append(tuple(values.shape))
        return run(values)

    for recording in (None, uncaptured):
        monkeypatch.setattr(recurrent, "recording_of", lambda *_, recording=recording: recording)
        final = layer.final(states)
        results.append((final, torch.autograd.grad(final.sin().sum(), list(layer.parameters()))))
    torch.testing.assert_close(*results)
    assert shapes == [(32, 64, 4)] * 2


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_onednn_gives_the_same_outputs_and_gradients(encoder, monkeypatch):
    layer, results = TransformerEncoder(encoder).eval(), {}
    for chosen in (False, True):
        monkeypatch.setattr(hardware, "onednn_is_faster", lambda chosen=chosen: chosen)
        with torch.profiler.profile() as calls:
            states = layer(TEXTS)
        assert any("_linear_pointwise" in event.name for event in calls.events()) == chosen
        results[chosen] = states, torch.autograd.grad(states.sin().sum(), list(layer.parameters()))
    torch.testing.assert_close(results[True], results[False], atol=1e-4, rtol=1e-4)


def gradients(layer, texts):
    with torch.autocast("cpu"):
        loss = layer(texts).float().sin().sum()
    return torch.autograd.grad(loss, list(layer.parameters()))


def test_bf16_products_have_the_gradients_of_autocast(encoder, monkeypatch):
    layer = TransformerEncoder(encoder).eval()
    monkeypatch.setattr(padding_free, "uses_gelu", lambda _: False)  # only the products are ours then
    own = gradients(layer, TEXTS)
    monkeypatch.setattr(padding_free, "linear", lambda layer, inputs: layer(inputs))
    torch.testing.assert_close(own, gradients(layer, TEXTS), atol=1e-6, rtol=1e-2)


def test_a_gradient_keeps_its_values_for_as_long_as_it_is_held(encoder):
    layer = TransformerEncoder(encoder).eval()
    views = [values[1:] for values in gradients(layer, TEXTS[:3])]
    copies = [view.clone() for view in views]
    gradients(layer, TEXTS[3:])
    torch.testing.assert_close(views, copies, atol=0, rtol=0)


def test_gradients_use_the_same_memory_at_each_step_until_training_ends(few_words, encoder):
    model, kept = BERT(few_words.tasks, encoder), []
    layer = model.network.shared.model.encoder.layer[0].output.dense
    layer.weight.register_post_accumulate_grad_hook(
        lambda weight: kept.append((gradient_memory._kept[layer][0], weight.grad.data_ptr()))
    )
    synthetic.trainer(max_epochs=1, limit_train_batches=3, precision="bf16-mixed").fit(model, few_words)
    assert [address for _, address in kept] == [kept[0][0].data_ptr()] * 3
    assert layer not in gradient_memory._kept


@pytest.fixture
def wide(data, tmp_path):
    torch.manual_seed(0)
    return BERT(data.tasks, synthetic.write_encoder(tmp_path / "wide", hidden_size=256, initializer_range=0.03))


def probabilities(model, precision, texts=TEXTS):
    model.precision = precision
    return model.predict(texts).select_dtypes("float")


@pytest.mark.parametrize("native", [False, True])
def test_prediction_takes_bf16_only_where_the_device_has_it(native, wide, monkeypatch):
    monkeypatch.setattr(base, "has_bf16", lambda device: native)
    exact, rough = probabilities(wide, "fp32"), probabilities(wide, "bf16")
    assert 0 < np.abs(exact - rough).to_numpy().max() < 0.02
    pd.testing.assert_frame_equal(probabilities(wide, "auto"), rough if native else exact)
    np.testing.assert_allclose(pd.concat(probabilities(wide, "bf16", text) for text in TEXTS), rough, atol=0.02)


def test_bf16_copies_are_kept_until_the_weights_change(wide):
    before, layer = probabilities(wide, "bf16"), wide.network.shared.model.encoder.layer[0].output.dense
    kept = products._bf16_weight(layer)
    probabilities(wide, "bf16")
    assert products._bf16_weight(layer) is kept
    layer.weight.data.mul_(-8)  # through .data, as weight averaging writes
    after = probabilities(wide, "bf16")
    assert np.abs(after - before).to_numpy().max() > 0.02
    pd.testing.assert_frame_equal(after, probabilities(copy.deepcopy(wide), "bf16"))


def test_precision_is_chosen_on_loading(wide, cli):
    wide.save("model")
    assert angry.load("model", precision="bf16").precision == "bf16"
    assert "auto, fp32, bf16" in cli("predict", "model", "a post", "--precision=half", fails=True)


class Sizes(Callback):
    def on_train_start(self, trainer, model):
        self.trained = sum(
            weights.numel() for group in trainer.optimizers[0].param_groups for weights in group["params"]
        )


def fitted(data, encoder, checkpoint=None, epochs=2, **settings):
    seed_everything(0, verbose=False)
    model, sizes = BERT(data.tasks, encoder, lr=1e-3, weight_decay=0, **settings), Sizes()
    trainer = synthetic.trainer(max_epochs=epochs, callbacks=[sizes])
    trainer.fit(model, data, ckpt_path=checkpoint)
    return model, trainer, sizes.trained


@pytest.mark.parametrize("averaging", [0, 0.9])
def test_training_only_the_tokens_in_use_ends_with_the_same_weights(averaging, few_words, encoder, monkeypatch):
    model, trainer, size = fitted(few_words, encoder, weight_averaging=averaging)
    trainer.validate(model, few_words, verbose=False)
    monkeypatch.setattr(TransformerEncoder, "train_tokens_of", lambda *_: None)
    plain, _, plain_size = fitted(few_words, encoder, weight_averaging=averaging)
    assert size < plain_size and all(weights.requires_grad for weights in model.parameters())
    pd.testing.assert_frame_equal(model.predict(TEXTS), plain.predict(TEXTS), atol=1e-5)
    tables = [own.network.shared.model.get_input_embeddings().weight for own in (model, plain)]
    torch.testing.assert_close(*tables, atol=1e-5, rtol=0)


def test_a_checkpoint_resumes_on_posts_with_other_tokens(few_words, data, encoder, monkeypatch):
    fitted(few_words, encoder, epochs=1)[1].save_checkpoint("first.ckpt")
    model = fitted(data, encoder, "first.ckpt")[0]
    monkeypatch.setattr(TransformerEncoder, "train_tokens_of", lambda *_: None)
    pd.testing.assert_frame_equal(
        model.predict(TEXTS), fitted(data, encoder, "first.ckpt")[0].predict(TEXTS), atol=1e-5
    )


class Waits(TorchDispatchMode, Callback):
    """Records, from the second step to the last, each call that would make the host wait for a GPU."""

    def on_train_batch_start(self, trainer, model, batch, number):
        if number == 1:
            self.places = []
            self.__enter__()

    def on_train_batch_end(self, trainer, model, outputs, batch, number):
        if trainer.is_last_batch:
            self.__exit__(None, None, None)

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags):
            masks = [index for index in arguments[1] if index.dtype == torch.bool] if "index.T" in str(operation) else 1
            if masks:
                self.places.append(traceback.extract_stack()[-5:-1])
        return operation(*arguments, **options or {})


@pytest.mark.parametrize(("every", "expected"), [(100, 0), (2, 1)])
def test_a_step_reads_no_value_back_but_to_show_the_loss(every, expected, few_words, encoder, vectors, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # so that gradients are clipped as on a GPU
    model, waits = AngryBERT(few_words.tasks, encoder, vectors, units=8), Waits()
    synthetic.trainer(max_epochs=1, limit_train_batches=3, log_every_n_steps=every, callbacks=[waits]).fit(
        model, few_words
    )
    assert len(waits.places) == expected, waits.places


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_kernels_of_old_shapes_are_let_go_even_if_torch_is_imported_first():
    code = """
import torch, angry
for rows in [*range(1, 200), 199, 1]:
    print("rows", rows, flush=True)
    torch.ops.mkldnn._linear_pointwise(torch.ones(rows, 8), torch.ones(8, 8), None, "none", [], "")
"""
    plain = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    logged = plain | {"ONEDNN_VERBOSE": "profile_create"}
    printed = subprocess.run([sys.executable, "-c", code], env=logged, capture_output=True, text=True, check=True)
    recent, old = printed.stdout.split("rows ")[-2:]
    assert "cache_miss" not in recent
    assert "cache_miss" in old


def test_training_posts_are_tokenised_once_and_forgotten_afterwards(encoder, monkeypatch):
    layer = TransformerEncoder(encoder).eval()
    expected, calls, token_ids = layer(TEXTS), [], layer.token_ids
    monkeypatch.setattr(layer, "token_ids", lambda texts, limit: calls.append(len(texts)) or token_ids(texts, limit))
    layer.train_tokens_of(TEXTS[:8])
    torch.testing.assert_close(layer(TEXTS[:8]), expected[:8], atol=1e-5, rtol=0)
    torch.testing.assert_close(layer(TEXTS[6:9]), expected[6:9], atol=1e-5, rtol=0)
    layer.train_tokens_of(None)
    layer(TEXTS[:2])
    assert calls == [8, 3, 2]
