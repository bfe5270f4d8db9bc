import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import earwitness as ew
from earwitness.learning.base import Examples
from earwitness.learning.ridge import RidgeLearner
from earwitness.learning.ridge_calibration import calibrate_labels, softmax
from earwitness.learning.ridge_solver import ExactSolver, NystromSolver
from earwitness.learning.ridge_targets import Labels


def examples_of(rows, labels, groups=None, blocks=None, n_labels=None):
    labels, numbers = np.asarray(labels), np.arange(len(labels))
    return Examples(
        bags=np.asarray(rows, np.float32)[:, None],
        labels=labels,
        groups=numbers if groups is None else np.asarray(groups),
        recordings=numbers,
        n_labels=n_labels or labels.max() + 1,
        blocks=np.zeros(len(rows[0]), int) if blocks is None else blocks,
    )


def artists(seed, counts, size=1, habit=0.0, dims=12):
    """`counts` artists a label, each with `size` rows and a `habit` of their own."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(sum(counts)), size)
    labels = np.repeat(np.arange(len(counts)), counts)[groups]
    habits = habit * rng.standard_normal((sum(counts), dims))
    rows = 2 * np.eye(dims)[labels] + habits[groups] + rng.standard_normal((len(groups), dims))
    return examples_of(rows, labels, groups)


def scores_on(test, train, **parameters):
    learner = RidgeLearner(**parameters)
    return learner.scores(learner.fit(train), test.bags)


def test_held_out_scores_equal_a_fit_without_the_group():
    rng = np.random.default_rng(0)
    rows, wanted = rng.standard_normal((40, 5)), rng.standard_normal((40, 3))
    groups, weights = rng.integers(0, 12, 40), rng.uniform(0.5, 2, 40)
    solver = ExactSolver(rbf_kernel(rows), wanted, 0.3 / weights, groups)
    peer = KernelRidge(alpha=0.3, kernel="rbf")
    np.testing.assert_allclose(solver.coefficients, peer.fit(rows, wanted, weights).dual_coef_)
    for group in set(groups):
        out = groups == group
        peer.fit(rows[~out], wanted[~out], weights[~out])
        np.testing.assert_allclose(solver.held_out[out], peer.predict(rows[out]))


def test_the_gradient_equals_a_finite_difference():
    rng = np.random.default_rng(0)
    kernel, nudge = rbf_kernel(rng.standard_normal((30, 5))), np.cov(rng.random((30, 4)))
    (wanted, gradient), groups = rng.standard_normal((2, 30, 3)), rng.integers(0, 9, 30)
    here, there = (ExactSolver(kernel + h * nudge, wanted, 0.3, groups) for h in (0, 1e-6))
    change = np.sum(gradient * (there.held_out - here.held_out)) / 1e-6
    assert np.sum(here.backward(gradient) * nudge) == pytest.approx(change, rel=1e-3)


def test_low_rank_form_equals_the_nystroem_of_scikit_learn():
    rng = np.random.default_rng(0)
    rows, wanted = rng.standard_normal((200, 8)), rng.standard_normal((200, 3))
    weights = rng.uniform(0.5, 2, 200)
    peer = Nystroem(n_components=30, random_state=0).fit(rows)
    mapped = peer.transform(rows)
    theirs = Ridge(alpha=0.3, fit_intercept=False).fit(mapped, wanted, weights).predict(mapped)
    kernel = rbf_kernel(rows, peer.components_)
    solver = NystromSolver(rbf_kernel(peer.components_), 3, 0.3)
    for piece in np.array_split(np.arange(200), 3):
        solver.add(kernel[piece], wanted[piece], weights[piece])
    np.testing.assert_allclose(kernel @ solver.solve(), theirs, atol=1e-3)


def test_sparse_targets_give_the_low_rank_form_of_centred_ones():
    train = artists(0, [30, 10, 20])
    targets, kernel = Labels(train), rbf_kernel(train.bags[:, 0].astype(float))[:, :20]
    everything = np.arange(len(train))
    dense, sparse = (NystromSolver(kernel[:20], 3, 0.3) for _ in range(2))
    dense.add(kernel, targets.encoded(everything), targets.weights)
    columns, mean = targets.uncentred(everything)
    sparse.add(kernel, columns, targets.weights, mean)
    np.testing.assert_allclose(sparse.solve(), dense.solve(), atol=1e-9)


def test_low_rank_form_is_within_a_point_of_the_exact_one():
    train, test = artists(0, [200] * 3), artists(1, [2000] * 3)
    exact, low = (scores_on(test, train, max_centres=n).argmax(1) for n in (600, 200))
    assert np.mean(low == test.labels) > np.mean(exact == test.labels) - 0.01


def test_calibration_recovers_the_true_temperature():
    rng = np.random.default_rng(0)
    scores = 0.3 * rng.standard_normal((6000, 4))
    columns = rng.multinomial(1, softmax(9 * scores)).argmax(1)
    assert calibrate_labels(scores, columns, np.full(4, 50)).slopes == pytest.approx(9, rel=0.05)


@pytest.mark.parametrize(("count", "max_centres"), [(100, 4096), (500, 300)])
def test_confidence_matches_accuracy_on_unseen_artists(count, max_centres):
    train = artists(0, [count] * 3, size=3, habit=1.2, dims=40)
    test = artists(1, [1000] * 3, habit=1.2, dims=40)
    scores = scores_on(test, train, max_centres=max_centres)
    assert scores.max(1).mean() == pytest.approx(np.mean(scores.argmax(1) == test.labels), abs=0.05)


def test_a_rare_label_is_recalled_about_as_often_as_a_common_one():
    test = artists(1, [1000] * 2)
    predicted = scores_on(test, artists(0, [300, 20])).argmax(1)
    assert recall_score(test.labels, predicted, average=None).min() > 0.8


def test_a_block_of_noise_loses_its_weight():
    clean = artists(0, [60] * 3)
    noise = np.random.default_rng(0).standard_normal((180, 60))
    rows, blocks = np.hstack([clean.bags[:, 0], noise]), np.repeat([0, 1], [12, 60])
    fitted = RidgeLearner().fit(examples_of(rows, clean.labels, blocks=blocks))
    assert fitted.details["block_weights"][1] < 0.3


def test_a_block_that_rarely_moves_does_not_isolate_the_rows_in_which_it_does():
    train, test = artists(0, [200] * 3), artists(1, [100] * 3)
    rare = np.zeros((600, 50))
    rare[0] = 1
    rows, blocks = np.hstack([train.bags[:, 0], rare]), np.repeat([0, 1], [12, 50])
    unusual = examples_of(np.hstack([test.bags[:, 0], -np.ones((300, 50))]), test.labels)
    scores = scores_on(unusual, examples_of(rows, train.labels, blocks=blocks))
    assert scores.max(1).mean() > 0.5
    assert np.mean(scores.argmax(1) == test.labels) > 0.8


@pytest.mark.parametrize("groups", [[0, 1, 2, 3], [0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 1, 2]])
def test_two_recordings_a_label_are_enough(groups):
    train = examples_of([[0, 7], [1, 7], [9, 7], [10, 7]], [0, 0, 2, 2], groups, n_labels=4)
    scores = scores_on(examples_of([[0.5, 7], [9.5, 1e9]], [0, 2]), train)
    assert scores.argmax(1).tolist() == [0, 2]
    assert not scores[:, [1, 3]].any()


def test_a_label_with_one_group_is_still_learned():
    train, test = artists(0, [20, 20, 1], size=8), artists(1, [300] * 3)
    assert balanced_accuracy_score(test.labels, scores_on(test, train).argmax(1)) > 0.75


@given(st.integers(1, 30), st.integers(1, 5), st.integers(2, 40), st.integers(0, 999))
def test_any_corpus_gives_probabilities(count, variety, max_centres, seed):
    rng = np.random.default_rng(seed)
    rows, labels, groups = (rng.integers(0, variety, size) for size in ((count, 4), count, count))
    train = examples_of(rows, labels, groups, blocks=np.array([0, 0, 3, 7]), n_labels=5)
    scores = scores_on(train, train, max_centres=max_centres)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert not np.delete(scores, labels, axis=1).any()


def test_repeated_rows_with_a_very_rare_label_leave_the_system_solvable():
    rows = np.random.default_rng(0).standard_normal((700, 1)).round(2)
    labels = np.append([2, 2], rows[2:, 0] > 0)
    train = examples_of(rows, labels)
    assert np.mean(scores_on(train, train).argmax(1) == labels) > 0.7


def test_refuses_more_centres_than_memory_holds():
    with pytest.raises(ew.EarwitnessError, match="max_centres"):
        RidgeLearner(max_centres=10**6)


def test_estimator_passes_the_checks_of_scikit_learn():
    check_estimator(ew.KernelRidgeClassifier(), on_skip=None)
