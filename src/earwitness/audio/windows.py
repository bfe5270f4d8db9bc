"""Cutting a stream into windows, each as soon as it can be known, wherever the chunks fall."""

import itertools
from collections.abc import Iterator

import numpy as np

from earwitness.audio.arrays import joined
from earwitness.audio.change_points import LONGEST, LOOKAHEAD, best_cut
from earwitness.audio.excerpts import Excerpt
from earwitness.audio.signal import Audio, Stream

_NEGLIGIBLE = 0.02  # of a window: an end this short, such as a codec's padding, gets none


class Buffer:
    """The part of a stream that is still needed. Places count samples from the stream's start."""

    def __init__(self, stream: Stream) -> None:
        self._chunks, self._rate = stream.chunks(), stream.sample_rate
        self._held: list[np.ndarray] = []
        self._start = self._stop = 0

    def reach(self, stop: int) -> int:
        """Read up to `stop` and return that, or else where the stream ends."""
        while self._stop < stop and (chunk := next(self._chunks, None)) is not None:
            self._held.append(chunk)
            self._stop += len(chunk)
        return min(self._stop, stop)

    def excerpt(self, start: int, stop: int) -> Excerpt:
        """Samples that have been reached. Those before `start` are let go."""
        rows = joined(self._held)[start - self._start :]
        self._held, self._start = [rows], start
        return Excerpt(start / self._rate, Audio.unchecked(rows[: stop - start], self._rate))

    def rest(self) -> Iterator[np.ndarray]:
        """All that has not been let go, read or not."""
        return itertools.chain(self._held, self._chunks)


def sliding_windows(stream: Stream, seconds: float, hop: float) -> Iterator[Excerpt]:
    """A window every `hop` seconds. The last moves back to end with the stream, so it is whole.

    >>> stream = Stream.of(Audio(np.zeros(7000), 1000))
    >>> [each.start_seconds for each in sliding_windows(stream, 3, 3)]
    [0.0, 3.0, 4.0]
    """
    buffer, size, covered = Buffer(stream), max(1, round(seconds * stream.sample_rate)), 0
    for number in itertools.count():
        start = round(number * hop * stream.sample_rate)
        if (stop := buffer.reach(start + size)) < start + size:
            break
        yield buffer.excerpt(start, stop)
        covered = stop
    if stop > max(start, covered + _NEGLIGIBLE * size if covered else 0):
        yield buffer.excerpt(max(0, stop - size), stop)


def adaptive_windows(stream: Stream, seconds: float) -> Iterator[Excerpt]:
    """Consecutive windows of about `seconds`, which end where the sound changes."""
    buffer, usual, start = Buffer(stream), max(1, round(seconds * stream.sample_rate)), 0
    horizon = round((LONGEST + LOOKAHEAD) * usual)
    while (stop := buffer.reach(start + horizon)) > start:
        if stop - start > LONGEST * usual:
            stop = start + best_cut(buffer.excerpt(start, stop).audio.to_mono().samples, usual)
        yield buffer.excerpt(start, stop)
        start = stop
