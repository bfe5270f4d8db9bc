"""A corpus as the user gives it: paths with their labels and groups. No audio is decoded here."""

import numbers
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from earwitness.corpus.cells import seconds_in
from earwitness.corpus.columns import Choices, holds_decimals
from earwitness.corpus.groups import Origin
from earwitness.corpus.item import Item
from earwitness.corpus.layout import SPLIT_LISTS, read_layout
from earwitness.corpus.listing import Listing
from earwitness.corpus.rules import TASKS, apply_rules, nothing_usable
from earwitness.corpus.subfolders import add_pattern
from earwitness.runtime.errors import EarwitnessError, Skipped, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.registry import known_name, listed


class Corpus:
    """Recordings, perhaps with labels, and with groups that must stay on one side of a split.

    paths: one audio file for each recording. The arguments up to `folds` have one value for each.
    labels: a label, a list of tags or a number. Labels and tags become text, as do groups.
    groups: any value, such as a speaker or a site. Equal ones join.
    artists: names. They join in any spelling, and placeholders such as "Unknown" join nothing.
        Where a recording has neither group nor artist, its artist tag serves.
    starts, ends: the segment of the file, in seconds.
    splits: "train", "valid" or "test".
    folds: the fold in which the recording is tested.
    columns: further values by name, such as `{"device": [...]}` or a data frame.
    task: "multiclass", "multilabel" or "regression". By default lists are tags, decimals are
        numbers, and whole numbers are labels.

    >>> Corpus(["a.wav", "b.wav"], labels=[1, 2], artists=["Queen", None]).labels
    ('1', '2')
    >>> Corpus(["a.wav", "b.wav"], labels=[["dog", "rain"], []]).task
    'multilabel'
    """

    items: tuple[Item, ...]
    skipped: tuple[Skipped, ...]  # what was left out before any audio was read
    warnings: tuple[Note, ...]
    task: str  # "multiclass", "multilabel" or "regression"
    group_name: str  # what the user calls one group
    source: str | None = None  # the folder or table that it was opened from
    tables: tuple[Path, ...]  # those that were read
    layout: tuple[Note, ...] = ()  # what was taken as label, group and split

    def __init__(
        self,
        paths: Iterable[StrPath],
        labels: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        artists: Iterable[Any] | None = None,
        starts: Iterable[float | None] | None = None,
        ends: Iterable[float | None] | None = None,
        splits: Iterable[str | None] | None = None,
        folds: Iterable[Any] | None = None,
        columns: Mapping[str, Iterable[Any]] | None = None,
        task: str | None = None,
    ) -> None:
        if isinstance(paths, str | bytes | os.PathLike):
            raise UsageError("Corpus takes a list of paths. For a folder or table: Corpus.open.")
        if columns is not None and not hasattr(columns, "items"):
            raise UsageError("columns must map each name to one value for each path.")
        files = [_absolute(path) for path in paths]
        count, names = len(files), _below_common_folder(files)
        given = {"groups": groups, "artists": artists, "starts": starts, "ends": ends}
        given |= {"splits": splits, "folds": folds}
        cells = [_column(values, name, count) for name, values in given.items()]
        further = {} if columns is None else columns
        others = {str(name): _column(values, str(name), count) for name, values in further.items()}
        targets, shown = _targets(_values(labels, "labels", count))
        items = [
            Item(
                files[at],
                names[at],
                start=seconds_in(start) if start else None,
                end=seconds_in(end) if end else None,
                tags=targets[at],
                split=split,
                fold=fold,
                origin=Origin(artist, None, group),
                columns={name: values[at] or "" for name, values in others.items()},
                place=f"item {at}",
            )
            for at, (group, artist, start, end, split, fold) in enumerate(zip(*cells, strict=True))
        ]
        only_artists = any(cells[1]) and not any(cells[0])
        listing = Listing(items, task=shown, group_name="artist" if only_artists else "group")
        self._keep(listing, _known_task(task))

    @classmethod
    def open(
        cls,
        path: StrPath,
        *,
        path_column: str | None = None,
        label_column: str | None = None,
        group_column: str | Sequence[str] | None = None,
        start_column: str | None = None,
        end_column: str | None = None,
        split_column: str | None = None,
        fold_column: str | None = None,
        label_pattern: str | None = None,
        group_pattern: str | None = None,
        task: str | None = None,
        table: StrPath | None = None,
        audio_folder: StrPath | None = None,
    ) -> Corpus:
        """Open a dataset's top folder, or a table. `layout` says what was taken as what.

        path: a folder with a table or with one subfolder a label; or a table, as CSV, TSV, a
            workbook, JSON, JSON Lines or Parquet.
        path_column, label_column, start_column, end_column, split_column, fold_column: a table's
            headers, where they are not the usual. "none" takes no column.
        group_column: one header or several. Recordings that share a value in any stay together.
        label_pattern, group_pattern: a regular expression, whose first group in a file's name is
            its label or its group.
        task: "multiclass", "multilabel" or "regression", where the labels do not show it.
        table: which table in the folder lists the recordings, or "none" to go by the subfolders.
        audio_folder: where a table's paths start from; by default, its own folder.
        """
        place = Path(_absolute(path))
        if not os.path.exists(place):  # noqa: PTH110  (Path.exists raises on some names)
            raise EarwitnessError(f"{path} does not exist. Name a folder of audio, or a table.")
        named = {"path": path_column, "label": label_column, "split": split_column}
        named |= {"fold": fold_column, "start": start_column, "end": end_column}
        choices = Choices(
            named={role: str(name) for role, name in named.items() if name},
            groups=[str(name) for name in listed(group_column) if name],
            task=_known_task(task),
            table=None if table is None else os.fspath(table),
            audio_folder=None if audio_folder is None else Path(_absolute(audio_folder)),
        )
        listing = read_layout(place, choices)
        for role, pattern in (("label", label_pattern), ("group", group_pattern)):
            if pattern and listing.items:
                add_pattern(listing, role, pattern)
        corpus = cls.__new__(cls)
        corpus.source = str(place)
        corpus._keep(listing, choices.task)
        corpus.layout = listing.layout(corpus.items, corpus.task)
        return corpus

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(item.path for item in self.items)

    @property
    def labels(self) -> tuple[str | None, ...]:
        return tuple(item.label for item in self.items)

    @property
    def groups(self) -> tuple[str | None, ...]:
        """Each recording's group or artist as it was given. A survey finds the full groups."""
        return tuple(
            item.origin.group or item.origin.artist or item.origin.source for item in self.items
        )

    @property
    def artists(self) -> tuple[str | None, ...]:
        """Each recording's artist as it was given. Tags are read only in a survey."""
        return tuple(item.origin.artist for item in self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        tags = {tag for item in self.items for tag in item.tags or ()}
        targets = {"multilabel": f"{len(tags)} tags", "regression": "a number each"}
        labels = f"{len(set(self.labels) - {None})} labels"
        return f"<Corpus of {len(self)} recordings, {targets.get(self.task, labels)}>"

    def _keep(self, listing: Listing, task: str | None) -> None:
        kept = apply_rules(listing, task, self.source)
        self.items, self.skipped = tuple(kept.items), tuple(kept.skipped)
        self.warnings, self.tables = tuple(kept.warnings), tuple(kept.tables)
        self.task, self.group_name = kept.task or "multiclass", kept.group_name
        if not self.items:
            raise nothing_usable(self.source, self.skipped)


def as_corpus(corpus: Corpus | StrPath) -> Corpus:
    """A corpus as it is, or the one that a path names."""
    if isinstance(corpus, Corpus):
        return corpus
    if not isinstance(corpus, str | os.PathLike):
        raise UsageError(
            f"Expected a Corpus or the path of a folder or table, not {type(corpus).__name__}.\n"
            "Wrap lists as Corpus(paths, labels, groups)."
        )
    return Corpus.open(corpus)


def input_files(
    *corpora: Corpus | StrPath | None, split: Any = None, model: Any = None
) -> Iterator[StrPath]:
    """What a command reads: tables with their recordings, a split's lists, and files in MODEL."""
    for corpus in (as_corpus(each) for each in corpora if each is not None):
        yield from filter(None, (corpus.source, *corpus.tables, *corpus.paths))
        yield from (each.path for each in corpus.skipped)
    if isinstance(split, str | os.PathLike):
        yield from (Path(split, name) for name in SPLIT_LISTS)
    for name in (each for each in listed(model) if isinstance(each, str)):
        yield from (name, name.rpartition(":")[0], *name.removeprefix("cmd:").split())


def _known_task(task: str | None) -> str | None:
    return None if task is None else known_name(task, TASKS, what="task")


def _absolute(path: Any) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise UsageError(f"A path must be text or a Path, not {type(path).__name__}.")
    place = Path(os.fsdecode(path)).absolute()
    # Cutting "folder/.." out of the text would be wrong where the folder is a link.
    return str(place.parent.resolve() / place.name if ".." in place.parts else place)


def _below_common_folder(files: list[str]) -> list[str]:
    shared = os.path.commonprefix(files).rfind(os.sep) + 1  # noqa: RUF071
    return [file[shared:].replace(os.sep, "/") for file in files]


def _values(values: Iterable[Any] | None, name: str, count: int) -> list[Any]:
    if values is None:
        return [None] * count
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise UsageError(f"{name} must be a sequence with one value for each path.")
    column = list(values)
    if len(column) != count:
        raise UsageError(f"There are {count} paths and {len(column)} {name}. Give one for each.")
    return column


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) > 0


def _column(values: Iterable[Any] | None, name: str, count: int) -> list[str | None]:
    column = _values(values, name, count)
    for index, value in enumerate(column):
        if _is_list(value):
            raise UsageError(f"Item {index} has several {name}: {value}. Give it one.")
    return [_text(value) for value in column]


def _targets(labels: list[Any]) -> tuple[list[tuple[str, ...] | None], str | None]:
    """What each recording is given, and the task where that shows it."""
    targets: list[tuple[str, ...] | None] = []
    for index, value in enumerate(labels):
        tags = tuple(filter(None, map(_text, value if _is_list(value) else [value])))
        if len(set(tags)) < len(tags) and set(tags) <= {"0", "1", "True", "False"}:
            raise UsageError(f"Item {index} has a row of 0 and 1. Give the names of its tags.")
        ordered = tuple(sorted(tags)) if isinstance(value, set | frozenset) else tags
        targets.append(ordered if tags or _is_list(value) else None)
    if sum(map(_is_list, labels)) > 1:
        return targets, "multilabel"
    return targets, "regression" if holds_decimals([each[0] for each in targets if each]) else None


def _text(value: Any) -> str | None:
    if value is None or type(value).__name__ == "NAType":  # pandas marks a gap with NA or NaN
        return None
    if isinstance(value, numbers.Real) and value != value:
        return None
    if isinstance(value, numbers.Real) and str(value).endswith(".0"):  # pandas turns 1 into 1.0
        return str(value).removesuffix(".0")
    text = os.fsdecode(value) if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", text).strip() or None
