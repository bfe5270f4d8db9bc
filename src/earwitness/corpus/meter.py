"""Measuring how a recording was made: level, silence, clipping and long-term spectrum."""

import functools
import hashlib
import math
from collections.abc import Iterator

import numpy as np
import scipy.fft

from earwitness.audio.arrays import blocks
from earwitness.audio.level import decibels
from earwitness.audio.signal import Stream
from earwitness.audio.spectrum import stft
from earwitness.corpus.treble import Treble

# The same in Hz at every sample rate. The first five bands are infrasound.
BAND_EDGES_HZ = np.concatenate([np.arange(0, 20, 4), np.geomspace(20, 22050, 56)])
_FRAME_SECONDS = 0.4
_STEPS_A_FRAME = 20
_BLOCK_SAMPLES = 560_000


class Meter:
    """Measures a mono stream while something else reads it."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._rate = stream, stream.sample_rate
        self._step = scipy.fft.next_fast_len(round(_FRAME_SECONDS * self._rate / _STEPS_A_FRAME))
        self._frame = self._step * _STEPS_A_FRAME
        self._hash = hashlib.sha256(str(self._rate).encode())
        self._bands: list[np.ndarray] = []
        self._energies: list[np.ndarray] = []
        self._treble = Treble(self._rate)
        self._low, self._high = math.inf, -math.inf
        self._flat = self._near_full = self.samples = 0

    def watched(self) -> Stream:
        def chunks() -> Iterator[np.ndarray]:
            size = self._frame * (1 + _BLOCK_SAMPLES // self._frame)
            for block in blocks(self._stream.chunks(), size):
                self._add(np.ascontiguousarray(block.rows))
                yield block.rows

        return Stream(chunks, self._rate)

    @property
    def silent(self) -> bool:
        return self._high <= self._low

    def audio_hash(self) -> str:
        return self._hash.hexdigest()

    def spectrum(self) -> np.ndarray:
        """The 5th, 50th and 95th percentiles over time of each band's level in dB: `(3, 60)`."""
        bands = np.concatenate(self._bands)
        loud = bands.sum(axis=1)
        ordered = np.sort(bands[loud >= 1e-8 * loud.max()], axis=0)  # without digital silence
        ranks = np.round(np.array([0.05, 0.5, 0.95]) * (len(ordered) - 1)).astype(int)
        return decibels(ordered[ranks]).astype(np.float32)

    def measures(self) -> dict[str, float]:
        energies = np.concatenate(self._energies)
        sounding = np.flatnonzero(energies >= 1e-5 * energies.max())
        step_seconds = self._step / self._rate
        found = {
            "level_db": decibels(energies.mean()),
            "clipped": self._flat / self.samples,
            "near_full_scale": self._near_full / self.samples,
            "leading_seconds": sounding[0] * step_seconds,
            "trailing_seconds": (len(energies) - 1 - sounding[-1]) * step_seconds,
            "silent_share": 1 - len(sounding) / len(energies),
            "treble_hz": self._treble.top_hz(),
        }
        return {name: float(value) for name, value in found.items()}

    def _add(self, samples: np.ndarray) -> None:
        self._hash.update(samples.data)
        self.samples += len(samples)
        self._treble.add(samples)
        low, high = samples.min(), samples.max()
        self._low, self._high = min(self._low, float(low)), max(self._high, float(high))
        self._flat += _flat_tops(samples, low, high)
        if max(high, -low) >= 0.9:
            self._near_full += int(np.count_nonzero(np.abs(samples) >= 0.9))
        steps = _rows(samples, self._step)
        self._energies.append(np.einsum("ij,ij->i", steps, steps) / steps.shape[1])

        length = min(self._frame, len(samples))
        power = np.square(np.abs(stft(samples, _window(length), length, self._frame)))
        power *= 2 / self._frame
        edges = np.ceil(BAND_EDGES_HZ * self._frame / self._rate).astype(int)
        starts = edges[:-1][edges[:-1] < power.shape[1]]
        bands = np.zeros((len(power), len(edges) - 1), np.float32)
        bands[:, : len(starts)] = np.add.reduceat(power[:, : edges[-1]], starts, axis=1)
        self._bands.append(bands)


def _rows(samples: np.ndarray, length: int) -> np.ndarray:
    """Whole rows of `length` samples, or one shorter row where there are not that many."""
    length = min(length, len(samples))
    return samples[: len(samples) // length * length].reshape(-1, length)


@functools.lru_cache(maxsize=8)
def _window(length: int) -> np.ndarray:
    # Blackman, so that loud bass does not leak into the infrasound.
    window = np.blackman(length + 2)[1:-1]
    return (window / np.linalg.norm(window)).astype(np.float32)


def _flat_tops(samples: np.ndarray, low: float, high: float) -> int:
    """The samples at full scale or beyond, or else held at a lower ceiling."""
    if max(high, -low) < 0.01:  # with so few steps of amplitude, samples repeat anyway
        return 0
    at_edge = (samples >= min(high, 0.999)) | (samples <= max(low, -0.999))
    return int(np.count_nonzero(at_edge[1:] & at_edge[:-1] & (samples[1:] != 0)))
