import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

import earwitness as ew
from earwitness.learning.folds import cross_validate, make_folds, steady_folds, withheld_rows
from earwitness.learning.ridge_calibration import calibrate_labels


def sites(n_sites, n_labels, purity, random):
    groups = random.permutation(np.arange(120) % n_sites)
    others = random.integers(1, n_labels, 120) * (random.random(120) > purity)
    return (groups + others) % n_labels, groups


@given(st.integers(4, 30), st.integers(2, 10), st.floats(0.5, 1), st.integers(0, 999))
def test_answering_with_the_commonest_label_scores_chance(n_sites, n_labels, purity, seed):
    n_labels = min(n_labels, n_sites // 2)
    labels, groups = sites(n_sites, n_labels, purity, np.random.default_rng(seed))
    folds = steady_folds(labels, groups, 5, seed, follows_majority=True)

    def commonest(train, test):
        counts = np.bincount(labels[train], minlength=n_labels)
        return (counts == counts.max())[labels[test]] / np.sum(counts == counts.max()), None

    withheld = withheld_rows(labels, groups, folds, seed, follows_majority=True)
    right, _ = cross_validate(commonest, folds, withheld=withheld)
    score = np.mean([right[labels == label].mean() for label in range(n_labels)])
    assert score == pytest.approx(1 / n_labels, abs=0.04)


def test_whole_groups_are_withheld_first():
    groups = np.arange(5).repeat(10)
    withheld = withheld_rows(groups % 2, groups, groups, seed=0, follows_majority=False)
    for fold, rows in withheld.items():
        [group] = set(groups[rows])
        assert len(rows) == 10 and group % 2 != fold % 2
    assert len(withheld) == 5


def test_folds_that_are_even_enough_stay_as_they_are():
    groups = np.arange(24).repeat(3)
    folds = steady_folds(groups % 4, groups, 5, seed=0, follows_majority=False)
    assert (folds == make_folds(groups % 4, groups, 5)).all()
    assert withheld_rows(groups % 4, groups, folds, seed=0, follows_majority=False) == {}


def test_useless_scores_are_not_outweighed_by_rarity():
    columns = np.repeat([0, 1], [60, 30])
    misleading = 0.2 * np.random.default_rng(0).standard_normal((90, 2)) - 0.2 * np.eye(2)[columns]
    found = calibrate_labels(misleading, columns, np.array([60, 30]))
    assert np.ptp(found.offsets) < 0.1 * found.slopes


@pytest.mark.parametrize(("n_sites", "classifier"), [(4, "ridge"), (5, "ridge"), (5, "tree")])
def test_labels_that_follow_sites_score_chance_unless_they_can_be_heard(music, n_sites, classifier):
    paths, random = sorted(music.glob("*/*.flac")), np.random.default_rng(0)
    groups = np.arange(48) % n_sites

    def score(paths, labels):
        corpus = ew.Corpus(paths, labels, groups)
        with ew.workers(1):
            result = ew.evaluate(corpus, features="mfcc", classifier=classifier)
        rows = [(row.label, row.predicted) for row in result.predictions]
        assert result.balanced_accuracy == pytest.approx(
            balanced_accuracy_score(*np.transpose(rows))
        )
        return result.balanced_accuracy

    labels = (groups + (np.arange(48) >= 44)) % 2
    assert np.mean([score(random.permutation(paths), labels) for _ in range(8)]) == pytest.approx(
        0.5, abs=0.07
    )
    by_style = np.array(paths)[np.argsort(np.argsort(labels, kind="stable"))]
    assert score(by_style, labels) > 0.65
