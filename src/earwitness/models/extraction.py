"""From items to a system's features, through the parallel map and the cache."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earwitness import __version__
from earwitness.audio.excerpts import all_excerpts, sounding_seconds
from earwitness.audio.signal import Stream
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item, task_of
from earwitness.corpus.reading import Visitor
from earwitness.features.base import FeatureSet, block_numbers
from earwitness.interventions.base import Intervention
from earwitness.learning.base import Examples, LazyBags
from earwitness.learning.task import Task
from earwitness.models.requests import ExcerptSource, Loader, Request
from earwitness.models.system import System
from earwitness.properties.debias import Debias
from earwitness.runtime.cache import Arrays, cache_key, cached, fetch, is_cached, store
from earwitness.runtime.errors import EarwitnessError, Failure, Skipped
from earwitness.runtime.parallel import cached_map, on_cluster
from earwitness.runtime.parts import BUILT_IN
from earwitness.runtime.worker import attempt

_LARGEST_SPARE = 1 << 20  # bytes; features that are used once must not push all else out

# The `frames` of a request's excerpts, where each `stops`, and the `seconds` for which each has
# sound. None stands for a change that changed nothing.
Extracted = Arrays | Failure | None


@dataclass(frozen=True)
class Extractor:
    """Computes and caches a system's features for jobs, each a list of requests for one item."""

    system: System
    source: ExcerptSource
    for_training: bool = False  # then all features are kept, and frames stay in the cache

    def map(self, jobs: Sequence[list[Request]], description: str) -> Iterator[list[Extracted]]:
        def runs_here(job: list[Request]) -> bool:
            if not self.for_training and any(request.runs_user_code for request in job):
                return True
            return all(is_cached(key) for request in job for key in self.keys(request))

        needs = self.system.features.worker_bytes
        done = cached_map(self._job, jobs, runs_here, description=description, worker_bytes=needs)
        for found, job in zip(done, jobs, strict=True):
            yield [found] * len(job) if isinstance(found, Failure) else found

    def bags(self, features: Arrays) -> list[np.ndarray]:
        """What the learner sees of each excerpt."""
        return np.split(features["frames"][:, self.system.columns], features["stops"][:-1])

    def features(self, request: Request, load: Loader) -> Arrays | None:
        """Each of the system's sets has its own entry, which other systems share."""
        sets, keys = self.system.sets, self.keys(request)
        entries = {at: entry for at, key in enumerate(keys) if (entry := fetch(key)) is not None}
        if missing := [at for at in range(len(sets)) if at not in entries]:
            computed = self._compute(request, load, [sets[at] for at in missing])
            most = math.inf if self.for_training else _LARGEST_SPARE
            for at, entry in zip(missing, computed, strict=True):
                entries[at] = entry
                if sum(array.nbytes for array in entry.values()) <= most:
                    store(keys[at], entry)
        if not entries[0]:
            return self.features(Request(request.item), load) if self.for_training else None
        frames = [entries[at]["frames"] for at in range(len(sets))]
        return {**entries[0], "frames": np.hstack(frames) if len(sets) > 1 else frames[0]}

    def _compute(self, request: Request, load: Loader, sets: list[FeatureSet]) -> list[Arrays]:
        if not (excerpts := [each.audio for each in request.excerpts(load) or ()]):
            return [{} for _ in sets]
        seconds = np.array([sounding_seconds(audio) for audio in excerpts])
        return [
            {"frames": np.vstack(bags), "stops": np.cumsum([*map(len, bags)]), "seconds": seconds}
            for bags in zip(*(self.system.describe(audio, sets) for audio in excerpts), strict=True)
        ]

    def _job(self, job: list[Request]) -> list[Extracted]:
        features = functools.partial(self.features, load=self.source.loader())
        if not self.for_training:
            return [attempt(features, request) for request in job]
        wanted = ("frames", "seconds") if self.system.one_row else ("seconds",)
        return [
            {name: found[name] for name in wanted} for found in filter(None, map(features, job))
        ]

    @functools.cached_property
    def _recipes(self) -> list[str]:
        return [cache_key(self.system.description_key(each)) for each in self.system.sets]

    def keys(self, request: Request) -> list[str]:
        return [request.key(self.source, "features", recipe) for recipe in self._recipes]


@dataclass(frozen=True, eq=False)
class CorpusFeatures:
    """One example for each excerpt, and for each augmented copy of it.

    `examples.recordings` indexes `items`. An item that was skipped or not wanted has no examples.
    """

    system: System
    items: tuple[Item, ...]
    task: Task  # for classes, `examples.labels` indexes its labels, or is -1
    examples: Examples
    seconds: np.ndarray  # how long each example's excerpt has sound
    original: np.ndarray  # False for augmented copies, which are trained on and never scored
    skipped: tuple[Skipped, ...]
    key: str  # stands for everything in `examples`, for cache keys

    @property
    def labels(self) -> tuple[str, ...]:
        return self.task.labels

    @property
    def usable(self) -> np.ndarray:
        """The indices of the items that have examples."""
        return np.unique(self.examples.recordings)

    def rows(self, items: np.ndarray, *, augmented: bool = False) -> np.ndarray:
        """The indices of the examples of some items."""
        chosen = np.isin(self.examples.recordings, items)
        return np.flatnonzero(chosen if augmented else chosen & self.original)


def extract_corpus(
    system: System,
    items: Sequence[Item],
    *,
    only: np.ndarray | None = None,
    changes: Sequence[Intervention | Debias | None] | None = None,
) -> CorpusFeatures:
    """The features of a few excerpts of each item, or of `only` those with these indices.

    Each is taken under each of `changes`, of which the first gives the originals. By default they
    are no change, and then the system's augmentations.
    """
    changes = (None, *system.augment) if changes is None else changes
    wanted = range(len(items)) if only is None else only.tolist()
    jobs = [[_request(items[index], change) for change in changes] for index in wanted]
    extractor = Extractor(system, ExcerptSource(system.excerpts), for_training=True)

    places: list[tuple[int, int, int]] = []  # item, change, excerpt
    seconds: list[float] = []
    skipped: dict[int, Skipped] = {}
    dims = _dims(system)
    # Pages that are never written cost nothing, so ask for the most.
    most = sum(min(system.excerpts, 1 + int(items[index].seconds / 30)) for index in wanted)
    table = np.empty((most * len(changes) * system.one_row, 1, len(dims)), np.float32)
    done = extractor.map(jobs, f"Computing {system.features.name} features")
    for extracted, index in zip(done, wanted, strict=True):
        for change, found in enumerate(extracted):
            if isinstance(found, Failure):
                skipped[index] = Skipped(address(items[index]), found.reason)
            elif found:
                count = len(found["seconds"])
                if system.one_row:
                    table[len(places) :][:count, 0] = found["frames"][:, system.columns]
                places += [(index, change, excerpt) for excerpt in range(count)]
                seconds += found["seconds"].tolist()
    if not places:
        first = next(iter(skipped.values()))
        raise EarwitnessError(f"No recording gave any features, as {first.path}: {first.reason}.")

    owners, change_of, _ = np.transpose(places)
    task = task_of([items[index] for index in np.unique(owners)])
    targets = None
    if task.name == "multiclass":
        numbers: dict[str | None, int] = {label: at for at, label in enumerate(task.labels)}
        labels = np.array([numbers.get(item.label, -1) for item in items])[owners]
    else:
        targets = task.targets(item.target for item in items)[owners]
        labels = task.strata(targets)
    examples = Examples(
        table[: len(places)] if system.one_row else _frame_bags(extractor, items, changes, places),  # type: ignore[arg-type]
        labels,
        np.array([item.group for item in items])[owners],
        owners,
        len(task.labels),
        block_numbers(dims),
        dims["set"] if len(system.sets) > 1 else None,
        task.name,
        targets,
    )
    recipes = [key for request in jobs[0] for key in extractor.keys(request)]
    taken = [(at, items[at].key, items[at].target, items[at].group) for at in wanted]
    key = cache_key(
        recipes, [each and each.identity() for each in changes], system.bands, taken, list(skipped)
    )
    return CorpusFeatures(
        system,
        tuple(items),
        task,
        examples,
        np.array(seconds),
        change_of == 0,
        (*skipped.values(),),
        key,
    )


def extracting_ahead(system: System) -> Visitor | None:
    """Caches a short item's features while it is read, which saves decoding it again.

    Networks and users' code keep to their own map, and a cluster may not share its cache.
    """
    parts = (*system.sets, *system.preprocess)
    own = all(each.provider.package == BUILT_IN and each.registered for each in parts)
    if not own or system.features.worker_bytes or on_cluster():
        return None
    extractor = Extractor(system, ExcerptSource(system.excerpts), for_training=True)

    def visit(item: Item, stream: Stream) -> None:
        if not item.measures["treble_hz"]:  # or else the system may yet be given another range
            excerpts = list(all_excerpts(stream))
            attempt(lambda each: extractor.features(each, lambda _: excerpts), Request(item))

    return visit


def _dims(system: System) -> np.ndarray:
    """A feature set may have to run to tell them, and so load its compiled code."""
    key = cache_key("dims", __version__, system.description_key(), system.bands)
    return cached(key, lambda: {"dims": system.dims})["dims"]


def _request(item: Item, change: Intervention | Debias | None) -> Request:
    if isinstance(change, Debias):
        return Request(item, change.choose(item.target, int(item.key[-7:], 16)))
    return Request(item, change)


def _frame_bags(
    extractor: Extractor,
    items: Sequence[Item],
    changes: Sequence[Intervention | Debias | None],
    places: list[tuple[int, int, int]],
) -> LazyBags:
    """Bags that are read from the cache, or computed again, when they are indexed."""
    # They travel to workers whole, so the items go without their bulk.
    nothing: dict[str, Any] = {"fingerprint": b"", "spectrum": None, "measures": {}}
    light = [replace(item, **nothing) for item in items]
    return LazyBags(functools.partial(_bag, extractor, light, changes), np.array(places))


def _bag(
    extractor: Extractor,
    items: Sequence[Item],
    changes: Sequence[Intervention | Debias | None],
    place: np.ndarray,
) -> np.ndarray:
    item, change, excerpt = place
    request = _request(items[item], changes[change])
    return extractor.bags(extractor.features(request, extractor.source.loader()) or {})[excerpt]
