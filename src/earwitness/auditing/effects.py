"""What a change does to a model's answers, on plain arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from earwitness.auditing.looks import ALPHA
from earwitness.auditing.significance import holm, sign_flip_p, smallest_p, unit_sums
from earwitness.evaluation.intervals import BalancedMean, Interval, balanced_mean, label_weights
from earwitness.learning.task import NO_ANSWER, Multiclass, Task

FEW_GROUPS = 20
_BEST_LABEL = 0.2  # its share of the level


@dataclass(frozen=True, eq=False)
class AuditSet:
    """The targets, if any, and the groups of the recordings under test."""

    targets: np.ndarray | None
    groups: np.ndarray
    seed: int = 0
    unanswered: int = 0  # further recordings, which got no answer even untouched
    task: Task = field(default_factory=Multiclass)
    by_scores: bool = False  # whether an answer flips as its scores move, and not as its label does
    taken_units: np.ndarray | None = None  # those of the set that it was taken from

    def take(self, rows: np.ndarray | slice) -> AuditSet:
        """Some of the recordings, perhaps several times over."""
        targets = None if self.targets is None else self.targets[rows]
        return replace(
            self, targets=targets, groups=self.groups[rows], taken_units=self.units[rows]
        )

    @cached_property
    def strata(self) -> np.ndarray:
        assert self.targets is not None
        return self.task.classes(self.targets)

    def credit(self, answers: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        assert self.targets is not None
        return self.task.credit(self.targets[rows], answers[rows], self.groups[rows])

    def score(self, answers: np.ndarray) -> float:
        return balanced_mean(self.credit(answers), self.strata)

    @cached_property
    def few_groups(self) -> bool:
        return len(np.unique(self.groups)) < FEW_GROUPS

    @cached_property
    def units(self) -> np.ndarray:
        """What the tests take as independent: groups, or recordings where groups are few."""
        if self.taken_units is not None:
            return self.taken_units
        return np.arange(len(self.groups)) if self.few_groups else self.groups


@dataclass(frozen=True, eq=False)
class Answers:
    """The task's answers under a change, for the first so many recordings.

    One that gives way to a failure has flipped.
    """

    answers: np.ndarray
    flips: np.ndarray
    answered: np.ndarray
    changed: np.ndarray  # whether the change found anything to change

    def __len__(self) -> int:
        return len(self.flips)

    @classmethod
    def of_labels(cls, before: np.ndarray, after: np.ndarray) -> Answers:
        flips = after != before[: len(after)]
        return Answers(after, flips, after != NO_ANSWER, np.ones(len(after), bool))


@dataclass(frozen=True)
class Drop:
    """A fall in the score, over the recordings that got both answers."""

    before: float = math.nan
    after: float = math.nan
    drop: float = math.nan
    interval: Interval = (math.nan, math.nan)  # 95%, two-sided, over groups
    at_most: float = math.nan  # 95%, one-sided, over units
    error: float = math.nan  # the standard error
    p_value: float = 1.0
    smallest_p: float = 1.0
    worst_group_drop: float = math.nan


@dataclass(frozen=True)
class Flips:
    """The share of answers that changed, and how far that lies above the sham's share."""

    flipped: float
    excess: float
    interval: Interval  # of the excess; 95%, two-sided
    at_least: float  # 95%, one-sided, for all the tests together
    at_most: float  # 95%, one-sided
    error: float


def measure_drop(
    audited: AuditSet, before: np.ndarray, after: np.ndarray, *, tail: float = ALPHA
) -> Drop:
    """Compare two sets of answers, paired by recording, as far as `after` goes.

    >>> labels = np.arange(40) % 2
    >>> found = measure_drop(AuditSet(labels, np.arange(40)), labels, np.zeros(40, int))
    >>> round(found.drop, 2), found.p_value < 0.001
    (0.5, True)
    """
    if audited.targets is None:
        return Drop()
    audited, before = audited.take(slice(len(after))), before[: len(after)]
    if not (answered := audited.task.answered(before) & audited.task.answered(after)).any():
        return Drop()
    was_right, is_right = audited.credit(before, answered), audited.credit(after, answered)
    if np.isnan(was_right).any():  # the targets that are left do not vary
        return Drop()
    strata = audited.strata[answered]
    return paired_drop(audited.take(answered), strata, was_right, is_right, tail=tail)


def paired_drop(
    audited: AuditSet,
    strata: np.ndarray,
    was_right: np.ndarray,
    is_right: np.ndarray,
    *,
    tail: float = ALPHA,
) -> Drop:
    """The fall from one credit of each recording to another."""
    units, groups = audited.units, audited.groups
    weights, losses = label_weights(strata), was_right - is_right
    differences = unit_sums(weights * losses, units)
    over_groups, over_units = _means(audited, losses, strata, (-1, 1))
    by_group = unit_sums(losses, groups) / unit_sums(np.ones(len(groups)), groups)
    return Drop(
        before=float(weights @ was_right),
        after=float(weights @ is_right),
        drop=round(float(weights @ losses), 12),  # so that 4 in 200 is exactly 2 points
        interval=over_groups.estimate().interval,
        at_most=over_units.limits(tail=tail)[1],
        error=over_units.standard_error,
        p_value=sign_flip_p(differences, seed=audited.seed),
        smallest_p=smallest_p(differences),
        # Other metrics are no mean of what each group scores by itself.
        worst_group_drop=float(by_group.max()) if audited.task.name == "multiclass" else math.nan,
    )


def at_look(drop: Drop, share: float, seen: float = 1) -> Drop:
    """With its p-value raised for a look's share of the level, after `seen` of the recordings."""
    # A test that stopped early counts against the others as much as it would have in the end.
    smallest = drop.smallest_p ** (1 / min(seen, 1))
    return replace(drop, p_value=min(1.0, drop.p_value / share), smallest_p=smallest)


def corrected_p(drops: Sequence[Drop]) -> list[float]:
    """The p-values of drops that are tested together."""
    columns = np.array([(drop.p_value, drop.smallest_p) for drop in drops]).reshape(-1, 2).T
    return holm(*columns).tolist()


def measure_flips(
    audited: AuditSet, flips: np.ndarray, sham_flips: np.ndarray, tails: tuple[float, float]
) -> Flips:
    """`tails` are the levels of the lower and the upper one-sided limit."""
    audited, sham_flips = audited.take(slice(len(flips))), sham_flips[: len(flips)]
    excess, alike = flips.astype(float) - sham_flips, np.zeros(len(flips), int)
    bounds = (-1 if sham_flips.any() else 0, 1)
    over_groups, over_units = _means(audited, excess, alike, bounds)
    return Flips(
        float(flips.mean()),
        over_groups.value,
        over_groups.estimate().interval,
        over_units.limits(tail=tails[0])[0],
        over_units.limits(tail=tails[1])[1],
        error=over_units.standard_error,
    )


def _means(
    audited: AuditSet, values: np.ndarray, strata: np.ndarray, bounds: Interval
) -> tuple[BalancedMean, BalancedMean]:
    """Over groups, and over units, which are usually the same."""
    over_groups = BalancedMean(values, strata, audited.groups, bounds=bounds)
    if np.array_equal(audited.groups, audited.units):
        return over_groups, over_groups
    return over_groups, BalancedMean(values, strata, audited.units, bounds=bounds)


def chance_p(audited: AuditSet, answers: np.ndarray) -> float:
    """The p-value that the answers beat the same answers handed out at random.

    A model that has learned one label of many is no guess, so its best label has a test too.
    """
    assert audited.targets is not None
    gains = audited.task.lead(audited.targets, answers)
    sums = np.column_stack([unit_sums(column, audited.units) for column in gains.T])
    best = sums[:, np.argmax(sums.sum(axis=0) / (np.linalg.norm(sums, axis=0) + 1e-12))]
    overall, alone = (sign_flip_p(each, seed=audited.seed) for each in (sums.sum(axis=1), best))
    if sums.shape[1] < 3:
        return overall
    return min(1.0, overall / (1 - _BEST_LABEL), alone * sums.shape[1] / _BEST_LABEL)
