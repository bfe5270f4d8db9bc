"""One-against-one machines, and their votes. Every tie goes to the lower label, as in LIBSVM."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from earwitness.kernels import simd
from earwitness.kernels.compiled import inner_kernel, kernel
from earwitness.kernels.simd import LANES, aligned, store, transpose
from earwitness.learning.distances import row_blocks
from earwitness.runtime.errors import UsageError

MAX_LABELS = 256
MAX_COST = 1e9

_TILE = 64  # frames that are scored at once
_LOG_2 = np.float32(np.log(2))
_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(7, 0, -1))

_load, _broadcast = simd.loader(_TILE), simd.broadcaster(_TILE)


@dataclass(frozen=True, eq=False)
class OneVsOne:
    """A support vector machine for each pair of labels, on training rows in order of label."""

    starts: np.ndarray  # (labels + 1,): the rows of label a are starts[a] to starts[a + 1]
    weights: np.ndarray  # (rows, labels): a row's weight, never negative, against each label
    biases: np.ndarray  # (labels, labels), antisymmetric

    def margins(self, kernel: np.ndarray) -> np.ndarray:
        """`(frames, a, b)`, positive for a against b, from a `(frames, rows)` kernel."""
        frames, rows = kernel.shape
        if frames < _TILE or rows < LANES:
            kernel = np.pad(kernel, ((0, max(_TILE - frames, 0)), (0, max(LANES - rows, 0))))
        found = np.empty((*self.biases.shape, len(kernel)), np.float32)
        scratch = aligned(kernel.shape[1] * _TILE)
        _margins(_plain(kernel), *self._support, _plain(self.biases), scratch, found)
        return found[..., :frames].transpose(2, 0, 1)

    def equals(self, other: OneVsOne) -> bool:
        return np.array_equal(self.biases, other.biases) and np.array_equal(
            self.weights, other.weights
        )

    @functools.cached_property
    def _support(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bounds of each a's support vectors against each b, their rows and their weights."""
        by_opponent = np.ascontiguousarray(self.weights.T, np.float32).ravel()
        used, rows = np.flatnonzero(by_opponent != 0), len(self.weights)
        bounds = np.searchsorted(used, self.starts + rows * np.arange(len(self.biases))[:, None])
        return bounds, (used % max(rows, 1)).astype(np.uint32), by_opponent[used]

    def votes(self, kernel: np.ndarray) -> np.ndarray:
        """`(frames, labels)`: how many of its pairs each label wins."""
        blocks = frame_blocks(len(kernel), self.biases.size, values=1 << 17)
        return np.concatenate([count_wins(self.margins(kernel[block])) for block in blocks])


def frame_blocks(n_frames: int, width: int, *, values: int) -> list[slice]:
    """Runs of frames with about `values` numbers, in whole tiles."""
    tiles = row_blocks(-(-n_frames // _TILE), _TILE * width, values=values)
    return [slice(some.start * _TILE, some.stop * _TILE) for some in tiles]


def require_few_labels(n_labels: int) -> None:
    if n_labels > MAX_LABELS:
        raise UsageError(
            f"There are {n_labels:,} labels, and an SVM for each pair of them takes at most "
            f"{MAX_LABELS}.\nUse the ridge classifier."
        )


def count_wins(margins: np.ndarray) -> np.ndarray:
    """`(frames, labels)` from the margins `(frames, a, b)` of label a against label b."""
    frames_last = _plain(margins.reshape(-1, *margins.shape[-2:]).transpose(1, 2, 0))
    return _wins(frames_last).T.reshape(margins.shape[:-1])


def vote_shares(winners: np.ndarray, n_labels: int) -> np.ndarray:
    """The share of a bag's frames that went to each label."""
    return np.bincount(winners, minlength=n_labels) / len(winners)


def gaussian_kernel(distances: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-gamma * distances) - 1.

    A machine's signed weights sum to zero, so the constant changes no margin. Without it a wide
    kernel is nearly 1 everywhere, and float32 sums lose the part that matters.
    """
    return _expm1(_plain(distances).ravel(), np.float32(-gamma)).reshape(distances.shape)


def _plain(values: np.ndarray) -> np.ndarray:
    """The one type of array that the loops below are compiled for."""
    return np.require(values, np.float32, ["C", "W"])


@kernel
def _wins(margins: np.ndarray) -> np.ndarray:
    wins = np.zeros(margins.shape[1:], np.int32)
    for a in range(len(margins)):
        for b in range(a + 1, len(margins)):
            for t in range(margins.shape[2]):
                won = np.int32(margins[a, b, t] >= 0)
                wins[a, t] += won
                wins[b, t] += 1 - won
    return wins


@kernel(fastmath={"contract"})
def _expm1(values: np.ndarray, factor: np.float32) -> np.ndarray:
    """exp(x) - 1 for x = factor * values, which is not positive. NumPy's is not vectorised."""
    found, one = np.empty_like(values), np.float32(1)
    for i in range(len(values)):
        x = factor * values[i]
        x = x if x > np.float32(-30) else np.float32(-30)
        octaves = np.rint(x * (one / _LOG_2))
        rest, series = x - octaves * _LOG_2, np.float32(0)
        for coefficient in _SERIES:
            series = series * rest + coefficient
        power = np.int32((np.int32(octaves) + 127) << 23).view(np.float32)
        found[i] = power * (series * rest) + (power - one)
    return found


@inner_kernel
def _margins(
    matrix: np.ndarray,
    bounds: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    tile: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill `(a, b, frames)`. With frames in the lanes, a weight of zero costs nothing."""
    (frames, width), n_labels = matrix.shape, len(biases)
    for start in range(0, frames, _TILE):
        first = min(start, frames - _TILE)
        for t in range(0, _TILE, LANES):
            for column in range(0, width, LANES):
                row = min(column, width - LANES)
                transpose(matrix, (first + t) * width + row, width, tile, row * _TILE + t, _TILE)
        for a in range(n_labels):
            for b in range(n_labels):
                total = _broadcast(0)
                for term in range(np.uintp(bounds[b, a]), np.uintp(bounds[b, a + 1])):
                    total = total + _broadcast(weights[term]) * _load(tile, rows[term] * _TILE)
                own, other = (
                    (a * n_labels + b) * frames + first,
                    (b * n_labels + a) * frames + first,
                )
                if b < a:  # whose half is there already
                    total = total - _load(found, other) + _broadcast(biases[a, b])
                    store(found, other, _broadcast(0) - total)
                store(found, own, total if a != b else _broadcast(0))
