"""The last word on a duplicate: whether the two are the same sound once they are aligned.

Fingerprints alone would join two tunes over one drum loop, or two takes of one word.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft

from earwitness.audio.signal import Stream
from earwitness.corpus.duplicates.equaliser import is_filtered
from earwitness.corpus.duplicates.fingerprint import HOP, SAMPLE_RATE, spectrogram, weighted
from earwitness.corpus.item import Item

_WINDOWS = 32
_BINS = slice(8, 220)  # 125 to 3,400 Hz
_PIECE = SAMPLE_RATE // 16
_SAME, _SILENT = 0.8, 1e-5  # a piece's correlation, and its share of the loudest's power
SLACK = 3 * HOP  # samples by which the fingerprints' offset may be wrong


class Stretch(NamedTuple):
    """Where two items seem to hold the same audio, in seconds."""

    first: Item
    second: Item
    first_start: float
    second_start: float  # once it is brought to the first's speed
    seconds: float
    speed: float  # of the second, where the first's is 1


def is_same_sound(stretch: Stretch, needed: float) -> bool:
    """Whether the two correlate by `needed` in windows through the stretch, or do once filtered."""
    starts, width = windows_of(stretch)
    first = at_speed(stretch.first, starts[0] - SLACK, width + 2 * SLACK, 1)
    second = at_speed(stretch.second, starts[1] - SLACK, width + 2 * SLACK, stretch.speed)
    inner = np.s_[:, SLACK:-SLACK]
    if is_steady(first[inner]):
        return False
    if stretch.speed != 1:
        # That means another transfer from tape, whose wavering leaves no phase to compare.
        return _of_spectrograms(first[inner], second[inner]) >= needed
    if _of_waveforms(first[inner], second) >= needed:
        return True
    first, second = weighted(first), weighted(second)  # either may have lost a band
    return is_filtered(first, second[inner]) or is_filtered(second, first[inner])


def shared_seconds(stretch: Stretch) -> float:
    """The longest time for which two short recordings, aligned as in the stretch, are the same."""
    width = round(stretch.first.seconds * SAMPLE_RATE) // _PIECE * _PIECE
    shift = round((stretch.second_start - stretch.first_start) * SAMPLE_RATE)
    [first] = weighted(at_speed(stretch.first, np.zeros(1), width, 1))
    [second] = weighted(at_speed(stretch.second, np.array([shift - SLACK]), width + 2 * SLACK, 1))
    # Each piece has one vote on the lag, so that a loud sound beside the part cannot outvote it.
    pieces = first.reshape(-1, _PIECE)
    powers = np.vecdot(pieces, pieces)
    level = (pieces / np.sqrt(powers + _SILENT * powers.max() + 1e-30)[:, None]).ravel()
    size = scipy.fft.next_fast_len(len(second), real=True)
    spectrum = scipy.fft.rfft(second, size)
    cross = scipy.fft.irfft(spectrum * scipy.fft.rfft(level, size).conj(), 4 * size)
    lag = np.abs(cross[: 8 * SLACK]).argmax()  # in quarter samples
    others = 4 * scipy.fft.irfft(spectrum, 4 * size)[lag::4][:width].reshape(pieces.shape)

    both = np.array([powers, np.vecdot(others, others)])
    same = np.abs(np.vecdot(pieces, others)) > _SAME * np.sqrt(both.prod(axis=0, dtype=float))
    silent = (both <= _SILENT * both.max(axis=1, keepdims=True)).all(axis=0)
    places = np.flatnonzero(same)
    runs = np.cumsum(~same & ~silent)[places]
    run = max(np.split(places, np.flatnonzero(np.diff(runs)) + 1), key=len)
    if not len(run) or is_steady(pieces[run[0] : run[-1] + 1].reshape(1, -1)):
        return 0
    return float(run[-1] + 1 - run[0]) * _PIECE / SAMPLE_RATE


def windows_of(stretch: Stretch) -> tuple[np.ndarray, int]:
    """Where windows through the stretch start in each recording, and their width, in samples."""
    # Its ends are known only to a frame, and there one copy may have what the other lacks.
    length = max(round(stretch.seconds * SAMPLE_RATE) - 2 * HOP, HOP)
    count = min(_WINDOWS, max(1, round(stretch.seconds)))
    width = min(length // count, 3 * SAMPLE_RATE // 2)
    steps = np.linspace(0, length - width, count).round()  # so that one lag holds for all
    return steps + np.array(stretch[2:4])[:, None] * SAMPLE_RATE + HOP, width


def is_steady(rows: np.ndarray) -> bool:
    """Whether it is only a hum or a held chord, which matches any other of its pitch."""
    if rows.shape[1] < SAMPLE_RATE // 2:
        return False
    power = spectrogram(rows)[..., _BINS] ** 2
    levels = np.sqrt(sum(power[:, lag : power.shape[1] - 4 + lag] for lag in range(4)))
    return bool(np.linalg.norm(levels - levels.mean(axis=(0, 1))) < 0.17 * np.linalg.norm(levels))


def _of_waveforms(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation that three quarters of the windows reach at their best lag, silence aside."""
    width, size = first.shape[1], scipy.fft.next_fast_len(second.shape[1])
    first, second = weighted(first), weighted(second)
    # The envelope of the correlation ignores polarity and a filter's turn of phase.
    cross = scipy.fft.rfft(second, size) * scipy.fft.rfft(first, size).conj()
    envelope = 8 * np.abs(scipy.fft.ifft(cross, 4 * size)[:, : 8 * SLACK])  # in quarter samples
    lags = envelope.argmax(axis=1) // 4
    aligned = np.stack([row[lag : lag + width] for row, lag in zip(second, lags, strict=True)])
    norms = np.linalg.norm([first, aligned], axis=2)
    sounding = (norms >= 0.02 * norms.max(axis=1, keepdims=True)).any(axis=0)
    correlations = envelope.max(axis=1) / np.maximum(norms.prod(axis=0), 1e-30)
    return float(np.quantile(correlations[sounding], 0.25, method="lower"))


def _of_spectrograms(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of what changes in the two spectrograms."""
    pictures = [spectrogram(rows)[..., _BINS] ** 0.6 for rows in (first, second)]
    one, other = ((picture - picture.mean(axis=(0, 1))).ravel() for picture in pictures)
    return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-30))


def at_speed(item: Item, starts: np.ndarray, width: int, speed: float) -> np.ndarray:
    rate = round(SAMPLE_RATE * speed)
    starts = (starts * rate / (SAMPLE_RATE * speed)).astype(int)
    return windows(item.stream().resampled(rate), starts, width)


def windows(stream: Stream, starts: np.ndarray, width: int) -> np.ndarray:
    """Some stretches of a stream, with zeros beyond its ends. The rest of it is never held."""
    rows = np.zeros((len(starts), width), np.float32)
    position = 0
    for chunk in stream.chunks():
        for row, start in zip(rows, starts - position, strict=True):
            piece = chunk[max(start, 0) : max(start + width, 0)]
            row[max(-start, 0) :][: len(piece)] = piece
        position += len(chunk)
        if position >= starts[-1] + width:
            break
    return rows
