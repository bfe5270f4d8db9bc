"""The stages of one property's test: how many answers follow it to another label?"""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from earwitness.auditing.baseline import Response
from earwitness.auditing.looks import ALPHA, Levels, Looks
from earwitness.auditing.sampling import NO_DONOR
from earwitness.auditing.verdicts import FOLLOWED_ABOVE, excess_share, judge_shortcut
from earwitness.models.requests import Change
from earwitness.runtime.errors import Skipped

FIRST_LOOK, WORST_LABEL_LOOK = 60, 40  # recordings
LEAST_TURNED = 3  # answers in the first look, for a swap of all recordings
_EARLY, _EARLY_WORST = 40, 20
_LOOKS = Looks.before(FIRST_LOOK, {_EARLY: Levels(0.02, 0)})
_TRIES = 4  # of each label, before a property that no answer has followed is given up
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
    def hits(self) -> int:
        return sum(self.followed.values())

    def start(self, changes: int) -> Look:
        """As far as its first so many changes."""
        last = next(itertools.islice(self.changes, changes, None), None)
        targets = dict(itertools.takewhile(lambda pair: pair[0] != last, self.targets.items()))
        own = {at: self.changes[at] for at in targets if at in self.changes}
        followed = {at: self.followed[at] for at in targets if at in self.followed}
        return Look(own, self.donors, targets, followed)


class FollowTest(ABC):
    """A look at all labels, then one at the worst label on other recordings, then the controls."""

    def __init__(self, units: np.ndarray, labels: int) -> None:
        self.first, self.second, self.worst = Look(), Look(), ""
        self.controls = Look(), Look()
        self._units, self._tail = units, ALPHA
        self._may_stop = _TRIES * labels <= _EARLY

    @abstractmethod
    def look_at(self, label: str) -> Look:
        """Other recordings, each with this label's value."""

    @abstractmethod
    def control(self, look: Look) -> Look: ...

    def stages(self, tests: int) -> Iterator[Sequence[Look]]:
        """The looks to run next, while they can change the verdict."""
        whole = self.first
        staged = self._may_stop and len(whole.changes) > _EARLY
        if staged:
            self.first, self._tail = whole.start(_EARLY), _LOOKS.levels(_EARLY).tail
        yield [self.first]
        if staged:
            # One answer in many may be all that shows of a label that draws them.
            quiet = not self.first.hits and self.first.turned < LEAST_TURNED - 1
            if quiet and self.verdict(tests) == "clear":
                return
            self.first, self._tail = whole, _LOOKS.levels(FIRST_LOOK).tail
        yield [self.first]
        tried = Counter(whole.targets[at] for at in whole.followed)
        hits = Counter(whole.targets[at] for at, followed in whole.followed.items() if followed)
        if max(hits.values(), default=0) < 2 and hits.total() <= _IDLE_SHARE * tried.total():
            return
        self.worst = max(hits, key=lambda label: hits[label] / (tried[label] + 2))
        second = self.look_at(self.worst)
        self.second = second.start(_EARLY_WORST)
        yield [self.second]
        if self.second.hits:
            self.second = second
        yield [self.second]
        self.controls = self._controls(tests)
        yield self.controls

    def verdict(self, tests: int, *, may_be_content: bool = False) -> str:
        pairs = zip((self.first, self.second), self.controls, strict=True)
        to_any, to_worst = ((look.followed, control.followed) for look, control in pairs)
        return judge_shortcut(
            to_any,
            to_worst,
            self._units,
            tests=tests,
            may_be_content=may_be_content,
            tail=self._tail,
        )

    def _controls(self, tests: int) -> tuple[Look, Look]:
        """A control only lowers a share. That can undo a finding, or clear a share that is low."""
        verdict = self.verdict(tests)
        if verdict == "relies":
            return self.control(self.first), self.control(self.second)
        shares = (
            excess_share(each.followed, {}, self._units) for each in (self.first, self.second)
        )
        low = max(each.value for each in shares) < FOLLOWED_ABOVE
        return self.control(self.first) if low and verdict != "clear" else Look(), Look()
