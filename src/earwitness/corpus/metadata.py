"""Which of a table's other columns could be confounds, such as a site, or could be the label."""

from collections.abc import Sequence

import numpy as np

from earwitness.corpus.columns import holds_decimals
from earwitness.corpus.conventions import PREVIOUS_LABEL, names_circumstance
from earwitness.corpus.item import Item
from earwitness.runtime.notes import Note

_MOST_VALUES = 30
_LEAST_MEAN_SIZE = 4  # recordings a value; with fewer, the column is more like a serial number


def metadata_columns(items: Sequence[Item]) -> dict[str, np.ndarray]:
    """By header, each item's value as text. An empty cell is "", which is not counted as a value.

    >>> cells = [{"site": "ab"[n % 2], "classID": str(n // 4), "take": str(n)} for n in range(8)]
    >>> list(metadata_columns([Item("", "", f"is {c['classID']}", columns=c) for c in cells]))
    ['site']
    """
    targets = [(item.label, item.tags, item.value) for item in items]
    found = {}
    for name in dict.fromkeys(name for item in items for name in item.columns):
        cells = [item.columns.get(name, "").strip() for item in items]
        filled = [(cell, target) for cell, target in zip(cells, targets, strict=True) if cell]
        values, labels = {cell for cell, _ in filled}, {target for _, target in filled}
        few = 2 <= len(values) <= min(_MOST_VALUES, len(filled) / _LEAST_MEAN_SIZE)
        # A column that matches the labels one to one is a code for them, unless it tells how the
        # sound was recorded. Then it is the worst confound of all.
        renames = len(set(filled)) == len(values) == len(labels)
        if few and name != PREVIOUS_LABEL and (not renames or names_circumstance(name)):
            found[name] = np.array(cells)
    return found


def label_offers(items: Sequence[Item]) -> str:
    """A line for each column of numbers or of values that recur, with the option that takes it."""
    lines = []
    for name in dict.fromkeys(name for item in items for name in item.columns):
        cells = [cell for item in items if (cell := item.columns.get(name))]
        values = list(dict.fromkeys(cells))
        if holds_decimals(values):
            lines.append(Note("corpus.offer_numbers", name=name, values=values))
        elif 1 < len(values) < len(cells):
            lines.append(Note("corpus.offer_labels", name=name, values=values))
    return "".join(lines[:_MOST_VALUES])
