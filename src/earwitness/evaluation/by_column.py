"""Scores for each value of a column such as site or device, and where it disagrees with the label.

Values may hold different labels, and some labels are harder than others. So two sets of recordings
are compared only on the labels that both have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.metadata import metadata_columns
from earwitness.corpus.split import FOLDS
from earwitness.corpus.survey import Survey
from earwitness.evaluation.intervals import TAIL, Estimate
from earwitness.evaluation.metrics import ScoredItems, score
from earwitness.learning.folds import cross_validate, make_folds
from earwitness.learning.regression import guessed

_LEAST_RECORDINGS = 10  # on each side of a comparison
_RARE = 0.5  # a value's share of a label, as a part of its share of the label that it goes with


@dataclass(frozen=True)
class Subset:
    """Some of the tested recordings."""

    recordings: int
    score: Estimate
    gap: Estimate | None  # their score less the others', or None where too few can be compared
    significant: bool  # whether they score lower, allowing for all comparisons of all columns


@dataclass(frozen=True)
class ColumnScores:
    column: str
    values: dict[str, Subset]
    worst: str | None  # the value with the lowest gap, a significant one first
    predicts_label: Estimate | None  # the column's own score on held-out groups, if over chance
    disagreeing: Subset | None  # then, the recordings whose value usually goes with another label


def score_columns(
    survey: Survey, scored: ScoredItems, trained: Sequence[int] | np.ndarray, *, seed: int
) -> tuple[ColumnScores, ...]:
    """What goes with what is learned from the `trained` items, or from all where none are given."""
    if not (columns := metadata_columns(survey.items)):
        return ()
    places = {address(item): at for at, item in enumerate(survey.items)}
    tested = np.array([places[address(item)] for item in scored.items])
    known = np.array(trained) if len(trained) else np.arange(len(survey.items))
    comparisons = sum(len(set(cells[tested]) - {""}) + 1 for cells in columns.values())
    tail = 2 * TAIL / comparisons  # only a lower score is an alarm

    found = []
    for name, cells in columns.items():
        own, filled = cells[tested], cells[tested] != ""
        values = {
            value: _subset(scored, own == value, filled & (own != value), tail)
            for value in sorted(set(own[filled].tolist()))
        }
        ranks = {
            v: (not each.significant, each.gap.value) for v, each in values.items() if each.gap
        }
        worst = min(ranks, key=ranks.__getitem__, default=None)
        predicts, rare = _association(survey, cells, known, seed)
        if 2 * np.isin(own[filled], cells[known]).sum() < filled.sum():
            predicts = None  # values that are new in the test cannot have been learned
        odd = rare[tested]
        disagreeing = _subset(scored, odd, filled & ~odd, tail) if predicts and odd.any() else None
        found.append(ColumnScores(name, values, worst, predicts, disagreeing))
    return tuple(each for each in found if each.values)


def _subset(scored: ScoredItems, chosen: np.ndarray, others: np.ndarray, tail: float) -> Subset:
    """`chosen` and `others` hold a truth value for each scored item."""
    size, own = int(chosen.sum()), _score(scored, np.flatnonzero(chosen))
    shared = np.isin(scored.strata, np.intersect1d(scored.strata[chosen], scored.strata[others]))
    rows = [np.flatnonzero(side & shared) for side in (chosen, others)]
    if min(map(len, rows)) < _LEAST_RECORDINGS:
        return Subset(size, own, None, significant=False)
    gap, strict = (
        _score(scored, rows[0], each).minus(_score(scored, rows[1], each)) for each in (TAIL, tail)
    )
    if math.isnan(strict.value):  # the targets do not vary on one side
        return Subset(size, own, None, significant=False)
    return Subset(size, own, gap, strict.interval[1] < 0)


def _score(scored: ScoredItems, rows: np.ndarray, tail: float = TAIL) -> Estimate:
    """R² is taken against the variance of all, or a narrow range would score low with no error."""
    if scored.task.name != "regression":
        return scored[rows].score(tail=tail)
    errors = (guessed(scored.targets, scored.answers) - scored.targets)[rows, 0] ** 2
    credit = 1 - errors / (scored.targets.var() or math.nan)
    return scored[rows].mean(credit, bounds=scored.task.bounds, tail=tail)


def _association(
    survey: Survey, cells: np.ndarray, known: np.ndarray, seed: int
) -> tuple[Estimate | None, np.ndarray]:
    """How well a column predicts the label, and for each item whether its value is rare for it."""
    values, strata = np.unique(cells, return_inverse=True)[1], survey.strata
    known = known[cells[known] != ""]
    if len(np.unique(survey.groups[known])) < 2:
        return None, np.zeros(len(cells), bool)

    def shares(rows: np.ndarray) -> np.ndarray:
        """`(values, strata)`: each value's share of each stratum."""
        counts = np.zeros((values.max() + 1, strata.max() + 1))
        np.add.at(counts, (values[rows], strata[rows]), 1)
        return counts / np.maximum(counts.sum(axis=0), 1)

    def guess(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, None]:
        table = shares(known[train])
        best = table == table.max(axis=1, keepdims=True)
        credit = best / best.sum(axis=1, keepdims=True)
        return credit[values[known[test]], strata[known[test]]], None

    labels, groups = strata[known], survey.groups[known]
    credit, _ = cross_validate(guess, make_folds(labels, groups, FOLDS, seed))
    predicts, table = score(labels, credit, groups), shares(known)
    rare = table[values, strata] < _RARE * table.max(axis=1)[values]
    return predicts if predicts.interval[0] > 1 / len(set(labels)) else None, rare
