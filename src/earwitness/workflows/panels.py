"""The parts of a picture of features, and the stretch of frames that they are made from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from earwitness.runtime.errors import UsageError
from earwitness.runtime.results import HIDDEN, Result

MAX_COLUMNS = 2048


@dataclass(frozen=True, eq=False)
class Heatmap:
    title: str
    span: tuple[float, float]  # seconds
    values: np.ndarray  # (columns, positions)
    positions: np.ndarray  # ascending
    label: str  # of the positions
    axis: str  # "linear", "log", or "rows" of equal height
    unit: str  # of the values
    marks: tuple[tuple[float, float], ...] = ()  # the places of the rate-scale plots


@dataclass(frozen=True, eq=False)
class Curves:
    title: str
    positions: np.ndarray
    axis: str  # "seconds", "hz" or "dimension"
    lines: dict[str, np.ndarray]
    unit: str


@dataclass(frozen=True, eq=False)
class RateScalePlot:
    """The local amplitude of every filter, at one frame and one bin."""

    seconds: float
    frequency_hz: float
    rates_hz: tuple[float, ...]
    scales_cpo: tuple[float, ...]
    amplitudes: np.ndarray  # (scales, rates)


@dataclass(frozen=True, eq=False)
class FeatureView(Result):
    kind: ClassVar[str] = "feature_view"

    name: str | None  # of the file
    features: str
    span: tuple[float, float]  # seconds
    rate_scale: tuple[RateScalePlot, ...]
    panels: tuple[Heatmap | Curves, ...] = field(metadata=HIDDEN)


@dataclass(frozen=True, eq=False)
class Window:
    """Consecutive frames. Where they are too many to draw, each column is the mean of several."""

    values: np.ndarray  # (columns, dims)
    frames: range
    origin: float  # the time of frame 0
    period: float

    @classmethod
    def of(
        cls, blocks: Iterable[np.ndarray], times: np.ndarray, start: float, seconds: float | None
    ) -> Window:
        """The frames nearest to `seconds` from `start` on. `times` are those of the first two."""
        origin, period = float(times[0]), float(times[1] - times[0])
        first = max(0, round((start - origin) / period))
        stop = math.inf if seconds is None else round((start + seconds - origin) / period) + 1
        sums, share, seen, count = None, 1, 0, 0
        for block in blocks:
            part = block[max(0, first - seen) : int(min(len(block), max(stop, first + 1) - seen))]
            seen += len(block)
            sums = np.zeros((MAX_COLUMNS, block.shape[1])) if sums is None else sums
            while count + len(part) > MAX_COLUMNS * share:
                sums, share = np.vstack([sums[::2] + sums[1::2], 0 * sums[::2]]), 2 * share
            np.add.at(sums, (count + np.arange(len(part))) // share, part)
            count += len(part)
            if count and seen >= stop:
                break
        if sums is None or not count:
            raise UsageError(
                f"The features end at {origin + (seen - 1) * period:.1f} s, before the start at "
                f"{start:g} s. Start earlier."
            )
        sizes = np.diff([*range(0, count, share), count])
        means = (sums[: len(sizes)] / sizes[:, None]).astype(np.float32)
        return cls(means, range(first, first + count), origin, period)

    @property
    def span(self) -> tuple[float, float]:
        """From half a frame before the first to half a frame after the last."""
        start = self.origin + (self.frames.start - 0.5) * self.period
        return start, start + len(self.frames) * self.period

    @property
    def times(self) -> np.ndarray:
        """Of the columns."""
        return np.linspace(*self.span, 2 * len(self.values) + 1)[1::2]

    def frame_at(self, seconds: float) -> int:
        start, end = self.span
        if not start - self.period <= seconds <= end + self.period:
            raise UsageError(
                f"The picture has no frame at {seconds:g} s. "
                f"Choose from {max(0, start):.1f} to {end:.1f} s."
            )
        nearest = round((seconds - self.origin) / self.period)
        return min(max(nearest, self.frames[0]), self.frames[-1])
