"""Error analysis: the tested recordings in sets, each with its most confident error first."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from earwitness.corpus.item import Item
from earwitness.evaluation.metrics import ScoredItems


class Case(NamedTuple):
    item: Item
    predicted: Any  # None where the model failed
    size: float  # the score of the predicted label or of the tag, or the error of a number


def confusion_cells(scored: ScoredItems) -> dict[tuple[str, str | None], list[Case]]:
    """By true and predicted label. Correct predictions begin with the most confident too."""
    sizes = scored.confidence()
    if np.isnan(sizes).any():  # logits
        sizes = np.fmax.reduce(scored.scores.values, axis=1)
    sizes = np.where(scored.scores.answered, sizes, np.nan)
    cells = defaultdict(list)
    for at in np.argsort(-sizes, kind="stable").tolist():
        item, predicted = scored.items[at], scored.predicted[at]
        cells[item.target, predicted].append(Case(item, predicted, float(sizes[at])))
    return dict(cells)


def tag_errors(scored: ScoredItems) -> dict[tuple[str, bool], list[Case]]:
    """By tag and its truth: false negatives from the lowest score up, and false positives down."""
    wrong, found = scored.targets != scored.task.targets(scored.predicted), {}
    for column, tag in enumerate(scored.task.labels):
        scores = scored.answers[:, column]
        for truth in (True, False):
            rows = np.flatnonzero(wrong[:, column] & (scored.targets[:, column] == truth))
            if len(rows):
                order = rows[np.argsort(scores[rows] * (1 if truth else -1), kind="stable")]
                found[tag, truth] = _cases(scored, order, scores)
    return found


def largest_errors(scored: ScoredItems) -> list[Case]:
    """For numbers: every recording, by the size of its error. Failures come last."""
    errors = (scored.answers - scored.targets)[:, 0]
    return _cases(scored, np.argsort(-np.abs(errors), kind="stable"), errors)


def _cases(scored: ScoredItems, rows: np.ndarray, sizes: np.ndarray) -> list[Case]:
    return [Case(scored.items[at], scored.predicted[at], float(sizes[at])) for at in rows.tolist()]
