"""The long-term spectrum, which a microphone or an equaliser shapes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.filters import filtered, rising
from earwitness.audio.level import decibels, rms, with_rms
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property
from earwitness.properties.spectra import (
    BIN_HZ,
    THIRD_OCTAVES_HZ,
    across_bands,
    band_columns,
    band_floors,
    fine_spectrogram,
    is_narrow,
    third_octaves,
)

_DIFFERS_DB = 3
_CUT_DB, _BOOST_DB = -60, 20
_IN_PAUSES = 0.7  # the least share of a curve that the pauses show, if a filter made it
_MIDDLE = (THIRD_OCTAVES_HZ > 90) & (THIRD_OCTAVES_HZ < 3500)


@dataclass(frozen=True, kw_only=True)
class Colour(Property):
    """The level in each third octave, of the whole clip and of its pauses.

    Each is in dB from the median of those from 100 Hz to 3 kHz.
    """

    name = "colour"
    noun = "tone colour"
    may_be_content = True
    version: ClassVar[int] = 3

    def measure(self, audio: Audio) -> np.ndarray:
        whole = decibels(third_octaves(fine_spectrogram(audio).mean(axis=0), BIN_HZ)[0])
        levels = np.array([whole, band_floors(audio)[0]])
        return levels - np.nanmedian(levels[:, _MIDDLE], axis=1, keepdims=True)

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool((np.abs(other[0] - own[0]) >= _DIFFERS_DB).any())

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        gains_db = np.clip(other[0] - own[0], _CUT_DB, _BOOST_DB)

        def response(hz: np.ndarray) -> np.ndarray:
            curve = across_bands(hz, gains_db)  # a cut goes on below hearing, and a boost must not
            return 10 ** (np.minimum(curve, curve * rising(hz, 10, 25)) / 20)

        return with_rms(filtered(audio, response, reach_seconds=0.15), rms(audio))

    def is_content(self, own: np.ndarray, other: np.ndarray) -> bool:
        """A microphone's curve is broad, and shapes the pauses as it does the sound."""
        differences = other - own
        whole, pauses = differences[:, np.isfinite(differences).all(axis=0)]
        return bool(whole @ pauses < _IN_PAUSES * whole @ whole) or is_narrow(whole)

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return band_columns(values[:, 0], "level")
