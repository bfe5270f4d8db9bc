"""What lies below 20 Hz: rumble, and a constant offset."""

from dataclasses import dataclass

import numpy as np

from earwitness.audio.filters import highpass
from earwitness.audio.level import decibels, rms
from earwitness.audio.signal import Audio
from earwitness.interventions import bands
from earwitness.interventions.swaps import FilterSwap
from earwitness.properties.base import Property
from earwitness.properties.spectra import BIN_HZ, fine_spectrogram, on_every_channel

_TOP_HZ, _SLOPE_HZ = 20, 12
_DIFFERS_DB, _LEAST_DB = 4, -80


@dataclass(frozen=True, kw_only=True)
class Infrasound(Property):
    """The level of each bin of 2.5 Hz, in dB from the whole clip's."""

    name = "infrasound"
    noun = "sound too low to hear"

    def measure(self, audio: Audio) -> np.ndarray:
        power = fine_spectrogram(audio)[:, : round(_TOP_HZ / BIN_HZ)]
        return np.maximum(decibels(power.mean(axis=0)), _LEAST_DB)

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool((np.abs(other - own) >= _DIFFERS_DB).any())

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        # The window spreads a rumble over its neighbours, which are no rumbles of their own.
        power = 10 ** (other / 10)
        around = np.pad(power, 1)
        peaks = np.flatnonzero((power >= around[:-2]) & (power >= around[2:]))
        shares = np.array([around[at : at + 3] for at in peaks])
        hz = BIN_HZ * (peaks + (shares[:, 2] - shares[:, 0]) / shares.sum(axis=1)) * (peaks > 0)
        times = np.arange(0, audio.seconds + 0.004, 0.002)
        waves = np.cos(2 * np.pi * (np.outer(times, hz) + random.random(len(hz)) * (peaks > 0)))
        rumble = waves @ np.sqrt(shares.sum(axis=1) * (1 + (peaks > 0)))
        kept = highpass(audio, _TOP_HZ - _SLOPE_HZ / 2, _TOP_HZ + _SLOPE_HZ / 2)
        scale = rms(kept) / np.sqrt(max(1 - power.sum(), 0.01))
        moments = np.arange(len(audio.samples)) / audio.sample_rate
        return on_every_channel(kept, scale * np.interp(moments, times, rumble))

    def swap(self) -> FilterSwap:
        return FilterSwap(removal=bands.Infrasound())

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        whole = decibels((10 ** (values / 10)).sum(axis=1))
        bins = {f"at {BIN_HZ * at:g} Hz": each for at, each in enumerate(values.T)}
        named = {f"below {_TOP_HZ} Hz": whole, **bins}
        return {f"{name}, dB from the whole": each for name, each in named.items()}
