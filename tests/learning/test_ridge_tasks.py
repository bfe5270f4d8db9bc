from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score, log_loss, r2_score, roc_auc_score

import earwitness as ew
from earwitness.learning.base import Examples
from earwitness.learning.ridge import RidgeLearner
from earwitness.learning.ridge_targets import TARGETS

TRAIN, TEST = np.arange(400), np.arange(400, 4000)


def examples_of(rows, targets, groups=None):
    targets, numbers = np.reshape(targets, (len(rows), -1)), np.arange(len(rows))
    return Examples(
        bags=np.asarray(rows, np.float32)[:, None],
        labels=np.zeros(len(rows), int),
        groups=numbers if groups is None else groups,
        recordings=numbers,
        n_labels=targets.shape[1],
        blocks=np.zeros(rows.shape[1], int),
        task="multilabel" if targets.dtype == bool else "regression",
        targets=targets,
    )


def fit_and_score(examples, **parameters):
    learner = RidgeLearner(**parameters)
    fitted = learner.fit(examples.take(TRAIN))
    return fitted, learner.scores(fitted, examples.bags[TEST])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    """Groups of four rows, which resemble one another."""
    return 0.8 * rng.standard_normal((1000, 8)).repeat(4, 0) + 0.6 * rng.standard_normal((4000, 8))


@pytest.mark.parametrize("max_centres", [4096, 150])
def test_tags_get_calibrated_probabilities_and_good_thresholds(rows, rng, max_centres):
    true = expit(3 * rows[:, :6] - [0, 1, 2, 4, 5, 7])
    tags = rng.random(true.shape) < true
    examples = examples_of(rows, tags, np.arange(4000) // 4)
    fitted, scores = fit_and_score(examples, max_centres=max_centres)
    assert fitted.details["task"] == "multilabel"
    assert log_loss(tags[TEST].ravel(), scores.ravel()) < 1.2 * log_loss(
        tags[TEST].ravel(), true[TEST].ravel()
    )
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        within = (scores >= low) & (scores < high)
        assert scores[within].mean() == pytest.approx(tags[TEST][within].mean(), abs=0.06)
    ours = f1_score(tags[TEST], scores >= fitted.arrays["thresholds"], average="macro")
    assert ours > f1_score(tags[TEST], true[TEST] > 0.35, average="macro") - 0.08


def test_tags_that_say_nothing_keep_their_shares_and_are_seldom_given(rows, rng):
    tags = (rng.random((1000, 4)) < [0.3, 0.2, 0.1, 0.03]).repeat(4, 0)
    fitted, scores = fit_and_score(examples_of(rows, tags, np.arange(4000) // 4))
    assert np.abs(scores - tags[TRAIN].mean(axis=0)).mean() < 0.03
    assert (scores >= fitted.arrays["thresholds"]).mean() < 0.05


def test_a_tag_that_never_varies_gets_its_prior_and_one_of_one_group_is_learned(rows):
    lone = np.isin(np.arange(4000), range(4)) | (np.arange(4000) > 3900)
    rows[lone] += 3
    tags = np.column_stack([rows[:, 0] > 0, lone, np.zeros(4000, bool), np.ones(4000, bool)])
    fitted, scores = fit_and_score(examples_of(rows, tags, np.arange(4000) // 4))
    assert roc_auc_score(lone[TEST], scores[:, 1]) > 0.95
    np.testing.assert_allclose(scores[:, 2:], np.tile([0.5 / 401, 400.5 / 401], (3600, 1)))
    assert (scores[0, 2:] >= fitted.arrays["thresholds"][2:]).tolist() == [False, True]


def test_without_bins_numbers_are_those_of_scikit_learn_but_for_one_slope(rows, rng, monkeypatch):
    monkeypatch.setattr("earwitness.learning.ridge_calibration._LEAST_GAIN", np.inf)
    values = np.sin(rows[:, 0]) + 0.3 * rng.uniform(-1, 1, 4000)
    fitted, scores = fit_and_score(examples_of(rows, values))
    arrays, mean = fitted.arrays, values[TRAIN].mean()
    mapped = np.clip((rows - arrays["mean"]) * arrays["scale"], -3, 3) * arrays["stretch"]
    peer = KernelRidge(alpha=fitted.details["ridge"], kernel="rbf", gamma=1)
    theirs = peer.fit(mapped[TRAIN], values[TRAIN] - mean).predict(mapped[TEST])
    slope = np.std(scores) / np.std(theirs)
    assert slope == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(scores[:, 0], mean + slope * theirs, atol=2e-3)
    assert r2_score(values[TEST], scores) > 0.8


@pytest.mark.parametrize("max_centres", [4096, 150])
def test_a_number_that_is_this_or_that_gains_by_bins(rng, max_centres, monkeypatch):
    kinds = rng.integers(0, 4, 4000)
    rows = 0.6 * rng.standard_normal((4, 60))[kinds] + rng.standard_normal((4000, 60))
    values = 60 + 40 * kinds + rng.normal(0, 2, 4000)
    examples = examples_of(rows, values)
    binned = fit_and_score(examples, max_centres=max_centres)[1]
    monkeypatch.setattr("earwitness.learning.ridge_calibration._LEAST_GAIN", np.inf)
    plain = fit_and_score(examples, max_centres=max_centres)[1]
    assert r2_score(values[TEST], binned) > r2_score(values[TEST], plain) + 0.02


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (-1, 1e9)])
def test_numbers_may_have_any_unit(rows, rng, scale, offset):
    values = rows[:, 0] + rng.standard_normal(4000)
    plain, moved = (
        fit_and_score(examples_of(rows, v))[1] for v in (values, scale * values + offset)
    )
    np.testing.assert_allclose((moved - offset) / scale, plain, atol=0.01)


@pytest.mark.parametrize("max_centres", [4096, 150])
def test_outliers_do_little_harm(rows, rng, max_centres):
    values = rows[:, 0] + 0.3 * rng.standard_normal(4000)
    values[:8] = 1e6
    scores = fit_and_score(examples_of(rows, values), max_centres=max_centres)[1]
    assert r2_score(values[TEST], scores) > 0.8


def test_a_long_tail_that_is_real_is_learned(rows):
    rows[::15, 1] += 6
    values = rows[:, 0] + 1000 * (np.arange(4000) % 15 == 0)
    assert r2_score(values[TEST], fit_and_score(examples_of(rows, values))[1]) > 0.6


@pytest.mark.parametrize("size", [1, 4])
def test_numbers_that_say_nothing_are_predicted_as_their_mean(rows, rng, size):
    groups = np.arange(4000) // size
    values = rng.standard_normal(4000)[groups]
    scores = fit_and_score(examples_of(rows, values, groups))[1]
    assert np.mean((scores - values[TRAIN].mean()) ** 2) < 0.02


@pytest.mark.parametrize("task", ["multilabel", "regression"])
def test_the_gradient_of_the_loss_equals_a_finite_difference(rows, rng, task):
    values = rows[:200, :3] > 0.5 if task == "multilabel" else rows[:200, 0]
    targets = TARGETS[task](examples_of(rows[:200], values, np.arange(200) // 2))
    indices = np.arange(200)
    scores = 0.3 * (targets.encoded(indices) + rng.standard_normal((200, targets.n_columns)))
    nudge = 0.01 * rng.standard_normal(scores.shape)
    less, here, more = (targets.calibrate(scores + h * nudge, indices) for h in (-1, 0, 1))
    assert np.vdot(here.gradient, nudge) == pytest.approx((more.loss - less.loss) / 2, rel=0.02)


@settings(max_examples=40)
@given(st.integers(1, 30), st.integers(1, 5), st.integers(2, 40), st.integers(0, 999))
def test_any_corpus_gives_finite_scores(count, variety, max_centres, seed):
    rng, learner = np.random.default_rng(seed), RidgeLearner(max_centres=max_centres)
    rows, values, groups = (rng.integers(0, variety, size) for size in ((count, 4), count, count))
    for targets in (0.1 * values, values[:, None] == np.arange(3)):
        examples = examples_of(rows, targets, groups)
        fitted = learner.fit(examples)
        scores = learner.scores(fitted, examples.bags)
        assert scores.shape == examples.targets.shape
        assert np.abs(scores).max() <= 2


def test_bad_targets_and_damaged_models_are_refused(rows):
    with pytest.raises(ew.EarwitnessError, match="finite"):
        RidgeLearner().fit(examples_of(rows[:3], [1, np.nan, 2]))
    examples = examples_of(rows[:20], rows[:20] > 0)
    fitted = RidgeLearner().fit(examples)
    for change in ({"details": {"task": []}}, {"arrays": fitted.arrays | {"thresholds": rows}}):
        with pytest.raises(ew.EarwitnessError, match="damaged"):
            RidgeLearner().scores(replace(fitted, **change), examples.bags)
