"""Interventions on the samples' values: sign, level and added noise."""

import functools
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.level import amplitude, rms, scaled, with_rms
from earwitness.audio.signal import Audio
from earwitness.interventions.base import Intervention, Tier, bounded


@dataclass(frozen=True, kw_only=True)
class Sham(Intervention):
    """The same route with no change, which shows a model's own randomness."""

    name = "sham"
    tier = "inaudible"
    description = "changes nothing"

    def apply(self, audio: Audio, seed: int) -> Audio:
        return audio.with_samples(audio.samples.copy())


@dataclass(frozen=True, kw_only=True)
class Polarity(Intervention):
    name = "polarity"
    tier = "inaudible"
    description = "inverts the polarity"

    def apply(self, audio: Audio, seed: int) -> Audio:
        return audio.with_samples(-audio.samples)


@dataclass(frozen=True, kw_only=True)
class Gain(Intervention):
    name = "gain"
    tier = "irrelevant"
    gain_db: float = bounded(-10, -120, 60)

    @property
    def description(self) -> str:
        return f"turns the level {'up' if self.gain_db > 0 else 'down'} by {abs(self.gain_db):g} dB"

    def apply(self, audio: Audio, seed: int) -> Audio:
        return scaled(audio, amplitude(self.gain_db)) if self.gain_db else audio

    def as_preprocessing(self) -> Intervention:
        return Normalise()


@dataclass(frozen=True, kw_only=True)
class Normalise(Intervention):
    name = "normalise"
    tier = "irrelevant"
    level_db: float = bounded(-20, -120, 0)

    @property
    def description(self) -> str:
        return f"brings the RMS level to {self.level_db:g} dB"

    def apply(self, audio: Audio, seed: int) -> Audio:
        return with_rms(audio, amplitude(self.level_db))


@dataclass(frozen=True, kw_only=True)
class Noise(Intervention):
    name = "noise"
    tier: ClassVar[Tier] = "irrelevant"
    snr_db: float = bounded(30, -40, 120)

    @property
    def description(self) -> str:
        return f"adds white noise {self.snr_db:g} dB under the signal"

    def apply(self, audio: Audio, seed: int) -> Audio:
        level = rms(audio) * amplitude(-self.snr_db)
        if level == 0:
            return audio
        noisy = white_noise(self.random(seed), audio.samples.size, level)
        noisy = noisy.reshape(audio.samples.shape)
        noisy += audio.samples
        return audio.with_samples(noisy)


@dataclass(frozen=True, kw_only=True)
class Dither(Noise):
    name = "dither"
    tier = "inaudible"
    snr_db: float = bounded(80, -40, 120)


def white_noise(random: np.random.Generator, count: int, level: float) -> np.ndarray:
    """Gaussian noise. Looking up 16 random bits a sample is several times quicker than drawing."""
    bits = np.asarray(random.bit_generator.random_raw(count // 4 + 1)).view(np.uint16)
    return (_normal_quantiles() * np.float32(level)).take(bits[:count], mode="wrap")


@functools.cache
def _normal_quantiles() -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((np.arange(65536) + 0.5) / 65536).astype(np.float32)
