"""How a model's input is cut: as in training where it is that short, and else into windows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earwitness.audio.change_points import LONGEST
from earwitness.audio.excerpts import EXCERPT_SECONDS, Excerpt, is_silent, sounding_excerpts
from earwitness.audio.mixing import downmix
from earwitness.audio.signal import Audio, Stream
from earwitness.audio.windows import Buffer, adaptive_windows, sliding_windows
from earwitness.runtime.checks import check_number

LONGEST_EXCERPT = 1.5 * EXCERPT_SECONDS

_SHORTEST, _LONGEST = 0.001, 600.0  # seconds, of a window or a hop
_NEARLY_AN_EXCERPT = 28
_USUAL_SHARE, _OUTLYING, _MARGIN = 0.98, 2, 1.25


@dataclass(frozen=True)
class Windowing:
    """By default, the excerpts of 30 s that training takes."""

    seconds: float | None = None  # of a window
    hop: float | None = None  # without one, windows end where the sound changes
    # Audio up to this long is cut as in training, unless a timeline is wanted. With
    # `LONGEST_EXCERPT`, all audio is: the model has learned from long recordings too.
    whole: float = 0

    def __post_init__(self) -> None:
        for name, value in (("window", self.seconds), ("hop", self.hop)):
            if value is not None:
                check_number(name, value, _SHORTEST, _LONGEST)
        check_number("whole", self.whole, 0, LONGEST_EXCERPT)

    @classmethod
    def learned(cls, lengths: Sequence[float], heard: Sequence[float] = ()) -> Windowing:
        """From the training recordings' seconds. A stray long one changes nothing.

        `heard` are those without the silent ends, for features that trim them.

        >>> Windowing.learned([5.0] * 20 + [600.0]), Windowing.learned([1.0, 2.0, 2.0, 6.0, 8.0])
        (Windowing(seconds=5.0, hop=None, whole=0), Windowing(seconds=2.0, hop=None, whole=10.0))
        """
        if np.median(lengths) >= _NEARLY_AN_EXCERPT:
            return cls()
        seconds = max(float(f"{np.median(heard or lengths):.2g}"), _SHORTEST)
        limit = _OUTLYING * np.quantile(lengths, _USUAL_SHARE, method="lower")
        whole = min(_MARGIN * max(each for each in lengths if each <= limit), LONGEST_EXCERPT)
        return cls(seconds, None, whole if whole > LONGEST * seconds else 0)

    def chosen(self, window: float | None, hop: float | None) -> Windowing:
        """With the user's `window` or `hop`, either of which makes the windows regular."""
        if window is None and hop is None:
            return self
        window = (self.seconds or EXCERPT_SECONDS) if window is None else window
        return Windowing(window, window if hop is None else hop)

    @property
    def for_timeline(self) -> Windowing:
        return replace(self, whole=0)

    @property
    def as_trained(self) -> float:
        """Up to how many seconds audio is cut just as in training."""
        if self.seconds is None or self.whole == LONGEST_EXCERPT:
            return math.inf
        return 0 if self.hop else max(self.whole, LONGEST * self.seconds)

    def cut(self, stream: Stream, *, mono: bool, silence: bool = False) -> Iterator[Excerpt]:
        """The pieces that have sound. With `silence`, a stream that has none gives one too.

        The stream has all its channels, since mixing them first would delay it by seconds.
        """
        buffer, rate, found = Buffer(stream), stream.sample_rate, False
        length = buffer.reach(max(1, round((self.seconds or EXCERPT_SECONDS) * rate)))
        excerpts = math.isinf(self.as_trained)
        if self.whole and not excerpts:
            excerpts = buffer.reach(int(self.whole * rate) + 1) <= self.whole * rate
        chunks = _mixed(buffer.rest()) if excerpts and mono else buffer.rest()
        for excerpt in self._pieces(Stream(lambda: chunks, rate), excerpts, mono):
            found = True
            yield excerpt
        if silence and not found and length:
            yield Excerpt(0.0, Audio.unchecked(np.zeros(length, np.float32), rate))

    def _pieces(self, stream: Stream, excerpts: bool, mono: bool) -> Iterator[Excerpt]:
        if excerpts or self.seconds is None:
            yield from sounding_excerpts(stream)
            return
        for window in (
            sliding_windows(stream, self.seconds, self.hop)
            if self.hop
            else adaptive_windows(stream, self.seconds)
        ):
            if not is_silent(audio := window.audio.to_mono() if mono else window.audio):
                yield Excerpt(window.start_seconds, audio)


def _mixed(chunks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    for first in chunks:
        every = itertools.chain([first], chunks)
        several = first.ndim == 2 and first.shape[1] > 1
        yield from downmix(every) if several else (chunk.reshape(-1) for chunk in every)
