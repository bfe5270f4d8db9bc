"""The times of a table's rows, and how they fit the lengths that the files state."""

import functools
import itertools
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.corpus.cells import seconds_in
from earwitness.corpus.columns import Columns
from earwitness.corpus.conventions import counts_samples, plain, rank, seconds_per_unit
from earwitness.corpus.item import Item
from earwitness.corpus.listing import Listing
from earwitness.corpus.table import Table
from earwitness.runtime.errors import EarwitnessError, RecordingError, Skipped
from earwitness.runtime.notes import Note

if TYPE_CHECKING:
    from earwitness.audio.container import Details

_CHECKED_FILES = 500  # faults in further files show when they are read
_SLACK_SECONDS = 0.1

Times = tuple[float | None, float | None]  # NaN for a cell that holds no time


def read_times(table: Table, columns: Columns) -> list[Times]:
    def seconds(header: str | None) -> list[float | None]:
        unit = seconds_per_unit(header or "")
        return [seconds_in(cell, unit) if cell else None for cell in table.figures(header)]

    roles = columns.roles
    starts, ends = seconds(roles.get("start")), seconds(roles.get("end"))
    # Raven counts Begin Time and End Time through a series of files, and File Offset within one.
    begin = next((name for name in columns.unused if rank("start", plain(name)) == 1), None)
    if "duration" in roles:
        lengths = seconds(roles["duration"])
    elif begin and rank("start", plain(roles.get("start", ""))) == 0:
        pairs = zip(seconds(begin), ends, strict=True)
        lengths = [None if end is None else end - (start or 0) for start, end in pairs]
    else:
        return list(zip(starts, ends, strict=True))
    return [
        (start, None if length is None else round((start or 0) + length, 9))
        for start, length in zip(starts, lengths, strict=True)
    ]


def fit_to_files(listing: Listing, columns: Columns) -> None:
    """Drop times that tell where whole files were cut from, and report those that overrun."""
    if counts_samples(columns.roles.get("start") or columns.roles["end"]):
        listing.items = _in_seconds(listing.items)
    spans = defaultdict(set)
    for item in listing.items:
        spans[item.path].add((item.start or 0, item.end or 0))
    paths = itertools.islice(spans, 0, None, 1 + len(spans) // _CHECKED_FILES)
    headers = {path: header for path in paths if (header := _details(path))}
    lengths = {path: each.stated_seconds for path, each in headers.items() if each.stated_seconds}
    whole = [
        all(abs(end - start - length) < _SLACK_SECONDS for start, end in spans[path])
        for path, length in lengths.items()
    ]
    if 2 * sum(whole) > len(whole) and all(len(each) == 1 for each in spans.values()):
        listing.items = [replace(item, start=None, end=None) for item in listing.items]
        listing.sources["segment"] = Note("corpus.already_cut", source=listing.sources["segment"])
        return

    kept, late, overrun = [], [], []
    for item in listing.items:
        length = lengths.get(item.path)
        if length and (item.start or 0) >= length and not _lasts_beyond(item.path, item.start or 0):
            late.append(item)
            continue
        if length and (item.end or 0) > length + _SLACK_SECONDS:
            overrun.append(item.place)
        kept.append(item)
    # In so many files they are no slips, and the other rows would be cut in the wrong place.
    if (count := len({item.path for item in late})) >= max(3, len(lengths) / 3):
        facts = {"source": listing.sources["segment"], "count": count, "checked": len(lengths)}
        raise EarwitnessError(Note("corpus.foreign_times", place=late[0].place, **facts))
    listing.items = kept
    for item in late:
        facts = {"place": item.place, "start": item.start, "seconds": lengths[item.path]}
        listing.skipped.append(Skipped(item.path, Note("corpus.starts_late", **facts)))
    if overrun:
        listing.warnings.append(Note("corpus.ends_late", places=overrun))


def _in_seconds(items: list[Item]) -> list[Item]:
    """From times in samples. A file that states no rate is reported when it is read."""
    details = functools.cache(_details)

    def seconds(samples: float | None, path: str) -> float | None:
        return (
            samples and round(samples / each.sample_rate, 9) if (each := details(path)) else samples
        )

    return [replace(i, start=seconds(i.start, i.path), end=seconds(i.end, i.path)) for i in items]


def _details(path: str) -> Details | None:
    from earwitness.audio.container import AudioFile

    try:
        return AudioFile(Path(path), path).details()
    except RecordingError:
        return None


def _lasts_beyond(path: str, seconds: float) -> bool:
    """A header may understate the length, so no row is left out on its word alone."""
    from earwitness.audio.container import AudioFile
    from earwitness.audio.packets import lasts_beyond

    with AudioFile(Path(path), path).opened() as stream:
        return lasts_beyond(stream, seconds + 0.001)
