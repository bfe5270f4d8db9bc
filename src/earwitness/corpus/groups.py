"""Groups: the connected components of shared names, shared sources and shared audio."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earwitness.corpus.artists import aliases, spellings
from earwitness.runtime.wording import folded

Link = tuple[int, int]


class Keys(NamedTuple):
    """Two things are linked where one's `own` key is an `own` key or an alias of the other."""

    own: Collection[str]
    aliases: Collection[str]


@dataclass(frozen=True, slots=True)
class Origin:
    """What is known of a recording's origin. Only `artist` is read as the name of an artist."""

    artist: str | None = None  # in a survey, never a placeholder
    source: str | None = None  # a speaker or a site, which stands where an artist would
    group: str | None = None
    links: tuple[str, ...] = ()  # from a survey: further group columns, its file, a found source

    def __iter__(self) -> Iterator[str | None]:
        """The names that hold in any corpus. A link may not, so it cannot rule an overlap out."""
        return iter((self.artist, self.source, self.group))

    def keys(self) -> Keys:
        """Model files hold hashes of these, so they must not change."""
        given = {"source": self.source, "group": self.group}
        own = [f"{kind}:{folded(value)}" for kind, value in given.items() if value]
        own += [f"link:{link}" for link in self.links]
        if not self.artist:
            return Keys(own, ())
        as_source = f"source:{folded(self.artist)}"
        return Keys((*spellings(self.artist), *own), (*aliases(self.artist), as_source))


def components(count: int, links: Sequence[Link] | np.ndarray) -> np.ndarray:
    """Number the connected components in the order of their first members.

    >>> components(4, [(3, 0)]).tolist()
    [0, 1, 2, 0]
    """
    from scipy.sparse import coo_array, csgraph

    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1].astype(int)


def equal_links(values: Iterable[Hashable]) -> list[Link]:
    """Links between the places that hold the same value. None joins nothing."""
    first: dict[Hashable, int] = {}
    links = [(first.setdefault(v, at), at) for at, v in enumerate(values) if v is not None]
    return [(one, other) for one, other in links if one != other]


def codes(values: Iterable[Hashable]) -> np.ndarray:
    """Number equal values alike, in the order of their first places. Each None stands alone.

    >>> codes(["b", None, "a", "b", None]).tolist()
    [0, 1, 2, 0, 3]
    """
    first: dict[Hashable, int] = {}
    places = [at if v is None else first.setdefault(v, at) for at, v in enumerate(values)]
    return np.unique(places, return_inverse=True)[1]


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The groups that keep whole each group of two numberings."""
    places = np.arange(len(first))
    leaders = [np.unique(each, return_index=True)[1][each] for each in (first, second)]
    return components(len(first), np.c_[np.tile(places, 2), np.concatenate(leaders)])


def key_links(keys: Sequence[Keys]) -> list[Link]:
    first: dict[str, int] = {}
    links = [(first.setdefault(key, at), at) for at, each in enumerate(keys) for key in each.own]
    links += [
        (first[key], at) for at, each in enumerate(keys) for key in each.aliases if key in first
    ]
    return links


def origin_links(origins: Sequence[Origin]) -> list[Link]:
    """Links between recordings that share a value, or a first credited artist in any spelling."""
    keys = {each: each.keys() for each in set(origins)}
    return key_links([keys[each] for each in origins])


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The indices in each group, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
