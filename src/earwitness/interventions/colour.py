"""Interventions that colour the sound: equalisers, a room, and noise of the same colour."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.arrays import per_channel
from earwitness.audio.filters import convolved, filtered
from earwitness.audio.level import amplitude, rms, with_rms
from earwitness.audio.signal import Audio
from earwitness.audio.spectrum import long_term_spectrum
from earwitness.interventions.amplitude import white_noise
from earwitness.interventions.base import Intervention, bounded

_LOWEST_OCTAVE_HZ = 31.25
_OCTAVES = 9  # up to 16 kHz
_BANDS = 96
_FIRST_ECHO_SECONDS = 0.005


@dataclass(frozen=True, kw_only=True)
class Equaliser(Intervention):
    """A random gain at each octave from 62.5 Hz to 16 kHz. Infrasound is left as it is."""

    name = "eq"
    tier = "irrelevant"
    max_gain_db: float = bounded(6, 0, 40)

    @property
    def description(self) -> str:
        return f"applies a smooth random equaliser within {self.max_gain_db:g} dB"

    def apply(self, audio: Audio, seed: int) -> Audio:
        gains_db = np.append(0, self.max_gain_db * self.random(seed).uniform(-1, 1, _OCTAVES))

        def response(hz: np.ndarray) -> np.ndarray:
            return _through(gains_db, np.log2(np.maximum(hz / _LOWEST_OCTAVE_HZ, 1)))

        return filtered(audio, response, reach_seconds=0.18) if self.max_gain_db else audio


@dataclass(frozen=True, kw_only=True)
class RandomEqualiser(Intervention):
    """Cuts a random choice of 96 equally wide bands (Sturm, IEEE Trans. Multimedia 2014)."""

    name = "random-eq"
    tier = "irrelevant"
    max_cut_db: float = bounded(20, 0, 40)

    @property
    def description(self) -> str:
        return f"cuts some of {_BANDS} bands by up to {self.max_cut_db:g} dB"

    def apply(self, audio: Audio, seed: int) -> Audio:
        random, width_hz = self.random(seed), audio.sample_rate / 2 / _BANDS
        chosen = random.permutation(_BANDS) <= random.integers(_BANDS)
        gains_db = -self.max_cut_db * random.random(_BANDS) * chosen

        def response(hz: np.ndarray) -> np.ndarray:
            return _through(gains_db, hz / width_hz - 0.5)

        return filtered(audio, response, reach_seconds=8 / width_hz) if self.max_cut_db else audio


@dataclass(frozen=True, kw_only=True)
class Reverb(Intervention):
    """The direct sound and a tail of decaying noise, which together keep the power."""

    name = "reverb"
    tier = "irrelevant"
    seconds: float = bounded(0.3, 0.02, 10)  # until the tail has fallen by 60 dB
    tail_db: float = bounded(-6, -60, 20)  # its energy against the direct sound's

    @property
    def description(self) -> str:
        return f"adds the echo of a room that rings for {self.seconds:g} s"

    def apply(self, audio: Audio, seed: int) -> Audio:
        times = np.arange(round(self.seconds * audio.sample_rate)) / audio.sample_rate
        impulse = self.random(seed).standard_normal(len(times)) * 1000 ** (-times / self.seconds)
        impulse[times < _FIRST_ECHO_SECONDS] = 0
        impulse *= amplitude(self.tail_db) / np.linalg.norm(impulse)
        impulse[0] = 1
        return convolved(audio, (impulse / np.linalg.norm(impulse)).astype(np.float32))


@dataclass(frozen=True, kw_only=True)
class OnlySpectrum(Intervention):
    """Steady noise with each channel's offset, level and spectrum, the last to about 2.5 Hz."""

    name = "only-spectrum"
    tier = "probe"
    description = "replaces the sound with noise of the same long-term spectrum"

    def apply(self, audio: Audio, seed: int) -> Audio:
        noise = audio.with_samples(white_noise(self.random(seed), len(audio.samples), 1))

        def channel(samples: np.ndarray) -> np.ndarray:
            offset = samples.mean()
            centred = audio.with_samples(samples - offset)
            known_hz, power = long_term_spectrum(centred, seconds=0.4)
            shaped = filtered(
                noise, lambda hz: np.sqrt(np.interp(hz, known_hz, power)), reach_seconds=0.35
            )
            return with_rms(shaped, rms(centred)).samples + offset

        return audio.with_samples(per_channel(channel, audio.samples))


def _through(gains_db: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A smooth curve that passes through each gain at its index, and never overshoots."""
    whole, part = np.divmod(places, 1)
    eased = whole + part * part * (3 - 2 * part)
    return 10 ** (np.interp(eased, np.arange(len(gains_db)), gains_db) / 20)
