"""Each label's typical value of a property, and the changes that carry it to other labels."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from earwitness.corpus.item import Item
from earwitness.models.requests import ExcerptSource, Request
from earwitness.properties.base import Property, Transplant
from earwitness.properties.debias import Debias
from earwitness.runtime.cache import Arrays, cached, is_cached
from earwitness.runtime.errors import Failure
from earwitness.runtime.parallel import cached_map

_MOST_TARGETS = 50  # other labels that are tried for each label
_MOST_A_LABEL = 50  # recordings; more would hardly move a median


class TypicalValues:
    """One property's values for some items."""

    def __init__(self, property: Property, items: Sequence[Item], values: list[np.ndarray]) -> None:
        self.property = property
        self._labels = np.array([item.label for item in items], object)
        self._groups = np.array([item.group for item in items])
        self.labels: list[str] = sorted(set(self._labels))
        shape = (*values[0].shape[:-1], max(value.shape[-1] for value in values)) if values else ()
        self._rows = {item.key: row for row, item in enumerate(items)}
        self._values = np.full((len(values), *shape), np.nan, np.float32)
        for row, value in zip(self._values, values, strict=True):
            row[..., : value.shape[-1]] = value
        self._known: dict[tuple[str, int | None], np.ndarray | None] = {}

    def of(self, label: str, without: int | None = None) -> np.ndarray | None:
        """The label's value `without` one group, or None where no recording is left."""
        rows = self._labels == label
        key = label, without if without in self._groups[rows] else None
        if key not in self._known:
            values = self._values[rows & (self._groups != without)]
            self._known[key] = self.property.typical(values) if len(values) else None
        return self._known[key]

    def transplant(self, own: str, other: str, without: int | None = None) -> Transplant | None:
        """From one label's value to another's, where both are known."""
        first, second = self.of(own, without), self.of(other, without)
        return None if first is None or second is None else Transplant(self.property, first, second)

    def of_each(self, items: Sequence[Item]) -> np.ndarray:
        """A row for each item, of NaN where it could not be measured."""
        rows = np.array([self._rows.get(item.key, -1) for item in items])
        values = self._values[rows]
        values[rows < 0] = np.nan
        return values

    def can_swap(self, item: Item, donor: Item) -> bool:
        """Whether the one can be given the other's own value."""
        return bool(self.property.can_impose(*self.of_each([item, donor])))

    def possible(self, own: str, seed: int = 0) -> dict[str, Transplant]:
        """The changes that can be made to the label `own`, by the label whose value they give."""
        among = np.random.default_rng([seed, *own.encode(errors="replace")]).permutation(
            len(self.labels)
        )
        others = [self.labels[at] for at in among if self.labels[at] != own][:_MOST_TARGETS]
        changes = {other: self.transplant(own, other) for other in others}
        return {other: each for other, each in changes.items() if each and each.is_possible()}


def typical_values(
    properties: Sequence[Property], items: Sequence[Item], source: ExcerptSource
) -> list[TypicalValues]:
    """Measure each property on the first of each item's excerpts."""
    work = functools.partial(_measure, properties, source)
    registered = all(each.registered for each in properties)
    done = cached_map(
        work,
        items,
        lambda item: not registered or is_cached(_key(properties, source, item)),
        description="Measuring how recordings were made",
    )
    found = [pair for pair in zip(done, items, strict=True) if not isinstance(pair[0], Failure)]
    measured = [item for _, item in found]
    return [
        TypicalValues(each, measured, [values[each.name] for values, _ in found])  # type: ignore[index]
        for each in properties
    ]


def learn_debias(
    properties: Sequence[Property], items: Sequence[Item], source: ExcerptSource
) -> list[Debias]:
    """The remedy for each property, from these items alone."""
    by_label = defaultdict(list)
    for item in sorted(items, key=lambda item: item.key):  # as good as at random
        by_label[item.label].append(item)
    sample = [item for own in by_label.values() for item in own[:_MOST_A_LABEL]]
    return [
        Debias({label: [*values.possible(label).values()] for label in values.labels})
        for values in typical_values(properties, sample, source)
    ]


def _measure(properties: Sequence[Property], source: ExcerptSource, item: Item) -> Arrays:
    def compute() -> Arrays:
        audio = next(iter(source.loader()(item))).audio
        return {each.name: np.atleast_1d(np.float32(each.measure(audio))) for each in properties}

    return cached(_key(properties, source, item), compute)


def _key(properties: Sequence[Property], source: ExcerptSource, item: Item) -> str:
    return Request(item).key(source, "properties", [each.identity() for each in properties])
