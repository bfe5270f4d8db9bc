"""The transforms: time scattering, scattering along frequency, and the spectrum of set a.

Time scattering is computed in the time domain, on a pyramid of half-rate copies. Each wavelet reads
the coarsest copy that still holds its band, so every filter is short, and one plan serves
recordings of every length. A *path* is a tuple of wavelets, one for each order. The audio and every
envelope are mirrored at their ends.
"""

import functools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from earwitness.features.scattering import kernels
from earwitness.features.scattering.banks import Bank, gaussian_taps
from earwitness.features.scattering.plan import (
    SCALE,
    Split,
    averaging_window,
    continuations,
    margin_for,
    plan_split,
)
from earwitness.runtime.errors import UsageError

FLOOR = np.float32(2**-20 * SCALE)  # added before every division and logarithm

_MARGIN_SIGMAS = 6.0

Path = tuple[int, ...]

_SPECTRUM_FRAMES = 4  # frames at a time, which stay in the cache
_LEAST_WEIGHT = 1e-9


class Scattering:
    """The transform with one bank an order, plus one whose low-pass averages the last order.

    Of the first bank, only the wavelets in `bands` are used.
    """

    def __init__(self, banks: tuple[Bank, ...], *, hop_level: int, bands: range) -> None:
        self.banks, self.hop_level, self.bands, self.n_bands = banks, hop_level, bands, len(bands)
        self.order, self.hop = len(banks) - 1, 2**hop_level

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Log features `(frames, paths)`, with a frame for each whole hop of `samples`."""
        averages = np.abs(self.averages(samples))
        averages[1 + self.n_bands :] /= averages[self.parents] + FLOOR
        averages += FLOOR
        return np.ascontiguousarray(np.log(averages, out=averages).T)

    def averages(self, samples: np.ndarray) -> np.ndarray:
        """The average of each path's envelope, as `(paths, frames)`."""
        if len(samples) < self.hop:
            raise UsageError(f"Scattering needs {self.hop} samples. Mirror a shorter clip first.")
        averages = np.empty((self.n_paths, len(samples) // self.hop), np.float32)
        next_rows = np.cumsum(self._counts).tolist()  # of each order from 1

        def descend(padded: np.ndarray, margin: int, split: Split, order: int) -> None:
            rows = averages[next_rows[order] : next_rows[order] + split.n_children]
            next_rows[order] += split.n_children
            filters = split.margins, split.halfband, split.pairs, split.taps, split.windows
            envelopes, bounds = kernels.split(padded, margin, *filters, rows)
            for row, margin, further in split.further:
                descend(envelopes[bounds[row] : bounds[row + 1]], margin, further, order + 1)

        root = plan_split(self.banks, self.bands, 0, self.hop_level, audio=True)
        window, reach = averaging_window(self.banks[0], 0)
        margin = margin_for(reach, root)
        padded = np.empty(averages.shape[1] * self.hop + 2 * margin, np.float32)
        padded[margin:-margin] = samples[: len(padded) - 2 * margin]
        kernels.mirror(padded, margin)
        kernels.average(padded, margin - reach, self.hop, window, averages[0])
        descend(padded, margin, root, 0)
        return averages

    @functools.cached_property
    def paths(self) -> list[Path]:
        """The path of each column: by order, then by wavelets."""
        paths: list[Path] = [(), *((j,) for j in self.bands)]
        for order, following in enumerate(self._following, start=1):
            paths += [(*p, j) for p in paths if len(p) == order for j in following[p[-1]]]
        return paths

    @property
    def n_paths(self) -> int:
        return sum(self._counts)

    @functools.cached_property
    def parents(self) -> np.ndarray:
        """For each path of order 2 and up, the place of the path that it continues."""
        rows = {path: row for row, path in enumerate(self.paths)}
        return np.array([rows[path[:-1]] for path in self.paths if len(path) > 1], np.intp)

    @property
    def margin(self) -> int:
        """Samples, in whole hops, after which the slowest path's filters have died away."""
        sigmas = [*(bank.sigmas[-1] for bank in self.banks[:-1]), self.banks[-1].lowpass_sigma]
        duration = math.hypot(*(1 / (2 * math.pi * sigma) for sigma in sigmas))
        return math.ceil(_MARGIN_SIGMAS * duration / self.hop) * self.hop

    @functools.cached_property
    def _following(self) -> list[list[range]]:
        """For each order but the last, the wavelets that continue each of its own."""
        return [
            [continuations(self.banks[order:], j) for j in range(len(self.banks[order]))]
            for order in range(self.order - 1)
        ]

    @functools.cached_property
    def _counts(self) -> list[int]:
        """The paths of each order, counted without listing what may be millions."""
        ending_in = np.bincount(self.bands)
        counts = [1, self.n_bands]
        for bank, following in zip(self.banks[1:], self._following, strict=False):
            longer = np.zeros(len(bank), int)
            for count, wavelets in zip(ending_in, following, strict=False):
                longer[wavelets.start : wavelets.stop] += count
            ending_in = longer
            counts.append(int(longer.sum()))
        return counts


@dataclass(frozen=True)
class Column:
    path: Path
    scale: float = np.nan  # the centre of its wavelet along frequency, in cycles a band


class AcrossFrequency:
    """Adds to each order's log features the moduli of their wavelet transform along frequency."""

    def __init__(self, paths: list[Path], *, octaves: int) -> None:
        # A group is the paths that differ only in their first wavelet.
        groups: dict[int, dict[Path, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, path in enumerate(paths):
            groups[len(path)][path[1:]].append(index)
        longest = len(groups[1][()])
        bank = Bank(1, octaves, True, max(2 << octaves, 2 << (longest - 1).bit_length()))

        self.columns: list[Column] = []
        self._parts: list[tuple[list[int], np.ndarray | None]] = []
        for order, by_rest in groups.items():
            ordered = [by_rest[rest] for rest in sorted(by_rest)]
            for group in ordered:
                self.columns += [Column(paths[index]) for index in group]
                self._parts.append((group, None))
            for group in ordered if order else ():
                for q, scale in enumerate(bank.centres):
                    self.columns += [Column(paths[index], scale) for index in group[:: 2**q]]
                self._parts.append((group, _matrix(bank, len(group))))

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        parts = [
            frames[:, group]
            if matrix is None
            else np.abs((frames[:, group] @ matrix).view(np.complex64))
            for group, matrix in self._parts
        ]
        return np.concatenate(parts, axis=1)


@functools.lru_cache(maxsize=64)
def _matrix(bank: Bank, n_bands: int) -> np.ndarray:
    """Mirroring, filtering and subsampling as one product, with real and imaginary columns."""
    size = bank.n_bins
    places = np.arange(size)
    places[n_bands + (size - n_bands) // 2 :] -= size
    places %= 2 * n_bands
    spectra = np.fft.fft(np.eye(n_bands)[:, np.minimum(places, 2 * n_bands - 1 - places)])
    outputs = [
        np.fft.ifft(spectra * bank.response(q, np.arange(size) / size))[:, : n_bands : 2**q]
        * 2 ** (q / 2)
        for q in range(len(bank))
    ]
    return np.ascontiguousarray(np.hstack(outputs), np.complex64).view(np.float32)


class BandSpectrum:
    """Log magnitudes in the first `n_bands` of `bank`, under the low-pass of `window_bank`.

    It is the mel-like spectrum of set a: windowed Fourier magnitudes, weighted by the wavelets.
    """

    def __init__(self, bank: Bank, window_bank: Bank, *, hop: int, n_bands: int) -> None:
        self.hop, self.margin = hop, 4 * hop
        half = np.zeros(self.margin + 1, np.float32)
        taps = gaussian_taps(window_bank.lowpass_sigma, 8)[: len(half)]
        half[: len(taps)] = taps
        self._window = np.concatenate([half[:0:-1], half[:-1]])

        # An octave of bands at a time, on the bins that it covers.
        grid = np.fft.rfftfreq(len(self._window))
        self._weights = []
        for start in range(0, n_bands, bank.per_octave):
            near = grid <= bank.centres[start] + 7 * bank.sigmas[start]
            bands = range(start, min(start + bank.per_octave, n_bands))
            weights = np.array([np.abs(bank.response(j, grid[near])) for j in bands])
            twins = (grid[near] > 0) & (grid[near] < 0.5)  # bins that stand for two frequencies
            weights += twins * np.array([np.abs(bank.response(j, -grid[near])) for j in bands])
            weights[weights < _LEAST_WEIGHT] = 0
            self._weights.append(weights.T.astype(np.float32))

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """`(frames, bands)`, with a frame for each whole hop of `samples`."""
        from earwitness.audio.spectrum import stft_batches  # only set a needs SciPy

        count = len(samples) // self.hop
        padded = np.pad(samples[: count * self.hop], self.margin, mode="symmetric")
        batches = []
        for spectra in stft_batches(padded[:-1], self._window, self.hop, frames=_SPECTRUM_FRAMES):
            magnitudes = np.abs(spectra)
            batches.append(np.hstack([magnitudes[:, : len(w)] @ w for w in self._weights]))
        return np.log(np.concatenate(batches) + FLOOR)
