"""What every learner is, and the checks of the arrays that users and model files give it.

A learner sees *bags*: one float32 `(frames, dims)` array an excerpt.
"""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from earwitness.runtime.cache import cache_key
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.parts import Part

Bags = Sequence[np.ndarray]


class LazyBags(Sequence[np.ndarray]):
    """The bag `load(key)` for each of `keys`, loaded only when it is indexed."""

    def __init__(self, load: Callable[[Any], np.ndarray], keys: Sequence[Any] | np.ndarray) -> None:
        self._load, self._keys = load, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        return self._load(self._keys[index])


def select(bags: Bags | np.ndarray, indices: np.ndarray) -> Any:
    return bags[indices] if isinstance(bags, np.ndarray) else LazyBags(bags.__getitem__, indices)


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """Bags with their labels and groups.

    Pooled bags are one `(n, 1, dims)` array. Bags of frames load when they are indexed, and can
    be sent to workers cheaply, so a learner need never hold them all. `labels`, `groups` and
    `recordings` are `(n,)`, and `blocks` is `(dims,)`.
    """

    bags: Bags
    labels: np.ndarray  # integers below n_labels; training data may lack some of them
    groups: np.ndarray  # integers
    recordings: np.ndarray  # integers; excerpts and changed copies of a recording share one
    n_labels: int
    blocks: np.ndarray  # for each dimension, the part of the features that it belongs to
    sets: np.ndarray | None = None  # for each dimension, which of several joined feature sets
    task: str = "multiclass"
    # For "multilabel" truth values and for "regression" numbers, as `(n, n_labels)`. Then `labels`
    # are only strata.
    targets: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: np.ndarray) -> Examples:
        return dataclasses.replace(
            self,
            bags=select(self.bags, indices),
            labels=self.labels[indices],
            groups=self.groups[indices],
            recordings=self.recordings[indices],
            targets=None if self.targets is None else self.targets[indices],
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Fitted:
    """All that a learner keeps, in the two forms that a model file holds."""

    arrays: dict[str, np.ndarray]
    details: dict[str, Any]  # JSON values, such as the settings that a search chose
    notes: tuple[str, ...] = ()  # sentences for the user, such as that frames were left out

    @functools.cached_property
    def digest(self) -> str:
        """Stands for all of it in cache keys."""
        return cache_key(self.arrays, self.details)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Learner(Part, ABC):
    """The base of classifiers. A subclass writes `fit` and `scores`, and keeps no state.

    It is a frozen dataclass with a `name`, whose other fields are its parameters. `seed` seeds
    all its random choices. Raise its `version` when what `fit` gives changes.

    >>> class Prior(Learner):
    ...     name = "prior"
    ...     def fit(self, examples):
    ...         counts = np.bincount(examples.labels, minlength=examples.n_labels)
    ...         return Fitted({"shares": counts / len(examples)}, {})
    ...     def scores(self, fitted, bags):
    ...         return np.tile(fitted.arrays["shares"], (len(bags), 1))
    >>> Prior().parameters()
    {'seed': 0}
    """

    seed: int = 0

    _registry = "learning.names:REGISTRY"
    tasks: ClassVar[tuple[str, ...]] = ("multiclass",)  # that it can learn
    pooled: ClassVar[bool] = False  # whether it takes one row a bag, not frames
    # Whether it may answer with the commonest label for everything, where features say nothing.
    follows_majority: ClassVar[bool] = True

    @abstractmethod
    def fit(self, examples: Examples) -> Fitted:
        """Learn from these examples alone."""

    @abstractmethod
    def scores(self, fitted: Fitted, bags: Bags) -> np.ndarray:
        """`(bags, n_labels)`, each row summing to 1. The first of the largest is the prediction.

        For "multilabel" each tag has a probability of its own, and is given from its value in
        `fitted.arrays["thresholds"]`. For "regression" the score is the predicted number.
        """


def finite_rows(name: str, values: Any) -> np.ndarray:
    """`values` as a float32 table whose products cannot overflow."""
    try:
        with np.errstate(over="ignore"):
            rows = np.asarray(values).astype(np.float32, "C", casting="same_kind", copy=False)
    except TypeError, ValueError:
        raise UsageError(f"The {name} are no table of real numbers. Give a 2-D array.") from None
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise UsageError(f"The {name} have shape {rows.shape}. Give an array ({name}, dims).")
    usable = np.einsum("ij,ij->i", rows, rows) < 1e30
    if not usable.all():
        raise UsageError(
            f"Row {usable.argmin()} of the {name} is not finite, or is longer than 1e15.\n"
            "Remove such rows, or scale them."
        )
    return rows


def stored_array(
    arrays: Mapping[str, np.ndarray], name: str, dtype: type, *shape: int | None
) -> np.ndarray:
    """The one of `arrays` with this `name`, if it is finite and has this `dtype` and `shape`.

    None allows any length.

    >>> stored_array({"means": np.zeros((2, 3))}, "means", np.float64, None, 3).shape
    (2, 3)
    """
    check_stored(name, name in arrays)
    array = arrays[name]
    check_stored(name, array.dtype == dtype and array.ndim == len(shape))
    fits = all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
    check_stored(name, fits and np.isfinite(array).all())
    return array


def check_stored(name: str, valid: Any) -> None:
    """Refuse a model unless its array of this name is `valid`."""
    if not valid:
        raise damaged(None, f"its array {name!r} is missing or does not fit the rest")


def damaged(path: StrPath | None, cause: str) -> EarwitnessError:
    model = "The model" if path is None else f"The model {path}"
    return EarwitnessError(f"{model} is damaged: {cause}.\nCopy it or train it again.")
