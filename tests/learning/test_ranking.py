import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score

from earwitness.learning.folds import make_folds
from earwitness.learning.multilabel import Multilabel
from earwitness.learning.ranking import average_precision, roc_auc
from earwitness.learning.regression import Regression

PEERS = [(average_precision, average_precision_score), (roc_auc, roc_auc_score)]
ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=20)


@pytest.mark.parametrize(("ours", "theirs"), PEERS)
@given(rows=ROWS)
def test_values_and_influences_are_scikit_learns_with_ties(ours, theirs, rows):
    truth, scores = map(np.array, zip((True, 2), (False, 3), *rows, strict=True))
    value, influence = ours(truth, scores.astype(float))
    assert value == pytest.approx(theirs(truth, scores))
    nudged = [theirs(truth, scores, sample_weight=1 + 1e-6 * row) for row in np.eye(len(truth))[:4]]
    assert influence[:4] == pytest.approx((np.array(nudged) - value) / 1e-6, abs=1e-4)


def test_the_credit_of_a_regression_is_the_influence_on_r2():
    truth, noise = np.random.default_rng(0).normal(size=(2, 30, 1))
    credit = Regression().credit(truth, truth + noise, np.arange(30))
    value = r2_score(truth, truth + noise)
    nudged = [r2_score(truth, truth + noise, sample_weight=1 + 1e-6 * row) for row in np.eye(30)]
    assert credit == pytest.approx(value + 30 * (np.array(nudged) - value) / 1e-6, abs=1e-3)


def test_chance_is_the_mean_over_every_order():
    truth = np.array([1, 1, 0, 0, 0], bool)
    every = [average_precision_score(truth, order) for order in itertools.permutations(range(5))]
    assert Multilabel().chance(truth[:, None]) == pytest.approx(np.mean(every))


@pytest.mark.parametrize("seed", range(3))
def test_folds_keep_groups_whole_and_spread_rare_tags(seed):
    rng, groups = np.random.default_rng(seed), np.arange(600) // 3
    truth = np.column_stack([rng.random((600, 3)) < 0.4, np.zeros((600, 12), bool)])
    for column in truth.T[3:]:
        column[3 * rng.choice(200, 5, replace=False)] = True
    folds = make_folds(truth, groups, 5, seed)
    assert (folds.reshape(-1, 3) == folds[::3, None]).all()
    assert min(len(set(folds[column])) for column in truth.T) >= 4
    assert np.ptp(np.bincount(folds)) < 30
