"""Which of a table's other columns could be confounds: those with few values, such as a site."""

import re
from collections.abc import Sequence

import numpy as np

from earwitness.corpus.item import Item

_MOST_VALUES = 30
_LEAST_MEAN_SIZE = 4  # recordings a value; with fewer, the column is more like a serial number
# A column that matches the labels one to one is a code for them, unless its header says that it
# tells how or from whom the sound was recorded. Then it is the worst confound of all.
_CIRCUMSTANCE = re.compile(
    r"site|location|place|room|city|country|station|hospital|device|recorder|microphone|sensor"
    r"|channel|session|batch|year|season|source|dataset|corpus|gender|accent|language|codec|format"
    r"|(?<![a-z])(mic|lab|sex|age|day|date|phone)(?![a-z])"
)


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
        renames = len(set(filled)) == len(values) == len(labels)
        if few and (not renames or _CIRCUMSTANCE.search(name.lower())):
            found[name] = np.array(cells)
    return found
