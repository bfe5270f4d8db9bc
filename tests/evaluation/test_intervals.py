import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from earwitness.evaluation.intervals import BalancedMean
from earwitness.evaluation.metrics import difference, score

simulate = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/intervals.py"))["simulate"]


@pytest.mark.parametrize("design", [(6, 2, False), (6, 5, True), (20, 10, False), (60, 3, False)])
@pytest.mark.parametrize("truth", [0.7, (0.15, 0.05)])
def test_intervals_cover_the_truth_and_are_not_needlessly_wide(design, truth):
    coverage, width = simulate(design, (10, 0.4), 0.3, truth, draws=500)
    assert coverage >= 0.93
    assert width < (1.25 if np.isscalar(truth) else 1.5)


@pytest.mark.parametrize("hits", [0, 1, 70, 500])
def test_limits_of_independent_recordings_are_clopper_and_pearsons(hits):
    found = score(np.zeros(500, int), np.arange(500) < hits, np.arange(500))
    assert found.interval == pytest.approx(stats.binomtest(hits, 500).proportion_ci(), abs=2e-4)


@pytest.mark.parametrize("n_labels", [1, 4])
def test_the_standard_error_of_equal_groups_is_that_of_their_means(n_labels):
    values, groups = np.random.default_rng(0).random(120), np.arange(120) // 10
    by_label = values.reshape(-1, n_labels, 10).mean(axis=2)
    expected = np.linalg.norm(stats.sem(by_label)) / n_labels
    found = BalancedMean(values, groups % n_labels, groups, bounds=(0, 1))
    assert found.standard_error == pytest.approx(expected)


def test_with_six_speakers_a_better_score_has_a_better_limit():
    labels, groups = np.arange(300) % 5, np.arange(300) // 50
    order = np.random.default_rng(0).permutation(300)
    good, better, perfect = (score(labels, order >= n, groups).interval[0] for n in (40, 3, 0))
    assert 0.75 < good < better - 0.05
    assert better < perfect < 0.95


def test_a_handful_of_recordings_has_at_least_the_binomial_interval():
    labels, correct = np.array([0, 0, 1, 1, 2, 2]), np.array([1, 1, 1, 1, 0, 0], bool)
    low, high = score(labels, correct, np.arange(6)).interval
    exact = stats.binomtest(4, 6).proportion_ci()
    assert low <= exact.low + 1e-9
    assert high >= exact.high - 1e-9


def test_one_group_says_nothing_of_others():
    assert score(np.arange(50) % 2, np.arange(50) > 4, np.zeros(50, int)).interval == (0, 1)


def test_labels_of_one_group_each_are_compared_with_one_another():
    groups = np.arange(600) // 100
    low, high = score(groups, groups < 4, groups).interval
    assert low < 0.3 and high > 0.9


def test_equal_answers_do_not_prove_equal_systems():
    labels, right = np.arange(60) % 2, np.arange(60) % 7 > 0
    low, high = difference(labels, right, right, np.arange(60) // 10).interval
    assert low < -0.05 and high > 0.05


def test_pairing_sees_a_small_steady_difference():
    rng = np.random.default_rng(2)
    groups = np.repeat(np.arange(40), 10)
    better = rng.random(400) < rng.beta(1, 1, 40)[groups]
    worse = better & (rng.random(400) > 0.16)
    low, high = difference(groups % 2, better, worse, groups).interval
    alone = score(groups % 2, better, groups).interval
    assert 0 < low < np.mean(better != worse) < high
    assert high - low < (alone[1] - alone[0]) / 2


def test_events_that_gather_in_one_group_widen_the_limit():
    def limit(events):
        mean = BalancedMean(events, np.zeros(200), np.arange(200) // 5, bounds=(0, 1))
        return mean.limits(tail=0.05)[1]

    assert limit(np.arange(200) % 70 == 0) < 0.05
    assert limit(np.arange(200) < 3) > 0.06


def test_a_rare_label_makes_the_sample_worth_less():
    labels, none = (np.arange(200) < 5).astype(int), np.zeros(200)
    assert difference(labels, none, none, np.arange(200)).interval[1] > 0.1


ROWS = st.tuples(st.integers(0, 3), st.integers(0, 7), st.integers(-1, 1))


@given(st.lists(ROWS, min_size=1, max_size=60))
def test_any_sample_lies_in_its_interval_and_turns_with_its_sign(rows):
    labels, groups, values = np.array(rows).T
    found, turned = (
        BalancedMean(sign * values, labels, groups, bounds=(-1, 1)).estimate() for sign in (1, -1)
    )
    assert -1 <= found.interval[0] <= found.value <= found.interval[1] <= 1
    assert turned.interval == pytest.approx([-end for end in found.interval[::-1]])


def test_cross_validation_covers_chance_where_each_site_has_a_sound_and_a_random_label():
    rng, sites = np.random.default_rng(0), np.arange(8).repeat(10)
    labels, folds, covered = sites % 2, sites // 2, []
    for _ in range(400):
        rows = rng.normal(size=(8, 6))[sites] + rng.normal(size=(80, 6))
        right = np.zeros(80, bool)
        for test in (folds == fold for fold in range(4)):
            means = np.array([rows[~test & (labels == k)].mean(axis=0) for k in (0, 1)])
            right[test] = ((rows[test, None] - means) ** 2).sum(axis=2).argmin(axis=1) == labels[
                test
            ]
        intervals = (
            score(labels, right, sites, cross_validated=flag).interval for flag in (False, True)
        )
        covered.append([low <= 0.5 <= high for low, high in intervals])
    as_independent, as_folds = np.mean(covered, axis=0)
    assert as_independent < 0.93 <= as_folds
