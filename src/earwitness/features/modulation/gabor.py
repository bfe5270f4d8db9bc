"""Gabor energy contours: how strongly each subband shows stripes of a width and a direction.

Wavelengths count frames along time and bins along frequency. At 0° the stripes are vertical,
as onsets are; at 90° they are horizontal, as held partials are.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from earwitness.features.base import make_dims
from earwitness.features.modulation.bank import Bank, check_series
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

# Wavelengths between the outputs that are computed.
_BIN_SPACING = 0.4
_TIME_SPACING = 0.3


@dataclass(frozen=True, kw_only=True)
class Gabor(Bank):
    """Each of `wavelengths` at each of `orientations_deg`, on each subband with zeros around it.

    The envelope's deviation is half a wavelength, and the kernel ends at three deviations.

    >>> from earwitness.features.modulation.spectrogram import Stft
    >>> Gabor(spectrogram=Stft()).of(np.ones((90, 513), np.float32)).shape
    (90, 294)
    """

    wavelengths: tuple[float, ...] = (2.5, 5.0, 7.5, 10.0, 12.5, 15.0, 17.5)
    orientations_deg: tuple[float, ...] = (0.0, 30.0, 60.0, 90.0, 120.0, 150.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_series(self, "wavelengths", 2, 256)
        check_series(self, "orientations_deg", 0, 180)

    @property
    def dims(self) -> np.ndarray:
        return make_dims(
            **self._subband_columns(),
            wavelength=np.array(self.wavelengths)[:, None, None],
            orientation_deg=np.array(self.orientations_deg)[:, None],
        )

    @property
    def _reach(self) -> int:
        return _radius(self.wavelengths[-1])

    @property
    def _longest_stride(self) -> int:
        return stride_for(_TIME_SPACING * self.wavelengths[-1], self.frame_step)

    def _filtered(self, filtering: Filtering, places: np.ndarray, total_frames: int) -> np.ndarray:
        contours = []
        for wavelength in self.wavelengths:
            # An orientation and 180° less it are mirror images in time.
            pairs = {}
            for angle in {min(angle, 180 - angle) for angle in self.orientations_deg}:
                temporal = _temporal(wavelength, angle, filtering.size, self.frame_step)
                mirror = angle != 90 and 180 - angle in self.orientations_deg
                spectral = _spectral(self, wavelength, angle)
                pairs[angle] = filtering.averages([spectral], [temporal], mirror=mirror)
            contours += [pairs[min(a, 180 - a)][:, int(a > 90)] for a in self.orientations_deg]
        return np.stack(contours, axis=1)


@functools.lru_cache(maxsize=64)
def _temporal(wavelength: float, angle: float, size: int, frame_step: int) -> TemporalFilter:
    response = _wave(circular_lags(size), wavelength, math.cos(math.radians(angle)))
    return temporal_filter(response, stride_for(_TIME_SPACING * wavelength, frame_step))


@functools.lru_cache(maxsize=256)
def _spectral(bank: Gabor, wavelength: float, angle: float) -> SpectralFilter:
    positions, subbands = sample_points(bank.subbands, _BIN_SPACING * wavelength)
    weights = np.zeros((len(positions), bank.subbands[-1].stop), np.complex64)
    for index, band in enumerate(bank.subbands):
        lags = positions[subbands == index, None] - np.arange(band.start, band.stop)
        weights[subbands == index, band] = _wave(lags, wavelength, math.sin(math.radians(angle)))
    return spectral_filter(weights, subbands)


def _wave(lags: np.ndarray, wavelength: float, share: float) -> np.ndarray:
    """One axis of the kernel, where `share` is the cosine between that axis and the wave."""
    cycles = lags / wavelength
    inside = np.clip(_radius(wavelength) + 1 - np.abs(lags), 0, 1)
    return inside * np.exp(-2 * cycles**2 + 2j * np.pi * share * cycles)


def _radius(wavelength: float) -> int:
    return math.ceil(1.5 * wavelength)
