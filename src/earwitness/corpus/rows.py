"""From the tables that together list one corpus, such as one for each side, to its recordings."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from earwitness.corpus import conventions
from earwitness.corpus.cells import unescape_cell
from earwitness.corpus.columns import Choices, choose_columns, read_sides
from earwitness.corpus.folder import AudioFolder, Locator
from earwitness.corpus.groups import Origin
from earwitness.corpus.item import Item
from earwitness.corpus.listing import Listing
from earwitness.corpus.segments import read_times
from earwitness.corpus.table import Table
from earwitness.corpus.targets import marked_cells, read_targets, runs_on
from earwitness.runtime.errors import Skipped
from earwitness.runtime.notes import Note
from earwitness.runtime.wording import folded, some


class TableSet:
    """Tables with the same kind of rows. Their names below `top` may give their sides or folds."""

    def __init__(
        self, tables: list[Table], top: Path, audio: AudioFolder, choices: Choices
    ) -> None:
        self._top, self._audio, self._choices = top, audio, choices
        tables = self._fullest(tables)
        count = functools.partial(self._count, tables)
        self.columns = choose_columns(tables, choices, count)
        # A side that is published without its labels can be neither learned nor scored.
        self.tables = [t for t in tables if t.columns.keys() & set(self.columns.targets)] or tables
        # Tables for each fold list every recording many times, and as a test once.
        tested = [table for table in self.tables if self.side(table) == "test"]
        self._by_fold = len({conventions.fold_in(self.name(table)) for table in self.tables}) > 1
        if self._by_fold and tested:
            self.tables = tested

    def _fullest(self, tables: list[Table]) -> list[Table]:
        """A test side may stand twice: as the files to answer, and with their answers."""
        names = {table: self.name(table) for table in tables}
        places = {
            table: (conventions.without_part(name), conventions.fold_in(name), self.side(table))
            for table, name in names.items()
        }
        by_width = sorted(tables, key=lambda table: len(table.columns))
        widths = {places[table]: len(table.columns) for table in by_width}
        return [t for t in tables if self.side(t) != "test" or len(t.columns) == widths[places[t]]]

    def name(self, table: Table) -> str:
        return table.path.relative_to(self._top).as_posix()

    def side(self, table: Table) -> str | None:
        sides = map(conventions.side_in, reversed(self.name(table).split("/")))
        return next(filter(None, sides), None)

    @property
    def sides(self) -> set[str]:
        return set(filter(None, map(self.side, self.tables)))

    @property
    def has_split(self) -> bool:
        return bool(self.columns.has_split or self._by_fold or self.sides - {"train"})

    @property
    def has_segments(self) -> bool:
        return bool(self.columns.roles.keys() & {"start", "end"})

    @functools.cached_property
    def files(self) -> set[str]:
        return {files[0] for rows in self._found.values() for files in rows if files}

    @property
    def listed(self) -> list[str]:
        """Each path as it is typed, with its row."""
        return [
            f"{cell} in row {number}"
            for table in self.tables
            for cell, number in zip(
                self._typed(table, self.columns.roles["path"]), table.numbers, strict=True
            )
            if cell.strip()
        ]

    def read(self) -> Listing:
        """Each row that names one file as an item, and the others with their reasons."""
        columns, roles = self.columns, self.columns.roles
        targets, task = read_targets(self.tables, columns, self._choices.task)
        listing = Listing([], task=task, tables=[table.path for table in self.tables])
        rest = iter(targets)
        rows = [each for table in self.tables for each in self._rows(table, rest, task)]
        listing.items = [each for each in rows if isinstance(each, Item)]
        listing.skipped = [each for each in rows if isinstance(each, Skipped)]
        # Where each rater gives a recording one label, several labels are a disagreement.
        for rater in filter(conventions.names_rater, columns.unused):
            votes = {(i.path, i.start, i.end, i.columns.get(rater)) for i in listing.items}
            if not task and len(votes) == len(listing.items):
                listing.task = "multiclass"

        by_name = Note("corpus.table_names")
        sources = {
            "label": some(filter(None, [*columns.targets, roles.get("presence")])),
            "group": ", ".join(columns.groups + columns.more_groups),
            "segment": ", ".join(roles[r] for r in ("start", "end", "duration") if r in roles),
            "split": ", ".join(
                filter(None, [roles.get("split"), by_name if len(self.sides) > 1 else ""])
            ),
            "fold": roles.get("fold") or (by_name if self._by_fold else ""),
        }
        listing.sources = {role: text for role, text in sources.items() if text}
        listing.unused_columns = list(columns.unused)
        if len(columns.groups + columns.more_groups) == 1:
            listing.group_name = conventions.group_noun(columns.groups[0])
        return listing

    def _rows(
        self, table: Table, targets: Iterator[tuple[str, ...]], task: str | None
    ) -> Iterator[Item | Skipped]:
        columns, roles = self.columns, self.columns.roles
        artist_column = roles.get("artist", "")
        has_artists = conventions.names_artists(artist_column)
        who, groups, folds = (table.text(roles.get(r)) for r in ("artist", "group", "fold"))
        splits = read_sides(table, roles.get("split", ""))
        more = {name: table.text(name) for name in columns.more_groups}
        others = {name: table.columns[name] for name in columns.unused if name in table.columns}
        side = self.side(table) if len(self.sides) > 1 else None
        fold = conventions.fold_in(self.name(table)) if self._by_fold else None
        where = f" of {self.name(table)}" if len(self.tables) > 1 else ""
        takes_more = task == "multilabel" and runs_on(table, columns)
        typed, found = self._typed(table, roles["path"]), self._found[table]
        locator, slips = self._locator(table, typed), dict(marked_cells(table, columns, None))

        for at, (start, end) in enumerate(read_times(table, columns)):
            place, files, tags = f"row {table.numbers[at]}{where}", found[at], next(targets)
            if not typed[at].strip():
                yield Skipped(str(table.path), Note("corpus.empty_path", place=place))
                continue
            if table.overlong[at] and not takes_more:  # a cell may be cut short, or its neighbour's
                reason = Note("corpus.surplus_cells", place=place)
            elif not files:
                reason = Note("corpus.missing", place=place)
            elif len(files) > 1:
                names = list(map(self._audio.name, files))
                reason = Note("corpus.ambiguous", place=place, names=names)
            elif at in slips:
                reason = Note("corpus.no_indicator", place=place, column=slips[at])
            else:
                artist, source = (who[at] or None, None) if has_artists else (None, who[at] or None)
                yield Item(
                    files[0],
                    self._audio.name(files[0]),
                    start=start,
                    end=end,
                    tags=tags if columns.targets else None,
                    split=splits[at] or side,
                    fold=folds[at] or fold,
                    origin=Origin(artist, source, groups[at] or None),
                    more_groups=tuple(f"{k}:{folded(v[at])}" for k, v in more.items() if v[at]),
                    columns={k: unescape_cell(cells[at].strip()) for k, cells in others.items()},
                    place=place,
                )
                continue
            yield Skipped(files[0] if len(files) == 1 else locator.expected(typed[at]), reason)

    def _count(self, tables: list[Table], header: str) -> int:
        cells = {cell for table in tables for cell in self._typed(table, header)}
        return len({found[0] for found in map(self._audio.search, cells) if found})

    @functools.cached_property
    def _found(self) -> dict[Table, list[list[str]]]:
        return {table: self._find(table) for table in self.tables}

    def _find(self, table: Table) -> list[list[str]]:
        """For each row, the files that fit it. Its label and side may tell namesakes apart."""
        roles, side = self.columns.roles, self.side(table)
        typed = self._typed(table, roles.get("path", ""))
        find = functools.cache(self._locator(table, typed).find)
        rows = zip(
            typed,
            table.text(roles.get("label")),
            read_sides(table, roles.get("split", "")),
            strict=True,
        )
        return [
            find(cell, label, conventions.side_named(own) or side) if cell.strip() else []
            for cell, label, own in rows
        ]

    @staticmethod
    def _typed(table: Table, header: str) -> list[str]:
        return list(map(unescape_cell, table.columns.get(header) or table.text(None)))

    def _locator(self, table: Table, typed: list[str]) -> Locator:
        return Locator(self._choices.audio_folder or table.path.parent, typed, self._audio)


def with_its_file(table: Table, audio: AudioFolder, choices: Choices) -> Table:
    """Give a table of segments that names no files the one that it is named after."""
    roles = choose_columns([table], choices, lambda _: 0)
    has_paths = "path" in roles.roles and not conventions.names_id(roles.roles["path"])
    if has_paths or "path" in choices.named or "start" not in roles.roles:
        return table
    files = audio.described_by(table.path)
    if len(files) > 1:
        files = [file for file in files if Path(file).parent == table.path.parent] or files
    elif not files and len(audio.names) == 1:
        files = [audio.prefix + audio.names[0]]
    if len(files) != 1:
        return table
    return replace(
        table,
        columns={"path": files * len(table.numbers)} | table.columns,
        aliases={"path": ("path", "path")} | table.aliases,
    )
