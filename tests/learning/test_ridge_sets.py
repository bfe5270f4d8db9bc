import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score

from earwitness.learning.base import Examples
from earwitness.learning.ridge import RidgeLearner
from earwitness.learning.ridge_calibration import calibrate_labels, label_mixing, softmax


def joined(labels, *sets):
    """Each set is its rows and its number of blocks, which count from 0."""
    numbers = np.arange(len(labels))
    return Examples(
        bags=np.hstack([rows for rows, _ in sets]).astype(np.float32)[:, None],
        labels=labels,
        groups=numbers,
        recordings=numbers,
        n_labels=labels.max() + 1,
        blocks=np.concatenate([np.arange(rows.shape[1]) % count for rows, count in sets]),
        sets=np.repeat(np.arange(len(sets)), [rows.shape[1] for rows, _ in sets]),
    )


def fit_and_score(examples, n_train, **parameters):
    learner = RidgeLearner(**parameters)
    fitted = learner.fit(examples.take(np.arange(n_train)))
    scores = learner.scores(fitted, examples.bags[n_train:])
    return fitted, scores, np.mean(scores.argmax(1) == examples.labels[n_train:])


def clusters(labels, dims, spread, seed=0):
    rng = np.random.default_rng(seed)
    means = spread * rng.standard_normal((labels.max() + 1, dims))
    return means[labels] + rng.standard_normal((len(labels), dims))


@pytest.mark.parametrize(("dims", "blocks"), [(2, 1), (28, 14), (300, 3)])
def test_a_set_of_noise_costs_next_to_nothing(dims, blocks):
    labels = np.arange(4200) % 5
    good, noise = (clusters(labels, 30, 0.4), 1), (clusters(labels, dims, 0, seed=1), blocks)
    fitted, _, accuracy = fit_and_score(joined(labels, noise, good), 200)
    assert accuracy > fit_and_score(joined(labels, good), 200)[2] - 0.015
    assert fitted.details["set_weights"][0] < 0.15


def test_without_evidence_sets_weigh_the_same_whatever_their_blocks():
    labels = np.arange(5)  # no label can be held out
    rows = clusters(labels, 28, 0.4)
    details = RidgeLearner().fit(joined(labels, (rows, 14), (rows, 1))).details
    assert details["set_weights"] == pytest.approx([0.5, 0.5])
    assert details["block_weights"] == pytest.approx([0.5 / 14] * 14 + [0.5])


def test_the_search_descends_the_true_gradient(monkeypatch):
    minimize, errors = optimize.minimize, []

    def checked(objective, start, **options):
        point = np.linspace(-0.5, 0.5, len(start))
        steps = 0.02 * np.eye(len(start))
        numerical = [(objective(point + h)[0] - objective(point - h)[0]) / 0.04 for h in steps]
        errors.append(np.abs(objective(point)[1] - numerical).max() / np.abs(numerical).max())
        return minimize(objective, start, **options)

    monkeypatch.setattr(optimize, "minimize", checked)
    labels = np.arange(90) % 3
    sets = (clusters(labels, 6, 0.8), 2), (clusters(labels, 6, 0.2, seed=1), 3)
    RidgeLearner().fit(replace(joined(labels, *sets), groups=np.arange(90) // 4))
    assert len(errors) == 2  # the search, and the mixing of labels
    assert max(errors) < 0.02


def test_with_much_evidence_the_mixing_is_logistic_regression():
    labels = np.arange(6000) % 4
    scores = 0.2 * (clusters(labels, 4, 0.3) + np.eye(4)[labels])
    plain = calibrate_labels(scores, labels, np.bincount(labels))
    matrix, offsets = label_mixing(scores, labels, plain, 10)
    theirs = LogisticRegression(alpha=0, tol=1e-8).fit(scores, labels).predict_proba(scores)
    np.testing.assert_allclose(softmax(scores @ matrix + offsets), theirs, atol=0.01)


def test_a_label_between_others_is_not_masked(monkeypatch):
    labels = np.arange(3300) % 3
    rows = 0.35 * (labels[:, None] - 1) + np.random.default_rng(0).standard_normal((3300, 100))
    scores = fit_and_score(joined(labels, (rows, 1)), 300)[1]
    assert recall_score(labels[300:], scores.argmax(1), average=None).min() > 0.8
    monkeypatch.setattr("earwitness.learning.ridge_targets._MOST_MIXED_LABELS", 0)
    unmixed = fit_and_score(joined(labels, (rows, 1)), 300)[1]
    assert log_loss(labels[300:], scores) < 0.9 * log_loss(labels[300:], unmixed)


@pytest.mark.parametrize(
    ("n_labels", "max_centres", "most_mb"), [(400, 4096, 100), (2500, 300, 400)]
)
def test_many_labels_need_little_memory(n_labels, max_centres, most_mb):
    labels = np.arange(4 * n_labels) % n_labels
    examples = joined(labels, (clusters(labels, 40, 3), 2))
    tracemalloc.start()
    accuracy = fit_and_score(examples, 3 * n_labels, max_centres=max_centres)[2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.9
    assert peak < most_mb * 1e6
