"""The role of each column: the one that the user chose, or else by its name and its cells."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earwitness.corpus import conventions
from earwitness.corpus.cells import indicator_in, is_decimal, number_in, presence_in, seconds_in
from earwitness.corpus.conventions import ROLES, VAGUE, plain, rank
from earwitness.corpus.table import Named, Table
from earwitness.runtime.notes import Note

NONE = "none"  # in place of a column or a table, so that none is taken
_TIMES = ("start", "end", "duration")
_SAMPLE = 2000
_MANY_TAGS = 5


@dataclass(frozen=True)
class Choices:
    """What the user has said, so that it is not guessed."""

    named: Named = field(default_factory=dict)  # the column of each role
    groups: Sequence[str] = ()
    task: str | None = None
    table: str | None = None
    audio_folder: Path | None = None


@dataclass
class Columns:
    """The headers of one or more tables that list the same kind of rows."""

    roles: dict[str, str] = field(default_factory=dict)
    more_groups: list[str] = field(default_factory=list)
    more_labels: list[str] = field(default_factory=list)  # as tag2 and tag3, after tag1
    indicators: list[str] = field(default_factory=list)  # of 0 and 1, each named after its tag
    unused: list[str] = field(default_factory=list)
    vague: set[str] = field(default_factory=set)  # the roles that no usual name settled
    doubts: dict[str, Note] = field(default_factory=dict)  # the roles that several columns fit
    left_over: bool = False  # whether the target is only the one column left over

    @property
    def targets(self) -> list[str]:
        return (
            [self.roles["label"], *self.more_labels] if "label" in self.roles else self.indicators
        )

    @property
    def has_split(self) -> bool:
        return bool(self.roles.keys() & {"split", "fold"})

    @property
    def groups(self) -> list[str]:
        return [self.roles[role] for role in ("artist", "group") if role in self.roles]


def read_sides(table: Table, header: str) -> list[str]:
    """A split's cells. In a column such as `is_test`, 1 is that side and 0 the other."""
    cells, side = table.text(header), conventions.side_in(header)
    if not side or not any(cells):
        return cells
    marks = {True: side, False: "test" if side == "train" else "train"}
    return [cell if (mark := indicator_in(cell)) is None else marks[mark] for cell in cells]


def find_column(tables: Sequence[Table], chosen: str) -> str | None:
    """The header that a user means, whatever its case and punctuation."""
    aliases = {name: each for table in tables for name, each in table.aliases.items()}
    alike = (name for at in (0, 1) for name in aliases if aliases[name][at] == plain(chosen))
    return chosen if chosen in aliases else next(alike, None)


def choose_columns(
    tables: Sequence[Table], choices: Choices, files_in: Callable[[str], int]
) -> Columns:
    """A role that the user has named is never guessed, even where these tables lack the column.

    files_in: how many audio files a column names.
    """
    aliases = {name: each for table in tables for name, each in table.aliases.items()}
    columns, named, groups = Columns(), choices.named, choices.groups
    roles = columns.roles
    roles |= {role: name for role in named if (name := find_column(tables, named[role]))}
    if chosen := [name for each in groups if (name := find_column(tables, each))]:
        roles["artist" if conventions.names_artists(chosen[0]) else "group"] = chosen[0]
        columns.more_groups = chosen[1:]
    settled = {*named, *(("artist", "group") if groups else ())}
    if NONE in (named.get("start"), named.get("end")):
        settled.update(_TIMES)

    def free() -> list[str]:
        taken = {*roles.values(), *columns.more_groups, *columns.targets}
        return [name for name in aliases if name not in taken]

    for role in (role for role in ROLES if role not in settled):
        if role in ("end", "duration") and ("start" not in roles or "end" in roles):
            continue
        if role == "presence" and "label" not in roles:
            continue
        level, found = _best(role, {name: aliases[name] for name in free()}, tables)
        if role == "split" and not found:
            found = [name for name in free() if conventions.gives_sides(name, _cells(name, tables))]
        if level >= VAGUE.get(role, math.inf):
            columns.vague.add(role)
            found = _naming_most(found, files_in) if role == "path" else found
        if len(found) > 1:
            option = {"artist": "group", "duration": "end"}.get(role, role)
            facts = {"path": tables[0].path, "role": role, "names": found, "option": option}
            columns.doubts[role] = Note("corpus.several_columns", **facts)
        if found:
            roles[role] = found[0]

    if not roles.keys() & {"end", "duration"} and "start" not in named:
        roles.pop("start", None)  # alone, it may as well be the time of day
        columns.doubts.pop("start", None)
    if "label" not in roles and "label" not in named:
        _choose_unnamed_targets(columns, free(), tables, choices.task)
    columns.unused = free()
    return columns


def _best(
    role: str, aliases: dict[str, tuple[str, ...]], tables: Sequence[Table]
) -> tuple[int, list[str]]:
    """The columns with the most usual name for a role, among those whose cells fit it."""
    levels = {}
    for name, (whole, last) in aliases.items():
        level = rank(role, whole) if rank(role, whole) is not None else rank(role, last)
        if level is not None and _fits(role, level, name, tables):
            levels[name] = level
    best = min(levels.values(), default=0)
    return best, [name for name, level in levels.items() if level == best]


def _fits(role: str, level: int, name: str, tables: Sequence[Table]) -> bool:
    vague = level >= VAGUE.get(role, math.inf)
    if role in ("path", "group") or (role == "label" and not vague):
        return True
    cells = _cells(name, tables)
    if role == "artist":
        if vague:  # one value for all, or one for each, says nothing of the origin
            return 1 < len(set(cells)) < len(cells)
        return not (conventions.names_artists(name) and level and _is_indicator(name, tables))
    if role == "split":
        return _most(cells, conventions.side_named) if vague else not _most(cells, _is_fold)
    if role == "fold" and vague:
        return _most(cells, _is_fold)
    if role == "presence":
        numbers = [presence_in(cell) for cell in set(cells)]
        return all(0 <= each <= 1 for each in numbers) and min(numbers, default=1) < 0.5
    if role in _TIMES:
        return _most(cells, lambda cell: not math.isnan(seconds_in(cell)))
    return bool(cells)


def _cells(name: str, tables: Sequence[Table]) -> list[str]:
    return [cell for table in tables for cell in table.figures(name) if cell]


def _is_fold(cell: str) -> bool:
    return cell.isdecimal() or bool(conventions.fold_in(cell))


def _most(cells: list[str], test: Callable[[str], object]) -> bool:
    sample = cells[:: 1 + len(cells) // _SAMPLE]
    return 2 * sum(bool(test(cell)) for cell in sample) > len(sample)


def _naming_most(names: list[str], files_in: Callable[[str], int]) -> list[str]:
    """Of ids and paths, the column that names the most files. A path wins over an id."""
    paths_first = sorted(names, key=conventions.names_id)
    return [max(paths_first, key=files_in)] if len(names) > 1 else names


def _is_indicator(name: str, tables: Sequence[Table]) -> bool:
    """Whether a column holds 0 and 1, apart from a few slips."""
    counts: Counter[str] = Counter()
    for table in tables:
        counts.update(table.columns.get(name, ()))
    slips = sum(count for cell, count in counts.items() if indicator_in(cell) is None)
    return slips <= 1 + counts.total() // 100 and 2 * slips < counts.total() - counts[""]


def holds_decimals(cells: list[str]) -> bool:
    """Whether a column is one of numbers, apart from slips, and not of whole ones alone."""
    cells = list(filter(None, cells))
    return _most(cells, lambda cell: not math.isnan(number_in(cell))) and any(
        map(is_decimal, cells)
    )


def _could_be_label(name: str, tables: Sequence[Table]) -> bool:
    cells = _cells(name, tables)
    describes = conventions.source_noun(name) or conventions.names_circumstance(name)
    return not describes and 2 * len(set(cells)) <= len(cells)


def _choose_unnamed_targets(
    columns: Columns, free: list[str], tables: Sequence[Table], task: str | None
) -> None:
    """With no column of labels: those of 0 and 1, numbered ones, or the one that is left.

    A few columns of 0 and 1 may be flags, such as `verified`: among many others, or beside one that
    could be the label. Then only the `task` makes them tags.
    """
    columns.vague.add("label")
    indicators = [name for name in free if _is_indicator(name, tables)]
    numbered = list(filter(conventions.is_numbered_label, free))
    measures = [name for name in free if all(rank(r, plain(name)) is None for r in _TIMES)]
    left = [name for name in measures if len(set(_cells(name, tables))) > 1]
    alone = 2 * len(indicators) >= len(free) and not any(
        _could_be_label(name, tables) for name in left if name not in indicators
    )
    if len(indicators) > 1 and (alone or len(indicators) >= _MANY_TAGS or task == "multilabel"):
        columns.indicators = indicators
    elif numbered:
        columns.roles["label"], *columns.more_labels = numbered
    elif len(left) == 1 and (left[0] in indicators or holds_decimals(_cells(left[0], tables))):
        columns.roles["label"], columns.left_over = left[0], True
