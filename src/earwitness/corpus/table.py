"""From a file's rows to a table: where its header is, and the cells of each column."""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from earwitness.corpus.cells import number_in, unescape_cell
from earwitness.corpus.conventions import ROLES, are_sides, plain, rank, side_in, usual_header
from earwitness.corpus.folder import is_audio_name
from earwitness.corpus.spreadsheet import Grid, NumberedRows, filled, readings_of
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.notes import Note
from earwitness.runtime.wording import some

_TITLE_ROWS = 50
_HEADER_ROWS = 3

Named = Mapping[str, str]  # for some roles, the column that the user chose


class NoHeader(EarwitnessError):
    """The file is no table of recordings."""


_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})")  # three digits may be thousands


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    columns: dict[str, list[str]]  # by header, each with a cell for every row
    aliases: dict[str, tuple[str, ...]]  # the plain names that each header goes by
    numbers: list[int]  # of the rows
    further: list[list[str]]  # of each row, the cells past the last column that has a header
    overlong: list[bool]  # whether some of those lie past the header's row too
    decimal_commas: bool

    def text(self, header: str | None) -> list[str]:
        """A column's cells in one Unicode form and without margins. Empty where there is none."""
        cells = self.columns.get(header or "") or [""] * len(self.numbers)
        tidy = {
            cell: unicodedata.normalize("NFC", unescape_cell(cell)).strip() for cell in set(cells)
        }
        return [tidy[cell] for cell in cells]

    def figures(self, header: str | None) -> list[str]:
        """As `text`, with decimal commas as points. Beside points, commas are none."""
        cells = self.text(header)
        # In quotation marks they occur in any table. Lists of tags would repeat themselves.
        measured = 2 * sum(map(bool, map(_DECIMAL_COMMA.fullmatch, set(cells)))) > len(cells)
        if (self.decimal_commas or measured) and not any("." in cell for cell in cells):
            return [cell.replace(",", ".") for cell in cells]
        return cells


class _Header(NamedTuple):
    score: tuple[int, ...]  # the roles that it names, then what breaks a tie
    cells: list[str]
    end: int  # how many rows lie above the first recording
    path_at: int | None = None  # the column of paths, where only its cells show that
    made_up: bool = False  # for a table that has none


class _Reading(NamedTuple):
    """One way to read a file."""

    header: _Header
    grid: Grid
    below: NumberedRows


def open_table(path: Path, named: Named, is_recording: Callable[[str], bool]) -> Table:
    """Take the delimiter, sheet and rows under which the most columns are recognised.

    is_recording: whether a cell names an audio file that exists.
    """
    readings, widest = [], [""]
    for grid in readings_of(path):
        rows = enumerate(grid.rows, start=grid.first)
        top = list(itertools.islice(rows, _TITLE_ROWS))
        cells = [row for _, row in top]
        found = []
        if not grid.by_spaces:  # which also occur inside names, so the files must bear them out
            widest = max([widest, *cells], key=_width)
            found = [*_headers(cells, named), *_stand_in(cells, path)]
        if not found and "path" not in named:
            found = [*_by_cells(cells, is_recording)]
        if found:
            header = max(found, key=lambda each: each.score)
            # A merged title or heading is not filled, since it would name several columns.
            below = filled(itertools.chain(top[header.end :], rows), grid.merges)
            readings.append(_Reading(header, grid, below))
    if not any(widest):
        raise NoHeader(f"{path} is empty. List the recordings under the header path,label.")
    if not readings:
        raise NoHeader(no_column(path, "path", named.get("path"), widest))
    best = max(readings, key=lambda reading: reading.header.score)
    sheets = [each.grid.sheet for each in readings if each.header.score[0] == best.header.score[0]]
    if len(sheets) > 1 and all(sheets):
        raise EarwitnessError(
            f"{path} lists recordings on several sheets ({some(sheets)}).\n"
            "Put them on one sheet, or save the one that you mean as CSV."
        )
    return _table(path, best)


def no_column(path: Path, role: str, chosen: str | None, header: list[str]) -> Note:
    present = [cell.strip() for cell in header if cell.strip()]
    return Note("corpus.no_column", path=path, name=chosen or role, present=present, role=role)


def _width(row: list[str]) -> int:
    return sum(map(bool, row))


def _aliases(cell: str) -> tuple[str, ...]:
    """A header of several rows also goes by the name in its last."""
    return plain(cell), plain(cell.rpartition("\0")[2])


def _roles(header: list[str], named: Named) -> set[str]:
    names = {name for cell in header if len(cell) < 200 for name in _aliases(cell)}
    usual = {role for role in ROLES if any(rank(role, name) is not None for name in names)}
    return usual | {role for role, name in named.items() if plain(name) in names}


def _headers(rows: list[list[str]], named: Named) -> Iterator[_Header]:
    places = [at for at, row in enumerate(rows) if "".join(row).strip()]
    for at, height in itertools.product(range(len(places)), range(1, _HEADER_ROWS + 1)):
        block = [rows[place] for place in places[at : at + height]]
        if len(block) < height or any(is_audio_name(cell.strip()) for row in block for cell in row):
            continue
        stacks = [list(filter(None, each)) for each in itertools.zip_longest(*block, fillvalue="")]
        # Every recording has a path, so rows that leave it out belong to the header.
        lone = [stack[0] for stack in stacks if len(stack) == 1]
        if height > 1 and (min(map(_width, block[:-1])) < 2 or "path" not in _roles(lone, named)):
            continue
        header = ["\0".join(stack) for stack in stacks]
        roles = _roles(header, named)
        if "path" in roles or {"start", "end"} <= roles:
            # Below a header of several rows, a last one may name the first column alone.
            lone_last = height > 1 and _width(block[-1]) == 1
            score = len(roles), lone_last, -height, _width(header)
            yield _Header(score, header, places[at + height - 1] + 1)


def _stand_in(rows: list[list[str]], path: Path) -> Iterator[_Header]:
    """The header of a table that has none: its first rows are recordings or segments."""
    first = [row for row in rows if any(row) and not row[0].startswith(("#", "\\"))][:2]
    shapes = ["".join(_kind(cell.strip()) for cell in row).rstrip(" ") for row in first]
    shape = max(shapes, key=len, default="")
    if shape and all("a" in each for each in shapes):
        yield _Header((len(ROLES), len(shape)), usual_header(shape), 0, made_up=True)
    elif shape in ("nn", "nnt", "nnn") and all(each.startswith("nn") for each in shapes):
        yield _Header((0, len(shape)), usual_header(shape), 0)
    elif len(shape) == 1 and side_in(path.stem):
        yield _Header((0, 0), ["path"], 0)


def _by_cells(rows: list[list[str]], is_recording: Callable[[str], bool]) -> Iterator[_Header]:
    """A table in which one column names recordings, under an unusual header or under none."""
    numbered = [(at, row) for at, row in enumerate(rows) if _width(row) > 1][:3]
    if len(numbered) < 2:
        return

    def kind(cell: str) -> str:
        plain_kind = _kind(cell).replace("a", "t")  # a bare number is as often a row's or a label's
        return "a" if plain_kind == "t" and is_recording(cell) else plain_kind

    kinds = ["".join(map(kind, row)) for _, row in numbered]
    (at, first), column = numbered[0], kinds[-1].find("a")
    if all(each.count("a") == 1 and each.find("a") == column for each in kinds[1:]):
        if "a" in kinds[0]:
            yield _Header((0, len(first)), usual_header(kinds[-1]), at, made_up=True)
        elif column < len(first):
            header = [cell or "path" * (place == column) for place, cell in enumerate(first)]
            yield _Header((0, len(first)), header, at + 1, column)


def _kind(cell: str) -> str:
    if is_audio_name(cell):
        return "a"
    return " " if not cell else "t" if math.isnan(number_in(cell.replace(",", "."))) else "n"


def _table(path: Path, reading: _Reading) -> Table:
    _, header, _, path_at, made_up = reading.header
    width = max(at for at, cell in enumerate(header, start=1) if cell.strip())
    numbers, rows, further, overlong = [], [], [], []
    for number, row in reading.below:
        text = "".join(row)
        # Audacity puts a label's frequencies in a row of their own, after a backslash.
        if row == header or not text.strip() or row[0] == "\\":
            continue
        if "\n" in text and any(map(_has_unclosed_quote, row)):
            raise EarwitnessError(
                f"{path}: a quotation mark in row {number} is not closed, so the rows below it "
                "cannot be read.\nClose it, or take it out."
            )
        numbers.append(number)
        rows.append(row if len(row) >= width else row + [""] * (width - len(row)))
        further.append([cell.strip() for cell in row[width:] if cell.strip()])
        overlong.append(bool("".join(row[len(header) :]).strip()))

    columns: dict[str, list[str]] = {}
    aliases = {}
    for at, cell in enumerate(header):
        if name := cell.replace("\0", " ").strip():
            cells = [row[at] for row in rows]
            if made_up and are_sides(cells):
                name = cell = "split"
            name = f"{name} ({at + 1})" if name in columns else name
            columns[name] = cells
            aliases[name] = ("path", plain(cell)) if at == path_at else _aliases(cell)
    return Table(path, columns, aliases, numbers, further, overlong, reading.grid.decimal_commas)


def _has_unclosed_quote(cell: str) -> bool:
    later_lines = cell.partition("\n")[2]
    pieces = re.split(r"[,;|\t\r\n]", later_lines)[:-1] if later_lines else ()
    return any(is_audio_name(piece.strip()) for piece in pieces)
