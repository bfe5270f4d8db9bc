"""Finding audio files: those under a folder, and those that a typed name stands for."""

import functools
import os
import posixpath
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from earwitness.corpus.conventions import side_in
from earwitness.runtime.errors import EarwitnessError, Skipped
from earwitness.runtime.files import StrPath

# fmt: off
AUDIO_SUFFIXES = frozenset({
    ".3g2", ".3gp", ".aac", ".ac3", ".adts", ".aif", ".aifc", ".aiff", ".alac", ".amr", ".ape",
    ".asf", ".au", ".avi", ".bwf", ".caf", ".dff", ".dsf", ".dts", ".eac3", ".flac", ".flv",
    ".m4a", ".m4b", ".m4r", ".m4v", ".mka", ".mkv", ".mov", ".mp1", ".mp2", ".mp3", ".mp4",
    ".mpc", ".mpeg", ".mpg", ".mpga", ".oga", ".ogg", ".ogv", ".opus", ".ra", ".rf64", ".shn",
    ".snd", ".sph", ".spx", ".tak", ".tta", ".voc", ".w64", ".wav", ".wave", ".weba", ".webm",
    ".wma", ".wmv", ".wv",
})
# fmt: on
_LEAST_ID = 11  # characters, as in a video's id
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def is_audio_name(name: str) -> bool:
    return suffix_of(name) in AUDIO_SUFFIXES


def audio_files(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """The files among `paths` and the audio files under the folders, in order, each once.

    A file that is named stays, whatever it is, so that reading it can say what is wrong.
    """
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    found: list[Path] = []
    for path in given:
        if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
            files, closed = walk(path)
            found += [*(path / name for name in files), *(Path(item.path) for item in closed)]
        else:
            found.append(path)
    if not found:
        places = ", ".join(map(str, given)) or "an empty list"
        raise EarwitnessError(f"No audio files in {places}. Name audio files, or folders of them.")
    return list(dict.fromkeys(found))


def walk(
    folder: Path, suffixes: Container[str] = AUDIO_SUFFIXES
) -> tuple[list[str], list[Skipped]]:
    """The sorted relative names of such files under `folder`, and the folders that would not open.

    Links are followed, but each real folder is entered once, by its own name where it has one.
    """
    names, closed = [], []
    above = {str(place) for place in (folder.resolve(), *folder.resolve().parents)}
    entered = set()
    waiting = deque([""])
    while waiting:
        prefix = waiting.popleft()
        real = os.path.realpath(folder / prefix)
        if real in entered or (prefix and real in above):
            continue
        entered.add(real)
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except OSError as error:
            reason = f"the folder cannot be read ({error.strerror})"
            closed.append(Skipped(str(folder / prefix), reason))
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112
                waiting.append(f"{prefix}{entry.name}/")
            elif entry.is_dir(follow_symlinks=False):
                waiting.appendleft(f"{prefix}{entry.name}/")
            elif suffix_of(entry.name) in suffixes:
                names.append(prefix + entry.name)
    return sorted(names), closed


class NameIndex:
    """Finds paths by their ends, whatever the slashes, Unicode form, letter case and extension.

    >>> NameIndex(["/music/rock/a.mp3", "/music/pop/a.mp3"]).find("Rock\\\\a.wav")
    [0]
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._parts = [_parts(path) for path in paths]
        self._by_end = defaultdict(list)
        for index, parts in enumerate(self._parts):
            loose = _loose(parts)
            # By folder too, or corpora that number the files of each folder would be slow.
            for depth in range(1, min(len(loose), 3) + 1):
                self._by_end[loose[-depth:]].append(index)

    def find(self, typed: str) -> list[int]:
        """The paths that end as `typed` does; among those, the ones that are spelled most alike."""
        parts = _parts(typed)
        loose = _loose(parts)
        found = self._by_end.get(loose[-3:], [])
        if len(loose) > 3:
            found = [index for index in found if _loose(self._parts[index])[-len(loose) :] == loose]
        if not found and 2 < len(parts) < 50:  # perhaps the path on another machine
            return self.find("/".join(parts[1:]))
        for spelling in (_stem, tuple):
            if len(found) > 1:
                ends = ((index, self._parts[index][-len(parts) :]) for index in found)
                found = [index for index, end in ends if spelling(end) == spelling(parts)] or found
        return found


class AudioFolder:
    """The audio under a folder, which is walked at most once, and only where it must be."""

    def __init__(self, path: Path, names: list[str] | None = None) -> None:
        self.path, self.prefix = path, os.path.join(path, "")  # noqa: PTH118
        if names is not None:
            self.names = names

    @functools.cached_property
    def names(self) -> list[str]:
        return walk(self.path)[0]

    def name(self, path: str) -> str:
        return path.removeprefix(self.prefix).replace(os.sep, "/")

    def search(self, typed: str) -> list[str]:
        """The files whose paths end as `typed` does. An id may lack its leading zeros, and a long
        one may be only the start or the end of a name.
        """
        found = [self.names[at] for at in self._index.find(typed)]
        if not found and (number := _number(typed.strip())):
            found = self._by_number.get(number, [])
        if not found and len(typed.strip()) >= _LEAST_ID:
            found = self._by_part.get(typed.strip(), [])
        return [self.prefix + name for name in found]

    def holds(self, typed: str) -> bool:
        return bool(self.search(typed))

    def described_by(self, table: Path) -> list[str]:
        """The files that a table is named after, as `a.wav` for `a.Table.1.selections.txt`."""
        name = table.stem
        while not (found := self._index.find(name)) and (
            cut := re.match(r"(.+)(\.[^.]*|[ _-][a-zA-Z]+)$", name)
        ):
            name = cut[1]
        return [self.prefix + self.names[at] for at in found]

    @functools.cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

    @functools.cached_property
    def _by_number(self) -> dict[str | None, list[str]]:
        names = defaultdict(list)
        for name in self.names:
            names[_number(name.rpartition("/")[2])].append(name)
        return names

    @functools.cached_property
    def _by_part(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self.names:
            stem = name.rpartition("/")[2].rpartition(".")[0]
            cuts = [found.start() for found in re.finditer("_", stem)]
            for part in {part for at in cuts for part in (stem[:at], stem[at + 1 :])}:
                if len(part) >= _LEAST_ID and re.search(r"\d", part):
                    names[part].append(name)
        return names


class Locator:
    """Finds the files that a table names, from the folder that its paths start in."""

    def __init__(self, folder: Path, listed: Sequence[str], audio: AudioFolder) -> None:
        self._prefix, self._audio = os.path.join(folder, ""), audio  # noqa: PTH118
        sample = listed[:: 1 + len(listed) // 200]
        # Where most paths are right as they stand, one that is not must be reported, not guessed.
        self._searches = 2 * sum(bool(self._as_typed(typed)) for typed in sample) < len(sample)

    def find(self, typed: str, label: str = "", side: str | None = None) -> list[str]:
        """The one file that is meant, or none, or the several that fit equally well."""
        if found := self._as_typed(typed):
            return found
        found = self._audio.search(typed)
        if not self._searches:
            meant = _folded(_parts(self.expected(typed)))
            return [path for path in found if _folded(_parts(path)) == meant]
        if len(found) > 1 and label:
            found = self._audio.search(f"{label}/{typed.strip()}") or found
        if len(found) > 1:
            found = [path for path in found if path.startswith(self._prefix)] or found
        if len(found) > 1 and side:
            folders = {path: self._audio.name(path).split("/")[:-1] for path in found}
            found = [path for path in found if side in map(side_in, folders[path])] or found
        if len(found) > 1 and _in_each_format(found):
            return [
                next((path for path in found if suffix_of(path) in (".wav", ".flac")), found[0])
            ]
        return found

    def expected(self, typed: str) -> str:
        return self._joined(_spellings(typed)[0])

    def _as_typed(self, typed: str) -> list[str]:
        if self._is_file(path := self._joined(typed)):
            return [path]
        others = (self._joined(each) for each in _spellings(typed) if each != typed)
        return list(filter(self._is_file, others))[:1]

    @staticmethod
    def _is_file(path: str) -> bool:
        return os.path.lexists(path) and (is_audio_name(path) or not os.path.isdir(path))  # noqa: PTH112

    def _joined(self, name: str) -> str:
        if os.sep == "/" and not re.search(r"(^|/)[./]|\0", name):  # a Path takes 20 times as long
            return self._prefix + name
        path = Path(self._prefix, name.replace("\0", ""))
        return str(Path(os.path.realpath(path.parent), path.name) if ".." in path.parts else path)


def _in_each_format(paths: list[str]) -> bool:
    """Whether these are one recording, as are `AudioMP3/a.mp3` and `AudioWAV/a.wav`."""
    bare = {re.sub("|".join(suffix_of(each)[1:] for each in paths), "", p.lower()) for p in paths}
    return len(bare) == 1 and len(set(map(os.path.dirname, paths))) == len(paths)


def _spellings(typed: str) -> list[str]:
    tidy = os.path.expanduser(typed.strip().replace("\\", "/").replace("\0", ""))  # noqa: PTH111
    forms = [unicodedata.normalize("NFC", tidy), unicodedata.normalize("NFD", tidy)]
    return [tidy, *forms, _with_bytes(typed)]


def _number(name: str) -> str | None:
    stem = _stem((name,))[0]
    return stem.lstrip("0") or "0" if stem.isdecimal() else None


def _with_bytes(typed: str) -> str:
    """Undo the escapes that we write for the bytes of a file name that are no Unicode."""
    if "\\" not in typed:
        return typed
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), typed)


def _parts(path: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", _with_bytes(path).strip())
    tidy = posixpath.normpath(text.replace("\\", "/"))
    return tuple(part for part in tidy.split("/") if part not in ("", ".", "..")) or ("",)


def _stem(parts: tuple[str, ...]) -> tuple[str, ...]:
    # Only the extensions of audio go: the number in "blues.00012" is part of the name.
    name = parts[-1]
    return (*parts[:-1], name.rpartition(".")[0] if is_audio_name(name) else name)


def _loose(parts: tuple[str, ...]) -> tuple[str, ...]:
    return _folded(_stem(parts))


def _folded(parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.casefold() for part in parts)
