"""Checks that come before any verdict: a broken model would pass every test."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from earwitness.auditing.baseline import Baseline, Response, Trial
from earwitness.auditing.calls import Calls
from earwitness.auditing.effects import FEW_GROUPS, chance_p
from earwitness.auditing.looks import ALPHA
from earwitness.auditing.result import Sham
from earwitness.auditing.verdicts import CLEAR_BELOW
from earwitness.interventions.names import intervention
from earwitness.learning.scores import Scores
from earwitness.models.requests import ExcerptSource
from earwitness.runtime.notes import Note

REPEATS = 5
# Where a model draws no random numbers, a few recordings check the route. Another's has to show
# that it draws none: 30 catch one that gives bare labels, and changes 15% of them, 99 times in 100.
_FEW_SHAMS, _SHORT_SHAM = 10, 30
_ROUNDING = 1e-5  # of the largest score; the size of a batch can change a sum's order


def with_sham(
    measure: Callable[[Calls], Baseline], source: ExcerptSource
) -> tuple[Baseline, np.ndarray, Sham]:
    """The baseline and the sham's flips. Where they differ, both are means of several calls."""
    baseline = measure(Calls(source))
    sham, flipped = _run_sham(baseline)
    alone = flipped
    if alone and not baseline.models[0].deterministic:
        baseline = measure(Calls(source, repeats=REPEATS, count=baseline.calls.count))
        sham, flipped = _run_sham(baseline)
    flips = np.pad(sham.flips & sham.answered, (0, len(baseline.items) - len(sham)))
    return baseline, flips, Sham(len(sham), flipped, baseline.calls.repeats, alone)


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
    """On a few recordings, and on all where the scores of those did not repeat."""
    sham, known = intervention("sham"), baseline.models[0].deterministic
    short = Trial(sham, size=_FEW_SHAMS if known else _SHORT_SHAM)
    [found] = baseline.run([short], description="Running the sham")
    repeated = not found.flips.any() and _same(baseline.heard.scores[: len(found)], found.scores)
    if not known and (baseline.calls.repeats > 1 or not repeated):
        [found] = baseline.run([Trial(sham)], description="Running the sham on the rest")
    return found, float((found.flips & found.answered).mean())


def _same(first: Scores, second: Scores) -> bool:
    values = Scores.stack([first, second]).values
    scale = np.max(np.abs(values), initial=0, where=np.isfinite(values))
    once, again = np.split(values, 2)
    return np.allclose(once, again, rtol=0, atol=_ROUNDING * scale, equal_nan=True)
