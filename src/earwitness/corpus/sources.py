"""Which candidates are sources, whose recordings sound more alike than others of their label."""

import json
from collections.abc import Iterable, Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from earwitness.corpus.candidates import (
    FEWEST_VALUES,
    Candidate,
    column_candidates,
    name_candidates,
)
from earwitness.corpus.clustering import GROUPS_VERSION, residuals, unit_rows
from earwitness.corpus.groups import codes, joined, members
from earwitness.corpus.item import Item, main_labels
from earwitness.corpus.reading import READING_VERSION
from earwitness.runtime.cache import Arrays, cache_key, cached

_LEAST_LIKENESS = 0.02  # a large corpus makes any drift significant
_FALSE_RATE = 0.001  # for all candidates together
_LEAST_Z = 2.5
_PERMUTATIONS = 200
_MOST_TESTED = 1000  # recordings in one candidate's test
_FEWEST_IF_IN_DOUBT = 20  # groups that must remain, as where the user has named some


class _Confirmed(NamedTuple):
    candidate: Candidate
    values: np.ndarray  # numbered
    likeness: float


class Sources(NamedTuple):
    taken: list[Candidate]
    too_few: list[Candidate]  # at most one source whose groups would be too few to hold out


def find_sources(items: Sequence[Item], groups: np.ndarray, *, named: bool) -> Sources:
    """The columns and parts of names that are sources, given the `groups` that are known.

    Where most recordings have a `named` group, only columns can add to it.
    """
    if named and not any(item.columns for item in items):
        return Sources([], [])

    def search() -> Arrays:
        found = [*column_candidates(items), *(() if named else name_candidates(items))]
        chosen = _choose(items, found, groups, named=named)
        return {"json": np.frombuffer(json.dumps(chosen).encode(), np.uint8)}

    facts = [(i.audio_hash, i.name, i.target, i.fold, i.split, dict(i.columns)) for i in items]
    key = cache_key("sources", READING_VERSION, GROUPS_VERSION, facts, groups.tolist(), named)
    stored = json.loads(cached(key, search)["json"].tobytes())
    return Sources(*([Candidate(*each) for each in part] for part in stored))


def _choose(
    items: Sequence[Item], candidates: list[Candidate], known: np.ndarray, *, named: bool
) -> tuple[list[Candidate], list[Candidate]]:
    """Join the most alike first, and then each other that adds alike pairs and leaves enough."""
    labels = codes(main_labels(items))
    if items[0].tags is not None:  # a column that restates the tags, as their ids do
        tags = codes(frozenset(item.tags or ()) for item in items)
        candidates = [
            each
            for each in candidates
            if each.noun or not (each.column and np.array_equal(codes(each.values), tags))
        ]
    sides = [codes(getattr(item, side) for item in items) for side in ("fold", "split")]
    tried = list(_distinct(candidates, known, [labels, *sides]))
    sound = _Spectra(items, labels)
    confirmed = _confirm(tried, sound, known)

    def fewest(each: Candidate) -> int:
        # With no labels, a few words in the names are more likely classes than speakers.
        words = not (labels.any() or each.noun or any(map(str.isdigit, each.example)))
        if named or words:
            return _FEWEST_IF_IN_DOUBT
        return max(2, min(len(items) // 4, FEWEST_VALUES)) if each.noun else FEWEST_VALUES

    groups, taken, left = known, list[_Confirmed](), confirmed
    while fitting := [
        each
        for each in left
        if _can_be_held_out(joined(groups, each.values), labels, fewest(each.candidate))
    ]:
        best = max(fitting, key=lambda each: (not each.candidate.weak, each.likeness))
        taken = [*(each for each in taken if _adds_pairs(each.values, best.values)), best]
        groups = joined(groups, best.values)
        # What is joined may explain a candidate's likeness, as a clip does that of its number.
        left = [
            each._replace(likeness=likeness)
            for each in confirmed
            if _adds_pairs(each.values, groups)
            for likeness in [sound.likeness(each.values, groups)]
            if each.candidate.noun or likeness >= max(_LEAST_LIKENESS, each.likeness / 3)
        ]
    # Several steps may come to what one candidate says alone.
    alone = [each for each in confirmed if np.array_equal(joined(known, each.values), groups)]
    taken = alone[:1] or taken
    strongest = max((each.likeness for each in taken), default=0)
    too_few = [
        each.candidate
        for each in sorted(left, key=lambda each: -each.likeness)
        if each.candidate.noun or (each.likeness > strongest and not each.candidate.prefix)
    ]
    return [each.candidate for each in taken], too_few[:1]


def _confirm(
    tried: list[tuple[Candidate, np.ndarray]], sound: _Spectra, known: np.ndarray
) -> list[_Confirmed]:
    """Those that are evident or pass the test. One that holds such a source needs less proof."""
    least_z = NormalDist().inv_cdf(1 - _FALSE_RATE / max(len(tried), 1))
    scored = [
        (_Confirmed(each, values, likeness), np.inf if each.noun else sound.z_score(values, known))
        for each, values in tried
        if (likeness := sound.likeness(values, known)) >= _LEAST_LIKENESS or each.noun
    ]
    sure = [each.values for each, z in scored if z >= least_z]
    return [
        each
        for each, z in scored
        if z > _LEAST_Z and not all(_adds_pairs(values, each.values) for values in sure)
    ]


def _distinct(
    candidates: Iterable[Candidate], known: np.ndarray, roles: list[np.ndarray]
) -> Iterator[tuple[Candidate, np.ndarray]]:
    """The first candidate for each way to join the known groups, bar the label, fold and split."""
    seen = {each.tobytes() for each in (*roles, np.zeros_like(known))}
    for each in sorted(candidates, key=lambda each: (not each.noun, each.prefix)):
        values = codes(each.values)
        if values.tobytes() not in seen and _adds_pairs(values, known):
            seen.add(values.tobytes())
            yield each, values


def _can_be_held_out(groups: np.ndarray, labels: np.ndarray, fewest: int) -> bool:
    """Whether there are enough groups, none has most recordings, and most labels have several."""
    sizes = np.bincount(groups)
    spread = np.bincount(labels[np.unique(_crossed(groups, labels), return_index=True)[1]])
    return bool(
        len(sizes) >= fewest and 2 * sizes.max() <= len(groups) <= 2 * (spread[labels] > 1).sum()
    )


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Numbers that are equal where both are."""
    return np.unique(first * len(first) + second, return_inverse=True)[1]


def _pairs(values: np.ndarray) -> int:
    sizes = np.bincount(values)
    return int(sizes @ (sizes - 1))


def _adds_pairs(values: np.ndarray, groups: np.ndarray) -> bool:
    return _pairs(values) > _pairs(_crossed(values, groups))


class _Spectra:
    """How each recording's spectrum differs from its label's mean, as a vector of length 1."""

    def __init__(self, items: Sequence[Item], labels: np.ndarray) -> None:
        # A voice or a room shows in fine detail, and a sentence or a mood in the broad shape. So
        # the spectra are whitened as far as their number allows.
        shrinkage = float(np.clip((250 / len(items)) ** 2, 0.2, 10))
        spectra = np.stack([item.spectrum for item in items])
        self._units = unit_rows(residuals(spectra, labels, smoothing=0.7, shrinkage=shrinkage))
        self._labels = labels

    def likeness(self, values: np.ndarray, groups: np.ndarray) -> float:
        """The mean cosine of the pairs that share a value and no group."""
        from scipy.sparse import csr_array

        def cosines(parts: np.ndarray) -> float:
            indicator = csr_array((np.ones(len(parts), np.float32), (parts, np.arange(len(parts)))))
            return np.square(indicator @ self._units).sum(dtype=float)

        together = _crossed(values, groups)
        mean = (cosines(values) - cosines(together)) / (_pairs(values) - _pairs(together))
        # A source that makes up part of its label lost that part with the label's mean.
        part = _pairs(_crossed(values, self._labels)) / max(_pairs(self._labels), 1)
        return mean / (1 - min(part, 0.5))

    def z_score(self, values: np.ndarray, groups: np.ndarray) -> float:
        """By how many deviations pairs that share a value beat those of permutations within labels.

        One recording stands for each known group, since copies are not independent. Each is paired
        with just the next of its value, so that the sum is nearly normal.
        """
        rng = np.random.default_rng(0)
        order = rng.permutation(len(values))
        rows = order[np.unique(groups[order], return_index=True)[1]]
        rows = rng.permutation(rows)
        sets = [rows[each[: _MOST_TESTED // 10]] for each in members(values[rows])]
        # Those with a partner come first, and the rest fill the permutations.
        sets = sorted(
            (sets[at] for at in rng.permutation(len(sets))), key=lambda each: len(each) < 2
        )
        rows = np.concatenate(sets)[:_MOST_TESTED]
        first = np.flatnonzero(values[rows[1:]] == values[rows[:-1]])
        if not len(first):
            return 0
        shuffled = np.tile(np.arange(len(rows)), (_PERMUTATIONS + 1, 1))
        for label in members(self._labels[rows]):
            shuffled[1:, label] = rng.permuted(shuffled[1:, label], axis=1)
        cosines = self._units[rows] @ self._units[rows].T
        sums = cosines[shuffled[:, first], shuffled[:, first + 1]].sum(axis=1, dtype=float)
        return (
            (sums[0] - sums[1:].mean()) / (sums[1:].std() + 1e-3) if sums[0] > sums[1:].max() else 0
        )
