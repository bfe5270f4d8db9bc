"""The auditory spectrogram of Chi, Ru and Shamma (JASA, 2005), as in the NSL toolbox.

Cochlear filters, a saturating hair cell with a leaky membrane, lateral inhibition between
neighbouring channels, and leaky integration.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earwitness.audio.arrays import blocks
from earwitness.audio.signal import Stream
from earwitness.features.modulation.spectrogram import BLOCK_FRAMES, OctaveSpectrogram, memoised
from earwitness.kernels.compiled import kernel
from earwitness.kernels.simd import LANES, aligned, broadcast, load, maximum, minimum, store
from earwitness.runtime.checks import check_flag
from earwitness.runtime.errors import UsageError

# One impulse response, stretched for each channel: three damped resonators and a direct path,
# fitted to the toolbox's filters. Poles are relative to the channel's angular frequency.
_POLES = np.array([-0.2153 + 0.8122j, -0.0817 + 0.9903j, -0.0237 + 1.0363j])
_WEIGHTS = np.array([-0.0245 + 0.1424j, 0.1103 - 0.0748j, -0.0393 - 0.0115j])
_DIRECT = -0.0052
_SATURATION = 0.1
_MEMBRANE_SECONDS = 0.0005
_INTEGRATION_SECONDS = 0.008

_MAX_CHANNELS = 512
_RUN = 64  # samples that a vector of filters runs through before the next takes its turn

# The table holds, for each vector of filters, a vector of each coefficient and of each state.
_FEEDBACK1, _FEEDBACK2, _FORWARD0, _FORWARD1, _DELAYED1, _DELAYED2 = range(0, 18 * LANES, 3 * LANES)
_THROUGH, _MEMBRANE, _INTEGRAL, _GROUP = range(18 * LANES, 22 * LANES, LANES)

# An inaudible offset keeps the resonators, in silence, clear of slow denormal numbers.
_OFFSET = 1e-12
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, kw_only=True)
class Auditory(OctaveSpectrogram):
    """The cochlear model, on audio brought to mean 0 and deviation 1 over the whole clip.

    Filters run from `low_hz` to `high_hz`, and each channel is one filter less the next.
    Without `hair_cell`, the stage that saturates and smooths is left out.

    >>> Auditory().of(np.sin(np.arange(16000, dtype=np.float32))).shape
    (125, 128)
    """

    sample_rate: int = 16000
    hop: int = 128
    low_hz: float = 180.0
    high_hz: float = 440 * 2 ** (97 / 24)
    bins_per_octave: int = 24
    hair_cell: bool = True

    centred: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("hair_cell", self.hair_cell)
        if len(self.frequencies) > _MAX_CHANNELS:
            raise UsageError(
                f"The auditory model would have {len(self.frequencies)} channels, and its limit is "
                f"{_MAX_CHANNELS}.\nNarrow the range, or lower bins_per_octave."
            )

    @property
    def frequencies(self) -> np.ndarray:
        return self._edges[:-1]

    def sections(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cochlear filters: a direct gain, plus three second-order sections side by side.

        Returns the gains `(filters,)`, the numerators `(2, 3, filters)` and the denominators
        after their leading 1, `(2, 3, filters)`.
        """
        angular = 2 * np.pi * self._edges / self.sample_rate
        poles = np.exp(_POLES[:, None] * angular)
        weights = _WEIGHTS[:, None] * angular
        numerators = np.array([weights.real, -(weights * poles.conj()).real])
        return _DIRECT * angular, numerators, np.array([-2 * poles.real, np.abs(poles) ** 2])

    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        source = memoised(stream.chunks)
        mean, deviation = _moments(source())
        scale = np.float32(1 / deviation if deviation > 1e-30 else 0)
        table = self._table()
        hair = aligned(_RUN * len(table) // _GROUP * LANES + 1)  # the last lane looks one on
        leaks = np.exp(
            -1 / (self.sample_rate * np.array([_MEMBRANE_SECONDS, _INTEGRATION_SECONDS]))
        )
        leaks[0] *= self.hair_cell
        for block in blocks(source(), BLOCK_FRAMES * self.hop):
            count = self._count(block.length, block.after)
            samples = np.full((count, self.hop), _OFFSET, np.float32)
            samples.ravel()[: block.length] += (block.rows - np.float32(mean)) * scale
            frames = np.empty((count, len(self.frequencies)), np.float32)
            _cochlea(samples, table, self.hair_cell, *leaks, hair, frames)
            yield frames

    def _table(self) -> np.ndarray:
        direct, numerators, denominators = self.sections()
        table = np.zeros((_GROUP // LANES, -(-len(direct) // LANES) * LANES), np.float32)
        table[:12, : len(direct)] = np.concatenate([*-denominators, *numerators])
        table[_THROUGH // LANES, : len(direct)] = direct
        return table.reshape(len(table), -1, LANES).swapaxes(0, 1).flatten()


def _moments(chunks: Iterator[np.ndarray]) -> tuple[float, float]:
    """Mean and standard deviation, summed about the first sample so that a constant gives 0."""
    origin, count, total, squares = 0.0, 0, 0.0, 0.0
    for block in blocks(chunks, 1 << 15):
        origin = origin if count else float(block.rows[0])
        shifted = np.subtract(block.rows, origin, dtype=np.float64)
        count, total, squares = (
            count + len(shifted),
            total + shifted.sum(),
            squares + shifted @ shifted,
        )
    shift = total / max(count, 1)
    return origin + shift, math.sqrt(max(0, squares - shift * total) / max(count - 1, 1))


@kernel
def _cochlea(
    samples: np.ndarray,
    table: np.ndarray,
    saturate: bool,
    membrane_leak: float,
    integral_leak: float,
    hair: np.ndarray,
    frames: np.ndarray,
) -> None:
    """Run the model over `(frames, hop)` samples. The table carries its state to the next call."""
    channels, width = frames.shape[1], len(hair) // _RUN
    for frame in range(len(frames)):
        for start in range(0, samples.shape[1], _RUN):
            run = samples[frame, start : start + _RUN]
            for first in range(0, width, LANES):
                _resonate(run, table, first // LANES * _GROUP, saturate, hair, first)
            # The membrane is linear, so it can follow the difference between channels.
            for first in range(0, channels, LANES):
                at = first // LANES * _GROUP
                membrane, integral = load(table, at + _MEMBRANE), load(table, at + _INTEGRAL)
                for j in range(len(run)):
                    step = load(hair, j * width + first) - load(hair, j * width + first + 1)
                    membrane = step + broadcast(membrane_leak) * membrane
                    integral = maximum(membrane, broadcast(0)) + broadcast(integral_leak) * integral
                store(table, at + _MEMBRANE, membrane)
                store(table, at + _INTEGRAL, integral)
        for k in range(channels):
            own = np.uintp(k // LANES * _GROUP + _INTEGRAL + k % LANES)
            frames[frame, k] = table[own] = table[own] if table[own] > _NEGLIGIBLE else 0


@kernel
def _resonate(
    run: np.ndarray, table: np.ndarray, at: int, saturate: bool, hair: np.ndarray, first: int
) -> None:
    """A vector of cochlear filters and their hair cells, with all their numbers in registers."""
    width, through = len(hair) // _RUN, load(table, at + _THROUGH)
    a1, b1, c1 = _sections(table, at + _FEEDBACK1)
    a2, b2, c2 = _sections(table, at + _FEEDBACK2)
    a_now, b_now, c_now = _sections(table, at + _FORWARD0)
    a_then, b_then, c_then = _sections(table, at + _FORWARD1)
    a, b, c = _sections(table, at + _DELAYED1)
    a_old, b_old, c_old = _sections(table, at + _DELAYED2)
    for j in range(len(run)):
        x = broadcast(run[j])
        y = through * x + a_then * a + b_then * b + c_then * c
        a, a_old = x + a2 * a_old + a1 * a, a
        b, b_old = x + b2 * b_old + b1 * b, b
        c, c_old = x + c2 * c_old + c1 * c, c
        y = y + a_now * a + b_now * b + c_now * c
        store(hair, j * width + first, _sigmoid(y) if saturate else y)
    for section, state in enumerate((a, b, c, a_old, b_old, c_old)):
        store(table, at + _DELAYED1 + section * LANES, state)


@kernel(inline="always")
def _sections(table: np.ndarray, at: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return load(table, at), load(table, at + LANES), load(table, at + 2 * LANES)


@kernel(inline="always")
def _sigmoid(y: np.ndarray) -> np.ndarray:
    """The logistic function less a half, which is tanh / 2, by a Padé approximant of tanh."""
    x = minimum(maximum(y * broadcast(0.5 / _SATURATION), broadcast(-4.97)), broadcast(4.97))
    s = x * x
    above = broadcast(135135) + s * (broadcast(17325) + s * (broadcast(378) + s))
    below = broadcast(270270) + s * (broadcast(124740) + s * (broadcast(6300) + s * broadcast(56)))
    return x * above / below
