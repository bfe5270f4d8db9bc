"""A corpus after every file has been read: its usable items, in their groups."""

import functools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.artists import artist_key, spellings
from earwitness.corpus.candidates import Candidate
from earwitness.corpus.clustering import GROUPS_VERSION, infer_groups
from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.duplicates.matching import find_duplicates
from earwitness.corpus.groups import Link, Origin, components, equal_links, members, origin_links
from earwitness.corpus.item import Item, main_labels, target_text, task_of
from earwitness.corpus.metadata import label_offers
from earwitness.corpus.reading import READING_VERSION, Visitor, read_items
from earwitness.corpus.rules import nothing_usable
from earwitness.corpus.sources import Sources, find_sources
from earwitness.learning.task import Task
from earwitness.runtime.cache import cache_key, cached
from earwitness.runtime.errors import EarwitnessError, Skipped
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.wording import folded

INFERRED_PREFIX = "inferred-"  # of the group names that we write, so that they stay known as such
_MOST_NOTES = 10  # of one kind
_LEAST_SHARED = 0.2  # of a source's recordings; with fewer, a lone value names no group
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[\da-f]{8,}")


@dataclass(frozen=True)
class Survey:
    """Either every item has a label, or none has."""

    items: tuple[Item, ...]
    skipped: tuple[Skipped, ...]
    notes: tuple[Note, ...]
    grouping: str  # "artist" where every group is named, in any way; "inferred"; or "mixed"
    group_name: str  # what the user calls one group, such as "speaker" or "site"
    duplicates: tuple[tuple[int, ...], ...]  # sets of indices into `items`
    layout: tuple[Note, ...] = ()  # what was taken as label, group and split
    task_name: str = "multiclass"  # which a corpus without labels may state too
    # As they were listed. Their audio cannot be used, and `skipped` says why.
    unusable: tuple[Item, ...] = field(default=(), compare=False)

    @functools.cached_property
    def task(self) -> Task:
        return task_of(self.items, self.task_name)

    @property
    def has_classes(self) -> bool:
        return self.task.name == "multiclass"

    @functools.cached_property
    def targets(self) -> np.ndarray:
        return self.task.targets(item.target for item in self.items)

    @functools.cached_property
    def groups(self) -> np.ndarray:
        return np.array([item.group for item in self.items])

    @functools.cached_property
    def named_groups(self) -> np.ndarray:
        return np.array([item.named_group for item in self.items])

    @functools.cached_property
    def strata(self) -> np.ndarray:
        """What folds and samples keep in balance."""
        return self.task.strata(self.targets) if self.task.labels else np.zeros_like(self.groups)

    def take(self, indices: Sequence[int] | np.ndarray) -> list[Item]:
        return [self.items[index] for index in indices]

    def by_name(self) -> Survey:
        """The same, with its items in the order of their names."""
        order = np.argsort([item.name for item in self.items], kind="stable")
        places = np.argsort(order).tolist()
        duplicates = tuple(tuple(places[index] for index in same) for same in self.duplicates)
        return replace(self, items=tuple(self.take(order)), duplicates=duplicates)


def survey(
    corpus: Corpus | StrPath,
    *,
    least_labels: int = 0,
    classes: bool = False,
    visit: Visitor | None = None,
) -> Survey:
    """Read every file, skip those that cannot be used, and find duplicates and groups.

    Fewer than `least_labels` labels are refused before any audio is read, and again after. So
    are tags and numbers, where it must be `classes`.
    """
    corpus = as_corpus(corpus)
    if classes and corpus.task != "multiclass":
        raise EarwitnessError(Note("evaluation.needs_classes", task=corpus.task))
    _check_labels(corpus, corpus.items, least_labels)
    items, unusable = read_items(corpus.items, visit)
    skipped = (*corpus.skipped, *unusable)
    if not items:
        raise nothing_usable(corpus.source, skipped)
    _check_labels(corpus, items, least_labels)
    lost = {each.path for each in unusable}

    origins = _origins(items)
    given = np.array([any(origin) or bool(origin.links) for origin in origins])
    copies = find_duplicates(items)
    known = [*copies, *origin_links(origins), *equal_links(item.path for item in items)]
    sources = find_sources(items, components(len(items), known), named=bool(given.mean() > 0.5))
    origins, found = _with_sources(items, origins, sources.taken)
    known += origin_links(origins) if any(found) else []
    named = components(len(items), known)
    unknown = ~given & np.array([not each for each in found])
    groups = components(len(items), known + _inferred_links(items, unknown, named))
    items = [
        replace(
            item,
            origin=origin,
            artist=origin.artist or origin.source or (each and each.value) or item.origin.artist,
            group=group,
            named_group=named_group,
        )
        for item, origin, each, group, named_group in zip(
            items, origins, found, groups.tolist(), named.tolist(), strict=True
        )
    ]
    sets = members(components(len(items), copies))
    return Survey(
        items=tuple(items),
        skipped=skipped,
        notes=(
            *corpus.warnings,
            *_too_few(sources),
            *_nearly_equal(items),
            *_damaged(items),
            *_dominant(items),
        ),
        grouping="inferred" if unknown.all() else "mixed" if unknown.any() else "artist",
        group_name=_group_name(corpus, origins, found),
        duplicates=tuple(tuple(same.tolist()) for same in sets if len(same) > 1),
        layout=(*corpus.layout, *_source_notes(sources)),
        task_name=corpus.task,
        unusable=tuple(item for item in corpus.items if lost and address(item) in lost),
    )


def _check_labels(corpus: Corpus, items: Sequence[Item], least: int) -> None:
    labels = {item.target for item in items} - {None, ()}
    if corpus.task != "multiclass" and labels and least:
        if len({frozenset(item.tags) if item.tags else item.target for item in items}) < 2:
            found = target_text(labels.pop())
            raise EarwitnessError(Note("evaluation.constant", count=len(items), target=found))
    elif not labels and least and corpus.source and (offers := label_offers(items)):
        raise EarwitnessError(Note("corpus.which_label", corpus=corpus.source, offers=offers))
    elif len(labels) < least:
        found = f"only one label, {labels.pop()!r}" if labels else "no labels"
        kind = "corpus.few_labels" if len(items) == len(corpus) else "corpus.few_labels_left"
        source, layout = corpus.source or "The corpus", "".join(f" {s}" for s in corpus.layout)
        raise EarwitnessError(Note(kind, corpus=source, found=found, least=least, layout=layout))


def _earlier_cluster(item: Item) -> str | None:
    """The group that an earlier survey inferred, where the table is one that we wrote."""
    return item.origin.group if (item.origin.group or "").startswith(INFERRED_PREFIX) else None


def _origins(items: Sequence[Item]) -> list[Origin]:
    """The user's word comes before the tags, and a placeholder for an artist counts as none."""
    only_groups = not any(item.origin.artist or item.origin.source for item in items)

    def origin(item: Item) -> Origin:
        given, group = item.origin, None if _earlier_cluster(item) else item.origin.group
        links = tuple(map(folded, item.more_groups))
        if source := given.source or (only_groups and group):
            return Origin(source=source, group=group, links=links)
        artists = filter(artist_key, [given.artist, None if given.group else item.artist_tag])
        return Origin(artist=next(artists, None), group=group, links=links)

    return list(map(origin, items))


class _Found(NamedTuple):
    noun: str
    value: str


def _with_sources(
    items: Sequence[Item], origins: list[Origin], taken: list[Candidate]
) -> tuple[list[Origin], list[_Found | None]]:
    """The origins, linked by each source and by the file of a segment; and each item's source."""
    files = [None if item.start is None and item.end is None else item.name for item in items]
    # Another corpus's speaker 03 is somebody else, so a value holds only in its own folder.
    folder = os.path.commonpath([item.path for item in items]) if taken else ""
    origins, found = origins.copy(), list[_Found | None]([None] * len(items))
    for source in (segments := Candidate("", files, noun="file"), *taken):
        sizes = Counter(filter(None, source.values))
        common = sum(size for size in sizes.values() if size > 1) >= _LEAST_SHARED * sizes.total()
        for at, value in enumerate(source.values):
            if value:
                link = value if _HASH.fullmatch(value) else f"{folder}:{source.place}:{value}"
                link = items[at].content_hash if source is segments else link
                origins[at] = replace(origins[at], links=(*origins[at].links, link))
                if common or sizes[value] > 1:
                    found[at] = _Found(source.noun or "source", value)
    return origins, found


def _group_name(corpus: Corpus, origins: list[Origin], found: list[_Found | None]) -> str:
    """A name that the corpus does not give can only come from the artist tags."""
    given = corpus.group_name if any(any(item.origin) for item in corpus.items) else "artist"
    nouns = {given for origin in origins if any(origin)}
    nouns |= {
        each.noun for origin, each in zip(origins, found, strict=True) if each and not any(origin)
    }
    return nouns.pop() if len(nouns) == 1 else "group"


def _where(source: Candidate) -> Note:
    if source.column:
        return Note("sources.column", name=source.place)
    return Note("sources.name", example=source.example)


def _source_notes(sources: Sources) -> Iterator[Note]:
    for each in sources.taken:
        count = len(set(filter(None, each.values)))
        yield Note(
            "sources.evident" if each.noun else "sources.confirmed", where=_where(each), count=count
        )


def _too_few(sources: Sources) -> list[Note]:
    return [Note("sources.too_few", where=_where(each)) for each in sources.too_few]


def _inferred_links(items: Sequence[Item], unknown: np.ndarray, named: np.ndarray) -> list[Link]:
    """Ties for the items of no known origin: from an earlier survey's table, or else new ones."""
    earlier = list(map(_earlier_cluster, items))
    links = equal_links(earlier)
    loose = unknown & np.array([not name for name in earlier])
    if not loose.any():
        return links

    labels = np.unique(main_labels(items), return_inverse=True)[1]
    hashes = [item.audio_hash for item in items]
    key = cache_key("groups", READING_VERSION, GROUPS_VERSION, hashes, labels.tolist())
    spectra = np.stack([item.spectrum for item in items])
    clusters = cached(key, lambda: {"groups": infer_groups(spectra, labels)})["groups"]
    for cluster in members(clusters):
        # An untagged track joins the artist that it sounds like. Two known artists never join.
        anchor = cluster[0]
        if len(known := cluster[~unknown[cluster]]):
            [(commonest, _)] = Counter(named[known].tolist()).most_common(1)
            anchor = known[named[known] == commonest][0]
        links += [(int(anchor), at) for at in cluster[loose[cluster]].tolist()]
    return links


def _nearly_equal(items: Sequence[Item]) -> list[Note]:
    """The values that stay apart although they may be one, typed in two ways."""
    alike: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for kind in ("source", "group"):
        for value, group in {getattr(item.origin, kind): item.group for item in items}.items():
            if value and spellings(value):
                alike[kind, spellings(value)[-1]][group] = value
    pairs = {"{!r} and {!r}".format(*each.values()) for each in alike.values() if len(each) > 1}
    return [Note("corpus.nearly_equal", pairs=sorted(pairs))] if pairs else []


def _damaged(items: Sequence[Item]) -> list[Note]:
    notes = [
        Note("corpus.damaged", name=item.name, how=how) for item in items for how in item.damage
    ]
    more = len(notes) - _MOST_NOTES
    return [*notes[:_MOST_NOTES], Note("corpus.more_damaged", count=more)] if more > 0 else notes


def _dominant(items: Sequence[Item]) -> Iterator[Note]:
    """Each label that lies mostly in one group, and what holds that group together."""
    sizes = Counter(item.label for item in items)
    large = [
        (label, group)
        for (label, group), count in Counter((item.label, item.group) for item in items).items()
        if label is not None and count > 2 and 2 * count > sizes[label]
    ]
    for label, group in large[:_MOST_NOTES]:
        inside = [item.origin for item in items if (item.label, item.group) == (label, group)]
        counts = Counter(next(filter(None, origin)) for origin in inside if any(origin))
        names = [name for name, _ in counts.most_common()]
        kinds = ("corpus.joined_by_sound", "corpus.joined_by_name", "corpus.joined_names")
        cause = Note(kinds[min(len({artist_key(name) or name for name in names}), 2)], names=names)
        yield Note("corpus.dominant", held=len(inside), of=sizes[label], label=label, cause=cause)
