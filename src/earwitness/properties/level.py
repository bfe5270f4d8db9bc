"""How loud a recording was made."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.level import amplitude, decibels, rms, scaled
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property, ValueSwap

_DIFFERS_DB = 0.75


@dataclass(frozen=True, kw_only=True)
class Level(Property):
    """The RMS level in dB from full scale."""

    name = "level"
    noun = "level"
    unit = "dB from full scale"

    def measure(self, audio: Audio) -> np.ndarray:
        return decibels(np.array([rms(audio) ** 2]))

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(abs(other[0] - own[0]) >= _DIFFERS_DB)

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        return scaled(audio, amplitude(other[0] - own[0]))

    def swap(self) -> ValueSwap:
        return ValueSwap(property=self)
