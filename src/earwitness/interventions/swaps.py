"""Swaps give a recording one property of another, the donor.

Removing a property makes audio unlike any that a model has met. A swap does not, so a donor of the
same label and one of another label differ only in what that property says about the label.
"""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.interventions.bands import (
    Highpass,
    Highpass2016,
    Infrasound,
    RemoveBand,
    Ultrasound,
)
from earwitness.interventions.base import Intervention


@dataclass(frozen=True, kw_only=True)
class Swap(ABC):
    """The donor may have any sample rate, length and channels."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # part of the cache key: raise it when the output changes

    @abstractmethod
    def __call__(self, audio: Audio, donor: Audio) -> Audio: ...

    def identity(self) -> list[Any]:
        return [self.name, self.version, dataclasses.asdict(self)]


@dataclass(frozen=True, kw_only=True)
class FilterSwap(Swap):
    """Takes from the donor exactly what a zero-phase filter removes."""

    name = "swap-filtered"
    removal: Intervention

    def __call__(self, audio: Audio, donor: Audio) -> Audio:
        return _refilled(audio, _shaped_like(audio, donor), self.removal)

    def identity(self) -> list[Any]:
        return [self.name, self.version, self.removal.identity()]


@dataclass(frozen=True, kw_only=True)
class BandSwap(Swap):
    """Takes from the donor the band that `remove-band` removes."""

    name = "swap-band"
    low_hz: float
    high_hz: float

    def __call__(self, audio: Audio, donor: Audio) -> Audio:
        removal = RemoveBand(low_hz=self.low_hz, high_hz=self.high_hz)
        return _refilled(audio, _shaped_like(audio, donor), removal)


def band_swap(change: Intervention) -> Swap | None:
    """The swap of the band that an intervention removes, if it removes one."""
    match change:
        case Infrasound() | Ultrasound() | Highpass() | RemoveBand():
            return FilterSwap(removal=change)
        case Highpass2016():  # it turns the phase of higher bands too, so cannot serve itself
            return BandSwap(low_hz=0, high_hz=max(change.cutoff_hz, 5))
    return None


def octaves(sample_rate: int) -> list[tuple[float, float]]:
    """The bands of a sweep: infrasound, then octaves from 20 Hz up to half the sample rate.

    A last band of less than half an octave joins the one before.

    >>> octaves(1000)
    [(0.0, 20.0), (20.0, 40.0), (40.0, 80.0), (80.0, 160.0), (160.0, 320.0), (320.0, 500.0)]
    """
    top = sample_rate / 2
    edges = [0.0, *(20.0 * 2**n for n in range(15) if 20 * 2 ** (n + 0.5) <= top), top]
    return [(edges[n], edges[n + 1]) for n in range(len(edges) - 1)]


def _refilled(audio: Audio, donor: Audio, removal: Intervention) -> Audio:
    """What the filter keeps of the audio plus what it removes of the donor, in one pass."""
    difference = audio.with_samples(audio.samples - donor.samples)
    kept = removal(difference)
    return audio if kept is difference else audio.with_samples(kept.samples + donor.samples)


def _shaped_like(audio: Audio, donor: Audio) -> Audio:
    """The donor at the audio's rate, length and channels. Mirroring extends it without a click."""
    length = len(audio.samples)
    needed = int((audio.seconds + 1) * donor.sample_rate)
    donor = donor.with_samples(donor.samples[:needed])
    donor = donor if donor.channels == audio.channels else donor.to_mono()
    rows = donor.resampled(audio.sample_rate).samples[:length]
    rows = rows.reshape(-1, donor.channels)
    if len(rows) < length:
        rows = np.pad(
            rows, [(0, length - len(rows)), (0, 0)], "symmetric" if len(rows) else "constant"
        )
    rows = np.broadcast_to(rows, (length, audio.channels))
    return audio.with_samples(rows.reshape(audio.samples.shape))
