"""Average precision and ROC AUC of each tag, with each item's influence on them.

An item's *influence* is how much the metric rises as the item gains weight. Influences sum to 0,
and their sums by group vary as the metric would from one sample to another (Hampel, 1974).
"""

from collections.abc import Callable, Iterator

import numpy as np

type Influence = tuple[float, np.ndarray]
type Ranking = Callable[[np.ndarray, np.ndarray], Influence]


def average_precision(truth: np.ndarray, scores: np.ndarray) -> Influence:
    """
    >>> average_precision(np.array([True, False, True]), np.array([0.9, 0.8, 0.1]))[0]
    0.8333333333333333
    """
    rank, positives, negatives = _tally(truth, scores)
    total, seen = positives.sum(), np.cumsum(positives + negatives)
    precision = positives.cumsum() / seen
    value = float(positives @ precision / total)
    # An item is counted in the precision at its own rank and at every lower one.
    raised, lowered = (
        np.cumsum((positives * each / seen)[::-1])[::-1] for each in (1 - precision, precision)
    )
    return value, np.where(truth, (precision - value + raised)[rank], -lowered[rank]) / total


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> Influence:
    """As in DeLong and others (1988).

    >>> roc_auc(np.array([True, False, True]), np.array([0.9, 0.8, 0.1]))[0]
    0.5
    """
    rank, positives, negatives = _tally(truth, scores)
    beaten, beating = ((each.cumsum() - each / 2) / each.sum() for each in (negatives, positives))
    value = float(positives @ (1 - beaten) / positives.sum())
    gains = (1 - beaten - value) / positives.sum(), (beating - value) / negatives.sum()
    return value, np.where(truth, gains[0][rank], gains[1][rank])


def rankable(truth: np.ndarray) -> np.ndarray:
    """The columns of `(items, tags)` that have both positives and negatives."""
    return np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0))


def macro_credit(
    ranking: Ranking, truth: np.ndarray, scores: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """A value for each item, whose mean is the mean metric of the tags that can be ranked."""
    if not len(columns := rankable(truth)):
        return np.full(len(truth), np.nan)
    groups = np.unique(groups, return_inverse=True)[1]
    values, total, lone = [], np.zeros(len(truth)), []
    for own, (value, influence) in _by_tag(ranking, truth, scores, columns):
        values.append(value)
        # A group that holds many of a tag's positives draws the metric toward itself.
        leverage = np.bincount(groups, own) / own.sum()
        if leverage.max() == 1:
            lone.append((value, np.flatnonzero(own)))
        total += influence / np.sqrt(1 - np.where(leverage < 1, leverage, 0))[groups]
    mean = float(np.mean(values))
    for value, rows in lone:  # it shows no spread of its own, so it is compared with the others
        total[rows] += (value - mean) / len(rows)
    return mean + (total - total.mean()) * len(truth) / len(columns)


def _by_tag(
    ranking: Ranking, truth: np.ndarray, scores: np.ndarray, columns: np.ndarray
) -> Iterator[tuple[np.ndarray, Influence]]:
    for column in columns:
        own = np.ascontiguousarray(truth[:, column])
        yield own, ranking(own, scores[:, column])


def _tally(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's rank from the top, and the positives and negatives of each. NaN ranks last."""
    rank = np.unique(-scores, return_inverse=True)[1]
    return rank, np.bincount(rank, truth), np.bincount(rank, ~truth)
