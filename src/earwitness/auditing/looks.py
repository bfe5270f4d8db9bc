"""When a sequential test looks at its data, and how much of its error rate each look spends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

ALPHA = 0.05


class Levels(NamedTuple):
    tail: float  # of the one-sided limit that `clear` rests on
    share: float  # of the level of a test for a finding. A p-value is divided by it


# By the number of recordings. With no flips, 80 just clear a change; 40 can only show a finding.
# The shares are small, so that the whole sample keeps nearly all of its power.
EARLY = {
    40: Levels(0.001, 0.005),
    80: Levels(0.02, 0.02),
    110: Levels(0.01, 0.03),
    150: Levels(0.015, 0.05),
    **dict.fromkeys((200, 300, 500, 1000, 3000), Levels(0.002, 0.02)),
}
_LATE = Levels(0.015, 0.1)
_WORTH_A_LOOK = 0.75  # of the sample, at most
_USUAL_LEVEL = ALPHA / 12  # of one test among those of a standard audit
_GRID = np.linspace(-6, 6, 121)


@dataclass(frozen=True)
class Looks:
    """Looks at the first so many recordings: `early` ones, one at `size`, perhaps a `late` one.

    >>> Looks.before(50).levels(50)
    Levels(tail=0.05, share=1.0)
    """

    size: int
    early: Mapping[int, Levels] = field(default_factory=dict)
    late: bool = False

    @classmethod
    def before(cls, size: int, early: Mapping[int, Levels] = EARLY, *, late: bool = False) -> Looks:
        return cls(size, {at: early[at] for at in early if at <= _WORTH_A_LOOK * size}, late)

    def levels(self, size: int) -> Levels:
        return self._planned if size == self.size else self.early.get(size, _LATE)

    @cached_property
    def _planned(self) -> Levels:
        """What the other looks leave for the one at `size`."""
        others = {**self.early, **({2 * self.size: _LATE} if self.late else {})}
        if not others:
            return Levels(ALPHA, 1.0)
        tails = {at: each.tail for at, each in others.items()}
        levels = {at: each.share * _USUAL_LEVEL for at, each in others.items()}
        return Levels(
            _level_left(self.size, tails, ALPHA),
            _level_left(self.size, levels, _USUAL_LEVEL) / _USUAL_LEVEL,
        )


def _level_left(size: int, others: Mapping[int, float], total: float) -> float:
    """The level at `size` with which a random walk crosses at any look with a chance of `total`.

    The density of the walks that have not yet crossed goes from look to look (Armitage, McPherson
    and Rowe, 1969), for many candidate levels at once.
    """
    candidates, step = np.linspace(0.01, 1, 100) * total, _GRID[1] - _GRID[0]
    density, last = np.eye(len(_GRID))[:, [len(_GRID) // 2]], 0
    for at, level in sorted({**others, size: candidates}.items()):
        kept = last / at
        moves = np.exp(-((_GRID[:, None] - np.sqrt(kept) * _GRID) ** 2) / (2 * (1 - kept)))
        under = np.clip((-ndtri(level) - _GRID[:, None]) / step + 0.5, 0, 1)
        density, last = (moves / moves.sum(axis=0)) @ density * under, at
    return float(np.interp(total, 1 - density.sum(axis=0), candidates))
