"""The search for a Gaussian SVM's C and gamma: three rounds of a 3 by 3 grid, ever finer."""

from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from earwitness.learning.base import Examples
from earwitness.learning.folds import make_folds
from earwitness.learning.one_vs_one import OneVsOne, frame_blocks, gaussian_kernel
from earwitness.learning.smo import SEARCH_TOLERANCE, fit_pairs
from earwitness.runtime.progress import progress

FOLDS = 5
FIRST_COST = 2.0**4
FIRST_GAMMA = 2.0**-12

_FACTORS = (16, 4, 2)  # between neighbours in the grid of each round

Setting = tuple[float, float]  # gamma and C: sorted thus, the first of equals wins


@dataclass(frozen=True, eq=False)
class Fold:
    """What every setting needs of one fold."""

    rows: np.ndarray  # the training frames outside it
    distances: np.ndarray  # from its own frames to those
    recordings: np.ndarray  # the recording of each of its frames, as an index into `labels`
    labels: np.ndarray  # the true label of each of its recordings


def grouped_folds(examples: Examples, seed: int) -> list[np.ndarray]:
    """The examples that each fold holds out, with groups whole."""
    folds = make_folds(examples.labels, examples.groups, FOLDS, seed)
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def paper_folds(examples: Examples) -> list[np.ndarray]:
    """ScatNet's folds: fifths of each label's recordings, counted back from the last.

    They ignore groups, and where five does not divide a count they overlap or leave gaps.
    """
    held: list[list[int]] = [[] for _ in range(FOLDS)]
    for label in range(examples.n_labels):
        own = np.unique(examples.recordings[examples.labels == label])
        size = len(own) - round(0.8 * len(own))
        for fold, recordings in enumerate(held):
            recordings.extend(own.take(np.arange(size) - (fold + 1) * size, mode="wrap"))
    return [np.flatnonzero(np.isin(examples.recordings, recordings)) for recordings in held]


def first_gamma(distances: np.ndarray) -> float:
    """The centre of the first grid: the paper's, unless the features are far from its scale."""
    typical = float(distances.mean())
    if typical == 0 or 2**5 <= typical <= 2**15:
        return FIRST_GAMMA
    return 2.0 ** round(-np.log2(2 * typical))


def search(
    distances: np.ndarray,
    labels: np.ndarray,
    n_labels: int,
    folds: list[Fold],
    *,
    gamma: float | None,
    cost: float | None,
) -> tuple[Setting, dict[Setting, float]]:
    """Return the best setting, and the error of each that was tried. A given value stays fixed."""
    errors: dict[Setting, float] = {}
    best = (gamma or first_gamma(distances), cost or FIRST_COST)
    with progress("Searching for C and gamma", len(_FACTORS) * (1 if gamma else 3)) as advance:
        for factor in _FACTORS:
            gammas = [gamma] if gamma else [best[0] * factor**power for power in (-1, 0, 1)]
            costs = [cost] if cost else [best[1] * factor**power for power in (-1, 0, 1)]
            for each in gammas:
                if new := [c for c in costs if (each, c) not in errors]:
                    found = _errors(distances, labels, n_labels, folds, each, new)
                    errors.update(zip([(each, c) for c in new], found, strict=True))
                advance(1)
            best = min(((g, c) for g in gammas for c in costs), key=errors.__getitem__)
    return best, errors


def _errors(
    distances: np.ndarray,
    labels: np.ndarray,
    n_labels: int,
    folds: list[Fold],
    gamma: float,
    costs: list[float],
) -> list[float]:
    """For each C, the share of held-out recordings that get a wrong label, averaged over folds."""
    gram = gaussian_kernel(distances, gamma)
    errors = []
    for fold in folds:
        machines = fit_pairs(
            gram, fold.rows, labels[fold.rows], n_labels, costs, tolerance=SEARCH_TOLERANCE
        )
        # Once no weight is at its bound, a higher C changes nothing.
        changed = [True, *(not one.equals(other) for one, other in pairwise(machines))]
        found = _fold_errors(fold, list(compress(machines, changed)), gamma)
        errors.append(found[np.cumsum(changed) - 1])
    # Equal errors must compare equal, in whatever order their folds were summed.
    return np.mean(errors, axis=0).round(12).tolist()


def _fold_errors(fold: Fold, machines: list[OneVsOne], gamma: float) -> np.ndarray:
    winners = np.empty((len(machines), len(fold.distances)), int)
    for block in frame_blocks(*fold.distances.shape, values=1 << 18):
        kernel = gaussian_kernel(fold.distances[block], gamma)
        winners[:, block] = [machine.votes(kernel).argmax(axis=1) for machine in machines]
    votes = np.zeros((len(machines), len(fold.labels), len(machines[0].biases)), int)
    np.add.at(votes, (np.arange(len(machines))[:, None], fold.recordings, winners), 1)
    return (votes.argmax(axis=2) != fold.labels).mean(axis=1)
