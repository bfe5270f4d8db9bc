"""How long a clip was cut."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.properties.base import Property
from earwitness.properties.silence import Silence

_SHORTER = 0.95


@dataclass(frozen=True, kw_only=True)
class Length(Property):
    """In seconds, with any silence at the ends and without. Padding alone is no length."""

    name = "length"
    noun = "length"
    version: ClassVar[int] = 2

    def measure(self, audio: Audio) -> np.ndarray:
        return audio.seconds - np.array([0, Silence().measure(audio).sum()])

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool((other < _SHORTER * own).all())

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        length = max(2, round(len(audio.samples) * other[0] / own[0]))
        start = max(0, len(audio.samples) - length) // 2
        return audio.with_samples(audio.samples[start : start + length])
