"""The remedy for a shortcut: copies that keep their label and take another label's value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.learning.contrasts import Contrast
from earwitness.properties.base import Property, Transplant
from earwitness.runtime.errors import UsageError


@dataclass(frozen=True)
class Chain:
    """Transplants of one property, one after another."""

    steps: tuple[Transplant, ...]

    @property
    def property(self) -> Property:
        return self.steps[0].property

    def __call__(self, audio: Audio, seed: int = 0) -> Audio:
        return reduce(lambda clip, step: step(clip, seed), self.steps, audio)

    def identity(self) -> list[Any]:
        return [each.identity() for each in self.steps]


@dataclass(frozen=True, eq=False)
class Debias:
    """For each label, the changes that can be made to its recordings."""

    transplants: Mapping[str, Sequence[Transplant]]
    contrasts: Sequence[Contrast] = (Contrast(),)  # which give tags and numbers their labels

    def __call__(self, audio: Audio, label: Any, seed: int | None = None) -> Audio:
        """A copy with a random other label's value, or `audio` itself where none can be imposed."""
        if not isinstance(audio, Audio):
            raise UsageError("Give Audio. Wrap an array as Audio(samples, sample_rate).")
        if Contrast() in self.contrasts and str(label) not in self.transplants:
            raise UsageError(f"The corpus has no label {label!r}. Give the name of one of its own.")
        seed = int(np.random.default_rng(seed).integers(2**31))
        change = self.choose(label, seed)
        return change(audio, seed) if change else audio

    def choose(self, target: Any, seed: int) -> Transplant | Chain | None:
        """For tags, a change for each of those that differ in the property."""
        options = (self.transplants.get(each.side(target) or "") for each in self.contrasts)
        steps = tuple(each[seed % len(each)] for each in options if each)
        return Chain(steps) if len(steps) > 1 else next(iter(steps), None)

    def identity(self) -> list[Any]:
        return [
            [label, *(each.identity() for each in own)] for label, own in self.transplants.items()
        ]
