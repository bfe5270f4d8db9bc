"""The noise floor: what is left in each band when the sound pauses."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import ndimage

from earwitness.audio.filters import filtered
from earwitness.audio.level import decibels, rms
from earwitness.audio.signal import Audio
from earwitness.interventions.amplitude import white_noise
from earwitness.properties.base import Property
from earwitness.properties.spectra import (
    BIN_HZ,
    FLOOR_SECONDS,
    THIRD_OCTAVES_HZ,
    across_bands,
    band_columns,
    band_floors,
    is_narrow,
    on_every_channel,
    steady_spectrum,
    third_octaves,
)

# A floor with more of a clip's power is likely a dense sound, unless it is as steady as noise.
_MOST_POWER, _STEADY_DB = 0.2, -2.5
_DIFFERS_DB, _LEAST_BANDS = 2, 3


@dataclass(frozen=True, kw_only=True)
class Floor(Property):
    """Each third octave's floor in dB: from the whole clip's power, and from the band's mean.

    A third row says how far steady tones raise it.
    """

    name = "floor"
    noun = "background noise"
    may_be_content = True
    version: ClassVar[int] = 3

    def measure(self, audio: Audio) -> np.ndarray:
        floor, mean = band_floors(audio)
        # The floor's short frames spread a line over its neighbours.
        spread = ndimage.uniform_filter1d(steady_spectrum(audio), round(4 / FLOOR_SECONDS / BIN_HZ))
        steady, smooth = decibels(third_octaves(spread, BIN_HZ)[0])
        return np.array([floor, floor - mean, steady - smooth])

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(_noisier(own, other).sum() >= _LEAST_BANDS)

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        missing = _missing_power(own, other)
        widths_hz = np.maximum(THIRD_OCTAVES_HZ * (2 ** (1 / 6) - 2 ** (-1 / 6)), 1 / FLOOR_SECONDS)
        gains = np.where(
            np.isnan(other[0]), np.nan, np.sqrt(missing / widths_hz * audio.sample_rate / 2)
        )
        noise = audio.with_samples(white_noise(random, len(audio.samples), rms(audio)))
        shaped = filtered(noise, lambda hz: across_bands(hz, gains) * (hz > 20), reach_seconds=0.05)
        return on_every_channel(audio, shaped.samples)

    def is_content(self, own: np.ndarray, other: np.ndarray) -> bool:
        loud = _missing_power(own, other).sum() > _MOST_POWER
        dense = loud and np.median(other[1, _noisier(own, other)]) < _STEADY_DB
        return bool(dense) or is_narrow(other[0] - own[0])

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return band_columns(values[:, 1], "floor against the mean")


def _missing_power(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.where(_noisier(own, other), 10 ** (other[0] / 10) - 10 ** (own[0] / 10), 0)


def _noisier(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A floor that rises with its whole band belongs to the colour, and a hum to the tones."""
    changes = other - own
    # Noise would raise the band's mean by this much, and a filter by as much as the floor.
    by_noise = decibels(1 + 10 ** (own[1] / 10) * (10 ** (np.maximum(changes[0], 0) / 10) - 1))
    rises = changes >= _DIFFERS_DB
    return rises[0] & rises[1] & ~rises[2] & (2 * changes[1] > changes[0] - by_noise)
