"""The constant-Q spectrogram, with Gaussian windows, from one FFT a block."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earwitness.audio.arrays import blocks
from earwitness.audio.signal import Stream
from earwitness.features.modulation.spectrogram import BLOCK_FRAMES, OctaveSpectrogram
from earwitness.kernels.compiled import kernel
from earwitness.kernels.fourier import CELL, column_spectra, inverse_dft, next_fast_size, plan
from earwitness.kernels.simd import (
    LANES,
    aligned,
    broadcast,
    flip,
    load,
    minimum,
    sqrt,
    store,
    transpose,
)
from earwitness.runtime.errors import UsageError

_REACH = 5.0  # deviations of a Gaussian that count, in frequency
_COUNTING = np.arange(LANES, dtype=np.float32)
_MAX_WINDOW_CELLS = 1 << 23  # frames under the longest window, times bins


@dataclass(frozen=True, kw_only=True)
class ConstantQ(OctaveSpectrogram):
    """Bins above `low_hz`, up to `high_hz`. A sinusoid of amplitude A reads A/2 in its bin.

    >>> tone = np.sin(2 * np.pi * 5350 / 22050 * np.arange(22050)).astype(np.float32)
    >>> frame = ConstantQ().of(tone)[20]
    >>> float(ConstantQ().frequencies[frame.argmax()]), round(float(frame.max()), 3)
    (5350.0, 0.5)
    """

    low_hz: float = 41.8  # eight octaves under the top
    high_hz: float = 10700.0
    bins_per_octave: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._margin * len(self.frequencies) > _MAX_WINDOW_CELLS:
            raise UsageError(
                f"The lowest bin's window spans {2 * self._margin} frames, which is too many.\n"
                "Raise low_hz or hop, or lower bins_per_octave."
            )

    @functools.cached_property
    def frequencies(self) -> np.ndarray:
        return self._edges[1:]

    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        margin = self._margin * self.hop
        for block in blocks(stream.chunks(), max(BLOCK_FRAMES * self.hop, 2 * margin), margin):
            # The FFT is circular, so one stretch of zeros serves both ends.
            room = len(block.rows) + margin - min(block.before, block.after)
            size = next_fast_size(room // self.hop + 1)
            first = block.before // self.hop
            places = plan(size).places[first : first + self._count(block.length, block.after)]
            yield self._magnitudes(block.rows, size, places)

    def _magnitudes(self, samples: np.ndarray, size: int, places: np.ndarray) -> np.ndarray:
        points = size * self.hop
        centres = self.frequencies * points / self.sample_rate
        widths = points / (2 * np.pi * self._deviations)
        # The top bins may reach past the Nyquist frequency, into the spectrum's mirror image.
        spectrum = self._spectrum(samples, size, int(centres[-1] + _REACH * widths[-1]) // size + 1)
        folded, batch = aligned(CELL * (size + LANES)), aligned(CELL * (size + LANES))
        magnitudes = np.empty((len(places), len(centres)), np.float32)
        scratch = folded, batch
        _bands(spectrum, centres, widths, 1 / points, *plan(size)[:2], places, *scratch, magnitudes)
        return magnitudes

    def _spectrum(self, samples: np.ndarray, size: int, rounds: int) -> np.ndarray:
        """The first `rounds * size` values of a long DFT, as `(rounds, 2, size and some more)`.

        With the samples in rows of one hop, it is a DFT down the columns, a turn of each value,
        and a DFT along the rows.
        """
        rows = np.empty((-(-len(samples) // self.hop), self.hop), np.float32)
        rows[-1] = 0
        rows.ravel()[: len(samples)] = samples
        coarse, fine = _twiddles(size, self.hop)
        spectrum = aligned(rounds * 2 * (size // LANES + 1) * LANES).reshape(rounds, 2, -1)
        columns, batch = column_spectra(rows, size), aligned((self.hop + 2 * LANES) * CELL)
        _along_rows(columns, size, coarse, fine, *plan(self.hop), batch, spectrum)
        return spectrum

    @functools.cached_property
    def _deviations(self) -> np.ndarray:
        """Of each bin's window, in samples."""
        quality = 1 / (2 ** (1 / self.bins_per_octave) - 1)
        return quality * self.sample_rate / (5 * self.frequencies)

    @property
    def _margin(self) -> int:
        return math.ceil(5 * self._deviations[0] / self.hop)


@functools.lru_cache(maxsize=32)
def _twiddles(size: int, hop: int) -> tuple[np.ndarray, np.ndarray]:
    """exp(2πi · row · column / points) in two factors: for vectors of columns, and the rest."""
    rows = np.arange((size // 2 // LANES + 1) * LANES).reshape(-1, 1, LANES)
    turns = rows * (2 * np.pi / (size * hop))
    angles = [turns * columns[:, None] for columns in (np.arange(0, hop, LANES), np.arange(LANES))]
    coarse, fine = (np.stack([np.cos(each), np.sin(each)], axis=2) for each in angles)
    return coarse.astype(np.float32), fine.astype(np.float32)


@kernel
def _along_rows(
    columns: np.ndarray,
    size: int,
    coarse: np.ndarray,
    fine: np.ndarray,
    radices: np.ndarray,
    roots: np.ndarray,
    places: np.ndarray,
    batch: np.ndarray,
    spectrum: np.ndarray,
) -> None:
    """Finish the long DFT. It works on conjugates, so that the inverse transform can serve.

    The samples are real, so the later half of the rows mirrors the earlier.
    """
    hop, across, width = len(places), columns.shape[2], spectrum.shape[2]
    square = len(batch) - LANES * CELL  # room to gather rows in, before they become lanes
    for group in range(len(fine)):
        first = group * LANES
        for j in range(0, hop, LANES):
            for lane in range(LANES):
                row = min(first + lane, size - 1)
                mirrored = row >= len(columns)
                at, to = (size - row if mirrored else row) * 2 * across + j, square + lane * CELL
                store(batch, to, load(columns, at))
                store(batch, to + LANES, load(columns, at + across) * broadcast(2 * mirrored - 1))
            for part in range(0, CELL, LANES):
                transpose(batch, square + part, CELL, batch, j * CELL + part, CELL)
        for j in range(hop):
            big, small = (
                (group * coarse.shape[1] + j // LANES) * CELL,
                (first + j % LANES) * CELL,
            )
            a, b = load(coarse, big), load(coarse, big + LANES)
            c, d = load(fine, small), load(fine, small + LANES)
            cos, sin = a * c - b * d, a * d + b * c
            x, y = load(batch, j * CELL), load(batch, j * CELL + LANES)
            store(batch, j * CELL, x * cos - y * sin)
            store(batch, j * CELL + LANES, x * sin + y * cos)
        inverse_dft(batch, radices, roots)
        for turn in range(len(spectrum)):
            at, to = places[turn % hop], 2 * turn * width + first
            store(spectrum, to, load(batch, at))
            store(spectrum, to + width, broadcast(0) - load(batch, at + LANES))
            if first + LANES <= size:
                at, to = places[hop - 1 - turn % hop], 2 * turn * width + size - first - (LANES - 1)
                store(spectrum, to, flip(load(batch, at)))
                store(spectrum, to + width, flip(load(batch, at + LANES)))


@kernel
def _bands(
    spectrum: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
    gain: float,
    radices: np.ndarray,
    roots: np.ndarray,
    places: np.ndarray,
    folded: np.ndarray,
    batch: np.ndarray,
    magnitudes: np.ndarray,
) -> None:
    """Each bin's envelope, from the spectrum under its Gaussian."""
    for start in range(0, len(centres), LANES):
        some = slice(start, start + LANES)
        _fold_gaussians(spectrum, centres[some], widths[some], len(roots) // 2, gain, folded)
        _envelopes(folded, radices, roots, places, batch, start, magnitudes)


@kernel
def _fold_gaussians(
    spectrum: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
    size: int,
    gain: float,
    folded: np.ndarray,
) -> None:
    """Sum the rounds of the spectrum under each bin's Gaussian, into a real and an imaginary row.

    Folding a spectrum subsamples its signal, here to one value a hop. Computing the Gaussians is
    quicker than reading them from a table, and needs no plan.
    """
    width, row = spectrum.shape[2], size + LANES
    for at in range(0, len(folded), LANES):
        store(folded, at, broadcast(0))
    for lane in range(len(centres)):
        low = max(0, int(centres[lane] - _REACH * widths[lane]))
        high = int(centres[lane] + _REACH * widths[lane]) + 1
        slope = broadcast(1 / (8 * widths[lane]))
        for turn in range(low // size, (high - 1) // size + 1):
            start = max(0, low - turn * size) // LANES * LANES
            offsets = load(_COUNTING, 0) + broadcast(turn * size + start - centres[lane])
            for k in range(start, min(size, high - turn * size), LANES):
                # exp(-u² / 2) is exp(-u² / 64) squared five times, and that has a short series.
                x = offsets * slope
                x = minimum(x * x, broadcast(1))
                y = broadcast(1 / 2) - x * (broadcast(1 / 6) - x * broadcast(1 / 24))
                y = broadcast(1) - x * (broadcast(1) - x * y)
                for _ in range(5):
                    y = y * y
                y = y * broadcast(gain)
                at, to = 2 * turn * width + k, lane * row + k
                store(folded, to, load(folded, to) + y * load(spectrum, at))
                to += LANES * row
                store(folded, to, load(folded, to) + y * load(spectrum, at + width))
                offsets = offsets + broadcast(LANES)


@kernel
def _envelopes(
    folded: np.ndarray,
    radices: np.ndarray,
    roots: np.ndarray,
    places: np.ndarray,
    batch: np.ndarray,
    first_bin: int,
    magnitudes: np.ndarray,
) -> None:
    """Transform a batch of folded spectra, and write their magnitudes at the wanted places."""
    size, bins = len(roots) // 2, magnitudes.shape[1]
    row = size + LANES
    for k in range(0, size, LANES):
        for part in range(0, CELL, LANES):
            transpose(folded, part * row + k, row, batch, k * CELL + part, CELL)
    inverse_dft(batch, radices, roots)
    for t in range(len(places)):
        x, y = load(batch, places[t]), load(batch, places[t] + LANES)
        if first_bin + LANES <= bins:
            store(magnitudes, t * bins + first_bin, sqrt(x * x + y * y))
        else:
            store(batch, places[t], sqrt(x * x + y * y))
            for lane in range(bins - first_bin):
                magnitudes[t, first_bin + lane] = batch[places[t] + lane]
