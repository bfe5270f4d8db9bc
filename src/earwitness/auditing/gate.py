"""Which verdicts fail a strict audit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from earwitness.auditing.verdicts import ADVERSE, VERDICTS
from earwitness.runtime.registry import known_name, listed

SHORTCUTS = "shortcuts"  # the word that fails a model which relies on any property
_GRADES = (*ADVERSE, "inconclusive")


@dataclass(frozen=True)
class Gate:
    """An adverse verdict in the inaudible tier always fails. Each word fails more.

    A tier or an intervention adds its adverse verdicts. A verdict adds itself and all graver ones,
    for every intervention.

    >>> Gate.of("gain", {"gain": "irrelevant"}).stops("gain", "irrelevant", "unstable")
    True
    >>> Gate.of("sensitive", {"gain": "irrelevant"}).stops("gain", "irrelevant", "unstable")
    False
    """

    words: frozenset[str]

    @classmethod
    def of(cls, fail_on: Any, tiers: Mapping[str, str]) -> Gate:
        """`tiers` has the tier of each intervention in the audit. A word that fits none of those
        that get a verdict is refused, since it could never fail anything.
        """
        judged = {name: tier for name, tier in tiers.items() if tier != "probe"}
        names = [word for name, tier in judged.items() for word in _names(name, tier)]
        choices = dict.fromkeys([*_GRADES, SHORTCUTS, *names])
        words = [word for text in listed(fail_on) for word in text.split(",") if word.strip()]
        what = "verdict, or tier or intervention of this audit,"
        return cls(frozenset(known_name(word, choices, what=what) for word in words))

    def stops(self, intervention: str, tier: str, verdict: str) -> bool:
        if verdict in ADVERSE and self._names_it(intervention, tier):
            return True
        return not self.words.isdisjoint(_GRADES[VERDICTS.index(verdict) :])

    def covers(self, intervention: str, tier: str) -> bool:
        """Whether any verdict on this intervention could fail the audit."""
        return self.stops(intervention, tier, VERDICTS[0])

    def _names_it(self, intervention: str, tier: str) -> bool:
        return not {"inaudible", *self.words}.isdisjoint(_names(intervention, tier))


def _names(intervention: str, tier: str) -> tuple[str, str]:
    return tier, intervention.partition(":")[0].lower()
