"""How far scores move under a change, against their spread between recordings."""

from dataclasses import dataclass

import numpy as np

from earwitness.learning.scores import Scores

# A recording's scores have moved where they do so by this much of their spread: all together, or
# any one. The first is what would cost a perfect regression 6 points of R².
MOVED_TOGETHER, MOVED_ALONE = 0.25, 0.5
_MOST_LISTED = 20
_OUTLIERS = 0.05


@dataclass(frozen=True)
class LabelShift:
    label: str
    shift: float  # the root mean square of its changes, over its standard deviation
    change: float  # their mean, in the score's own unit
    largest: float  # likewise


class Shift:
    """Between two sets of scores of the same recordings, as far as the second goes.

    A failure moves nothing here.

    The scores of labels and tags share one scale, where one that hardly varies counts for little.
    Numbers each have their own unit. So may an embedding's, though half of those are nearly dead.

    >>> before = Scores.matrix(["tempo"], np.array([[90.0], [110.0]]))
    >>> Shift(before, Scores.matrix(["tempo"], before.values + 5), "regression").overall
    0.5
    """

    def __init__(self, before: Scores, after: Scores, kind: str) -> None:
        both = Scores.stack([before, after])
        floor = np.min(both.values, initial=0, where=np.isfinite(both.values))
        self.labels, self._answered = both.labels, after.answered
        values = np.nan_to_num(both.values, nan=floor, neginf=floor)
        self.before, self.after = np.split(values, [len(before)])
        changes = self.after - self.before[: len(after)]
        self._changes = np.where(self._answered[:, None], changes, 0)
        self._spreads = spreads = self.before.std(axis=0)
        if kind == "regression":
            # A few wild numbers must not make every other change look small.
            usual = np.clip(self.before, *np.quantile(self.before, [_OUTLIERS, 1 - _OUTLIERS], 0))
            robust = np.where(np.ptp(usual, axis=0) > 0, 1.25 * usual.std(axis=0), spreads)
            self.distances = _rms(_over(self._changes, spreads), axis=1)
            self.sizes = np.abs(_over(self._changes, np.minimum(spreads, robust))) / MOVED_TOGETHER
        elif kind == "embedding":
            typical = np.quantile(spreads[spreads > 0], 0.5, method="lower") if spreads.any() else 0
            standard = _over(self._changes, np.maximum(spreads, typical))
            self.distances, self.sizes = _rms(standard, axis=1), np.abs(standard) / MOVED_ALONE
        else:
            self.distances = _over(_rms(self._changes, axis=1), _rms(spreads))
            typical = np.sqrt(_over(np.sum(spreads**4), np.sum(spreads**2)))
            self.sizes = np.abs(_over(self._changes, np.maximum(spreads, typical))) / MOVED_ALONE

    @property
    def moved(self) -> np.ndarray:
        return (self.distances > MOVED_TOGETHER) | (self.sizes.max(axis=1) > 1)

    @property
    def overall(self) -> float:
        return float(_rms(self.distances[self._answered])) if self._answered.any() else np.nan

    def by_label(self) -> tuple[LabelShift, ...]:
        """The scores that move the most."""
        changes, sizes = self._changes[self._answered], _rms(self.sizes, axis=0)
        return tuple(
            LabelShift(
                self.labels[at],
                float(_over(_rms(changes[:, at]), self._spreads[at])),
                float(changes[:, at].mean()),
                float(max(changes[:, at], key=abs)),
            )
            for at in np.argsort(-sizes, kind="stable")[:_MOST_LISTED]
            if sizes[at]
        )


def _rms(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=axis))


def _over(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(values == 0, 0, values / scale)
