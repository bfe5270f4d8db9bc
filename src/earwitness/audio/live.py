"""Audio that can be read only once, as it comes: blocks of samples, or a pipe."""

import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np

from earwitness.audio import samples
from earwitness.audio.container import UNKNOWN_RIFF_SIZE, WHITELISTS, stream_details
from earwitness.audio.packets import Progress, as_chunks, cut_short, decoded_packets
from earwitness.audio.signal import Audio, Stream, checked_rate
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.notes import Note

_USUAL_CHANNELS = 8  # a small block with more columns than this, and fewer rows, lies on its side
_CHUNK_SECONDS = 0.02
# FFmpeg would otherwise study the first seconds before it gave any of them.
_PROMPTLY = {"probesize": "32", "analyzeduration": "1"}


def stream_of_blocks(blocks: Iterable[Any], sample_rate: int | None) -> Stream:
    """Arrays at `sample_rate`, or `Audio` objects. With no rate it waits for the first block."""
    if isinstance(blocks, np.ndarray | Audio | str | bytes) or not isinstance(blocks, Iterable):
        raise UsageError(Note("streams.no_blocks", kind=type(blocks).__name__))
    rest = iter(blocks)
    if sample_rate is None:
        first = list(itertools.islice(rest, 1))
        if first and not isinstance(first[0], Audio):
            raise UsageError(Note("streams.no_rate"))
        sample_rate = first[0].sample_rate if first else samples.MIN_SAMPLE_RATE
        rest = itertools.chain(first, rest)
    rate = checked_rate(sample_rate)
    return Stream(lambda: _at_full_scale(_as_rows(rest, rate)), rate)


def open_pipe(file: io.BufferedIOBase) -> tuple[Stream, list[Note]]:
    """The audio of a container that needs no seeking, and once it has ended, what went wrong."""
    pipe, progress, warnings = _Pipe(file), Progress(), list[Note]()
    options = WHITELISTS | _PROMPTLY
    if (
        endless := pipe.is_endless_wav()
    ):  # or it would end with the size that stands for none, at 2 GB
        options |= {"ignore_length": "1"}
    try:
        container = av.open(pipe, "r", container_options=options)
        [stream, *_] = [each for each in container.streams.audio if each.codec_context]
        packets = decoded_packets(stream, progress)
        # Some formats tell their rate and channels only with the first frame.
        first = next(each for each in packets if each[1])
    except (av.FFmpegError, OSError, ValueError, StopIteration) as error:
        raise EarwitnessError(Note("streams.no_audio")) from error
    details = stream_details(stream, "standard input")
    rate, size = details.sample_rate, round(_CHUNK_SECONDS * details.sample_rate)

    def chunks() -> Iterator[np.ndarray]:
        with container:
            whole = itertools.chain([first], packets)
            pieces = as_chunks(whole, rate, details.channels, progress, (), size)
            for chunk in _at_full_scale(pieces):
                progress.samples += len(chunk)
                yield chunk
        if not endless:  # whose last packet is always short
            warnings.extend(cut_short(progress.samples / rate, details.stated_seconds, progress))
        if progress.damaged_packets:
            warnings.append(Note("audio.damaged_packets", count=progress.damaged_packets))

    return Stream(chunks, rate), warnings


class _Pipe:
    """Gives FFmpeg what has come, where a plain read would wait to fill its buffer."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file, self._head = file, file.read(8)

    def is_endless_wav(self) -> bool:
        size = int.from_bytes(self._head[4:], "little")
        return self._head.startswith(b"RIFF") and not 36 < size < UNKNOWN_RIFF_SIZE

    def read(self, size: int) -> bytes:
        given, self._head = self._head[:size], self._head[size:]
        return given or self._file.read1(size)


def _as_rows(blocks: Iterable[Any], rate: int) -> Iterator[np.ndarray]:
    """`(n, channels)`. The first block settles which axis is time, as a short one may not show."""
    channels, turned = 0, False
    for block in blocks:
        if isinstance(block, Audio) and block.sample_rate != rate:
            raise UsageError(Note("streams.other_rate", found=block.sample_rate, rate=rate))
        values = np.asarray(block.samples if isinstance(block, Audio) else block)
        raw = isinstance(block, bytearray | memoryview) and values.itemsize == 1
        if raw or values.dtype.kind not in "iuf" or values.ndim not in (1, 2):
            raise UsageError(Note("streams.no_samples", kind=type(block).__name__))
        if not values.size:
            continue
        if not channels and values.ndim == 2:
            turned = values.shape[1] > max(len(values), _USUAL_CHANNELS)
        rows = values[:, None] if values.ndim == 1 else values.T if turned else values
        channels = channels or rows.shape[1]
        if rows.shape[1] != channels or channels > samples.MAX_CHANNELS:
            raise UsageError(Note("streams.other_shape", shape=values.shape))
        yield rows


def _at_full_scale(chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Float32 copies, as a sound card uses its buffer again, with zeros for what is no number."""
    scale = 1.0
    for chunk in chunks:
        if chunk.dtype.kind == "i" and chunk.dtype.itemsize == 8:  # as in `checked_samples`
            chunk, scale = chunk.astype(np.float32), max(scale, 2.0**15)
        floats = samples.as_float(chunk)
        scale = max(scale, samples.full_scale(samples.typical_peak(floats)))
        floats = np.divide(floats, np.float32(scale), order="C")
        if (found := samples.invalid_samples(floats)) is not None:
            floats[found] = 0
        yield floats
