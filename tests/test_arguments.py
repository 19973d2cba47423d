"""Each model argument does what its docs say, and a senseless value is refused by name."""

import inspect
import math

import numpy as np
import pytest
import synthetic
import torch
from test_models import NAMES

import angry
from angry import models
from angry.core.errors import AngryError
from angry.layers import TransformerEncoder, WordTable

NUMBERS = (int, float, int | None, float | None)


def small(name, tasks, encoder, vectors, **settings):
    cls = getattr(models, name)
    return cls(tasks, **synthetic.small_settings(cls, encoder, vectors) | settings)


def layer_of(model, kind):
    return next(layer for layer in model.modules() if isinstance(layer, kind))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("Composed", "Ensemble", "Majority")])
def test_no_number_may_be_negative_or_not_finite(name, data, encoder, vectors):
    parents = (parent for parent in getattr(models, name).__mro__ if parent.__module__.startswith("angry"))
    arguments = (argument for parent in parents for argument in inspect.signature(parent).parameters.values())
    numbers = {argument.name for argument in arguments if argument.annotation in NUMBERS}
    assert len(numbers) > 3
    for argument in sorted(numbers):
        for value in (-1, math.nan, math.inf):
            with pytest.raises(AngryError, match=argument):
                small(name, data.tasks, encoder, vectors, **{argument: value})


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("MTLGatedEncoder", "auxiliary_weight", 1.5),  # the primary task's loss would be maximised
        ("CNNGRU", "pool", 0),
        ("DeepHate", "windows", []),
        ("DeepHate", "sentiment_width", 0),
        ("HybridCNN", "character_width", 0),
        ("TfidfSVM", "character_ngrams", 1),
    ],
)
def test_other_values_that_cannot_work_are_refused(name, argument, value, data, encoder, vectors):
    with pytest.raises(AngryError, match=argument):
        small(name, data.tasks, encoder, vectors, **{argument: value})


def test_each_branch_keeps_its_own_normaliser_when_saved(data, encoder, vectors):
    models.AngryBERT(data.tasks, encoder, vectors, normalizer="none", word_normalizer="plain").save("model")
    model = angry.load("model")
    assert [layer_of(model, kind).normalize("You!") for kind in (TransformerEncoder, WordTable)] == ["You!", "you"]


def test_words_and_characters_past_their_limits_are_flagged_and_unread(data, vectors):
    model = models.HybridCNN(data.tasks, vectors, max_words=3, max_characters=11)
    table = model.predict(["ban kin dos", "ban kin dos vermin", "ban kin vermin", "a b c d"])
    assert list(table["truncated"]) == [False, True, True, True]
    assert table["hate.hate"][0] == pytest.approx(table["hate.hate"][1]) != table["hate.hate"][2]


def test_the_vocabulary_is_the_commonest_words(data, vectors):
    model = models.CNN(data.tasks, vectors, vocabulary_size=2)
    model.adapt(["ban kin kin vermin", "vermin vermin"])
    assert layer_of(model, WordTable).entries == ["vermin", "kin"]


@pytest.mark.parametrize(
    ("settings", "features"),
    [
        ({"word_ngrams": 2, "character_ngrams": 0, "min_count": 1}, {"wab", "wc", "wab c"}),
        ({"word_ngrams": 2, "character_ngrams": 0, "min_count": 2}, {"wab"}),
        ({"word_ngrams": 0, "character_ngrams": 3, "min_count": 2}, {"c a", "cab", "cb ", "c ab", "cab "}),
    ],
)
def test_tfidf_features_follow_the_ngram_lengths_and_the_least_count(settings, features, data):
    layer = models.TfidfSVM(data.tasks, **settings).network.layer
    layer.fit_features(["ab c", "ab"])
    assert set(layer.entries) == features


def test_the_gated_encoders_starting_mix_and_loss_weights(data, vectors):
    model = models.MTLGatedEncoder(
        data.tasks, vectors, primary_share=0.75, auxiliary_weight=0.25, task_weights={"target": 2}
    ).eval()
    assert model.network.branch("hate").mix.tolist() == [0.75, 0.25]
    hate, emotion, target = model.task_losses(data.training_posts()).values()
    torch.testing.assert_close(model.training_step(data.training_posts()), 0.75 * hate + 0.25 * emotion + 2 * target)


def test_the_focal_exponent_reaches_the_loss(data, vectors):
    model, posts = models.CNN(data.tasks, vectors, focal_gamma=2).eval(), data.training_posts()
    right = (model(posts.texts)["hate"].softmax(dim=1) * torch.from_numpy(posts.targets["hate"].values)).sum(dim=1)
    torch.testing.assert_close(model.task_losses(posts)["hate"], -((1 - right) ** 2 * right.log()).mean())


@pytest.mark.parametrize(("decay", "factors"), [("cosine", [1, 0.75, 0.25]), ("none", [1, 1, 1])])
def test_rates_decay_as_named(decay, factors, data, vectors):
    model = models.CNN(data.tasks, vectors, lr=0.1, warmup=0, decay=decay)
    optimizer, schedule = model.optimization.build(model, steps=3, fused=False)
    for factor in factors:
        assert schedule.get_last_lr()[0] == pytest.approx(0.1 * factor)
        optimizer.step()
        schedule.step()


def test_weight_decay_spares_biases_norms_and_word_vectors(data, encoder, vectors):
    model = models.AngryBERT(data.tasks, encoder, vectors, train_vectors=True, weight_decay=0.3)
    optimizer, _ = model.optimization.build(model, steps=1, fused=False)
    decays = {weights: group["weight_decay"] for group in optimizer.param_groups for weights in group["params"]}
    for name, weights in model.named_parameters():
        spared = "bias" in name or "LayerNorm" in name or weights is layer_of(model, WordTable).weight
        assert decays[weights] == (0 if spared else 0.3), name


def test_mtdnn_trains_with_adamax(data, encoder):
    trainer = synthetic.trainer(max_steps=1)
    trainer.fit(models.MTDNN(data.tasks, encoder), data)
    assert type(trainer.optimizers[0]) is torch.optim.Adamax


def test_balancing_options_reach_the_method(data, vectors):
    def gradients(**settings):
        torch.manual_seed(0)
        model = models.CNN(data.tasks, vectors, **settings).eval()
        model.training_step(data.training_posts()).backward()
        return [weights.grad for weights in model.network.shared_parameters()]

    mean = gradients(task_weights=dict.fromkeys(data.tasks, 1 / 3))  # what CAGrad gives with a radius of zero
    torch.testing.assert_close(gradients(balancing="cagrad", balancing_options={"c": 0}), mean)
    assert not torch.allclose(gradients(balancing="cagrad")[0], mean[0], atol=1e-5)


def test_without_temperature_scaling_probabilities_are_the_plain_softmax(data):
    for scaling in (False, True):
        model, posts = models.TfidfSVM(data.tasks, temperature_scaling=scaling), ["vermin ban", "idiot"]
        synthetic.trainer(max_epochs=1).fit(model, data)
        plain = model(posts)["hate"].softmax(dim=1).numpy()
        assert np.allclose(model.predict(posts).filter(like="hate."), plain, atol=1e-5) is not scaling
