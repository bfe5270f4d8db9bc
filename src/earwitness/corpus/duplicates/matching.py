"""Which recordings hold the same audio: proposed by fingerprints, confirmed by waveforms."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earwitness.corpus.groups import Link, codes, components, equal_links
from earwitness.corpus.item import Item
from earwitness.corpus.reading import READING_VERSION
from earwitness.runtime.cache import cache_key, fetch, store
from earwitness.runtime.errors import Failure
from earwitness.runtime.parallel import tolerant_map

if TYPE_CHECKING:
    from earwitness.corpus.duplicates.alignment import Stretch
    from earwitness.corpus.duplicates.fingerprint import Fingerprint

_RULES_VERSION = 11  # part of the cache key: raise it when the matching changes
_JINGLE_SECONDS = 12
_TRACK_SECONDS = 60
_LEAST_AGREEMENT = 0.5  # of peaks, unless two short clips share only a part
_PART_SECONDS, _PART_SHARE = 1.75, 0.35  # the least such part, and its share of the shorter
_MOST_SHARERS = 6  # a sound that is part of more clips is a jingle
_MOST_REFUSALS = 2  # a recording's best proposals come first, so later ones are hopeless


class Proposal(NamedTuple):
    link: Link  # the shorter recording first
    stretch: Stretch
    needed: float  # the correlation that confirms it
    snippet: bool  # whether the shorter is as short as a jingle, and a small part of the other
    part: float = 0  # where two short clips differ elsewhere, the seconds that must be the same


def find_duplicates(items: Sequence[Item]) -> list[Link]:
    """Links whose connected components are the sets of duplicates.

    Segments of one file often overlap on purpose, so they are not compared.
    """
    hashes = [item.audio_hash for item in items]
    files = codes(item.path for item in items).tolist()
    key = cache_key("duplicates", READING_VERSION, _RULES_VERSION, hashes, files)
    if (stored := fetch(key)) is not None:
        return [(one, other) for one, other in stored["links"].tolist()]

    from earwitness.corpus.duplicates.fingerprint import Fingerprint

    joiner = _Joiner(len(items), equal_links(hashes))
    prints = [Fingerprint.from_bytes(item.fingerprint) for item in items]
    proposals = propose(items, prints, repeats={other for _, other in joiner.links})
    proposals = [each for each in proposals if files[each.link[0]] != files[each.link[1]]]
    parts = [proposal for proposal in proposals if proposal.part]
    proposals = [proposal for proposal in proposals if not proposal.part]
    joiner.join([proposal for proposal in proposals if not proposal.snippet])
    joiner.join_snippets([proposal for proposal in proposals if proposal.snippet])
    joiner.join_parts(parts)
    if joiner.complete:
        store(key, {"links": np.array(joiner.links, int).reshape(-1, 2)})
    return joiner.links


def shared_audio(items: Sequence[Item], others: Sequence[Item]) -> np.ndarray:
    """For each item, whether `others` hold its audio too, in any form."""
    both = [*items, *others]
    own, theirs = np.split(components(len(both), find_duplicates(both)), [len(items)])
    return np.isin(own, theirs)


def propose(
    items: Sequence[Item], prints: Sequence[Fingerprint], repeats: set[int]
) -> list[Proposal]:
    """The pairs whose fingerprints agree for long enough, the best first."""
    from earwitness.corpus.duplicates.alignment import Stretch
    from earwitness.corpus.duplicates.fingerprint import FRAMES_A_SECOND
    from earwitness.corpus.duplicates.landmarks import candidates

    peaks = [each.peaks[: 0 if at in repeats else None] for at, each in enumerate(prints)]
    found = candidates(peaks, [each.seconds for each in prints])
    proposals = []
    found = found[np.argsort(-found["agreement"], kind="stable")]
    for first, second, *frames, speed, agreement in found.tolist():
        offset, start, stop = (count / FRAMES_A_SECOND for count in frames)
        lengths = prints[first].seconds, prints[second].seconds
        overlap = min(lengths[0], offset + speed * lengths[1]) - max(offset, 0)
        part = 0.0
        if agreement < _LEAST_AGREEMENT or not _long_enough(stop - start, overlap, min(lengths)):
            part = max(_PART_SECONDS, _PART_SHARE * min(lengths))
            if max(lengths) >= _JINGLE_SECONDS or part > min(overlap, stop - start + 1):
                continue
        stretch = Stretch(items[first], items[second], start, start - offset, stop - start, speed)
        link = (first, second) if lengths[0] <= lengths[1] else (second, first)
        snippet = min(lengths) < min(_JINGLE_SECONDS, max(lengths) / 2)
        # A few notes or one word can be much alike by chance, and half a minute cannot.
        needed = float(np.interp(stop - start, [2, 12], [0.96, 0.82 if speed == 1 else 0.78]))
        proposals.append(Proposal(link, stretch, needed, snippet, part))
    return proposals


def _long_enough(shared: float, overlap: float, shorter: float) -> bool:
    """Whether the shared seconds are more than a jingle or a sample."""
    if shared >= 0.95 * overlap:  # the two never differ, as with two cuts from one track
        return shared >= min(0.85 * shorter, max(1.9, 0.4 * shorter), 10)
    return shared >= min(max(_JINGLE_SECONDS, 0.4 * shorter), _TRACK_SECONDS)


class _Joiner:
    """Confirms no more proposals than it takes, since each means decoding two files again."""

    def __init__(self, count: int, links: list[Link]) -> None:
        self._count, self.links = count, links
        self.complete = True  # whether every file could be read again
        self._description: str | None = "Confirming duplicates"

    def join(self, proposals: list[Proposal]) -> None:
        """In each round, try the best proposal of each set."""
        refusals: Counter[int] = Counter()
        while proposals:
            sets = components(self._count, self.links).tolist()
            busy: set[int] = set()
            now: list[Proposal] = []
            later: list[Proposal] = []
            for proposal in proposals:
                ends = {sets[end] for end in proposal.link}
                if len(ends) == 2 and min(refusals[end] for end in proposal.link) < _MOST_REFUSALS:
                    (later if ends <= busy else now).append(proposal)
                    busy |= ends
            for proposal, confirmed in zip(now, self._confirm(now), strict=True):
                if confirmed:
                    self.links.append(proposal.link)
                else:
                    refusals.update(proposal.link)
            proposals = later

    def join_snippets(self, proposals: list[Proposal]) -> None:
        """Join each snippet to the one track that holds it. One that lies in two is a jingle."""
        sets = components(self._count, self.links).tolist()
        hosts: dict[int, dict[int, Proposal]] = defaultdict(dict)
        for proposal in proposals:
            snippet, host = (sets[end] for end in proposal.link)
            if len(hosts[snippet]) < 2 and host != snippet:
                hosts[snippet].setdefault(host, proposal)
        tried = [proposal for best in hosts.values() for proposal in best.values()]
        found = [proposal.link for proposal in itertools.compress(tried, self._confirm(tried))]
        counts = Counter(sets[snippet] for snippet, _ in found)
        self.links += [link for link in found if counts[sets[link[0]]] == 1]

    def join_parts(self, proposals: list[Proposal]) -> None:
        """Join short clips that share a part, unless so many do that it is a jingle."""
        sets = components(self._count, self.links).tolist()
        tries: Counter[int] = Counter()
        tried = []
        for proposal in proposals:
            one, other = proposal.link
            if sets[one] != sets[other] and min(tries[one], tries[other]) < _MOST_SHARERS:
                tried.append(proposal)
                tries.update(proposal.link)
        found = [proposal.link for proposal in itertools.compress(tried, self._confirm(tried))]
        sharing = components(self._count, found)
        sizes = np.bincount(sharing)[sharing]
        self.links += [link for link in found if sizes[link[0]] <= _MOST_SHARERS]

    def _confirm(self, proposals: list[Proposal]) -> list[bool]:
        results = list(tolerant_map(_is_confirmed, proposals, description=self._description))
        self._description = None  # later rounds are short
        self.complete &= not any(isinstance(result, Failure) for result in results)
        return [result is True for result in results]


def _is_confirmed(proposal: Proposal) -> bool:
    from earwitness.corpus.duplicates.alignment import is_same_sound, shared_seconds

    if proposal.part:
        return shared_seconds(proposal.stretch) >= proposal.part
    return is_same_sound(proposal.stretch, proposal.needed)
