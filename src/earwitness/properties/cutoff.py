"""Where a low-pass, a codec or a sample rate ends the spectrum. Treble that fades is content."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.filters import lowpass
from earwitness.audio.level import decibels
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property, ValueSwap
from earwitness.properties.spectra import BIN_HZ, fine_spectrogram

_STRIP_HZ, _LOWEST_HZ = 50, 800
_CLIFF_DB = 25
_UNDER_FLOOR_DB = 10
_WITHIN_HZ, _WITHIN_SHARE = 500, 0.2  # the second lets a gentle resampler count
_NARROWER = 0.93


@dataclass(frozen=True, kw_only=True)
class Cutoff(Property):
    """The first cliff that the spectrum never climbs back from, or else its end, in Hz."""

    name = "cutoff"
    noun = "bandwidth"
    unit = "Hz"
    version: ClassVar[int] = 2

    def measure(self, audio: Audio) -> np.ndarray:
        power, width = fine_spectrogram(audio).mean(axis=0), round(_STRIP_HZ / BIN_HZ)
        levels = decibels(power[: len(power) // width * width].reshape(-1, width).mean(axis=1))
        rest = np.maximum.accumulate(levels[::-1])[::-1]  # the most from each strip on
        strips = np.arange(_LOWEST_HZ // _STRIP_HZ, len(levels))
        reach = np.maximum(_WITHIN_HZ // _STRIP_HZ, _WITHIN_SHARE * strips).astype(int)
        # The median of the strips before, so that the last partial of a note is no cliff.
        before = np.median(levels[strips[:, None] - np.arange(7)], axis=1)
        after = rest[np.minimum(strips + reach, len(rest) - 1)]
        for at in np.flatnonzero(before - after >= _CLIFF_DB):
            # Past a narrow call, as a bat's, the spectrum only returns to the floor below it.
            if np.median(levels[: strips[at]]) - np.median(levels[strips[at] :]) >= _UNDER_FLOOR_DB:
                return np.array([float(_STRIP_HZ * np.argmax(rest <= before[at] - _CLIFF_DB))])
        return np.array([audio.sample_rate / 2])

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(other[0] < _NARROWER * own[0])

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        if other[0] >= audio.sample_rate / 2:
            return audio
        return lowpass(audio, 0.94 * other[0], other[0])

    def swap(self) -> ValueSwap:
        return ValueSwap(property=self)
