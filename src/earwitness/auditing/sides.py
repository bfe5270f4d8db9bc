"""The audited recordings and the model's answers as labels, whatever the task."""

from collections import Counter
from functools import cached_property

import numpy as np

from earwitness.auditing.baseline import Baseline
from earwitness.learning.contrasts import Contrast
from earwitness.learning.ranking import roc_auc

LEAST_RECORDINGS = 3  # of a label, for a typical value
_LEAST_AUC = 0.6  # below it a model reads a tag from nothing, so not from a shortcut either


class Sides:
    """One contrast. A score is on the side whose untouched mean is the nearer."""

    def __init__(self, baseline: Baseline, contrast: Contrast) -> None:
        self.baseline, self.contrast = baseline, contrast
        self.truth = np.array([contrast.side(item.target) for item in baseline.items], object)
        sizes = Counter(self.truth)
        groups = Counter(
            side for side, _ in {*zip(self.truth, baseline.audit_set.groups, strict=True)}
        )
        sides = contrast.sides or [each for each in baseline.audit_set.task.labels if each in sizes]
        self.thin = [each for each in sides if sizes[each] < LEAST_RECORDINGS or groups[each] < 2]
        self.labels = [each for each in sides if each not in self.thin]

    @property
    def is_learned(self) -> bool:
        if not self.contrast.sides:
            return True
        sided = np.isin(self.truth, self.labels)
        high, scores = self.truth == self.labels[1], self._scores(self.baseline.answers)
        return roc_auc(high[sided], scores[sided])[0] >= _LEAST_AUC

    @cached_property
    def answers(self) -> np.ndarray:
        return self.read(self.baseline.answers)

    def read(self, answers: np.ndarray) -> np.ndarray:
        """The side of each of the task's answers."""
        if not self.contrast.sides:
            return answers
        untouched = self._scores(self.baseline.answers)
        middle = np.mean([untouched[self.truth == side].mean() for side in self.labels])
        return np.array(self.labels, object)[(self._scores(answers) > middle).astype(int)]

    @cached_property
    def donors(self) -> tuple[np.ndarray, np.ndarray]:
        return self.baseline.donors(labels=self.truth.astype(str))

    def _scores(self, answers: np.ndarray) -> np.ndarray:
        column = answers[:, self.baseline.audit_set.task.labels.index(self.contrast.column)]
        return np.nan_to_num(column, neginf=np.min(column, initial=0, where=np.isfinite(column)))
