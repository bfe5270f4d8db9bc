"""Steady lines in the spectrum: mains hum, a whine, a pilot tone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import ndimage

from earwitness.audio.filters import filtered
from earwitness.audio.level import decibels, rms
from earwitness.audio.signal import Audio
from earwitness.properties.base import Property
from earwitness.properties.spectra import (
    BIN_HZ,
    on_every_channel,
    steady_spectrum,
)

_STANDS_OUT_DB, _DIFFERS_DB = 6, 4
_STRONG_DB, _DRIFT = 14, 0.015  # a motor's whine differs by about that share between recordings
_LOUDEST_DB = -6  # a line with more of the power than this is the sound itself
_LOWEST_HZ, _NOTCH_HZ, _SHIFT_HZ = 20, 8, 20
_MOST_LINES, _MOST_COLUMNS = 24, 12


@dataclass(frozen=True, kw_only=True)
class Tones(Property):
    """For each bin of 2.5 Hz, how far its quiet level stands out, and that level, in dB."""

    name = "tones"
    noun = "steady tones"
    version: ClassVar[int] = 3

    def measure(self, audio: Audio) -> np.ndarray:
        steady, smooth = map(decibels, steady_spectrum(audio))
        return np.array([steady - smooth, steady])

    def can_impose(self, own: np.ndarray, other: np.ndarray) -> bool:
        return bool(len(lines(own, other)) or len(lines(other, own)))

    def impose(
        self, audio: Audio, own: np.ndarray, other: np.ndarray, random: np.random.Generator
    ) -> Audio:
        level, heights = rms(audio), self.measure(audio)[0]
        removed = BIN_HZ * np.array([_own_line(heights, at) for at in lines(own, other)])

        def notches(hz: np.ndarray) -> np.ndarray:
            return np.prod(1 - np.exp(-(((hz[:, None] - removed) / _NOTCH_HZ) ** 4)), axis=1)

        if len(removed):
            # A hole would mark the label as the line did, so the sound beside it is shifted in.
            kept, times = filtered(audio, notches, reach_seconds=0.4), np.arange(len(audio.samples))
            carrier = np.sqrt(2) * np.cos(2 * np.pi * _SHIFT_HZ * times / audio.sample_rate)
            shifted = kept.with_samples((kept.samples.T * carrier.astype(np.float32)).T)
            filling = filtered(shifted, lambda hz: np.sqrt(1 - notches(hz) ** 2), reach_seconds=0.4)
            audio = kept.with_samples(kept.samples + filling.samples)
        added = [at for at in lines(other, own) if at * BIN_HZ < audio.sample_rate / 2]
        if not added:
            return audio
        # Every line repeats after one frame of the fine spectrum.
        period = round(audio.sample_rate / BIN_HZ)
        turns = np.outer(np.arange(period), added) / period + random.random(len(added))
        wave = np.sin(2 * np.pi * turns) @ (np.sqrt(2) * level * 10 ** (other[1, added] / 20))
        return on_every_channel(audio, np.resize(wave, len(audio.samples)))

    def typical(self, values: np.ndarray) -> np.ndarray:
        """The median, with a line too wherever most recordings have a strong one close by."""
        median, heights = super().typical(values), np.nan_to_num(values[:, 0])
        recordings, bins = np.nonzero(heights >= _STRONG_DB)
        near = np.zeros(heights.shape, bool)
        for recording, at in zip(recordings, bins, strict=True):
            near[recording, _around(at)] = True
        for (region,) in ndimage.find_objects(ndimage.label(2 * near.sum(axis=0) > len(near))[0]):
            if not (median[0, region] >= _STRONG_DB).any():
                rows, middle = (
                    np.flatnonzero(near[:, region].any(axis=1)),
                    (region.start + region.stop) // 2,
                )
                peaks = [values[row, :, _own_line(heights[row], middle)] for row in rows]
                median[:, middle] = np.median(peaks, axis=0)
        return median

    def columns(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """The lines that some recordings have and others lack, whatever their labels."""
        heights = np.nan_to_num(values[:, 0])
        spread = np.maximum(heights, _STANDS_OUT_DB).std(axis=0)
        spread[: round(_LOWEST_HZ / BIN_HZ)] = 0
        peaks = (spread == ndimage.maximum_filter(spread, 7)) & (spread > 0.4 * spread.max())
        best = np.argsort(-spread * peaks)[: min(_MOST_COLUMNS, peaks.sum())]
        return {
            f"line at {BIN_HZ * at:,g} Hz, dB over its surroundings": heights[:, at] for at in best
        }


def _around(at: int, drift: float = _DRIFT) -> slice:
    return slice(at - int(drift * at), at + int(drift * at) + 1)


def _own_line(heights: np.ndarray, at: int) -> int:
    """Where one recording has the line that its label has about there."""
    near = _around(at, 2 * _DRIFT)
    strong = heights[near].max(initial=0) >= _STRONG_DB
    return near.start + int(heights[near].argmax()) if strong else at


def lines(value: np.ndarray, without: np.ndarray) -> np.ndarray:
    """The bins of the lines that one typical value has and another lacks, the clearest first."""
    (heights, levels), rival = np.nan_to_num(value), np.nan_to_num(without[0])
    peaks = (heights >= _STANDS_OUT_DB) & (heights == ndimage.maximum_filter(heights, 7))
    peaks &= heights >= ndimage.maximum_filter(rival, 3) + _DIFFERS_DB
    found = np.flatnonzero(peaks & (levels < _LOUDEST_DB))
    found = found[found * BIN_HZ >= _LOWEST_HZ]
    return found[np.argsort(-heights[found])[:_MOST_LINES]]
