"""The audit's tests, on plain arrays.

*Units* say which recordings belong together. Units are taken to be independent, and recordings
are not.
"""

import numpy as np

SIGN_FLIPS = 9_999
_ROUNDING = 1e-12


def unit_sums(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(units, return_inverse=True)[1], weights=values)


def sign_flip_p(differences: np.ndarray, *, seed: int = 0) -> float:
    """The one-sided p-value that the sum of independent, paired differences is above zero.

    Where there are fewer patterns of signs than random draws, all are counted.

    >>> sign_flip_p(np.array([0.1, 0.3, 0.0, 0.2]))
    0.125
    """
    differences = differences[np.abs(differences) > _ROUNDING]
    count = len(differences)

    def as_large(turned: np.ndarray) -> int:
        # The sum stays as large just where the differences that change sign add up to no gain.
        return int(np.count_nonzero(turned @ differences <= _ROUNDING))

    if 2**count <= SIGN_FLIPS + 1:
        return as_large(np.arange(2**count)[:, None] >> np.arange(count) & 1) / 2**count
    random = np.random.default_rng(seed)
    rows = max(1, 2**21 // count)
    sizes = [min(rows, SIGN_FLIPS - start) for start in range(0, SIGN_FLIPS, rows)]
    found = sum(as_large(random.integers(0, 2, (size, count), dtype=bool)) for size in sizes)
    if found:
        return (1 + found) / (1 + SIGN_FLIPS)
    # Past what the draws can resolve, Hoeffding's bound can still tell how small it is.
    bound = np.exp(-(differences.sum() ** 2) / (2 * differences @ differences))
    return min(1 / (1 + SIGN_FLIPS), float(bound))


def smallest_p(differences: np.ndarray) -> float:
    """The p-value that `sign_flip_p` would give at best, were every sign positive."""
    return 0.5 ** int(np.count_nonzero(np.abs(differences) > _ROUNDING))


def holm(p_values: np.ndarray, smallest: np.ndarray) -> np.ndarray:
    """Holm's step-down correction for several tests, each with the `smallest` p that it allows.

    A test that cannot reach a p-value cannot reach it by luck either, so it does not count
    against that p-value (Tarone, 1990). Harmless interventions thus cost the others no power.

    >>> holm(np.array([0.01, 0.04, 0.03]), np.zeros(3))
    array([0.03, 0.06, 0.06])
    >>> holm(np.array([0.01, 0.5, 1.0]), np.array([0.01, 0.25, 1.0]))
    array([0.01, 0.5 , 1.  ])
    """
    order = np.argsort(p_values, kind="stable")
    rivals = np.triu(smallest[order] <= p_values[order, None]).sum(axis=1)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * rivals)
    return np.minimum(corrected, 1)
