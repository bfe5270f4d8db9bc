"""The default classifier: Gaussian kernel ridge regression that tunes and calibrates itself."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from earwitness.learning.base import (
    Bags,
    Examples,
    Fitted,
    Learner,
    check_stored,
    damaged,
    stored_array,
)
from earwitness.learning.distances import row_blocks, squared_distances
from earwitness.learning.ridge_solver import ExactSolver, NystromSolver, precision
from earwitness.learning.ridge_targets import TARGETS, Targets
from earwitness.learning.ridge_tuning import Hyperparameters, search
from earwitness.runtime.cache import Arrays
from earwitness.runtime.checks import check_number
from earwitness.runtime.notes import Note

MAX_CENTRES = 20_000
_SEARCH_ROWS = 600
_SEARCH_RUN = 8  # rows of a label. Of very many labels, the search sees some well and not all badly
_BATCH_ROWS = 2048
_LARGEST_DEVIATION = 3  # so that one wild dimension cannot put a row far from all others
_CALIBRATED_VALUES = 1 << 23  # held-out rows times columns


@dataclass(frozen=True, kw_only=True)
class RidgeLearner(Learner):
    """Up to `max_centres` rows the fit is exact; past that it takes the low-rank Nyström form."""

    name = "ridge"
    max_centres: int = 4096

    tasks: ClassVar[tuple[str, ...]] = tuple(TARGETS)
    pooled: ClassVar[bool] = True
    follows_majority: ClassVar[bool] = False  # every label weighs the same
    version: ClassVar[int] = 7

    def __post_init__(self) -> None:
        check_number("max_centres", self.max_centres, 2, MAX_CENTRES, whole=True)

    def fit(self, examples: Examples) -> Fitted:
        rng, kind = np.random.default_rng(self.seed), TARGETS[examples.task]
        examples = replace(examples, groups=kind.held_out_groups(examples))
        targets, rows = kind(examples), _rows(examples.bags)
        searched = stratified_sample(examples.labels, _SEARCH_ROWS, _SEARCH_RUN, rng)
        chosen = stratified_sample(examples.labels, self.max_centres, 1, rng)
        arrays = standardisation(rows[chosen])
        # Model files call the weight of each dimension its stretch.
        tuned, arrays["stretch"], settings = _tune(examples.take(searched), arrays)
        arrays["centres"] = _mapped(rows[chosen], arrays)

        notes: tuple[str, ...] = ()
        if len(chosen) == len(examples):
            dtype = precision(len(rows), tuned.ridge / targets.weights.max(), tuned.gammas.sum())
            exact = _fit_exactly(targets, _kernel(arrays["centres"].astype(dtype)), tuned.ridge)
            scored = _not_too_many(targets.scored(), targets, rng)
            coefficients, held_out = exact.coefficients, exact.held_out[scored]
        else:
            coefficients, held_out, scored = _fit_low_rank(targets, rows, arrays, tuned.ridge, rng)
            notes = (Note("learning.low_rank", rows=len(examples)),)

        with _one_thread():
            outputs, details = targets.outputs(coefficients, held_out, scored)
        return Fitted(arrays | outputs, {"task": examples.task} | settings | details, notes)

    def scores(self, fitted: Fitted, bags: Bags) -> np.ndarray:
        """`(bags, n_labels)`: the probabilities of labels or of tags, or the predicted numbers."""
        arrays, rows = _checked_arrays(fitted), _rows(bags)
        check_stored("centres", rows.shape[1] == arrays["centres"].shape[1])
        link = TARGETS[fitted.details.get("task", "multiclass")].link
        return link(_products(rows, np.arange(len(rows)), arrays) + arrays["offsets"], arrays)


def _one_thread() -> threadpool_limits:
    """An optimiser makes many tiny calls. On a busy machine, threads slow those thirty times."""
    return threadpool_limits(1, "blas")


def _fit_exactly(targets: Targets, kernel: np.ndarray, ridge: float) -> ExactSolver:
    encoded = targets.encoded(np.arange(len(kernel)))
    return ExactSolver(kernel, encoded, ridge / targets.weights, targets.groups)


def _held_out_loss(
    targets: Targets, kernel: np.ndarray, ridge: float
) -> tuple[float, np.ndarray, float]:
    """The held-out loss, and its gradient by the kernel and the log ridge."""
    dtype = precision(len(kernel), ridge / targets.weights.max(), 1)
    solver, scored = (
        _fit_exactly(targets, kernel.astype(dtype, copy=False), ridge),
        targets.scored(),
    )
    calibration = targets.calibrate(solver.held_out[scored], scored)
    gradient = np.zeros_like(solver.held_out)
    gradient[scored] = calibration.gradient
    by_kernel = solver.backward(gradient)
    return calibration.loss, by_kernel, by_kernel.diagonal() @ (ridge / targets.weights)


def _fit_low_rank(
    targets: Targets, rows: np.ndarray, arrays: Arrays, ridge: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coefficients, and the scores and indices of rows from a fifth of the groups.

    Those groups are scored first, and only then learned from as well.
    """
    solver = NystromSolver(_kernel(arrays["centres"].astype(np.float64)), targets.n_columns, ridge)
    names = np.unique(targets.groups)
    aside = np.isin(targets.groups, rng.permutation(names)[: max(1, len(names) // 5)])

    def learn(indices: np.ndarray) -> np.ndarray:
        for batch, kernel in _kernel_batches(rows, indices, arrays):
            columns, mean = targets.uncentred(batch)
            solver.add(kernel, columns, targets.weights[batch], mean)
        return solver.solve()

    scored = _not_too_many(targets.scored(aside), targets, rng)
    held_out = _products(rows, scored, arrays | {"coefficients": learn(np.flatnonzero(~aside))})
    return learn(np.flatnonzero(aside)), held_out, scored


def _not_too_many(scored: np.ndarray, targets: Targets, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(scored)[: _CALIBRATED_VALUES // targets.n_columns])


def _tune(examples: Examples, arrays: Arrays) -> tuple[Hyperparameters, np.ndarray, dict[str, Any]]:
    """The best hyperparameters for these rows, each dimension's weight, and both as details."""
    rows = _standardised(_rows(examples.bags), arrays)
    sets = np.zeros_like(examples.blocks) if examples.sets is None else examples.sets
    numbered = [np.unique(each, return_inverse=True)[1] for each in (sets, examples.blocks)]
    (sets, _), blocks = np.unique(numbered, axis=1, return_inverse=True)
    blocks = blocks.ravel()
    # The mean distance before clipping. The one after it can be tiny, and would then magnify the
    # rare rows that move in a block where the others stand still.
    typical = 2 * np.maximum(np.bincount(blocks, arrays["scale"] > 0), 1)
    distances = np.empty((len(sets), len(rows), len(rows)), np.float32)
    for block, distance in enumerate(distances):
        # In float64, as a narrow kernel would magnify float32's cancellation.
        distance[:] = squared_distances(rows[:, blocks == block] / np.sqrt(typical[block]))
    loss = functools.partial(_held_out_loss, TARGETS[examples.task](examples))
    with _one_thread():
        tuned = search(loss, distances, sets)
    weights = tuned.gammas / tuned.gammas.sum()
    details = {
        "gamma": float(tuned.gammas.sum()),
        "ridge": tuned.ridge,
        "block_weights": weights.tolist(),
        "set_weights": np.bincount(sets, weights).tolist(),
    }
    return tuned, np.sqrt(tuned.gammas / typical).astype(np.float32)[blocks], details


@functools.lru_cache(maxsize=1)
def _checked_arrays(fitted: Fitted) -> Arrays:
    """As float64. In float32, a row's scores would depend slightly on the others in its batch."""
    n_centres, n_dims = stored_array(fitted.arrays, "centres", np.float32, None, None).shape
    n_labels = stored_array(fitted.arrays, "coefficients", np.float64, n_centres, None).shape[1]
    stored_array(fitted.arrays, "offsets", np.float64, n_labels)
    check_stored("offsets", n_labels > 0)
    task = fitted.details.get("task", "multiclass")
    if task not in RidgeLearner.tasks:
        raise damaged(None, f"its task {task!r} is unknown")
    if task == "multilabel":
        stored_array(fitted.arrays, "thresholds", np.float64, n_labels)
    if task == "regression":
        stored_array(fitted.arrays, "bin_values", np.float64, n_labels - 1)
    for name in ("mean", "scale", "stretch"):
        stored_array(fitted.arrays, name, np.float32, n_dims)
    return {name: array.astype(np.float64, copy=False) for name, array in fitted.arrays.items()}


def _rows(bags: Bags) -> np.ndarray:
    return np.asarray(bags, np.float32)[:, 0]


def stratified_sample(
    labels: np.ndarray, size: int, run: int, rng: np.random.Generator
) -> np.ndarray:
    """Random rows. The labels take turns to give a `run` of them, so that rare ones are there."""
    labels = rng.permutation(labels.max() + 1)[labels]
    order = np.lexsort((rng.random(len(labels)), labels))
    turns = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(turns // run, kind="stable")][:size])


def standardisation(rows: np.ndarray) -> Arrays:
    mean = rows.mean(axis=0, dtype=np.float64)
    squares = sum(np.square(rows[block] - mean).sum(axis=0) for block in row_blocks(*rows.shape))
    deviation = np.sqrt(squares / len(rows))
    varies = deviation > 1e-6 * np.abs(mean) + 1e-30  # by more than rounding
    scale = np.divide(1, deviation, out=np.zeros_like(mean), where=varies)
    return {"mean": mean.astype(np.float32), "scale": scale.astype(np.float32)}


def _standardised(rows: np.ndarray, arrays: Arrays) -> np.ndarray:
    deviations = rows - arrays["mean"]
    deviations *= arrays["scale"]
    return np.clip(deviations, -_LARGEST_DEVIATION, _LARGEST_DEVIATION, out=deviations)


def _mapped(rows: np.ndarray, arrays: Arrays) -> np.ndarray:
    mapped = _standardised(rows, arrays)
    mapped *= arrays["stretch"]
    return mapped


def _kernel(rows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    distances = squared_distances(rows, others)
    return np.exp(np.negative(distances, out=distances), out=distances)


def _products(rows: np.ndarray, indices: np.ndarray, arrays: Arrays) -> np.ndarray:
    """The kernel from these rows to the centres, times the coefficients."""
    coefficients = arrays["coefficients"]
    parts = [kernel @ coefficients for _, kernel in _kernel_batches(rows, indices, arrays)]
    return np.concatenate([coefficients[:0], *parts])


def _kernel_batches(
    rows: np.ndarray, indices: np.ndarray, arrays: Arrays
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some indices at a time, with the kernel from their rows to the centres."""
    for start in range(0, len(indices), _BATCH_ROWS):
        batch = indices[start : start + _BATCH_ROWS]
        yield batch, _kernel(_mapped(rows[batch], arrays), arrays["centres"])
