"""An excerpt, freed of what must not matter, and its constant-Q spectrogram.

Infrasound, level and silent ends are removed. Everything is then measured against a floor: the
power that white noise, some decibels under the excerpt, would have in the same band. Hiss, dither
and a codec's holes lie under the floor, so they change next to nothing.
"""

import functools
from dataclasses import dataclass

import numpy as np

from earwitness.audio.arrays import joined
from earwitness.audio.level import amplitude, rms, with_rms
from earwitness.audio.signal import Audio, Stream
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


def preprocess(
    samples: np.ndarray, *, floor_db: float, high_hz: float, least_rms: float = 0
) -> Clip:
    """The floor lies `floor_db` under the excerpt's level, or under `least_rms` if that is more."""
    audio = audible_part(Audio.unchecked(samples, SAMPLE_RATE))
    level = rms(audio)
    audio = with_rms(audio, amplitude(-floor_db) * (level / least_rms if level < least_rms else 1))
    if len(audio.samples) < _SHORTEST:
        audio = audio.with_samples(np.pad(audio.samples, (0, _SHORTEST - len(audio.samples))))

    transform = constant_q(high_hz)
    power = joined(list(transform.frames(Stream.of(audio))))
    power *= power
    power *= (1 / (_FLOOR_POWER_A_HZ * transform.frequencies)).astype(np.float32)
    semitones = (power[:, 0::3] + power[:, 1::3] + power[:, 2::3]) / np.float32(3)
    whole = power[: len(power) // _SLOW_STEP * _SLOW_STEP]
    slow = log_magnitude(whole).reshape(-1, _SLOW_STEP, BINS).mean(axis=1)
    return Clip(audio.samples, level, high_hz, np.ascontiguousarray(semitones.T), slow.T)


@functools.lru_cache(maxsize=8)
def constant_q(high_hz: float, bins_per_octave: int = OCTAVE_BINS) -> ConstantQ:
    low_hz = high_hz / 2 ** (BINS / OCTAVE_BINS)
    return ConstantQ(low_hz=low_hz, high_hz=high_hz, bins_per_octave=bins_per_octave)


def log_magnitude(power: np.ndarray) -> np.ndarray:
    """The logarithm of the magnitude, which goes to 0 under the floor."""
    values = power + np.float32(1 - _DEAD_ZONE)
    np.log(np.maximum(values, 1, out=values), out=values)
    values *= 0.5
    return values
