"""The engine under both banks: subband averages of the magnitude of separable 2-D filters.

A filter is a complex spectral filter a + ib across bins, times a complex temporal filter g.
It and its mirror image in time are |g∗a + i g∗b| and |g∗a − i g∗b|, so both directions come from
the same products. Outputs are smooth, so each is computed at a few points of a subband and,
where its temporal filter is slow, at fewer frames.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.fft

from earwitness.kernels.compiled import inner_kernel, kernel
from earwitness.kernels.fourier import CELL, column_spectra, inverse_dft, plan
from earwitness.kernels.simd import (
    LANES,
    aligned,
    broadcast,
    horizontal_sum,
    load,
    sqrt,
    store,
    transpose,
    transposer,
)

# Shares of a filter's largest weight or gain.
_NEGLIGIBLE = 2e-4  # a filter ends where it has fallen to this
_ROUNDING = 1e-6  # within those ends, this is lost among float32's errors

_NEIGHBOURS = 16  # points whose filters end at the same bins
_INDICES = 4  # of the DFT, projected at once: eight running sums keep the multipliers busy
_POINT = 2 * CELL  # floats for one DFT index of a tile: vectors of Re a, Im a, Re b and Im b
_CACHED_FLOATS = 1 << 18

_transpose_indices = transposer(2 * _INDICES)


class SpectralFilter(NamedTuple):
    """A filter across bins at its points, in tiles of one vector of neighbouring points."""

    weights: np.ndarray  # (rows, points): each tile's a and then its b, a row for a bin
    spans: np.ndarray  # (tiles, 2, 3): of a and of b, the first row, first bin and number of bins
    shares: np.ndarray  # (tiles, subbands, points): each point's part in each subband's average


class TemporalFilter(NamedTuple):
    """A filter along time, as terms that sum to the spectrum of every `stride`th output.

    Folding a spectrum onto a shorter one subsamples its signal.
    """

    stride: int
    ends: np.ndarray  # for each index of the folded spectrum, where its terms end
    indices: np.ndarray  # of each term, in the input's half spectrum
    gains: np.ndarray  # (terms, 4): the matrix by which each multiplies a real and imaginary part
    tail: np.ndarray  # a folded spectrum that joins the output, times the mean of the input

    def with_tail(self, tail: np.ndarray) -> TemporalFilter:
        """Add `tail` times the input's mean to the outputs that are computed."""
        return self._replace(tail=np.fft.fft(tail.astype(np.complex64), norm="forward"))


def temporal_filter(response: np.ndarray, stride: int) -> TemporalFilter:
    """From a circular impulse response."""
    gains = scipy.fft.fft(response.astype(np.complex64), norm="forward")
    indices, sizes = circular_lags(len(gains)), np.abs(gains)
    counted = indices[sizes > _NEGLIGIBLE * sizes.max()]
    inside = (counted.min(initial=0) <= indices) & (indices <= counted.max(initial=0))
    indices, outputs = indices[inside & (sizes > _ROUNDING * sizes.max())], len(gains) // stride
    indices = indices[np.argsort(indices % outputs, kind="stable")]
    # Real signals have conjugate spectra at negative indices.
    gains, sides = gains[indices], np.where(indices < 0, -1, 1).astype(np.float32)
    return TemporalFilter(
        stride,
        np.bincount(indices % outputs, minlength=outputs).cumsum().astype(np.uint32),
        np.abs(indices).astype(np.uint32),
        np.stack([gains.real, -sides * gains.imag, gains.imag, sides * gains.real], axis=1),
        np.zeros(outputs, np.complex64),
    )


def sample_points(subbands: Sequence[slice], spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Positions in bins, at most `spacing` apart and evenly spread, and the subband of each."""
    positions = []
    for band in subbands:
        width = band.stop - band.start
        count = min(width, max(4, math.ceil(width / spacing)))
        positions.append(band.start - 0.5 + (np.arange(count) + 0.5) * width / count)
    return np.concatenate(positions), np.repeat(range(len(subbands)), list(map(len, positions)))


def spectral_filter(weights: np.ndarray, subbands: np.ndarray) -> SpectralFilter:
    """Cut a banded complex `(points, bins)` matrix into tiles that skip its empty corners."""
    largest = np.abs(weights).max()
    shares = (subbands == np.unique(subbands)[:, None]) / np.bincount(subbands)[:, None]
    spare = -len(weights) % LANES
    weights, shares = np.pad(weights, ((0, spare), (0, 0))), np.pad(shares, ((0, 0), (0, spare)))
    parts, spans, row = [], [], 0
    for start in range(0, len(weights), LANES):
        neighbours = weights[start - start % _NEIGHBOURS :][:_NEIGHBOURS]
        reach = _columns_above(neighbours, _NEGLIGIBLE * largest)
        tile = weights[start : start + LANES, reach]
        for part in tile.real, tile.imag:
            own = _columns_above(part, _ROUNDING * largest)
            parts.append(part[:, own].T)
            spans.append((row, reach.start + own.start, own.stop - own.start))
            row += own.stop - own.start
    return SpectralFilter(
        np.concatenate(parts, out=aligned(row * LANES).reshape(row, LANES)),
        np.reshape(spans, (-1, 2, 3)),
        np.ascontiguousarray(shares.reshape(len(shares), -1, LANES).swapaxes(0, 1), np.float32),
    )


def _columns_above(matrix: np.ndarray, least: float) -> slice:
    found = np.flatnonzero((np.abs(matrix) > least).any(axis=0))
    return slice(found[0], found[-1] + 1) if len(found) else slice(0, 0)


def circular_lags(size: int, origin: int = 0) -> np.ndarray:
    """0, 1, 2 ... -2, -1, with the 0 at `origin`."""
    return (np.arange(size) + (size // 2 - origin)) % size - size // 2


def stride_for(longest: float, frame_step: int) -> int:
    """`frame_step` times the largest power of two that keeps it within `longest` frames."""
    return frame_step << max(0, math.floor(math.log2(longest / frame_step)))


class Filtering:
    """One block of a spectrogram, transformed along time and ready for any number of filters."""

    def __init__(self, rows: np.ndarray, means: np.ndarray, size: int, wanted: range) -> None:
        self.size, self._wanted = size, wanted
        spectra = column_spectra(rows, size, spare=_INDICES - (size // 2 + 1) % _INDICES)
        spectra[-1, 0, : len(means)] = means  # projected along with the rest, for the tails
        self._spectra, floats = spectra.reshape(len(spectra) // _INDICES, -1), len(spectra) * _POINT
        _bins_first(self._spectra)
        self._points = aligned(max(1, _CACHED_FLOATS // floats) * floats).reshape(-1, floats)
        self._batches = aligned(2 * (size + LANES) * CELL).reshape(2, -1)

    def averages(
        self,
        spectrals: Sequence[SpectralFilter],
        temporals: Sequence[TemporalFilter],
        *,
        mirror: bool = True,
    ) -> np.ndarray:
        """`(frames, 1 or 2, temporals, spectrals, subbands)`: each filter, and its mirror image."""
        plans = [plan(self.size // temporal.stride) for temporal in temporals]
        shape = (len(spectrals), 1 + mirror, spectrals[0].shares.shape[1])
        sums = [np.zeros((*shape, len(each.places) + LANES), np.float32) for each in plans]
        for number, (weights, spans, shares) in enumerate(spectrals):
            for start in range(0, len(spans), len(self._points)):
                tiles = slice(start, start + len(self._points))
                _project(self._spectra, weights, spans[tiles], self._points)
                for temporal, (radices, roots, _), own in zip(temporals, plans, sums, strict=True):
                    _accumulate(
                        self._points,
                        *temporal[1:],
                        radices,
                        roots,
                        shares[tiles],
                        self._batches,
                        own[number],
                    )
        wanted = self._wanted
        found = np.empty((len(wanted), shape[1], len(temporals), shape[0], shape[2]), np.float32)
        for number, (temporal, own, each) in enumerate(zip(temporals, sums, plans, strict=True)):
            values = np.ascontiguousarray(own.transpose(3, 1, 0, 2)).reshape(own.shape[3], -1)
            grid = wanted.start, wanted.step, len(wanted), temporal.stride
            own = _interpolated(values, each.places // CELL, *grid)
            found[:, :, number] = own.reshape(found[:, :, number].shape)
        return found


@kernel
def _interpolated(
    values: np.ndarray, rows: np.ndarray, first: int, step: int, count: int, stride: int
) -> np.ndarray:
    """Cubic interpolation of the circular `values[rows]`, which lie `stride` frames apart."""
    found = np.empty((count, values.shape[1]), np.float32)
    size = len(rows)
    for t in range(count):
        below, rest = divmod(first + t * step, stride)
        u = rest / stride
        a, b = rows[(below - 1) % size], rows[below % size]
        c, d = rows[(below + 1) % size], rows[(below + 2) % size]
        outer, inner = u * (u - 1) / 6, (u + 1) * (2 - u) / 2
        of_a, of_d = np.float32(outer * (2 - u)), np.float32(outer * (u + 1))
        of_b, of_c = np.float32(inner * (1 - u)), np.float32(inner * u)
        for i in range(values.shape[1]):
            value = of_a * values[a, i] + of_b * values[b, i]
            found[t, i] = max(value + of_c * values[c, i] + of_d * values[d, i], np.float32(0))
    return found


@kernel
def _bins_first(spectra: np.ndarray) -> None:
    """Turn each row from `(indices, 2, bins)` to `(bins, indices, 2)`, to be read in order."""
    parts = 2 * _INDICES
    width = spectra.shape[1] // parts
    for row in spectra:
        copy = row.copy()
        for first in range(0, width, parts):
            _transpose_indices(copy, first, width, row, first * parts, parts)


@inner_kernel
def _project(
    spectra: np.ndarray, weights: np.ndarray, spans: np.ndarray, points: np.ndarray
) -> None:
    """Apply each tile's a and b at each DFT index, into its row of `points`."""
    for number, values in enumerate(spectra):
        for tile in range(len(spans)):
            for part in range(2):
                row, first = spans[tile, part, 0], spans[tile, part, 1]
                x0 = y0 = x1 = y1 = x2 = y2 = x3 = y3 = broadcast(0)
                for i in range(spans[tile, part, 2]):
                    w, at = load(weights, (row + i) * LANES), (first + i) * 2 * _INDICES
                    x0, y0 = _added(x0, y0, w, values, at)
                    x1, y1 = _added(x1, y1, w, values, at + 2)
                    x2, y2 = _added(x2, y2, w, values, at + 4)
                    x3, y3 = _added(x3, y3, w, values, at + 6)
                to = tile * points.shape[1] + number * _INDICES * _POINT + part * CELL
                for n, (x, y) in enumerate(((x0, y0), (x1, y1), (x2, y2), (x3, y3))):
                    store(points, to + n * _POINT, x)
                    store(points, to + n * _POINT + LANES, y)


@kernel(inline="always")
def _added(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, values: np.ndarray, at: int
) -> tuple[np.ndarray, np.ndarray]:
    real, imag = values[np.uintp(at)], values[np.uintp(at + 1)]
    return x + weights * broadcast(real), y + weights * broadcast(imag)


@kernel
def _accumulate(
    points: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    gains: np.ndarray,
    tail: np.ndarray,
    radices: np.ndarray,
    roots: np.ndarray,
    shares: np.ndarray,
    batches: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Filter tiles in time, and add their magnitudes to their subbands, in the DFT's order."""
    for tile in range(len(shares)):
        _fold(points[tile], ends, indices, gains, tail, batches)
        for direction in range(len(sums)):
            inverse_dft(batches[direction], radices, roots)
            _add_magnitudes(batches[direction], len(ends), shares[tile], sums[direction])


@inner_kernel
def _fold(
    points: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    gains: np.ndarray,
    tail: np.ndarray,
    batches: np.ndarray,
) -> None:
    """The folded spectra of g∗a + i g∗b and of g∗a − i g∗b."""
    mean_a, mean_b = load(points, len(points) - _POINT), load(points, len(points) - CELL)
    start, second = np.uint32(0), batches.shape[1]
    for k in range(len(ends)):
        real, imag = broadcast(tail[k].real), broadcast(tail[k].imag)
        ar, ai, br, bi = mean_a * real, mean_a * imag, mean_b * real, mean_b * imag
        for term in range(start, ends[k]):
            at = indices[term] * _POINT
            p, q = broadcast(gains[term, 0]), broadcast(gains[term, 1])
            r, s = broadcast(gains[term, 2]), broadcast(gains[term, 3])
            x, y = load(points, at), load(points, at + LANES)
            ar, ai = ar + x * p + y * q, ai + x * r + y * s
            x, y = load(points, at + CELL), load(points, at + CELL + LANES)
            br, bi = br + x * p + y * q, bi + x * r + y * s
        start = ends[k]
        store(batches, k * CELL, ar - bi)
        store(batches, k * CELL + LANES, ai + br)
        store(batches, second + k * CELL, ar + bi)
        store(batches, second + k * CELL + LANES, ai - br)


@inner_kernel
def _add_magnitudes(batch: np.ndarray, size: int, shares: np.ndarray, sums: np.ndarray) -> None:
    """Add each subband's share of the batch's magnitudes to its row of `sums`."""
    for at in range(size * CELL, (size + LANES) * CELL, LANES):
        store(batch, at, broadcast(0))
    first, stop = len(shares), 0
    for subband in range(len(shares)):
        if horizontal_sum(load(shares, subband * LANES)):
            first, stop = min(first, subband), subband + 1
    for t in range(0, size, LANES):
        for lane in range(LANES):
            at = (t + lane) * CELL
            x, y = load(batch, at), load(batch, at + LANES)
            store(batch, at, sqrt(x * x + y * y))
        transpose(batch, t * CELL, CELL, batch, t * CELL, CELL)
        for subband in range(first, stop):
            total = load(sums, subband * sums.shape[1] + t)
            for lane in range(LANES):
                share = broadcast(shares[np.uintp(subband), lane])
                total = total + load(batch, (t + lane) * CELL) * share
            store(sums, subband * sums.shape[1] + t, total)
