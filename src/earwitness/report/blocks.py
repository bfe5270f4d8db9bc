"""The parts that pages, the terminal and exports share: tables, and the blocks of a summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from earwitness.report.wording import Number
from earwitness.runtime.errors import Skipped
from earwitness.runtime.wording import counted


@dataclass(frozen=True)
class Table:
    """A cell is text, an integer, a `Number` or None."""

    name: str  # of its files
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    for_print: bool = True  # a list of recordings is too long for LaTeX
    users_header: bool = False  # then its case stays

    @property
    def numeric(self) -> list[int]:
        """The columns that align to the right."""
        columns = enumerate(zip(*self.rows, strict=True))
        return [at for at, cells in columns if any(isinstance(c, Number | int) for c in cells)]

    @property
    def headings(self) -> list[str]:
        return [each if self.users_header else each[:1].upper() + each[1:] for each in self.header]


@dataclass(frozen=True)
class Lead:
    """A paragraph that states an answer."""

    text: str


type Block = Lead | str | list[str] | Table | None  # a list has bullets; what is empty is left out


def skipped_files(skipped: Sequence[Skipped]) -> Block:
    return f"Skipped {counted(len(skipped), 'file')}." if skipped else None
