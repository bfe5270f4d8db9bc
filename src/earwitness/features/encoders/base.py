"""What encoders share: each turns samples into layers of frames, and every layer is pooled."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from earwitness.features.base import PooledSet, make_dims
from earwitness.runtime.cache import content_hash
from earwitness.runtime.errors import EarwitnessError, RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.parts import BUILT_IN, Provider

Layers = list[np.ndarray]  # each `(frames, units)`

_PROBE_SECONDS = (2, 12)
_COVERED = 0.98  # of an excerpt, so that one of 30.1 s needs no fourth window of 10 s


@dataclass(frozen=True, kw_only=True)
class Encoder(PooledSet):
    """A row holds a block for each layer: its units' means, and their deviations if `framewise`.

    The fields are all that a saved model needs, so opening one runs no encoder. Windows are
    encoded one at a time, so no result depends on a batch.
    """

    source: Any  # where to find it
    sample_rate: int = 0
    widths: tuple[int, ...] = ()  # the units of each layer
    framewise: bool = True

    provider = Provider(BUILT_IN)
    kind: ClassVar[str]
    options: ClassVar[tuple[str, ...]]  # the keywords of `open`

    @classmethod
    @abstractmethod
    def open(cls, given: Any, **options: Any) -> Self:
        """Find the encoder that a user names, and try it."""

    @abstractmethod
    def reopened(self, given: Any = None) -> Self:
        """Find a saved model's encoder again, or as `given`, and refuse any other."""

    @abstractmethod
    def encode(self, samples: np.ndarray) -> Iterator[Layers]:
        """The layers of each window of an excerpt. The windows are of one length."""

    @property
    def dims(self) -> np.ndarray:
        statistics = np.array(["mean", "deviation"])[: 1 + self.framewise, None]
        return np.concatenate(
            [
                make_dims(frequency_hz=np.nan, block=layer, statistic=statistics, unit=range(width))
                for layer, width in enumerate(self.widths)
            ]
        )

    def row(self, samples: np.ndarray) -> np.ndarray:
        means, variances = [], []
        for layers in self.encode(samples):
            if (widths := _widths(layers)) != self.widths:
                facts = {"name": self.name, "before": self.widths, "after": widths}
                raise EarwitnessError(Note("encoders.size_changed", **facts))
            if not all(len(frames) and np.isfinite(frames).all() for frames in layers):
                raise RecordingError("the audio", Note("encoders.not_finite", name=self.name))
            means.append(np.hstack([frames.mean(axis=0) for frames in layers]))
            variances.append(np.hstack([frames.var(axis=0) for frames in layers]))
        mean = np.mean(means, axis=0)
        if not self.framewise:
            return mean
        deviation = np.sqrt(np.mean(variances, axis=0) + np.var(means, axis=0))
        blocks = np.hsplit(np.stack([mean, deviation]), np.cumsum(self.widths)[:-1])
        return np.concatenate(blocks, axis=None)

    def probed(self) -> Self:
        """Itself with the shape of its rows, as found on noise. Faults show here, and so early."""
        short, long = (probe_noise(seconds, self.sample_rate) for seconds in _PROBE_SECONDS)
        try:
            windows = list(self.encode(long))
            framewise = len(windows) > 1 or any(len(frames) > 1 for frames in windows[0])
            found = replace(self, widths=_widths(windows[0]), framewise=framewise)
            found.row(short)
        except RecordingError as error:
            fault = Note("encoders.probe_failed", reason=error.reason)
            raise EarwitnessError(fault) from error
        return found


def probe_noise(seconds: int, sample_rate: int) -> np.ndarray:
    # Only the legacy generator gives the same numbers in every version of NumPy.
    return np.random.RandomState(0).normal(0, 0.1, seconds * sample_rate).astype(np.float32)


def windows(samples: np.ndarray, span: int | None, covered: float = _COVERED) -> list[np.ndarray]:
    """As few evenly spread windows of `span` samples as cover that share of them. None is padded.

    >>> [window.tolist() for window in windows(np.arange(5), 3)]
    [[0, 1, 2], [2, 3, 4]]
    """
    span = min(span or len(samples), len(samples))
    starts = np.linspace(0, len(samples) - span, math.ceil(covered * len(samples) / span))
    return [samples[start : start + span] for start in starts.astype(int)]


def _widths(layers: Layers) -> tuple[int, ...]:
    return tuple(frames.shape[1] for frames in layers)


def as_frames(values: Any) -> np.ndarray:
    """Float32 `(frames, units)` of an array whose last axis holds the units."""
    array = np.atleast_1d(np.asarray(values).astype(np.float32, casting="same_kind"))
    return array.reshape(-1, array.shape[-1])


def files_hash(files: list[Path]) -> str:
    """One SHA-256 for the contents of several files, whatever their names."""
    return hashlib.sha256(" ".join(map(content_hash, files)).encode()).hexdigest()
