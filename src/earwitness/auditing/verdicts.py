"""From answers before and after each intervention to verdicts, on plain arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from earwitness.auditing.effects import (
    Answers,
    AuditSet,
    Drop,
    Flips,
    at_look,
    corrected_p,
    measure_drop,
    measure_flips,
)
from earwitness.auditing.looks import ALPHA, Looks
from earwitness.evaluation.intervals import BalancedMean, Estimate

Verdict = Literal["relies", "sensitive", "unstable", "inconclusive", "clear", "not-applicable"]

# The gravest first.
VERDICTS: tuple[Verdict, ...] = (
    "relies",
    "sensitive",
    "unstable",
    "inconclusive",
    "clear",
    "not-applicable",
)
ADVERSE = VERDICTS[:3]

SMALLEST_DROP = 0.02  # that counts as a finding
CLEAR_BELOW = 0.05
UNSTABLE_ABOVE = 0.10

SHORTCUT_VERDICTS = ("relies", "uses", "inconclusive", "clear", "not-applicable")
FOLLOWED_ABOVE = 0.10
# Where a property may be part of what labels mean: over all labels, and for the worst.
CONTENT_RELIES_FROM = (0.40, 0.90)

Followed = Mapping[int, bool]  # for each recording that was changed, by its index


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    drop: Drop
    flips: Flips
    corrected_p: float
    failed: int  # failures that rule out `clear`
    needed: int | None  # about how many recordings would decide an inconclusive verdict
    recordings: int


def judge(
    audited: AuditSet,
    before: np.ndarray,
    sham_flips: np.ndarray,
    afters: Mapping[str, Answers],
    looks: Looks | None = None,
    among: int | None = None,
) -> dict[str, Judgement]:
    """Judge each intervention at the look that it stopped at. A swap may yet say `relies`.

    `among` is the number of tests, where only one of them is judged.

    >>> labels = np.arange(100) % 2
    >>> changed = {"harmless": labels, "harmful": np.zeros(100, int)}
    >>> afters = {name: Answers.of_labels(labels, after) for name, after in changed.items()}
    >>> found = judge(AuditSet(labels, np.arange(100)), labels, labels != labels, afters)
    >>> found["harmless"].verdict, found["harmful"].verdict
    ('clear', 'sensitive')
    """
    looks, tests = looks or Looks(len(before)), among or len(afters)
    drops = [
        at_look(
            measure_drop(audited, before, after.answers, tail=looks.levels(len(after)).tail),
            looks.levels(len(after)).share,
            len(after) / looks.size,
        )
        for after in afters.values()
    ]
    corrected = [min(1.0, among * each.p_value) for each in drops] if among else corrected_p(drops)
    unanswered = audited.unanswered if too_many_failures(audited.unanswered, len(before)) else 0
    judgements = {}
    for (name, after), drop, p_value in zip(afters.items(), drops, corrected, strict=True):
        size = len(after)
        tails = ALPHA * looks.levels(size).share / tests, looks.levels(size).tail
        flips = measure_flips(audited, after.flips, sham_flips, tails)
        failed = unanswered + int(np.count_nonzero(~after.answered))
        at_most = flips.at_most if audited.targets is None else drop.at_most
        # A metric of ranks can stay as it is while every score moves.
        steady = not audited.by_scores or flips.at_most < UNSTABLE_ABOVE
        verdict: Verdict
        needed = None
        if is_real(drop, p_value):
            verdict = "sensitive"
        elif flips.at_least > UNSTABLE_ABOVE:
            verdict = "unstable"
        elif at_most < CLEAR_BELOW and steady and not failed:
            verdict = "clear"
        else:
            verdict = "inconclusive"
            if not failed:
                needed = _recordings_needed(audited, drop, flips, size, looks, tests)
        judgements[name] = Judgement(verdict, drop, flips, p_value, failed, needed, size)
    return judgements


def excess_share(
    followed: Followed, control: Followed, units: np.ndarray, tail: float = 0.025
) -> Estimate:
    """The share that followed, less the control's. Where no control was run, none is taken off."""

    def share(each: Followed) -> Estimate:
        if not each:
            return Estimate(0, (0, float(each is followed)))
        values, keys = np.array([*each.values()]), units[[*each]]
        mean = BalancedMean(values, np.zeros(len(keys)), keys, bounds=(0, 1))
        return Estimate(mean.value, mean.limits(tail=tail))

    return share(followed).minus(share(control))


def judge_shortcut(
    to_any: tuple[Followed, Followed],
    to_worst: tuple[Followed, Followed],
    units: np.ndarray,
    *,
    tests: int,
    may_be_content: bool,
    tail: float = ALPHA,
) -> str:
    """From two looks, each with its control: at all labels, and at the worst one.

    `tail` is the level of the limit that `clear` rests on.
    """
    # Each property gets two chances to be a shortcut, and all of them share the level.
    overall, worst = (
        excess_share(*look, units, ALPHA / (2 * tests)) for look in (to_any, to_worst)
    )
    proven = [each.interval[0] > FOLLOWED_ABOVE for each in (overall, worst)]
    if not any(proven):
        at_most = excess_share(*to_any, units, tail).interval[1]
        # Where many answers turn under the control too, the model is too upset to be cleared.
        turned = max(excess_share(look, {}, units).value for look, _ in (to_any, to_worst))
        return "clear" if max(at_most, turned) < FOLLOWED_ABOVE else "inconclusive"
    shares = zip(proven, (overall, worst), CONTENT_RELIES_FROM, strict=True)
    large = any(is_proven and each.value >= least for is_proven, each, least in shares)
    return "relies" if large or not may_be_content else "uses"


def too_many_failures(failed: int, answered: int) -> bool:
    """A few failures on untouched audio are odd files. Many could hide all that a test seeks."""
    return failed > CLEAR_BELOW * (answered + failed)


def is_real(drop: Drop, corrected: float) -> bool:
    """Whether a drop is both significant and large enough to matter."""
    return corrected < ALPHA and drop.drop >= SMALLEST_DROP


def _recordings_needed(
    audited: AuditSet, drop: Drop, flips: Flips, heard: int, looks: Looks, tests: int
) -> int | None:
    """The size at which the same estimate would reach the nearest verdict."""
    tail = looks.levels(heard).tail
    if audited.targets is None or drop.at_most < CLEAR_BELOW:
        value, at_most, error = flips.excess, flips.at_most, flips.error
        clear_below = CLEAR_BELOW if audited.targets is None else UNSTABLE_ABOVE
        room = max(clear_below - value, value - UNSTABLE_ABOVE)
    else:
        value, at_most, error = drop.drop, drop.at_most, drop.error
        room = CLEAR_BELOW - value
        if value >= SMALLEST_DROP:
            room = max(room, value * ndtri(1 - tail) / ndtri(1 - ALPHA / tests))
    if not room > 0:
        return None
    # The normal part of the margin shrinks with the root of the size, and what few flips add to
    # it shrinks with the size: normal / root + exact / root**2 = room.
    normal = ndtri(1 - tail) * error
    exact = max(0.0, at_most - value - normal)
    root = (normal + math.sqrt(normal**2 + 4 * room * exact)) / (2 * room)
    size = max(1.05 * heard * root**2, 1.25 * max(heard, looks.size))
    step = 10 ** max(1, math.floor(math.log10(size)) - 1)
    return step * math.ceil(size / step)
