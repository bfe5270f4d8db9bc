"""From FFmpeg's packets to float32 chunks, going on past damage and changes of format."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import av
import numpy as np

from earwitness.audio.mixing import downmix
from earwitness.audio.samples import as_float, format_fault
from earwitness.audio.signal import resampled_chunks
from earwitness.runtime.notes import Note
from earwitness.runtime.worker import watchdog

Packets = Iterator[tuple[Any, list[Any]]]  # each with its decoded frames

_CHUNK = 1 << 17  # FFmpeg's queue slows down as it grows, and each chunk has a cost of its own


@dataclass
class Progress:
    """How far one pass over a file has come, and what has gone wrong in it."""

    samples: int = 0
    length: int = sys.maxsize  # where known: after a seek, FFmpeg may not trim the last packet
    position: int = 0  # of the last packet, in bytes
    damaged_packets: int = 0
    broken_off: bool = False  # whether the last packet was broken


def decoded_packets(stream: Any, progress: Progress) -> Packets:
    """Each packet with its frames, of which a damaged one has none."""
    decode = stream.codec_context.decode
    mp4 = "mp4" in stream.container.format.name
    for packet in _packets(stream, progress):
        # Only some versions of FFmpeg trim an MP4's last packet. A bare copy is whole in all.
        trimmed = mp4 and (packet.pts or 0) > 0 and packet.has_sidedata("skip_samples")
        try:
            frames = decode(av.Packet(bytes(packet)) if trimmed else packet)
            broken = packet.is_corrupt
        except av.FFmpegError:
            frames, broken = [], True
        # A broken last packet means a cut. It counts as damage only once sound follows it.
        if broken or packet.size:
            progress.damaged_packets += progress.broken_off
            progress.broken_off = broken
        yield packet, frames


def as_chunks(
    packets: Packets,
    sample_rate: int,
    channels: int,
    progress: Progress,
    breaks: Iterable[int],
    size: int = _CHUNK,
) -> Iterator[np.ndarray]:
    """Yield `(n, channels)` samples at `sample_rate`, whatever the stream changes to midway.

    A chunk ends after each of `breaks` samples, and no packet beyond it is decoded until asked for.
    """
    gathered = _watched(_gathered(packets, breaks, size))
    for (rate, count), run in itertools.groupby(gathered, frame_format):
        if format_fault(rate, count):
            progress.damaged_packets += 1
            continue
        chunks: Iterable[np.ndarray] = map(frame_samples, run)
        if count != channels:
            chunks = (np.repeat(mono[:, None], channels, axis=1) for mono in downmix(chunks))
        yield from chunks if rate == sample_rate else resampled_chunks(chunks, rate, sample_rate)


def cut_short(
    seconds: float, stated: float | None, progress: Progress, ends_early: Callable[[], bool] = bool
) -> Iterator[Note]:
    """A note, if audio that has ended after `seconds` should have gone on."""
    whole = stated and seconds > stated - 0.001  # then a broken last packet is a stray tag
    # Encoders pad and round, so a little may be missing from a sound file.
    if stated and seconds < 0.98 * stated - 0.15:
        yield Note("audio.cut_short_of_header", seconds=seconds, stated=stated)
    elif (progress.broken_off and not whole) or ends_early():
        yield Note("audio.cut_short", seconds=seconds)


def lasts_beyond(stream: Any, seconds: float) -> bool:
    """Whether the packets add up to more than `seconds`. Much quicker than decoding them."""
    left = seconds / float(stream.time_base)
    durations = watched_items(packet.duration or 0 for packet in _packets(stream, Progress()))
    return any(total > left for total in itertools.accumulate(durations))


def watched_items(items: Iterator[Any]) -> Iterator[Any]:
    """Take many quick steps under the watchdog, which is too slow to set for each."""
    batches = iter(lambda: list(itertools.islice(items, 256)), [])
    return itertools.chain.from_iterable(_watched(batches))


def _packets(stream: Any, progress: Progress) -> Iterator[Any]:
    try:
        for packet in stream.container.demux(stream):
            progress.position = packet.pos or progress.position
            yield packet
    except av.FFmpegError, OSError, IndexError:  # the last: a stream that the header left out
        progress.broken_off = True


def _gathered(packets: Packets, breaks: Iterable[int], size: int) -> Iterator[Any]:
    """Join small frames inside FFmpeg, as turning each into an array costs more than decoding."""
    queue, count, ahead = av.AudioFifo(), 0, [each for each in breaks if each > 0]
    for _, frames in packets:
        for frame in frames:
            frame.pts = None
            try:
                queue.write(frame)
            except ValueError:  # the format has changed
                if queue.samples:
                    yield queue.read()
                queue, ahead = av.AudioFifo(), []
                queue.write(frame)
            count += frame.samples
            while ahead and count >= ahead[0]:
                yield queue.read(queue.samples - (count - ahead.pop(0)))
            if queue.samples >= size:
                yield queue.read()
    if queue.samples:
        yield queue.read()


def _watched(steps: Iterator[Any]) -> Iterator[Any]:
    """Take each step under the watchdog, which must not run while the caller works."""
    while True:
        with watchdog():
            step = next(steps, None)
        if step is None:
            return
        yield step


def frame_format(frame: Any) -> tuple[int, int]:
    return frame.sample_rate, frame.layout.nb_channels


def frame_samples(frame: Any) -> np.ndarray:
    """Float32 `(n, channels)`."""
    if frame.format.name == "s64":  # which PyAV cannot make an array of
        count = frame.samples * frame.layout.nb_channels
        return as_float(np.frombuffer(frame.planes[0], np.int64, count)).reshape(frame.samples, -1)
    values = as_float(frame.to_ndarray())
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
