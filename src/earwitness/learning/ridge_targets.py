"""All that differs between the ridge's tasks: the columns that it fits, and what they become."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from earwitness.learning.base import Examples
from earwitness.learning.ridge_calibration import (
    Calibration,
    balancing_weights,
    blend,
    calibrate_bins,
    calibrate_labels,
    calibrate_numbers,
    calibrate_tags,
    label_mixing,
    softmax,
    tag_thresholds,
)
from earwitness.runtime.cache import Arrays
from earwitness.runtime.errors import UsageError

_ABSENT = -1e30
_MOST_MIXED_LABELS = 100  # their mixing has the square of this many numbers
_LEAST_EXTREME_GROUPS, _LEAST_EXTREME_R2 = 5, 0.2  # for extreme numbers to be no outliers
_BINS, _BIN_WIDTH = 8, 0.7  # of equally many rows; a row spreads over its neighbours by this much

Outputs = tuple[Arrays, dict[str, Any]]  # arrays and details for the model


class Targets(ABC):
    """The targets of some examples. `indices` always choose among those examples."""

    n_columns: int

    def __init__(self, examples: Examples) -> None:
        self.groups = examples.groups
        self.weights = np.ones(len(examples))
        # Rows of one group and stratum err together, so they are the evidence of about one row.
        self.evidence = len(_strata_of_groups(examples.labels, self.groups)) / len(examples)

    @staticmethod
    def held_out_groups(examples: Examples) -> np.ndarray:
        """The groups, or the recordings where no group can be held out."""
        return examples.groups if np.ptp(examples.groups) else examples.recordings

    def scored(self, aside: np.ndarray | None = None) -> np.ndarray:
        """The rows whose held-out scores mean something.

        Each group is held out in turn, or else the rows that are `aside` all at once.
        """
        return np.arange(len(self.groups)) if aside is None else np.flatnonzero(aside)

    @abstractmethod
    def encoded(self, indices: np.ndarray) -> np.ndarray:
        """`(indices, n_columns)`, centred, as the ridge has no intercept."""

    def uncentred(self, indices: np.ndarray) -> tuple[Any, float]:
        """A matrix, which may be sparse, and what to subtract from it to get `encoded`."""
        return self.encoded(indices), 0.0

    @abstractmethod
    def calibrate(self, held_out: np.ndarray, indices: np.ndarray) -> Calibration:
        """With a loss in which each row counts as its `evidence`."""

    @abstractmethod
    def outputs(
        self, coefficients: np.ndarray, held_out: np.ndarray, indices: np.ndarray
    ) -> Outputs:
        """With the calibrated `coefficients` and `offsets`, which give what `link` takes."""

    @staticmethod
    @abstractmethod
    def link(values: np.ndarray, arrays: Arrays) -> np.ndarray:
        """The scores, as `(rows, n_labels)`."""


class Labels(Targets):
    """One-hot columns. Every label weighs the same, however many rows it has."""

    def __init__(self, examples: Examples) -> None:
        super().__init__(examples)
        self._present, self._columns = np.unique(examples.labels, return_inverse=True)
        self._n_labels, self.n_columns = examples.n_labels, len(self._present)
        self.weights = balancing_weights(self._columns)

    @staticmethod
    def held_out_groups(examples: Examples) -> np.ndarray:
        groups, shared = examples.groups, _in_several_groups(examples.labels, examples.groups)
        return np.where(shared, groups, groups.max() + 1 + examples.recordings)

    def scored(self, aside: np.ndarray | None = None) -> np.ndarray:
        if aside is None:
            return np.flatnonzero(_in_several_groups(self._columns, self.groups))
        return np.flatnonzero(aside & np.isin(self._columns, self._columns[~aside]))

    def encoded(self, indices: np.ndarray) -> np.ndarray:
        return (self._columns[indices, None] == np.arange(self.n_columns)) - 1 / self.n_columns

    def uncentred(self, indices: np.ndarray) -> tuple[Any, float]:
        from scipy.sparse import eye_array  # predicting never needs it

        return eye_array(self.n_columns, format="csr")[self._columns[indices]], 1 / self.n_columns

    def calibrate(self, held_out: np.ndarray, indices: np.ndarray) -> Calibration:
        found = calibrate_labels(held_out, self._columns[indices], np.bincount(self._columns))
        return replace(
            found, loss=self.evidence * found.loss, gradient=self.evidence * found.gradient
        )

    def outputs(
        self, coefficients: np.ndarray, held_out: np.ndarray, indices: np.ndarray
    ) -> Outputs:
        found = self.calibrate(held_out, indices)
        if len(indices) and self.n_columns <= _MOST_MIXED_LABELS:
            # Between taking a group's rows as one and as independent.
            weight = np.sqrt(self.evidence)
            matrix, biases = label_mixing(held_out, self._columns[indices], found, weight)
            coefficients = coefficients @ matrix
        else:
            coefficients, biases = np.multiply(coefficients, found.slopes, order="C"), found.offsets
        # A label that training never saw gets no probability.
        offsets = np.full(self._n_labels, _ABSENT)
        offsets[self._present] = biases
        if self.n_columns < self._n_labels:
            narrow, coefficients = coefficients, np.zeros((len(coefficients), self._n_labels))
            coefficients[:, self._present] = narrow
        return {"coefficients": coefficients, "offsets": offsets}, {"sharpness": found.slopes}

    @staticmethod
    def link(values: np.ndarray, arrays: Arrays) -> np.ndarray:
        return softmax(values)


class Tags(Targets):
    """A standardised column for each tag."""

    def __init__(self, examples: Examples) -> None:
        super().__init__(examples)
        self._truth, self.n_columns = _given_targets(examples).astype(bool), examples.n_labels
        counts = self._truth.sum(axis=0)
        self._means, self._shares = counts / len(examples), (counts + 0.5) / (len(examples) + 1)
        self._varies = (counts > 0) & (counts < len(examples))
        # A tag of one group is unknown once that is held out, so its scores there tell nothing.
        self._testable = np.array(
            [_several(self.groups[tag]) and _several(self.groups[~tag]) for tag in self._truth.T]
        )

    def encoded(self, indices: np.ndarray) -> np.ndarray:
        return (self._truth[indices] - self._means) / np.sqrt(self._shares * (1 - self._shares))

    def calibrate(self, held_out: np.ndarray, indices: np.ndarray) -> Calibration:
        weights = self.evidence * self._testable
        return calibrate_tags(held_out, self._truth[indices], self._shares, weights)

    def outputs(
        self, coefficients: np.ndarray, held_out: np.ndarray, indices: np.ndarray
    ) -> Outputs:
        found = self.calibrate(held_out, indices)
        offsets = np.where(self._varies, found.offsets, logit(self._shares))
        probabilities = expit(found.slopes * held_out + offsets)
        thresholds = tag_thresholds(probabilities, self._truth[indices], self._shares)
        return {
            "coefficients": coefficients * found.slopes,
            "offsets": offsets,
            "thresholds": np.where(self._testable, thresholds, 0.5),
        }, {}

    @staticmethod
    def link(values: np.ndarray, arrays: Arrays) -> np.ndarray:
        return expit(values)


class Numbers(Targets):
    """Columns for the number clipped to its usual range, for what was cut off, and for bins.

    The last two kinds are used only where they help on held-out groups. So outliers do little
    harm, and a long tail that is real is still learned. The bins are a histogram of the number
    (after Imani and White, ICML 2018), which suits one that is this or that, such as a tempo.
    """

    n_columns = 2 + _BINS

    def __init__(self, examples: Examples) -> None:
        super().__init__(examples)
        values = _given_targets(examples)[:, 0].astype(float)
        ordered, tenth = np.sort(values), len(values) // 10
        low, high = ordered[tenth], ordered[-1 - tenth]
        usual = np.clip(values, 2 * low - high, 2 * high - low) if low < high else values
        parts = np.column_stack([usual, values - usual])
        self._means, self._deviations = parts.mean(axis=0), parts.std(axis=0)
        self._encoded = (parts - self._means) / np.where(self._deviations, self._deviations, 1)
        ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
        steps = _BINS * ranks[:, None] / (2 * len(values)) - 0.5 - np.arange(_BINS)
        self._bins = softmax(-((steps / _BIN_WIDTH) ** 2) / 2)
        self._shares = self._bins.mean(axis=0)
        self._extreme = values != usual

    def encoded(self, indices: np.ndarray) -> np.ndarray:
        return np.hstack([self._encoded[indices], self._bins[indices] - self._shares])

    def calibrate(self, held_out: np.ndarray, indices: np.ndarray) -> Calibration:
        truth = self._encoded[indices]
        found = calibrate_numbers(held_out[:, :1], truth[:, :1], self.evidence)
        return replace(found, gradient=np.pad(found.gradient, [(0, 0), (0, self.n_columns - 1)]))

    def outputs(
        self, coefficients: np.ndarray, held_out: np.ndarray, indices: np.ndarray
    ) -> Outputs:
        truth, (plain, binned) = self._encoded[indices], np.hsplit(held_out, [2])
        slopes = np.array(calibrate_numbers(plain, truth, self.evidence).slopes)
        errors, spread = (np.sum(each[:, 1] ** 2) for each in (slopes * plain - truth, truth))
        n_groups = len(np.unique(self.groups[indices][self._extreme[indices]]))
        real = n_groups >= _LEAST_EXTREME_GROUPS and errors < (1 - _LEAST_EXTREME_R2) * spread

        sharpness, biases = calibrate_bins(binned, self._bins[indices], self._shares)
        centres = self._encoded[:, 0] @ self._bins / self._bins.sum(axis=0)
        expected = softmax(sharpness * binned + biases) @ centres
        slopes[0], of_bins = blend(plain[:, 0], expected, truth[:, 0], self.evidence)
        used = np.array([1.0, real])
        linear = coefficients[:, :2] @ (slopes * self._deviations * used)
        return {
            "coefficients": np.column_stack([linear, sharpness * coefficients[:, 2:]]),
            "offsets": np.append(self._means @ used, biases),
            "bin_values": of_bins * self._deviations[0] * centres,
        }, {}

    @staticmethod
    def link(values: np.ndarray, arrays: Arrays) -> np.ndarray:
        return values[:, :1] + softmax(values[:, 1:]) @ arrays["bin_values"][:, None]


TARGETS: dict[str, type[Targets]] = {
    "multiclass": Labels,
    "multilabel": Tags,
    "regression": Numbers,
}


def _given_targets(examples: Examples) -> np.ndarray:
    shape, targets = (len(examples), examples.n_labels), examples.targets
    if targets is None or targets.shape != shape or not np.isfinite(targets).all():
        raise UsageError(f"The targets do not fit the examples.\nGive finite values as {shape}.")
    return targets


def _several(values: np.ndarray) -> bool:
    return bool((values != values[:1]).any())


def _strata_of_groups(strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each stratum, once for every group that it occurs in."""
    return np.unique(np.stack([strata, groups]), axis=1)[0]


def _in_several_groups(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which rows have a label that survives the loss of their group."""
    return np.bincount(_strata_of_groups(labels, groups))[labels] > 1
