"""From a model's scores for some items to the task's metric and other figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from earwitness.corpus.item import Item
from earwitness.evaluation.intervals import TAIL, BalancedMean, Estimate, Interval
from earwitness.learning.scores import Scores
from earwitness.learning.task import NO_ANSWER, Task

_MOST_CONFUSED = 1000  # labels; the matrix of 10,000 would take 800 MB


@dataclass(frozen=True)
class LabelScore:
    label: str
    recordings: int
    precision: float  # NaN where the label was never predicted
    recall: float  # NaN where the label has no recordings
    f_score: float


class ScoredItems:
    """Labelled items with a row of scores each. A row with no scores counts as a wrong answer.

    `predicted` stands in for the task's own predictions, where each fold has its thresholds.
    """

    def __init__(
        self,
        task: Task,
        items: Sequence[Item],
        scores: Scores,
        *,
        cross_validated: bool = False,
        predicted: Sequence[Any] | None = None,
    ) -> None:
        self.cross_validated, self._predicted = cross_validated, predicted
        self.task, self.items, self.scores = task, list(items), scores
        self.targets, self.answers = task.targets(i.target for i in items), task.answers(scores)
        self.strata, self.groups = task.classes(self.targets), np.array([i.group for i in items])

    def __getitem__(self, rows: np.ndarray) -> ScoredItems:
        return ScoredItems(
            self.task,
            [self.items[row] for row in rows],
            self.scores[rows],
            cross_validated=self.cross_validated,
            predicted=self._predicted and [self._predicted[row] for row in rows],
        )

    @cached_property
    def credit(self) -> np.ndarray:
        return self.task.credit(self.targets, self.answers, self.groups)

    @cached_property
    def predicted(self) -> Sequence[Any]:
        return self._predicted or self.task.predictions(self.scores)

    def score(self, *, tail: float = TAIL) -> Estimate:
        """Each limit of the interval is wrong with probability `tail`."""
        return self.mean(self.credit, bounds=self.task.bounds, tail=tail)

    def mean(
        self, values: np.ndarray, *, bounds: Interval = (0, 1), tail: float = TAIL
    ) -> Estimate:
        """Of a value for each item, for a figure that lies within `bounds`."""
        arrays = self.strata, values, self.groups
        found = score(*arrays, cross_validated=self.cross_validated, tail=tail)
        low, high = np.clip(found.interval, *bounds).tolist()
        return Estimate(found.value, (low, high))

    def minus(self, other: ScoredItems) -> Estimate:
        """The paired difference from other scores for the same items."""
        return difference(self.strata, self.credit, other.credit, self.groups)

    @property
    def chance(self) -> float:
        return self.task.chance(self.targets)

    def confidence(self) -> np.ndarray:
        """The probability of each answer: 0 for a failure, NaN if scores are of another kind."""
        scores = self.scores
        sure = np.fmax.reduce(scores.values, axis=1, initial=0)
        for row in np.flatnonzero(scores.stated != NO_ANSWER):
            sure[row] = scores.values[row, scores.labels.index(scores.stated[row])]
        if ((scores.values < 0) | (scores.values > 1 + 1e-6)).any():
            sure[self.answers != NO_ANSWER] = np.nan
        return sure

    def by_label(self) -> tuple[tuple[LabelScore, ...], np.ndarray | None]:
        """Each label's figures, and unless it is vast the confusion matrix, by true label."""
        names = sorted({*self.targets, *self.answers} - {None})
        numbers = {name: number for number, name in enumerate([*names, None])}
        pair = np.array([[numbers[name] for name in side] for side in (self.targets, self.answers)])
        size, hits = len(numbers), pair[0, pair[0] == pair[1]]
        right, true, given = (np.bincount(each, minlength=size) for each in (hits, *pair))
        with np.errstate(invalid="ignore"):
            shares = np.array([right / given, right / true, 2 * right / (given + true)])
        rows = zip(names, true[:-1].tolist(), *shares[:, :-1].tolist(), strict=True)
        scores = tuple(LabelScore(*row) for row in rows)
        if len(names) > _MOST_CONFUSED:
            return scores, None
        confusion = np.bincount(size * pair[0] + pair[1], minlength=size**2).reshape(size, size)
        return scores, confusion[:-1, :-1]


def score(
    strata: np.ndarray,
    credit: np.ndarray,
    groups: np.ndarray,
    *,
    cross_validated: bool = False,
    tail: float = TAIL,
) -> Estimate:
    """The mean over strata of the mean credit. For labels and right answers, balanced accuracy."""
    return BalancedMean(
        credit, strata, groups, bounds=(0, 1), cross_validated=cross_validated
    ).estimate(tail)


def difference(
    strata: np.ndarray, first: np.ndarray, second: np.ndarray, groups: np.ndarray
) -> Estimate:
    """How far the score of the credit `first` lies above that of `second`, paired by item."""
    gains = np.asarray(first, float) - np.asarray(second, float)
    return BalancedMean(gains, strata, groups, bounds=(-1, 1)).estimate()


def calibration_error(confidence: np.ndarray, correct: np.ndarray, *, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in even bins."""
    if np.isnan(confidence).any():
        return np.nan
    where = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(where, confidence - correct)).sum() / len(correct))
