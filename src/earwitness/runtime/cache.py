"""The one cache: arrays on disk, found by a hash of everything that they depend on.

An entry is one file, which appears whole or not at all, so processes need no lock. The cache only
saves time: where it cannot be read or written, the work is done again.
"""

import functools
import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from earwitness.runtime.array_files import read_arrays, write_arrays
from earwitness.runtime.errors import RecordingError, UsageError, WriteError
from earwitness.runtime.files import StrPath, replacing

Arrays = dict[str, np.ndarray]

DEFAULT_LIMIT_GB = 10.0
_REHASHED_BYTES = 1 << 18  # a smaller file is hashed in less time than an entry takes to write


def cache_folder() -> Path:
    return Path(_chosen_folder()).absolute()


def _chosen_folder() -> str:
    return os.environ.get("EARWITNESS_CACHE") or platformdirs.user_cache_dir("earwitness")


def limit_bytes() -> int:
    text = os.environ.get("EARWITNESS_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return max(0, int(float(text) * 1e9))
    except ValueError, OverflowError:
        raise UsageError(f"EARWITNESS_CACHE_GB is {text!r}. Set it to a number, like 10.") from None


def cache_key(*parts: Any) -> str:
    """Hash JSON values and arrays: the content, the parameters and the version of the code."""
    text = json.dumps(parts, sort_keys=True, default=_as_json)
    return hashlib.sha256(text.encode()).hexdigest()[:40]


def _as_json(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return np.generic.item(value)
    if value.dtype.hasobject:
        return value.tolist()
    return value.dtype.descr, value.shape, hashlib.sha256(value.ravel().view(np.uint8)).hexdigest()


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return the entry under `key`, computing and storing it where it is missing or damaged."""
    arrays = fetch(key)
    if arrays is None:
        arrays = compute()
        store(key, arrays)
    return arrays


def is_cached(key: str) -> bool:
    return os.access(_entry(key), os.R_OK)


def fetch(key: str) -> Arrays | None:
    path = _entry(key)
    try:
        with path.open("rb") as file:
            arrays = read_arrays(file)
    except OSError, ValueError:
        return None
    with suppress(OSError):
        os.utime(path)  # the entries used longest ago leave first
    return arrays


def store(key: str, arrays: Arrays) -> None:
    if any(np.asarray(array).dtype.hasobject for array in arrays.values()):
        return  # only a pickle could hold them
    with suppress(WriteError), replacing(_entry(key)) as file:
        write_arrays(file, arrays)
    # Walking the cache is slow, so do it about once for each fiftieth of the limit that is
    # written. The key serves as the dice, which needs no state shared between processes.
    size = 4096 + sum(np.asarray(array).nbytes for array in arrays.values())
    limit = limit_bytes()
    if int(key[:8], 16) / 16**8 * limit < 50 * size:
        shrink(int(0.9 * limit))


def discard(key: str) -> None:
    with suppress(OSError):
        _entry(key).unlink()


def content_hash(path: StrPath) -> str:
    """Hash a file's bytes, remembering the answer by path, size and times of change."""
    file_path = Path(path).absolute()
    try:
        stat = file_path.stat()
        if not file_path.is_file():
            raise RecordingError(path, "it is not a regular file")
        return _hash((str(file_path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError as error:
        raise RecordingError(path, f"it cannot be read ({error.strerror})") from error


@functools.lru_cache(maxsize=4096)  # once for all its segments, even where the cache is off
def _hash(seen: tuple[str, int, int, int]) -> str:
    def read() -> Arrays:
        with Path(seen[0]).open("rb") as file:
            return {"hash": np.array(hashlib.file_digest(file, "sha256").hexdigest())}

    small = seen[1] < _REHASHED_BYTES
    return str((read() if small else cached(cache_key("content", seen), read))["hash"])


def entries() -> list[tuple[float, int, Path]]:
    """The time of last use, size and path of every entry, the oldest first."""
    found = []
    for path in (cache_folder() / "earwitness-entries").glob("??/*"):
        with suppress(OSError):  # another run may be shrinking too
            stat = path.stat()
            found.append((stat.st_mtime, stat.st_size, path))
    return sorted(found)


def shrink(target_bytes: int) -> None:
    """Remove the entries used longest ago, until at most `target_bytes` remain."""
    found = entries()
    excess = sum(size for _, size, _ in found) - target_bytes
    for _, size, path in found:
        if excess <= 0 < target_bytes:
            break
        with suppress(OSError):
            path.unlink()
        excess -= size


def _entry(key: str) -> Path:
    # A folder of our own, as EARWITNESS_CACHE may name one that holds other things.
    return Path(f"{_chosen_folder()}/earwitness-entries/{key[:2]}/{key}")
