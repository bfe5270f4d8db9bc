"""What every bank of modulation filters is: filters, subbands, and a way through long audio."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from earwitness.audio.arrays import blocks, joined
from earwitness.features.modulation.separable import Filtering, circular_lags
from earwitness.features.modulation.spectrogram import (
    BLOCK_FRAMES,
    Source,
    Spectrogram,
    memoised,
)
from earwitness.kernels.fourier import next_fast_size
from earwitness.runtime.checks import check_number
from earwitness.runtime.errors import UsageError

MAX_FILTERS = 32  # along one axis of a bank


@dataclass(frozen=True, kw_only=True)
class Bank(ABC):
    """Filters on `spectrogram`, averaged between `subband_edges_hz`, every `frame_step` frames.

    The outer subbands are open-ended, and one that holds no bin is dropped.
    """

    spectrogram: Spectrogram
    frame_step: int = 1
    subband_edges_hz: tuple[float, ...] = (200.0, 400.0, 800.0, 1600.0, 3200.0, 8000.0)

    def __post_init__(self) -> None:
        check_series(self, "subband_edges_hz", 0, 96000, fewest=0)

    @functools.cached_property
    def subbands(self) -> list[slice]:
        hz = self.spectrogram.frequencies
        edges = [0, *np.searchsorted(hz, self.subband_edges_hz).tolist(), len(hz)]
        return [slice(low, high) for low, high in pairwise(edges) if low < high]

    @property
    @abstractmethod
    def dims(self) -> np.ndarray:
        """One record a dimension, with the subband varying fastest."""

    def of(self, values: np.ndarray) -> np.ndarray:
        """Filter a whole `(frames, bins)` spectrogram, linear or log, to `(frames, dims)`."""
        bins = len(self.spectrogram.frequencies)
        if np.shape(values)[1:] != (bins,) or not len(values):
            raise UsageError(
                f"The array has the shape {np.shape(values)}, and the bank needs frames of {bins} "
                "bins.\nGive it (frames, bins), made with the bank's own spectrogram."
            )
        if not np.isfinite([values.min(), values.max()]).all():
            raise UsageError("The spectrogram holds values that are not finite. Replace them.")
        return joined(list(self.frames(lambda: iter([values]))))

    def frames(self, source: Source) -> Iterator[np.ndarray]:
        """Filter a spectrogram that arrives in blocks, and may be read twice."""
        source = memoised(source)
        total_frames, means = self._length_and_means(source)
        # Blocks start on every filter's grid, so that the same outputs are computed in any block.
        grid = self._longest_stride
        margin = grid * (math.ceil(self._reach / grid) + 2)  # interpolation looks two outputs on
        size = grid * math.ceil(self._block_frames / grid)
        for block in blocks(source(), size, margin):
            # The transform is circular. Zeros keep the ends apart, as far as the filters reach
            # or, in a short clip, as far as its frames can lie from one another.
            reach = min(margin, len(block.rows) + 4 * grid)
            room = len(block.rows) + reach - min(block.before, block.after)
            points = grid * next_fast_size(math.ceil(room / grid))
            wanted = range(block.before, block.before + block.length, self.frame_step)
            filtering = Filtering(block.rows, means, points, wanted)
            # Which frame of the recording each point of the transform stands for.
            middle = len(block.rows) // 2
            places = circular_lags(points, middle) + middle + block.start - block.before
            yield self._filtered(filtering, places, total_frames).reshape(len(wanted), -1)

    def _length_and_means(self, source: Source) -> tuple[int, np.ndarray]:
        """The number of frames and each bin's mean. A bank that needs neither reads nothing."""
        return 0, np.zeros(len(self.spectrogram.frequencies))

    @property
    def _block_frames(self) -> int:
        return max(
            4 * self._reach, BLOCK_FRAMES, min(8192, round(48 * self.spectrogram.frame_rate))
        )

    def _subband_columns(self) -> dict[str, np.ndarray]:
        hz = self.spectrogram.frequencies
        return {
            "frequency_hz": np.array([np.median(hz[band]) for band in self.subbands]),
            "low_hz": np.array([hz[band][0] for band in self.subbands]),
            "high_hz": np.array([hz[band][-1] for band in self.subbands]),
        }

    @property
    @abstractmethod
    def _reach(self) -> int:
        """How many frames to either side an output depends on."""

    @property
    @abstractmethod
    def _longest_stride(self) -> int: ...

    @abstractmethod
    def _filtered(self, filtering: Filtering, places: np.ndarray, total_frames: int) -> np.ndarray:
        """The averages, with the frames first and then the axes of `dims`."""


def check_series(owner: Any, name: str, low: float, high: float, *, fewest: int = 1) -> None:
    """Turn a field that holds a number, or several, into an ascending tuple of floats."""
    value = getattr(owner, name)
    values = value if isinstance(value, tuple | list) else (value,)
    if not fewest <= len(values) <= MAX_FILTERS:
        raise UsageError(f"{name} has {len(values)} values. Give {fewest} to {MAX_FILTERS}.")
    for item in values:
        check_number(f"A value of {name}", item, low, high)
    object.__setattr__(owner, name, tuple(sorted(set(map(float, values)))))
