"""One number an item."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.learning.contrasts import Contrast, NumberContrast
from earwitness.learning.scores import NUMBER, Scores
from earwitness.learning.task import Task

_BINS = 5


@dataclass(frozen=True)
class Regression(Task):
    """Targets and answers are `(items, 1)`. A failure counts as a guess of the targets' mean.

    >>> Regression().predictions(Scores.of({"tempo": 120.5}))
    [120.5]
    """

    name = "regression"
    metric = "r2"
    bounds = (-math.inf, 1)

    @classmethod
    def of(cls, given: Iterable[Any]) -> Regression:
        return cls((NUMBER,) if any(value is not None for value in given) else ())

    def targets(self, given: Iterable[Any]) -> np.ndarray:
        return np.array(list(given), float)[:, None]

    def strata(self, targets: np.ndarray) -> np.ndarray:
        edges = np.quantile(targets, np.arange(1, _BINS) / _BINS)
        return np.unique(np.searchsorted(edges, targets[:, 0]), return_inverse=True)[1]

    def answers(self, scores: Scores) -> np.ndarray:
        """Of several numbers, the first."""
        return scores.in_columns(scores.labels[:1] or (NUMBER,))

    def predictions(self, scores: Scores) -> list[Any]:
        return [None if math.isnan(value) else value for [value] in self.answers(scores).tolist()]

    def credit(self, targets: np.ndarray, answers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """R², plus each item's influence on both its sums of squares."""
        errors, spread = (guessed(targets, answers) - targets) ** 2, (targets - targets.mean()) ** 2
        if not np.ptp(targets):
            return np.full(len(targets), np.nan)
        left = errors.mean() / spread.mean()
        return 1 - left - (errors - left * spread)[:, 0] / spread.mean()

    def chance(self, targets: np.ndarray) -> float:
        return 0.0

    def lead(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        from scipy.stats import rankdata

        first, second = rankdata([targets, answers], axis=1) / (len(targets) + 1) - 0.5
        return first * second / len(targets)

    def contrasts(self, targets: np.ndarray) -> Sequence[Contrast]:
        """The lowest third against the highest. Where most are equal, those are one side."""
        low, high = np.quantile(targets, [1 / 3, 2 / 3]).tolist()
        if low == high == targets.max():
            low = float(targets[targets < high].max(initial=-math.inf))
        return [NumberContrast(NUMBER, low, high)]


def guessed(targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(answers), targets.mean(), answers)


def as_numbers(scores: Scores) -> Scores:
    """A whole number is first read as a label. Here it becomes the number that it is.

    >>> as_numbers(Scores.stack([Scores.of({"120": 1.0}), Scores.of({NUMBER: 97.5})])).values.T
    array([[120. ,  97.5]])
    """
    with suppress(ValueError):
        worth = np.array([1 if label == NUMBER else float(label) for label in scores.labels])
        values = np.nan_to_num(scores.values)
        if NUMBER in scores.labels or np.allclose(values[scores.answered].sum(axis=1), 1):
            numbers = np.where(scores.answered, values @ worth, np.nan)
            return Scores.matrix((NUMBER,), numbers[:, None])
    return scores
