"""What a command that needs no labels is asked to work on: files, folders, or a table's rows."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from earwitness.corpus.corpus import Corpus, input_files
from earwitness.corpus.folder import audio_files
from earwitness.corpus.item import Item
from earwitness.corpus.spreadsheet import TABLE_SUFFIXES
from earwitness.runtime.errors import Skipped, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.registry import listed

Paths = Corpus | StrPath | Iterable[StrPath]


def as_paths(paths: Paths) -> Corpus | list[Path]:
    """A table is opened only where it is alone, so that a stray one among audio ends no batch."""
    if isinstance(paths, Corpus):
        return paths
    given = listed(paths)
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise UsageError("Give paths. For audio in memory, call a model's predict, or extract.")
    lone = Path(given[0]) if len(given) == 1 else None
    if lone and lone.suffix.lower() in TABLE_SUFFIXES and lone.is_file():
        return Corpus.open(lone)
    return audio_files(given)


def recordings_in(paths: Paths) -> tuple[list[Item], tuple[Skipped, ...]]:
    """Items whose `name` is their path as the user gave it, and a table's unusable rows."""
    found = as_paths(paths)
    if isinstance(found, Corpus):
        return [replace(item, name=item.path) for item in found.items], found.skipped
    return [Item(str(file.absolute()), str(file)) for file in found], ()


def files_in(paths: Corpus | list[Path]) -> Iterable[StrPath]:
    """The files that are read, which no output may replace."""
    return input_files(paths) if isinstance(paths, Corpus) else paths
