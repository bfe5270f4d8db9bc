"""Several models' audits of the same recordings, with paired differences from the first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.auditing.result import Audit
from earwitness.corpus.addresses import address
from earwitness.evaluation.intervals import Estimate
from earwitness.evaluation.metrics import ScoredItems, difference
from earwitness.runtime.errors import Skipped
from earwitness.runtime.notes import Note
from earwitness.runtime.results import Result


@dataclass(frozen=True)
class Difference:
    """How much more one change does to this model than to the first."""

    intervention: str
    drop: Estimate | None  # None without labels
    flipped: Estimate


@dataclass(frozen=True)
class ComparedAudit:
    model: str
    score: Estimate | None  # untouched, less the first model's
    findings: tuple[Difference, ...]


@dataclass(frozen=True, repr=False)
class Audits(Result):
    kind = "audits"

    audits: tuple[Audit, ...]
    comparison: tuple[ComparedAudit, ...]  # for each but the first
    seed: int
    skipped: tuple[Skipped, ...]

    @classmethod
    def of(cls, audits: Sequence[Audit]) -> Audits:
        first, *others = audits
        compared = tuple(
            ComparedAudit(each.model, _score_gap(each, first), (*_differences(each, first),))
            for each in others
        )
        skipped = dict.fromkeys(item for each in audits for item in each.skipped)
        return cls(tuple(audits), compared, first.seed, tuple(skipped))

    def __repr__(self) -> str:
        return f"<Audits of {', '.join(each.model for each in self.audits)}>"

    def failures(self, fail_on: Any = ()) -> list[str]:
        """As `Audit.failures`, for all the models."""
        return [
            Note("evaluation.of_model", model=each.model, note=reason)
            for each in self.audits
            for reason in each.failures(fail_on)
        ]


def _score_gap(audit: Audit, first: Audit) -> Estimate | None:
    return audit.heard.scored.minus(first.heard.scored) if audit.score and first.score else None


def _differences(audit: Audit, first: Audit) -> Iterator[Difference]:
    """On the recordings that both models answered untouched."""
    names = [[*map(address, each.heard.items)] for each in (audit, first)]
    _, *rows = np.intersect1d(names[0], names[1], return_indices=True)
    groups = np.array([item.group for item in audit.heard.items])[rows[0]]
    theirs = {each.intervention for each in audit.findings}
    for name in (each.intervention for each in first.findings):
        if name not in theirs or not len(groups):
            continue
        pairs = [(each.heard, own) for each, own in zip((audit, first), rows, strict=True)]
        flips = [heard.responses[name].flips[own] for heard, own in pairs]
        drop = None
        if audit.score and first.score:
            losses = []
            for heard, own in pairs:
                items = [heard.items[at] for at in own]
                before, after = (
                    ScoredItems(heard.outputs.task, items, heard.outputs.competing(scores[own]))
                    for scores in (heard.scores, heard.responses[name].scores)
                )
                losses.append(before.credit - after.credit)
            drop = difference(before.strata, losses[0], losses[1], groups)
        yield Difference(name, drop, difference(np.zeros(len(groups)), flips[0], flips[1], groups))
