"""How far the two channels of a stereo recording differ."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.level import amplitude, decibels
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property

_DIFFERS_DB, _MONO_DB = 3, -60
_DELAY_SECONDS = 0.012


@dataclass(frozen=True, kw_only=True)
class Width(Property):
    """The power of the side over that of the mid, in dB. One channel counts as -60."""

    name = "width"
    noun = "stereo width"
    unit = "dB of side over mid"
    least_channels = 2

    def measure(self, audio: Audio) -> np.ndarray:
        if audio.channels != 2:
            return np.array([_MONO_DB if audio.channels == 1 else np.nan], float)
        mid, side = decibels(np.square(_mid_and_side(audio)).mean(axis=1))
        return np.clip([side - mid], _MONO_DB, -_MONO_DB)

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(abs(other[0] - own[0]) >= _DIFFERS_DB)

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        if audio.channels != 2:
            return audio
        mid, side = _mid_and_side(audio)
        if self.measure(audio)[0] > _MONO_DB:
            side *= amplitude(other[0] - own[0])
        elif other[0] > own[0]:  # there is no side to turn up, so a late copy of the mid serves
            side = np.roll(mid, round(_DELAY_SECONDS * audio.sample_rate)) * amplitude(other[0])
        else:
            return audio
        return audio.with_samples(np.column_stack([mid + side, mid - side]).astype(np.float32))


def _mid_and_side(audio: Audio) -> np.ndarray:
    left, right = audio.samples.T
    return np.array([left + right, left - right]) / 2
