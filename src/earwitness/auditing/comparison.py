"""Several models' audits of the same recordings, with paired differences from the first."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from earwitness.auditing.record import excess
from earwitness.auditing.result import Audit
from earwitness.evaluation.intervals import Estimate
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
    own, other = audit.per_recording, first.per_recording
    for name in (name for name in other.flips if name in own.flips):
        drop, flips = (excess(audit.heard, own, other, what, name) for what in ("drop", "flips"))
        if not math.isnan(flips.drop):
            fell = None if math.isnan(drop.drop) else Estimate(drop.drop, drop.interval)
            yield Difference(name, fell, Estimate(flips.drop, flips.interval))
