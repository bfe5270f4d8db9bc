"""Tables as CSV, LaTeX and Markdown. In each, users' text stays text."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from earwitness.corpus.cells import csv_text
from earwitness.report.blocks import Block, Lead, Table
from earwitness.report.wording import Number
from earwitness.runtime.progress import printable

_MOST_ROWS, _MOST_BULLETS = 20, 12  # in a summary
_WIDE = 45  # characters; a longer cell wraps in LaTeX
_ENDS = {1: [""], 2: [" low", " high"], 3: ["", " low", " high"]}

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # after a line's end, they would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "–": "--",
        "²": r"\textsuperscript{2}",
        "±": r"$\pm$",
        "…": r"\ldots{}",
    }
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~$&#]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")
_MENTION = re.compile(r"(?<=[@#])(?=\w)")  # on GitHub, a backslash stops neither


def as_csv(table: Table) -> str:
    """Numbers are unrounded, shares are fractions, and each limit has a column."""
    columns = [[_values(row[at]) for row in table.rows] for at in range(len(table.header))]
    widths = [max(map(len, cells), default=1) for cells in columns]
    header = [
        name + end for name, width in zip(table.header, widths, strict=True) for end in _ENDS[width]
    ]
    rows = (
        [
            value
            for values, width in zip(row, widths, strict=True)
            for value in (*values, None, None)[:width]
        ]
        for row in zip(*columns, strict=True)
    )
    return csv_text([header, *rows])


def _values(cell: Any) -> Sequence[Any]:
    values = cell.values if isinstance(cell, Number) else [cell]
    return [None if isinstance(each, float) and math.isnan(each) else each for each in values]


def as_latex(table: Table) -> str:
    """A tabular with booktabs rules, to put inside a table environment."""

    def line(cells: Iterable[Any]) -> str:
        return " & ".join(_latex(cell) for cell in cells) + r" \\"

    numeric, columns = table.numeric, range(len(table.header))
    wide = [at for at in columns if any(len(_text(row[at])) > _WIDE for row in table.rows)]
    wrapped = rf"p{{{0.4 / max(len(wide), 1):.2f}\linewidth}}"
    alignment = "".join("r" if at in numeric else wrapped if at in wide else "l" for at in columns)
    lines = [
        f"% {_text(table.title)}",
        r"% Needs \usepackage{booktabs}, and XeLaTeX or LuaLaTeX for scripts other than Latin.",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", line(table.headings), r"\midrule", *map(line, table.rows), r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex(cell: Any) -> str:
    # A ligature is broken by a character that no cell holds, until the braces have been escaped.
    return _LIGATURE.sub("\\1\0", _text(cell)).translate(_LATEX).replace("\0", "{}")


def as_markdown(title: str, blocks: Iterable[Block]) -> str:
    parts = [f"### {title}"]
    for block in filter(None, blocks):
        match block:
            case Lead(text):
                parts.append(f"**{_sentence(text)}**")
            case str():
                parts.append(_sentence(block))
            case list():
                shown = [*block[:_MOST_BULLETS], *_rest(block, _MOST_BULLETS)]
                parts.append("\n".join(f"- {_sentence(each)}" for each in shown))
            case Table() if block.rows:
                parts += [_markdown_table(block), *_rest(block.rows, _MOST_ROWS)]
    return "\n\n".join(parts) + "\n"


def _rest(rows: Sequence[Any], most: int) -> list[str]:
    return [f"And {len(rows) - most:,} more."] if len(rows) > most else []


def _markdown_table(table: Table) -> str:
    rule = ["--:" if at in table.numeric else ":--" for at in range(len(table.header))]
    header, *rows = (
        list(map(_markdown, row)) for row in (table.headings, *table.rows[:_MOST_ROWS])
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _sentence(text: str) -> str:
    """Our sentences put commands between backticks, inside which nothing is markup."""
    parts = re.split(r"(?<!\S)(`(?:--|ew\.|earwitness )[^`]*`)(?!`)", _text(text).strip())
    return "".join(part if at % 2 else _markdown(part) for at, part in enumerate(parts))


def _markdown(cell: Any) -> str:
    return _MENTION.sub("&#8288;", _MARKDOWN.sub(r"\\\g<0>", _text(cell)))


def _text(cell: Any) -> str:
    return "" if cell is None else " ".join(printable(cell).splitlines())
