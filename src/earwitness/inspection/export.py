"""What an inspection hands back: tables with groups, flags and corrections, and a safe split."""

import dataclasses
import itertools
import json
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.cells import csv_text, protect_label
from earwitness.corpus.conventions import INSPECTED_TABLES, PREVIOUS_LABEL, without_role
from earwitness.corpus.corpus import SPLIT_LISTS, Corpus, input_files
from earwitness.corpus.groups import members
from earwitness.corpus.item import Item
from earwitness.corpus.survey import INFERRED_PREFIX, Survey
from earwitness.inspection.label_issues import accepted
from earwitness.inspection.result import Inspection
from earwitness.learning.folds import make_folds
from earwitness.runtime.files import StrPath, check_outputs, write_outputs
from earwitness.runtime.notes import Note
from earwitness.runtime.results import report_files

_REPORT = ("inspect.html", "inspect.json")
OUTPUTS = (*_REPORT, *INSPECTED_TABLES, *SPLIT_LISTS)
_OUR_GROUP = re.compile(r"group-[0-9a-f]{12}")


def check_folder(out: StrPath, corpus: Corpus, split: StrPath | None) -> None:
    paths = [Path(out, name) for name in OUTPUTS]
    check_outputs(Inspection.kind, paths, input_files(corpus, split=split))


def save_inspection(result: Inspection, survey: Survey, out: StrPath, *, audio: bool) -> Inspection:
    paths = [Path(out, name) for name in OUTPUTS]
    labels = np.array([each.label or "" for each in survey.items])
    sides = safe_split(survey.strata, survey.groups, seed=result.seed)
    tables = zip(INSPECTED_TABLES, (_rows, label_issue_rows, corrected_rows), strict=True)
    texts = {Path(out, name): csv_text(rows(result)) for name, rows in tables}
    for side, listed in enumerate(SPLIT_LISTS):
        chosen = np.flatnonzero(sides == side)
        names = dict.fromkeys(item.name for item in survey.take(chosen))  # once for all segments
        texts[Path(out, listed)] = "".join(f"{name}\n" for name in names)
    notes = (*result.notes, *_gaps(labels, sides))
    result = dataclasses.replace(result, notes=notes, written=tuple(paths))
    write_outputs(result.kind, report_files(result, out, audio=audio, names=_REPORT), texts)
    return result


def safe_split(labels: np.ndarray, groups: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """0, 1 or 2 for train, valid and test: about 60, 20 and 20% of each label, in whole groups."""
    labels = np.unique(labels, return_inverse=True)[1]
    spread = np.median([len(np.unique(groups[rows])) for rows in members(labels)])
    folds = make_folds(labels, groups, int(np.clip(spread, 3, 5)), seed)
    counts = np.zeros((max(folds.max() + 1, 3), labels.max() + 1))
    np.add.at(counts, (folds, labels), 1)
    shares = counts / counts.sum(axis=0)

    def cost(choice: tuple[int, ...]) -> tuple[float, ...]:
        """The labels that train, test and valid lack, in that order; then the unevenness."""
        valid, test = shares[list(choice)]
        lacking = [float(np.sum(side < 1e-9)) for side in (1 - valid - test, test, valid)]
        return *lacking, ((valid - 0.2) ** 2 + (test - 0.2) ** 2).sum()

    valid, test = min(itertools.permutations(range(len(counts)), 2), key=cost)
    return (folds == valid) + 2 * (folds == test)


def _gaps(labels: np.ndarray, sides: np.ndarray) -> list[Note]:
    return [
        Note(
            "inspection.side_lacks",
            name=name,
            labels=[each or "the corpus" for each in lacking.tolist()],
        )
        for side, name in enumerate(SPLIT_LISTS)
        if len(lacking := np.setdiff1d(labels, labels[sides == side]))
    ]


def label_issue_rows(result: Inspection) -> list[list[object]]:
    """A header, and each label issue with whether `corrected_rows` takes its suggestion."""
    items, taken = {address(each): each for each in result.recordings}, accepted(result.doubtful)
    header = "path start end label suggested reason confidence duplicate corrected"
    rows: list[list[object]] = [[*header.split()]]
    for each in result.doubtful:
        item = items[each.path]
        targets = (_cell(target) for target in (each.label, each.suggested))
        why = each.reason, each.confidence, each.duplicate
        rows.append([item.path, item.start, item.end, *targets, *why, int(each.path in taken)])
    return rows


def corrected_rows(result: Inspection) -> list[list[object]]:
    """The corpus with the suggested labels. A row that has changed keeps its label beside them."""
    taken = accepted(result.doubtful)

    def corrected(item: Item) -> Item:
        if address(item) not in taken:
            return item
        role = {tuple: "tags", float: "value"}.get(type(item.target), "label")
        previous = item.columns.get(PREVIOUS_LABEL) or str(_cell(item.target))
        changes = {
            role: taken[address(item)],
            "columns": {**item.columns, PREVIOUS_LABEL: previous},
        }
        return dataclasses.replace(item, **changes)

    recordings = tuple(map(corrected, result.recordings))
    return _rows(dataclasses.replace(result, recordings=recordings), result.unusable)


def _cell(target: object) -> object:
    return json.dumps(target, ensure_ascii=False) if isinstance(target, tuple) else target


def _rows(result: Inspection, unusable: Sequence[Item] = ()) -> list[list[object]]:
    """The `unusable` items come last, with what their table said of them."""
    # A name comes from the audio, so that no two corpora seem to share a group by its number.
    items, names = result.recordings, []
    for inside in members(np.array([each.group for each in items])):
        known = any(any(items[index].origin) for index in inside)
        prefix = "group-" if known else INFERRED_PREFIX
        names.append(prefix + items[inside[0]].audio_hash[:12])
    others = {size.label.casefold() for size in result.labels}
    origin = "artist"
    # Speakers, sites and the like must not be read back as artists, whose spellings join.
    found = not any(each.origin.artist for each in items)
    if any(each.origin.source or (found and each.origin.links) for each in items):
        origin = "speaker" if result.group_name == "speaker" else "given_group"
    rows: list[dict[str, object]] = []
    for each in (*items, *unusable):
        places = {"start": each.start, "end": each.end, "split": each.split, "fold": each.fold}
        read = each.group >= 0
        rows.append(
            {"path": each.path, **_target(each, others), origin: _source(each)}
            | {"group": names[each.group] if read else ""}
            | {"seconds": round(each.seconds, 3) if read else None}
            | {"flags": " ".join(each.flags)}
            | {name: value for name, value in places.items() if value is not None}
        )
    ours = dict.fromkeys(name for row in rows for name in row)
    cells = list(map(_other_cells, (*items, *unusable)))
    kept = {name for own in cells for name in own}
    if {"seconds", "flags"} <= kept:
        kept -= {"seconds", "flags"}  # which are an earlier inspection's
    headers = {
        name: without_role(name, [own.get(name, "") for own in cells], ours) for name in kept
    }
    for row, own in zip(rows, cells, strict=True):
        row |= {headers[name]: _as_number(cell) for name, cell in own.items() if name in kept}
    header = list(ours | dict.fromkeys(name for row in rows for name in row))
    return [list(header), *([row.get(name) for name in header] for row in rows)]


def _source(item: Item) -> str:
    """Its artist, speaker or the like. Only an item that was read has a `group` and an `artist`."""
    return (item.artist if item.group >= 0 else next(filter(None, item.origin), None)) or ""


def _other_cells(item: Item) -> dict[str, str]:
    """With the given groups that our own column of groups stands in for."""
    cells = dict(each.partition(":")[::2] for each in item.more_groups)
    group = item.origin.group
    if group and group != _source(item) and not _OUR_GROUP.fullmatch(group):
        cells["previous_group"] = group
    return cells | dict(item.columns)


def _as_number(cell: str) -> object:
    """As text, a longitude such as -1.50 would get the apostrophe that stops a formula."""
    return Decimal(cell) if re.fullmatch(r"-(0|[1-9][0-9]*)(\.[0-9]+)?", cell) else cell


def _target(item: Item, labels: set[str]) -> dict[str, object]:
    if item.tags is not None:
        return {"tags": _cell(item.tags)}
    if item.value is not None:
        return {"label": item.value}
    return {"label": protect_label(item.label or "", labels)}
