"""The compiled steps of bf16 training give PyTorch's numbers, and their dropout is a fair one."""

import numba
import numpy as np
import pytest
import synthetic
import torch
from torch.nn import functional as F
from torch.nn.utils.parametrizations import weight_norm

from angry.layers import TransformerEncoder, families
from angry.layers.loops import bf16, shared
from angry.layers.mixed_precision import _AddAndNorm, _Attention, _Gelu

TEXTS = [*synthetic.posts(9)["text"], "", " ".join(synthetic.FILLERS[:40])]
SEED = 2**61 + 12345
ROUNDING = {"rtol": 2**-8, "atol": 1e-4}


def random(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype).requires_grad_()


def assert_same_with_gradients(outputs, expected, inputs):
    slopes = [torch.randn_like(one) for one in outputs]
    own = torch.autograd.grad(outputs, inputs, slopes)
    plain = torch.autograd.grad(expected, inputs, [one.float() for one in slopes])
    torch.testing.assert_close([one.float() for one in outputs], expected, **ROUNDING)
    torch.testing.assert_close(own, plain, **ROUNDING | {"rtol": 2**-7})  # both are rounded


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_gelu_at_every_size():
    values = (torch.randn(7, 203) * torch.logspace(-3, 3, 7)[:, None]).bfloat16().requires_grad_()
    assert torch.equal(_Gelu.apply(values), F.gelu(values.float()).bfloat16())
    assert_same_with_gradients([_Gelu.apply(values)], [F.gelu(values.float())], [values])


def test_summing_tokens():
    values, sums = torch.randn(70, 1000).bfloat16(), torch.full([1000], torch.nan)
    bf16.sum_tokens(values.view(torch.uint16).numpy(), sums.numpy())
    torch.testing.assert_close(sums, values.float().sum(dim=0))


def factors(rows, width, noise):
    values = np.ones((rows, width), np.float32)
    for number, row in enumerate(values):
        shared.drop(row, number, noise)
    return torch.from_numpy(values)


@pytest.mark.parametrize("rate", [0.0, 0.3, 1.0])
def test_adding_and_normalising(rate):
    update = random(70, 203)
    states, gain, shift = (random(*shape, dtype=torch.float32) for shape in ((70, 203), (203,), (203,)))
    expected = F.layer_norm(states + update * factors(70, 203, (SEED, rate)), [203], gain, shift, 0.1)
    outputs = _AddAndNorm.apply(update, states, gain, shift, 0.1, (SEED, rate))
    assert torch.equal(outputs[1], outputs[0].bfloat16())
    assert_same_with_gradients(outputs, [expected, expected], [update, states, gain, shift])


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.5])
def test_dropout_has_its_rate_and_no_pattern(rate):
    values, next_seed = (factors(1000, 768, (SEED + more, rate)) for more in (0, 2**32))
    assert values.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    scores = (values - 1) / (rate / (1 - rate)) ** 0.5  # of mean 0 and variance 1, if the rate is right
    for sums in (scores.sum(dim=0) / 1000**0.5, scores.sum(dim=1) / 768**0.5):
        assert sums.mean().abs() < 0.15
        assert 0.9 < sums.std() < 1.1
    for other in (next_seed, *(values.roll(step, dim) for step in (1, 2, 16) for dim in (0, 1))):
        assert abs(np.corrcoef(values.flatten(), other.flatten())[0, 1]) < 0.005


def attend(inputs, lengths, first_only, rate):
    queries = len(lengths) if first_only else len(inputs)
    return _Attention.apply(inputs, np.cumsum([0, *lengths]), queries, 2, (SEED, rate))


def plain_weights(post, first_only):
    query, key, value = post.float().view(len(post), 3, 2, -1).permute(1, 2, 0, 3)
    return (query[:, : 1 if first_only else None] @ key.mT / key.shape[-1] ** 0.5).softmax(dim=-1), value


@pytest.mark.parametrize("width", [16, 26, 64])
@pytest.mark.parametrize("first_only", [False, True])
def test_attention_stays_within_each_post(width, first_only):
    lengths = [1, 2, 3, 4, 5, 31, 32, 33, 130]
    inputs = random(sum(lengths), 3 * 2 * width)
    posts = (torch.matmul(*plain_weights(post, first_only)) for post in inputs.split(lengths))
    expected = torch.cat([post.transpose(0, 1).flatten(1) for post in posts])
    assert_same_with_gradients([attend(inputs, lengths, first_only, 0.0)], [expected], [inputs])


def test_attention_drops_the_same_weights_on_the_way_back():
    one_hot = torch.zeros(3, 64, 3, 2, 64)
    one_hot[:, :, 2] = torch.eye(64)[:, None]  # so that the output shows each weight
    shown = attend(one_hot.view(3 * 64, -1).bfloat16(), [64] * 3, False, 0.25)
    kept = shown.view(3, 64, 2, 64).transpose(1, 2) > 0
    assert kept.float().mean() == pytest.approx(0.75, abs=0.01)
    assert len(kept.reshape(-1, 64).unique(dim=0)) == 3 * 2 * 64
    inputs = random(3 * 64, 3 * 2 * 64)
    posts = zip(kept, (plain_weights(post, False) for post in inputs.chunk(3)), strict=True)
    expected = torch.cat([(own * weights / 0.75 @ value).transpose(0, 1).flatten(1) for own, (weights, value) in posts])
    assert_same_with_gradients([attend(inputs, [64] * 3, False, 0.25)], [expected], [inputs])


def under_autocast(layer):
    with torch.autocast("cpu"):
        states = layer(TEXTS)
    assert type(states.grad_fn).__name__ == "_AddAndNormBackward"
    return states


def with_gradients(layer, states):
    trained = {name: values for name, values in layer.named_parameters() if values.requires_grad}
    slopes = torch.randn(states.shape, generator=torch.Generator().manual_seed(0))
    return {"states": states} | dict(zip(trained, torch.autograd.grad(states, trained.values(), slopes), strict=True))


def assert_near_hugging_faces(layer):
    own, plain = (with_gradients(layer, one) for one in (under_autocast(layer), layer.embed(*layer.encode(TEXTS))))
    for name in (name for name in plain if not name.endswith(("key.bias", "k_lin.bias"))):  # softmax cancels those
        assert (own[name] - plain[name]).norm() < 0.03 * plain[name].norm(), name


def uneven_encoder(folder, family="bert", **settings):
    layer = TransformerEncoder(synthetic.write_encoder(folder, family, **settings)).eval()
    for values in layer.parameters():  # biases start at 0 and gains at 1, which would hide a mix-up
        values.data += 0.1 * torch.randn_like(values)
    return layer


WIDTHS = pytest.mark.parametrize("width", [32, 64])  # the wider has working copies, where the processor allows


@WIDTHS
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "distilbert"])
def test_every_family_has_hugging_faces_states_and_gradients(family, width, tmp_path):
    assert_near_hugging_faces(uneven_encoder(tmp_path, family, hidden_size=width))


@WIDTHS
def test_layers_may_be_frozen_or_replaced(width, tmp_path):
    layer = uneven_encoder(tmp_path, hidden_size=width)
    first, *_, last = families.blocks_of(layer.model)
    for frozen in (layer.model.embeddings, first.key, first.expand.weight, first.contract.bias, first.output_norm):
        frozen.requires_grad_(False)
    weight_norm(last.value)
    assert_near_hugging_faces(layer)


class InFloat32(torch.nn.Linear):
    def forward(self, inputs):
        return super().forward(inputs).float()


@pytest.mark.parametrize("where", ["query", "attention_out", "expand", "contract"])
def test_a_replaced_layer_may_answer_in_float32(where, tmp_path):
    layer = uneven_encoder(tmp_path, hidden_size=64)
    getattr(families.blocks_of(layer.model)[0], where).__class__ = InFloat32
    assert_near_hugging_faces(layer)


@pytest.mark.parametrize("where", ["weights_dropout", "attention_dropout", "output_dropout"])
def test_each_dropout_is_on_in_training_alone_and_follows_the_seed(where, tmp_path):
    layer = uneven_encoder(tmp_path, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    plain = under_autocast(layer.train())
    getattr(families.blocks_of(layer.model)[0], where).p = 0.1
    torch.manual_seed(1)
    first, second = under_autocast(layer), under_autocast(layer)
    assert not torch.equal(first, second)
    torch.manual_seed(1)
    assert torch.equal(under_autocast(layer), first)
    assert torch.equal(under_autocast(layer.eval()), plain)


@WIDTHS
def test_a_weight_that_is_not_a_number_shows_in_the_states(width, tmp_path):
    layer = uneven_encoder(tmp_path, hidden_size=width)
    families.blocks_of(layer.model)[0].expand.weight.data[0, 0] = torch.nan
    assert under_autocast(layer).isnan().all()


def test_the_operators_of_strips_leave_other_numba_code_alone():
    assert numba.njit(lambda: max([1, 5]) + max(1, 2, 3) + max(0.5, 1) / 2)() == 8.5
