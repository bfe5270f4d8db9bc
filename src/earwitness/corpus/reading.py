"""Reading each item once, for all that is ever asked about it apart from its features."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.audio.decode import DECODER_VERSION
from earwitness.audio.signal import Stream
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.runtime.cache import (
    Arrays,
    cache_key,
    cached,
    content_hash,
    fetch,
    is_cached,
    store,
)
from earwitness.runtime.errors import Failure, RecordingError, Skipped
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import require_visible, tolerant_map

READING_VERSION = 12  # part of the cache keys: raise it when what is read changes

Fields = dict[str, Any]  # of an `Item`, or the one key "unusable" with the reason
# Gets each short item as it is first read, with its mono audio, to put more work in the cache.
Visitor = Callable[[Item, Stream], None]

_SHORT_SECONDS = 5


def read_items(
    items: Sequence[Item], visit: Visitor | None = None
) -> tuple[list[Item], list[Skipped]]:
    """The items with what their audio shows, and those that have none.

    While none of the files changes, one cache entry answers for all and no worker starts.
    """
    require_visible({item.path for item in items})
    key = cache_key("readings", READING_VERSION, DECODER_VERSION, list(map(_stamp, items)))
    if (stored := fetch(key)) is not None:
        found = _unpacked(stored)
    else:
        read = functools.partial(_read, visit=visit)
        results = list(tolerant_map(read, items, description="Reading recordings"))
        found = [{"unusable": r.reason} if isinstance(r, Failure) else r for r in results]
        # A crash or a failing disk may pass, so it is not remembered.
        if not any(isinstance(each, Failure) for each in results):
            store(key, _packed(found))
    pairs = list(zip(items, found, strict=True))
    return (
        [replace(item, **fields) for item, fields in pairs if "unusable" not in fields],
        [
            Skipped(address(item), fields["unusable"])
            for item, fields in pairs
            if "unusable" in fields
        ],
    )


def _stamp(item: Item) -> tuple[Any, ...]:
    try:
        stat = Path(item.path).stat()
    except OSError, ValueError:
        return (item.path,)
    return item.path, item.start, item.end, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _read(item: Item, visit: Visitor | None = None) -> Fields:
    item = replace(item, content_hash=content_hash(item.path))
    key = cache_key("reading", READING_VERSION, DECODER_VERSION, item.key)
    held: list[np.ndarray] = []
    try:
        [fields] = _unpacked(cached(key, lambda: _packed([_measured(item, held)])))
    except RecordingError as error:
        return {"unusable": error.reason}
    if visit and held and is_cached(key):  # where the cache keeps nothing, the work would be lost
        visit(replace(item, **fields), Stream(lambda: iter(held), fields["sample_rate"]))
    return fields


def _measured(item: Item, held: list[np.ndarray]) -> Fields:
    """`held` gets the chunks of a short item."""
    # Imported here, so that a survey from the cache loads neither Numba nor SciPy's transforms.
    from earwitness.corpus.duplicates.fingerprint import fingerprint
    from earwitness.corpus.meter import Meter

    stream = item.stream()

    def chunks() -> Iterator[np.ndarray]:
        count = 0
        for chunk in stream.chunks():
            count += len(chunk)
            held[:] = [*held, chunk] if count <= _SHORT_SECONDS * stream.sample_rate else []
            yield chunk

    meter, details = Meter(Stream(chunks, stream.sample_rate)), stream.details
    packed = fingerprint(meter.watched()).to_bytes()
    if meter.silent:
        raise RecordingError(item.path, Note("audio.silent" if meter.samples else "corpus.empty"))
    return {
        "seconds": meter.samples / stream.sample_rate,
        "sample_rate": stream.sample_rate,
        "channels": details.channels,
        "codec": details.codec,
        "bit_rate": details.bit_rate,
        "artist_tag": details.artist,
        "content_hash": item.content_hash,
        "audio_hash": meter.audio_hash(),
        "damage": details.warnings,
        "measures": meter.measures(),
        "spectrum": meter.spectrum(),
        "fingerprint": packed,
    }


def _packed(found: Sequence[Fields]) -> Arrays:
    def plain(key: str, value: Any) -> Any:
        if isinstance(value, Note):
            return {"kind": value.kind, "facts": value.facts}
        if key == "damage":
            return [plain("", note) for note in value]
        return len(value) if key in ("spectrum", "fingerprint") else value

    usable = [fields for fields in found if "unusable" not in fields]
    records = [{key: plain(key, value) for key, value in fields.items()} for fields in found]
    return {
        "records": np.frombuffer(json.dumps(records).encode(), np.uint8),
        "spectra": np.array([fields["spectrum"] for fields in usable]),
        "fingerprints": np.frombuffer(b"".join(each["fingerprint"] for each in usable), np.uint8),
    }


def _unpacked(arrays: Arrays) -> list[Fields]:
    def with_notes(record: dict[str, Any]) -> Any:
        return Note(record["kind"], **record["facts"]) if "facts" in record else record

    found = json.loads(arrays["records"].tobytes(), object_hook=with_notes)
    usable, start = (fields for fields in found if "unusable" not in fields), 0
    for fields, spectrum in zip(usable, arrays["spectra"], strict=True):
        stop = start + fields["fingerprint"]
        packed, start = arrays["fingerprints"][start:stop].tobytes(), stop
        fields.update(spectrum=spectrum, fingerprint=packed, damage=tuple(fields["damage"]))
    return found
