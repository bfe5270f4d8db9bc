"""Filter design: which copy of a signal each wavelet reads, with what taps, and at what rate.

A signal at *level* n has one sample for every 2**n of the input. `banks` starts with the bank that
splits the signal, and ends with one that only gives the last order its low-pass.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earwitness.features.scattering.banks import Bank, gaussian_taps
from earwitness.features.scattering.kernels import PAIR, SLACK

SCALE = 2**6.5  # ScatNet's averages are this many times the plain ones


class _Precision(NamedTuple):
    time_sigmas: float  # how much of a wavelet's length is kept
    band_sigmas: float  # how much of its band must lie in the flat part of the copy that it reads
    halfband_taps: int
    kaiser_beta: float


# A band of audio can lie 120 dB under its neighbours. The bands of an envelope lie far closer.
_FOR_AUDIO = _Precision(4.9, 6.0, 10, 12.5)
_FOR_ENVELOPES = _Precision(3.9, 2.0, 6, 6.5)
_FLAT_UP_TO = 1 / 3  # cycles a sample, in a half-rate copy
_WINDOW_SIGMAS = 5.0


@dataclass(frozen=True, eq=False)
class Split:
    """How one signal is split: the arguments of `kernels.split`, and its children's splits."""

    margins: np.ndarray
    halfband: np.ndarray
    pairs: np.ndarray
    taps: np.ndarray
    windows: np.ndarray
    n_children: int
    further: list[tuple[int, int, Split]]  # a child's row, its margin, and its own split


def continuations(banks: tuple[Bank, ...], j: int) -> range:
    """The wavelets of the next bank that follow wavelet `j`: those centred within its bandwidth."""
    if len(banks) < 3:
        return range(0)
    return range(int((banks[1].centres >= banks[0].bandwidths[j]).sum()), len(banks[1]))


@functools.lru_cache(maxsize=1024)
def plan_split(
    banks: tuple[Bank, ...], wavelets: range, level: int, hop_level: int, *, audio: bool = False
) -> Split:
    """Plan the split of audio, or of an envelope at `level`, and all the splits below it."""
    bank, precision = banks[0], _FOR_AUDIO if audio else _FOR_ENVELOPES
    halfband = _halfband(precision)

    def written_at(j: int) -> int:
        return max(level, min(round(-math.log2(bank.bandwidths[j])) - 2, hop_level))

    def read_at(j: int) -> int:
        top = bank.centres[j] + precision.band_sigmas * bank.sigmas[j]
        return max(level, min(math.floor(math.log2(_FLAT_UP_TO / top)), written_at(j)))

    runs = [tuple(run) for _, run in itertools.groupby(wavelets, written_at)]
    records, taps, windows, further = [], [], [], []
    margins = np.zeros(read_at(wavelets[-1]) - level + 1, np.int64)
    for pair in (run[start : start + 2] for run in runs for start in range(0, len(run), 2)):
        source, own = read_at(pair[0]), written_at(pair[0])
        taps.append(_pair_taps(bank, pair, source, precision))
        window, reach = averaging_window(banks[1], own)
        windows.append(window)
        below = {
            j - wavelets.start: plan_split(banks[1:], following, own, hop_level)
            for j in pair
            if (following := continuations(banks, j))
        }
        margin = margin_for(reach, *below.values())
        further += [(row, margin, split) for row, split in below.items()]
        depth, first = source - level, pair[0] - wavelets.start
        margins[depth] = max(margins[depth], len(taps[-1]) + 2 ** (own - source))
        filtering = (depth, own - level, *_last_span(taps), first, first + len(pair))
        records.append((*filtering, margin, *_last_span(windows), reach))
    for depth in reversed(range(len(margins) - 1)):
        margins[depth] = max(margins[depth], 2 * (margins[depth + 1] + len(halfband)))
    arrays = np.array(records, PAIR), np.concatenate(taps), np.concatenate(windows)
    return Split(margins, halfband, *arrays, len(wavelets), further)


def margin_for(window_reach: int, *splits: Split) -> int:
    """How many mirrored samples a signal needs, to be averaged and to be split."""
    return SLACK + max([window_reach, *(int(split.margins[0]) for split in splits)])


@functools.lru_cache(maxsize=256)
def averaging_window(bank: Bank, level: int) -> tuple[np.ndarray, int]:
    """The bank's whole low-pass as `kernels.average` takes it, and the place of its middle."""
    half = SCALE * gaussian_taps(bank.lowpass_sigma * 2**level, _WINDOW_SIGMAS)
    filling = np.zeros((1 - 2 * len(half)) % SLACK)
    return np.concatenate([half[:0:-1], half, filling], dtype=np.float32), len(half) - 1


def _last_span(parts: list[np.ndarray]) -> tuple[int, int]:
    stop = sum(map(len, parts))
    return stop - len(parts[-1]), stop


@functools.lru_cache(maxsize=1024)
def _pair_taps(bank: Bank, pair: tuple[int, ...], level: int, precision: _Precision) -> np.ndarray:
    halves = [bank.taps(j, level, precision.time_sigmas) for j in pair]
    taps = np.zeros((len(halves[-1]), 2), np.complex64)
    for column, half in enumerate(halves):
        taps[: len(half), column] = half
    taps[0] /= 2  # the kernel meets the middle sample from both sides
    return taps.view(np.float32)


@functools.cache
def _halfband(precision: _Precision) -> np.ndarray:
    """The odd taps on one side of a low-pass at half the band. The even ones are zero."""
    count = 2 * precision.halfband_taps
    window = np.kaiser(2 * count + 1, precision.kaiser_beta)[count + 1 :: 2]
    taps = np.sinc(np.arange(1, count, 2) / 2) * window
    return (taps / (4 * taps.sum())).astype(np.float32)
