"""The rules that every corpus follows, from wherever it came: one item a recording, and limits."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from earwitness.corpus.cells import number_in
from earwitness.corpus.conventions import WITHHELD, fold_in, is_common, side_named
from earwitness.corpus.groups import Origin
from earwitness.corpus.item import Item
from earwitness.corpus.listing import Listing
from earwitness.runtime.errors import EarwitnessError, Skipped
from earwitness.runtime.notes import Note
from earwitness.runtime.wording import folded

MAX_ROWS = 2_000_000
MAX_LABELS = 10_000
TASKS = ("multiclass", "multilabel", "regression")


def apply_rules(listing: Listing, task: str | None, source: str | None) -> Listing:
    """One item a recording, with its label, tags or value. The others are skipped, with reasons."""
    result = replace(listing, items=[], skipped=[*listing.skipped], warnings=[])
    recordings = defaultdict(list)
    for item in listing.items:
        if fault := _fault(item):
            result.skipped.append(Skipped(item.path, fault))
        else:
            recordings[item.path, item.start, item.end].append(item)

    counts = Counter(tag for item in listing.items for tag in item.tags or ())
    given, task = task, task or listing.task
    respelled = {} if task == "regression" else _respelled(counts)
    targets = [
        tuple(dict.fromkeys(respelled.get(tag, tag) for item in same for tag in item.tags or ()))
        for same in recordings.values()
    ]
    several = sum(len(target) > 1 for target in targets)
    task = task or ("multilabel" if is_common(several, len(targets)) else "multiclass")
    result.task = task if counts else given or "multiclass"
    labels = 0 if task == "regression" else len(counts) - len(respelled)
    _check_limits(len(listing.items), labels, source or "The corpus")

    repeats = []
    for same, target in zip(recordings.values(), targets, strict=True):
        fields = _target_fields(same, target, task) if counts else {"tags": None}
        fields = _side_fields(same, fields) if isinstance(fields, dict) else fields
        if isinstance(fields, Note):
            result.skipped.append(Skipped(same[0].path, fields))
            continue
        result.items.append(replace(_merged(same), **fields))
        if len(same) > 1 and (task != "multilabel" or len({each.tags for each in same}) == 1):
            repeats += [Note("corpus.repeat", at=item.place, of=same[0].place) for item in same[1:]]
    result.items = _without_lone_side(result.items)

    changes = [f"{label} as {spelling}" for label, spelling in respelled.items()]
    crossing = _crossing_files(result.items)
    notes = [
        changes and Note("corpus.respelled", changes=changes),
        repeats and Note("corpus.repeats", repeats=repeats),
        crossing and Note("corpus.crossing_files", files=crossing),
        several and task == "multiclass" and Note("corpus.stray_tags", count=several),
    ]
    result.warnings = [note for note in notes if isinstance(note, Note)] + listing.warnings
    return result


def nothing_usable(source: str | None, skipped: Sequence[Skipped]) -> EarwitnessError:
    corpus = source or "The corpus"
    if not skipped:
        return EarwitnessError(f"{corpus} holds no recordings. List some audio files.")
    first = skipped[0]
    return EarwitnessError(
        f"{corpus} holds no recording that can be used ({len(skipped):,} skipped).\n"
        f"The first is {os.path.basename(first.path)}: {first.reason}."  # noqa: PTH119
    )


def _fault(item: Item) -> Note | None:
    if item.split and not side_named(item.split):
        return Note("corpus.unknown_split", place=item.place, value=item.split)
    if item.tags == (WITHHELD,) and side_named(item.split or "") == "test":
        return Note("corpus.withheld", place=item.place)
    if any(time is not None and not 0 <= time < 1e9 for time in (item.start, item.end)):
        return Note("corpus.bad_time", place=item.place)
    if item.end is not None and item.end <= (item.start or 0):
        return Note("corpus.ends_early", place=item.place, start=item.start or 0, end=item.end)
    return None


def _target_fields(same: list[Item], target: tuple[str, ...], task: str) -> dict[str, Any] | Note:
    place = same[0].place
    if task == "multilabel" and any(item.tags is not None for item in same):
        return {"tags": target}
    if not target and not place:
        return Note("corpus.outside_labels")
    if not target:
        return Note(
            "corpus.empty_value" if task == "regression" else "corpus.empty_label", place=place
        )
    if len(target) > 1 and len(same) == 1:
        return Note("corpus.several_labels", place=place, labels=target)
    if len(target) > 1:
        given = [f"{tag} in {item.place}" for item in same for tag in item.tags or ()]
        return Note("corpus.relabelled", given=given)
    if task == "multiclass":
        return {"tags": None, "label": target[0]}
    if math.isnan(value := number_in(target[0])):
        return Note("corpus.no_number", place=place or same[0].name, cell=target[0])
    return {"tags": None, "value": value}


def _side_fields(same: list[Item], fields: dict[str, Any]) -> dict[str, Any] | Note:
    splits = {side_named(item.split): item.place for item in same if item.split}
    folds = {fold_in(item.fold) or item.fold: item.place for item in same if item.fold}
    for sides, prefix in ((splits, ""), (folds, "fold ")):
        if len(sides) > 1:
            given = [f"{prefix}{side} in {place}" for side, place in sides.items()]
            return Note("corpus.both_sides", given=given)
    return {**fields, "split": next(iter(splits), None), "fold": next(iter(folds), None)}


def _merged(same: list[Item]) -> Item:
    """One item for a recording that is listed again, with whatever origin any listing gives."""
    if len(same) == 1:
        return same[0]
    given = zip(*(each.origin for each in same), strict=True)
    artist, source, group = (next(filter(None, values), None) for values in given)
    return replace(
        next((item for item in same if item.tags), same[0]),
        origin=Origin(artist, source, group),
        more_groups=tuple(dict.fromkeys(value for item in same for value in item.more_groups)),
    )


def _without_lone_side(items: list[Item]) -> list[Item]:
    """Training alone, or one fold, is no split. With no training side, development is that."""
    sides, folds = ({getattr(item, role) for item in items} - {None} for role in ("split", "fold"))
    if sides == {"train"}:
        items = [replace(item, split=None) for item in items]
    elif sides == {"valid", "test"}:
        items = [replace(item, split="train") if item.split == "valid" else item for item in items]
    return [replace(item, fold=None) for item in items] if len(folds) == 1 else items


def _crossing_files(items: list[Item]) -> list[str]:
    """The files whose segments lie on several sides."""
    sides: dict[str, dict[str, str | None]] = defaultdict(dict)
    for item in items:
        if item.split and (item.start or item.end):
            sides[item.name].setdefault(item.split, item.place)
    return [
        "{} ({})".format(name, ", ".join(f"{side} in {place}" for side, place in places.items()))
        for name, places in sides.items()
        if len(places) > 1
    ]


def _check_limits(rows: int, labels: int, corpus: str) -> None:
    if rows > MAX_ROWS:
        raise EarwitnessError(
            f"{corpus} has more than the limit of {MAX_ROWS:,} recordings. Divide it into parts."
        )
    if labels > MAX_LABELS:
        raise EarwitnessError(
            f"{corpus} has {labels:,} different labels, and the limit is {MAX_LABELS:,}.\n"
            "Check that the labels are not titles or numbers of recordings."
        )


def _respelled(counts: Counter[str]) -> dict[str, str]:
    """For each label that is a commoner one in another case or spacing, that commoner one."""
    usual: dict[str, str] = {}
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    changes = {label: usual.setdefault(folded(label), label) for label in ranked}
    return {label: spelling for label, spelling in changes.items() if label != spelling}
