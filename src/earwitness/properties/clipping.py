"""Peaks that an overdriven input has flattened."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.level import peak, rms, with_rms
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property

_NEAR_PEAK, _LEAST_SHARE = 0.97, 0.001


@dataclass(frozen=True, kw_only=True)
class Clipping(Property):
    """The share of samples within 3% of the peak."""

    name = "clipping"
    noun = "clipping"
    unit = "share of samples"

    def measure(self, audio: Audio) -> np.ndarray:
        return np.array([np.mean(np.abs(audio.samples) >= _NEAR_PEAK * peak(audio))])

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(other[0] > max(3 * own[0], _LEAST_SHARE))

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        ceiling = np.float32(np.quantile(np.abs(audio.samples), 1 - other[0]) / _NEAR_PEAK)
        if not 0 < ceiling < peak(audio):
            return audio
        return with_rms(audio.with_samples(np.clip(audio.samples, -ceiling, ceiling)), rms(audio))
