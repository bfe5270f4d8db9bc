"""Writing figures and tables, which carry no mark. A hidden record in their folder lists them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from earwitness.runtime.files import StrPath, check_outputs, encoded, write_outputs
from earwitness.runtime.marks import companion_digest, read_mark

_RECORD = ".earwitness-{}.exported"


def check_export(
    command: str, folder: Path, name: str, inputs: Iterable[StrPath], *, whole: bool
) -> None:
    """Fail before the long work where `name`, or a `whole` folder's last export, must stay."""
    record = folder / _RECORD.format(command)
    earlier = [each for each, in_whole in _listed(record).items() if whole and in_whole]
    check_outputs(command, [record, *(folder / each for each in (name, *earlier))], inputs)


def write_export(
    command: str, folder: Path, files: Mapping[str, str | bytes], *, whole: bool
) -> None:
    """A `whole` export removes what is left of the last one, which would pass for a new result."""
    record = folder / _RECORD.format(command)
    mark = read_mark(record)
    own = {
        name: in_whole
        for name, in_whole in _listed(record).items()
        if mark and companion_digest(folder / name, _content(folder / name)) in mark.companions
    }
    stale = {name for name, in_whole in own.items() if whole and in_whole and name not in files}
    # `inspect` writes some of the same tables beside its page.
    new = {
        name: content
        for name, content in files.items()
        if name in own or _content(folder / name) != encoded(content)
    }
    listed = {name: own[name] for name in own.keys() - stale} | dict.fromkeys(new, whole)
    contents = {folder / name: new.get(name) for name in sorted(listed)}
    write_outputs(command, {record: json.dumps(listed, sort_keys=True) + "\n"}, contents)
    for name in stale:
        with suppress(OSError):
            (folder / name).unlink()


def exported_files(folder: Path) -> set[Path]:
    """What any command has exported to a folder."""
    return {
        folder / name for record in folder.glob(_RECORD.format("*")) for name in _listed(record)
    }


def _listed(record: Path) -> dict[str, bool]:
    """Each file's name, and whether it came with a whole export."""
    mark = read_mark(record)
    return json.loads(record.read_bytes()) if mark and mark.unedited else {}


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes() if path.is_file() else b""
    return b""
