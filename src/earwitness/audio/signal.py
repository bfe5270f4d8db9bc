"""Audio in memory, and in chunks, so that memory does not grow with a recording's length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Real

import numpy as np
import soxr

from earwitness.audio.arrays import joined
from earwitness.audio.mixing import downmix
from earwitness.audio.samples import checked_samples, format_fault
from earwitness.runtime.errors import UsageError


@dataclass(frozen=True, eq=False)
class Audio:
    """Float32 samples with full scale 1: `(n,)` for mono, else `(n, channels)`.

    samples: integers or floats of any width, as `(n,)`, `(n, channels)` or `(channels, n)`.
    sample_rate: in Hz, a whole number from 1,000 to 768,000.

    >>> audio = Audio(np.full((2, 8000), 16384, np.int16), 8000)
    >>> audio.samples.shape, float(audio.samples.max()), audio.seconds
    ((8000, 2), 0.5, 1.0)
    """

    samples: np.ndarray
    sample_rate: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "sample_rate", checked_rate(self.sample_rate))
        object.__setattr__(self, "samples", checked_samples(self.samples))

    @classmethod
    def unchecked(cls, samples: np.ndarray, sample_rate: int) -> Audio:
        """Wrap float32 rows of our own making, whose shape and scale need no guessing."""
        audio = object.__new__(cls)
        vars(audio).update(samples=samples, sample_rate=sample_rate)
        return audio

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    @property
    def channels(self) -> int:
        return 1 if self.samples.ndim == 1 else self.samples.shape[1]

    def with_samples(self, samples: np.ndarray) -> Audio:
        """Other float32 rows at the same sample rate, taken as they are."""
        return Audio.unchecked(samples, self.sample_rate)

    def to_mono(self) -> Audio:
        """Mix the channels by the rule of `audio.mixing`, as the decoder does."""
        if self.samples.ndim == 1:
            return self
        return self.with_samples(
            np.concatenate([np.zeros(0, np.float32), *downmix([self.samples])])
        )

    def resampled(self, sample_rate: int) -> Audio:
        """The same sound at `sample_rate` Hz."""
        if checked_rate(sample_rate) == self.sample_rate:
            return self
        samples = soxr.resample(self.samples, self.sample_rate, sample_rate)
        return Audio.unchecked(samples, int(sample_rate))


def checked_rate(sample_rate: object) -> int:
    """A user's sample rate as a whole number within the limits."""
    if not isinstance(sample_rate, Real) or sample_rate % 1 != 0:
        raise UsageError(
            f"The sample rate is {sample_rate!r:.40}. Give a whole number of hertz, like 22050."
        )
    rate = round(float(sample_rate))
    if fault := format_fault(rate):
        raise UsageError(f"The audio cannot be used: {fault}.")
    return rate


@dataclass(frozen=True)
class Stream:
    """Float32 chunks of any size. Each call of `chunks` starts again from the beginning."""

    chunks: Callable[[], Iterator[np.ndarray]]
    sample_rate: int

    @classmethod
    def of(cls, audio: Audio) -> Stream:
        return cls(lambda: iter([audio.samples]), audio.sample_rate)

    def resampled(self, sample_rate: int) -> Stream:
        def chunks() -> Iterator[np.ndarray]:
            count = 0
            for chunk in resampled_chunks(self.chunks(), self.sample_rate, sample_rate):
                count += len(chunk)
                yield chunk
            if not count:  # audio shorter than one new sample must not vanish
                yield from islice((chunk[:1] for chunk in self.chunks() if len(chunk)), 1)

        return self if sample_rate == self.sample_rate else Stream(chunks, sample_rate)

    def read(self) -> Audio:
        """Gather the whole stream in memory."""
        return Audio.unchecked(joined(list(self.chunks())), self.sample_rate)


def resampled_chunks(chunks: Iterable[np.ndarray], old: int, new: int) -> Iterator[np.ndarray]:
    """Bring consecutive chunks from one sample rate to another."""
    resampler = None
    for chunk in chunks:
        channels = 1 if chunk.ndim == 1 else chunk.shape[1]
        resampler = resampler or soxr.ResampleStream(old, new, channels)
        yield resampler.resample_chunk(np.ascontiguousarray(chunk))
    if resampler is not None:
        yield resampler.resample_chunk(np.ascontiguousarray(chunk[:0]), last=True)
