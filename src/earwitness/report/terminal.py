"""Results in the terminal. Text is never read as markup, and control characters are spelled out."""

from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from earwitness.runtime.errors import Skipped
from earwitness.runtime.progress import printable
from earwitness.runtime.wording import counted

_MOST_LISTED = 10


def say(text: str = "", style: str = "") -> None:
    """Print a paragraph."""
    console = _console()
    console.print(Text(printable(text), style=style), soft_wrap=not console.is_terminal)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, right: Collection[int] = ()
) -> None:
    """Print a table. `right` holds the indices of the columns of numbers."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        grid.add_column(
            _cell(header), justify="right" if index in right else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*map(_cell, row))
    _console().print(grid)


def bullets(lines: Sequence[str], *, style: str = "") -> None:
    """Print the first few of a list, and how many more there are."""
    cut = len(lines) > _MOST_LISTED + 1
    for line in lines[:_MOST_LISTED] if cut else lines:
        say(f"- {line}", style)
    if cut:
        say(f"- and {len(lines) - _MOST_LISTED:,} more, which --json lists", style)


def show_layout(layout: Sequence[str]) -> None:
    """The first lines of a command's output: what was taken as label, group and split."""
    if layout:
        say("".join(f"{line}\n" for line in layout))


def show_skipped(skipped: Sequence[Skipped]) -> None:
    if skipped:
        say(f"\nSkipped {counted(len(skipped), 'file')}:", "yellow")
        bullets([f"{each.path}: {each.reason}" for each in skipped])


def _cell(value: object) -> Text:
    return Text(printable(value).replace("\n", "\\n"))


def _console() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a pipe has no edge, and a folded path cannot be searched for
    return console
