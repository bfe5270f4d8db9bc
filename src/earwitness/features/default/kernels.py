"""The inner loops of the default features, where NumPy would make many passes or needless sums."""

import numpy as np

from earwitness.kernels.compiled import kernel
from earwitness.kernels.simd import broadcaster, loader, store

MOST_SHIFTS = 64

_load, _broadcast = loader(MOST_SHIFTS), broadcaster(MOST_SHIFTS)


@kernel
def pooled_power(
    magnitudes: np.ndarray, weights: np.ndarray, offset: float, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pool the weighted squares of `(frames, bins)` in two ways, both with the frames last.

    One is the mean of every three bins. The other is the product, over every `step` frames, of
    the square roots of the squares plus `offset`, each at least 1. Roots keep it within float32.
    """
    frames, bins = magnitudes.shape
    thirds = np.empty((frames, bins // 3), np.float32)
    products = np.ones((frames // step + 1, bins), np.float32)
    power, added = np.empty(bins, np.float32), np.float32(offset)
    for t in range(frames):
        slow = t // step
        for k in range(bins):
            power[k] = magnitudes[t, k] * magnitudes[t, k] * weights[k]
            products[slow, k] *= np.sqrt(max(power[k] + added, np.float32(1)))
        for k in range(bins // 3):
            low, middle, high = np.uintp(3 * k), np.uintp(3 * k + 1), np.uintp(3 * k + 2)
            thirds[t, k] = (power[low] + power[middle] + power[high]) / np.float32(3)
    return thirds.T, products[:-1].T


@kernel
def less_local_mean(rows: np.ndarray, reach: int) -> np.ndarray:
    """Each row, less the mean of the rows up to `reach` away."""
    found = np.zeros_like(rows)
    for row in range(len(rows)):
        first, stop = max(row - reach, 0), min(row + reach + 1, len(rows))
        for near in range(first, stop):
            for t in range(rows.shape[1]):
                found[row, t] += rows[np.uintp(near), t]
        share = np.float32(1 / (stop - first))
        for t in range(rows.shape[1]):
            found[row, t] = rows[row, t] - share * found[row, t]
    return found


@kernel
def shifted_products(rows: np.ndarray, starts: np.ndarray, lowest: int, lag: int) -> np.ndarray:
    """Sums of `rows[k, t] * rows[k + shift, t + lag]`, for `MOST_SHIFTS` shifts from `lowest` on.

    A sum runs over all t, and over the k from one of `starts` to the next.
    """
    count, below = len(rows), max(-lowest, 0)
    sums = np.zeros((len(starts), MOST_SHIFTS), np.float32)
    later = np.zeros(count + abs(lowest) + MOST_SHIFTS, np.float32)
    for t in range(rows.shape[1] - lag):
        for k in range(count):
            later[np.uintp(below + k)] = rows[k, np.uintp(t + lag)]
        for run in range(len(starts)):
            total = _broadcast(0)
            for k in range(starts[run], starts[run + 1] if run + 1 < len(starts) else count):
                total = total + _broadcast(rows[np.uintp(k), t]) * _load(later, below + lowest + k)
            store(sums, run * MOST_SHIFTS, _load(sums, run * MOST_SHIFTS) + total)
    return sums
