"""The body of an audit: interventions in stages, transplants, swaps, and one late look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earwitness.auditing.baseline import Baseline, Response, Trial
from earwitness.auditing.findings import judge_interventions, make_findings, make_probe
from earwitness.auditing.high_sound import destructive
from earwitness.auditing.looks import Looks
from earwitness.auditing.record import Record
from earwitness.auditing.result import Audit, SwapTest
from earwitness.auditing.shortcuts import ShortcutSearch
from earwitness.auditing.stages import in_stages, late_look
from earwitness.auditing.swapping import swap_for, try_swaps
from earwitness.auditing.verdicts import ADVERSE, Judgement
from earwitness.interventions.base import Intervention
from earwitness.interventions.swaps import Swap
from earwitness.properties.base import Property
from earwitness.runtime.notes import Note
from earwitness.runtime.wording import counted

_PROBED = 30  # recordings; a probe gets no verdict, and its effect is large
# The late look may bring the calls for each recording of the sample up to so many, and so many
# more for each intervention. That is under 11 in a standard audit.
_BUDGET, _BUDGET_EACH = 2.5, 0.6


@dataclass(frozen=True)
class Plan:
    changes: dict[str, Intervention]
    properties: Sequence[Property]
    staged: bool  # or else every intervention is tried on every recording
    deep: bool
    spare: int  # further recordings, for verdicts that the sample leaves open
    available: int
    audio: bool


def intervene(
    baseline: Baseline,
    sham: np.ndarray,
    plan: Plan,
    extend: Callable[[int], Baseline],
    describe: Callable[[Baseline], Audit],
) -> Audit:
    """`extend` hears so many more recordings, and `describe` gives an audit with no findings."""
    changes, size = plan.changes, len(baseline.items)

    def answer(names: Sequence[str], size: int | None) -> dict[str, Response]:
        trials = [Trial(changes[name], size=size) for name in names]
        description = f"Applying {counted(len(trials), 'intervention')}"
        return dict(zip(names, baseline.run(trials, description=description), strict=True))

    probes, notes = destructive(changes, baseline)
    probes += [name for name, change in changes.items() if change.tier == "probe"]
    tested = {name: change for name, change in changes.items() if name not in probes}
    looks = Looks.before(size) if plan.staged else Looks(size)
    responses = in_stages(baseline.audit_set, baseline.answers, sham, looks, [*tested], answer)
    probed = answer(probes, _PROBED if plan.staged else None)
    search = ShortcutSearch(baseline, plan.properties)
    judged = judge_interventions(baseline, sham, responses, looks)
    # One failure rules out `clear`, so a model that fails anywhere is not cleared early.
    if baseline.failures or search.has_failures or any(e.failures for e in responses.values()):
        responses |= answer([name for name in judged if judged[name].verdict not in ADVERSE], size)
        judged = judge_interventions(baseline, sham, responses, looks)
    swaps, dropped = _swaps(search, plan, judged)

    budget = size * (_BUDGET + _BUDGET_EACH * len(tested)) - baseline.calls.requests
    # A late look takes some of the others' error rate, so it is planned only where it can be paid.
    if plan.staged and plan.spare and budget >= size:
        looks = replace(looks, late=True)
        judged = judge_interventions(baseline, sham, responses, looks)
        undecided, late = late_look(judged, looks, size + plan.spare, int(budget))
        if undecided:
            baseline = extend(late - size)
            sham = np.pad(sham, (0, len(baseline.items) - size))
            responses |= answer(undecided, None)
            judged = judge_interventions(baseline, sham, responses, looks)
        swaps, dropped = _swaps(search, plan, judged)

    responses |= probed
    options: dict[str, Any] = {"available": plan.available, "audio": plan.audio}
    result = describe(baseline)
    heard = replace(baseline.heard, responses={name: responses[name] for name in changes})
    findings = make_findings(baseline, tested, responses, judged, swaps, **options)
    return replace(
        result,
        heard=heard,
        per_recording=Record.of(heard, [each.intervention for each in findings]),
        notes=(*result.notes, *notes),
        shortcuts=search.verdicts(swaps, dropped, audio=plan.audio),
        untested_shortcuts=search.why_untested(),
        findings=findings,
        no_verdicts=None if tested else Note("auditing.only_probes"),
        probes=tuple(
            make_probe(baseline, name, change, probed[name])
            for name, change in changes.items()
            if name in probed
        ),
    )


def _swaps(
    search: ShortcutSearch, plan: Plan, judged: dict[str, Judgement]
) -> tuple[dict[Swap, SwapTest], list[Swap | None]]:
    """One swap answers for a property and for the interventions that change it.

    Also gives the swaps that would explain a proven drop.
    """
    own = {name: swap_for(plan.changes[name]) for name in judged}
    dropped = [own[name] for name in judged if judged[name].verdict == "sensitive"]
    wanted = [*search.swaps(), *filter(None, own.values() if plan.deep else dropped)]
    labelled = search.baseline.audit_set.targets is not None
    return try_swaps(search.baseline, wanted, dropped) if labelled else {}, dropped
