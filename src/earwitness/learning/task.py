"""What is to be predicted: how scores become answers, and how answers are judged."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.learning.scores import Scores
from earwitness.runtime.wording import folded

NO_ANSWER = np.array(None)  # what `answers` holds where the model failed


class Task(ABC):
    """Targets and answers are arrays with a row for each item."""

    name: ClassVar[str]
    metric: ClassVar[str]  # the mean over strata of each stratum's mean credit
    labels: tuple[str, ...]

    @abstractmethod
    def targets(self, labels: Iterable[str | None]) -> np.ndarray:
        """The right answers, from the items' labels."""

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Integers that folds and samples keep in balance, and that the metric weighs alike."""

    @abstractmethod
    def answers(self, scores: Scores) -> np.ndarray: ...

    @abstractmethod
    def spellings(self, labels: Iterable[str]) -> dict[str, str]:
        """A model's labels, each with the corpus's name for it or else its own."""

    @abstractmethod
    def credit(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each item. A failure gets 0."""

    @abstractmethod
    def chance(self, targets: np.ndarray) -> float:
        """The metric of answers that know nothing of the audio."""


@dataclass(frozen=True)
class Multiclass(Task):
    """One label an item. An answer is the model's best label, spelled as the corpus spells it.

    >>> Multiclass(("hip-hop", "rock")).answers(Scores.of({"Hip Hop": 0.6, "jazz": 0.4})).tolist()
    ['hip-hop']
    """

    labels: tuple[str, ...] = ()

    name = "multiclass"
    metric = "balanced_accuracy"

    @classmethod
    def of(cls, labels: Iterable[str | None]) -> Multiclass:
        return cls(tuple(sorted(filter(None, set(labels)))))

    def targets(self, labels: Iterable[str | None]) -> np.ndarray:
        return np.fromiter(labels, object)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return np.unique(targets.astype(str), return_inverse=True)[1]

    def answers(self, scores: Scores) -> np.ndarray:
        # A last column, which any score beats, stands for no answer.
        values = np.column_stack([scores.values, np.full(len(scores), np.finfo(float).min)])
        best = np.array([*scores.labels, None])[np.nanargmax(values, axis=1)]
        best = np.where(scores.stated == NO_ANSWER, best, scores.stated)
        spellings = self.spellings(filter(None, set(best)))
        return np.fromiter(map(spellings.get, best), object)

    def spellings(self, labels: Iterable[str]) -> dict[str, str]:
        ours, alike = set(self.labels), {_label_key(label): label for label in self.labels}
        return {
            each: each if each in ours else alike.get(_label_key(each), each) for each in labels
        }

    def credit(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return (targets == answers).astype(float)

    def chance(self, targets: np.ndarray) -> float:
        return 1 / len(set(targets))


def _label_key(label: str) -> str:
    """The same for words that differ only in case, or in the spaces and hyphens between them.

    >>> [_label_key(label) for label in ("Hip-Hop", "hip_hop", "-1", "1-2", "Am")]
    ['hiphop', 'hiphop', '-1', '1-2', 'Am']
    """
    joined = re.sub(r"(?<=[^\W\d_])[-_ ]+(?=\w)|(?<=\d)[-_ ]+(?=[^\W\d_])", "", label.strip())
    return joined.casefold() if re.search(r"[^\W\d_]{4}", joined) else folded(joined)
