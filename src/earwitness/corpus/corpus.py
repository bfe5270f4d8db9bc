"""A corpus as the user gives it: paths with their labels and groups. No audio is read here."""

import numbers
import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from earwitness.corpus.folder import is_audio_name, walk
from earwitness.corpus.groups import Origin
from earwitness.corpus.item import Item
from earwitness.corpus.rules import apply_rules, nothing_usable
from earwitness.corpus.table import open_table, read_table
from earwitness.runtime.errors import EarwitnessError, Skipped, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note

SPLIT_LISTS = ("train.txt", "valid.txt", "test.txt")
_SIDES = {"train", "training", "valid", "validation", "val", "dev", "test", "testing", "eval"}


class Corpus:
    """Recordings, perhaps with labels, and with groups that must stay on one side of a split.

    paths: one audio file for each recording.
    labels: one for each path. They become text, as do the next two.
    groups: any value for each path, such as its speaker or site. Equal ones join.
    artists: a name for each path. They join in any spelling, and placeholders such as "Unknown"
        join nothing. Where a recording has neither group nor artist, its artist tag serves.

    >>> Corpus(["a.wav", "b.wav"], labels=[1, 2], artists=["Queen", None]).labels
    ('1', '2')
    """

    items: tuple[Item, ...]
    skipped: tuple[Skipped, ...]  # what was left out before any audio was read
    warnings: tuple[Note, ...]
    source: str | None = None  # the folder or table that it was opened from
    group_name = "artist"  # what the user calls one group
    task = "multiclass"  # or "multilabel", or "regression"
    layout: tuple[Note, ...] = ()  # what was taken as label, group and split

    def __init__(
        self,
        paths: Iterable[StrPath],
        labels: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        artists: Iterable[Any] | None = None,
    ) -> None:
        if isinstance(paths, str | bytes | os.PathLike):
            raise UsageError("Corpus takes a list of paths. For a folder or table: Corpus.open.")
        files = [_absolute(path) for path in paths]
        names = _below_common_folder(files)
        given = {"labels": labels, "groups": groups, "artists": artists}
        columns = [_column(values, name, len(files)) for name, values in given.items()]
        rows = enumerate(zip(files, names, *columns, strict=True))
        items = [
            Item(path, name, label, origin=Origin(artist, None, group), place=f"item {index}")
            for index, (path, name, label, group, artist) in rows
        ]
        self._keep(items, [])
        if any(item.origin.group for item in self.items):
            self.group_name = "group"

    @classmethod
    def open(
        cls,
        path: StrPath,
        *,
        path_column: str | None = None,
        label_column: str | None = None,
        group_column: str | None = None,
        audio_folder: StrPath | None = None,
    ) -> "Corpus":
        """Open a folder with one subfolder a label, or a table (CSV, TSV, xlsx).

        path_column, label_column, group_column: a table's headers, where they are not the usual.
        audio_folder: where a table's paths start from; by default, its own folder.
        """
        place = Path(_absolute(path))
        if not os.path.exists(place):  # noqa: PTH110  (Path.exists raises on some names)
            raise EarwitnessError(f"{path} does not exist. Name a folder of audio, or a table.")
        corpus = cls.__new__(cls)
        if place.is_dir():
            if path_column or label_column or group_column or audio_folder:
                raise UsageError(
                    f"{path} is a folder, so it has no columns and needs no audio folder.\n"
                    "Leave those options out, or name a table."
                )
            items, skipped = _read_folder(place)
        elif is_audio_name(place.name):
            items, skipped = [Item(str(place), place.name)], []
        else:
            named = {"path": path_column, "label": label_column, "group": group_column}
            folder = None if audio_folder is None else Path(_absolute(audio_folder))
            table = open_table(place, named)
            corpus.group_name = table.group_name
            items, skipped = read_table(table, place, folder)
        corpus.source = str(place)
        corpus._keep(items, skipped)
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
        return f"<Corpus of {len(self)} recordings, {len(set(self.labels) - {None})} labels>"

    def _keep(self, items: list[Item], skipped: list[Skipped]) -> None:
        kept, refused, notes = apply_rules(items, self.source)
        self.items, self.skipped, self.warnings = tuple(kept), (*skipped, *refused), tuple(notes)
        if not kept:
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
        yield from filter(None, (corpus.source, *corpus.paths))
        yield from (each.path for each in corpus.skipped)
    if isinstance(split, str | os.PathLike):
        yield from (Path(split, name) for name in SPLIT_LISTS)
    if isinstance(model, str):
        yield from (model, model.rpartition(":")[0], *model.removeprefix("cmd:").split())


def _read_folder(folder: Path) -> tuple[list[Item], list[Skipped]]:
    names, closed = walk(folder)
    if not names and not closed:
        raise EarwitnessError(
            f"No audio files in {folder}.\nPut them in one subfolder a label, or name a table."
        )
    parents = [name.split("/")[:-1] for name in names]
    if all(len(parts) > 1 and parts[0].lower() in _SIDES for parts in parents if parts):
        parents = [parts[1:] for parts in parents]  # train/blues and test/blues are one label
    labels = [_text(parts[0]) if parts else None for parts in parents]
    if 2 * labels.count(None) > len(labels):  # a plain folder of files, with a stray subfolder
        labels = [None] * len(labels)
    pairs = zip(names, labels, strict=True)
    return [Item(str(folder / name), name, label) for name, label in pairs], closed


def _absolute(path: Any) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise UsageError(f"A path must be text or a Path, not {type(path).__name__}.")
    place = Path(os.fsdecode(path)).absolute()
    # Cutting "folder/.." out of the text would be wrong where the folder is a link.
    return str(place.parent.resolve() / place.name if ".." in place.parts else place)


def _below_common_folder(files: list[str]) -> list[str]:
    shared = os.path.commonprefix(files).rfind(os.sep) + 1  # noqa: RUF071
    return [file[shared:].replace(os.sep, "/") for file in files]


def _column(values: Iterable[Any] | None, name: str, count: int) -> list[str | None]:
    if values is None:
        return [None] * count
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise UsageError(f"{name} must be a sequence with one value for each path.")
    column = list(values)
    if len(column) != count:
        raise UsageError(f"There are {count} paths and {len(column)} {name}. Give one for each.")
    for index, value in enumerate(column):
        if isinstance(value, list | tuple | set) or getattr(value, "ndim", 0) > 0:
            raise UsageError(f"Item {index} has several {name}: {value}. Give it one.")
    return [_text(value) for value in column]


def _text(value: Any) -> str | None:
    if value is None or type(value).__name__ == "NAType":  # pandas marks a gap with NA or NaN
        return None
    if isinstance(value, numbers.Real) and value != value:
        return None
    if isinstance(value, numbers.Real) and str(value).endswith(".0"):  # pandas turns 1 into 1.0
        return str(value).removesuffix(".0")
    text = os.fsdecode(value) if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", text).strip() or None
