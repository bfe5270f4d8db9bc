"""Writing files safely. A reader sees either the old file or the whole new one.

An output replaces only what the same command wrote, and never an input. A file that has been
edited since is the user's. An empty one holds nothing to lose.
"""

import errno
import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from earwitness.runtime.errors import WriteError
from earwitness.runtime.marks import add_mark, companion_digest, read_mark, unmarked_writer
from earwitness.runtime.wording import counted

# A Python method replaces what any command wrote in its form, which begins like this.
_METHODS = {
    "save_html": rb"<!doctype html>",
    "save_json": rb"\{\n",
    "Model.save": rb'(?s).{8}\{"__metadata__"',
}
# A command goes by the kind of its result, and these are typed otherwise.
_TYPED = {
    "analysis": "analyse",
    "export": "features",
    "modulation_study": "reproduce modulation",
    "scattering_study": "reproduce scattering",
}

StrPath = str | os.PathLike[str]


def check_outputs(
    command: str,
    paths: Iterable[StrPath],
    inputs: Iterable[StrPath] = (),
    *,
    needed_bytes: int = 1 << 20,
) -> None:
    """Fail before the long work where `command` cannot, or may not, write all of `paths`."""
    outputs = [Path(path) for path in paths]
    for folder in dict.fromkeys(path.parent for path in outputs):
        check_writable(folder, needed_bytes=needed_bytes)
    present = {identity: path for path in outputs if (identity := _identity(path))}
    for given in inputs if present else ():
        if path := present.get(_identity(given) or (0, 0)):
            raise WriteError(f"{path} is an input, so it stays.\nGive the output another name.")
    _check_replaceable(command, outputs)


def write_outputs(
    command: str,
    files: Mapping[Path, str | bytes],
    tables: Mapping[Path, str | bytes | None] | None = None,
) -> None:
    """Write `files` in order, each with its mark, and then `tables`.

    Tables and lists have no room for a mark that their readers would pass over. Their digests go in
    the marks of `files`, or for a table on its own in a hidden file beside it. One that is None
    is not written this time, and stays the command's own.
    """
    plain = {path: encoded(text) for path, text in (tables or {}).items() if text is not None}
    files = files or {_record(path): f"The checksum of {path.name}" for path in plain}
    paths = [*files, *(tables or ())]
    _check_replaceable(command, paths)  # again, as the work took time
    # What is there now is listed too, so that a run that stops half way can be repeated.
    kept = [path for path in paths if path.exists() and not read_mark(path)]
    contents = [*plain.items(), *((path, path.read_bytes()) for path in kept)]
    companions = {companion_digest(path, content) for path, content in contents}
    for path, content in files.items():
        with writing(command, path, companions) as file:
            file.write(encoded(content))
    for path, content in plain.items():
        with replacing(_followed(path)) as file:
            file.write(content)


@contextmanager
def writing(command: str, path: Path, companions: Iterable[str] = ()) -> Iterator[BinaryIO]:
    """Write and mark one output that has been checked."""
    with replacing(_followed(path)) as file:
        yield file
        add_mark(file, command, companions)


def _check_replaceable(command: str, paths: Sequence[Path]) -> None:
    present = [path for path in paths if _is_taken(path)]
    for path in present:
        if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on some links)
            kind = "a folder" if os.path.isdir(path) else "no regular file"  # noqa: PTH112
            raise WriteError(f"Cannot write {path}: it is {kind}. Name a file.")
    marks = {path: read_mark(path) for path in (*present, *map(_record, present))}
    listed = {
        digest
        for mark in marks.values()
        if mark and mark.command == command
        for digest in mark.companions
    }

    def replaceable(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            if not (start := file.read(32)):
                return True
            if mark := marks[path]:
                writer = mark.command if mark.unedited else None
            elif listed and companion_digest(path, start + file.read()) in listed:
                writer = command
            else:
                writer = unmarked_writer(path)
            if command in _METHODS:
                return bool(writer and re.match(_METHODS[command], start))
            return writer == command
        return False

    if refused := [path for path in present if not replaceable(path)]:
        more = f", like {counted(len(refused) - 1, 'other output')}" if refused[1:] else ""
        who = "Earwitness in this form" if command in _METHODS else _TYPED.get(command, command)
        raise WriteError(
            f"{refused[0]} was not written by {who}, or has been edited since, so it stays{more}.\n"
            "Choose another place for the output, or move that file away."
        )


def _identity(path: StrPath) -> tuple[int, int] | None:
    """The same for all the names of one file, through symbolic and hard links."""
    with suppress(OSError, ValueError):
        found = Path(path).stat()
        return found.st_dev, found.st_ino
    return None


def _followed(path: Path) -> Path:
    """A user's link stays a link."""
    return path.resolve() if os.path.islink(path) else path  # noqa: PTH114


def _record(table: Path) -> Path:
    table = _followed(table)
    return table.with_name(f".earwitness-{companion_digest(table, b'')}.checksum")


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, and rename it to `path` once the block has succeeded."""
    path = Path(path)
    partial = path.with_name(f".earwitness-{secrets.token_hex(8)}.partial")
    with _explained(path):
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w+b") as file:
                yield file
            partial.replace(path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def encoded(content: str | bytes) -> bytes:
    """UTF-8, in which the bytes of a file name that are no Unicode become escapes."""
    return content if isinstance(content, bytes) else content.encode(errors="backslashreplace")


def check_writable(folder: StrPath, *, needed_bytes: int = 1 << 20) -> None:
    """Fail now, before the long work, where `folder` cannot take `needed_bytes`."""
    folder = Path(folder).absolute()
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    with _explained(folder), tempfile.TemporaryFile(dir=nearest) as probe:
        probe.write(bytes(needed_bytes))


def _is_taken(path: Path) -> bool:
    """Whether anything has this name. A name that no file can have is an error."""
    with _explained(path), suppress(FileNotFoundError):
        return bool(path.lstat())
    return False


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some space, or choose another place." if full else "Choose another place."
        raise WriteError(f"Cannot write {path}: {cause}.\n{remedy}") from error
