"""Starting to decode in the middle of a file, on exactly the right sample.

Time stamps cannot say where that is: they are rounded or guessed, and count packets that are too
damaged to decode. So one decoding from the start builds an index. A seek then decodes a pre-roll
up to one of its points, and holds only if the samples there are the ones that the index saw.
"""

import functools
import itertools
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import numpy as np

from earwitness.audio.container import AudioFile, Details
from earwitness.audio.packets import (
    Packets,
    Progress,
    decoded_packets,
    frame_format,
    frame_samples,
    watched_items,
)
from earwitness.audio.samples import max_seconds
from earwitness.runtime.cache import Arrays, cache_key, cached
from earwitness.runtime.worker import watchdog

_VERSION = 2  # of the index
# A packet: the samples before it, its byte position, its time stamp, and a checksum of its sound.
_POINT = np.dtype([(name, np.int64) for name in ("sample", "position", "pts", "checksum")])
_SPACING_SECONDS = 0.5
_PREROLLS = (1, 4, 16)  # points to go back, in each attempt
_LEAST_SECONDS = 10  # an earlier start is not worth an index
# Codecs that forget their past. AAC-LC does too, but for the generator of the noise that it adds.
_CODECS = ("pcm_", "adpcm_", "flac", "alac", "wavpack", "tta", "mp3", "vorbis", "opus", "aac")
# In these FFmpeg would find a time by guessing, by reading up to it, or between two of our packets.
_BY_POSITION = {"mp3", "aac", "flac", "wav"}


@contextmanager
def seek(
    file: AudioFile, details: Details, sample: int, progress: Progress
) -> Iterator[Packets | None]:
    """The packets from just before `sample`, with `progress` set to there. None if it fails."""
    if sample >= _LEAST_SECONDS * details.sample_rate and details.codec.startswith(_CODECS):
        index = _index(file, file.stamp())
        points = index["points"]
        target = int(np.searchsorted(points["sample"], sample, "right")) - 1
        # Applying an MP4's edit list takes longer than decoding a segment, and the index has it.
        options = {"advanced_editlist": "0"} if "mp4" in str(index["format"]) else {}
        for preroll in (points[target - back] for back in _PREROLLS if back < target):
            with file.opened(**options) as stream:
                packets = _packets_from(stream, points[target], preroll, progress)
                if packets is not None:
                    progress.samples = int(points[target]["sample"])
                    progress.length = int(index["length"])
                    progress.damaged_packets = 0  # a pre-roll lacks what it refers back to
                    yield packets
                    return
            vars(progress).update(vars(Progress()))
    yield None


@functools.lru_cache(maxsize=64)
def _index(file: AudioFile, stamp: tuple[Any, ...]) -> Arrays:
    def build() -> Arrays:
        with file.opened() as stream:
            points, length = _points(stream)
            format = stream.container.format.name
        if format == "ogg" and points and file.next_ogg_link(points[0][1]):
            points = []  # each link of a chain has headers of its own
        return {
            "points": np.array(points, _POINT),
            "length": np.array(length),
            "format": np.array(format),
        }

    return cached(cache_key("seek index", _VERSION, av.ffmpeg_version_info, stamp), build)


def _points(stream: Any) -> tuple[list[tuple[int, ...]], int]:
    """The points of a stream, and its length in samples.

    It has none if it changes its format midway, goes on after a trimmed packet, or is edited to
    jump back. What follows any of these depends on more than a pre-roll.
    """
    codec, mp4 = stream.codec_context, "mp4" in stream.container.format.name
    if codec.codec.canonical_name == "aac" and codec.profile != "LC":
        return [], 0  # the other profiles remember more than a pre-roll
    expected, spacing = (codec.sample_rate, codec.channels), _SPACING_SECONDS * codec.sample_rate
    longest = max_seconds(*expected) * codec.sample_rate
    points: list[tuple[int, ...]] = []
    count, due, position, ended = 0, 0.0, 0, False
    for packet, frames in watched_items(decoded_packets(stream, Progress())):
        trimmed = count > spacing and (packet.is_discard or packet.has_sidedata("skip_samples"))
        spliced = packet.size and ((ended and not trimmed) or (mp4 and packet.pos < position))
        if frames and (spliced or frame_format(frames[0]) != expected):
            return [], 0
        # Packets may share a position, as on an Ogg page. Only the first can be found by it.
        if (packet.pos or 0) > position:
            position = packet.pos
            if frames and count >= due and packet.pts is not None:
                points.append((count, position, packet.pts, _checksum(codec, packet, frames)))
                due = count + spacing
        for frame in frames:
            count += frame.samples
        ended |= trimmed
        if count > longest:
            break
    return points, count


def _packets_from(
    stream: Any, point: np.void, preroll: np.void, progress: Progress
) -> Packets | None:
    packets, position = decoded_packets(stream, progress), int(point["position"])
    with watchdog():
        try:
            if stream.container.format.name in _BY_POSITION:
                stream.container.seek(int(preroll["position"]), unsupported_byte_offset=True)
            else:
                stream.container.seek(int(preroll["pts"]), stream=stream)
        except av.FFmpegError, OSError:
            return None
        packet, frames = next((each for each in packets if progress.position >= position), (0, []))
    found = frames and progress.position == position
    if not found or _checksum(stream.codec_context, packet, frames) != point["checksum"]:
        return None
    return itertools.chain([(packet, frames)], packets)


def _checksum(codec: Any, packet: Any, frames: list[Any]) -> int:
    if codec.codec.canonical_name == "aac":  # whose noise would differ
        return zlib.crc32(packet, sum(frame.samples for frame in frames))
    return zlib.crc32(b"".join(frame_samples(frame).tobytes() for frame in frames))
