"""What an audit hands back. A score is the task's metric, and intervals have 95% confidence."""

from dataclasses import dataclass, field
from typing import Any

from earwitness.auditing.baseline import Heard
from earwitness.auditing.gate import SHORTCUTS, Gate
from earwitness.auditing.record import Record
from earwitness.auditing.shifts import LabelShift
from earwitness.auditing.verdicts import Verdict, too_many_failures
from earwitness.evaluation.intervals import Estimate, Interval
from earwitness.interventions.names import TIERS
from earwitness.runtime.errors import Skipped
from earwitness.runtime.notes import Note
from earwitness.runtime.results import HIDDEN, Result


@dataclass(frozen=True)
class Example:
    """A recording whose answer changed."""

    path: str
    name: str
    label: str | None
    before: str
    after: str
    sounds: tuple[bytes, ...] = field(default=(), repr=False, metadata=HIDDEN)  # MP3, each way


@dataclass(frozen=True)
class SwapTest:
    """The scores with a property taken from a recording of the same label, and of another."""

    same_label: float
    other_label: float
    difference: float
    interval: Interval
    p_value: float
    confirmed: bool


@dataclass(frozen=True, kw_only=True)
class Finding:
    intervention: str
    verdict: Verdict
    by_design: bool = False  # it is clear, and the system discards the change before it learns
    before: float | None  # None without labels, as are the next four
    after: float | None
    drop: float | None
    interval: Interval | None  # of the drop
    worst_group_drop: float | None
    at_most: float  # the one-sided limit that `clear` rests on: of the drop, else of extra flips
    p_value: float  # corrected for the number of interventions
    flipped: float
    extra_flips: Estimate  # beyond the sham's
    score_shift: float  # how far the model's scores move, over their spread between recordings
    shifts: tuple[LabelShift, ...]  # the same for the scores that move the most
    tier: str
    description: str
    parameters: dict[str, Any]
    recordings: int  # how many it took to settle the verdict
    changed: int  # the number of those in which it found something to change
    failures: tuple[Skipped, ...]  # recordings that got no answer once changed
    recordings_needed: int | None
    swap: SwapTest | None
    remedy: str | None
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class WorstLabel:
    """The label that drew the most answers, measured again on other recordings."""

    label: str
    followed: float
    interval: Interval
    recordings: int


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """How far answers follow a property of the recording chain from one label to another."""

    property: str
    noun: str = field(metadata=HIDDEN)
    may_be_content: bool = field(default=False, metadata=HIDDEN)
    between: tuple[str, ...] = field(default=(), metadata=HIDDEN)  # a tag's or a number's sides
    tag: str | None = None  # in a multilabel corpus, the one that the figures are of
    verdict: str
    by_design: bool = False  # as in `Finding`
    followed: float | None = None  # the share of right answers that follow, less the control's
    interval: Interval | None = None
    control: float | None = None  # None where too few followed to need one
    recordings: int = 0
    worst_label: WorstLabel | None = None
    swap: SwapTest | None = None  # where values come from donors, and answers turned
    reason: str | None = None  # why it could not be tested or cleared, or is taken for content
    remedy: str | None = None
    failures: tuple[Skipped, ...] = ()
    examples: tuple[Example, ...] = ()

    def size(self) -> float:
        """The larger share: of all labels, or of the worst."""
        return max(self.followed or 0, self.worst_label.followed if self.worst_label else 0)


@dataclass(frozen=True, kw_only=True)
class Probe:
    """An intervention that destroys the content. It gets no verdict."""

    intervention: str
    description: str
    parameters: dict[str, Any]
    recordings: int
    after: float | None
    survives: Estimate | None  # the share of the score above chance that is left
    flipped: float
    score_shift: float
    failures: tuple[Skipped, ...]


@dataclass(frozen=True)
class Sham:
    """The same recordings, heard again with no change."""

    recordings: int
    flipped: float
    votes: int  # predictions behind each answer
    flipped_without_votes: float


@dataclass(frozen=True)
class Octave:
    low_hz: float
    high_hz: float
    removed: Estimate  # the drop
    swapped: Estimate  # the score with a donor of the same label, less that with another's


@dataclass(frozen=True)
class Search:
    """The score after each try at making answers wrong, or right. Both begin untouched."""

    deflated: tuple[float, ...]
    inflated: tuple[float, ...]
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Retraining:
    """The system as it is and with the remedy, in the same grouped folds."""

    intervention: str
    option: str
    original: float
    retrained: float
    cost: Estimate


@dataclass(frozen=True)
class RegulatedBootstrap:
    """Means over the draws, with the range of the middle 95% of them."""

    draws: int
    all_left_out: Estimate
    unseen_groups: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Interaction:
    """Scores under random and grouped folds, with and without infrasound."""

    random: float
    grouped: float
    random_filtered: float
    grouped_filtered: float
    interaction: Estimate


@dataclass(frozen=True)
class Change:
    """A paired comparison with the earlier audit. Above zero is worse."""

    what: str  # the untouched "score", or an intervention's "drop" or "flips"
    intervention: str | None
    by: Estimate
    p_value: float  # corrected for the number of comparisons
    worse: bool


@dataclass(frozen=True)
class SinceBaseline:
    model: str  # that the earlier audit was of
    recordings: int  # that both heard
    changes: tuple[Change, ...]
    uncompared: tuple[str, ...]  # interventions that the earlier audit lacks
    worse: tuple[str, ...]  # each way in which this model is worse beyond chance


@dataclass(frozen=True, kw_only=True, repr=False)
class Audit(Result):
    kind = "audit"

    layout: tuple[str, ...] = ()  # what was taken as label, group and split
    model: str
    task: str  # what the model gives: as the corpus's tasks, or "embedding"
    outputs: int  # the number of its scores that were audited
    metric: str | None  # as in `Evaluation`
    shortcuts: tuple[Shortcut, ...] = ()  # the gravest first
    untested_shortcuts: str | None = None  # why no property could be tested
    findings: tuple[Finding, ...] = ()  # likewise
    no_verdicts: str | None = None  # why there are none
    probes: tuple[Probe, ...] = ()
    score: Estimate | None  # on the untouched recordings
    chance: float | None
    recordings: int
    unanswered: int  # further recordings, on which the model failed even untouched
    available: int  # how many could have been audited
    groups: int
    grouping: str  # as in `Survey`
    few_groups: bool  # then verdicts hold for these groups only
    sham: Sham
    model_calls: int  # the clips that the model scored
    baseline: SinceBaseline | None = None
    sweep: tuple[Octave, ...] = ()
    search: Search | None = None
    retraining: tuple[Retraining, ...] = ()
    regulated_bootstrap: RegulatedBootstrap | None = None
    interaction: Interaction | None = None
    deep: bool
    left_out: tuple[str, ...]  # interventions that were not run
    seed: int
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    per_recording: Record = field(compare=False)
    heard: Heard = field(metadata=HIDDEN, compare=False)

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{each.intervention} {each.verdict}" for each in self.findings)
        return f"<Audit of {self.model}: {verdicts or 'no verdicts'}>"

    def failures(self, fail_on: Any = ()) -> list[str]:
        """Why `--strict` would fail; empty where it would pass. `fail_on` is as `--fail-on`.

        Only what was tested can pass. So the audit fails where it left out an inaudible change,
        and where the model gave no answer for changed audio or for over 5% of the recordings.
        """
        if not self.findings:
            return [Note("auditing.no_verdicts", reason=self.no_verdicts)]
        gate = Gate.of(fail_on, {each.intervention: each.tier for each in self.findings})
        reasons: list[str] = []
        if too_many_failures(self.unanswered, self.recordings):
            total = self.recordings + self.unanswered
            reasons.append(Note("auditing.failed_untouched", count=self.unanswered, total=total))
        for each in self.findings:
            name = each.intervention
            if gate.stops(name, each.tier, each.verdict):
                reasons.append(Note("auditing.verdict", name=name, verdict=each.verdict))
            elif each.failures:
                reasons.append(Note("auditing.failed_changed", name=name, count=len(each.failures)))
        reasons += self.baseline.worse if self.baseline else ()
        if SHORTCUTS in gate.words:
            reasons += self._shortcut_failures(undecided="inconclusive" in gate.words)
        untested = [name for name in TIERS["inaudible"] if name in self.left_out]
        return reasons or [Note("auditing.not_tested", name=name) for name in untested]

    def _shortcut_failures(self, *, undecided: bool) -> list[str]:
        if self.untested_shortcuts:
            return [Note("auditing.shortcuts_not_tested", reason=self.untested_shortcuts)]
        return [
            Note("auditing.shortcut", name=each.property, verdict=each.verdict)
            for each in self.shortcuts
            if each.verdict == "relies"
            or each.failures
            or (undecided and each.verdict == "inconclusive")
        ]
