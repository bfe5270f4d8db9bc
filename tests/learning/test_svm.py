import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import earwitness as ew
from earwitness.learning.base import Examples
from earwitness.learning.distances import squared_distances
from earwitness.learning.one_vs_one import OneVsOne, count_wins, gaussian_kernel
from earwitness.learning.sparse import LinearSvm
from earwitness.learning.svm import SvmLearner
from earwitness.learning.svm_search import paper_folds
from earwitness.runtime.errors import UsageError


def blobs(seed, count, n_labels, n_dims=12):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % n_labels
    rows = 0.5 * rng.normal(size=(n_labels, n_dims))[labels] + rng.normal(size=(count, n_dims))
    return rows.astype(np.float32), labels


def bagged(count=45, frames=16, n_labels=3, scale=4.0):
    """Bags whose frames scatter about a centre of their own."""
    centres, labels = blobs(0, count, n_labels)
    noise = np.random.default_rng(1).normal(size=(count, frames, 12))
    bags = list((scale * (centres[:, None] + noise)).astype(np.float32))
    return Examples(bags, labels, np.arange(count), np.arange(count), n_labels, np.zeros(12, int))


def test_distances_agree_with_scipy():
    rows, others = blobs(0, 600, 2)[0], blobs(1, 500, 2)[0]
    for found, right in (squared_distances(rows), rows), (squared_distances(rows, others), others):
        np.testing.assert_allclose(found, cdist(rows, right, "sqeuclidean"), atol=1e-4)
    assert not squared_distances(rows).diagonal().any()


def test_the_kernel_keeps_its_digits_however_wide():
    distances = np.append(np.geomspace(1e-12, 1e6, 9999), [0, np.inf]).astype(np.float32)
    expected = np.expm1(-0.25 * distances.astype(float))
    np.testing.assert_allclose(gaussian_kernel(distances, 0.25), expected, rtol=3e-7)


@given(st.integers(1, 200), st.lists(st.integers(0, 12), min_size=2, max_size=6))
def test_margins_of_many_labels_are_plain_sums(frames, counts):
    rng, owners = np.random.default_rng(frames), np.repeat(np.eye(len(counts)), counts, axis=0)
    kernel = rng.normal(size=(frames, len(owners))).astype(np.float32)
    weights, biases = np.maximum(rng.normal(size=owners.shape), 0), rng.random((len(counts),) * 2)
    machines = OneVsOne(np.cumsum([0, *counts]), weights, biases - biases.T)
    sums = np.einsum("fr,ra,rb->fab", kernel, owners, weights) + biases
    np.testing.assert_allclose(machines.margins(kernel), sums - sums.mT, atol=1e-5)


def test_a_tie_goes_to_the_lower_label():
    assert count_wins(np.zeros((1, 4, 4), np.float32)).tolist() == [[3, 2, 1, 0]]


@pytest.fixture(scope="module")
def scattered(frames_of, genres):
    names = [f"{genre}.000{tens}0" for genre in genres for tens in range(6)]
    return np.stack([each[:80] for each in frames_of("scattering-b", names)]), np.repeat(genres, 6)


@pytest.mark.parametrize(("C", "power"), [(1, -8), (16, -12), (256, -16), (2048, -19), (256, -6)])
def test_agrees_with_svc_on_frames_of_music(scattered, C, power, request):
    bags, labels = scattered
    train = bags[:, ::8].reshape(-1, 85), np.repeat(labels, 10)
    test = bags.reshape(-1, 85)
    ours, theirs = (kind(C=C, gamma=2.0**power).fit(*train) for kind in (ew.KernelSVM, SVC))
    # The synthetic genres share tracks, so more frames lie on a boundary, where rounding decides.
    least = 0.999 if "gtzan" in request.node.name else 0.998
    assert (ours.predict(test) == theirs.predict(test)).mean() >= least


@given(st.integers(0, 999), st.integers(4, 80), st.sampled_from([0.01, 1, 100]), st.booleans())
def test_margins_agree_with_svc(seed, count, C, repeats):
    rows, labels = blobs(seed, count, 2)
    if repeats:  # one row under both labels makes the problem flat in one direction
        rows[1] = rows[0]
    ours = ew.KernelSVM(C=C, gamma=0.05).fit(rows + 100, labels)
    theirs = SVC(C=C, gamma=0.05, tol=1e-7).fit(rows, labels)
    test = blobs(seed + 1, 50, 2)[0]
    expected = theirs.decision_function(test)
    np.testing.assert_allclose(ours.decision_function(test + 100), expected, atol=2e-3)


def test_converges_where_frames_repeat(frames_of, caplog):
    """Rounding sets copies of a frame slightly apart, and weight must not circle among them."""
    names = [f"{genre}.{number:05}" for genre in ("reggae", "rock") for number in range(0, 100, 5)]
    rows = np.concatenate([each[:80:16] for each in frames_of("scattering-c", names)])
    for seed in range(20):
        copies = np.random.default_rng(seed).integers(0, 200, 600)
        ew.KernelSVM(C=16, gamma=2.0**-12).fit(rows[copies], copies // 100)
        assert not [line for line in caplog.messages if "converged" in line]


def test_converges_where_the_bias_is_large(caplog):
    """One label surrounds the other, which puts the bias where float32 is coarse."""
    labels = np.arange(1500) // 750
    rows = np.random.default_rng(0).normal(size=(1500, 60)) * (1 + 0.2 * labels[:, None])
    ours = ew.KernelSVM(C=2.0**14, gamma=2.0**-11).fit(rows, labels)
    theirs = SVC(C=2.0**14, gamma=2.0**-11).fit(rows, labels)
    assert not [line for line in caplog.messages if "converged" in line]
    assert np.mean(ours.predict(rows * 1.05) == theirs.predict(rows * 1.05)) >= 0.999


def test_is_a_scikit_learn_estimator():
    check_estimator(ew.KernelSVM(), on_skip=None)


def test_the_search_is_the_one_that_svc_would_make():
    examples = bagged(frames=15)
    bags, labels = np.array(examples.bags), examples.labels

    def error(gamma, C):
        wrong = []
        for held in paper_folds(examples):
            train = np.setdiff1d(np.arange(len(bags)), held)
            svc = SVC(C=C, gamma=gamma).fit(
                bags[train, ::4].reshape(-1, 12), labels[train].repeat(4)
            )
            votes = svc.predict(bags[held].reshape(-1, 12)).reshape(len(held), -1)
            wrong.append(np.mean([np.bincount(row).argmax() for row in votes] != labels[held]))
        return round(np.mean(wrong), 9)

    best, errors = (2.0**-12, 2.0**4), {}
    for factor in (16, 4, 2):
        steps = (1 / factor, 1, factor)
        grid = [(best[0] * g, best[1] * c) for g in steps for c in steps]
        errors |= {setting: error(*setting) for setting in grid}
        best = min(grid, key=errors.get)
    details = SvmLearner(folds="paper", frame_step=4).fit(examples).details
    assert (details["gamma"], details["C"]) == best
    assert {(s["gamma"], s["C"]): s["error"] for s in details["search"]} == pytest.approx(errors)
    assert len(set(errors.values())) > 2


def test_the_papers_folds_count_back_and_wrap():
    labels = np.repeat([0, 1], [8, 5])
    examples = dataclasses.replace(bagged(13, n_labels=2), labels=labels)
    expected = [[6, 7, 12], [4, 5, 11], [2, 3, 10], [0, 1, 9], [6, 7, 8]]
    assert [held.tolist() for held in paper_folds(examples)] == expected


def test_the_search_keeps_groups_whole():
    """Labels are arbitrary and each artist sounds like no other, so only a leak scores well."""
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(60), 5)
    bags = 4 * rng.normal(size=(60, 1, 12))[groups] + 0.1 * rng.normal(size=(300, 2, 12))
    examples = dataclasses.replace(
        bagged(300, n_labels=2),
        bags=list(bags.astype(np.float32)),
        labels=groups % 2,
        groups=groups,
    )
    grouped, leaky = (SvmLearner(folds=folds).fit(examples) for folds in ("grouped", "paper"))
    assert min(each["error"] for each in leaky.details["search"]) == 0
    assert min(each["error"] for each in grouped.details["search"]) > 0.2


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_search_finds_features_of_any_scale(scale):
    examples, learner = bagged(150, scale=scale), SvmLearner()
    fitted = learner.fit(examples.take(np.arange(90)))
    assert (
        learner.scores(fitted, examples.bags[90:]).argmax(1) == examples.labels[90:]
    ).mean() > 0.6


def test_pooled_rows_are_standardised():
    rows, labels = blobs(0, 150, 3)
    examples = dataclasses.replace(bagged(150), bags=rows[:, None])
    stretched = dataclasses.replace(examples, bags=examples.bags * 2 ** np.arange(12, dtype="f4"))
    learner = SvmLearner(C=1, gamma=0.05)
    plain, other = (learner.scores(learner.fit(e), e.bags) for e in (examples, stretched))
    assert np.array_equal(plain, other)
    assert (plain.argmax(axis=1) == labels).mean() > 0.7


def test_a_given_value_stays_fixed():
    details = SvmLearner(C=3).fit(bagged()).details
    assert {each["C"] for each in details["search"]} == {details["C"]} == {3}
    assert "search" not in SvmLearner(C=3, gamma=0.01).fit(bagged()).details


@pytest.mark.parametrize(("frames", "step", "kept"), [(80, None, 10), (8, None, 8), (80, 16, 5)])
def test_frames_are_skipped_only_where_there_are_enough(frames, step, kept):
    fitted = SvmLearner(C=1, gamma=0.01, frame_step=step).fit(bagged(6, frames))
    assert fitted.details["frames"] == 6 * kept


def test_stays_within_its_memory_and_says_so():
    examples, learner = bagged(600, frames=80), SvmLearner(memory_gb=0.04, gamma=2.0**-9)
    learner.fit(bagged())
    tracemalloc.start()
    fitted = learner.fit(examples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.04e9
    assert f"trained on {fitted.details['frames']:,} evenly spread frames" in fitted.notes[0]
    assert "search scored" in fitted.notes[1]
    assert (
        learner.scores(fitted, examples.bags[:99]).argmax(1) == examples.labels[:99]
    ).mean() > 0.7


def test_one_group_gives_no_search_and_a_note():
    fitted = SvmLearner().fit(dataclasses.replace(bagged(), groups=np.zeros(45, int)))
    assert "too few groups" in fitted.notes[0]


def test_the_linear_svm_agrees_with_svc():
    rows, labels = blobs(0, 1500, 5, n_dims=40)
    train, test = np.arange(300), np.arange(300, 1500)
    svc = SVC(kernel="linear", C=10, tol=1e-6).fit(rows[train], labels[train])
    found = LinearSvm(rows, labels).predict(train, test)
    assert (found == svc.predict(rows[test])).mean() > 0.995
    svm = LinearSvm(rows[train], labels[train])
    normals, biases = svm.planes()
    np.testing.assert_allclose(normals, svc.coef_, atol=0.01)
    np.testing.assert_allclose(biases - normals @ svm.centre, svc.intercept_, atol=0.02)


@pytest.mark.parametrize("missing", [0, 1, 2])
def test_a_label_that_training_lacks_is_never_predicted(missing):
    rows, labels = blobs(0, 90, 3)
    found = LinearSvm(rows, labels).predict(np.flatnonzero(labels != missing), np.arange(90))
    assert set(found) == {0, 1, 2} - {missing}


def test_groups_must_match_the_rows():
    with pytest.raises(UsageError, match="one group a row"):
        ew.KernelSVM().fit(*blobs(0, 20, 2), groups=[1, 2])
