"""Silence at the two ends of a clip."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.arrays import zero_pad
from earwitness.audio.level import onset
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property, ValueSwap

_DIFFERS_SECONDS = 0.02


@dataclass(frozen=True, kw_only=True)
class Silence(Property):
    """The seconds at the start and at the end that stay 60 dB under the peak."""

    name = "silence"
    noun = "silence at the ends"

    def measure(self, audio: Audio) -> np.ndarray:
        ends = onset(audio), onset(audio.with_samples(audio.samples[::-1]))
        return np.array(ends) / audio.sample_rate

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool((np.abs(other - own) >= _DIFFERS_SECONDS).any())

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        changes = np.round(np.maximum(other - own, -self.measure(audio)) * audio.sample_rate)
        if not changes.any():
            return audio
        first, last = np.maximum(-changes, 0).astype(int).tolist()
        kept = audio.samples[first : len(audio.samples) - last]
        return audio.with_samples(zero_pad(kept, *np.maximum(changes, 0).astype(int).tolist()))

    def swap(self) -> ValueSwap:
        return ValueSwap(property=self)
