"""The search for the ridge's hyperparameters, on the scores of held-out groups.

The kernel width, the ridge and the block weights descend the calibrated loss together. A prior
holds them near their start, firmly enough that a small corpus, whose loss is mostly noise, barely
moves them. The shares of joined feature sets are held far more loosely.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earwitness.learning.ridge_calibration import softmax

_START_GAMMA, _START_RIDGE = 0.5, 0.05
_SPREAD_OF_GAMMA, _SPREAD_OF_RIDGE, _SPREAD_OF_WEIGHTS = 1.0, 1.5, 0.5  # of their logarithms
_SPREAD_OF_SETS = 2.0
_FARTHEST = 5  # spreads from the start
_MOST_FITS = 10


@dataclass(frozen=True)
class Hyperparameters:
    """The kernel is exp(-sum(gammas * distances)), with a gamma and a distance for each block."""

    gammas: np.ndarray
    ridge: float

    def kernel(self, distances: np.ndarray) -> np.ndarray:
        return np.exp(np.tensordot(-self.gammas.astype(np.float32), distances, 1))


# From a kernel and a ridge to the loss, and its gradient by the kernel and the log ridge.
Loss = Callable[[np.ndarray, float], tuple[float, np.ndarray, float]]


def search(held_out_loss: Loss, distances: np.ndarray, sets: np.ndarray) -> Hyperparameters:
    """`distances` is `(blocks, rows, rows)`, with a mean of about 1 in each block.

    `sets` numbers each block's feature set, from 0.
    """
    from scipy.optimize import minimize  # slow to import, and predicting never needs it

    sizes = np.bincount(sets)
    spreads = np.repeat(
        [_SPREAD_OF_GAMMA, _SPREAD_OF_RIDGE, _SPREAD_OF_SETS, _SPREAD_OF_WEIGHTS],
        [1, 1, len(sizes), len(sets)],
    )

    def at(point: np.ndarray) -> tuple[Hyperparameters, np.ndarray]:
        (gamma, ridge), of_sets, of_blocks = np.split(spreads * point, [2, 2 + len(sizes)])
        shares = softmax(of_sets[None])[0]
        gammas = _START_GAMMA * np.exp(gamma + of_blocks) * (shares / sizes)[sets]
        return Hyperparameters(gammas, float(_START_RIDGE * np.exp(ridge))), shares

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        chosen, shares = at(point)
        kernel = chosen.kernel(distances)
        loss, by_kernel, by_ridge = held_out_loss(kernel, chosen.ridge)
        by_blocks = -chosen.gammas * np.tensordot(distances, by_kernel * kernel)
        by_sets = np.bincount(sets, by_blocks) - shares * by_blocks.sum()
        gradient = np.concatenate([[by_blocks.sum(), by_ridge], by_sets, by_blocks])
        return loss + point @ point / 2, spreads * gradient + point

    # Shares need no bounds. With bounds on everything, L-BFGS-B's first step goes to a corner.
    limits = np.full(len(spreads), float(_FARTHEST))
    limits[2 : 2 + len(sizes)] = np.inf
    found = minimize(
        objective,
        np.zeros(len(spreads)),
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([-limits, limits]),
        options={"maxfun": _MOST_FITS, "maxls": 4, "gtol": 0.25},
    )
    return at(found.x)[0]
