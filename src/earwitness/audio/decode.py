"""The one decoder: a file's first audio stream, as float32 with full scale 1."""

import functools
import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.audio import samples
from earwitness.audio.container import AudioFile, Details, stream_details
from earwitness.audio.mixing import downmix
from earwitness.audio.packets import (
    Packets,
    Progress,
    as_chunks,
    cut_short,
    decoded_packets,
    lasts_beyond,
)
from earwitness.audio.seeking import seek
from earwitness.audio.signal import Audio, Stream, checked_rate
from earwitness.runtime.checks import check_number
from earwitness.runtime.errors import RecordingError, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.progress import log, printable

DECODER_VERSION = 1  # part of cache keys: raise it when the samples change

_ROUNDING_SECONDS = 0.01  # tables round their times, so an end may lie this far past the file's


@dataclass(frozen=True)
class FileStream(Stream):
    """A stream that also knows its file's format, tags and damage."""

    details: Details


def open_stream(
    path: StrPath, *, start: float | None = None, end: float | None = None, mono: bool = True
) -> FileStream:
    """Open a file for reading in chunks, at its own sample rate. The arguments are as in `load`.

    Opening and reading both raise `RecordingError` where the file gives no audio.
    """
    return _decoder(path, start, end).stream(mono=mono)


def load(
    path: StrPath,
    *,
    start: float | None = None,
    end: float | None = None,
    sample_rate: int | None = None,
    mono: bool = True,
) -> Audio:
    """Decode a file, or a segment of it. A damaged file gives what audio it has, with a warning.

    path: an audio or video file.
    start, end: the segment in seconds, rounded to the file's samples. By default, all of the file.
    sample_rate: the rate to resample to, in Hz. By default, the file's own.
    mono: whether to mix the channels. The samples are then `(n,)`, and else `(n, channels)`.

    >>> from tempfile import TemporaryDirectory
    >>> from earwitness.audio.encode import encode
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "a.wav").write_bytes(encode(Audio(np.zeros(24000), 8000)))
    ...     load(Path(folder, "a.wav"), start=1, end=2.5, sample_rate=16000).samples.shape
    (24000,)
    """
    decoder = _decoder(path, start, end)
    rate = decoder.details.sample_rate if sample_rate is None else checked_rate(sample_rate)
    fits = samples.MAX_LOADED_SAMPLES / (rate * (1 if mono else decoder.details.channels))
    decoder.max_seconds = min(decoder.max_seconds, decoder.start + fits)
    audio = decoder.stream(mono=mono).resampled(rate).read()
    for warning in decoder.details.warnings:
        log.warning("%s: %s", printable(decoder.file.name), warning)
    return audio


def decode(content: bytes) -> Audio:
    """Decode all the channels of a file that is in memory."""
    return _Decoder(AudioFile(content, "encoded audio")).stream(mono=False).read()


def _decoder(path: StrPath, start: float | None, end: float | None) -> _Decoder:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"Expected the path of an audio file, not {type(path).__name__}.")
    start = 0 if start is None else start
    check_number("start", start, 0, 1e9)
    if end is not None:
        check_number("end", end, 0, 1e9)
        if end <= start:
            raise UsageError(f"end is {end:g}. Give a time after start, which is {start:g}.")
    file = AudioFile(Path(path).absolute(), os.fspath(path))
    return _Decoder(file, float(start), None if end is None else float(end))


class _Decoder:
    """One segment of one file: its samples from `first` up to `stop`."""

    def __init__(
        self, file: AudioFile, start: float = 0, end: float | None = None, *, keep_open: bool = True
    ) -> None:
        self.file, self.start, self.end = file, start, end
        self._whole = _whole_file(file, file.stamp()) if start or end else None
        self._unread: list[tuple[ExitStack, Any]] = []
        header = self._whole.details if self._whole else self._header(keep_open=keep_open)
        self.details: Details = replace(header, warnings=[])
        self.rate = self.details.sample_rate
        self.first, self.stop = round(self.start * self.rate), sys.maxsize
        if self.end is not None:
            self.stop = max(round(self.end * self.rate), self.first + 1)
        self.max_seconds = samples.max_seconds(self.rate, self.details.channels)

    def _header(self, *, keep_open: bool) -> Details:
        """Opening costs as much as decoding a short clip, so the first pass goes on from here."""
        with ExitStack() as stack:
            stream = stack.enter_context(self.file.opened())
            details = stream_details(stream, self.file.name)
            if keep_open:
                self._unread.append((stack.pop_all(), stream))
        return details

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        stack, stream = self._unread.pop() if self._unread else (ExitStack(), None)
        with stack:
            yield stream or stack.enter_context(self.file.opened())

    def stream(self, *, mono: bool) -> FileStream:
        def chunks() -> Iterator[np.ndarray]:
            if not mono:
                return self._chunks()
            if self.details.channels == 1:
                return (chunk[:, 0] for chunk in self._chunks())
            return downmix(self._chunks())

        # A header can lie, so only the packets themselves can have a file refused.
        if min(self.details.stated_seconds or 0, self.end or math.inf) > self.max_seconds:
            with self.file.opened() as stream:
                if lasts_beyond(stream, self.max_seconds):
                    raise self._too_long()
        return FileStream(chunks, self.rate, self.details)

    def _chunks(self) -> Iterator[np.ndarray]:
        """The segment at full scale 1, with zeros for samples that are no numbers."""
        progress, scale, zeroed = Progress(), self._full_scale, 0
        for whole in self._raw_chunks(progress, self.first, self.stop):
            if progress.samples <= self.first:
                progress.damaged_packets = 0
                continue
            before = progress.samples - len(whole)
            chunk = whole[max(self.first - before, 0) : self.stop - before]
            chunk = chunk if scale == 1 else chunk / np.float32(scale)
            if (found := samples.invalid_samples(chunk)) is not None:
                chunk = np.where(found, np.float32(0), chunk)
                zeroed += int(found.sum())
            yield chunk
            if progress.samples >= self.stop:
                break
        seconds = progress.samples / self.rate
        if seconds == 0:
            raise RecordingError(self.file.name, "it holds no audio, only a header")
        if progress.samples <= self.first:
            past = Note("audio.start_past_end", seconds=seconds, start=self.start)
            raise RecordingError(self.file.name, past)
        notes = list(self._cuts(seconds, progress)) if progress.samples < self.stop else []
        if progress.damaged_packets:
            notes.append(Note("audio.damaged_packets", count=progress.damaged_packets))
        if zeroed:
            notes.append(Note("audio.damaged_samples", count=zeroed))
        self.details.warnings[:] = notes

    def _cuts(self, seconds: float, progress: Progress) -> Iterator[Note]:
        """What is missing from a file that has ended after `seconds`."""
        yield from cut_short(seconds, self.details.stated_seconds, progress, self.file.ends_early)
        if self.end is not None and self.end > seconds + _ROUNDING_SECONDS:
            yield Note("audio.cut_short_of_segment", seconds=seconds, end=self.end)

    def _raw_chunks(self, progress: Progress, first: int, stop: int) -> Iterator[np.ndarray]:
        """Chunks from sample `first` or earlier. They break there and at `stop`."""
        for packets in self._runs(progress, first):
            breaks = first - progress.samples, stop - progress.samples
            for chunk in as_chunks(packets, self.rate, self.details.channels, progress, breaks):
                chunk = chunk[: progress.length - progress.samples]
                progress.samples += len(chunk)
                if progress.samples > self.max_seconds * self.rate:
                    raise self._too_long()
                yield chunk

    def _runs(self, progress: Progress, first: int) -> Iterator[Packets]:
        """The decoded packets, in one run or, from a chain of Ogg streams, in several."""
        with seek(self.file, self.details, first, progress) as packets:
            if packets is not None:
                yield packets
                return
        with self._opened() as stream:
            chained = stream.container.format.name == "ogg"
            yield decoded_packets(stream, progress)
        # FFmpeg gives up where a link changes the format.
        while chained and (offset := self.file.next_ogg_link(progress.position)):
            progress.position, progress.broken_off = offset, False
            try:
                with self.file.opened(skip_initial_bytes=str(offset)) as stream:
                    yield decoded_packets(stream, progress)
            except RecordingError:
                progress.damaged_packets += 1

    @functools.cached_property
    def _full_scale(self) -> float:
        """Only stored floats can be on another scale. A quiet segment would not show which."""
        if not self.details.codec.startswith("pcm_f"):
            return 1.0
        if self._whole:
            return self._whole._full_scale
        chunks = self._raw_chunks(Progress(), 0, sys.maxsize)
        return samples.full_scale(max(map(samples.typical_peak, chunks), default=0.0))

    def _too_long(self) -> RecordingError:
        hours = self.max_seconds / 3600
        return RecordingError(
            self.file.name, f"it is longer than the limit of {hours:.3g} hours; cut it into parts"
        )


@functools.lru_cache(maxsize=4096)
def _whole_file(file: AudioFile, stamp: tuple[Any, ...]) -> _Decoder:
    """Kept so that a file's segments share its header and its full scale."""
    return _Decoder(file, keep_open=False)
