"""bf16 working copies follow their weights, and training with them is training with PyTorch's AdamW."""

import copy

import pytest
import synthetic
import torch
from lightning import Callback
from lightning.pytorch.callbacks import GradientAccumulationScheduler
from torch import nn

from angry.layers import families, hardware, working_weights
from angry.layers.mixed_precision import _products
from angry.models import BERT, AngryBERT
from angry.models.adamw import AdamW
from angry.models.optimization import clip_by_norm


def into_panels(matrix):
    return matrix.view(torch.int32).unflatten(0, (-1, 64)).mT.contiguous().view(torch.bfloat16).view(matrix.shape)


def panels_of(matrix):
    return matrix.view(torch.int32).view(-1, matrix.shape[1] // 2, 64)


def multiply_by_panels(inputs, matrix, bias=None):
    weight = panels_of(matrix).mT.contiguous().view(torch.bfloat16).view(matrix.shape)
    with torch.autocast("cpu", enabled=False):
        return nn.functional.linear(inputs.float(), weight.float(), bias).bfloat16()


@pytest.fixture(autouse=True)
def onednn_or_a_stand_in(monkeypatch):
    if not hardware.onednn_has_bf16():
        monkeypatch.setattr(working_weights, "_has_panels", lambda *_: True)
        monkeypatch.setattr(working_weights, "packed", into_panels)
        monkeypatch.setattr(working_weights, "_panels", lambda matrix: panels_of(matrix).numpy().view("uint32"))
        monkeypatch.setattr("angry.layers.mixed_precision.onednn", multiply_by_panels)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def layers():
    return nn.ModuleList(nn.Linear(192, 128) for _ in range(3))


def backward(layers, tokens=5):
    inputs = torch.randn(tokens, 192).bfloat16().requires_grad_()
    with working_weights.bf16_gradients(), torch.autocast("cpu"):
        outputs = _products(inputs, *layers)
    outputs.backward(slopes := torch.randn_like(outputs))
    return inputs, outputs, slopes


def assert_multiplies_by_its_weights(layers, tokens=5):
    inputs, outputs, slopes = backward(layers, tokens)
    weight, bias = (torch.cat([getattr(layer, name) for layer in layers]) for name in ("weight", "bias"))
    rounded = weight.bfloat16().float()
    torch.testing.assert_close(outputs.float(), inputs.float() @ rounded.T + bias, rtol=2**-8, atol=1e-4)
    torch.testing.assert_close(inputs.grad.float(), slopes.float() @ rounded, rtol=2**-8, atol=1e-4)


@pytest.mark.parametrize("tokens", [1, 33, 700])
def test_steps_are_pytorchs_and_the_copy_follows(tokens, layers):
    twins = copy.deepcopy(layers)
    settings = {"lr": 0.01, "weight_decay": 0.3, "betas": (0.8, 0.9), "eps": 0.1, "fused": True}
    ours, theirs = AdamW(layers.parameters(), **settings), torch.optim.AdamW(twins.parameters(), **settings)
    for _ in range(4):
        ours.zero_grad()
        assert_multiplies_by_its_weights(layers, tokens)
        assert layers[1].weight.grad.dtype == torch.bfloat16
        for own, twin in zip(layers.parameters(), twins.parameters(), strict=True):
            twin.grad = own.grad.float().clone()
        ours.step()
        theirs.step()
    torch.testing.assert_close(layers.state_dict(), twins.state_dict())
    torch.testing.assert_close(ours.state_dict()["state"], theirs.state_dict()["state"], rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    "write",
    [
        lambda layer: layer.weight.detach()[7, 9].fill_(5),
        lambda layer: layer.weight.data[7].zero_(),
        lambda layer: layer.weight.data[:, 9].zero_(),
        lambda layer: setattr(layer, "weight", nn.Parameter(-layer.weight.data)),
    ],
)
def test_a_write_between_steps_is_noticed(write, layers):
    backward(layers)
    AdamW(layers.parameters()).step()
    write(layers[1])
    assert_multiplies_by_its_weights(layers)


def test_weights_are_rounded_again_only_if_another_optimiser_steps(layers, monkeypatch):
    backward(layers)
    AdamW(layers.parameters()).step()
    with monkeypatch.context() as patch:
        patch.delattr("angry.layers.loops.weights.round_weights")
        assert_multiplies_by_its_weights(layers)
    torch.optim.SGD(layers.parameters(), lr=1).step()
    assert_multiplies_by_its_weights(layers)


def test_tied_weights_stay_tied(layers):
    layers[2].weight = layers[0].weight
    for _ in range(2):
        assert_multiplies_by_its_weights(layers)
        assert_multiplies_by_its_weights(layers[1:])
        AdamW(layers.parameters(), lr=0.1).step()


def test_a_step_before_the_way_back_is_refused(layers):
    outputs = _products(torch.ones(2, 192).bfloat16().requires_grad_(), *layers)
    backward(layers)
    AdamW(layers.parameters()).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        outputs.sum().backward()


@pytest.mark.skipif(not hardware.onednn_has_bf16(), reason="needs a processor with bf16")
def test_a_layout_other_than_onednns_is_not_used(monkeypatch):
    assert working_weights._has_panels.__wrapped__(128, 192, 1)
    monkeypatch.setattr("angry.layers.loops.weights.PANEL", 32)
    assert not working_weights._has_panels.__wrapped__(128, 192, 1)


def test_hooks_run_once_a_step(layers):
    torch.optim.AdamW(layers.parameters())  # which wraps that class's step as well
    optimizer, calls = AdamW(layers.parameters()), []
    optimizer.register_step_post_hook(lambda *_: calls.append("step"))
    assert optimizer.step(lambda: layers[0].weight.sum()).requires_grad
    assert calls == ["step"]


def test_bf16_gradients_are_clipped_by_their_norm(layers):
    weight = layers[0].weight
    weight.grad_dtype = None
    weight.grad = (raw := torch.randn_like(weight).bfloat16()).clone()
    clip_by_norm([weight], 0.5)
    assert weight.grad.float().norm() == pytest.approx(0.5, rel=1e-3)
    torch.testing.assert_close(weight.grad, raw * (0.5 / raw.float().norm()))


class Types(Callback):
    def __init__(self):
        self.seen = []

    def on_before_optimizer_step(self, trainer, model, optimizer):
        self.seen.append(families.blocks_of(model.network.shared.model)[0].key.weight.grad.dtype)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return synthetic.write_encoder(tmp_path_factory.mktemp("wide"), hidden_size=64, intermediate_size=128)


def fit(model, data, callbacks=(), ckpt_path=None, **flags):
    torch.manual_seed(0)
    trainer = synthetic.trainer(precision="bf16-mixed", callbacks=[types := Types(), *callbacks], **flags)
    trainer.fit(model, data, ckpt_path=ckpt_path)
    return trainer, types.seen


@pytest.mark.parametrize("settings", [{}, {"weight_averaging": 0.5}])
def test_training_ends_where_it_does_with_pytorchs_adamw(settings, data, wide, vectors, monkeypatch):
    start = AngryBERT(data.tasks, wide, vectors, units=8, lr=1e-3, **settings)
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    assert fit(ours, data, max_steps=8)[1] == [torch.bfloat16] * 8
    monkeypatch.setattr("angry.models.optimization.AdamW", torch.optim.AdamW)
    assert fit(theirs, data, max_steps=8)[1] == [torch.float32] * 8
    blocks = (families.blocks_of(model.network.shared.model)[0] for model in (start, ours, theirs))
    for before, own, plain in zip(*((block.query, block.value, block.contract) for block in blocks), strict=True):
        assert (own.weight - plain.weight).norm() < 0.05 * (before.weight - plain.weight).norm()
    assert not any(weight in working_weights._copies for weight in ours.parameters())
    assert {weight.grad.dtype for weight in ours.parameters() if weight.grad is not None} <= {torch.float32}


def test_accumulated_gradients_and_other_optimisers_get_float32(data, wide):
    summing = GradientAccumulationScheduler({1: 2})
    _, seen = fit(BERT(data.tasks, wide), data, [summing], max_epochs=2, limit_train_batches=2)
    assert seen == [torch.bfloat16, torch.bfloat16, torch.float32]
    assert fit(BERT(data.tasks, wide, optimizer="adamax"), data, max_steps=1)[1] == [torch.float32]


def test_a_checkpoint_resumes_with_the_optimisers_state(data, wide):
    fit(BERT(data.tasks, wide), data, max_epochs=1, limit_train_batches=2)[0].save_checkpoint("first.ckpt")
    trainer, seen = fit(model := BERT(data.tasks, wide), data, [], "first.ckpt", max_epochs=2, limit_train_batches=2)
    assert seen == [torch.bfloat16] * 2
    assert trainer.optimizers[0].state[families.blocks_of(model.network.shared.model)[0].key.weight]["step"] == 4
