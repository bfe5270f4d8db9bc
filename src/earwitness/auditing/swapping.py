"""Telling reliance from unfamiliar input, by giving each recording a property of another.

With a donor of the same label and with one of another label, the audio is equally strange. What
differs is only what the property says about the label.
"""

import dataclasses
from collections.abc import Iterable

import numpy as np

from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.effects import ALPHA, AuditSet, Drop, corrected_p, measure_drop
from earwitness.auditing.result import Octave, SwapTest
from earwitness.auditing.sampling import NO_DONOR
from earwitness.auditing.verdicts import SMALLEST_DROP, is_real
from earwitness.evaluation.intervals import Estimate
from earwitness.interventions.base import Intervention
from earwitness.interventions.names import intervention
from earwitness.interventions.swaps import BandSwap, Swap, band_swap, octaves
from earwitness.properties.names import REGISTRY as PROPERTIES

# The choice of donors is itself noisy, so a promising swap is tried with more. Looking twice
# must not double the false alarms: the two looks share the level of the test.
_MORE_ROUNDS = (1, 2, 3)
_FIRST_LOOK = 0.2
_PROPERTY_OF = {"gain": "level", "bandwidth": "cutoff", "silence": "silence"}

Answers = tuple[np.ndarray, np.ndarray]  # with donors of the same label, and of another


def swap_for(change: Intervention) -> Swap | None:
    """The swap of what an intervention changes, where there is one."""
    if change.registered and change.name in _PROPERTY_OF:
        return PROPERTIES.make(_PROPERTY_OF[change.name], {}).swap()
    return band_swap(change)


def try_swaps(baseline: Baseline, wanted: Iterable[Swap]) -> dict[Swap, SwapTest]:
    """Whether the model reads the label from each swap's property."""
    swaps, audited = list(dict.fromkeys(wanted)), baseline.audit_set
    first = dict(zip(swaps, _swapped(baseline, swaps, "Swapping between recordings"), strict=True))
    drops = {swap: _look(audited, [first[swap]], _FIRST_LOOK) for swap in swaps}
    again = [
        swap
        for swap, drop in drops.items()
        if drop.drop >= SMALLEST_DROP and drop.p_value * len(swaps) >= ALPHA
    ]
    more = [_swapped(baseline, again, "Swapping with new donors", draw) for draw in _MORE_ROUNDS]
    for swap, *rounds in zip(again, *more, strict=True):
        drops[swap] = _look(audited, [first[swap], *rounds], 1 - _FIRST_LOOK)
    return {
        swap: SwapTest(drop.before, drop.after, drop.drop, drop.interval, p, is_real(drop, p))
        for (swap, drop), p in zip(drops.items(), corrected_p(list(drops.values())), strict=True)
    }


def sweep_bands(baseline: Baseline) -> tuple[Octave, ...]:
    """Remove and swap one octave at a time."""
    bands = octaves(max(each.sample_rate for each in baseline.items))
    removals = [Trial(intervention("remove-band", low_hz=low, high_hz=high)) for low, high in bands]
    responses = baseline.run(removals, description="Removing each octave")
    removed = [
        measure_drop(baseline.audit_set, baseline.answers, each.answers) for each in responses
    ]
    swaps: list[Swap] = [BandSwap(low_hz=low, high_hz=high) for low, high in bands]
    swapped = [
        measure_drop(baseline.audit_set, *each)
        for each in _swapped(baseline, swaps, "Swapping each octave")
    ]
    return tuple(
        Octave(*band, *(Estimate(drop.drop, drop.interval) for drop in drops))
        for band, *drops in zip(bands, removed, swapped, strict=True)
    )


def _swapped(
    baseline: Baseline, swaps: list[Swap], description: str, draw: int = 0
) -> list[Answers]:
    if not swaps:
        return []
    donors = baseline.donors(draw)
    trials = [Trial(swap, each != NO_DONOR, each) for swap in swaps for each in donors]
    answers = [each.answers for each in baseline.run(trials, description=description)]
    return list(zip(answers[::2], answers[1::2], strict=True))


def _look(audited: AuditSet, rounds: list[Answers], share: float) -> Drop:
    """The difference over all the rounds, with its p-value raised for its share of the level."""
    assert audited.targets is not None
    targets, groups = (
        np.concatenate([each] * len(rounds)) for each in (audited.targets, audited.groups)
    )
    pooled = dataclasses.replace(audited, targets=targets, groups=groups, rounds=len(rounds))
    drop = measure_drop(pooled, *np.concatenate(rounds, axis=1))
    return dataclasses.replace(drop, p_value=min(1.0, drop.p_value / share))
