"""The training step, its losses and its schedules, under a stock Trainer."""

import copy

import numpy as np
import pandas as pd
import pytest
import synthetic
import torch
from lightning import Callback, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from sklearn.metrics import f1_score
from torch.nn import functional as F

import angry
from angry.core.errors import AngryError
from angry.data import Corpora
from angry.data.loaders import TrainingLoader
from angry.data.posts import Posts
from angry.data.schedules import Schedule
from angry.models import BERT, CNN, MTDNN, AngryBERT
from angry.models.balancing import DynamicWeightAverage, Uncertainty
from angry.models.losses import TaskLoss

THREE = {"kind": "multiclass", "labels": ["a", "b", "c"], "shares": [0.5, 0.25, 0.25]}


class Watch(Callback):
    def __init__(self, look):
        self.look, self.seen = look, []

    def on_train_batch_start(self, trainer, model, batch, index):
        self.seen.append(self.look(model, batch))


def test_the_encoder_trains_with_dropout_at_first_after_validation_and_after_a_resume(data, encoder, run):
    watch = Watch(lambda model, _: all(layer.training for layer in model.modules()))
    trainer = synthetic.trainer(max_epochs=2, limit_train_batches=2, num_sanity_val_steps=1, callbacks=[watch])
    trainer.fit(BERT(data.tasks, encoder), data)
    trainer.save_checkpoint("last.ckpt")
    again = {"limit_train_batches": 2, "callbacks": [watch]}
    synthetic.trainer(max_epochs=3, **again).fit(BERT(data.tasks, encoder), data, ckpt_path="last.ckpt")
    synthetic.trainer(max_epochs=1, **again).fit(angry.load(run), data)
    assert watch.seen == [True] * 8


def test_a_task_with_no_label_in_the_batch_adds_zero(data, vectors):
    model, batch = CNN(data.tasks, vectors).eval(), data.training_posts()
    losses = model.task_losses(batch)
    del batch.targets["target"]
    batch.targets["emotion"].values[:] = np.nan
    torch.testing.assert_close(model.training_step(batch), losses["hate"])


def test_the_loss_is_the_weighted_sum(data, vectors):
    model = CNN(data.tasks, vectors, task_weights={"emotion": 0.5, "target": 0}).eval()
    losses = model.task_losses(data.training_posts())
    torch.testing.assert_close(model.training_step(data.training_posts()), losses["hate"] + 0.5 * losses["emotion"])


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_f1_is_scikit_learns_at_any_batch_size(batch_size, posts_file, vectors):
    data = Corpora(synthetic.corpora(posts_file), batch_size=batch_size)
    seed_everything(0, verbose=False)
    model, posts = CNN(data.tasks, vectors, head_units=0), data.splits["test"]
    gold = np.array(data.tasks["hate"]["labels"])[posts.values["hate"].argmax(axis=1)]
    (logged,) = synthetic.trainer().test(model, data, verbose=False)
    assert logged["test/hate/macro_f1"] == pytest.approx(
        f1_score(gold, model.predict(posts.texts)["hate"], average="macro")
    )


def test_losses_match_their_definitions():
    logits, classes = torch.randn(5, 3), torch.tensor([0, 1, 2, 0, 1])
    hard, soft = F.one_hot(classes).float(), torch.rand(5, 3).softmax(dim=1)
    plain = F.cross_entropy(logits, classes, reduction="none")
    torch.testing.assert_close(TaskLoss(THREE)(logits, soft), F.cross_entropy(logits, soft))
    torch.testing.assert_close(
        TaskLoss(THREE, "balanced")(logits, hard), (plain * torch.tensor([2, 4, 4])[classes] / 3).mean()
    )
    torch.testing.assert_close(TaskLoss(THREE, None, 2)(logits, hard), (plain * (1 - (-plain).exp()) ** 2).mean())
    expected = F.binary_cross_entropy_with_logits(logits, hard, pos_weight=torch.tensor([1.0, 5, 1]))
    torch.testing.assert_close(TaskLoss({**THREE, "kind": "multilabel"}, {"b": 5})(logits, hard), expected)


def test_the_encoder_and_the_new_layers_warm_up_and_decay_at_their_own_rates(data, encoder, vectors):
    watch = Watch(lambda model, _: sorted({group["lr"] for group in model.optimizers().param_groups}))
    model = AngryBERT(data.tasks, encoder, vectors, units=4, lr=1e-5, head_lr=1e-3, warmup=0.2)
    synthetic.trainer(max_steps=10, callbacks=[watch]).fit(model, data)
    factors = [0.5, 1, 1, *np.arange(7, 0, -1) / 8]
    np.testing.assert_allclose(watch.seen, np.outer(factors, [1e-5, 1e-3]))


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize(
    ("clip_norm", "flags", "expected"),
    [
        (0.01, {}, lambda raw: raw * 0.01 / raw.norm()),
        (1000, {}, lambda raw: raw),
        (0, {}, lambda raw: raw),
        (1000, {"gradient_clip_val": 0.02}, lambda raw: raw * 0.02 / raw.norm()),
        (1, {"gradient_clip_val": 0.001, "gradient_clip_algorithm": "value"}, lambda raw: raw.clamp(-0.001, 0.001)),
    ],
)
def test_the_optimiser_gets_clipped_gradients(clip_norm, flags, expected, precision, data, vectors):
    seen = []

    class Gradients(Callback):
        def look(self, trainer, model, *_):
            seen.append(torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None]))

        on_after_backward = on_train_batch_end = look

    trainer = synthetic.trainer(max_steps=1, precision=precision, callbacks=[Gradients()], **flags)
    trainer.fit(CNN(data.tasks, vectors, clip_norm=clip_norm), data)
    raw, used = seen
    assert raw.norm() > 0.1
    torch.testing.assert_close(used, expected(raw), rtol=1e-3, atol=0)


def test_it_trains_under_bf16_and_in_a_plain_loop(data, encoder, vectors):
    model = AngryBERT(data.tasks, **synthetic.small_settings(AngryBERT, encoder, vectors))
    batch = data.training_posts()
    losses = [model.eval().training_step(batch).item()]
    synthetic.trainer(max_steps=10, precision="bf16-mixed").fit(model, data)
    network = model.network.train()
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for _ in range(2):
        gold = torch.from_numpy(batch.targets["hate"].values)
        losses.append(F.cross_entropy(network(batch.texts)["hate"], gold))
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[2] < losses[1] < losses[0]


def separate_tasks(sizes):
    task = np.repeat(np.arange(len(sizes)), sizes)
    values = {f"t{n}": np.where(task == n, 1.0, np.nan)[:, None] for n in range(len(sizes))}
    texts = ["w" * length for length in np.random.RandomState(0).randint(5, 100, len(task))]
    return Posts(texts, texts, values, {name: ["x"] for name in values})


@pytest.mark.parametrize("name", ["joint", "proportional", "round_robin"])
def test_two_ranks_take_equal_steps_on_disjoint_rows_in_a_new_order_each_epoch(name):
    posts = separate_tasks([101, 23, 7])
    loaders = [TrainingLoader(posts, Schedule(name, 0.25, 1), 4, 0, rank, 2) for rank in range(2)]
    epochs = [[list(loader) for loader in loaders] for _ in range(2)]
    for first, second in epochs:
        assert len(first) == len(second) == len(loaders[0])
        assert not any(set(a.positions) & set(b.positions) for a, b in zip(first, second, strict=True))
        assert sorted(row for batch in first + second for row in batch.positions if row < 101) == list(range(101))
        lengths = [sum(len(text) for batch in own for text in batch.texts) for own in (first, second)]
        assert max(lengths) / min(lengths) < 1.15
    assert [batch.texts for batch in epochs[0][0]] != [batch.texts for batch in epochs[1][0]]


@pytest.mark.parametrize(
    ("schedule", "posts_per_task"),
    [
        (Schedule("joint", 0.5, 1), [400, 200, 200]),
        (Schedule("proportional", 1, 1), [400, 100, 1600]),
        (Schedule("proportional", 1, 2), [400, 200, 800]),
        (Schedule("round_robin", 1, 1), [400, 400, 400]),
    ],
)
def test_each_schedule_gives_each_task_its_share(schedule, posts_per_task):
    batches = list(TrainingLoader(separate_tasks([400, 100, 1600]), schedule, 10, 0, 0, 1))
    drawn = [sum(len(batch.rows.get(f"t{n}", ())) for batch in batches) for n in range(3)]
    assert drawn == pytest.approx(posts_per_task, abs=2)
    assert {len(batch.targets) for batch in batches} == {3 if schedule.name == "joint" else 1}


def test_mtdnn_takes_one_task_per_step_unless_told_otherwise(data, encoder, posts_file):
    for given, tasks_per_step in ((data, 1), (Corpora(synthetic.corpora(posts_file), schedule="joint"), 3)):
        watch = Watch(lambda _, batch: len(batch.targets))
        synthetic.trainer(max_steps=3, callbacks=[watch]).fit(MTDNN(data.tasks, encoder), given)
        assert watch.seen == [tasks_per_step] * 3


def test_uncertainty_weights_settle_at_half_the_inverse_loss():
    balancer = Uncertainty(["a", "b"])
    optimizer = torch.optim.SGD(balancer.parameters(), 0.5)
    for _ in range(100):
        optimizer.zero_grad()
        sum(balancer({"a": torch.tensor(0.5), "b": torch.tensor(2.0)}, {"a": 1, "b": 1})).backward()
        optimizer.step()
    assert [weight.item() for weight in balancer.weights().values()] == pytest.approx([1, 0.25], abs=1e-3)


def test_dynamic_averaging_favours_the_task_whose_loss_falls_slowest():
    balancer = DynamicWeightAverage(["a", "b"])
    for first, second in ((1.0, 4.0), (1.0, 2.0)):
        assert list(balancer.weights().values()) == [1, 1]
        balancer({"a": torch.tensor(first), "b": torch.tensor(second)}, {"a": 1, "b": 1})
        balancer.end_epoch()
    torch.testing.assert_close(torch.stack(list(balancer.weights().values())), 2 * torch.tensor([0.5, 0.25]).softmax(0))


def test_gradient_balancing_gives_torchjds_own_gradients(data, encoder):
    from torchjd.aggregation import UPGrad
    from torchjd.autojac import backward, jac_to_grad

    ours, batch = BERT(data.tasks, encoder, balancing="upgrad").eval(), data.splits["train"].batch([np.arange(9)])
    theirs, summed = copy.deepcopy(ours), copy.deepcopy(ours)
    ours.training_step(batch).backward()
    shared = theirs.network.shared_parameters()
    backward(list(theirs.task_losses(batch).values()), inputs=shared, parallel_chunk_size=1)
    jac_to_grad(shared, UPGrad())
    sum(summed.task_losses(batch).values()).backward()
    for own, expected in (
        (ours.network.shared, theirs.network.shared),
        (ours.network.branches, summed.network.branches),
    ):
        torch.testing.assert_close(
            [p.grad for p in own.parameters()], [p.grad for p in expected.parameters()], atol=1e-4, rtol=1e-3
        )


def test_a_gradient_balancer_leaves_out_a_task_that_has_no_post_in_the_batch(data, vectors):
    model, batch = CNN(data.tasks, vectors, balancing="mean").eval(), data.training_posts()
    del batch.targets["target"]
    shared = model.network.shared_parameters()
    expected = torch.autograd.grad(sum(model.task_losses(batch).values()) / 2, shared)
    torch.testing.assert_close(torch.autograd.grad(model.training_step(batch), shared), expected)


def test_with_one_task_per_step_a_gradient_balancer_changes_nothing(posts_file, vectors):
    data, weights = Corpora(synthetic.corpora(posts_file), schedule="round_robin"), []
    for balancing in ("fixed", "pcgrad"):
        seed_everything(0, verbose=False)
        model = CNN(data.tasks, vectors, balancing=balancing)
        synthetic.trainer(max_steps=5).fit(model, data)
        weights.append(list(model.parameters()))
    torch.testing.assert_close(*weights)


def test_an_unknown_balancer_is_refused_before_training(data, vectors):
    with pytest.raises(AngryError, match='Did you mean "pcgrad"'):
        synthetic.trainer().fit(CNN(data.tasks, vectors, balancing="pcgard"), data)


def test_cosines_show_agreement_and_conflict_and_leave_the_run_unchanged(vectors):
    table = synthetic.posts().assign(same=lambda posts: posts["anger"], opposite=lambda posts: 1 - posts["anger"])
    data, weights = Corpora({name: {"path": table, "label": name} for name in ("anger", "same", "opposite")}), []
    for every in (0, 1):
        seed_everything(0, verbose=False)
        model = CNN(data.tasks, vectors, head_units=0, dropout=0, word_dropout=1e-4, cosine_every=every)
        for branch in model.network.branches:
            branch.load_state_dict(model.network.branches[0].state_dict())
            branch.head.output.weight.data *= 0.01
            branch.head.output.bias.data *= 0
        synthetic.trainer(max_steps=2, logger=CSVLogger("logs")).fit(model, data)
        weights.append(list(model.parameters()))
    first = pd.read_csv("logs/lightning_logs/version_1/metrics.csv").iloc[0]
    assert first["train/cosine/anger~same"] > 0.95
    assert first["train/cosine/anger~opposite"] < -0.9
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_weight_averaging_ends_on_the_moving_average(data, vectors):
    def bias(model, _=None):
        return model.network.branches[0].head.output.bias.detach().clone()

    class AfterStep(Watch):
        on_train_batch_start = Callback.on_train_batch_start

        def on_train_batch_end(self, trainer, model, *_):
            self.seen.append(bias(model))

    watch, model = AfterStep(None), CNN(data.tasks, vectors, weight_averaging=0.25, lr=0.1)
    synthetic.trainer(max_steps=5, callbacks=[watch]).fit(model, data)
    expected = watch.seen[0]
    for step, value in enumerate(watch.seen[1:], start=1):
        expected = expected.lerp(value, 1 - min(0.25, (1 + step) / (10 + step)))
    torch.testing.assert_close(bias(model), expected)
    assert not torch.allclose(expected, watch.seen[-1])


def test_a_lightning_checkpoint_brings_back_the_whole_model(data, encoder, vectors):
    model = AngryBERT(data.tasks, encoder, vectors, units=4, train_vectors=True)
    saver = ModelCheckpoint("saved", monitor="val/hate/macro_f1", mode="max")
    synthetic.trainer(max_epochs=1, enable_checkpointing=True, callbacks=[saver]).fit(model, data)
    restored, texts = AngryBERT.load_from_checkpoint(saver.best_model_path), data.held_out_texts()
    assert restored.decider.tuning["hate"]["temperature"] != 1
    pd.testing.assert_frame_equal(restored.predict(texts), model.predict(texts))
