"""Peaks that an overdriven input has flattened."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.level import rms, with_rms
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property

_NEAR, _LEAST_SHARE = 0.015, 0.0005


@dataclass(frozen=True, kw_only=True)
class Clipping(Property):
    """The shares of samples at the top and at the bottom, within 1.5% of the range between."""

    name = "clipping"
    noun = "clipping"
    version: ClassVar[int] = 2

    def measure(self, audio: Audio) -> np.ndarray:
        samples, margin = audio.samples, _NEAR * np.ptp(audio.samples)
        top, bottom = samples >= samples.max() - margin, samples <= samples.min() + margin
        return np.array([top.mean(), bottom.mean()])

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(_flatter(own, other).any())

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        top, bottom = other * _flatter(own, other)
        low, high = np.quantile(audio.samples, [bottom, 1 - top])
        margin = _NEAR * (high - low)
        clipped = np.clip(audio.samples, np.float32(low - margin), np.float32(high + margin))
        if not margin or np.array_equal(clipped, audio.samples):
            return audio
        return with_rms(audio.with_samples(clipped), rms(audio))

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {"clipping, share of samples": values.sum(axis=1)}


def _flatter(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    return other > np.maximum(3 * own, _LEAST_SHARE)
