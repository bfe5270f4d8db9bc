"""Where one sound gives way to another, so that a window can end there and hold one sound.

A cut is good where two Gaussians fit the band levels on its sides better than one (the likelihood
ratio of Chen and Gopalakrishnan, 1998), where it lies in a pause, and where it gives the usual
length. Time counts in hundredths of that length, so a bat's call and a song are treated alike.
"""

import numpy as np

from earwitness.audio.arrays import zero_pad
from earwitness.audio.spectrum import hann, stft

SHORTEST, LONGEST, LOOKAHEAD = 0.4, 1.5, 0.5  # of the usual length

_FRAMES, _BANDS = 100, 16
_LEAST_HOP = 4  # samples
_FLOOR = 1e-8  # of the loudest frame's power
_LEAST_VARIANCE, _LEAST_GAIN = 0.2, 0.02  # so that a steady sound has no changes
_PAUSE_DEPTH, _PAUSE_WEIGHT = 4.0, 0.1  # in natural logs of power, so 17 dB
_GAIN_WEIGHT, _LATENESS_WEIGHT, _LENGTH_WEIGHT = 0.7, 0.5, 2.0


def best_cut(samples: np.ndarray, usual: int) -> int:
    """Where to end a window that starts with these mono samples, of which it usually has `usual`.

    There are more than `LONGEST` times that many, and if possible `LOOKAHEAD` more.

    >>> noise = np.random.default_rng(0).normal(size=16000)
    >>> round(best_cut(np.where(np.arange(16000) < 6000, noise, np.sin(range(16000))), 8000), -3)
    6000
    """
    hop = usual // _FRAMES
    if hop < _LEAST_HOP:
        return usual
    power = _band_power(samples, hop)
    shortest, longest, ahead = (round(_FRAMES * each) for each in (SHORTEST, LONGEST, LOOKAHEAD))
    cuts = np.arange(shortest, min(longest, len(power) - shortest) + 1)
    stops, lengths = np.minimum(cuts + ahead, len(power)), np.log(cuts / _FRAMES)
    gains = np.maximum(_likelihood_gains(np.log(power), cuts, stops), 0)
    level = np.log(np.convolve(power.sum(axis=1), np.ones(3), "same"))
    pauses = np.maximum(np.quantile(level, 0.9) - level[cuts] - _PAUSE_DEPTH, 0)
    merits = np.log(gains + _LEAST_GAIN) + _PAUSE_WEIGHT * pauses
    # Of two plain changes the earlier should win, as the later can still end the next window.
    merits += gains * (_GAIN_WEIGHT - _LATENESS_WEIGHT * lengths) - _LENGTH_WEIGHT * lengths**2
    return int(cuts[merits.argmax()]) * usual // _FRAMES


def _band_power(samples: np.ndarray, hop: int) -> np.ndarray:
    """`(frames, bands)`, in which frame t is centred between samples `t * hop` and the next hop."""
    spectra = stft(zero_pad(samples, hop // 2, hop), hann(2 * hop), hop)
    edges = np.unique(np.geomspace(2, hop, _BANDS + 1).astype(int))[:-1]
    power = np.add.reduceat(spectra.real**2 + spectra.imag**2, edges, axis=1, dtype=float)
    return power + _FLOOR * power.sum(axis=1).max() + 1e-30


def _likelihood_gains(levels: np.ndarray, cuts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each cut, what a frame and band gain by parting the frames up to its stop there."""
    bands = levels.shape[1]
    levels = zero_pad(levels - levels.mean(axis=0), 1, 0)
    sums, products = levels.cumsum(axis=0), (levels[:, :, None] * levels[:, None]).cumsum(axis=0)

    def cost(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        counts = ends - starts
        means = (sums[ends] - sums[starts]) / counts[:, None]
        spread = (products[ends] - products[starts]) / counts[:, None, None]
        spread += _LEAST_VARIANCE * np.eye(bands) - means[:, :, None] * means[:, None]
        return counts * np.linalg.slogdet(spread)[1]

    zeros = np.zeros_like(cuts)
    return (cost(zeros, stops) - cost(zeros, cuts) - cost(cuts, stops)) / (stops * bands)
