"""What each recording did in an audit, which is what pairs that audit with another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.auditing.baseline import Heard
from earwitness.auditing.effects import AuditSet, Drop, paired_drop
from earwitness.corpus.item import Item
from earwitness.evaluation.metrics import ScoredItems
from earwitness.runtime.cache import cache_key

type Column = Sequence[float | None]  # a value for each key, as far as it goes


@dataclass(frozen=True)
class Record:
    """An answer that failed counts as wrong."""

    keys: Sequence[str]
    credit: Column  # untouched; its mean over labels is the score. Empty without labels
    losses: dict[str, Column]  # of credit, under each intervention
    flips: dict[str, Column]
    unanswered: Sequence[str]  # the keys on which the model failed untouched

    @classmethod
    def of(cls, heard: Heard, names: Sequence[str]) -> Record:
        scored, outputs = heard.scored, heard.outputs
        labelled, places = bool(outputs.task.labels), np.flatnonzero(scored.scores.answered)

        def placed(values: np.ndarray) -> Column:
            column = np.full(places[len(values) - 1] + 1, np.nan)
            column[places[: len(values)]] = values
            return column.round(6).tolist()

        losses, flips = {}, {}
        for name in names:
            response = heard.responses[name]
            flips[name] = placed(response.flips)
            if labelled:
                before, after = (
                    ScoredItems(outputs.task, heard.items[: len(each)], outputs.competing(each))
                    for each in (heard.scores[: len(response)], response.scores)
                )
                losses[name] = placed(before.credit - after.credit)
        credit = scored.credit.round(6).tolist() if labelled else []
        keys = list(map(record_key, scored.items))
        return cls(keys, credit, losses, flips, np.delete(keys, places).tolist())

    def harm(self, what: str, name: str) -> np.ndarray:
        """The "score" turned over, or an intervention's "drop" or "flips". NaN where unheard."""
        column = {
            "score": self.credit,
            "drop": self.losses.get(name),
            "flips": self.flips.get(name),
        }
        return np.array(column[what] or (), float) * (-1 if what == "score" else 1)


def record_key(item: Item) -> str:
    """Its audio and its target, whatever its name or place."""
    return cache_key(item.key, item.target)[:12]


def excess(heard: Heard, own: Record, other: Record, what: str, name: str = "") -> Drop:
    """How far a `harm` of `own`, which is the record of `heard`, lies above that of `other`."""
    theirs = dict(zip(other.keys, other.harm(what, name), strict=False))
    pairs = list(zip(own.harm(what, name), map(theirs.get, own.keys), strict=False))
    values = np.array(pairs, float).reshape(-1, 2)
    rows = np.flatnonzero(~np.isnan(values).any(axis=1))
    if not len(rows):
        return Drop()
    strata = heard.scored.strata[rows] * (what != "flips")
    return paired_drop(AuditSet(None, heard.scored.groups).take(rows), strata, *values[rows].T)
