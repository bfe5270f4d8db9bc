"""From the ridge's held-out scores to probabilities or numbers, and the loss of those."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax, logit

# What is assumed before any evidence. It decides only on tiny corpora, where it also keeps a few
# rows that are all right from making the model certain. The offsets are tied to the temperature:
# on their own they would outweigh scores that say little, and the rarest label would always win.
_PRIOR = np.array([10.0, 1.0])
_TIE = np.array([-_PRIOR[1] / _PRIOR[0], 1])
_PRECISION = np.diag([0.02, 0]) + 2 * np.outer(_TIE, _TIE)
_LEAST_INVERSE_TEMPERATURE = 0.5  # the order of the scores stands even where they seem useless

_SPREAD_OF_MIXING, _SPREAD_OF_BIAS = 0.2, 0.5  # of what a label takes from each score, and its bias

# A tag's logit is that of its share, plus a shift, plus a slope times its score.
_TAG_PRIOR = np.array([[2.0], [0.0]])  # the slope and the shift that tags have in common
_SPREAD_OF_COMMON, _SPREAD_OF_OWN = 2.0, 1.0
_LEAST_SLOPE = 0.05  # for tags and numbers, as `_LEAST_INVERSE_TEMPERATURE` is for labels
_LEAST_LIFT = 0.1  # a tag is given only this part of the way from its share to certainty
_LEAST_GAIN = 1.0  # in log likelihood, for a second predictor: Akaike's price of a parameter


@dataclass(frozen=True)
class Calibration:
    """`slopes * scores + offsets` are logits, or for regression numbers."""

    slopes: np.ndarray | float
    offsets: np.ndarray
    loss: float  # the negative log likelihood of the held-out rows
    gradient: np.ndarray  # of that loss, by the held-out scores


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """A weight for each row, with a mean of 1 and the same sum for every label."""
    counts = np.bincount(labels)
    return len(labels) / (np.count_nonzero(counts) * counts[labels])


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def calibrate_labels(scores: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> Calibration:
    """Fit `softmax(inverse_temperature * scores + offsets)` by Newton's method.

    Two numbers are fitted: the inverse temperature, and how far to undo a bias to frequent labels.
    Every label weighs the same, so the most probable label is the best guess for balanced accuracy.
    `columns` is the right column of each row, and `counts` the training rows of each column.
    """
    rarity = np.log(counts.mean() / np.maximum(counts, 1))
    if len(scores) == 0:
        return Calibration(float(_PRIOR[0]), _PRIOR[1] * rarity, 0.0, scores)
    weights = balancing_weights(columns)
    rows = np.arange(len(scores))
    terms = np.stack(np.broadcast_arrays(scores, rarity))
    terms = terms - terms[:, rows, columns, None]

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(np.tensordot(values, terms, 1))
        loss = -weights @ np.log(probabilities[rows, columns] + 1e-300)
        return loss + (values - _PRIOR) @ _PRECISION @ (values - _PRIOR) / 2, probabilities

    values = _PRIOR
    loss, probabilities = objective(values)
    for _ in range(30):
        weighted = terms * probabilities
        means = weighted.sum(axis=2)
        jacobian = means @ weights + _PRECISION @ (values - _PRIOR)
        hessian = np.tensordot(weighted * weights[:, None], terms, ([1, 2], [1, 2]))
        hessian += _PRECISION - (means * weights) @ means.T
        step = np.linalg.solve(hessian, jacobian)
        if step @ jacobian < 1e-6 * len(scores):
            break
        while (trial := objective(values - step))[0] > loss:
            step /= 2
        values, (loss, probabilities) = values - step, trial
    if values[0] < _LEAST_INVERSE_TEMPERATURE:
        values = _PRIOR * _LEAST_INVERSE_TEMPERATURE / _PRIOR[0]
        loss, probabilities = objective(values)
    probabilities[rows, columns] -= 1
    gradient = values[0] * weights[:, None] * probabilities
    return Calibration(float(values[0]), values[1] * rarity, float(loss), gradient)


def label_mixing(
    scores: np.ndarray, columns: np.ndarray, calibration: Calibration, weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Refine a calibration to `softmax(scores @ matrix + offsets)`, and return those two.

    Least squares scores a label that lies between others too low, and the others' scores show
    where. This is multinomial logistic regression with a prior at the plain calibration. A row
    counts as `weight` rows, and a label with no row among `columns` is left as it is.
    """
    from scipy.optimize import minimize  # slow to import, and predicting never needs it

    known, columns = np.unique(columns, return_inverse=True)
    matrix, offsets = calibration.slopes * np.eye(scores.shape[1]), calibration.offsets.copy()
    logits, truth = (scores @ matrix + offsets)[:, known], np.eye(len(known), dtype=bool)[columns]
    spread, weights = _SPREAD_OF_MIXING * calibration.slopes, weight * balancing_weights(columns)
    inputs = np.column_stack([spread * scores[:, known], np.full(len(scores), _SPREAD_OF_BIAS)])

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(logits + inputs @ point.reshape(-1, len(known)))
        loss = -weights @ np.log(probabilities[truth] + 1e-300)
        gradient = inputs.T @ (weights[:, None] * (probabilities - truth))
        return loss + point @ point / 2, gradient.ravel() + point

    start = np.zeros((len(known) + 1) * len(known))
    found = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6).x
    matrix[np.ix_(known, known)] += spread * found[: -len(known)].reshape(-1, len(known))
    offsets[known] += _SPREAD_OF_BIAS * found[-len(known) :]
    return matrix, offsets


def calibrate_tags(
    scores: np.ndarray, truth: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> Calibration:
    """Fit a sigmoid for each tag. One with little evidence stays near what all have in common.

    `shares` is how often each tag occurs in training, and `weights` what a row counts for it.
    """
    from scipy.optimize import minimize  # slow to import, and predicting never needs it

    # The size of a step for each number, so that the optimiser finds all about equally curved.
    steps = (1 + weights * len(scores) * shares * (1 - shares) / 4) ** -0.5
    precision = 1 / (len(shares) + (_SPREAD_OF_OWN / _SPREAD_OF_COMMON) ** 2)

    def errors(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = values[0] * scores + (values[1] + logit(shares))
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - truth * logits
        return losses.sum(axis=0) @ weights, (expit(logits) - truth) * weights

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        values = point.reshape(2, -1) * steps
        loss, by_logits = errors(values)
        away = values - _TAG_PRIOR
        pull = (away - precision * away.sum(axis=1, keepdims=True)) / _SPREAD_OF_OWN**2
        gradient = pull + np.stack([np.einsum("ij,ij->j", by_logits, scores), by_logits.sum(0)])
        return loss + np.vdot(away, pull) / 2, (gradient * steps).ravel()

    bounds = [(_LEAST_SLOPE / step, None) for step in steps] + [(None, None)] * len(steps)
    start = (_TAG_PRIOR / steps).ravel()
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    values = found.x.reshape(2, -1) * steps
    return Calibration(
        values[0], values[1] + logit(shares), found.fun, values[0] * errors(values)[1]
    )


def tag_thresholds(probabilities: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Half of each tag's best F-score, which is the best threshold for calibrated probabilities.

    That is far steadier than the threshold at which the best score was seen (Lipton, Elkan and
    Narayanaswamy, 2014). It would give a tag that cannot be predicted to everything, so it has a
    floor.

    >>> tag_thresholds(np.full((100, 1), 0.2), np.arange(100)[:, None] % 5 == 4, np.array([0.2]))
    array([0.28])
    """
    hits = np.take_along_axis(truth, np.argsort(-probabilities, 0, kind="stable"), 0).cumsum(0)
    given, positives = np.arange(1, len(truth) + 1)[:, None], truth.sum(axis=0)
    # One more hit and two more errors draw the score of a rare tag toward a half.
    best = ((2 * hits + 2) / (given + positives + 4)).max(axis=0, initial=0)
    return np.minimum(np.maximum(best / 2, shares + _LEAST_LIFT * (1 - shares)), 0.5)


def calibrate_numbers(scores: np.ndarray, truth: np.ndarray, weight: float) -> Calibration:
    """Shrink each column's scores as far as they are noise. `truth` has mean 0 and variance 1.

    A row counts as `weight` rows. The loss is that of normal errors of unknown variance.
    """
    # As if one more row had been predicted exactly, and one with an error of 1.
    products, squares = (1 + weight * np.sum(scores * each, axis=0) for each in (truth, scores))
    slopes = np.maximum(products / squares, _LEAST_SLOPE)
    errors, count = slopes * scores - truth, 1 + weight * len(scores)
    variances = (1 + (slopes - 1) ** 2 + weight * np.sum(errors**2, axis=0)) / count
    loss = count / 2 * np.log(variances).sum()
    return Calibration(slopes, np.zeros_like(slopes), loss, weight * slopes * errors / variances)


def calibrate_bins(
    scores: np.ndarray, truth: np.ndarray, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """The slope and offsets of a softmax, where `truth` spreads each row over several columns."""
    from scipy.optimize import minimize_scalar  # slow to import, and predicting never needs it

    offsets = np.log(shares)

    def loss(slope: float) -> float:
        return -np.vdot(truth, log_softmax(slope * scores + offsets, axis=1))

    return minimize_scalar(loss, bounds=(0, 10 * len(shares))).x, offsets


def blend(first: np.ndarray, second: np.ndarray, truth: np.ndarray, weight: float) -> np.ndarray:
    """The slopes of two predictors, as in `calibrate_numbers`. The second must earn its own."""
    from scipy.optimize import nnls

    alone = calibrate_numbers(first[:, None], truth[:, None], weight)
    # With the same two imagined rows, of which the first predictor gets one right.
    table = np.vstack([np.sqrt(weight) * np.column_stack([first, second, truth]), [1, 0, 1]])
    slopes, length = nnls(table[:, :2], table[:, 2])
    count = 1 + weight * len(truth)
    gain = alone.loss - count / 2 * np.log((1 + length**2) / count)
    return slopes if gain > _LEAST_GAIN else np.append(alone.slopes, 0)
