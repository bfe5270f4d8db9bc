"""Any number of tags an item."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earwitness.learning.contrasts import Contrast, TagContrast
from earwitness.learning.ranking import average_precision, macro_credit, rankable
from earwitness.learning.scores import Scores
from earwitness.learning.task import Task


@dataclass(frozen=True)
class Multilabel(Task):
    """Targets are truth values and answers are scores, both `(items, tags)`.

    >>> Multilabel().predictions(Scores.of({"dog": 0.6, "rain": 0.9, "wind": 0.1}))
    [('rain', 'dog')]
    """

    # The score from which a tag is given. Without one it is even odds.
    thresholds: Mapping[str, float] = field(default_factory=dict, compare=False)

    name = "multilabel"
    metric = "map"

    @classmethod
    def of(cls, given: Iterable[Any]) -> Multilabel:
        return cls(tuple(sorted({tag for tags in given for tag in tags or ()})))

    def targets(self, given: Iterable[Any]) -> np.ndarray:
        given, columns = list(given), {tag: column for column, tag in enumerate(self.labels)}
        truth = np.zeros((len(given), len(columns)), bool)
        for row, tags in zip(truth, given, strict=True):
            row[[columns[tag] for tag in tags or () if tag in columns]] = True
        return truth

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Each item's rarest tag, or its having none."""
        rarest_first = targets[:, np.argsort(targets.sum(axis=0), kind="stable")]
        rarest = np.column_stack([rarest_first, np.ones(len(targets), bool)]).argmax(axis=1)
        return np.unique(rarest, return_inverse=True)[1]

    def answers(self, scores: Scores) -> np.ndarray:
        """A tag that the model leaves out of an answer ranks below all that it scores."""
        values = scores.renamed(self.spellings(scores.labels)).in_columns(self.labels)
        missing = np.isnan(values) & scores.answered[:, None]
        return np.where(missing, -np.inf, values) if missing.any() else values

    def predictions(self, scores: Scores) -> list[Any]:
        """The likeliest first."""
        even = 0.0 if ((scores.values < 0) | (scores.values > 1)).any() else 0.5  # logits or not
        given = scores.values >= [self.thresholds.get(tag, even) for tag in scores.labels]
        rows, columns = np.nonzero(given)
        order = np.lexsort((-scores.values[rows, columns], rows))
        tags = iter([scores.labels[column] for column in columns[order]])
        return [
            tuple(itertools.islice(tags, count)) if answered else None
            for count, answered in zip(given.sum(axis=1), scores.answered, strict=True)
        ]

    def credit(self, targets: np.ndarray, answers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return macro_credit(average_precision, targets, answers, groups)

    def chance(self, targets: np.ndarray) -> float:
        """The exact mean for a random order, which for a rare tag lies well above its share."""
        count, positives = len(targets), targets.sum(axis=0)[rankable(targets)]
        if not len(positives):
            return np.nan
        harmonic = (1 / np.arange(1, count + 1)).sum()
        return float(np.mean(positives - 1 + harmonic * (1 - positives / count)) / (count - 1))

    def lead(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        from scipy.stats import rankdata

        columns = rankable(targets)
        truth, ranks = targets[:, columns], rankdata(answers[:, columns], axis=0)
        deviations = (truth - truth.mean(axis=0)) / truth.std(axis=0)
        return deviations * (ranks / (len(ranks) + 1) - 0.5) / len(ranks)

    def contrasts(self, targets: np.ndarray) -> Sequence[Contrast]:
        return [TagContrast(self.labels[column]) for column in rankable(targets)]
