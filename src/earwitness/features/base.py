"""What every feature set is: its parameters, its dimensions, and a way from samples to frames."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from earwitness.audio.excerpts import EXCERPT_SECONDS, all_excerpts
from earwitness.audio.signal import Audio, Stream
from earwitness.runtime.errors import RecordingError, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.parts import BUILT_IN, Part

Band = tuple[float, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class FeatureSet(Part, ABC):
    """The base of features with a row for each frame. `PooledSet` is simpler for one an excerpt.

    A subclass is a frozen dataclass with a `name`, whose other fields are its parameters. Raise
    its `version` when its numbers change: a saved model then refuses it.

    >>> import earwitness as ew
    >>> class Peaks(FeatureSet):
    ...     sample_rate, dims = 8000, make_dims(frequency_hz=np.nan)
    ...     def times(self, count):
    ...         return np.arange(count) / 10
    ...     def frames(self, stream):
    ...         samples = stream.read().samples
    ...         yield np.maximum.reduceat(abs(samples), range(0, len(samples), 800))[:, None]
    >>> ew.extract(ew.Audio(np.ones(8000), 8000), Peaks(name="peaks")).values.shape
    (10, 1)
    """

    name: str

    _registry = "features.names:REGISTRY"
    discards: ClassVar[tuple[str, ...]] = ()  # the interventions and properties that it cannot hear
    pooled: ClassVar[bool] = False  # whether it gives one row an excerpt, not a row a frame

    @property
    @abstractmethod
    def sample_rate(self) -> int:
        """The rate in Hz that `frames` needs."""

    @property
    @abstractmethod
    def dims(self) -> np.ndarray:
        """A structured array with one record a dimension.

        `frequency_hz` is the acoustic frequency, NaN where a dimension has none. An integer
        field `block`, if present, marks parts that a learner may weigh apart.
        """

    @property
    def worker_bytes(self) -> int:
        """The memory that a process needs for it, where that should limit the number of workers."""
        return 0

    @functools.cached_property
    def _frame_shape(self) -> tuple[int, ...]:
        return self.dims.shape

    @abstractmethod
    def times(self, count: int) -> np.ndarray:
        """The times in seconds of the first `count` frames."""

    @abstractmethod
    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        """Yield consecutive float32 `(frames, dims)` arrays for a mono stream at `sample_rate`."""

    def in_bands(self, bands: Sequence[Band]) -> np.ndarray:
        """Which dimensions lie in any of the bands, each from its low edge to below its high."""
        hz = self.dims["frequency_hz"]
        if np.isnan(hz).all():
            raise UsageError(Note("systems.no_frequencies", features=self.name))
        inside = [(low <= hz) & (hz < high) for low, high in bands]
        for (low, high), chosen in zip(bands, inside, strict=True):
            if not chosen.any():
                raise UsageError(
                    f"The band {low:g}:{high:g} holds no dimension of {self.name}, whose "
                    f"frequencies run from {np.nanmin(hz):.4g} to {np.nanmax(hz):.5g} Hz.\n"
                    "Widen the band, or choose other features."
                )
        return np.any(inside, axis=0)


def make_dims(**columns: Any) -> np.ndarray:
    """Build `dims` from named `columns`, which broadcast against one another.

    One must be `frequency_hz`. The result has a record for each element, in C order.

    >>> make_dims(frequency_hz=[100, 200], block=[[0], [1]]).tolist()
    [(100, 0), (200, 0), (100, 1), (200, 1)]
    """
    if "frequency_hz" not in columns:
        raise UsageError("The dims have no frequency_hz. Give NaN where a dimension has none.")
    arrays = [array.ravel() for array in np.broadcast_arrays(*columns.values())]
    fields = [(name, array.dtype) for name, array in zip(columns, arrays, strict=True)]
    return np.asarray(np.rec.fromarrays(arrays, fields))


@dataclass(frozen=True, kw_only=True)
class PooledSet(FeatureSet):
    """The base of features with one row for each 30 s excerpt, timed by its start.

    A subclass writes `sample_rate`, `dims` and `row`, and is otherwise a `FeatureSet`.

    >>> import earwitness as ew
    >>> class Peak(PooledSet):
    ...     sample_rate, dims = 8000, ew.make_dims(frequency_hz=np.nan)
    ...     def row(self, samples):
    ...         return [abs(samples).max()]
    >>> ew.extract(ew.Audio(np.full(8000, 0.5), 8000), Peak(name="peak")).values.tolist()
    [[0.5]]
    """

    pooled: ClassVar[bool] = True

    @abstractmethod
    def row(self, samples: np.ndarray) -> np.ndarray:
        """The `(dims,)` features of one excerpt's mono float32 samples at `sample_rate`."""

    def times(self, count: int) -> np.ndarray:
        return np.arange(count) * float(EXCERPT_SECONDS)

    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        for excerpt in all_excerpts(stream):
            yield np.array(self.row(excerpt.audio.samples), np.float32)[None]


def excerpt_frames(audio: Audio, features: FeatureSet, *, pool: bool) -> np.ndarray:
    """The checked frames of one mono excerpt. With `pool`, frames become one row."""
    if features.provider.package != BUILT_IN:  # others' code might change it in place
        audio = audio.with_samples(audio.samples.copy())
    blocks = list(features.frames(Stream.of(audio).resampled(features.sample_rate)))
    if wrong := {np.shape(block)[1:] for block in blocks} - {features._frame_shape}:
        raise UsageError(
            f"The {features.name} features gave rows of shape {wrong.pop()}, and their "
            f"dims have shape {features._frame_shape}.\nMake the two agree."
        )
    if not sum(map(len, blocks)):
        raise RecordingError("the audio", "it is too short for a frame of its features")
    frames = np.concatenate(blocks, dtype=np.float32)
    if not np.isfinite(frames).all():
        raise RecordingError("the audio", "its features are not finite numbers")
    if features.pooled or not pool:
        return frames
    return np.hstack([frames.mean(axis=0), frames.std(axis=0)])[None]


def block_numbers(dims: np.ndarray) -> np.ndarray:
    return dims["block"] if "block" in (dims.dtype.names or ()) else np.zeros(len(dims), int)
