"""Testing in stages, on plain arrays: each intervention stops once its verdict is settled."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.looks import ALPHA, Looks
from earwitness.auditing.verdicts import (
    CLEAR_BELOW,
    SMALLEST_DROP,
    UNSTABLE_ABOVE,
    Judgement,
    judge,
)

# A test goes on while the whole sample has this chance of a graver verdict, or of `clear`.
_GRAVER, _CLEARED = 0.03, 0.2
_REGRADED = 0.1  # the first, where there is a verdict already
_MOST_LATE = 5  # times the planned sample


def in_stages[T: Answers](
    audited: AuditSet,
    before: np.ndarray,
    sham_flips: np.ndarray,
    looks: Looks,
    names: Sequence[str],
    answer: Callable[[Sequence[str], int], Mapping[str, T]],
) -> dict[str, T]:
    """The answers under each intervention, as far as they are needed.

    `answer(names, size)` gives those of the first `size` recordings.
    """
    afters: dict[str, T] = {}
    going = list(names)
    for size in looks.early:
        afters |= answer(going, size)
        judged = {
            name: judge(audited, before, sham_flips, {name: afters[name]}, looks, len(names))[name]
            for name in going
            if afters[name].changed.any()  # or else it costs no calls
        }
        going = [
            name
            for name in going
            if name not in judged or not _is_settled(judged[name], audited, looks, len(names))
        ]
    return afters | dict(answer(going, looks.size))


def late_look(
    judged: Mapping[str, Judgement], looks: Looks, available: int, calls: int
) -> tuple[list[str], int]:
    """Which undecided interventions can be decided with so many calls, and at what size.

    Each further recording takes a call untouched, and one for each of them.
    """
    needs = {name: each.needed for name, each in judged.items() if each.needed}
    names = sorted(needs, key=needs.__getitem__)
    while names and looks.late:
        behind = sum(looks.size - judged[name].recordings for name in names)
        size = looks.size + (calls - behind) // (len(names) + 1)
        size = min(size, available, _MOST_LATE * looks.size, 2 * needs[names[-1]])
        if size >= max(needs[names[-1]], looks.size + 1):
            return names, size
        names.pop()
    return [], looks.size


def _is_settled(found: Judgement, audited: AuditSet, looks: Looks, tests: int) -> bool:
    """By the predictive probability of each verdict on the whole sample."""
    if found.verdict == "sensitive":
        return True
    drop, flips, seen = found.drop, found.flips, found.recordings / looks.size

    def beyond(gap: float, error: float, margin: float, least: float = -math.inf) -> float:
        """The chance that this gap ends `margin` standard errors above zero, and above `least`."""
        error = max(error, 1 / found.recordings)  # rare events may not have shown yet
        needed = max(margin * error * math.sqrt(seen), least)
        return float(ndtr((gap - needed) / (error * math.sqrt(1 - seen))))

    labelled = audited.targets is not None
    # One wild number can cost any amount of R², so no few recordings can speak for the rest.
    if labelled and (math.isnan(drop.drop) or audited.task.name == "regression"):
        return False
    proof, sure = -ndtri(ALPHA / tests), -ndtri(looks.levels(looks.size).tail)
    graver = beyond(drop.drop, drop.error, proof, SMALLEST_DROP) if labelled else 0
    if found.verdict != "unstable":
        graver += beyond(flips.excess - UNSTABLE_ABOVE, flips.error, proof)
    if found.verdict != "inconclusive":
        return graver < _REGRADED
    effect, error = (drop.drop, drop.error) if labelled else (flips.excess, flips.error)
    cleared = beyond(CLEAR_BELOW - effect, error, sure)
    if audited.by_scores:
        cleared = min(cleared, beyond(UNSTABLE_ABOVE - flips.excess, flips.error, sure))
    return not found.failed and graver < _GRAVER and cleared < _CLEARED
