"""Kernel ridge regression, with held-out scores that cost no second fit."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

if TYPE_CHECKING:
    from scipy.sparse import sparray

_LEAST_RIDGE = 1e-4  # keeps a float32 kernel of repeated rows positive definite


def precision(n_rows: int, least_ridge: float, gamma: float) -> type:
    """float32, which is twice as fast, where its rounding is small beside the ridge."""
    return np.float32 if least_ridge > 1e-6 * n_rows * max(gamma, 1) else np.float64


class ExactSolver:
    """The `coefficients`, and in `held_out` each row's scores from a fit without its group.

    With A the inverse of `kernel + diag(ridges)` and c the coefficients, the residuals of a
    held-out group g are inv(A[g, g]) @ c[g] (An, Liu and Venkatesh, Pattern Recognition, 2007).
    The work is done in the kernel's precision.
    """

    def __init__(
        self, kernel: np.ndarray, targets: np.ndarray, ridges: np.ndarray, groups: np.ndarray
    ) -> None:
        matrix = kernel.copy().T
        matrix[np.diag_indices_from(matrix)] += np.maximum(ridges, _LEAST_RIDGE)
        factor = linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
        invert = lapack.get_lapack_funcs("potri", [factor])
        self._lower = invert(factor, lower=True, overwrite_c=True)[0]  # half of A
        self._members = _members_by_size(groups)
        multiply = blas.get_blas_funcs("symm", [factor])
        self.coefficients = multiply(1.0, self._lower, targets, lower=True).astype(np.float64)
        self._residuals = self._within_groups(self.coefficients)
        self.held_out = targets - self._residuals

    def backward(self, gradient: np.ndarray) -> np.ndarray:
        """From a loss's gradient by `held_out`, its gradient by `kernel + diag(ridges)`."""
        inverse = self._lower.astype(np.float32, copy=False)
        inverse = np.add(inverse, inverse.T, order="C")
        inverse[np.diag_indices_from(inverse)] /= 2
        solved = self._within_groups(gradient).astype(np.float32)
        residuals = self._residuals.astype(np.float32)
        moved = np.empty_like(inverse)
        for rows in self._members:
            # In the order whose inner product is smaller, and so never larger than the kernel.
            if rows.shape[1] <= residuals.shape[1]:
                moved[rows] = (solved[rows] @ residuals[rows].mT) @ inverse[rows]
            else:
                moved[rows] = solved[rows] @ (residuals[rows].mT @ inverse[rows])
        return inverse @ (solved @ self.coefficients.T.astype(np.float32) - moved)

    def _within_groups(self, values: np.ndarray) -> np.ndarray:
        """inv(A[g, g]) @ values[g], for every group g."""
        solved = np.empty_like(values)
        for rows in self._members:
            down, across = rows[:, :, None], rows[:, None, :]
            corners = self._lower[np.maximum(down, across), np.minimum(down, across)]
            solved[rows] = np.linalg.solve(corners, values[rows])
        return solved


class NystromSolver:
    """The normal equations of the Nyström form, in which only some rows are centres.

    Rows are added piece by piece, so memory depends on the number of centres alone.
    """

    def __init__(self, centre_kernel: np.ndarray, n_columns: int, ridge: float) -> None:
        size = len(centre_kernel)
        self._gram = np.asfortranarray(ridge * centre_kernel + _LEAST_RIDGE * np.eye(size))
        self._moments = np.zeros((n_columns, size))

    def add(
        self,
        kernel: np.ndarray,
        targets: np.ndarray | sparray,
        weights: np.ndarray,
        mean: float = 0.0,
    ) -> None:
        """Take in some rows, given their kernel to the centres. `mean` is taken from `targets`."""
        roots = np.sqrt(weights)[:, None]
        weighted = kernel * roots
        self._gram = blas.dsyrk(1.0, weighted.T, 1.0, self._gram, overwrite_c=True)
        weighted *= roots
        self._moments += targets.T @ weighted
        self._moments -= mean * weighted.sum(axis=0)

    def solve(self) -> np.ndarray:
        """The coefficients of the centres, from the rows added so far."""
        factor = linalg.cho_factor(self._gram, check_finite=False)
        return linalg.cho_solve(factor, self._moments.T, check_finite=False)


def _members_by_size(groups: np.ndarray) -> list[np.ndarray]:
    """For each size that groups have, the rows of those groups as `(groups, size)`."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    return [order[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]
