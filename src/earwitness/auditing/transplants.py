"""The trials of one property: recordings get another label's value of it, and a control.

The value is the label's typical one, or for a property that one recording shows well, a donor's.
A model that is merely thrown off turns as many answers under the control. That is a donor of the
recording's own label; or the opposite change; or, where that cannot be made, the same change to
recordings of the other label, which takes them further from the first.
"""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.following import FIRST_LOOK, WORST_LABEL_LOOK, FollowTest, Look
from earwitness.auditing.sides import Sides
from earwitness.models.typical_values import TypicalValues, typical_values
from earwitness.properties.base import Property, Transplant

_STAGES = (
    "Transplanting properties between labels",
    "Transplanting to more recordings",
    "Transplanting from the label that draws the most",
    "Transplanting from it to more recordings",
    "Running controls",
)


class PropertyTest(FollowTest):
    """Chooses the recordings, changes and donors for the looks at one property."""

    def __init__(self, sides: Sides, values: TypicalValues) -> None:
        super().__init__(sides.baseline.audit_set.units, len(sides.labels))
        self.sides, self.baseline, labels = sides, sides.baseline, sides.labels
        self.values, self.property = values.between(sides.contrast), values.property
        self.swap = self.property.swap()
        # Right answers come first. The others serve where those are few.
        order = np.argsort(sides.truth != sides.answers, kind="stable").tolist()
        self.label_of = {at: sides.truth[at] for at in order if sides.truth[at] in labels}
        self._uses: Counter[str | int] = Counter()  # of labels and donors
        self.differs = self._look_by_labels(labels)
        if self.swap and not self.first.changes:  # labels may differ where their medians do not
            self.differs = self._look_by_donors()

    def look_at(self, label: str) -> Look:
        look = Look()
        for index in self.label_of:
            if self.first.targets.get(index) != label and len(look.changes) < WORST_LABEL_LOOK:
                self._add(look, index, label)
        return look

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

    def control(self, look: Look) -> Look:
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


def run_transplants(
    baseline: Baseline, properties: Sequence[Property], sides: Sequence[Sides]
) -> list[PropertyTest]:
    by_contrast = {each.contrast: each for each in sides}
    tests = [
        PropertyTest(by_contrast[contrast], values)
        for values in typical_values(properties, baseline.items, baseline.source)
        for contrast in values.most_different(list(by_contrast))
    ]
    # The properties keep step, so that a recording is read once for all of them.
    stages = (test.stages(len(tests)) for test in tests)
    for description, wanted in zip(
        _STAGES, itertools.zip_longest(*stages, fillvalue=()), strict=False
    ):
        pairs = zip(tests, wanted, strict=True)
        _run(baseline, [(test, look) for test, looks in pairs for look in looks], description)
    return tests


def trial_of(look: Look) -> Trial:
    return Trial(look.changes, donors=look.donors or None)


def _run(baseline: Baseline, looks: list[tuple[PropertyTest, Look]], description: str) -> None:
    responses = baseline.run([trial_of(look) for _, look in looks], description=description)
    for (test, look), response in zip(looks, responses, strict=True):
        answered, answers = (
            np.flatnonzero(response.changed & response.answered),
            test.sides.read(response.answers),
        )
        for at in answered.tolist():
            look.followed[at] = bool(answers[at] == look.targets[at])
        look.turned = int(np.count_nonzero((answers != test.sides.answers)[answered]))
        look.failures, look.response = response.failures, response
