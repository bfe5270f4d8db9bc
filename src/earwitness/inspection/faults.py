"""Faulty files: silent, clipped, cut short, damaged, or unlike the rest in format.

A bark is short and a gunshot clips, so a recording's sound is judged against that of its label.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earwitness.audio.level import decibels
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.corpus.survey import Survey
from earwitness.runtime.notes import Note

_USUAL = 0.8  # the share of recordings that makes a format or a length their rule
_FEWEST = 5  # recordings of a label; a smaller one is judged against the corpus


@dataclass(frozen=True)
class Fault:
    path: str
    kind: str  # "silent", "cut-short", "damaged", "clipped" or "format"
    detail: str
    severity: float  # from 0 to 1; only the order means anything


class _Norm(NamedTuple):
    """What is ordinary among some recordings."""

    seconds: float  # the length to which they were cut, or 0 where they were not
    level_db: float
    silent_share: float
    clipped: float
    near_full_scale: float

    @classmethod
    def of(cls, items: Sequence[Item]) -> _Norm:
        def most(name: str, share: float) -> float:
            return float(
                np.quantile([item.measures[name] for item in items], share, method="lower")
            )

        if len(items) < _FEWEST:
            return cls(_usual_length(items), 0, 0, 0, 0)
        return cls(
            _usual_length(items),
            float(np.median(list(map(_level_db, items)))),
            most("silent_share", 0.9),
            most("clipped", _USUAL),
            most("near_full_scale", _USUAL),
        )


def find_faults(survey: Survey) -> tuple[Fault, ...]:
    """Every fault, the gravest first."""
    items = survey.items
    labels = defaultdict(list)
    for item in items:
        labels[item.label, item.tags].append(item)
    norms = {label: _Norm.of(own) for label, own in labels.items() if len(own) >= _FEWEST}
    overall = _Norm.of(items)
    usual = [_usual(column) for column in zip(*map(_format, items), strict=True)]
    silent = [each for each in survey.skipped if getattr(each.reason, "kind", "") == "audio.silent"]
    faults = [Fault(each.path, "silent", each.reason, 1) for each in silent]
    faults += [
        Fault(address(item), *found)
        for item in items
        for found in _faults(item, norms.get((item.label, item.tags), overall), usual)
    ]
    return tuple(sorted(faults, key=lambda fault: -fault.severity))


def _faults(item: Item, norm: _Norm, usual: list[str | None]) -> Iterator[tuple[str, str, float]]:
    level, silent = _level_db(item), item.measures["silent_share"]
    clipped, crowded = item.measures["clipped"], item.measures["near_full_scale"]
    if level < min(-60, norm.level_db - 20):
        yield "silent", Note("inspection.nearly_silent", level=level), 0.95
    elif silent > max(0.5, 3 * norm.silent_share) and silent * item.seconds > 2:
        yield "silent", Note("inspection.mostly_silent", share=silent), 0.9 * silent
    cut = [note for note in item.damage if note.kind.startswith("audio.cut_short")]
    for note in item.damage:
        yield "cut-short" if note in cut else "damaged", note, 0.85
    if not cut and item.end is None and item.seconds < 0.7 * norm.seconds:
        detail = Note("inspection.short", seconds=item.seconds, usual=norm.seconds)
        yield "cut-short", detail, 0.9 * (1 - item.seconds / norm.seconds)
    if clipped > max(0.005, 3 * norm.clipped):
        yield "clipped", Note("inspection.clipped", share=clipped), min(0.9, 0.25 + 3 * clipped)
    elif crowded > max(0.02, 3 * norm.near_full_scale) and not item.lossless:
        # A codec roughens the flat tops.
        detail = Note("inspection.probably_clipped", share=crowded)
        yield "clipped", detail, min(0.9, 0.2 + 2 * crowded)
    odd = [
        pair for pair in zip(_format(item), usual, strict=True) if pair[1] not in (None, pair[0])
    ]
    if odd:
        own, rule = zip(*odd, strict=True)
        yield "format", Note("inspection.odd_format", own=own, usual=rule), 0.08 * len(odd)


def _level_db(item: Item) -> float:
    """The level of its sound, without the silence around it."""
    return item.measures["level_db"] - float(decibels(1 - item.measures["silent_share"]))


def _format(item: Item) -> tuple[str, str, str]:
    layout = {1: "mono", 2: "stereo"}.get(item.channels, f"{item.channels} channels")
    return item.codec, f"{item.sample_rate:,} Hz", layout


def _usual(values: Sequence[str]) -> str | None:
    [(value, count)] = Counter(values).most_common(1)
    return value if count >= _USUAL * len(values) else None


def _usual_length(items: Sequence[Item]) -> float:
    seconds = np.array([item.seconds for item in items])
    middle = float(np.median(seconds))
    return middle if np.mean(np.abs(seconds / middle - 1) < 0.1) >= _USUAL else 0.0
