"""The matrix of scores that every model's output becomes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

NUMBER = "value"  # the label of the one score of a regression
ROUNDING = 0.01  # of a sum of probabilities, in half precision
UNNAMED = "output {}"  # the label of each score of a row that came with no names


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each excerpt or item, and a column for each of the model's `labels`.

    NaN marks a score that the model did not give, so a row of NaN is no answer at all.

    >>> rows = Scores.stack([Scores.of({"jazz": 1.0}), Scores.of({"rock": 1.0})])
    >>> rows.pooled(np.array([0, 0]), np.array([30.0, 10.0])).row(0)
    {'jazz': 0.75, 'rock': 0.25}
    """

    labels: tuple[str, ...]
    values: np.ndarray
    # For each row, None or the label that the model named. With a threshold of its own, a model
    # may name one that does not have its highest score.
    stated: np.ndarray
    novelty: np.ndarray | None = None  # of each row, from a model that can tell

    @classmethod
    def matrix(cls, labels: Sequence[str], values: np.ndarray) -> Scores:
        return cls(tuple(labels), values, np.full(len(values), None))

    @classmethod
    def of(cls, row: Mapping[str, float], stated: str | None = None) -> Scores:
        return cls(tuple(row), np.array([[*row.values()]], float), np.array([stated], object))

    @classmethod
    def stack(cls, parts: Sequence[Scores]) -> Scores:
        """Rows under one another. Where their labels differ, the columns are all, sorted."""
        kinds = {part.labels for part in parts} - {()}
        labels = kinds.pop() if len(kinds) == 1 else tuple(sorted(set().union(*kinds)))
        values = np.concatenate([part.in_columns(labels) for part in parts])
        stated, novelty = np.concatenate([part.stated for part in parts]), None
        if any(part.novelty is not None for part in parts):
            each = [np.full(len(p), np.nan) if p.novelty is None else p.novelty for p in parts]
            novelty = np.concatenate(each)
        return cls(labels, values, stated, novelty)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> Scores:
        novelty = None if self.novelty is None else self.novelty[rows]
        return Scores(self.labels, self.values[rows], self.stated[rows], novelty)

    @property
    def answered(self) -> np.ndarray:
        return ~np.isnan(self.values).all(axis=1)

    def row(self, index: int) -> dict[str, float]:
        pairs = zip(self.labels, self.values[index].tolist(), strict=True)
        return {label: score for label, score in pairs if score == score}

    def in_columns(self, labels: tuple[str, ...]) -> np.ndarray:
        """The values under `labels`, with NaN under those that it lacks."""
        if labels == self.labels:
            return self.values
        columns = {label: column for column, label in enumerate(self.labels)}
        found = np.array([columns.get(label, -1) for label in labels], int)
        values = np.full((len(self), len(labels)), np.nan)
        values[:, found >= 0] = self.values[:, found[found >= 0]]
        return values

    def renamed(self, names: Mapping[str, str], *, add: bool = False) -> Scores:
        """Only the columns in `names`. Several of one new name give their highest score, or `add`.

        >>> Scores.of({"a": 0.5, "b": 0.25, "c": 0.25}).renamed({"b": "x", "c": "x"}).row(0)
        {'x': 0.25}
        """
        labels = tuple(dict.fromkeys(names[each] for each in self.labels if each in names))
        if labels == self.labels:
            return self
        columns = {label: column for column, label in enumerate(labels)}
        total = np.logaddexp if (self.values < 0).any() else np.add
        values = np.full((len(self), len(labels)), np.nan)
        for label, own in zip(self.labels, self.values.T, strict=True):
            if label in names:
                merged = values[:, columns[names[label]]]
                both = add & ~np.isnan(merged + own)
                sums = total(merged[both], own[both])
                np.fmax(merged, own, out=merged)
                merged[both] = sums
        stated = self.stated if len(labels) == len(self.labels) else [None] * len(self)
        return Scores(
            labels, values, np.array([each and names.get(each) for each in stated], object)
        )

    def pooled(self, owners: np.ndarray, weights: np.ndarray) -> Scores:
        """From excerpts to items: the weighted mean of each run of rows with one owner."""
        first = np.diff(owners, prepend=-1) != 0
        starts, run = np.flatnonzero(first), np.cumsum(first) - 1
        if first.all():
            return self
        shares = (weights / np.add.reduceat(weights, starts)[run])[:, None]
        given = ~np.isnan(self.values)

        def anywhere(cells: np.ndarray) -> np.ndarray:
            return np.logical_or.reduceat(cells, starts)

        means = np.add.reduceat(np.where(given, self.values, 0) * shares, starts)
        # On a log scale, one excerpt's -inf must not overrule the rest: average the probabilities.
        logs = anywhere(self.values < 0).any(axis=1) & anywhere(~np.isfinite(self.values)).any(
            axis=1
        )
        if logs.any():
            terms = np.where(given, self.values, -np.inf) + np.log(shares)
            means[logs] = np.logaddexp.reduceat(terms, starts)[logs]
        means = np.where(anywhere(given), means, np.nan)
        novelty = self.novelty
        if novelty is not None:
            novelty = np.add.reduceat(novelty * shares[:, 0], starts)
        return Scores(self.labels, means, self._vote(run, weights), novelty)

    def _vote(self, run: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each run's label. Where a model overrules its own scores, their mean cannot tell it."""
        tallies: dict[int, dict[str, float]] = defaultdict(dict)
        overruled = set(np.flatnonzero(np.bincount(run) == 1).tolist())
        for row in np.flatnonzero(self.stated != np.array(None)).tolist():
            label, tally = self.stated[row], tallies[run[row]]
            tally[label] = tally.get(label, 0) + weights[row]
            if self.values[row, self.labels.index(label)] < np.nanmax(self.values[row]):
                overruled.add(run[row])
        stated = np.full(run[-1] + 1, None)
        for at in overruled.intersection(tallies):
            stated[at] = max(tallies[at], key=tallies[at].__getitem__)
        return stated


NO_SCORES = Scores.of({})
