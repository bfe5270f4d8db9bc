"""The scattering paper's classifier: a Gaussian SVM on frames, which vote for their bag."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from earwitness.learning.base import (
    Bags,
    Examples,
    Fitted,
    Learner,
    check_stored,
    select,
    stored_array,
)
from earwitness.learning.distances import squared_distances
from earwitness.learning.one_vs_one import (
    MAX_COST,
    OneVsOne,
    count_wins,
    frame_blocks,
    gaussian_kernel,
    require_few_labels,
    vote_shares,
)
from earwitness.learning.smo import fit_pairs
from earwitness.learning.subsampling import Sample, sample_frames
from earwitness.runtime.checks import check_count, check_positive
from earwitness.runtime.errors import UsageError
from earwitness.runtime.notes import Note

_FRAME_STEP = 8
_LEAST_FRAMES = 10  # of a bag, which is what the step leaves of the paper's 80
_WORKSPACE = 1 << 22  # numbers in the temporary arrays of one block
_TRAINING_SHARE = 0.4  # of the memory budget, where a search needs the rest


@dataclasses.dataclass(frozen=True, kw_only=True)
class SvmLearner(Learner):
    """`C` and `gamma` are searched for where they are `None`."""

    name = "svm"
    C: float | None = None
    gamma: float | None = None
    frame_step: int | None = None  # between training frames; by default 8, less in short bags
    folds: str = "grouped"  # or "paper", whose folds ignore groups
    standardise: bool | None = None  # by default pooled rows only, whose units differ
    memory_gb: float = 2.5

    def __post_init__(self) -> None:
        if self.C is not None:
            check_positive("C", self.C, most=MAX_COST)
        if self.gamma is not None:
            check_positive("gamma", self.gamma)
        if self.frame_step is not None:
            check_count("frame_step", self.frame_step)
        check_positive("memory_gb", self.memory_gb)
        if self.folds not in ("grouped", "paper"):
            raise UsageError(f"folds is {self.folds!r}. Choose 'grouped' or 'paper'.")
        if self.standardise not in (None, True, False):
            raise UsageError(f"standardise is {self.standardise!r}. Give true or false.")

    def fit(self, examples: Examples) -> Fitted:
        require_few_labels(examples.n_labels)
        searches = self.C is None or self.gamma is None
        budget = max(self.memory_gb * 1e9 / 4 - _WORKSPACE, _WORKSPACE)  # in float32 numbers
        limit = _frames_that_fit(budget * (_TRAINING_SHARE if searches else 1), examples)
        step, least = (self.frame_step, 1) if self.frame_step else (_FRAME_STEP, _LEAST_FRAMES)
        sample = sample_frames(examples.bags, examples.labels, limit, step=step, least=least)
        notes: list[str] = []
        if sample.subsampled:
            count = len(sample.frames)
            notes.append(Note("learning.svm_subsampled", memory_gb=self.memory_gb, frames=count))
        frames, labels = sample.frames, examples.labels[sample.owners]
        centre, scale = self._scaling(frames, pooled=isinstance(examples.bags, np.ndarray))

        def scale_in_place(rows: np.ndarray) -> np.ndarray:
            rows -= centre
            rows *= scale
            return rows

        distances = squared_distances(scale_in_place(frames))

        details: dict[str, Any] = {"C": self.C, "gamma": self.gamma}
        if searches:
            spare = budget - _square_matrices(examples) * distances.size - 2 * frames.size
            details = self._search(examples, sample, distances, scale_in_place, spare, notes)
        gram = gaussian_kernel(distances, details["gamma"])
        del distances
        [pairs] = fit_pairs(gram, np.arange(len(gram)), labels, examples.n_labels, [details["C"]])
        used = np.flatnonzero(pairs.weights.any(axis=1))
        arrays = {
            "centre": centre,
            "scale": scale,
            "gamma": np.array([details["gamma"]], np.float64),
            "vectors": frames[used],
            "starts": np.searchsorted(used, pairs.starts).astype(np.int64),
            "weights": pairs.weights[used],
            "biases": pairs.biases,
        }
        details |= {"frames": len(frames), "support_vectors": len(used)}
        return Fitted(arrays, details, tuple(notes))

    def scores(self, fitted: Fitted, bags: Bags) -> np.ndarray:
        svm = FittedSvm(fitted)
        shares = np.empty((len(bags), svm.n_labels))
        start = 0
        for batch in _batches(bags):
            winners = svm.votes(np.concatenate(batch)).argmax(axis=1)
            for own in np.split(winners, np.cumsum([len(bag) for bag in batch])[:-1]):
                shares[start] = vote_shares(own, svm.n_labels)
                start += 1
        return shares

    def _scaling(self, frames: np.ndarray, *, pooled: bool) -> tuple[np.ndarray, np.ndarray]:
        """The centre changes no distance. It only keeps float32 products exact enough."""
        scale = np.ones(frames.shape[1], np.float32)
        if pooled if self.standardise is None else self.standardise:
            deviations = frames.std(axis=0, dtype=float)
            np.divide(1, deviations, out=scale, where=deviations > 1e-12)
        return frames.mean(axis=0, dtype=float).astype(np.float32), scale

    def _search(
        self,
        examples: Examples,
        sample: Sample,
        distances: np.ndarray,
        scaled: Callable[[np.ndarray], np.ndarray],
        budget: float,
        notes: list[str],
    ) -> dict[str, Any]:
        """Choose C and gamma, keeping at most `budget` numbers for the held-out frames."""
        from earwitness.learning import svm_search as grid

        paper = self.folds == "paper"
        sides = grid.paper_folds(examples) if paper else grid.grouped_folds(examples, self.seed)
        labels = examples.labels[sample.owners]
        folds, subsampled = [], False
        for held in sides:
            rows = np.flatnonzero(~np.isin(sample.owners, held))
            if len(held) == 0 or len(np.unique(labels[rows])) < 2:
                continue
            share = budget * len(held) / sum(map(len, sides))
            limit = int(share / max(len(rows), len(examples.blocks)))
            own = sample_frames(select(examples.bags, held), examples.labels[held], limit)
            subsampled |= own.subsampled
            owners = held[own.owners]
            _, firsts, recordings = np.unique(examples.recordings[owners], True, True)
            between = squared_distances(scaled(own.frames), sample.frames[rows])
            folds.append(grid.Fold(rows, between, recordings, examples.labels[owners[firsts]]))
            del own  # only its distances are in the budget
        if subsampled:
            count = sum(len(fold.recordings) for fold in folds)
            notes.append(
                Note("learning.svm_search_subsampled", memory_gb=self.memory_gb, frames=count)
            )
        if not folds:
            notes.append(Note("learning.svm_no_search"))
            return {
                "C": self.C or grid.FIRST_COST,
                "gamma": self.gamma or grid.first_gamma(distances),
            }
        (gamma, cost), errors = grid.search(
            distances, labels, examples.n_labels, folds, gamma=self.gamma, cost=self.C
        )
        tried = [{"C": c, "gamma": g, "error": error} for (g, c), error in errors.items()]
        return {"C": cost, "gamma": gamma, "search": tried}


class FittedSvm:
    """A fitted SVM, from arrays that have been checked."""

    def __init__(self, fitted: Fitted) -> None:
        arrays = fitted.arrays
        self._vectors = stored_array(arrays, "vectors", np.float32, None, None)
        n_vectors, n_dims = self._vectors.shape
        self._centre = stored_array(arrays, "centre", np.float32, n_dims)
        self._scale = stored_array(arrays, "scale", np.float32, n_dims)
        [self._gamma] = stored_array(arrays, "gamma", np.float64, 1)
        weights = stored_array(arrays, "weights", np.float32, n_vectors, None)
        self.n_labels = weights.shape[1]
        starts = stored_array(arrays, "starts", np.int64, self.n_labels + 1)
        biases = stored_array(arrays, "biases", np.float32, self.n_labels, self.n_labels)
        ends_fit = self.n_labels > 0 and starts[0] == 0 and starts[-1] == n_vectors
        check_stored("starts", ends_fit and min(np.diff(starts)) >= 0)
        check_stored("gamma", self._gamma > 0)
        self._pairs = OneVsOne(starts, weights, biases)

    def margins(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        """`(frames, a, b)`, positive for label a against label b, a run of frames at a time."""
        check_stored("vectors", frames.shape[1] == len(self._centre))
        for block in frame_blocks(
            len(frames), len(self._vectors) + self.n_labels**2, values=1 << 23
        ):
            scaled = (frames[block] - self._centre) * self._scale
            distances = squared_distances(scaled, self._vectors)
            yield self._pairs.margins(gaussian_kernel(distances, self._gamma))

    def votes(self, frames: np.ndarray) -> np.ndarray:
        """`(frames, labels)`: how many of its pairs each label wins."""
        return np.concatenate([count_wins(margins) for margins in self.margins(frames)])


def _square_matrices(examples: Examples) -> float:
    """How many are held: the frames' distances, their kernel, and its largest pair's part."""
    return 2 + (np.sort(np.bincount(examples.labels))[-2:].sum() / len(examples)) ** 2


def _frames_that_fit(budget: float, examples: Examples) -> int:
    """How many training frames `budget` numbers hold, with their squares and a copy of each."""
    squares, width = _square_matrices(examples), len(examples.blocks)
    return int((math.sqrt(width**2 + squares * budget) - width) / squares)


def _batches(bags: Bags, frames: int = 1024) -> Iterator[list[np.ndarray]]:
    """Runs of bags with enough frames for a matrix product to reach its speed."""
    batch, count = [], 0
    for bag in bags:
        batch.append(bag)
        count += len(bag)
        if count >= frames:
            yield batch
            batch, count = [], 0
    if batch:
        yield batch
