"""The compiled steps of int8 prediction give PyTorch's numbers, on any threads."""

import os
import subprocess
import sys

import numpy as np
import pytest
import synthetic
import torch
from torch.nn import functional as F

from angry.layers import TransformerEncoder
from angry.layers.loops import compiling, int8
from angry.layers.quantized import Int8Linear, quantize

TEXTS = [*synthetic.posts(9)["text"], "", " ".join(synthetic.FILLERS[:40])]


def product(tokens, width, size=1.0):
    """As the steps take one, and the values that it stands for."""
    torch.manual_seed(0)
    sums, bias, scales = size * torch.randn(tokens, width), torch.randn(width), 0.5 + torch.rand(tokens)
    return sums.numpy(), bias.numpy(), scales.numpy(), sums * scales[:, None] + bias


def assert_quantized(codes, scales, expected):
    np.testing.assert_allclose(127 * scales, expected.abs().amax(dim=1), rtol=1e-5)
    assert np.abs(codes.astype(int) - 128 - expected.numpy() / scales[:, None]).max() < 0.501


def test_an_int8_layer_does_not_overflow_on_the_largest_values():
    linear = torch.nn.Linear(768, 32)
    linear.weight.data.fill_(1)
    inputs = torch.cat([torch.ones(1, 768), -50 * torch.ones(1, 768), torch.zeros(1, 768)])
    torch.testing.assert_close(Int8Linear(linear)(inputs), linear(inputs), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("size", [0.01, 3, 1e4])
def test_gelu_is_the_exact_one(size):
    sums, bias, scales, values = product(7, 203, size)
    int8.gelu(sums, bias, codes := np.empty(sums.shape, np.uint8), scales)
    np.testing.assert_allclose(sums, F.gelu(values.double()), atol=2e-6, rtol=1e-6)
    assert_quantized(codes, scales, F.gelu(values))


def test_adding_and_normalising():
    sums, bias, scales, values = product(7, 203)
    states, gain, shift = 20 + torch.randn(7, 203), torch.randn(203), torch.randn(203)
    expected, codes = F.layer_norm(states + values, [203], gain, shift, 0.1), np.empty(sums.shape, np.uint8)
    int8.add_and_norm(sums, bias, codes, scales, states.numpy(), gain.numpy(), shift.numpy(), 0.1)
    torch.testing.assert_close(states, expected, atol=5e-5, rtol=0)
    assert_quantized(codes, scales, expected)


@pytest.mark.parametrize(("width", "size"), [(16, 1), (16, 10), (26, 1), (64, 1)])
@pytest.mark.parametrize("first_only", [False, True])
def test_attention_stays_within_each_post(width, size, first_only):
    lengths = [1, 2, 3, 4, 5, 31, 32, 33, 130]
    sums, bias, scales, values = product(sum(lengths), 3 * 2 * width, size)
    posts = (post.view(-1, 3, 2, width).permute(1, 2, 0, 3) for post in values.split(lengths))
    whole = [F.scaled_dot_product_attention(*post).transpose(0, 1).flatten(1) for post in posts]
    expected = torch.cat([post[:1] if first_only else post for post in whole])
    mixed = np.empty(expected.shape, np.float32)
    int8.attention(width)(sums, bias, scales, np.cumsum([0, *lengths]), mixed)
    np.testing.assert_allclose(mixed, expected, atol=1e-5 * size**3)


@pytest.mark.parametrize(
    ("family", "settings"),
    [(family, {}) for family in ("bert", "roberta", "xlm-roberta", "distilbert", "modernbert")]
    + [("bert", {"hidden_act": "relu"}), ("distilbert", {"activation": "relu"})],
)
def test_every_family_gives_what_hugging_face_gives_with_the_same_layers(family, settings, tmp_path):
    layer = TransformerEncoder(synthetic.write_encoder(tmp_path, family, **settings)).eval().requires_grad_(False)
    for values in layer.parameters():  # biases start at 0 and gains at 1, which would hide a mix-up
        values += 0.1 * torch.randn_like(values)
    original = layer(TEXTS)
    quantize(layer.model)
    states = layer(TEXTS)
    assert (states - layer.embed(*layer.encode(TEXTS))).abs().amax(dim=1).median() < 1e-5  # a few round the other way
    assert 0 < (states - original).norm() / original.norm() < 0.05
    if family != "modernbert":
        torch.testing.assert_close(torch.cat([layer([text]) for text in TEXTS]), states, atol=1e-5, rtol=0)


def test_steps_run_where_no_folder_can_keep_their_machine_code(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    values, codes, scales = torch.randn(3, 5), np.empty((3, 5), np.uint8), np.empty(3, np.float32)
    compiling.parallel(int8.quantize.__wrapped__)(values.numpy(), codes, scales)
    assert_quantized(codes, scales, values)


ON_THREADS = """
import multiprocessing, sys, torch
from concurrent.futures import ThreadPoolExecutor
from angry.layers import TransformerEncoder
from angry.layers.quantized import quantize

layer = TransformerEncoder(sys.argv[1]).eval()
quantize(layer.model)
score = lambda _=None: layer(sys.argv[2:])
alone = score()
same = lambda states: torch.testing.assert_close(states, alone, atol=1e-5, rtol=0)

torch.set_num_threads(2)
same(score())
assert torch.get_num_threads() == 2
list(map(same, ThreadPoolExecutor(4).map(score, range(40))))

child = multiprocessing.get_context("fork").Process(target=lambda: (torch.set_num_threads(1), same(score())))
child.start()
child.join()
sys.exit(child.exitcode)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize("pool", ["omp", "workqueue"])
def test_threads_and_a_fork_get_the_same_states_and_pytorchs_thread_count_stays(pool, encoder):
    settings = {"NUMBA_THREADING_LAYER": pool, "NUMBA_NUM_THREADS": "3"}
    command = [sys.executable, "-c", ON_THREADS, encoder, *TEXTS]
    finished = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
