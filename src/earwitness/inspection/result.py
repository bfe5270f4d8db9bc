"""The result of inspecting a corpus."""

from dataclasses import dataclass, field
from pathlib import Path

from earwitness.corpus.item import Item
from earwitness.inspection.cues import Cue
from earwitness.inspection.faults import Fault
from earwitness.inspection.label_issues import LabelIssue
from earwitness.inspection.leakage import SplitCheck
from earwitness.runtime.errors import Skipped
from earwitness.runtime.results import HIDDEN, Result


@dataclass(frozen=True)
class LabelSize:
    label: str
    recordings: int
    groups: int
    largest_group: int  # its number of recordings with this label


@dataclass(frozen=True, kw_only=True, repr=False)
class Inspection(Result):
    kind = "inspect"

    layout: tuple[str, ...]  # what was taken as label, group and split
    task: str | None  # None without labels
    duplicates: tuple[tuple[str, ...], ...]
    cues: tuple[Cue, ...]
    doubtful: tuple[LabelIssue, ...]
    faults: tuple[Fault, ...]
    split: SplitCheck | None
    grouping: str  # as in `Survey`
    group_name: str  # likewise
    groups: int
    largest_group: int
    labels: tuple[LabelSize, ...]
    spellings: tuple[tuple[str, ...], ...]  # the names that count as one
    notes: tuple[str, ...]
    seed: int
    recordings: tuple[Item, ...]
    skipped: tuple[Skipped, ...]
    unusable: tuple[Item, ...] = field(default=(), metadata=HIDDEN)  # as in `Survey`
    clips: dict[str, bytes] = field(default_factory=dict, metadata=HIDDEN)  # MP3, by address
    written: tuple[Path, ...] = field(default=(), metadata=HIDDEN)

    def __repr__(self) -> str:
        cues = sum(cue.significant for cue in self.cues)
        return (
            f"<Inspection: {len(self.recordings)} recordings, {self.groups} groups, "
            f"{len(self.duplicates)} sets of duplicates, {cues} cues>"
        )
