"""The unit of work for features and models: one item's excerpts, with one change."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from earwitness.audio.decode import DECODER_VERSION
from earwitness.audio.excerpts import EXCERPT_SECONDS, Excerpt, sounding_excerpts, spread_excerpts
from earwitness.audio.signal import Audio, Stream
from earwitness.corpus.item import Item
from earwitness.interventions.base import Intervention
from earwitness.interventions.swaps import Swap
from earwitness.properties.base import Transplant
from earwitness.properties.debias import Chain
from earwitness.runtime.cache import Arrays, cache_key, cached, discard, limit_bytes
from earwitness.runtime.errors import RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.parts import Part

_SHARE_OF_CACHE = 1 / 3

Change = Intervention | Swap | Transplant | Chain | None
Loader = Callable[[Item], Iterable[Excerpt]]


@dataclass(frozen=True)
class Request:
    item: Item
    change: Change = None  # None leaves the audio untouched
    seed: int = 0
    donor: Item | None = None  # for a swap

    def excerpts(self, load: Loader) -> Iterable[Excerpt] | None:
        """The changed excerpts, or None where the change finds nothing to change."""
        if self.change is None:
            return load(self.item)
        own = list(load(self.item))
        if not isinstance(self.change, Swap):
            # The seed differs among items, and does not depend on their names or order.
            first = int(self.item.key[:7], 16) + 1_000_003 * self.seed
            clips = [self.change(each.audio, (first + at) % 2**31) for at, each in enumerate(own)]
        else:
            assert self.donor is not None
            lent = [each.audio for each in load(self.donor)]
            clips = [self.change(each.audio, lent[at % len(lent)]) for at, each in enumerate(own)]
        if all(clip is each.audio for clip, each in zip(clips, own, strict=True)):
            return None
        return [Excerpt(each.start_seconds, clip) for clip, each in zip(clips, own, strict=True)]

    @property
    def runs_user_code(self) -> bool:
        part = self.change.property if isinstance(self.change, Transplant | Chain) else self.change
        return isinstance(part, Part) and not part.registered

    def key(self, source: ExcerptSource, *purpose: object) -> str:
        """The cache key of something that is made from its excerpts."""
        items, change = filter(None, (self.item, self.donor)), self.change
        recipe = change and [change.identity(), self.seed]
        return cache_key(purpose, list(map(source.key, items)), recipe)


@dataclass(frozen=True)
class ExcerptSource:
    """Decodes `count` evenly spread excerpts of an item, or with None all that have sound."""

    count: int | None = None
    mono: bool = True
    kept: frozenset[str] = frozenset()  # the keys of the items whose excerpts wait in the cache
    cut: Callable[[Stream], Iterator[Excerpt]] = sounding_excerpts  # where there is no `count`

    def key(self, item: Item) -> str:
        return cache_key("excerpts", item.key, DECODER_VERSION, self.count, self.mono)

    @contextmanager
    def keeping(self, items: Sequence[Item]) -> Iterator[ExcerptSource]:
        """A source that decodes each item once while the block lasts, as far as there is room."""
        assert self.count is not None
        sizes = [
            4 * min(item.seconds, self.count * EXCERPT_SECONDS) * item.sample_rate
            * (1 if self.mono else item.channels)
            for item in items
        ]  # fmt: skip
        kept = items[: int(np.searchsorted(np.cumsum(sizes), _SHARE_OF_CACHE * limit_bytes()))]
        try:
            yield replace(self, kept=frozenset(item.key for item in kept))
        finally:
            for item in kept:
                discard(self.key(item))

    def loader(self, damage: dict[Item, list[str]] | None = None) -> Loader:
        """For the requests of one job. `damage` gets the decoder's warnings."""
        if self.count is None:  # a long recording is never held whole
            return functools.partial(self._decoded, damage={} if damage is None else damage)
        return functools.lru_cache(maxsize=3)(self._few)  # an item and its two donors

    def _few(self, item: Item) -> list[Excerpt]:
        def decode() -> Arrays:
            found = list(self._decoded(item, {}))
            arrays = {str(number): each.audio.samples for number, each in enumerate(found)}
            return {**arrays, "starts": np.array([each.start_seconds for each in found])}

        arrays = cached(self.key(item), decode) if item.key in self.kept else decode()
        return [
            Excerpt(start, Audio.unchecked(arrays[str(number)], item.sample_rate))
            for number, start in enumerate(arrays["starts"].tolist())
        ]

    def _decoded(self, item: Item, damage: dict[Item, list[str]]) -> Iterator[Excerpt]:
        stream, silent = item.stream(mono=self.mono), True
        for excerpt in (
            self.cut(stream)
            if self.count is None
            else spread_excerpts(stream, seconds=item.seconds, count=self.count)
        ):
            silent = False
            yield excerpt
        if silent:
            raise RecordingError(item.path, Note("audio.silent"))
        damage[item] = list(stream.details.warnings)
