"""The SVM's three-round search and final fit, beside SVC over the same settings and folds.

SVC gets what ours has: distances computed once in float32, and one kernel for each gamma.
"""

import numpy as np
import sklearn
from harness import Stage, clip_path
from sklearn.svm import SVC

import earwitness as ew
from earwitness.learning.base import Examples
from earwitness.learning.distances import squared_distances
from earwitness.learning.smo import FINAL_TOLERANCE, SEARCH_TOLERANCE
from earwitness.learning.svm import SvmLearner
from earwitness.learning.svm_search import paper_folds

CLIPS = 100


def stages():
    paths = sorted(clip_path(number) for number in range(CLIPS))
    bags = np.stack([ew.extract(path, "scattering-c").values[:80] for path in paths])
    names, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    rows, n_dims = np.arange(CLIPS), bags.shape[2]
    examples = Examples(list(bags), labels, rows, rows, len(names), np.zeros(n_dims, int))
    learner = SvmLearner(folds="paper")
    chosen = learner.fit(examples).details
    sides = [(np.setdiff1d(rows, held), held) for held in paper_folds(examples)]

    def frames(some, step=1):
        return bags[some, ::step].reshape(-1, n_dims)

    def fit_svc(gram, train, cost, tolerance):
        svc = SVC(C=cost, kernel="precomputed", tol=tolerance)
        return svc.fit(gram, np.repeat(labels[train], 10))

    def kernel(distances, gamma):
        return np.exp(-np.float32(gamma) * distances).astype(float)  # LIBSVM takes only float64

    @sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    def peer(number):
        centre = frames(rows, 8).mean(axis=0)
        training = frames(rows, 8) - centre
        among = squared_distances(training)
        owned = [np.isin(np.repeat(rows, 10), train) for train, _ in sides]
        between = [
            squared_distances(frames(held) - centre, training[own])
            for (_, held), own in zip(sides, owned, strict=True)
        ]
        for gamma in {setting["gamma"] for setting in chosen["search"]}:
            gram = kernel(among, gamma)
            for (train, _), own, distances in zip(sides, owned, between, strict=True):
                part, tested = gram[np.ix_(own, own)], kernel(distances, gamma)
                for cost in (each["C"] for each in chosen["search"] if each["gamma"] == gamma):
                    fit_svc(part, train, cost, SEARCH_TOLERANCE).predict(tested)
        fit_svc(kernel(among, chosen["gamma"]), rows, chosen["C"], FINAL_TOLERANCE)

    yield Stage(
        "SVM search and fit on scattering-c",
        ours=lambda number: learner.fit(examples),
        peer_name="scikit-learn SVC, precomputed kernel",
        peer=peer,
        rounds=3,
        note=f"{CLIPS} clips, {len(chosen['search'])} settings and {len(sides)} folds.",
    )
