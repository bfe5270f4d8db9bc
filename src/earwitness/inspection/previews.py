"""A few seconds of some recordings, for the players of the page."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from earwitness.audio.encode import encode
from earwitness.audio.signal import Audio
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.corpus.survey import Survey
from earwitness.runtime.cache import Arrays, cache_key, cached, content_hash, is_cached
from earwitness.runtime.errors import Failure, RecordingError
from earwitness.runtime.parallel import cached_map

_SECONDS = 6
_SAMPLE_RATE = 22050


def make_clips(survey: Survey, sets: Sequence[Sequence[int]]) -> dict[str, bytes]:
    """MP3 bytes by address. The clips of one set begin at the same point of the sound."""
    jobs = [survey.take(same) for same in sets]
    clips: dict[str, bytes] = {}
    for made, job in zip(
        cached_map(_clips, jobs, lambda job: is_cached(_key(job))), jobs, strict=True
    ):
        if not isinstance(made, Failure):
            for number, item in enumerate(job):
                clips.setdefault(address(item), made[str(number)].tobytes())
    return clips


def preview(item: Item) -> bytes | None:
    """The first sound of one recording as MP3, or None where its file has gone or changed."""
    with suppress(RecordingError):
        if is_cached(_key([item])) or content_hash(item.path) == item.content_hash:
            return _clips([item])["0"].tobytes()
    return None


def clip_seconds(item: Item) -> float:
    return min(_SECONDS, item.seconds)


def _key(same: list[Item]) -> str:
    return cache_key("clips", _SECONDS, [item.audio_hash for item in same])


def _clips(same: list[Item]) -> Arrays:
    def compute() -> Arrays:
        return {str(at): _clip(same[at], start) for at, start in enumerate(_starts(same))}

    return cached(_key(same), compute)


def _starts(items: list[Item]) -> list[float]:
    sound = items[0].measures["leading_seconds"]
    if len(items) == 1:
        return [sound]

    from earwitness.corpus.duplicates.fingerprint import FRAMES_A_SECOND, Fingerprint
    from earwitness.corpus.duplicates.landmarks import candidates

    peaks = [Fingerprint.from_bytes(each.fingerprint).peaks for each in items]
    found = candidates(peaks, [each.seconds for each in items])
    found = found[found["first"] == 0]
    start = float(np.max(found["start"] / FRAMES_A_SECOND, initial=sound))
    offsets = dict(zip(found["second"].tolist(), found["offset"] / FRAMES_A_SECOND, strict=True))
    return [start - offsets.get(at, 0) for at in range(len(items))]


def _clip(item: Item, start: float) -> np.ndarray:
    from earwitness.corpus.duplicates.alignment import windows

    start = start if start < item.seconds - 1 else 0
    width = round(min(_SECONDS, item.seconds - start) * _SAMPLE_RATE)
    stream = item.stream().resampled(_SAMPLE_RATE)
    [samples] = windows(stream, np.array([round(start * _SAMPLE_RATE)]), width)
    audio = Audio(samples / max(1, np.abs(samples).max()), _SAMPLE_RATE)
    return np.frombuffer(encode(audio, "mp3", bit_rate=40_000), np.uint8)
