"""Telling reliance from unfamiliar input, by giving each recording a property of another.

With a donor of the same label and with one of another label, the audio is equally strange. What
differs is only what the property says about the label.
"""

from collections.abc import Container, Iterable

import numpy as np

from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.effects import Drop, at_look, corrected_p, measure_drop
from earwitness.auditing.looks import ALPHA
from earwitness.auditing.result import Octave, SwapTest
from earwitness.auditing.sampling import NO_DONOR
from earwitness.auditing.verdicts import SMALLEST_DROP, is_real
from earwitness.evaluation.intervals import Estimate
from earwitness.interventions.base import Intervention
from earwitness.interventions.names import intervention
from earwitness.interventions.swaps import BandSwap, Swap, band_swap, octaves
from earwitness.properties.names import REGISTRY as PROPERTIES

SWAP_ALONE = 0.005  # the p-value at which a swap needs no other evidence

# Each look's size and its share of the test's level. The size counts rounds of all recordings: the
# choice of donors is itself noisy, so a promising swap is tried with new ones.
_LOOKS = {0.25: 0.015, 0.5: 0.015, 1: 0.16, 2: 0.01, 4: 0.8}
_LEAST_LOOK = 40  # recordings
_PROPERTY_OF = {"gain": "level", "bandwidth": "cutoff", "silence": "silence"}

Answers = tuple[np.ndarray, np.ndarray]  # with donors of the same label, and of another


def swap_for(change: Intervention) -> Swap | None:
    """The swap of what an intervention changes, where there is one."""
    if change.registered and change.name in _PROPERTY_OF:
        return PROPERTIES.make(_PROPERTY_OF[change.name], {}).swap()
    return band_swap(change)


def try_swaps(
    baseline: Baseline, wanted: Iterable[Swap], dropped: Container[Swap | None]
) -> dict[Swap, SwapTest]:
    """Whether the model reads the label from each swap's property.

    Those in `dropped` would explain a proven drop. The others need stronger evidence.
    """
    swaps = going = list(dict.fromkeys(wanted))
    drops: dict[Swap, Drop] = {}
    for rounds, share in _LOOKS.items():
        if rounds >= 1 or rounds * len(baseline.items) >= _LEAST_LOOK:
            drops |= zip(going, _look(baseline, going, rounds, share), strict=True)
            size = rounds * len(baseline.items)
            going = [
                each
                for each in going
                if _goes_on(drops[each], rounds, size, len(swaps), each in dropped)
            ]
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
    baseline: Baseline, swaps: list[Swap], description: str, draw: int = 0, size: int | None = None
) -> list[Answers]:
    if not swaps:
        return []
    donors = baseline.donors(draw)
    trials = [Trial(swap, each != NO_DONOR, each, size=size) for swap in swaps for each in donors]
    answers = [each.answers for each in baseline.run(trials, description=description)]
    return list(zip(answers[::2], answers[1::2], strict=True))


def _look(baseline: Baseline, swaps: list[Swap], rounds: float, share: float) -> list[Drop]:
    """Each swap's difference over so many rounds."""
    size, draws = round(min(rounds, 1) * len(baseline.items)), range(max(1, int(rounds)))
    pooled = baseline.audit_set.take(np.tile(np.arange(size), len(draws)))
    descriptions = "Swapping between recordings", "Swapping with new donors"
    found = [_swapped(baseline, swaps, descriptions[draw > 0], draw, size) for draw in draws]
    return [
        at_look(measure_drop(pooled, *np.concatenate(each, axis=1)), share, rounds)
        for each in zip(*found, strict=True)
    ]


def _goes_on(drop: Drop, rounds: float, size: float, tests: int, dropped: bool) -> bool:
    """While it is not proven, and may yet be."""
    if drop.p_value * tests < (ALPHA if dropped and rounds >= 1 else SWAP_ALONE):
        return False
    error = max(drop.error, 1.5 / size)  # a rare event may not have shown yet
    if rounds < 1:
        return drop.drop + error * (dropped or rounds < 0.5) >= SMALLEST_DROP
    return drop.drop >= max(SMALLEST_DROP, drop.error * (rounds - dropped))
