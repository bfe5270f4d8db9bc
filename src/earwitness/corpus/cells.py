"""Text in cells: kept from running as a formula, read back unchanged, and read as values."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence

# Apostrophes that are already there count too, or reading could not tell ours from the user's.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")

_LIST = re.compile(r"\[(.*)\]|\{(.*)\}", re.DOTALL)
_QUOTED = re.compile(r"'[^']+'\s*[,;|]\s*'")
_ENTRY = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,;|]+))""")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_INDICATORS = {"1": True, "true": True, "0": False, "false": False, "": False}
_CLOCK = re.compile(r"(\d+:){1,2}\d+([.,]\d*)?")
_TIME = re.compile(r"(.*\d)\s*(ms|s|secs?|seconds)")


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    >>> escape_cell("=1+1"), escape_cell("'80s")
    ("'=1+1", "'80s")
    """
    return f"'{text}" if _FORMULA.match(text) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """A table in which no text becomes a formula. The mark tells Excel that it is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return "\ufeff" + text.getvalue()


def unescape_cell(cell: str) -> str:
    """Undo `escape_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def labels_in(cell: str, others: Container[str]) -> list[str]:
    """The labels in a cell, given the table's `others` in case-folded form.

    Semicolons, bars, line breaks and bracketed lists always part labels. Commas and slashes also
    occur inside names, so they do only where a part is a label of its own elsewhere.

    >>> labels_in("rock, pop", {"rock"}), labels_in("Folk, World, & Country", {"rock"})
    (['rock', 'pop'], ['Folk, World, & Country'])
    """
    if listed := _LIST.fullmatch(cell):
        parts = _parts(listed[1] or listed[2] or "", r"[,;|]")
        return parts if len(parts) > 1 else [cell]
    if len(parts := _parts(cell, r"[;|\r\n]")) > 1:
        return parts
    for separators, enough in ((",", any), (r"[,/+&]", all)):
        parts = _parts(cell, separators)
        if len(parts) > 1 and enough(part.casefold() in others for part in parts):
            return parts
    return [cell]


def protect_label(label: str, others: Container[str]) -> str:
    """Mark a label that would be read as several or as a number, as spreadsheets mark text."""
    bare = label.lstrip("'")
    return f"'{label}" if len(labels_in(bare, others)) > 1 or is_decimal(bare) else label


def read_labels(cell: str, others: Container[str]) -> list[str]:
    """As `labels_in`, but undoing `protect_label`."""
    if cell.startswith("'") and not _QUOTED.match(cell) and protect_label(cell, others) != cell:
        return [cell[1:]]
    return labels_in(cell, others)


def tags_in(cell: str, separators: str) -> list[str]:
    """The tags in a cell that is known to hold a list.

    >>> tags_in("['Speech, male', 'Dog']", ","), tags_in("a, b", ","), tags_in("[]", ",")
    (['Speech, male', 'Dog'], ['a', 'b'], [])
    """
    if listed := _LIST.fullmatch(cell):
        entries = _ENTRY.findall(listed[1] or listed[2] or "")
        return [tag for entry in entries if (tag := "".join(entry).strip())]
    return _parts(cell, separators)


def number_in(cell: str) -> float:
    """NaN where the cell holds no finite number."""
    cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    number = float(cell) if _NUMBER.fullmatch(cell) else math.nan
    return number if math.isfinite(number) else math.nan


def indicator_in(cell: str) -> bool | None:
    """Whether a cell of 0 or 1 marks its tag. None where it is neither."""
    word = cell.strip().lower()
    return _INDICATORS.get(word, _INDICATORS.get(f"{number_in(word):g}"))


def presence_in(cell: str) -> float:
    """How surely a label is present, from a number or truth value. An empty cell denies nothing."""
    mark = indicator_in(cell or "1")
    return number_in(cell) if mark is None else float(mark)


def is_decimal(cell: str) -> bool:
    return number_in(cell) % 1 > 0


def seconds_in(cell: str, unit: float = 1.0) -> float:
    """A number of units, or a time on a clock. NaN where it is neither.

    >>> seconds_in("1500", unit=0.001), seconds_in("1:02:03.5")
    (1.5, 3723.5)
    """
    if _CLOCK.fullmatch(cell):
        parts = cell.replace(",", ".").split(":")
        return sum(float(part) * 60**at for at, part in enumerate(reversed(parts)))
    if found := _TIME.fullmatch(cell):
        cell, unit = found[1], 0.001 if found[2] == "ms" else 1.0
    return round(number_in(cell) * unit, 9)


def _parts(text: str, separators: str) -> list[str]:
    return [part for piece in re.split(separators, text) if (part := piece.strip(" \t'\""))]
