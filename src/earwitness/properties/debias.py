"""The remedy for a shortcut: copies that keep their label and take another label's value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.learning.contrasts import Contrast
from earwitness.properties.base import Transplant
from earwitness.runtime.errors import UsageError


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

    def choose(self, target: Any, seed: int) -> Transplant | None:
        sides = [each.side(target) or "" for each in self.contrasts]
        options = [change for side in sides for change in self.transplants.get(side, ())]
        return options[seed % len(options)] if options else None

    def identity(self) -> list[Any]:
        return [
            [label, *(each.identity() for each in own)] for label, own in self.transplants.items()
        ]
