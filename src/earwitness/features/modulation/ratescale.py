"""The rate-scale filters of the cortical model of Chi, Ru and Shamma (JASA, 2005).

A rate is a temporal modulation in Hz, and a scale a spectral one in cycles an octave. Positive
rates answer patterns that move down in frequency. The response lags by about 0.6 / rate seconds.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
import scipy.fft

from earwitness.features.base import make_dims
from earwitness.features.modulation.bank import MAX_FILTERS, Bank, check_series
from earwitness.features.modulation.separable import (
    Filtering,
    SpectralFilter,
    TemporalFilter,
    circular_lags,
    sample_points,
    spectral_filter,
    stride_for,
    temporal_filter,
)
from earwitness.features.modulation.spectrogram import Source
from earwitness.runtime.checks import check_flag
from earwitness.runtime.errors import UsageError

_POINTS_A_CYCLE = 3.0  # of a scale, along frequency
_FINE_SCALE = 4.0
_OUTPUTS_A_CYCLE = 4.0  # of a rate, along time
_REACH_CYCLES = 5.0
_LEAST_REACH_SECONDS = 4.0  # slow swells of level leak into the tails
_LEAST_SCALE_REACH = 32  # bins; the finest filters are cut off at half a cycle a bin, and ring
_MAX_REACH = 1 << 13  # frames
_MAX_REACH_CELLS = 1 << 23  # frames times bins
_MAX_TAIL_FRAMES = 1 << 16
_MAX_OPEN_FRAMES = _MAX_REACH // 2


@dataclass(frozen=True, kw_only=True)
class RateScale(Bank):
    """Each of `rates_hz`, in both directions, with each of `scales_cpo`.

    With `open_ends`, the toolbox's default, the outermost rates and scales pass everything
    beyond them. The filters then span the whole clip, which may have up to 4,096 frames.

    >>> from earwitness.features.modulation.constant_q import ConstantQ
    >>> RateScale(spectrogram=ConstantQ(), frame_step=3).of(np.ones((90, 512), np.float32)).shape
    (30, 294)
    """

    rates_hz: tuple[float, ...] = (2.0, 4.0, 8.0)
    scales_cpo: tuple[float, ...] = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
    open_ends: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        frame_rate, octave_bins = self.spectrogram.frame_rate, self.spectrogram.octave_bins
        check_series(self, "rates_hz", _REACH_CYCLES * frame_rate / _MAX_REACH, np.inf)
        check_series(self, "scales_cpo", 0.05, np.inf)
        check_flag("open_ends", self.open_ends)
        if self.rates_hz[-1] >= frame_rate / 2:
            raise UsageError(
                f"{frame_rate:.4g} frames a second cannot carry a rate of {self.rates_hz[-1]:g} Hz."
                f"\nKeep rates_hz under {frame_rate / 2:.4g}, or shorten the hop."
            )
        if self.scales_cpo[-1] > octave_bins / 2:
            raise UsageError(
                f"{octave_bins:g} bins an octave cannot carry a scale of {self.scales_cpo[-1]:g} "
                f"cycles an octave.\nKeep scales_cpo within {octave_bins / 2:g}, or use more bins."
            )
        if self._reach * len(self.spectrogram.frequencies) > _MAX_REACH_CELLS:
            raise UsageError(
                f"The slowest filter spans {2 * self._reach:,} frames, too many for so many bins.\n"
                "Raise the lowest of rates_hz, lengthen the hop, or use fewer bins."
            )

    @property
    def dims(self) -> np.ndarray:
        rates = np.array(self.rates_hz)
        return make_dims(
            **self._subband_columns(),
            rate_hz=np.concatenate([-rates, rates])[:, None, None],
            scale_cpo=np.array(self.scales_cpo)[:, None],
        )

    def rate_gains(self, rate_hz: float, half: int) -> np.ndarray:
        """A rate filter at the first `half` of `2 * half` frequencies. It is 0 at the others."""
        cycles = np.arange(half) * rate_hz / self.spectrogram.frame_rate
        response = cycles**2 * np.exp(-3.5 * cycles) * np.sin(2 * np.pi * cycles)
        gains = scipy.fft.rfft(response - response.mean(), 2 * half)[:half]
        gains[0] = 0
        size = self._with_open_ends(np.abs(gains) / np.abs(gains).max(), rate_hz, self.rates_hz)
        return size * np.exp(1j * np.angle(gains))

    def scale_gains(self, scale_cpo: float) -> np.ndarray:
        """A scale filter at the non-negative frequencies of a DFT over at least twice the bins."""
        half = _power_of_two(len(self.spectrogram.frequencies))
        ratio = np.arange(half) * self.spectrogram.octave_bins / (2 * half * scale_cpo)
        gains = ratio**2 * np.exp(1 - ratio**2)
        opened = self._with_open_ends(gains, scale_cpo, self.scales_cpo)
        return opened * gains.sum() / max(opened.sum(), 1e-300)

    def scale_weights(self, scale_cpo: float, positions: np.ndarray) -> np.ndarray:
        """The `(positions, bins)` matrix that gives a scale filter's output, also between bins."""
        gains = self.scale_gains(scale_cpo)
        turns = np.outer(positions, np.arange(len(gains))) / (2 * len(gains))
        weights = scipy.fft.fft(gains * np.exp(2j * np.pi * turns), 2 * len(gains), norm="forward")
        weights = weights[:, : len(self.spectrogram.frequencies)]
        if self.open_ends:
            return weights
        reach = max(_REACH_CYCLES * self.spectrogram.octave_bins / scale_cpo, _LEAST_SCALE_REACH)
        return weights * _fade((positions[:, None] - np.arange(weights.shape[1])) / reach)

    def _with_open_ends(
        self, sizes: np.ndarray, value: float, values: tuple[float, ...]
    ) -> np.ndarray:
        sizes, peak = sizes.copy(), sizes.argmax()
        if self.open_ends and value == values[0]:
            sizes[:peak] = 1
        if self.open_ends and value == values[-1]:
            sizes[peak + 1 :] = 1
        return sizes

    @property
    def _reach(self) -> int:
        if self.open_ends:
            return _MAX_REACH
        seconds = max(_REACH_CYCLES / self.rates_hz[0], _LEAST_REACH_SECONDS)
        return min(math.ceil(seconds * self.spectrogram.frame_rate), _MAX_REACH)

    @property
    def _longest_stride(self) -> int:
        return self._stride(self.rates_hz[0])

    def _stride(self, rate_hz: float) -> int:
        if self.open_ends:
            return self.frame_step
        cycle = self.spectrogram.frame_rate / rate_hz
        return stride_for(cycle / _OUTPUTS_A_CYCLE, self.frame_step)

    def _length_and_means(self, source: Source) -> tuple[int, np.ndarray]:
        count, sums = 0, np.zeros(len(self.spectrogram.frequencies))
        for block in source():
            count, sums = count + len(block), sums + block.sum(axis=0)
        if self.open_ends and count > _MAX_OPEN_FRAMES:
            raise UsageError(
                f"open_ends works on up to {_MAX_OPEN_FRAMES / self.spectrogram.frame_rate:.0f} s, "
                "as its filters span the whole clip.\nCut the recording, or leave open_ends out."
            )
        return count, sums / max(count, 1)

    def _temporal(self, rate_hz: float, places: np.ndarray, total_frames: int) -> TemporalFilter:
        # The tail changes slowly and scales with the recording, so a long one borrows a shorter's.
        halvings = ((total_frames - 1) // _MAX_TAIL_FRAMES).bit_length()
        frames, frame_rate = -(-total_frames >> halvings), self.spectrogram.frame_rate
        half = _power_of_two(max(frames, 512, 2 * math.ceil(frame_rate / rate_hz)))
        # A clip that ends within two cycles is all onset, which is too steep to interpolate.
        steady = total_frames * rate_hz > 2 * frame_rate
        stride = self._stride(rate_hz) if steady else self.frame_step
        near, sums = _rate_filter(self, rate_hz, half, len(places), stride)
        places = places[::stride] >> halvings
        return near.with_tail(sums[places % len(sums)] - sums[(places - frames) % len(sums)])

    def _filtered(self, filtering: Filtering, places: np.ndarray, total_frames: int) -> np.ndarray:
        temporals = [self._temporal(rate, places, total_frames) for rate in self.rates_hz]
        return filtering.averages(_scale_filters(self), temporals)


@functools.lru_cache(maxsize=4 * MAX_FILTERS)
def _rate_filter(
    bank: RateScale, rate_hz: float, half: int, size: int, stride: int
) -> tuple[TemporalFilter, np.ndarray]:
    """The near part of `_response` as a filter for blocks of `size` frames, and the other part."""
    near, sums = _response(bank, rate_hz, half)
    lags = circular_lags(size)
    return temporal_filter(near.take(lags, mode="wrap") * (np.abs(lags) < half), stride), sums


@functools.lru_cache(maxsize=MAX_FILTERS)
def _response(bank: RateScale, rate_hz: float, half: int) -> tuple[np.ndarray, np.ndarray]:
    """A rate filter for a recording of up to `half` frames, in two parts. Both are circular.

    A one-sided filter has faint tails that never end, which no block could hold. So the first
    part is its impulse response faded out at its reach. The rest answers little but the
    recording's mean. The second part is its running sum: its answer to a step.
    """
    whole = scipy.fft.ifft(bank.rate_gains(rate_hz, half), 2 * half)
    fade = _fade(circular_lags(2 * half) / bank._reach)
    near = whole * fade
    if not bank.open_ends:
        near -= near.sum() * fade / fade.sum()  # fading must not let a constant through
    return near.astype(np.complex64), np.cumsum(whole - near).astype(np.complex64)


@functools.lru_cache(maxsize=16)
def _scale_filters(bank: RateScale) -> list[SpectralFilter]:
    filters = []
    for scale in bank.scales_cpo:
        # A subband holds many cycles of a fine scale, whose errors then average out.
        cycles = min(scale, math.sqrt(scale * _FINE_SCALE))
        spacing = bank.spectrogram.octave_bins / (cycles * _POINTS_A_CYCLE)
        positions, subbands = sample_points(bank.subbands, 1 if bank.open_ends else spacing)
        parts = np.array_split(positions, len(positions) // 128 + 1)
        weights = np.concatenate([bank.scale_weights(scale, part) for part in parts])
        # The conjugate answers upward motion, whose negative rates come first.
        filters.append(spectral_filter(weights.conj(), subbands))
    return filters


def _fade(distances: np.ndarray) -> np.ndarray:
    """1 up to a distance of 0.6, and then a raised cosine down to 0 at a distance of 1."""
    return np.sin(np.pi / 2 * np.clip(2.5 - 2.5 * np.abs(distances), 0, 1)) ** 2


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
