"""Reverberation, which slows the fastest decays."""

import math
from dataclasses import dataclass

import numpy as np

from earwitness.audio.level import decibels, rms, with_rms
from earwitness.audio.signal import Audio
from earwitness.audio.spectrum import hann, stft
from earwitness.interventions.colour import Reverb
from earwitness.properties.base import Property

_HOP_SECONDS, _LAG = 0.014, 5  # 70 ms
_EDGES_HZ = np.array([500, 1000, 2000, 4000])
_SECONDS, _SEARCH_STEPS = 5, 4
_SLOWER = 0.85


@dataclass(frozen=True, kw_only=True)
class Room(Property):
    """The fall in dB over 70 ms that 5% of moments pass, in the octaves from 0.5 to 4 kHz."""

    name = "room"
    noun = "reverberation"
    unit = "fastest fall in dB over 70 ms"
    may_be_content = True

    def measure(self, audio: Audio) -> np.ndarray:
        samples, hop = _middle(audio).samples, math.ceil(_HOP_SECONDS * audio.sample_rate)
        if len(samples) < 3 * _LAG * hop:
            return np.array([np.nan])
        power = np.square(np.abs(stft(samples, hann(2 * hop), hop)))
        edges = (_EDGES_HZ * 2 * hop / audio.sample_rate).astype(int)
        levels = decibels(
            np.transpose([part.sum(axis=1) for part in np.split(power, edges, 1)[1:-1]])
        )
        falls = levels[:-_LAG] - levels[_LAG:]
        falls = falls[levels[_LAG:].max(axis=1) > levels.max() - 80]  # an edit is no decay
        return (
            np.quantile(falls, 0.95, axis=0).mean(keepdims=True)
            if len(falls)
            else np.array([np.nan])
        )

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(0 < other[0] < min(_SLOWER * own[0], own[0] - 1))

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        piece, seed = _middle(audio), int(random.integers(2**31))
        wanted, low, high = self.measure(piece) * other / own, 0.0, 1.0
        for _ in range(_SEARCH_STEPS):
            size = (low + high) / 2
            too_dry = self.measure(_reverb(size)(piece, seed)) > wanted
            low, high = (size, high) if too_dry else (low, size)
        return with_rms(_reverb((low + high) / 2)(audio, seed), rms(audio))


def _reverb(size: float) -> Reverb:
    """From a booth at 0 to a hall at 1."""
    return Reverb(seconds=0.15 * 16**size, tail_db=-12 + 21 * size)


def _middle(audio: Audio) -> Audio:
    length = _SECONDS * audio.sample_rate
    start = max(0, (len(audio.samples) - length) // 2)
    return audio.with_samples(audio.samples[start : start + length]).to_mono()
