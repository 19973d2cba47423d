"""Metrics, calibration, decisions, bias and significance, on arrays."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics

from angry.core.predictions import decide
from angry.evaluation.bias import bias
from angry.evaluation.calibration import fit_temperature, probabilities, recalibrated, reliability
from angry.evaluation.decisions import Aim, fit_offsets
from angry.evaluation.metrics import count_scores, scores
from angry.evaluation.significance import corrected_t_test, holm, paired_bootstrap

SINGLE = {"kind": "multiclass", "labels": ["hate", "offensive", "neither"], "shares": []}
MULTI = {**SINGLE, "kind": "multilabel"}


def calibrated(posts, seed=0, prior=(-2.5, 1, 0)):
    """Logits, and labels drawn from the probabilities that they give."""
    random = np.random.RandomState(seed)
    logits = random.normal(size=(posts, 3)) * 1.5 + prior
    return logits, np.eye(3)[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)]


@pytest.mark.parametrize("task", [SINGLE, MULTI], ids=["single", "multi"])
def test_scores_equal_scikit_learns(task):
    logits, gold = calibrated(300)
    predicted = probabilities(task, logits)
    true, chosen = gold, decide(task, predicted)
    if task is SINGLE:
        true, chosen = true.argmax(axis=1), chosen.argmax(axis=1)
    result = scores(task, gold, predicted)
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(true, chosen))
    for average in ("macro", "weighted"):
        expected = metrics.precision_recall_fscore_support(true, chosen, average=average)[:3]
        assert [result[f"{average}_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert [own["f1"] for own in result["per_class"].values()] == pytest.approx(
        metrics.f1_score(true, chosen, average=None)
    )
    if task is MULTI:
        assert result["micro_f1"] == pytest.approx(metrics.f1_score(true, chosen, average="micro"))
        assert result["jaccard"] == pytest.approx(metrics.jaccard_score(true, chosen, average="samples"))
        assert result["mean_auc"] == pytest.approx(metrics.roc_auc_score(true, predicted))


def test_unlabelled_cells_are_neither_right_nor_wrong():
    result = scores(MULTI, np.array([[1, np.nan, 0], [0, 1, np.nan]]), np.array([[0.9, 0.9, 0.1], [0.1, 0.9, 0.9]]))
    assert (result["accuracy"], result["micro_f1"]) == (1, 1)


def test_temperature_scaling_undoes_overconfidence():
    logits, gold = calibrated(5000)
    temperature = fit_temperature(SINGLE, gold, 3 * logits)
    assert temperature == pytest.approx(3, rel=0.05)
    before, after = (reliability(SINGLE, gold, probabilities(SINGLE, 3 * logits, t)).error for t in (1, temperature))
    assert after < 0.025 < 0.1 < before
    assert probabilities(SINGLE, 5 * gold[:20], fit_temperature(SINGLE, gold[:20], 5 * gold[:20])).max() < 0.99


@pytest.mark.parametrize("task", [SINGLE, MULTI], ids=["single", "multi"])
def test_offsets_that_help_are_kept_and_help_on_new_posts(task):
    (logits, gold), (new_logits, new_gold) = calibrated(3000), calibrated(3000, seed=1)
    predicted, new = (softmax(own - [1, 0, 0], axis=1) for own in (logits, new_logits))
    offsets = fit_offsets(task, gold, predicted, Aim("macro_f1"))
    assert offsets[0] > 1
    assert (
        scores(task, new_gold, new, decide(task, new, offsets))["macro_f1"]
        > scores(task, new_gold, new)["macro_f1"] + 0.03
    )


def test_offsets_vary_little_from_one_validation_set_to_the_next():
    samples = (calibrated(1500, seed, prior=(-3, 1, 0)) for seed in range(10))
    found = [
        fit_offsets(SINGLE, gold, softmax(logits - [1, 0, 0], axis=1), Aim("macro_f1")) for logits, gold in samples
    ]
    assert np.mean(found, axis=0)[0] > 1.5
    assert np.std(found, axis=0).max() < 0.2


@pytest.mark.parametrize("task", [SINGLE, MULTI], ids=["single", "multi"])
def test_a_label_with_no_validation_post_gets_no_offset(task):
    logits, gold = calibrated(3000)
    kept = gold[:, 2] == 0
    offsets = fit_offsets(task, gold[kept], softmax(logits[kept] - [2, 0, 0], axis=1), Aim("macro_f1"))
    assert offsets[0] > 1
    assert offsets[2] == 0


def test_recalibration_undoes_a_lean_and_overconfidence_together():
    logits, gold = calibrated(5000)
    found = recalibrated(3 * logits + [2, 0, -1], gold.argmax(axis=1))
    assert np.abs(found - softmax(logits, axis=1)).mean() < 0.01


def test_offsets_that_only_fit_noise_are_dropped():
    samples = (calibrated(500, seed, prior=(0, 0, 0)) for seed in range(20))
    kept = [any(fit_offsets(SINGLE, gold, softmax(logits, axis=1), Aim("macro_f1"))) for logits, gold in samples]
    assert sum(kept) <= 2


@pytest.mark.parametrize("task", [SINGLE, MULTI], ids=["single", "multi"])
def test_a_target_precision_recall_or_cost_is_met(task):
    logits, gold = calibrated(3000)
    predicted = softmax(logits, axis=1)

    def hate(**spec):
        offsets = fit_offsets(task, gold, predicted, Aim.from_spec(spec, task))
        return scores(task, gold, predicted, decide(task, predicted, offsets))["per_class"]["hate"]

    assert 0.3 <= hate(precision=0.3)["precision"] < 0.32
    assert 0.9 <= hate(recall=0.9)["recall"] < 0.92
    assert hate(cost_ratio=0.001)["recall"] < hate(cost_ratio=1)["recall"] < hate(cost_ratio=10)["recall"]


def test_bias_figures_on_a_model_that_fears_one_group():
    true, score = np.array([1, 0, 1, 0, 1, 0], dtype=bool), np.array([0.95, 0.9, 0.6, 0.1, 0.4, 0.2])
    result = bias(["a", "a", "b", "b", "", ""], true, score > 0.5, score)
    assert list(result) == ["a", "b"]
    assert list(result["a"].values()) == [2, 1, 0, 1, 0, 1]
    assert list(result["b"].values()) == [2, 0, 0, 1, 1, 0.5]


def simulated_run(random, ease, gold, skill):
    """Right where a post's ease, the run's luck and noise add up; so runs agree on most posts, as real ones do."""
    right = ease + skill + random.normal(0, 0.1) + random.normal(0, 0.5, len(ease)) > -1
    return np.where(right[:, None], gold, np.roll(gold, 1, axis=1)) == 1


def macro_f1_gap(gold, first, second, weights):
    return np.subtract(*(count_scores(SINGLE, gold, chosen, weights)["macro_f1"] for chosen in (first, second)))


def simulated_p(random, method, runs, advantage):
    def test_set():
        # Each system also has likes of its own among the posts, which do not average out over seeds.
        return random.normal(size=300) + random.normal(0, 0.3, (2, 300)), np.eye(3)[
            random.choice(3, 300, p=[0.15, 0.6, 0.25])
        ]

    def gap(ease, gold):
        return partial(
            macro_f1_gap, gold, simulated_run(random, ease[0], gold, advantage), simulated_run(random, ease[1], gold, 0)
        )

    if method == "folds":
        return corrected_t_test([gap(*test_set())(np.ones((1, 300)))[0] for _ in range(runs)], 0.25).p
    fixed = test_set()
    return paired_bootstrap([gap(*fixed) for _ in range(runs)], 300, samples=100).p


@pytest.mark.parametrize(("method", "runs"), [("seeds", 2), ("seeds", 3), ("seeds", 10), ("folds", 5)])
def test_no_true_difference_is_rejected_about_one_time_in_twenty_at_most(method, runs):
    random = np.random.RandomState(0)
    assert np.mean([simulated_p(random, method, runs, 0) < 0.05 for _ in range(200)]) <= 0.06


@pytest.mark.parametrize("method", ["seeds", "folds"])
def test_a_planted_difference_is_found(method):
    random = np.random.RandomState(0)
    assert np.mean([simulated_p(random, method, 5, 0.7) < 0.05 for _ in range(30)]) >= 0.9


def test_the_corrected_t_test_widens_the_plain_one():
    values = [0.01, 0.03, 0.02, 0.0, 0.025]
    plain = stats.ttest_1samp(values, 0)
    assert corrected_t_test(values, 0)[1:] == pytest.approx((*plain.confidence_interval(), plain.pvalue))
    assert corrected_t_test(values, 0.25).p == pytest.approx(2 * stats.t.sf(plain.statistic / 1.5, 4))
    assert corrected_t_test([0.0] * 5, 0.25) == (0, 0, 0, 1)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
