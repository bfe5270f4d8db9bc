"""Writing the features of files to disk, a block at a time."""

import functools
import hashlib
import json
import os
import shutil
import tempfile
import unicodedata
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from earwitness.audio.excerpts import all_excerpts, is_silent
from earwitness.corpus.addresses import fragment
from earwitness.corpus.item import Item
from earwitness.corpus.recordings import Paths, as_paths, files_in, recordings_in
from earwitness.features.base import FeatureSet
from earwitness.features.extract import frame_blocks
from earwitness.features.names import feature_set
from earwitness.runtime.cache import content_hash
from earwitness.runtime.errors import Failure, RecordingError, Skipped
from earwitness.runtime.files import StrPath, check_outputs, writing
from earwitness.runtime.marks import BLANK
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import require_visible, tolerant_map
from earwitness.runtime.results import Result

_MOST_STEM_BYTES = 200  # leaves room for a suffix within the usual 255


@dataclass(frozen=True)
class Written:
    path: str
    out: str
    frames: int
    warnings: tuple[str, ...]
    start: float | None = None  # of a segment, in seconds
    end: float | None = None


@dataclass(frozen=True)
class Export(Result):
    kind = "export"

    features: str
    parameters: dict[str, Any]
    dims: int
    out: str
    written: tuple[Written, ...]
    skipped: tuple[Skipped, ...]


def save_features(
    paths: Paths,
    out: StrPath,
    features: str | FeatureSet = "default",
    **parameters: Any,
) -> Export:
    """Write one .npz for each recording, with `values`, `times`, `dims`, `source` and `settings`.

    A segment's `times` are those of its file.

    paths: one file or folder, or several; or one table or `Corpus`, whose rows may be segments.
    out: the folder to write to.
    features: the name of a feature set, or a `FeatureSet`.
    parameters: its parameters, as keywords.
    """
    chosen = feature_set(features, **parameters)
    paths = as_paths(paths)
    items, unlisted = recordings_in(paths)
    targets = _targets(items, Path(out).absolute())
    check_outputs(Export.kind, targets, files_in(paths))
    require_visible({item.path for item in items})
    work = functools.partial(_write, chosen)
    pairs = zip(items, targets, strict=True)
    done = list(tolerant_map(work, pairs, description=f"Computing {chosen.name} features"))
    written, skipped = [], list(unlisted)
    for item, target, result in zip(items, targets, done, strict=True):
        if isinstance(result, Failure):
            skipped.append(Skipped(item.name + fragment(item.start, item.end), result.reason))
        else:
            name = str(Path(out) / target.name)
            written.append(Written(item.name, name, *result, item.start, item.end))
    return Export(
        chosen.name, chosen.parameters(), len(chosen.dims), str(out), tuple(written), tuple(skipped)
    )


def _targets(items: list[Item], folder: Path) -> list[Path]:
    """`a.npz`, or `a-<hash of its path>.npz` where another file has that name.

    A segment has its seconds too, as in `a-1.5-3.npz`.
    """
    sources = [Path(item.path) for item in items]
    stems = [
        os.fsdecode(os.fsencode(source.stem)[:_MOST_STEM_BYTES])
        + fragment(item.start, item.end).replace("#t=", "-").replace(",", "-")
        for source, item in zip(sources, items, strict=True)
    ]
    # Some file systems do not tell letter cases or Unicode forms apart.
    keys = [unicodedata.normalize("NFC", stem).casefold() for stem in stems]
    uses = Counter(keys)
    targets = []
    for source, stem, key in zip(sources, stems, keys, strict=True):
        target = folder / f"{stem}.npz"
        if uses[key] > 1 or _is_of_another(target, source):
            target = folder / f"{stem}-{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}.npz"
        targets.append(target)
    return targets


def _is_of_another(target: Path, source: Path) -> bool:
    """Whether `target` holds another recording's features. One that has moved is the same."""
    try:
        with np.load(target, allow_pickle=False) as stored:
            moved = stored["source"] != os.path.realpath(source)
            return moved and stored.get("source_sha256") != content_hash(source)
    except RecordingError:
        return True
    except Exception:  # no file, or whatever else the check of outputs will refuse
        return False


def _write(features: FeatureSet, pair: tuple[Item, Path]) -> tuple[int, tuple[str, ...]]:
    item, target = pair
    source, stream = item.path, item.stream()
    if all(is_silent(excerpt.audio) for excerpt in all_excerpts(stream)):
        raise RecordingError(source, Note("audio.silent"))
    settings = {"features": features.name, "parameters": features.parameters()}
    # An array's header holds its length, so the frames wait in a nameless file until it is known.
    with writing(Export.kind, target) as file, tempfile.TemporaryFile(dir=target.parent) as waiting:
        count = 0
        for block in frame_blocks(stream, features):
            waiting.write(np.ascontiguousarray(block, "<f4").data)
            count += len(block)
        np.savez(
            file,
            times=features.times(count) + (item.start or 0),
            dims=features.dims,
            source=os.path.realpath(source),
            source_sha256=content_hash(source),
            settings=json.dumps(settings),
        )
        _append_values(file, waiting, (count, len(features.dims)))
    return count, tuple(stream.details.warnings)


def _append_values(file: BinaryIO, values: Any, shape: tuple[int, int]) -> None:
    values.seek(0)
    with (
        zipfile.ZipFile(file, "a") as archive,
        archive.open("values.npy", "w", force_zip64=True) as npy,
    ):
        archive.comment = BLANK.encode()
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(npy, header)
        shutil.copyfileobj(values, npy)
