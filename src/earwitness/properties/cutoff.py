"""Where a low-pass, a codec or a sample rate ends the spectrum. Treble that fades is content."""

import itertools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.filters import filtered
from earwitness.audio.level import decibels
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property, ValueSwap
from earwitness.properties.spectra import BIN_HZ, fine_spectrogram

_STRIP_HZ, _LOWEST_HZ = 50, 800
_CLIFF_DB = 25
_UNDER_FLOOR_DB = 10
_WITHIN_HZ, _WITHIN_SHARE = 500, 0.2  # the second lets a gentle resampler count
_NARROWER = 0.93
_AROUND = np.array([0.75, 0.85, 0.9, 0.94, 0.97, 1, 1.03, 1.07, 1.12, 1.2, 1.4])  # times the cutoff
_DEEPEST_DB = -120


@dataclass(frozen=True, kw_only=True)
class Cutoff(Property):
    """The first cliff that the spectrum never climbs back from, or else its end, in Hz.

    Then come the levels around it. A model tells one low-pass from another, so the shape is copied.
    """

    name = "cutoff"
    noun = "bandwidth"
    version: ClassVar[int] = 3

    def measure(self, audio: Audio) -> np.ndarray:
        hz = self._cliff(audio)
        return np.array([hz, *_levels_around(audio, hz)])

    def _cliff(self, audio: Audio) -> float:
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
                return float(_STRIP_HZ * np.argmax(rest <= before[at] - _CLIFF_DB))
        return audio.sample_rate / 2

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(other[0] < _NARROWER * own[0])

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        if other[0] >= audio.sample_rate / 2:
            return audio
        gains_db = np.fmax(other[1:] - _levels_around(audio, other[0]), _DEEPEST_DB).clip(max=0)

        def response(hz: np.ndarray) -> np.ndarray:
            return 10 ** (np.interp(hz, other[0] * _AROUND, gains_db) / 20)

        return filtered(audio, response, reach_seconds=0.05)

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{self.noun}, Hz": values[:, 0]}

    def swap(self) -> ValueSwap:
        return ValueSwap(property=self)


def _levels_around(audio: Audio, hz: float) -> np.ndarray:
    """In dB from the first. Past the spectrum's end there is nothing."""
    power = fine_spectrogram(audio).mean(axis=0)
    edges = np.interp(np.arange(len(_AROUND) + 1) - 0.5, range(len(_AROUND)), _AROUND) * hz / BIN_HZ
    bands = [power[low:high] for low, high in itertools.pairwise(edges.astype(int))]
    levels = decibels(np.array([band.mean() if len(band) else 0 for band in bands]))
    return levels - levels[0]
