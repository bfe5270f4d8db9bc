"""From the cells of a table's label columns to the labels, tags or number of each row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from earwitness.corpus import conventions
from earwitness.corpus.cells import indicator_in, presence_in, read_labels, tags_in
from earwitness.corpus.columns import Columns, holds_decimals
from earwitness.corpus.table import Table

Targets = list[tuple[str, ...]]


def read_targets(
    tables: Sequence[Table], columns: Columns, task: str | None
) -> tuple[Targets, str | None]:
    """What each row of the tables gives, and the task where the user or the cells show it."""
    if columns.indicators:
        targets = [tags for table in tables for tags in _indicated(table, columns)]
        return targets, task or "multilabel"
    if presence := columns.roles.get("presence"):
        cells = [cell for table in tables for cell in table.figures(presence)]
        pairs = zip(_labelled(tables, columns, task)[0], cells, strict=True)
        targets = [tags if presence_in(cell) >= 0.5 else () for tags, cell in pairs]
        return targets, task or "multilabel"
    return _labelled(tables, columns, task)


def _labelled(
    tables: Sequence[Table], columns: Columns, task: str | None
) -> tuple[Targets, str | None]:
    header = columns.roles.get("label", "")
    plural = conventions.is_plural(header)
    figures = [cell for table in tables for cell in table.figures(header)]
    cells = [cell for table in tables for cell in table.text(header)]
    if task == "regression" or (not task and holds_decimals(cells if plural else figures)):
        return [(cell,) if cell else () for cell in figures], "regression"

    distinct = set(cells)
    known = {cell.casefold() for cell in distinct}
    if plural:  # then a tag need not stand alone anywhere to be known as one
        parts = Counter(tag.casefold() for cell in distinct for tag in tags_in(cell, ","))
        known |= {tag for tag, count in parts.items() if count > 1}
    read = {cell: tuple(filter(None, read_labels(cell, known))) for cell in distinct}
    further = [each for table in tables for each in _further(table, columns)]
    several = sum(
        len(read[cell]) + len(more) > 1 for cell, more in zip(cells, further, strict=True)
    )
    listed = header and all(re.match(r"""\[(\]|['"].*['"]\])$|$""", cell) for cell in distinct)
    shown = conventions.names_tags(header) or conventions.is_common(several, len(cells))
    if task == "multilabel" or (not task and any(distinct) and (shown or listed)):
        # Where a table parts its tags by semicolons, a comma belongs to a tag's name.
        marks = r"[;|\r\n]"
        marks = marks if any(re.search(marks, cell) for cell in distinct) else ","
        task, read = "multilabel", {cell: tuple(tags_in(cell, marks)) for cell in distinct}
    return [(*read[cell], *more) for cell, more in zip(cells, further, strict=True)], task or None


def runs_on(table: Table, columns: Columns) -> bool:
    """Whether the labels stand last, so that cells past the header hold more of them."""
    return columns.roles.get("label") == list(table.columns)[-1]


def _further(table: Table, columns: Columns) -> list[list[str]]:
    if columns.more_labels:
        rows = zip(*map(table.text, columns.more_labels), strict=True)
        return [list(filter(None, row)) for row in rows]
    if not runs_on(table, columns):
        return [[]] * len(table.numbers)
    plural = conventions.is_plural(columns.roles["label"])
    pairs = zip(table.further, table.overlong, strict=True)
    return [cells if plural or overlong else [] for cells, overlong in pairs]


def _indicated(table: Table, columns: Columns) -> Targets:
    rows: list[list[str]] = [[] for _ in table.numbers]
    for at, tag in marked_cells(table, columns, True):
        rows[at].append(tag)
    return list(map(tuple, rows))


def marked_cells(table: Table, columns: Columns, mark: bool | None) -> Iterator[tuple[int, str]]:
    """The row and tag of each cell whose `indicator_in` is `mark`."""
    for tag in columns.indicators:
        cells = table.columns.get(tag, ())
        if marked := {cell for cell in set(cells) if indicator_in(cell) is mark}:
            yield from ((at, tag) for at, cell in enumerate(cells) if cell in marked)
