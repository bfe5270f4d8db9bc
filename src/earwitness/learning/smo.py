"""Training one-against-one support vector machines on a kernel that is already computed.

The method is sequential minimal optimisation with the second-order choice of Fan, Chen and Lin
(JMLR, 2005), so it solves LIBSVM's problem and stops by LIBSVM's rule. Within a pair, weights
are signed: from 0 to C for the lower label, from -C to 0 for the higher.
"""

from collections.abc import Sequence

import numpy as np

from earwitness.kernels.compiled import inner_kernel, kernel
from earwitness.kernels.simd import (
    LANES,
    aligned,
    broadcast,
    horizontal_max,
    load,
    maximum,
    store,
    where_greater,
)
from earwitness.learning.one_vs_one import OneVsOne
from earwitness.runtime.notes import Note
from earwitness.runtime.progress import log

SEARCH_TOLERANCE = 1e-3  # LIBSVM's default
FINAL_TOLERANCE = 1e-4

_MASKED = np.float32(1e30)
_LEAST_CURVATURE = np.float32(1e-12)
_MOST_STEPS = 10_000_000  # LIBSVM's limit
_OVERSHOOT = 1.25  # as in successive over-relaxation: it saves a sixth of the steps
_COUNTDOWN = -np.arange(LANES, dtype=np.float32)


def fit_pairs(
    gram: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    n_labels: int,
    costs: Sequence[float],
    *,
    tolerance: float = FINAL_TOLERANCE,
) -> list[OneVsOne]:
    """Train on `rows` of a square float32 kernel, once for each C in `costs`, which must rise.

    `labels` are those of `rows`, and must be in rising order. Each C starts from the solution
    for the one before. A label with no rows loses every pair.
    """
    starts = np.searchsorted(labels, np.arange(n_labels + 1))
    weights = np.zeros((len(costs), len(rows), n_labels), np.float32)
    biases = np.zeros((len(costs), n_labels, n_labels), np.float32)
    widest = np.sort(np.diff(starts))[-2:].sum()
    cache = aligned(widest * (widest + LANES))
    rising = np.array(costs, float)
    if not _fit_all(
        gram, rows.astype(np.uint32), starts, rising, tolerance, cache, weights, biases
    ):
        log.warning(Note("learning.svm_not_converged"))
    return [OneVsOne(starts, *each) for each in zip(weights, biases, strict=True)]


@kernel
def _fit_all(
    gram: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    costs: np.ndarray,
    tolerance: float,
    cache: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
) -> bool:
    converged = True
    for a in range(len(starts) - 1):
        for b in range(a + 1, len(starts) - 1):
            first, second = starts[a + 1] - starts[a], starts[b + 1] - starts[b]
            count = first + second
            padded = -(-count // LANES) * LANES
            members, diagonal = np.empty(count, np.uint32), np.zeros(padded, np.float32)
            signed, gradient = np.empty(count), np.zeros(padded, np.float32)
            known, masks = np.empty(count, np.bool_), np.full((2, padded), _MASKED)
            for t in range(count):
                members[t] = rows[starts[a] + t if t < first else starts[b] + t - first]
                diagonal[t] = gram[members[t], members[t]]
                signed[t], gradient[t], known[t] = 0.0, 1.0 if t < first else -1.0, False
            pair = (gram, members, known, cache)
            for c in range(len(costs)):
                bias = 1.0 if first else -1.0
                if first and second:
                    bias, done = _optimise(
                        pair, diagonal, first, costs[c], tolerance, signed, gradient, masks
                    )
                    converged &= done
                biases[c, a, b], biases[c, b, a] = bias, -bias
                for t in range(first):
                    weights[c, starts[a] + t, b] = signed[t]
                for t in range(second):
                    weights[c, starts[b] + t, a] = -signed[first + t]
    return converged


@inner_kernel
def _optimise(
    pair: tuple,
    diagonal: np.ndarray,
    first: int,
    cost: float,
    tolerance: float,
    signed: np.ndarray,
    gradient: np.ndarray,
    masks: np.ndarray,
) -> tuple[float, bool]:
    """Move weight between two rows at a time. Return the bias, and whether it converged.

    `gradient` is each row's sign minus its margin without the bias.
    """
    count = len(signed)
    # Masking the gradient of a row at its bound keeps branches out of the long loops.
    rise_mask, fall_mask = masks[0], masks[1]
    for t in range(count):
        top = cost if t < first else 0.0
        rise_mask[t] = _MASKED if signed[t] >= top else 0
        fall_mask[t] = _MASKED if signed[t] <= top - cost else 0
    converged, offset = False, 0.0
    i, highest = _step(gradient, 0.0, 0.0, diagonal, diagonal, rise_mask)
    for _ in range(_MOST_STEPS):
        row_i, own = _row(pair, i, len(gradient)), diagonal[i]
        # Large gradients are too coarse in float32 to close a smaller gap.
        allowed = max(tolerance, 1e-6 * abs(highest))
        j, gain = _best_partner(gradient, highest, allowed, row_i, own, diagonal, fall_mask)
        if not gain > 0:
            converged = True
            break
        row_j = _row(pair, j, len(gradient))
        top_i, bottom_j = cost if i < first else 0.0, 0.0 if j < first else -cost
        room_i, room_j = top_i - signed[i], signed[j] - bottom_j
        curvature = max(own + diagonal[j] - row_i[j] - row_i[j], _LEAST_CURVATURE)
        step = min(_OVERSHOOT * (highest - gradient[j]) / curvature, min(room_i, room_j))
        signed[i] = top_i if step == room_i else signed[i] + step
        signed[j] = bottom_j if step == room_j else signed[j] - step
        rise_mask[i], fall_mask[i] = _MASKED if step == room_i else 0, 0
        rise_mask[j], fall_mask[j] = 0, _MASKED if step == room_j else 0
        # Gradients gather around the bias. Kept around zero, they stay fine enough in float32.
        offset += highest
        i, highest = _step(gradient, highest, step, row_i, row_j, rise_mask)

    for t in range(count):
        gradient[t] += offset

    free, total, low, high = 0, 0.0, -np.inf, np.inf
    for t in range(count):
        if rise_mask[t]:
            high = min(high, gradient[t])
        elif fall_mask[t]:
            low = max(low, gradient[t])
        else:
            free, total = free + 1, total + gradient[t]
    return total / free if free else (low + high) / 2, converged


@kernel(inline="always")
def _row(pair: tuple, index: int, padded: int) -> np.ndarray:
    """One row of the pair's kernel, gathered when it is first needed. Most never are."""
    gram, members, known, cache = pair
    row = cache[index * padded : (index + 1) * padded]
    if not known[index]:
        known[index] = True
        store(row, padded - LANES, broadcast(0))
        source = gram[members[index]]
        for t in range(len(members)):
            row[t] = source[members[t]]
    return row


@kernel(inline="always")
def _step(
    gradient: np.ndarray,
    shift: float,
    step: float,
    row_i: np.ndarray,
    row_j: np.ndarray,
    rise_mask: np.ndarray,
) -> tuple[int, float]:
    """Update the gradient. Return the row that can rise with the highest one, and that value."""
    best, places, here = broadcast(-np.inf), broadcast(0), load(_COUNTDOWN, 0)
    for t in range(0, len(gradient), LANES):
        change = broadcast(shift) + broadcast(step) * (load(row_i, t) - load(row_j, t))
        store(gradient, t, load(gradient, t) - change)
        values = load(gradient, t) - load(rise_mask, t)
        best, places = maximum(values, best), where_greater(values, best, here, places)
        here = here - broadcast(LANES)
    return _first_largest(best, places)


@kernel(inline="always")
def _best_partner(
    gradient: np.ndarray,
    highest: float,
    allowed: float,
    row: np.ndarray,
    own: float,
    diagonal: np.ndarray,
    fall_mask: np.ndarray,
) -> tuple[int, float]:
    """The row whose fall would gain the most, and that gain. Gaps up to `allowed` gain nothing."""
    best, places, here = broadcast(0), broadcast(0), load(_COUNTDOWN, 0)
    for t in range(0, len(gradient), LANES):
        gaps = broadcast(highest) - load(gradient, t) - load(fall_mask, t)
        curvatures = broadcast(own) + load(diagonal, t) - broadcast(2) * load(row, t)
        gains = gaps * gaps / maximum(curvatures, broadcast(_LEAST_CURVATURE))
        # Copies of a row have no curvature, so gaps of mere rounding would win for ever.
        gains = where_greater(gaps, broadcast(allowed), gains, broadcast(0))
        best, places = maximum(gains, best), where_greater(gains, best, here, places)
        here = here - broadcast(LANES)
    return _first_largest(best, places)


@kernel(inline="always")
def _first_largest(values: np.ndarray, places: np.ndarray) -> tuple[int, float]:
    """The place and value of the largest. Places are negated, so that the first is the largest."""
    largest = horizontal_max(values)
    places = where_greater(broadcast(largest), values, broadcast(-_MASKED), places)
    return int(-horizontal_max(places)), largest
