"""What an inspection hands back: a table with groups and flags, and a split that is safe."""

import dataclasses
import itertools
import json
from pathlib import Path

import numpy as np

from earwitness.corpus.cells import csv_text, protect_label
from earwitness.corpus.conventions import without_role
from earwitness.corpus.corpus import SPLIT_LISTS, Corpus, input_files
from earwitness.corpus.groups import members
from earwitness.corpus.item import Item
from earwitness.corpus.survey import INFERRED_PREFIX, Survey
from earwitness.inspection.result import Inspection
from earwitness.learning.folds import make_folds
from earwitness.runtime.files import StrPath, check_outputs, write_outputs
from earwitness.runtime.notes import Note
from earwitness.runtime.results import report_files

_REPORT = ("inspect.html", "inspect.json")
OUTPUTS = (*_REPORT, "corpus.csv", *SPLIT_LISTS)


def check_folder(out: StrPath, corpus: Corpus, split: StrPath | None) -> None:
    paths = [Path(out, name) for name in OUTPUTS]
    check_outputs(Inspection.kind, paths, input_files(corpus, split=split))


def save_inspection(result: Inspection, survey: Survey, out: StrPath, *, audio: bool) -> Inspection:
    _, _, table, *lists = paths = [Path(out, name) for name in OUTPUTS]
    labels = np.array([each.label or "" for each in survey.items])
    sides = safe_split(survey.strata, survey.groups, seed=result.seed)
    texts = {table: csv_text(_rows(result, survey))}
    for side, path in enumerate(lists):
        chosen = np.flatnonzero(sides == side)
        names = dict.fromkeys(item.name for item in survey.take(chosen))  # once for all segments
        texts[path] = "".join(f"{name}\n" for name in names)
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


def _rows(result: Inspection, survey: Survey) -> list[list[object]]:
    # A name comes from the audio, so that no two corpora seem to share a group by its number.
    names = []
    for inside in members(survey.groups):
        known = any(any(survey.items[index].origin) for index in inside)
        prefix = "group-" if known else INFERRED_PREFIX
        names.append(prefix + survey.items[inside[0]].audio_hash[:12])
    others = {size.label.casefold() for size in result.labels}
    origin = "artist"
    # Speakers, sites and the like must not be read back as artists, whose spellings join.
    found = not any(each.origin.artist for each in survey.items)
    if any(each.origin.source or (found and each.origin.links) for each in survey.items):
        origin = "speaker" if survey.group_name == "speaker" else "given_group"
    rows: list[dict[str, object]] = []
    for each in result.recordings:
        places = {"start": each.start, "end": each.end, "split": each.split, "fold": each.fold}
        rows.append(
            {"path": each.path, **_target(each, others), origin: each.artist or ""}
            | {"group": names[each.group], "seconds": round(each.seconds, 3)}
            | {"flags": " ".join(each.flags)}
            | {name: value for name, value in places.items() if value is not None}
        )
    ours = dict.fromkeys(name for row in rows for name in row)
    given = {name for each in result.recordings for name in each.columns}
    kept = given - {"seconds", "flags"}  # which are an earlier inspection's
    headers = {
        name: without_role(name, [each.columns.get(name, "") for each in result.recordings], ours)
        for name in kept
    }
    for row, each in zip(rows, result.recordings, strict=True):
        row |= {headers[name]: cell for name, cell in each.columns.items() if name in kept}
    header = list(ours | dict.fromkeys(name for row in rows for name in row))
    return [list(header), *([row.get(name) for name in header] for row in rows)]


def _target(item: Item, labels: set[str]) -> dict[str, object]:
    if item.tags is not None:
        return {"tags": json.dumps(item.tags, ensure_ascii=False)}
    if item.value is not None:
        return {"label": item.value}
    return {"label": protect_label(item.label or "", labels)}
