"""Stratified folds that keep groups whole and labels steady, and the one cross-validation loop.

Where groups are few and each is mostly one label, holding a group out makes its label rare in
training. A classifier that leans toward frequent labels then scores under chance on labels that
say nothing, and one that leans toward rare labels far over it. With the same mix in every fold,
any such leaning is the same too, and gains nothing (as in the Korem lab's RebalancedCV).
"""

from collections.abc import Callable, Mapping

import numpy as np

from earwitness.runtime.parallel import parallel_map
from earwitness.runtime.progress import progress

# The bias that is let pass. Any classifier may follow a fold's departure from the usual mix, and
# some may always answer with the commonest.
_DEPARTURE_POWER, _DEPARTURE_BIAS = 2, 0.02
_MAJORITY_BIAS = 0.035
_NEARLY = 0.97
_MOST_TRIED = 15  # folds


TRAIN_ONLY = -1  # as a fold: a row that is never held out, such as the training side of a split
UNUSED = -2  # as a fold: a row that takes no part


def make_folds(labels: np.ndarray, groups: np.ndarray, n_folds: int, seed: int = 0) -> np.ndarray:
    """Return each row's fold, from 0. There are fewer folds where there are fewer groups.

    Groups are dealt out, the large ones first, each to the fold that so far holds the smallest
    share of its labels. For random folds, give every row a group of its own. Tags are given as
    truth values, `(rows, tags)`.

    >>> make_folds(np.array([0, 0, 1, 1]), np.arange(4), 2).reshape(2, 2).sum(axis=1)
    array([1, 1])
    """
    rng = np.random.default_rng(seed)
    groups = np.unique(groups, return_inverse=True)[1]
    sizes, owners = np.bincount(groups), groups
    if labels.ndim == 2:  # having none is a tag too
        rows, labels = np.nonzero(np.column_stack([labels, ~labels.any(axis=1)]))
        owners = groups[rows]
    labels = np.unique(labels, return_inverse=True)[1]
    members = np.split(labels[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum()[:-1])
    weights = 1 / np.bincount(labels) ** 2

    counts = np.zeros((len(weights), min(n_folds, len(sizes))), int)
    fold_sizes = np.zeros(counts.shape[1], int)
    fold_of_group = np.empty(len(sizes), int)
    # Blurring the sizes lets each seed give other folds, even where no two groups are alike.
    for group in np.argsort(-sizes * rng.uniform(1, 2, len(sizes))):
        own = members[group]
        crowding = weights[own] @ counts[own]
        fold = np.lexsort((rng.random(len(fold_sizes)), fold_sizes, crowding))[0]
        np.add.at(counts[:, fold], own, 1)
        fold_sizes[fold] += sizes[group]
        fold_of_group[group] = fold
    return fold_of_group[groups]


def steady_folds(
    labels: np.ndarray, groups: np.ndarray, n_folds: int, seed: int, *, follows_majority: bool
) -> np.ndarray:
    """As `make_folds`, but fewer folds where those would train on as much once they are evened.

    >>> sites = np.arange(4).repeat(10)
    >>> int(steady_folds(sites % 2, sites, 4, seed=0, follows_majority=False).max()) + 1
    2
    """
    asked = make_folds(labels, groups, n_folds, seed)
    if not _is_biased(_fold_counts(labels, asked), follows_majority):
        return asked
    wanted = _training_counts(_fold_counts(labels, asked)).min(axis=0)
    for fewer in range(2, min(asked.max(), _MOST_TRIED) + 1):
        folds = make_folds(labels, groups, fewer, seed)
        sizes = _training_counts(_fold_counts(labels, folds)).min(axis=0)
        if sizes[wanted > 0].all() and sizes.sum() >= _NEARLY * wanted.sum():
            return folds
    return asked


def withheld_rows(
    labels: np.ndarray, groups: np.ndarray, folds: np.ndarray, seed: int, *, follows_majority: bool
) -> dict[int, np.ndarray]:
    """For each fold, the rows that its training side goes without. Empty where none need to.

    Each label is cut to the size that it has on its smallest training side. Whole groups go first,
    since the number of a label's groups tips a classifier too.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    counts = _fold_counts(labels, folds)
    if not _is_biased(counts, follows_majority):
        return {}
    training = _training_counts(counts)
    _, cell, sizes = np.unique([labels, groups], axis=1, return_inverse=True, return_counts=True)
    rng, cell = np.random.default_rng(seed), cell.ravel()
    withheld = {}
    for fold, surplus in enumerate(training - training.min(axis=0)):
        ranks = -sizes * rng.uniform(1, 2, len(sizes))
        order = np.lexsort((rng.random(len(labels)), ranks[cell], labels))
        order = order[folds[order] != fold]
        turns = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        withheld[fold] = np.sort(order[turns < surplus[labels[order]]])
    return withheld


def _fold_counts(labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """`(folds, labels)`: how many rows each fold tests."""
    labels = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((folds.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (folds, labels), 1)
    return counts


def _training_counts(counts: np.ndarray) -> np.ndarray:
    return counts.sum(axis=0) - counts


def _is_biased(counts: np.ndarray, follows_majority: bool) -> bool:
    """Whether a classifier that knows only the training counts would score far from chance."""
    counts = counts[:, np.count_nonzero(counts, axis=0) > 1]  # no other label can be scored
    if counts.shape[1] < 2:
        return False
    training, tested = _training_counts(counts), counts / counts.sum(axis=0)

    def bias(preferences: np.ndarray) -> float:
        answers = preferences / preferences.sum(axis=1, keepdims=True)
        return abs(float((tested * answers).sum()) - 1) / counts.shape[1]

    if bias((1 - tested) ** _DEPARTURE_POWER) > _DEPARTURE_BIAS:
        return True
    commonest = training == training.max(axis=1, keepdims=True)
    return follows_majority and bias(commonest) > _MAJORITY_BIAS


def training_rows(
    folds: np.ndarray, fold: int, withheld: Mapping[int, np.ndarray] | None = None
) -> np.ndarray:
    others = np.flatnonzero((folds != fold) & (folds != UNUSED))
    return np.setdiff1d(others, (withheld or {}).get(fold, ()))


def cross_validate[Kept](
    fit_and_test: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, Kept]],
    folds: np.ndarray,
    *,
    withheld: Mapping[int, np.ndarray] | None = None,
    description: str | None = None,
    parallel: bool = False,
) -> tuple[np.ndarray, list[Kept]]:
    """Hold out each fold in turn.

    `fit_and_test(train, test)` takes row indices. It returns an output for each test row, and
    anything to keep of the fold, such as its model. The result is every row's held-out output
    (zeros for rows in no fold), and what was kept of each fold. `withheld` has, for some folds,
    rows that are not trained on either.
    """
    sides = [
        (training_rows(folds, fold, withheld), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[folds >= 0])
    ]
    outputs, kept = np.zeros(0), list[Kept]()
    with progress(description, len(sides)) as advance:
        done = (parallel_map if parallel else map)(lambda side: fit_and_test(*side), sides)
        for (output, keep), (_, test) in zip(done, sides, strict=True):
            if not kept:
                outputs = np.zeros((len(folds), *output.shape[1:]), output.dtype)
            outputs[test] = output
            kept.append(keep)
            advance(1)
    return outputs, kept
