"""A folder of lists, each of which names the recordings on one side of a split."""

import os
import re
from collections import defaultdict
from pathlib import Path

from earwitness.corpus.addresses import file_of
from earwitness.corpus.conventions import plain, rank, side_in
from earwitness.corpus.folder import NameIndex
from earwitness.corpus.spreadsheet import read_text
from earwitness.corpus.survey import Survey
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.wording import counted, some


def listed_sides(folder: StrPath, survey: Survey) -> list[str | None]:
    """For each item "train", "valid" or "test", or None where no list names it."""
    if not isinstance(folder, str | os.PathLike):
        raise UsageError(f"split is {folder!r}. Give a folder that holds train.txt and test.txt.")
    lists = _lists(Path(folder))
    known = _SurveyedFiles(survey)
    chosen = {side: known.listed(path) for side, path in lists.items()}
    *others, tested = lists
    if both := sorted(set().union(*map(chosen.__getitem__, others)) & chosen[tested]):
        raise EarwitnessError(
            f"The sides of the split {folder} overlap in {counted(len(both), 'recording')}: "
            f"{some(survey.items[index].name for index in both)}.\n"
            f"Take them out of {lists[tested].name}, or out of the other lists."
        )
    for side in ("train", tested):
        if side in lists and not chosen[side]:
            raise EarwitnessError(
                f"{lists[side]} names no recording that can be used. List one a line."
            )
    sides = {index: side for side, indices in chosen.items() for index in indices}
    return [sides.get(index) for index in range(len(survey.items))]


def _lists(folder: Path) -> dict[str, Path]:
    """By side, in the order train, valid, test."""
    lists, names = {}, sorted(path.name for path in folder.glob("*.txt") if path.is_file())
    for side in ("train", "valid", "test"):
        usual = [name for name in names if name == f"{side}.txt"]
        found = usual or [name for name in names if side_in(name) == side]
        if len(found) > 1:
            raise EarwitnessError(f"The split {folder} has {some(found)} for one side. Keep one.")
        if found:
            lists[side] = folder / found[0]
    if not lists.keys() - {"train"}:
        missing = "test.txt" if lists else "train.txt and no test.txt"
        raise EarwitnessError(
            f"The split {folder} has no {missing}.\n"
            "Name a folder that holds test.txt, and perhaps train.txt and valid.txt."
        )
    return lists


class _SurveyedFiles:
    """The corpus's files, skipped ones too: a list that names those is not wrong."""

    def __init__(self, survey: Survey) -> None:
        self._items = defaultdict(list)
        for at, item in enumerate(survey.items):
            self._items[item.path].append(at)
        skipped = {file_of(each.path) for each in survey.skipped}
        self._paths = [*self._items, *sorted(skipped - self._items.keys())]
        self._exact = {item.name: item.path for item in survey.items}
        shared = len(os.path.commonpath([Path(path).parent for path in self._items]))
        for path in self._items:
            self._exact.setdefault(path[shared:].lstrip(os.sep), path)
        self._index = NameIndex(self._paths)

    def listed(self, path: Path) -> set[int]:
        """The items of the files that a list names: all the segments of each."""
        chosen, missing = set(), []
        for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), start=1):
            found = self._find(line) if line.strip() else []
            if len(found) > 1:
                raise EarwitnessError(
                    f"{path}: {line.strip()} fits several recordings: "
                    f"{some(found, 2)}.\n"
                    "List it with its folder and extension."
                )
            if not found and not _is_remark(line, number):
                missing.append(line.strip())
            chosen.update(found)
        if missing:
            raise EarwitnessError(
                f"{path} names {counted(len(missing), 'recording')} missing from the corpus: "
                f"{some(missing)}.\nTake out those lines, or use the split with its own corpus."
            )
        return {at for file in chosen for at in self._items.get(file, ())}

    def _find(self, line: str) -> list[str]:
        if line in self._exact:
            return [self._exact[line]]
        # A line may be in quotation marks, or have a label after a tab.
        bare = line.strip().split("\t")[0].strip("\"',;")
        return [self._paths[at] for at in self._index.find(line) or self._index.find(bare)]


def _is_remark(line: str, number: int) -> bool:
    text = line.strip().lower()
    return not text or text.startswith("#") or (number == 1 and rank("path", plain(text)) in (0, 1))
