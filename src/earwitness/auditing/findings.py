"""From the answers under each intervention to ranked findings, each with its remedy."""

import math
from collections.abc import Mapping

import numpy as np

from earwitness.auditing.baseline import Baseline, Response, Trial
from earwitness.auditing.effects import Drop, Flips, measure_drop
from earwitness.auditing.examples import example, ranked_flips
from earwitness.auditing.looks import Looks
from earwitness.auditing.result import Finding, Probe, SwapTest
from earwitness.auditing.swapping import swap_for
from earwitness.auditing.verdicts import VERDICTS, Judgement, Verdict, judge
from earwitness.evaluation.intervals import Estimate
from earwitness.interventions.base import Intervention
from earwitness.interventions.swaps import Swap
from earwitness.runtime.notes import Note

_EXAMPLES = 3
_MOST_SOUNDS = 24  # pairs of about 170 kB each in a page


def judge_interventions(
    baseline: Baseline, sham: np.ndarray, responses: Mapping[str, Response], looks: Looks
) -> dict[str, Judgement]:
    """Those that changed any audio."""
    applied = {name: each for name, each in responses.items() if each.changed.any()}
    return judge(baseline.audit_set, baseline.answers, sham, applied, looks)


def make_findings(
    baseline: Baseline,
    changes: Mapping[str, Intervention],
    responses: Mapping[str, Response],
    judged: Mapping[str, Judgement],
    swaps: Mapping[Swap, SwapTest],
    *,
    available: int,
    audio: bool,
) -> tuple[Finding, ...]:
    labelled = baseline.audit_set.targets is not None
    tests = {
        name: swaps[swap] for name in judged if (swap := swap_for(changes[name])) and swap in swaps
    }
    judged = {name: judged.get(name) or _untouched(baseline) for name in changes}

    def verdict(name: str) -> Verdict:
        confirmed = name in tests and tests[name].confirmed
        return (
            "relies" if confirmed and judged[name].verdict == "sensitive" else judged[name].verdict
        )

    def rank(name: str) -> tuple[int, float, float]:
        drop, flips = judged[name].drop, judged[name].flips
        return (
            VERDICTS.index(verdict(name)),
            -np.nan_to_num(drop.drop) * (verdict(name) != "unstable"),
            -flips.flipped,
        )

    ranked = sorted(changes, key=rank)
    flips = {name: ranked_flips(baseline, responses[name])[:_EXAMPLES] for name in ranked}
    # Each finding has a first sound before any has a second.
    turns = [(name, at) for at in range(_EXAMPLES) for name in ranked if at < len(flips[name])]
    sounded = turns[:_MOST_SOUNDS] if audio else []

    system = baseline.models[0].system

    def finding(name: str) -> Finding:
        change, judgement, response = changes[name], judged[name], responses[name]
        shift = baseline.heard.shift(response.scores)
        drop, measured = judgement.drop, not math.isnan(judgement.drop.drop)
        at_fault = judgement.verdict == "sensitive" or (
            judgement.verdict == "unstable" and not judgement.failed
        )
        return Finding(
            intervention=name,
            verdict=verdict(name),
            by_design=verdict(name) == "clear" and bool(system and system.discards(change)),
            before=drop.before if measured else None,
            after=drop.after if measured else None,
            drop=drop.drop if measured else None,
            interval=drop.interval if measured else None,
            worst_group_drop=drop.worst_group_drop if measured else None,
            at_most=drop.at_most if labelled else judgement.flips.at_most,
            p_value=judgement.corrected_p,
            flipped=judgement.flips.flipped,
            extra_flips=Estimate(judgement.flips.excess, judgement.flips.interval),
            score_shift=shift.overall,
            shifts=shift.by_label(),
            tier=change.tier,
            description=change.description,
            parameters=change.parameters() if change.registered else {},
            recordings=len(response),
            changed=int(responses[name].changed.sum()),
            failures=tuple(responses[name].failures),
            recordings_needed=judgement.needed,
            swap=tests.get(name),
            remedy=_remedy(change, has_system=system is not None)
            if at_fault
            else _how_to_decide(judgement, available),
            examples=tuple(
                example(baseline, Trial(change), index, response, audio=(name, at) in sounded)
                for at, index in enumerate(flips[name])
            ),
        )

    return tuple(map(finding, ranked))


def make_probe(baseline: Baseline, name: str, change: Intervention, response: Response) -> Probe:
    audited = baseline.audit_set
    drop = measure_drop(audited, baseline.answers, response.answers)
    after = survives = None
    if audited.targets is not None and not math.isnan(drop.drop):
        after, margin = (
            drop.after,
            drop.before - audited.task.chance(audited.targets[: len(response)]),
        )
        if margin > 0:
            low, high = drop.interval
            survives = Estimate(1 - drop.drop / margin, (1 - high / margin, 1 - low / margin))
    return Probe(
        intervention=name,
        description=change.description,
        parameters=change.parameters() if change.registered else {},
        recordings=len(response),
        after=after,
        survives=survives,
        flipped=float(response.flips.mean()),
        score_shift=baseline.heard.shift(response.scores).overall,
        failures=tuple(response.failures),
    )


def remedy_option(change: Intervention) -> Note:
    """The option of `train` and `run` that makes one of our systems withstand a change."""
    kind = "auditing.preprocess_option" if change.has_preprocessing else "auditing.augment_option"
    return Note(kind, spec=change.spec)


def _untouched(baseline: Baseline) -> Judgement:
    drop = Drop()
    if baseline.audit_set.targets is not None:
        score = baseline.audit_set.score(baseline.answers)
        drop = Drop(score, score, 0.0, (0.0, 0.0), 0.0, worst_group_drop=0.0)
    return Judgement(
        "not-applicable", drop, Flips(0, 0, (0, 0), 0, 0, 0), 1.0, 0, None, len(baseline.items)
    )


def _how_to_decide(judgement: Judgement, available: int) -> Note | None:
    """What would decide a verdict that failures or too few recordings have left open."""
    if judgement.failed:
        return Note("auditing.mend_failures")
    if not (needed := judgement.needed):
        return None
    kind = "auditing.raise_limit" if needed <= available else "auditing.add_recordings"
    return Note(kind, needed=needed, available=available)


def _remedy(change: Intervention, *, has_system: bool) -> Note:
    if not change.registered:
        return Note("auditing.retrain_with_function")
    foreign = "auditing.preprocess" if change.has_preprocessing else "auditing.augment"
    kind = "auditing.retrain" if has_system else foreign
    return Note(kind, spec=change.spec, option=remedy_option(change))
