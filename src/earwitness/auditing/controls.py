"""Checks that come before any verdict: a broken model would pass every test."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from earwitness.auditing.baseline import Baseline, Response, Trial
from earwitness.auditing.effects import ALPHA, FEW_GROUPS, chance_p
from earwitness.auditing.result import Sham
from earwitness.auditing.verdicts import CLEAR_BELOW
from earwitness.interventions.names import intervention
from earwitness.runtime.notes import Note

REPEATS = 5
_FEW_SHAMS = 10  # for a model that draws no random numbers, a few recordings check the route


def with_sham(measure: Callable[..., Baseline]) -> tuple[Baseline, np.ndarray, Sham]:
    """The baseline and the sham's flips. Where they differ, both are means of several calls."""
    baseline = measure()
    sham, flipped = _run_sham(baseline)
    alone = flipped
    if alone and not baseline.models[0].deterministic:
        baseline = measure(repeats=REPEATS)
        sham, flipped = _run_sham(baseline)
    return (
        baseline,
        sham.flips & sham.answered,
        Sham(int(sham.changed.sum()), flipped, baseline.repeats, alone),
    )


def why_no_verdicts(baseline: Baseline) -> Note | None:
    """The reason that this model's answers say nothing, if there is one."""
    audited, answers, heard = baseline.audit_set, baseline.answers, baseline.heard
    facts = {"count": len(answers), "causes": Note("auditing.usual_causes")}
    if audited.targets is not None and (audited.targets == audited.targets[:1]).all():
        return Note("auditing.one_label")
    if audited.by_scores:
        if not np.ptp(heard.shift(heard.scores).before, axis=0).any():
            return Note("auditing.same_scores", **facts)
    elif reason := _of_labels(baseline, facts):
        return reason
    if audited.targets is None:
        return None
    if chance_p(audited, answers) < ALPHA:
        return None
    chance = audited.task.chance(audited.targets)
    return Note("auditing.at_chance", score=audited.score(answers), chance=chance, **facts)


def _of_labels(baseline: Baseline, facts: dict[str, Any]) -> Note | None:
    said = baseline.heard.outputs.predictions(baseline.heard.scores)
    given, labels = sorted(set(said)), baseline.audit_set.task.labels
    if labels and set(given).isdisjoint(labels):
        name = baseline.items[said.index(given[0])].name
        return Note("auditing.only_foreign", given=given, name=name, labels=labels)
    return Note("auditing.one_answer", label=given[0], **facts) if len(given) == 1 else None


def caveats(baseline: Baseline) -> Iterator[Note]:
    """What limits every verdict."""
    audited = baseline.audit_set
    outputs, labels = baseline.heard.outputs, audited.task.labels
    if outputs.misfit:
        yield Note("auditing.labels_unused", cause=" ".join(outputs.misfit.splitlines()))
    yield from outputs.notes()
    if labels and audited.task.name == "multiclass":
        pairs = zip(baseline.answers, baseline.items, strict=True)
        if foreign := sorted((item.name, said) for said, item in pairs if said not in labels):
            yield Note(
                "evaluation.foreign", count=len(foreign), name=foreign[0][0], label=foreign[0][1]
            )
    if audited.few_groups:
        yield Note("auditing.few_groups", least=FEW_GROUPS, groups=len(np.unique(audited.groups)))
    if failures := baseline.failures:
        first = {"path": failures[0].path, "reason": failures[0].reason}
        yield Note("auditing.unanswered", count=len(failures), most=CLEAR_BELOW, **first)


def _run_sham(baseline: Baseline) -> tuple[Response, float]:
    few = np.arange(len(baseline.items)) < _FEW_SHAMS
    trial = Trial(intervention("sham"), few if baseline.models[0].deterministic else None)
    [sham] = baseline.run([trial], description="Running the sham")
    return sham, float((sham.flips & sham.answered)[sham.changed].mean())
