"""What a model remembers of its training recordings, so that it is never scored on the same."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earwitness.corpus.artists import plain_spellings
from earwitness.corpus.groups import Keys, Origin
from earwitness.corpus.item import Item
from earwitness.learning.base import stored_array

_BYTES, _STOPS = "trained_on.fingerprints", "trained_on.stops"  # the arrays in a model file


@dataclass(frozen=True)
class TrainingSet:
    """Hashes and fingerprints, which name no path, artist or group."""

    audio: frozenset[str] = frozenset()  # of the decoded samples
    artists: frozenset[str] = frozenset()  # of `Keys.own`, so of group values too
    aliases: frozenset[str] = frozenset()
    unnamed: int = 0  # how many recordings have no known group
    # None in a model of format 1, whose `artists` are also of an older kind.
    fingerprints: tuple[bytes, ...] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, items: Sequence[Item]) -> TrainingSet:
        keys = [origin.keys() for origin in {each.origin for each in items}]
        prints = {each.audio_hash: each.fingerprint for each in items}
        return cls(
            audio=frozenset(prints),
            artists=_hashed(key for each in keys for key in each.own),
            aliases=_hashed(key for each in keys for key in each.aliases),
            unnamed=sum(not any(each.origin) for each in items),
            fingerprints=tuple(prints.values()),
        )

    @property
    def keys(self) -> Keys:
        return Keys(self.artists, self.aliases)

    def keys_of(self, origin: Origin) -> Keys:
        """A recording's keys, in the form in which this set holds its own."""
        own, aliases = origin.keys()
        aliases = (*aliases, *(key for each in _renumbered(origin) for key in each.keys().own))
        if self.fingerprints is None:
            aliases = (*aliases, *_format_1_keys(origin))
        return Keys(_hashed(own), _hashed(aliases))

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The arrays and the JSON for a model file."""
        hashes = {name: sorted(getattr(self, name)) for name in ("audio", "artists", "aliases")}
        arrays = {}
        if self.fingerprints is not None:
            arrays[_BYTES] = np.frombuffer(b"".join(self.fingerprints), np.uint8)
            arrays[_STOPS] = np.cumsum([0, *map(len, self.fingerprints)], dtype=np.int64)
        return arrays, {**hashes, "unnamed": self.unnamed}

    @classmethod
    def take_from(cls, arrays: dict[str, np.ndarray], record: Mapping[str, Any]) -> TrainingSet:
        """Undo `stored`, and leave only the learner's arrays. Format 1 has no more than hashes."""
        prints = None
        if _BYTES in arrays:
            whole, stops = (
                stored_array(arrays, _BYTES, np.uint8, None).data,
                stored_array(arrays, _STOPS, np.int64, None).tolist(),
            )
            del arrays[_BYTES], arrays[_STOPS]
            prints = tuple(bytes(whole[start:stop]) for start, stop in itertools.pairwise(stops))
        hashes = frozenset(record["audio"]), frozenset(record["artists"])
        return cls(*hashes, frozenset(record.get("aliases", ())), record.get("unnamed", 0), prints)


def _renumbered(origin: Origin) -> Iterator[Origin]:
    """A spreadsheet turns speaker 03 into 3 or 3.0, so two tables may spell one number apart."""
    for kind in ("source", "group"):
        if number := re.fullmatch(r"0*(\d+)(\.0*)?", getattr(origin, kind) or ""):
            spellings = {f"{number[1]}.0", *(number[1].zfill(width) for width in range(9))}
            yield from (Origin(**{kind: spelling}) for spelling in spellings)  # type: ignore[arg-type]


def _format_1_keys(origin: Origin) -> list[str]:
    """Format 1 read every value as an artist, and lost the bytes of a tag that were not UTF-8."""
    name = next((name for name in origin if name and plain_spellings(name)), "")
    texts = name, re.sub("[\x80-\xff]", "\ufffd", origin.artist or "")
    return [key for text in texts for key in plain_spellings(text)[:1]]


def _hashed(keys: Iterable[str]) -> frozenset[str]:
    return frozenset(hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16] for key in keys)
