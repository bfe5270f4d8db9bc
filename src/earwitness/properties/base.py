"""What every property is, and the change that moves audio from one of its values to another."""

import hashlib
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.interventions.swaps import Swap
from earwitness.runtime.parts import Part


@dataclass(frozen=True, kw_only=True)
class Property(Part, ABC):
    """Something that the recording chain sets, which can be measured and imposed.

    A *value* is an array. NaN marks what a clip does not show, such as a band above its sample
    rate, and values that differ in the length of their last axis are filled up with NaN.
    """

    noun: ClassVar[str]  # as in "give a clip the ... of another label"
    unit: ClassVar[str] = ""  # of a value, for the axis of a plot
    may_be_content: ClassVar[bool] = False  # whether it can be part of what a label means
    least_channels: ClassVar[int] = 1
    _registry = "properties.names:REGISTRY"

    @abstractmethod
    def measure(self, audio: Audio) -> np.ndarray:
        """The value of a clip that is not silent."""

    @abstractmethod
    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        """False where two typical values hardly differ, or the change cannot go that way."""

    @abstractmethod
    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        """Move a clip as far as `other` lies from `own`. To decline, return the same `audio`."""

    def is_content(self, own: np.ndarray, other: np.ndarray) -> bool:
        """True where two typical values differ in a way that no recording chain would cause."""
        return False

    def swap(self) -> Swap | None:
        """How to take it from a single recording, if one shows it well enough."""
        return None

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """From a value for each recording, the few named numbers that may predict its label."""
        flat = values.reshape(len(values), -1).T
        name = ", ".join(filter(None, (self.noun, self.unit)))
        return {f"{name} ({at + 1})" if len(flat) > 1 else name: row for at, row in enumerate(flat)}

    def typical(self, values: np.ndarray) -> np.ndarray:
        """The value of a label, from a row for each of its recordings."""
        if not np.isnan(values).any():
            return np.median(values, axis=0)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all are NaN
            return np.nanmedian(values, axis=0)


@dataclass(frozen=True, eq=False)
class Transplant:
    """Imposes another label's typical value on a recording."""

    property: Property
    own: np.ndarray
    other: np.ndarray

    def __call__(self, audio: Audio, seed: int = 0) -> Audio:
        return self.property.impose(audio, self.own, self.other, np.random.default_rng(seed))

    def identity(self) -> list[Any]:
        values = hashlib.sha256(self.own.tobytes() + self.other.tobytes()).hexdigest()
        return [self.property.identity(), values]

    def is_possible(self) -> bool:
        return bool(self.property.can_impose(self.own, self.other))

    def is_content(self) -> bool:
        return bool(self.property.is_content(self.own, self.other))

    def reversed(self) -> Transplant:
        return Transplant(self.property, self.other, self.own)


@dataclass(frozen=True, kw_only=True)
class ValueSwap(Swap):
    """Imposes the value that a donor has."""

    name = "swap-value"
    property: Property

    def __call__(self, audio: Audio, donor: Audio) -> Audio:
        change = Transplant(self.property, *map(self.property.measure, (audio, donor)))
        return change(audio) if change.is_possible() else audio

    def identity(self) -> list[Any]:
        return [self.name, self.version, self.property.identity()]
