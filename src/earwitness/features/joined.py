"""Several feature sets side by side, as one row an excerpt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.audio.excerpts import EXCERPT_SECONDS, all_excerpts
from earwitness.audio.signal import Stream
from earwitness.features.base import Band, FeatureSet, block_numbers, excerpt_frames, make_dims
from earwitness.runtime.errors import UsageError
from earwitness.runtime.parts import BUILT_IN, Provider


@dataclass(frozen=True, kw_only=True)
class JoinedFeatures(FeatureSet):
    """Each set resamples for itself, and one with frames gives their mean and deviation.

    In `dims`, `set` indexes `sets`, and no two sets share a `block`.
    """

    sets: tuple[FeatureSet, ...]

    pooled = True
    provider = Provider(BUILT_IN)

    @classmethod
    def of(cls, sets: Sequence[FeatureSet]) -> FeatureSet:
        """One set stays as it is."""
        names = [each.name for each in sets]
        if not sets or len(set(names)) < len(names):
            raise UsageError(f"Cannot join the feature sets {names}. Give sets of different names.")
        return sets[0] if len(sets) == 1 else cls.pooling(sets)

    @classmethod
    def pooling(cls, sets: Sequence[FeatureSet]) -> JoinedFeatures:
        """As `of`, but one set with frames is pooled too."""
        return cls(name="+".join(each.name for each in sets), sets=tuple(sets))

    @property
    def sample_rate(self) -> int:
        return max(each.sample_rate for each in self.sets)

    @property
    def discards(self) -> tuple[str, ...]:  # type: ignore[override]
        first, *others = (each.discards for each in self.sets)
        return tuple(name for name in first if all(name in each for each in others))

    @property
    def version(self) -> list[int]:  # type: ignore[override]
        return [each.version for each in self.sets]

    @property
    def worker_bytes(self) -> int:
        return sum(each.worker_bytes for each in self.sets)

    @property
    def dims(self) -> np.ndarray:
        found, first = [], 0
        for number, each in enumerate(self.sets):
            dims = np.tile(each.dims, 2 - each.pooled)
            blocks = first + np.unique(block_numbers(dims), return_inverse=True)[1]
            hz = dims["frequency_hz"].astype(float)
            found.append(make_dims(frequency_hz=hz, set=number, block=blocks))
            first = int(blocks.max()) + 1
        return np.concatenate(found)

    def parameters(self) -> dict[str, Any]:
        return {each.name: each.parameters() for each in self.sets}

    def identity(self) -> list[Any]:
        return [each.identity() for each in self.sets]

    def in_bands(self, bands: Sequence[Band]) -> np.ndarray:
        return np.hstack([np.tile(each.in_bands(bands), 2 - each.pooled) for each in self.sets])

    def times(self, count: int) -> np.ndarray:
        return np.arange(count) * float(EXCERPT_SECONDS)

    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        """The stream may be at any sample rate."""
        for excerpt in all_excerpts(stream):
            yield np.hstack([excerpt_frames(excerpt.audio, each, pool=True) for each in self.sets])


def joined_sets(features: FeatureSet) -> tuple[FeatureSet, ...]:
    """The sets that are joined in it, or else itself."""
    return features.sets if isinstance(features, JoinedFeatures) else (features,)
