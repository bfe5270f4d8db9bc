"""An excerpt, freed of what must not matter, and its constant-Q spectrogram.

Infrasound, level and silent ends are removed. Everything is then measured against a floor: the
power that white noise, some decibels under the excerpt, would have in the same band. Hiss, dither
and a codec's holes lie under the floor, so they change next to nothing.
"""

import functools
from dataclasses import dataclass

import numpy as np

from earwitness.audio.arrays import fix_length, joined
from earwitness.audio.level import amplitude, rms
from earwitness.audio.signal import Audio, Stream
from earwitness.features.default.kernels import pooled_power
from earwitness.features.modulation.constant_q import ConstantQ
from earwitness.features.trimming import audible_part

SAMPLE_RATE = ConstantQ.sample_rate
FRAME_RATE = SAMPLE_RATE / ConstantQ.hop
BINS, OCTAVE_BINS = 270, 36

_SHORTEST = 2048  # samples
_SLOW_STEP = 4  # frames
_FLOOR_POWER_A_HZ = 1.2436e-6  # what white noise of deviation 1 reads in a bin, over its frequency
_DEAD_ZONE = 0.02  # of the floor's power: an empty band reads exactly 0 in every recording


@dataclass(frozen=True, eq=False)
class Clip:
    """A preprocessed excerpt, in units of the floor, which is white noise of deviation 1."""

    samples: np.ndarray
    rms: float  # before it was scaled
    high_hz: float
    semitone_power: np.ndarray  # 43 frames a second
    fine_levels: np.ndarray  # three bins a semitone, 11 frames a second

    @property
    def semitone_hz(self) -> np.ndarray:
        return constant_q(self.high_hz).frequencies[1::3]

    @functools.cached_property
    def semitone_levels(self) -> np.ndarray:
        return log_magnitude(self.semitone_power)

    @functools.cached_property
    def third_levels(self) -> np.ndarray:
        """In bands of a minor third."""
        return log_magnitude(band_means(self.semitone_power, 3))


def preprocess(
    samples: np.ndarray, *, floor_db: float, high_hz: float, least_rms: float = 0
) -> Clip:
    """The floor lies `floor_db` under the excerpt's level, or under `least_rms` if that is more."""
    audio = audible_part(Audio.unchecked(samples, SAMPLE_RATE))
    level = rms(audio)
    samples = audio.samples  # a filter's output, which nobody else holds
    samples *= amplitude(-floor_db) / max(level, least_rms) if level else 1
    if len(samples) < _SHORTEST:
        samples = fix_length(samples, _SHORTEST)

    transform = constant_q(high_hz)
    magnitudes = joined(list(transform.frames(Stream.of(audio.with_samples(samples)))))
    weights = (1 / (_FLOOR_POWER_A_HZ * transform.frequencies)).astype(np.float32)
    # The mean of `log_magnitude` over some frames takes only one logarithm, of their product.
    semitones, products = pooled_power(magnitudes, weights, 1 - _DEAD_ZONE, _SLOW_STEP)
    slow = np.log(products, order="C") / _SLOW_STEP
    return Clip(samples, level, high_hz, np.ascontiguousarray(semitones), slow)


@functools.lru_cache(maxsize=8)
def constant_q(high_hz: float, bins_per_octave: int = OCTAVE_BINS) -> ConstantQ:
    low_hz = high_hz / 2 ** (BINS / OCTAVE_BINS)
    return ConstantQ(low_hz=low_hz, high_hz=high_hz, bins_per_octave=bins_per_octave)


def band_means(rows: np.ndarray, size: int) -> np.ndarray:
    """The mean of every `size` neighbouring rows."""
    return np.full(size, 1 / size, np.float32) @ rows.reshape(len(rows) // size, size, -1)


def log_magnitude(power: np.ndarray) -> np.ndarray:
    """The logarithm of the magnitude, which goes to 0 under the floor."""
    values = power + np.float32(1 - _DEAD_ZONE)
    np.log(np.maximum(values, 1, out=values), out=values)
    values *= 0.5
    return values
