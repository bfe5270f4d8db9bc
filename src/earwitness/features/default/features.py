"""The default features: texture, harmony, rhythm and timbre, pooled to one row an excerpt."""

import functools
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.features.base import PooledSet, make_dims
from earwitness.features.default.preprocessing import SAMPLE_RATE, Clip, preprocess
from earwitness.features.default.statistics import (
    Block,
    Statistic,
    harmony,
    rhythm,
    texture,
    timbre,
)
from earwitness.runtime.checks import check_number

MOST_EXPANSION = 32


@dataclass(frozen=True, kw_only=True)
class DefaultFeatures(PooledSet):
    """They hear 7.5 octaves up to `high_hz`, down to a floor `floor_db` under the excerpt's level.

    With a `time_expansion` above 1, the same is measured again on the sound slowed that many
    times, which reaches that many times `high_hz`. None is 1, unless a corpus needs more.

    The field `part` of `dims` names what a dimension measures.

    >>> dims = DefaultFeatures(name="default").dims
    >>> len(dims[dims["part"] == "intervals"])
    240
    """

    floor_db: float = -30.0
    high_hz: float = 7800.0
    time_expansion: int | None = None

    version: ClassVar[int] = 3

    def __post_init__(self) -> None:
        check_number("floor_db", self.floor_db, -80, 0)
        check_number("high_hz", self.high_hz, 4000, 10700)
        if self.time_expansion is not None:
            check_number("time_expansion", self.time_expansion, 1, MOST_EXPANSION, whole=True)

    @property
    def sample_rate(self) -> int:
        return SAMPLE_RATE * int(self.time_expansion or 1)

    @property
    def discards(self) -> tuple[str, ...]:  # type: ignore[override]
        always = ("infrasound", "polarity", "dither", "gain", "level", "silence")
        return (*always, "ultrasound") if self.sample_rate == SAMPLE_RATE else always

    @property
    def dims(self) -> np.ndarray:
        return _dims(self).copy()

    def row(self, samples: np.ndarray) -> np.ndarray:
        values = [part.values.ravel() for block in self.blocks(samples) for part in block]
        # Standardising would blow the rounding errors of an empty band up into noise.
        return np.concatenate(values).round(4)

    def blocks(self, samples: np.ndarray) -> list[Block]:
        """The parts of an excerpt's row, with their descriptions."""
        prepared = functools.partial(preprocess, floor_db=self.floor_db, high_hz=self.high_hz)
        clip = prepared(samples)
        if self.sample_rate == SAMPLE_RATE:
            return _blocks(clip)
        # Under loud calls, faint hiss in the ordinary range must stay below the floor.
        ordinary = Audio.unchecked(samples, self.sample_rate).resampled(SAMPLE_RATE).samples
        return _blocks(prepared(ordinary, least_rms=clip.rms)) + [
            [_in_real_time(part, self.sample_rate / SAMPLE_RATE) for part in block]
            for block in _blocks(clip)
        ]


def _blocks(clip: Clip) -> list[Block]:
    return [*texture(clip), *harmony(clip), *rhythm(clip), *timbre(clip)]


def _in_real_time(part: Statistic, factor: float) -> Statistic:
    hz, rate_hz = np.multiply(part.frequency_hz, factor), np.multiply(part.rate_hz, factor)
    return replace(part, name=f"expanded {part.name}", frequency_hz=hz, rate_hz=rate_hz)


@functools.lru_cache(maxsize=4)
def _dims(features: DefaultFeatures) -> np.ndarray:
    """Read off the parts of a moment of silence, so that they cannot disagree with a row."""
    return np.concatenate(
        [
            make_dims(
                block=np.full(part.values.shape, number),
                part=part.name,
                frequency_hz=part.frequency_hz,
                rate_hz=part.rate_hz,
                scale_cpo=part.scale_cpo,
            )
            for number, block in enumerate(features.blocks(np.zeros(MOST_EXPANSION, np.float32)))
            for part in block
        ]
    )
