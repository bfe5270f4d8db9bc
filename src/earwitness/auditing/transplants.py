"""The trials of one property: recordings get another label's value of it, and a control.

The value is the label's typical one, or for a property that one recording shows well, a donor's.
A model that is merely thrown off turns as many answers under the control. That is a donor of the
recording's own label; or the opposite change; or, where that cannot be made, the same change to
recordings of the other label, which takes them further from the first.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from earwitness.auditing.baseline import Baseline, Response, Trial
from earwitness.auditing.sampling import NO_DONOR
from earwitness.auditing.sides import Sides
from earwitness.models.requests import Change
from earwitness.models.typical_values import TypicalValues, typical_values
from earwitness.properties.base import Property, Transplant
from earwitness.runtime.errors import Skipped

FIRST_LOOK, WORST_LABEL_LOOK = 60, 40  # recordings
_IDLE_SHARE = 0.03  # of answers, which may turn without a second look


@dataclass(eq=False)
class Look:
    """Some recordings, each with a change and the label that it would follow to."""

    changes: dict[int, Change] = field(default_factory=dict)
    donors: dict[int, int] = field(default_factory=dict)
    targets: dict[int, str] = field(default_factory=dict)
    # For those that were changed. A donor that is like the recording changes nothing, and counts.
    followed: dict[int, bool] = field(default_factory=dict)
    turned: int = 0  # answers that changed, to any label
    failures: list[Skipped] = field(default_factory=list)
    response: Response | None = None

    def add(self, index: int, change: Change, target: str, donor: int = NO_DONOR) -> None:
        self.changes[index], self.targets[index] = change, target
        if donor != NO_DONOR:
            self.donors[index] = donor

    @property
    def trial(self) -> Trial:
        return Trial(self.changes, donors=self.donors or None)


class PropertyTest:
    """The looks at one property: all labels, then the worst label on other recordings."""

    def __init__(self, sides: Sides, values: TypicalValues) -> None:
        self.sides, self.baseline, labels = sides, sides.baseline, sides.labels
        self.values, self.property = values.between(sides.contrast), values.property
        self.swap = self.property.swap()
        # Right answers come first. The others serve where those are few.
        order = np.argsort(sides.truth != sides.answers, kind="stable").tolist()
        self.label_of = {at: sides.truth[at] for at in order if sides.truth[at] in labels}
        self.first, self.second, self.worst = Look(), Look(), ""
        self.controls = Look(), Look()
        self._uses: Counter[str | int] = Counter()  # of labels and donors
        self.differs = self._look_by_labels(labels)
        if self.swap and not self.first.changes:  # labels may differ where their medians do not
            self.differs = self._look_by_donors()

    def look_again(self) -> list[Look]:
        """What to run next, unless hardly any answer followed."""
        first = self.first
        tried = Counter(first.targets[at] for at in first.followed)
        hits = Counter(first.targets[at] for at, followed in first.followed.items() if followed)
        if not worth_a_second_look(max(hits.values(), default=0), hits.total(), tried.total()):
            return []
        self.worst = worst = max(hits, key=lambda label: hits[label] / (tried[label] + 2))
        for index in self.label_of:
            if first.targets.get(index) != worst and len(self.second.changes) < WORST_LABEL_LOOK:
                self._add(self.second, index, worst)
        self.controls = self._control(first), self._control(self.second)
        return [self.second, *self.controls]

    def _look_by_labels(self, labels: list[str]) -> bool:
        possible = {own: self.values.possible(own, self.baseline.seed) for own in labels}
        for index, own in self.label_of.items():
            others = [each for each in possible[own] if each in possible]
            for target in sorted(others, key=self._uses.__getitem__):
                if len(self.first.changes) >= FIRST_LOOK or self._add(self.first, index, target):
                    break
        return any(each in possible for others in possible.values() for each in others)

    def _look_by_donors(self) -> bool:
        self.first, donors = Look(), self.sides.donors[1].tolist()
        for index in self.label_of:
            donor = donors[index]
            if len(self.first.changes) < FIRST_LOOK and donor in self.label_of:
                self._add(self.first, index, self.label_of[donor], [donor])
        if not self.first.changes:
            self.first = Look()
        return bool(self.first.changes)

    def _add(self, look: Look, index: int, target: str, donors: Sequence[int] = ()) -> bool:
        item, own = self.baseline.items[index], self.label_of[index]
        if target in (own, self.sides.answers[index]):
            return False
        if self.swap:
            donors = donors or [at for at, label in self.label_of.items() if label == target]
            donor = min(donors, key=self._uses.__getitem__)
            self._uses[donor] += 1
            if self.values.can_swap(item, self.baseline.items[donor]):
                look.add(index, self.swap, target, donor)
            else:
                look.targets[index], look.followed[index] = target, False
        elif (change := self.values.transplant(own, target, item.group)) and change.is_possible():
            look.add(index, change, target)
        self._uses[target] += index in look.targets
        return index in look.targets

    def _control(self, look: Look) -> Look:
        control, answers = Look(), self.sides.answers
        for index, target in look.targets.items():
            own, change = self.label_of[index], look.changes.get(index, self.swap)
            if not isinstance(change, Transplant):
                donor, items = int(self.sides.donors[0][index]), self.baseline.items
                control.followed[index] = False
                if self.values.can_swap(items[index], items[donor]):
                    control.add(index, change, target, donor)
            elif change.reversed().is_possible():
                control.add(index, change.reversed(), target)
            else:
                others = (at for at, label in self.label_of.items() if label == target)
                free = (at for at in others if at not in control.changes and answers[at] != own)
                if (other := next(free, None)) is not None:
                    control.add(other, change, own)
        return control


def worth_a_second_look(to_one_label: int, to_any: int, tried: int) -> bool:
    """From the numbers of answers that followed in the first look."""
    return to_one_label >= 2 or to_any > _IDLE_SHARE * tried


def run_transplants(
    baseline: Baseline, properties: Sequence[Property], sides: Sequence[Sides]
) -> list[PropertyTest]:
    by_contrast = {each.contrast: each for each in sides}
    tests = [
        PropertyTest(by_contrast[contrast], values)
        for values in typical_values(properties, baseline.items, baseline.source)
        for contrast in values.most_different(list(by_contrast))
    ]
    _run(
        baseline, [(test, test.first) for test in tests], "Transplanting properties between labels"
    )
    _run(
        baseline, [(test, look) for test in tests for look in test.look_again()], "Running controls"
    )
    return tests


def _run(baseline: Baseline, looks: list[tuple[PropertyTest, Look]], description: str) -> None:
    responses = baseline.run([look.trial for _, look in looks], description=description)
    for (test, look), response in zip(looks, responses, strict=True):
        answered, answers = (
            np.flatnonzero(response.changed & response.answered),
            test.sides.read(response.answers),
        )
        for at in answered.tolist():
            look.followed[at] = bool(answers[at] == look.targets[at])
        look.turned = int(np.count_nonzero((answers != test.sides.answers)[answered]))
        look.failures, look.response = response.failures, response
