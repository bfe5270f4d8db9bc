"""Banks of Gaussian wavelets. Frequencies are in cycles a sample, and wavelet 0 is the highest."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

SIGMA_PER_BANDWIDTH = math.sqrt(3) / math.pi


@dataclass(frozen=True)
class Bank:
    """Geometrically spaced wavelets, then evenly spaced ones that fill the gap down to zero."""

    per_octave: int
    n_geometric: int
    morlet: bool  # a Morlet wavelet ignores a constant; a Gabor wavelet lets a little through
    n_bins: int = 0  # for a bank that is only ever used on this grid, where its gain is then set

    @classmethod
    @lru_cache(maxsize=64)
    def for_averaging(cls, samples: float, per_octave: int, *, morlet: bool) -> Bank:
        """The bank whose low-pass averages over about this many samples."""
        shortest = 2 if per_octave == 1 else 4 * per_octave
        return cls(per_octave, 1 + round(per_octave * math.log2(samples / shortest)), morlet)

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def centres(self) -> np.ndarray:
        ratio = 2 ** (-1 / self.per_octave)
        dilations = ratio ** np.arange(self.n_geometric)
        geometric = dilations * (1 + ratio) / 4
        n_even = 0 if self.per_octave == 1 else round(ratio / (1 - ratio) - 0.5)
        drops = np.linspace(0, dilations[-1] * (3 * ratio - 1) / 4, n_even + 1)[1:]
        return np.concatenate([geometric, geometric[-1] - drops])

    @cached_property
    def bandwidths(self) -> np.ndarray:
        ratio = 2 ** (-1 / self.per_octave)
        return ratio ** np.minimum(np.arange(len(self)), self.n_geometric - 1) * (1 - ratio) / 2

    @cached_property
    def sigmas(self) -> np.ndarray:
        """The standard deviation of each wavelet's frequency response."""
        return self.bandwidths * SIGMA_PER_BANDWIDTH

    @property
    def lowpass_sigma(self) -> float:
        return float(self.sigmas[-1]) * (2 if self.per_octave == 1 else 1)

    @cached_property
    def gain(self) -> float:
        """The factor that brings the peak of the geometric wavelets' summed power to 2."""
        if self.n_bins:
            grid = np.arange(self.n_bins) / self.n_bins
        else:
            lowest = self.centres[self.n_geometric - 1]
            grid = np.geomspace(lowest / 2, 0.5, 1000 + 4 * self.n_geometric)
        power = np.sum([self._shape(j, grid) ** 2 for j in range(self.n_geometric)], axis=0)
        return math.sqrt(2 / power.max())

    def response(self, j: int, frequencies: np.ndarray) -> np.ndarray:
        """The frequency response of wavelet `j`, which is real and has period 1."""
        return self.gain * self._shape(j, frequencies)

    def lowpass_response(self, frequencies: np.ndarray) -> np.ndarray:
        return _periodic_gaussian(frequencies, self.lowpass_sigma)

    def taps(self, j: int, level: int, sigmas: float) -> np.ndarray:
        """The later half of wavelet `j` in time, for a signal with one sample in `2**level`."""
        window = gaussian_taps(self.sigmas[j] * 2**level, sigmas)
        turns = self.centres[j] * 2**level * np.arange(len(window))
        wavelet = window * np.exp(2j * np.pi * turns)
        if self.morlet:
            wavelet -= window * (2 * wavelet.real.sum() - window[0])
        return self.gain * wavelet

    def _shape(self, j: int, frequencies: np.ndarray) -> np.ndarray:
        centre, sigma = self.centres[j], self.sigmas[j]
        shape = _periodic_gaussian(frequencies - centre, sigma)
        if self.morlet:
            shape -= _periodic_gaussian(centre, sigma) * _periodic_gaussian(frequencies, sigma)
        return shape


def gaussian_taps(sigma: float, sigmas: float) -> np.ndarray:
    """The later half, `sigmas` deviations long, of the low-pass whose response has this `sigma`."""
    duration = 1 / (2 * np.pi * sigma)
    taps = np.exp(-0.5 * (np.arange(math.ceil(sigmas * duration) + 1) / duration) ** 2)
    return taps / (2 * taps.sum() - taps[0])


def _periodic_gaussian(offsets: np.ndarray, sigma: float) -> np.ndarray:
    # Two periods are enough for the widest wavelet. The cap spares exp its slow underflows.
    nearest = np.abs(offsets - np.round(offsets))
    return np.exp(-0.5 * np.minimum(np.array([nearest, 1 - nearest]) / sigma, 12) ** 2).sum(axis=0)
