"""Cutting a recording into the excerpts that models work on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from earwitness.audio.arrays import blocks
from earwitness.audio.signal import Audio, Stream

EXCERPT_SECONDS = 30

_WINDOW_SECONDS = 0.05
_LEAST_SOUND_SECONDS = 0.25
_UNDER_PEAK, _NOISE_FLOOR = 1e-3, 1e-4  # a window that swings by less than either is silent


@dataclass(frozen=True)
class Excerpt:
    start_seconds: float
    audio: Audio

    @property
    def span(self) -> tuple[float, float]:
        return self.start_seconds, self.start_seconds + self.audio.seconds


def all_excerpts(stream: Stream) -> Iterator[Excerpt]:
    """Consecutive excerpts of 30 s. A remainder of up to 15 s joins the last one."""
    for block in blocks(stream.chunks(), EXCERPT_SECONDS * stream.sample_rate):
        audio = Audio.unchecked(block.rows, stream.sample_rate)
        yield Excerpt(block.start / stream.sample_rate, audio)


def sounding_excerpts(stream: Stream) -> Iterator[Excerpt]:
    """The excerpts with sound. One with a mere trace serves only where none has more."""
    fallback, found = None, False
    for excerpt in all_excerpts(stream):
        if is_silent(excerpt.audio):
            continue
        if sounding_seconds(excerpt.audio) >= _LEAST_SOUND_SECONDS:
            fallback, found = None, True
            yield excerpt
        elif not found:
            fallback = fallback or excerpt
    if fallback is not None:
        yield fallback


def spread_excerpts(stream: Stream, *, seconds: float, count: int) -> Iterator[Excerpt]:
    """At most `count` excerpts, evenly spread over a recording that lasts `seconds`.

    A silent one gives way to the next with sound, or at the end to the last that had any.
    """
    total = max(1, math.ceil(seconds / EXCERPT_SECONDS - 0.5))
    wanted = sorted({int((turn + 0.5) * total / count) for turn in range(count)})
    passed_over = None
    for excerpt in sounding_excerpts(stream):
        if round(excerpt.start_seconds / EXCERPT_SECONDS) < wanted[0]:
            passed_over = excerpt
            continue
        yield excerpt
        wanted, passed_over = wanted[1:], None
        if not wanted:
            return
    if passed_over is not None:
        yield passed_over


def sounding_seconds(audio: Audio) -> float:
    """How long there is sound, which is an excerpt's weight in its recording. It is never 0."""
    step = max(2, round(_WINDOW_SECONDS * audio.sample_rate))
    windows = audio.samples[: len(audio.samples) // step * step].reshape(-1, step * audio.channels)
    swings = np.ptp(windows, axis=1)
    loud = np.count_nonzero(swings > max(_UNDER_PEAK * swings.max(initial=0), _NOISE_FLOOR))
    return loud * step / audio.sample_rate + 1e-3 * audio.seconds


def is_silent(audio: Audio) -> bool:
    """Whether nothing moves: all zeros, or a constant offset."""
    samples = audio.samples
    return not any((rows != samples[:1]).any() for rows in (samples[::1024], samples))
