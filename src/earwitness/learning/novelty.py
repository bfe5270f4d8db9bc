"""Out-of-distribution detection: how unlike the training set an excerpt's features are.

It does not depend on the classifier, and keeps no training row. A linear ridge regression names
the nearest class, and two signs then count. One finds foreign audio: the distance to that class's
mean in each block of features, as a Mahalanobis distance from what held-out groups showed. Noise
lies near the mean in most blocks, so their pattern tells more than their sum. The other finds a
class that was never taught: how far the ridge's outputs lie from a clear answer.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from earwitness.learning.base import Bags, Examples, check_stored, stored_array
from earwitness.learning.folds import make_folds
from earwitness.learning.ridge import standardisation, stratified_sample
from earwitness.learning.ridge_calibration import balancing_weights
from earwitness.learning.ridge_targets import TARGETS
from earwitness.runtime.cache import Arrays

VERSION = 2  # part of cache keys
THRESHOLD, SILENCE = 0.5, 1.0  # novelties. Held-out recordings lie about 0.25, and no sound at 1
KEPT = 0.95  # of the held-out recordings, under the threshold
FEWEST = 5  # recordings

_FOLDS = 5
_MOST_ROWS, _MOST_VALUES = 3000, 1 << 24
_RIDGE = 0.1
_RIDGE_CLIP, _DISTANCE_CLIP = 3, 10  # standard deviations
_LEAST_VARIANCE, _LEAST_DISTANCE = 0.025, 0.01
_LEAST_LOG_VARIANCE = 0.003  # of a block's distance
_LEAST_SPREADS = np.array([0.5, 0.02, 0.5])  # of the two signs and of their sum
_OF_DIMENSIONS, _OF_CLASSES = ("mean", "scale", "weights"), ("means", "variances", "coefficients")


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """`arrays` are all that a model file holds of it."""

    arrays: Arrays

    def __post_init__(self) -> None:
        n_classes, n_dims = stored_array(self.arrays, "means", np.float16, None, None).shape
        for name in _OF_CLASSES:
            stored_array(self.arrays, name, np.float16, n_classes, n_dims)
        for name in _OF_DIMENSIONS:
            stored_array(self.arrays, name, np.float32, n_dims)
        [n_blocks] = stored_array(self.arrays, "profile", np.float64, None).shape
        stored_array(self.arrays, "whitening", np.float64, n_blocks, n_blocks)
        blocks = stored_array(self.arrays, "blocks", np.int32, n_dims)
        check_stored("blocks", np.array_equal(np.unique(blocks), range(n_blocks)))
        stored_array(self.arrays, "recordings", np.int64, 1)
        stored_array(self.arrays, "medians", np.float64, 3)
        spreads = stored_array(self.arrays, "spreads", np.float64, 3)
        check_stored("spreads", n_classes and spreads.min() > 0 < self.arrays["variances"].min())

    @property
    def recordings(self) -> int:
        """How many held-out recordings set the threshold."""
        return int(self.arrays["recordings"][0])

    def novelty(self, bags: Bags) -> np.ndarray:
        """A value between 0 and 1 for each bag."""
        rows = np.stack([_row(bag, len(self.arrays["mean"])) for bag in bags])
        check_stored("mean", rows.shape[1] == len(self.arrays["mean"]))
        medians, spreads = self.arrays["medians"], self.arrays["spreads"]
        distances, doubts = _distances(self.arrays, rows)
        signs = np.column_stack([_mahalanobis(self.arrays, distances), doubts])
        either = _either(signs, medians[:2], spreads[:2])
        # Bounded, so that a few foreign windows do not outweigh the rest of a recording.
        return THRESHOLD + np.arctan((either - medians[2]) / spreads[2] - 1) / np.pi


def fit_novelty(examples: Examples, seconds: np.ndarray, seed: int = 0) -> Arrays:
    """The arrays of a detector. `seconds` is each example's weight in its recording.

    An example of weight 0, such as an augmented copy, is learned from and sets no threshold.
    """
    layout = _layout(examples)
    width = len(layout["blocks"])
    most = min(_MOST_ROWS, _MOST_VALUES // width)
    chosen = stratified_sample(examples.labels, most, 1, np.random.default_rng(seed))
    rows = np.stack([_row(examples.bags[index], width) for index in chosen])
    examples, seconds = examples.take(chosen), seconds[chosen]
    labels, groups = examples.labels, TARGETS[examples.task].held_out_groups(examples)

    folds = make_folds(labels, groups, _FOLDS, seed)
    distances, doubts = np.zeros((len(rows), layout["blocks"].max() + 1)), np.zeros(len(rows))
    taught = np.zeros(len(rows), bool)
    for held in np.unique(folds)[:, None] == folds:
        fitted = _fit(rows[~held], labels[~held], layout)
        distances[held], doubts[held] = _distances(fitted, rows[held])
        taught[held] = np.isin(labels[held], labels[~held])
    # A label that left with its group was novel there, and is not to the whole model.
    scored = seconds > 0
    if examples.targets is None and (scored & taught).any():
        scored &= taught
    distances, folds, signs = distances[scored], folds[scored], np.zeros((scored.sum(), 2))
    signs[:, 1] = doubts[scored]
    for held in np.unique(folds)[:, None] == folds:
        others = distances if held.all() else distances[~held]
        signs[held, 0] = _mahalanobis(_profile(others), distances[held])
    owners = np.unique(examples.recordings[scored], return_inverse=True)[1]
    scales = _scales(signs, owners, seconds[scored])
    return _fit(rows, labels, layout) | _profile(distances) | scales


def _profile(distances: np.ndarray) -> Arrays:
    """The mean and covariance of blocks' distances. With few rows, correlations count little."""
    count, n_blocks = distances.shape
    centred = distances - distances.mean(axis=0)
    covariance = centred.T @ centred / (count + n_blocks)
    np.fill_diagonal(covariance, centred.var(axis=0) + _LEAST_LOG_VARIANCE)
    whitening = linalg.inv(linalg.cholesky(covariance))
    return {"profile": distances.mean(axis=0), "whitening": whitening}


def _mahalanobis(arrays: Arrays, distances: np.ndarray) -> np.ndarray:
    """To be nearer than usual in all blocks alike, as training audio is, counts for nothing."""
    excess = distances - arrays["profile"]
    excess -= np.minimum(excess.mean(axis=1, keepdims=True), 0)
    return np.linalg.norm(excess @ arrays["whitening"], axis=1)


def _scales(signs: np.ndarray, owners: np.ndarray, seconds: np.ndarray) -> Arrays:
    """The median and spread of each sign, and of recordings' sums up to the threshold."""
    medians, highs = np.quantile(signs, [0.5, 0.9], axis=0)
    spreads = np.maximum(highs - medians, _LEAST_SPREADS[:2])
    either = _either(signs, medians, spreads)
    means = np.bincount(owners, either * seconds) / np.bincount(owners, seconds)
    # As in conformal prediction, a new recording is as likely to take any rank among n + 1.
    median, threshold = np.quantile(means, [0.5, KEPT], method="weibull")
    return {
        "medians": np.append(medians, median),
        "spreads": np.append(spreads, max(threshold - median, _LEAST_SPREADS[2])),
        "recordings": np.array([len(means)], np.int64),
    }


def _either(signs: np.ndarray, medians: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A soft maximum, as one sign is enough."""
    return np.logaddexp.reduce((signs - medians) / spreads, axis=1)


def _fit(rows: np.ndarray, labels: np.ndarray, layout: Arrays) -> Arrays:
    arrays = standardisation(rows) | layout
    labels = np.unique(labels, return_inverse=True)[1]
    members = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    deviations, inputs = _deviations(arrays, rows)
    kernel = (inputs @ inputs.T).astype(float) + np.diag(_RIDGE / balancing_weights(labels))
    duals = linalg.cho_solve(linalg.cho_factor(kernel), members - 1 / members.shape[1])
    shares = (members / members.sum(axis=0)).T
    means = shares @ deviations
    squares = np.square(deviations - means[labels])
    # Halfway to the variance that classes have in common, since a class has few rows.
    variances = (shares @ squares + squares.mean(axis=0)) / 2 + _LEAST_VARIANCE
    values = means, variances, duals.T.astype(np.float32) @ inputs
    return arrays | {
        name: each.astype(np.float16) for name, each in zip(_OF_CLASSES, values, strict=True)
    }


def _distances(arrays: Arrays, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, each block's log distance to its class's mean, and that to a clear answer."""
    deviations, inputs = _deviations(arrays, rows.astype(float))
    outputs = inputs @ arrays["coefficients"].T.astype(float)
    nearest = outputs.argmax(axis=1)
    squares = np.square(deviations - arrays["means"][nearest]) / arrays["variances"][nearest]
    outputs += 1 / outputs.shape[1]
    outputs[np.arange(len(rows)), nearest] -= 1
    blocks = arrays["blocks"]
    sums = np.array([np.bincount(blocks, each) for each in squares])
    return np.log(sums / np.bincount(blocks) + _LEAST_DISTANCE), np.linalg.norm(outputs, axis=1)


def _deviations(arrays: Arrays, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised rows, and those as the ridge takes them."""
    deviations = np.clip((rows - arrays["mean"]) * arrays["scale"], -_DISTANCE_CLIP, _DISTANCE_CLIP)
    return deviations, np.clip(deviations, -_RIDGE_CLIP, _RIDGE_CLIP) * arrays["weights"]


def _row(bag: np.ndarray, width: int) -> np.ndarray:
    """A pooled bag's one row, or the mean and deviation of frames."""
    return bag[0] if bag.shape[1] == width else np.hstack([bag.mean(axis=0), bag.std(axis=0)])


def _layout(examples: Examples) -> Arrays:
    """The block and weight of each value of a row. Sets weigh the same, as do the blocks of one."""
    sets = np.zeros_like(examples.blocks) if examples.sets is None else examples.sets
    keys = np.stack([sets, examples.blocks, np.zeros_like(sets)])
    if not isinstance(examples.bags, np.ndarray):  # the deviations of frames are blocks too
        keys = np.hstack([keys, keys + np.array([[0], [0], [1]])])
    kinds, blocks, sizes = np.unique(keys, axis=1, return_inverse=True, return_counts=True)
    _, owners, counts = np.unique(kinds[0], return_inverse=True, return_counts=True)
    shares = 1 / (sizes * counts[owners] * len(counts))
    blocks = blocks.ravel().astype(np.int32)
    return {"blocks": blocks, "weights": np.sqrt(shares[blocks]).astype(np.float32)}
