"""Each label's typical value of a property, and the changes that carry it to other labels."""

import copy
import functools
from collections.abc import Sequence

import numpy as np

from earwitness.corpus.groups import members
from earwitness.corpus.item import Item
from earwitness.learning.contrasts import Contrast, TagContrast, separations
from earwitness.learning.task import Task
from earwitness.models.requests import ExcerptSource, Request
from earwitness.properties.base import Property, Transplant
from earwitness.properties.debias import Debias
from earwitness.runtime.cache import Arrays, cached, is_cached
from earwitness.runtime.errors import Failure
from earwitness.runtime.parallel import cached_map

_MOST_TARGETS = 50  # other labels that are tried for each label
_PLAINLY = 4  # standard deviations of a rank sum
_MOST_CONTRASTS = 3  # tags, for each property
_MOST_A_LABEL = 50  # recordings; more would hardly move a median


class TypicalValues:
    """One property's values for some items."""

    def __init__(self, property: Property, items: Sequence[Item], values: list[np.ndarray]) -> None:
        self.property = property
        self._targets = [item.target for item in items]
        self._groups = np.array([item.group for item in items])
        shape = (*values[0].shape[:-1], max(value.shape[-1] for value in values)) if values else ()
        self._rows = {item.key: row for row, item in enumerate(items)}
        self._values = np.full((len(values), *shape), np.nan, np.float32)
        for row, value in zip(self._values, values, strict=True):
            row[..., : value.shape[-1]] = value
        self._label_by(Contrast())

    def _label_by(self, contrast: Contrast) -> None:
        self._labels = np.array([contrast.side(each) for each in self._targets], object)
        self.labels: list[str] = sorted(set(self._labels) - {None})
        self._known: dict[tuple[str, int | None], np.ndarray | None] = {}

    def between(self, contrast: Contrast) -> TypicalValues:
        """The same values, with the sides of a contrast as the labels."""
        sided = copy.copy(self)
        sided._label_by(contrast)
        return sided

    def most_different(self, contrasts: Sequence[Contrast]) -> list[Contrast]:
        """The few contrasts whose sides differ most. Each of the rest would cost as much again."""
        if len(contrasts) < 2:
            return list(contrasts)
        columns = np.column_stack(
            [np.zeros(len(self._values)), *self.property.columns(self._values).values()]
        )
        order = np.argsort(-separations(contrasts, self._targets, columns), kind="stable")
        return [contrasts[at] for at in order[:_MOST_CONTRASTS]]

    def parts_labels(self) -> bool:
        """Whether some label plainly stands out, even where the medians are alike."""
        columns = [*self.property.columns(self._values).values()]
        if not columns:
            return False
        sides = [(label,) if label else () for label in self._labels]
        tests = [TagContrast(label) for label in self.labels]
        return bool(separations(tests, sides, np.column_stack(columns)).max() > _PLAINLY)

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
    properties: Sequence[Property], task: Task, items: Sequence[Item], source: ExcerptSource
) -> list[Debias]:
    """The remedy for each property, from these items alone."""
    items = sorted(items, key=lambda item: item.key)  # as good as at random
    targets = task.targets(item.target for item in items)
    sample = [items[at] for rows in members(task.strata(targets)) for at in rows[:_MOST_A_LABEL]]
    remedies = []
    for values in typical_values(properties, sample, source):
        first, *rest = values.most_different(task.contrasts(targets))
        # Each further change tells a copy from its original, so it takes a plain difference.
        contrasts = [first, *(each for each in rest if values.between(each).parts_labels())]
        sided = [(each, side) for each in map(values.between, contrasts) for side in each.labels]
        changes = {side: [*each.possible(side).values()] for each, side in sided}
        remedies.append(Debias(changes, contrasts))
    return remedies


def _measure(properties: Sequence[Property], source: ExcerptSource, item: Item) -> Arrays:
    def compute() -> Arrays:
        audio = next(iter(source.loader()(item))).audio
        return {each.name: np.atleast_1d(np.float32(each.measure(audio))) for each in properties}

    return cached(_key(properties, source, item), compute)


def _key(properties: Sequence[Property], source: ExcerptSource, item: Item) -> str:
    return Request(item).key(source, "properties", [each.identity() for each in properties])
