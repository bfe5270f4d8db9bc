"""The one confidence interval: for a balanced mean of bounded values that come in groups.

A *balanced mean* is the mean over labels of each label's mean. Of right answers it is the balanced
accuracy, and of the difference of two such arrays it is their paired difference. Another
metric, such as R², becomes such a mean through each recording's influence on it.

Recordings of one group succeed or fail together, so the sample is worth fewer independent ones.
The spread among groups says how many (Korn and Graubard, 1998), once it is corrected for the small
number of groups (Bell and McCaffrey, 2002). The limits are those of that smaller sample: for zeros
and ones, exactly Clopper and Pearson's. benchmarks/intervals.py measures their coverage and width.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

Interval = tuple[float, float]

TAIL = 0.025  # on each side of a 95% interval

_WORKING_CORRELATION = 0.3  # within a group; it only weighs large groups against small ones
# Rare events cannot show how they gather in a few large groups, so there some correlation is
# assumed. It fades as events get common, as groups get small, and past so many groups.
_LEAST_CORRELATION, _MANY_GROUPS = 0.2, 30
# In cross-validation, two groups that sound alike are each predicted from the other. Where groups
# are few and each is one label, that can double the variance that their spread shows.
_FEW_GROUPS = 12
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A score, or a difference of scores, with its 95% interval."""

    value: float
    interval: Interval

    def minus(self, other: Estimate) -> Estimate:
        """The difference from an independent estimate (Newcombe, 1998)."""
        gap = self.value - other.value
        below = math.hypot(self.value - self.interval[0], other.interval[1] - other.value)
        above = math.hypot(self.interval[1] - self.value, other.value - other.interval[0])
        return Estimate(gap, (gap - below, gap + above))


def label_weights(labels: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, with the same sum for every label.

    >>> label_weights(np.array([0, 0, 7]))
    array([0.25, 0.25, 0.5 ])
    """
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return 1 / (len(counts) * counts[index])


def balanced_mean(values: np.ndarray, labels: np.ndarray) -> float:
    """
    >>> balanced_mean(np.array([True, True, True, False]), np.array([0, 0, 0, 1]))
    0.5
    """
    labels = np.unique(labels, return_inverse=True)[1]
    return float(np.mean(np.bincount(labels, values) / np.bincount(labels)))


class BalancedMean:
    """The balanced mean of one value a recording. Unseen values may lie anywhere within `bounds`.

    >>> none = BalancedMean(np.zeros(100), np.zeros(100), np.arange(100), bounds=(0, 1))
    >>> round(none.limits(tail=0.05)[1], 4)
    0.0295
    """

    def __init__(
        self,
        values: np.ndarray,
        labels: np.ndarray,
        groups: np.ndarray,
        *,
        bounds: Interval,
        cross_validated: bool = False,
    ) -> None:
        labels, groups = (np.unique(keys, return_inverse=True)[1] for keys in (labels, groups))
        values, counts = np.asarray(values, float), np.bincount(labels)
        weights = 1 / (len(counts) * counts[labels])
        self.value = float(np.mean(np.bincount(labels, values) / counts))
        self._seen = float(values.min()), float(values.max())
        self._bounds = min(bounds[0], self._seen[0]), max(bounds[1], self._seen[1])
        self._variance = float(weights @ (values - self.value) ** 2)  # among recordings

        shares, squares = np.bincount(groups, weights), np.bincount(groups, weights**2)
        deviations, leverages = _group_deviations(values, labels, groups, weights)
        self.standard_error = float(np.linalg.norm(deviations))

        # Satterthwaite's count of unequal groups, less what the labels' own means use up.
        sizes = _WORKING_CORRELATION * shares**2 + (1 - _WORKING_CORRELATION) * squares
        self._freedom = float(sizes.sum() * (sizes @ (1 - leverages)) / (sizes @ sizes))
        rarity, largeness = max(0, 1 - 4 * self._variance), 1 - squares.sum() / (shares @ shares)
        assumed = (
            _LEAST_CORRELATION * (rarity * largeness) ** 2 / max(1, self._freedom / _MANY_GROUPS)
        )
        self._largest_size = 1 / float((1 - assumed) * squares.sum() + assumed * shares @ shares)
        fewness = np.interp(len(shares), [_FEW_GROUPS, 2 * _MANY_GROUPS], [1, 0])
        self._dependence = 1 + fewness * _purity(labels, groups) if cross_validated else 1

    def estimate(self, tail: float = TAIL) -> Estimate:
        return Estimate(self.value, self.limits(tail=tail))

    def limits(self, *, tail: float) -> Interval:
        """A lower and an upper limit, each of which is wrong with probability `tail`."""
        if math.isnan(self.value):  # as is R² for equal numbers
            return math.nan, math.nan
        if self._freedom < _ROUNDING:  # one group says nothing of others
            return self._bounds
        size = self._largest_size
        if self.standard_error > _ROUNDING:
            widening = stdtrit(max(self._freedom, 1), tail) / ndtri(tail)
            size = min(size, self._variance / (widening * self.standard_error) ** 2)
        size, (low, high) = size / self._dependence, self._bounds
        return (
            self._limit(size, self._seen[1], low, tail),
            self._limit(size, self._seen[0], high, tail),
        )

    def _limit(self, size: float, start: float, bound: float, tail: float) -> float:
        """Add one value at the `bound` to `size` others, and take the far quantile of their mean.

        That mean follows a beta distribution, which runs from `start` to the bound.
        """
        if abs(bound - self.value) < _ROUNDING:
            return float(bound)
        span = bound - start
        own = (self.value - start) / span
        mean = (size * own + 1) / (size + 1)
        square = (size * (self._variance / span**2 + own**2) + 1) / (size + 1)
        count = mean * (1 - mean) * (size + 2) / (square - mean**2) - 1
        return float(start + span * betaincinv(mean * count, (1 - mean) * count, 1 - tail))


def _purity(labels: np.ndarray, groups: np.ndarray) -> float:
    """From 0, where all groups have the same mix of labels, to 1, where each has one label."""
    of_groups, of_labels = np.bincount(groups), np.bincount(labels)
    _, cell, counts = np.unique(
        groups * len(of_labels) + labels, return_inverse=True, return_counts=True
    )
    squares = (counts[cell] / (of_groups[groups] * of_labels[labels])).sum()
    fewer = min(len(of_groups), len(of_labels))
    return float(np.sqrt(max(0, squares - 1) / max(1, fewer - 1)))  # Cramér's V


def _group_deviations(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far each group moves the mean, and its leverage: how far it is compared with itself."""
    n_labels, shares = labels.max() + 1, np.bincount(groups, weights)
    cells, cell, counts = np.unique(
        groups * n_labels + labels, return_inverse=True, return_counts=True
    )
    group, label = np.divmod(cells, n_labels)
    part = counts / np.bincount(labels)[label]  # of its label, for each label of each group
    means = np.bincount(cell, values) / counts
    label_means = np.bincount(label, part * means)

    # A group draws its label's mean toward itself, which shrinks its residual by a known factor.
    variances = _WORKING_CORRELATION + (1 - _WORKING_CORRELATION) / counts
    shrinkage = 1 - 2 * part + np.bincount(label, part**2 * variances)[label] / variances
    # A label of one group has no spread of its own, so it is compared with the other labels.
    alone = part == 1
    residuals = means - np.where(alone, label_means.mean(), label_means[label])
    residuals /= np.sqrt(np.maximum(np.where(alone, 1 - shares[group], shrinkage), _ROUNDING))
    leverages = np.where(alone, shares[group], part)
    return (
        np.bincount(group, part * residuals) / n_labels,
        np.bincount(group, part * leverages) / (n_labels * shares),
    )
