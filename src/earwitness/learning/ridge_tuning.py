"""The search for the ridge's hyperparameters, on the scores of held-out groups.

The kernel width, the ridge and the block weights descend the calibrated loss together. A prior
holds them near their start, firmly enough that a small corpus, whose loss is mostly noise, barely
moves them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_START_GAMMA, _START_RIDGE = 0.5, 0.05
_SPREAD_OF_GAMMA, _SPREAD_OF_RIDGE, _SPREAD_OF_WEIGHTS = 1.0, 1.5, 0.5  # of their logarithms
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


def search(held_out_loss: Loss, distances: np.ndarray) -> Hyperparameters:
    """`distances` is `(blocks, rows, rows)`, with a mean of about 1 in each block."""
    from scipy.optimize import minimize  # slow to import, and predicting never needs it

    def at(point: np.ndarray) -> Hyperparameters:
        gammas = np.exp(_SPREAD_OF_GAMMA * point[0] + _SPREAD_OF_WEIGHTS * point[2:])
        ridge = np.exp(_SPREAD_OF_RIDGE * point[1])
        return Hyperparameters(_START_GAMMA * gammas / len(gammas), float(_START_RIDGE * ridge))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        chosen = at(point)
        kernel = chosen.kernel(distances)
        loss, by_kernel, by_ridge = held_out_loss(kernel, chosen.ridge)
        by_gammas = -chosen.gammas * np.tensordot(distances, by_kernel * kernel)
        shared = [_SPREAD_OF_GAMMA * by_gammas.sum(), _SPREAD_OF_RIDGE * by_ridge]
        gradient = np.append(shared, _SPREAD_OF_WEIGHTS * by_gammas)
        return loss + point @ point / 2, gradient + point

    start = np.zeros(2 + len(distances))
    found = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_FARTHEST, _FARTHEST)] * len(start),
        options={"maxfun": _MOST_FITS, "ftol": 1e-3},
    )
    return at(found.x)
