"""Opening a file with FFmpeg, such that it can reach nothing but that file."""

import io
import os
import string
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG
from typing import Any, BinaryIO

import av

from earwitness.audio.samples import format_fault
from earwitness.runtime.errors import RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.worker import watchdog

# Containers that hold their own audio. Playlists, scripts and stream descriptions are not here.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,ircam,loas,matroska,mlp,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,rm,shn,sox,tak,truehd,tta,voc,w64,"
    "wav,wv,xwma"
)
WHITELISTS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# For these FFmpeg guesses the length from the first frames' bit rate.
_GUESSED_LENGTH = {"aac", "ac3", "amr", "dts", "eac3", "loas", "mp3", "mpeg", "mpegts"}
_SEARCHED_BYTES, _DTS_FRAME_BYTES = 1 << 19, 4096
UNKNOWN_RIFF_SIZE = 0x7FFF0000  # programs that write to a pipe put this or more
_DTS_SYNCS = tuple(map(bytes.fromhex, ["7ffe8001", "fe7f0180", "1fffe800", "ff1f00e8"]))
_LEAST_OUTGROWTH = 1 << 14  # bytes
_LARGEST_OGG_PAGE = 65_307
_START_OF_OGG = b"OggS\0\2" + bytes(8)
_END_OF_OGG = 4
# PyAV gives each byte that is not UTF-8 as a surrogate. Latin-1 is what old tags should hold, and
# it has a character for every byte, so tags in other encodings stay distinct.
_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(128, 256)}


@dataclass(frozen=True)
class Details:
    """What a file says of itself, and what reading it has shown."""

    codec: str
    bit_rate: int | None
    sample_rate: int
    channels: int
    stated_seconds: float | None  # headers lie, so nothing is sized by this
    artist: str | None
    title: str | None
    warnings: list[Note] = field(default_factory=list)  # complete once it is read to its end


@dataclass(frozen=True)
class AudioFile:
    """A file on disk or in memory, and its `name` for errors."""

    source: Path | bytes
    name: str

    @contextmanager
    def opened(self, **options: str) -> Iterator[Any]:
        """The audio stream. FFmpeg gets an open file, and may open no other."""
        with ExitStack() as stack:
            file = stack.enter_context(self._binary())
            if _is_plain_wav(file):
                options |= {"max_probe_packets": "1"}
            if _outgrew_header(file):
                options |= {"ignore_length": "1"}
            try:
                with watchdog():
                    container = av.open(file, "r", container_options=options | WHITELISTS)
            except (av.FFmpegError, OSError, ValueError) as error:
                raise RecordingError(
                    self.name, "it holds no audio in a known format, or its header is damaged"
                ) from error
            stack.enter_context(container)
            decodable = [stream for stream in container.streams.audio if stream.codec_context]
            if not decodable:
                raise RecordingError(self.name, "it holds no audio stream that can be decoded")
            yield decodable[0]

    def details(self) -> Details:
        with self.opened() as stream:
            return stream_details(stream, self.name)

    def stamp(self) -> tuple[Any, ...]:
        """What tells this state of a file on disk from any other."""
        with self._binary() as file:
            status = os.fstat(file.fileno())
        return str(self.source), status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def ends_early(self) -> bool:
        """Whether a WAV or Ogg file lacks its end. FFmpeg takes their length from what is there."""
        with self._binary() as file:
            head, size = file.read(8), file.seek(0, io.SEEK_END)
            if head.startswith(b"RIFF"):
                return size < int.from_bytes(head[4:], "little") < UNKNOWN_RIFF_SIZE
            if head.startswith(b"OggS"):
                file.seek(max(0, size - _LARGEST_OGG_PAGE))
                last_page = file.read().rpartition(b"OggS\0")[2]
                return not last_page or not last_page[0] & _END_OF_OGG
        return False

    def next_ogg_link(self, after: int) -> int | None:
        """Where the next of several chained Ogg streams starts, if one does."""
        with self._binary() as file:
            for start in range(after + 1, file.seek(0, io.SEEK_END), _LARGEST_OGG_PAGE):
                file.seek(start)
                found = file.read(_LARGEST_OGG_PAGE + len(_START_OF_OGG)).find(_START_OF_OGG)
                if found >= 0:
                    return start + found
        return None

    def _binary(self) -> BinaryIO:
        if isinstance(self.source, bytes):
            return io.BytesIO(self.source)
        try:
            status = self.source.stat()
            if not S_ISREG(status.st_mode):  # opening a pipe would wait for ever
                raise RecordingError(self.name, "it is not a regular file")
            if status.st_size == 0:
                raise RecordingError(self.name, "it is empty")
            return self.source.open("rb")
        except OSError as error:
            raise RecordingError(self.name, f"it cannot be read ({error.strerror})") from error
        except ValueError as error:
            raise RecordingError(self.name, "it is not a possible file name") from error


def _is_plain_wav(file: BinaryIO) -> bool:
    """Whether it is a WAV file that hides no DTS stream in its samples, as a surround CD does.

    FFmpeg's own search for one takes ten times as long as decoding a short clip.
    """
    wav = file.read(12)[8:] == b"WAVE"
    searched = file.read(_SEARCHED_BYTES) if wav else b""
    file.seek(0)
    # Past the header and any silence, two frames are enough.
    sound = searched[_DTS_FRAME_BYTES:].lstrip(b"\0")[: 2 * _DTS_FRAME_BYTES]
    return wav and not any(sync in sound for sync in _DTS_SYNCS)


def _outgrew_header(file: BinaryIO) -> bool:
    """Whether a WAV file goes on long past its stated size, as when the recorder crashed."""
    head = file.read(12)
    stated = 8 + int.from_bytes(head[4:8], "little")
    outgrew = False
    if head[:4] + head[8:] == b"RIFFWAVE" and file.seek(0, 2) > 1.1 * stated + _LEAST_OUTGROWTH:
        file.seek(stated)
        outgrew = not file.read(3).isalnum()  # a tag or another chunk begins with its name
    file.seek(0)
    return outgrew


def stream_details(stream: Any, name: str) -> Details:
    """Read the header, and refuse a format that is past the limits."""
    codec, container = stream.codec_context, stream.container
    if not codec.sample_rate or not codec.channels:
        raise RecordingError(name, "it holds no audio that can be decoded")
    if fault := format_fault(codec.sample_rate, codec.channels):
        raise RecordingError(name, fault)
    tags = {
        key.lower(): text.translate(_AS_LATIN_1).strip(string.whitespace)
        for key, text in (*stream.metadata.items(), *container.metadata.items())
    }
    return Details(
        codec=codec.codec.canonical_name,
        bit_rate=codec.bit_rate
        or (None if container.streams.video else container.bit_rate)
        or None,
        sample_rate=codec.sample_rate,
        channels=codec.channels,
        stated_seconds=_stated_seconds(stream),
        artist=tags.get("artist") or tags.get("author") or tags.get("album_artist") or None,
        title=tags.get("title") or None,
    )


def _stated_seconds(stream: Any) -> float | None:
    container = stream.container
    # An MP3 that states its encoder's delay has the header that also counts its frames.
    counted = container.format.name == "mp3" and stream.start_time
    if container.format.name in _GUESSED_LENGTH and not counted:
        return None
    if stream.duration:
        return float(stream.duration * stream.time_base)
    alone = len(container.streams) == 1
    return container.duration / av.time_base if container.duration and alone else None
