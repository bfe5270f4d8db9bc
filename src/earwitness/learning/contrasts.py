"""Tags and numbers as labels: present against absent, and high against low."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True)
class Contrast:
    """Puts each item on a side, from its label, tags or number. Here the side is the label."""

    column: str = ""  # the score that tells two sides apart
    sides: ClassVar[tuple[str, ...]] = ()  # then the side of low scores, and that of high ones

    def side(self, given: Any) -> str | None:
        return None if given is None else str(given)


@dataclass(frozen=True)
class TagContrast(Contrast):
    """
    >>> TagContrast("dog").side(("dog", "rain")), TagContrast("dog").side(())
    ('dog', 'not dog')
    """

    @property
    def sides(self) -> tuple[str, ...]:  # type: ignore[override]
        return f"not {self.column}", self.column

    def side(self, given: Any) -> str | None:
        return self.sides[self.column in ([given] if isinstance(given, str) else given)]


@dataclass(frozen=True)
class NumberContrast(Contrast):
    """Numbers up to `low` against those from `high`. Those between are on neither side."""

    low: float = 0
    high: float = 0

    sides = ("low", "high")

    def side(self, given: Any) -> str | None:
        return None if self.low < float(given) < self.high else self.sides[float(given) > self.low]


def separations(
    contrasts: Sequence[Contrast], given: Sequence[Any], columns: np.ndarray
) -> np.ndarray:
    """For each contrast, the rank-sum statistic of the measure that parts its two sides best."""
    ranks = np.apply_along_axis(_centred_ranks, 0, columns)
    high = np.array([[each.side(one) == each.sides[1] for one in given] for each in contrasts])
    spread = np.sqrt(np.outer(high.var(axis=1), (ranks**2).sum(axis=0)))
    return (np.abs(high @ ranks) / np.maximum(spread, 1e-9)).max(axis=1)


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Ties share a rank, and NaN has the middle one. Importing SciPy's would take half a second.

    >>> _centred_ranks(np.array([7, np.nan, 1, 7])).tolist()
    [0.5, 0.0, -1.0, 0.5]
    """
    ordered = np.sort(values[~np.isnan(values)])
    both_ends = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), 0, (both_ends - len(ordered)) / 2)
