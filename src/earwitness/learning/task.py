"""What is to be predicted: how scores become answers, and how answers are judged."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from earwitness.learning.contrasts import Contrast
from earwitness.learning.distances import row_blocks
from earwitness.learning.scores import Scores
from earwitness.runtime.wording import folded

NO_ANSWER = np.array(None)  # what `Multiclass.answers` holds where the model failed


@dataclass(frozen=True)
class Task(ABC):
    """Targets and answers are arrays with a row for each item. Without `labels` there are none."""

    labels: tuple[str, ...] = ()

    name: ClassVar[str]
    metric: ClassVar[str]
    bounds: ClassVar[tuple[float, float]] = (0, 1)  # of the metric

    @classmethod
    @abstractmethod
    def of(cls, given: Iterable[Any]) -> Task:
        """From each item's label, tags or number."""

    @abstractmethod
    def targets(self, given: Iterable[Any]) -> np.ndarray:
        """The right answers."""

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Integers that samples and folds keep in balance."""

    def classes(self, targets: np.ndarray) -> np.ndarray:
        """Integers, each of which has the same weight in the metric."""
        return np.zeros(len(targets), int)

    @abstractmethod
    def answers(self, scores: Scores) -> np.ndarray:
        """What the metric judges."""

    def answered(self, answers: np.ndarray) -> np.ndarray:
        return ~np.isnan(answers).all(axis=1)

    @abstractmethod
    def predictions(self, scores: Scores) -> list[Any]:
        """Each row's label, tags or number, or None where the model failed."""

    @abstractmethod
    def credit(self, targets: np.ndarray, answers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """A value for each item. Their mean over `classes` is the metric, and varies as it does."""

    @abstractmethod
    def chance(self, targets: np.ndarray) -> float:
        """The metric of answers that know nothing of the audio."""

    @abstractmethod
    def lead(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """`(items, labels)`: what answers gain over the same dealt at random. By luck, 0 in all."""

    @abstractmethod
    def contrasts(self, targets: np.ndarray) -> Sequence[Contrast]:
        """The ways to part the items into labels, between which a property can be transplanted."""

    def spellings(self, labels: Iterable[str]) -> dict[str, str]:
        """A model's labels, each with the corpus's name for it or else its own."""
        ours, alike = set(self.labels), {label_key(label): label for label in self.labels}
        return {each: each if each in ours else alike.get(label_key(each), each) for each in labels}


@dataclass(frozen=True)
class Multiclass(Task):
    """One label an item. An answer is the model's best label, spelled as the corpus spells it.

    >>> Multiclass(("hip-hop", "rock")).answers(Scores.of({"Hip Hop": 0.6, "jazz": 0.4})).tolist()
    ['hip-hop']
    """

    name = "multiclass"
    metric = "balanced_accuracy"

    @classmethod
    def of(cls, given: Iterable[Any]) -> Multiclass:
        return cls(tuple(sorted(filter(None, set(given)))))

    def targets(self, given: Iterable[Any]) -> np.ndarray:
        return np.fromiter(given, object)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return np.unique(targets.astype(str), return_inverse=True)[1]

    classes = strata

    def answers(self, scores: Scores) -> np.ndarray:
        best, names = np.empty(len(scores), object), np.array([*scores.labels, None])
        for block in row_blocks(*scores.values.shape):
            # A last column, which any score beats, stands for no answer.
            values = scores.values[block]
            values = np.column_stack([values, np.full(len(values), np.finfo(float).min)])
            best[block] = names[np.nanargmax(values, axis=1)]
        best = np.where(scores.stated == NO_ANSWER, best, scores.stated)
        spellings = self.spellings(filter(None, set(best)))
        return np.fromiter(map(spellings.get, best), object)

    def answered(self, answers: np.ndarray) -> np.ndarray:
        return answers != NO_ANSWER

    def predictions(self, scores: Scores) -> list[Any]:
        return self.answers(scores).tolist()

    def credit(self, targets: np.ndarray, answers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return (targets == answers).astype(float)

    def chance(self, targets: np.ndarray) -> float:
        return 1 / len(set(targets))

    def lead(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        strata = self.strata(targets)
        weights = 1 / ((strata.max() + 1) * np.bincount(strata)[strata])
        luck = {label: weights[answers == label].sum() for label in set(targets)}
        gains = weights * ((targets == answers) - np.array([luck[label] for label in targets]))
        return gains[:, None] * (strata[:, None] == np.arange(strata.max() + 1))

    def contrasts(self, targets: np.ndarray) -> Sequence[Contrast]:
        return [Contrast()]


def label_key(label: str) -> str:
    """The same for words that differ only in case, or in the spaces and hyphens between them.

    >>> [label_key(label) for label in ("Hip-Hop", "hip_hop", "-1", "1-2", "Am")]
    ['hiphop', 'hiphop', '-1', '1-2', 'Am']
    """
    joined = re.sub(r"(?<=[^\W\d_])[-_ ]+(?=\w)|(?<=\d)[-_ ]+(?=[^\W\d_])", "", label.strip())
    return joined.casefold() if re.search(r"[^\W\d_]{4}", joined) else folded(joined)
