"""Whether answers follow a property of the recording chain from one label to another."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from earwitness.auditing.baseline import Baseline
from earwitness.auditing.examples import example
from earwitness.auditing.following import LEAST_TURNED, Look
from earwitness.auditing.result import Shortcut, SwapTest, WorstLabel
from earwitness.auditing.sides import LEAST_RECORDINGS, Sides
from earwitness.auditing.swapping import SWAP_ALONE
from earwitness.auditing.transplants import PropertyTest, run_transplants, trial_of
from earwitness.auditing.verdicts import (
    CONTENT_RELIES_FROM,
    SHORTCUT_VERDICTS,
    excess_share,
)
from earwitness.interventions.swaps import Swap
from earwitness.properties.base import Property, Transplant
from earwitness.runtime.errors import Skipped
from earwitness.runtime.notes import Note

_EXAMPLES = 2


class ShortcutSearch:
    """The transplants of every property. Their verdicts wait for the `swaps` that they ask for."""

    def __init__(self, baseline: Baseline, properties: Sequence[Property]) -> None:
        self.baseline, self.properties = baseline, properties
        audited = baseline.audit_set
        contrasts = () if audited.targets is None else audited.task.contrasts(audited.targets)
        sides = [Sides(baseline, each) for each in contrasts]
        self.thin = [label for each in sides for label in each.thin]
        sides = [each for each in sides if len(each.labels) > 1 and each.is_learned]
        self.tests = run_transplants(baseline, properties, sides) if properties and sides else []
        self.contrasts = len(sides)

    @property
    def has_failures(self) -> bool:
        return any(look.failures for e in self.tests for look in (e.first, e.second, *e.controls))

    def swaps(self) -> list[Swap]:
        """Among many labels, one number cannot point to one of them. It shows in the score."""
        return [each.swap for each in self.tests if each.swap and each.first.turned >= LEAST_TURNED]

    def verdicts(
        self, swaps: Mapping[Swap, SwapTest], dropped: Container[Swap | None], *, audio: bool
    ) -> tuple[Shortcut, ...]:
        """One for each property, the gravest first. `dropped` swaps explain a proven drop."""
        if reason := self.why_untested():
            verdict = "not-applicable" if reason.kind == "auditing.no_labels" else "inconclusive"
            return tuple(_untested(each, verdict, reason) for each in self.properties)
        found = [
            self._judged(
                test, swaps.get(test.swap) if test.swap else None, test.swap in dropped, audio=audio
            )
            if test.first.followed
            else self._not_tried(test)
            for test in self.tests
        ]
        if any(each.verdict == "relies" for each in found):
            found = list(map(_without_doubt, found))
        gravest = {each.property: each for each in sorted(found, key=_rank, reverse=True)}
        return tuple(sorted((gravest[each.name] for each in self.properties), key=_rank))

    def why_untested(self) -> Note | None:
        if self.baseline.audit_set.targets is None:
            return Note("auditing.no_labels")
        if not self.properties:
            return Note("auditing.no_properties")
        return None if self.tests else self._thin()

    def _thin(self) -> Note:
        if not self.thin:
            return Note("auditing.nothing_learned")
        return Note("auditing.thin_labels", labels=self.thin, least=LEAST_RECORDINGS)

    def _some_tags(self, property: Property) -> Note | None:
        tags = [each.sides.contrast.column for each in self.tests if each.property is property]
        all_tried = len(tags) == self.contrasts
        return None if all_tried else Note("auditing.some_tags", tags=tags, count=self.contrasts)

    def _not_tried(self, test: PropertyTest) -> Shortcut:
        property, baseline = test.property, self.baseline
        if failures := tuple(test.first.failures):
            return _untested(property, "inconclusive", Note("auditing.mend_failures"), failures)
        channels = 1 if baseline.source.mono else max(item.channels for item in baseline.items)
        if channels < property.least_channels:
            return _untested(property, "not-applicable", Note("auditing.mono"))
        if test.differs or test.values.parts_labels():
            return _untested(property, "inconclusive", Note("auditing.not_imposed"))
        return _untested(property, "not-applicable", Note("auditing.labels_alike"))

    def _judged(
        self, test: PropertyTest, swap: SwapTest | None, dropped: bool, *, audio: bool
    ) -> Shortcut:
        baseline, property, audited = self.baseline, test.property, self.baseline.audit_set
        looks = list(zip((test.first, test.second), test.controls, strict=True))
        failures = tuple(each for pair in looks for look in pair for each in look.failures)
        outcomes = [(look.followed, control.followed) for look, control in looks]
        turned = [(look, at) for look, _ in looks[::-1] for at, did in look.followed.items() if did]
        tests = sum(bool(each.first.followed) for each in self.tests)
        verdict = test.verdict(tests, may_be_content=property.may_be_content)
        reason = None
        if swap and swap.confirmed and verdict != "relies":
            verdict = "relies" if dropped or swap.p_value < SWAP_ALONE else "inconclusive"
        elif verdict == "relies" and _is_content(turned):
            verdict, reason = "uses", Note("auditing.like_content")
        elif verdict == "clear" and (failures or self.thin):
            verdict = "inconclusive"
            reason = Note("auditing.mend_failures") if failures else self._thin()
        elif verdict == "clear":
            reason = self._some_tags(property)
        overall, worst = (excess_share(*pair, audited.groups) for pair in outcomes)
        adverse, control = verdict in ("relies", "uses"), [*test.controls[0].followed.values()]
        system = baseline.models[0].system
        remedy = Note(
            "auditing.debias" if system else "auditing.debias_elsewhere", name=property.name
        )
        return Shortcut(
            property=property.name,
            noun=property.noun,
            may_be_content=property.may_be_content,
            between=test.sides.contrast.sides,
            tag=test.sides.contrast.column if audited.task.name == "multilabel" else None,
            verdict=verdict,
            by_design=verdict == "clear" and bool(system and system.discards(property)),
            followed=overall.value,
            interval=overall.interval,
            control=float(np.mean(control)) if control else None,
            recordings=len(test.first.followed),
            worst_label=WorstLabel(
                test.worst, worst.value, worst.interval, len(test.second.followed)
            )
            if test.second.followed
            else None,
            swap=swap,
            reason=reason,
            remedy=remedy if adverse else None,
            failures=failures,
            examples=tuple(
                example(baseline, trial_of(look), at, look.response, audio=audio)
                for look, at in turned[: _EXAMPLES * adverse]
                if look.response
            ),
        )


def _without_doubt(found: Shortcut) -> Shortcut:
    """Once the chain is known to give labels away, a strong effect is not put down to content."""
    strong = found.verdict == "uses" and not found.reason and found.size() >= CONTENT_RELIES_FROM[0]
    return replace(found, verdict="relies") if strong else found


def _is_content(turned: list[tuple[Look, int]]) -> bool:
    """Whether most of the changes that were followed are of a kind that no chain would make."""
    changes = [look.changes[at] for look, at in turned]
    return 2 * sum(isinstance(each, Transplant) and each.is_content() for each in changes) > len(
        changes
    )


def _untested(
    property: Property, verdict: str, reason: Note, failures: tuple[Skipped, ...] = ()
) -> Shortcut:
    return Shortcut(
        property=property.name,
        noun=property.noun,
        verdict=verdict,
        reason=reason,
        failures=failures,
    )


def _rank(found: Shortcut) -> tuple[int, float]:
    """One cause shows in several properties: a cutoff is also a colour. The more specific leads."""
    weight = 0.6 if found.may_be_content else 1
    looks = (found, found.worst_label)
    proven = max((each.interval[0] for each in looks if each and each.interval), default=0)
    return SHORTCUT_VERDICTS.index(found.verdict), -weight * max(proven, 0.1 * found.size())
