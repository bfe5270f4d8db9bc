"""Fourier transforms of several signals at once, one in each lane of the processor's vectors.

The spectrograms and banks need thousands of short transforms between steps that are as cheap. A
transform that compiled code can call keeps each batch in the cache from first step to last.
A batch is flat: for each sample, a vector of real parts and then one of imaginary parts.
"""

import functools
from typing import NamedTuple

import numpy as np

from earwitness.kernels.compiled import inner_kernel, kernel
from earwitness.kernels.simd import LANES, aligned, broadcast, load, store

CELL = 2 * LANES  # floats for one sample of a batch

_CACHED = 384  # samples of a batch that the first cache holds


class Plan(NamedTuple):
    radices: np.ndarray
    roots: np.ndarray  # cosine and sine of each fraction of a turn
    places: np.ndarray  # where in the batch each output starts, as they come out shuffled


def next_fast_size(least: int) -> int:
    """A size that is quick to transform. With five to an octave, few plans are ever made."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 9, 27, 81))


@functools.lru_cache(maxsize=256)
def plan(size: int) -> Plan:
    radices, rest = [], size
    for radix in (4, *range(2, size + 1)):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    roots = np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)
    places = CELL * np.arange(size, dtype=np.uint32).reshape(radices).T.ravel()
    return Plan(np.array(radices, int), roots, places)


def column_spectra(rows: np.ndarray, size: int, *, spare: int = 0) -> np.ndarray:
    """The half spectrum of each real column, with zeros appended to make `size` rows.

    The result is `(size // 2 + 1 + spare, 2, columns)`, with real parts first and zeros in the
    spare rows. Columns beyond the last may be added, and are to be ignored.
    """
    if rows.shape[1] < LANES:
        rows = np.pad(rows, ((0, 0), (0, LANES - rows.shape[1])))
    # An odd number of cache lines in a row keeps a column from crowding one set of the cache.
    width, count = 16 * (-(-rows.shape[1] // 16) | 1), size // 2 + 1
    spectra = aligned((count + spare) * 2 * width).reshape(-1, 2, width)
    spectra[count:] = 0
    _column_spectra(
        np.require(rows, np.float32, ["C", "W"]), *plan(size), aligned(size * CELL), spectra[:count]
    )
    return spectra


@kernel
def _column_spectra(
    rows: np.ndarray,
    radices: np.ndarray,
    roots: np.ndarray,
    places: np.ndarray,
    batch: np.ndarray,
    spectra: np.ndarray,
) -> None:
    """Two real signals share one complex transform, whose even and odd halves part them again."""
    columns, width, size = rows.shape[1], spectra.shape[2], len(places)
    half = broadcast(0.5)
    for start in range(0, columns, CELL):
        left, right = min(start, columns - LANES), min(start + LANES, columns - LANES)
        for t in range(len(rows)):
            store(batch, t * CELL, load(rows, t * columns + left) * half)
            store(batch, t * CELL + LANES, load(rows, t * columns + right) * half)
        for at in range(len(rows) * CELL, size * CELL, LANES):
            store(batch, at, broadcast(0))
        inverse_dft(batch, radices, roots)
        for k in range(len(spectra)):
            here, there = places[size - k if k else 0], places[k]
            a, b = load(batch, here), load(batch, here + LANES)
            c, d = load(batch, there), load(batch, there + LANES)
            store(spectra, 2 * k * width + left, a + c)
            store(spectra, (2 * k + 1) * width + left, b - d)
            store(spectra, 2 * k * width + right, b + d)
            store(spectra, (2 * k + 1) * width + right, c - a)


@kernel
def inverse_dft(batch: np.ndarray, radices: np.ndarray, roots: np.ndarray) -> None:
    """The unscaled inverse DFT, in place, by decimation in frequency."""
    size = length = len(roots) // 2
    done, spare = 0, np.empty(radices[-1] * CELL if len(radices) else 0, np.float32)
    while length > _CACHED:
        _stage(batch, 0, size, length, radices[done], roots, spare)
        length, done = length // radices[done], done + 1
    # The parts are now independent, and each is finished while it is in the cache.
    for start in range(0, size, length):
        rest = length
        for stage in range(done, len(radices)):
            _stage(batch, start, start + length, rest, radices[stage], roots, spare)
            rest //= radices[stage]


@inner_kernel
def _stage(
    batch: np.ndarray,
    start: int,
    stop: int,
    length: int,
    radix: int,
    roots: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Split each run of `length` samples into `radix` shorter problems."""
    part, repeats = length // radix, len(roots) // 2 // length
    at, gap, j = start * CELL, part * CELL, 0
    for _ in range((stop - start) // radix):
        if radix == 4:
            _radix_4(batch, at, gap, roots, j * repeats)
        elif radix == 3:
            _radix_3(batch, at, gap, roots, j * repeats)
        elif radix == 2:
            _radix_2(batch, at, gap, roots, j * repeats)
        else:
            _radix_any(batch, at, gap, roots, j * repeats, radix, spare)
        at, j = at + CELL, j + 1
        if j == part:
            at, j = at + (radix - 1) * gap, 0


@kernel(inline="always")
def _radix_2(batch: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    ar, ai = load(batch, at), load(batch, at + LANES)
    br, bi = load(batch, at + gap), load(batch, at + gap + LANES)
    store(batch, at, ar + br)
    store(batch, at + LANES, ai + bi)
    _store_twiddled(batch, at + gap, ar - br, ai - bi, roots, turn)


@kernel(inline="always")
def _radix_3(batch: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    ar, ai = load(batch, at), load(batch, at + LANES)
    br, bi = load(batch, at + gap), load(batch, at + gap + LANES)
    cr, ci = load(batch, at + 2 * gap), load(batch, at + 2 * gap + LANES)
    br, bi, cr, ci = (
        br + cr,
        bi + ci,
        (br - cr) * broadcast(0.75**0.5),
        (bi - ci) * broadcast(0.75**0.5),
    )
    store(batch, at, ar + br)
    store(batch, at + LANES, ai + bi)
    ar, ai = ar - br * broadcast(0.5), ai - bi * broadcast(0.5)
    _store_twiddled(batch, at + gap, ar - ci, ai + cr, roots, turn)
    _store_twiddled(batch, at + 2 * gap, ar + ci, ai - cr, roots, 2 * turn)


@kernel(inline="always")
def _radix_4(batch: np.ndarray, at: int, gap: int, roots: np.ndarray, turn: int) -> None:
    ar, ai = load(batch, at), load(batch, at + LANES)
    br, bi = load(batch, at + gap), load(batch, at + gap + LANES)
    cr, ci = load(batch, at + 2 * gap), load(batch, at + 2 * gap + LANES)
    dr, di = load(batch, at + 3 * gap), load(batch, at + 3 * gap + LANES)
    ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
    br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
    store(batch, at, ar + br)
    store(batch, at + LANES, ai + bi)
    _store_twiddled(batch, at + gap, cr - di, ci + dr, roots, turn)
    _store_twiddled(batch, at + 2 * gap, ar - br, ai - bi, roots, 2 * turn)
    _store_twiddled(batch, at + 3 * gap, cr + di, ci - dr, roots, 3 * turn)


@kernel(inline="always")
def _radix_any(
    batch: np.ndarray,
    at: int,
    gap: int,
    roots: np.ndarray,
    turn: int,
    radix: int,
    spare: np.ndarray,
) -> None:
    """The plain sum, for the primes that a hop or a frame step may bring."""
    slice_turn = len(roots) // radix
    for q in range(radix):
        real, imag, own = load(batch, at), load(batch, at + LANES), 0
        for p in range(1, radix):
            own += q * slice_turn
            own -= len(roots) if own >= len(roots) else 0
            cos, sin = broadcast(roots[np.uintp(own)]), broadcast(roots[np.uintp(own + 1)])
            x, y = load(batch, at + p * gap), load(batch, at + p * gap + LANES)
            real, imag = real + x * cos - y * sin, imag + x * sin + y * cos
        _store_twiddled(spare, q * CELL, real, imag, roots, q * turn)
    for q in range(radix):
        store(batch, at + q * gap, load(spare, q * CELL))
        store(batch, at + q * gap + LANES, load(spare, q * CELL + LANES))


@kernel(inline="always")
def _store_twiddled(
    batch: np.ndarray, at: int, real: np.ndarray, imag: np.ndarray, roots: np.ndarray, turn: int
) -> None:
    if turn:  # never in the last stage
        cos, sin = broadcast(roots[np.uintp(2 * turn)]), broadcast(roots[np.uintp(2 * turn + 1)])
        real, imag = real * cos - imag * sin, real * sin + imag * cos
    store(batch, at, real)
    store(batch, at + LANES, imag)
