"""What the default features measure: texture, harmony, rhythm and timbre.

Inside this package, arrays are `(bands, frames)`, as nearly every statistic runs along time.
"""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from earwitness.audio.arrays import fix_length
from earwitness.features.default.kernels import less_local_mean, shifted_products
from earwitness.features.default.preprocessing import (
    BINS,
    FRAME_RATE,
    OCTAVE_BINS,
    SAMPLE_RATE,
    Clip,
    band_means,
    constant_q,
    log_magnitude,
)
from earwitness.features.mfcc import mel_filters
from earwitness.features.modulation.ratescale import RateScale
from earwitness.features.scattering.engine import SCALE, Scattering
from earwitness.features.scattering.sets import TimeScattering


@dataclass(frozen=True, eq=False)
class Statistic:
    """Values of one kind, with what they measure. The descriptions broadcast against them."""

    name: str
    values: np.ndarray
    frequency_hz: ArrayLike = np.nan
    rate_hz: ArrayLike = np.nan
    scale_cpo: ArrayLike = np.nan


Block = list[Statistic]  # a learner gives each block a weight of its own


def centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.sum(axis=1, keepdims=True) / rows.shape[1]


def root_mean_squares(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(rows, rows) / rows.shape[1])


def standardised(rows: np.ndarray, least: float) -> np.ndarray:
    """Rows of mean 0 and deviation 1. Those that move by less than `least` stay small."""
    rows = centred(rows)
    return rows / (root_mean_squares(rows)[:, None] + least)


def lagged_products(rows: np.ndarray, lag: int = 0) -> np.ndarray:
    """The mean product of each row with each row `lag` frames later."""
    return rows[:, : max(rows.shape[1] - lag, 0)] @ rows[:, lag:].T / rows.shape[1]


def log_covariance(rows: np.ndarray, least: float) -> np.ndarray:
    """Half of the matrix logarithm of the covariance of centred rows, where plain distances work.

    After Arsigny, Fillard, Pennec and Ayache (Magnetic Resonance in Medicine, 2006). Variances
    under `least` count for little.
    """
    values, vectors = np.linalg.eigh(lagged_products(rows).astype(np.float64))
    logarithm = vectors * np.log1p(np.maximum(values, 0) / least) @ vectors.T
    return logarithm[_lower_triangle(len(values), 0)]


@functools.cache
def _lower_triangle(size: int, diagonal: int) -> np.ndarray:
    return np.tri(size, k=diagonal, dtype=bool)


def positive_diff(rows: np.ndarray) -> np.ndarray:
    """How much each value rose since the frame before."""
    rises = np.zeros_like(rows)
    np.subtract(rows[:, 1:], rows[:, :-1], out=rises[:, 1:])
    return np.maximum(rises, 0, out=rises)


_SCATTERING = TimeScattering(
    name="scattering", averaging_seconds=0.372, wavelets_per_octave=(8, 1), lowest_hz=30
)
# Scattering adds the fast beating that frames miss, and a few seconds are enough to measure that.
_SCATTERED_SAMPLES = 6 * SAMPLE_RATE
_LEAST_DEPTH = 0.03


def texture(clip: Clip) -> list[Block]:
    """How the energy in each band is modulated, by scattering and by rate-scale filters."""
    bank, dims = _rate_scale(clip.high_hz)
    strengths = bank.of(clip.semitone_levels.T)
    axes = dims["frequency_hz"], dims["rate_hz"], dims["scale_cpo"]
    return [
        [_scattering(clip)],
        [Statistic("rate-scale mean", np.log1p(strengths.mean(axis=0) / 0.003), *axes)],
        [Statistic("rate-scale deviation", np.log(1 + strengths / 0.01).std(axis=0), *axes)],
    ]


def _scattering(clip: Clip) -> Statistic:
    """The second order over the first: how deeply each band beats at each rate."""
    engine, dims = _scattering_up_to(clip.high_hz)
    middle = clip.samples[max(len(clip.samples) - _SCATTERED_SAMPLES, 0) // 2 :]
    middle = middle[:_SCATTERED_SAMPLES]
    averages = engine.averages(fix_length(middle, len(middle) + -len(middle) % engine.hop)) / SCALE
    first, second = averages[1 : 1 + engine.n_bands], averages[1 + engine.n_bands :]
    floors = np.sqrt(np.sqrt(np.pi) * engine.banks[0].sigmas[engine.bands, None])
    depths = second.sum(axis=1) / np.hypot(first, floors).sum(axis=1)[engine.parents - 1]
    values = np.log(np.maximum(depths, _LEAST_DEPTH))
    return Statistic("scattering", values, dims["frequency_hz"], dims["rate_hz"])


@functools.lru_cache(maxsize=4)
def _scattering_up_to(high_hz: float) -> tuple[Scattering, np.ndarray]:
    """The transform on just the bands that are heard, and the dims of its second order."""
    whole, dims = _SCATTERING.engine, _SCATTERING.dims
    hz = dims["frequency_hz"]
    heard = (constant_q(high_hz).frequencies[1] < hz) & (hz < high_hz)
    bands = np.flatnonzero(heard[dims["order"] == 1])
    engine = Scattering(
        whole.banks, hop_level=whole.hop_level, bands=range(bands[0], bands[-1] + 1)
    )
    return engine, dims[heard & (dims["order"] == 2)]


@functools.lru_cache(maxsize=4)
def _rate_scale(high_hz: float) -> tuple[RateScale, np.ndarray]:
    bank = RateScale(
        spectrogram=constant_q(high_hz, 12),
        rates_hz=(1, 2, 4, 8, 16),
        scales_cpo=(0.25, 0.5, 1, 2, 4),
        subband_edges_hz=(200, 400, 800, 1600, 3200),
        frame_step=6,
    )
    return bank, bank.dims


_NEIGHBOURS = 6  # bins to each side, a whole tone, that a peak must stand above
_REGISTERS = np.array([0, 54, 126, 198])  # the first bin of each
_CHORDS, _STEPS = range(1, 61), range(-24, 25)  # intervals, in bins
_LAGS = (1, 2, 3, 4, 6, 8, 12)  # frames of 93 ms
_MAJOR_KEY = np.array([1, -1, 0.5, -1, 0.7, 0.5, -1, 1, -1, 0.5, -1, 0.3])
_SPREAD = sum(np.roll(np.eye(OCTAVE_BINS, dtype="f4"), by, 0) / 2 ** abs(by) for by in (-1, 0, 1))
_FROM_TONIC = (np.arange(12)[:, None] + np.arange(12)) % 12


def harmony(clip: Clip) -> list[Block]:
    """Which intervals sound together and in turn, how long notes last, and the key.

    It all rests on the peaks of the spectrum, and a transposition changes little of it.
    """
    contrast = less_local_mean(clip.fine_levels, _NEIGHBOURS)
    peaks = np.maximum(contrast, 0)
    octave_hz = clip.semitone_hz[12::12]
    hz = clip.semitone_hz[12 + _REGISTERS // 3, None]
    return [
        [Statistic("intervals", _intervals(peaks, _CHORDS), hz)],
        [Statistic("onset intervals", _intervals(positive_diff(peaks), _CHORDS), hz)],
        [Statistic("steps", _intervals(centred(peaks), _STEPS, lag=1), hz)],
        [
            Statistic("sustain", _sustain(contrast), octave_hz),
            Statistic("tuning", _tuning(peaks), octave_hz),
        ],
        [Statistic("key", _in_key(peaks))],
    ]


def _intervals(peaks: np.ndarray, shifts: range, *, lag: int = 0) -> np.ndarray:
    """For each register, how often a peak comes with another, each of `shifts` bins higher."""
    together = shifted_products(peaks, _REGISTERS, shifts.start, lag)[:, : len(shifts)]
    energies = np.add.reduceat(np.vecdot(peaks, peaks), _REGISTERS)
    return together / (energies[:, None] + 0.01 * peaks.shape[1])


def _sustain(contrast: np.ndarray) -> np.ndarray:
    """For each lag and octave, how well the pattern of peaks matches itself that much later."""
    octaves = _octaves(centred(contrast))
    matches = [np.vecdot(octaves[..., :-lag], octaves[..., lag:]).sum(axis=1) for lag in _LAGS]
    return np.array(matches) / (np.vecdot(octaves, octaves).sum(axis=1) + 0.003 * contrast.shape[1])


def _tuning(peaks: np.ndarray) -> np.ndarray:
    """For each octave, how closely the peaks keep to a grid of semitones, whatever its pitch."""
    turns = np.exp(2j * np.pi * 12 * np.arange(OCTAVE_BINS) / OCTAVE_BINS) / OCTAVE_BINS
    return np.log1p(np.abs(_octaves(peaks).mean(axis=2) @ turns) / 0.002)


def _in_key(peaks: np.ndarray) -> np.ndarray:
    """The mean and covariance of the twelve pitch classes, counted from the likeliest tonic."""
    fine = _SPREAD @ np.square(_octaves(peaks)[:5]).sum(axis=0)
    classes = max((fine[third::3] for third in range(3)), key=np.sum)
    classes = classes / (classes.mean(axis=0) + 0.01)
    means = classes.mean(axis=1)
    order = _FROM_TONIC[np.argmax(means[_FROM_TONIC] @ _MAJOR_KEY)]
    return np.append(means[order], log_covariance(centred(classes[order]), 0.02))


def _octaves(rows: np.ndarray) -> np.ndarray:
    """The whole octaves from the top down, as `(octaves, bins, frames)` in rising order."""
    return rows[BINS % OCTAVE_BINS :].reshape(BINS // OCTAVE_BINS, OCTAVE_BINS, -1)


_SPANS = (1, 3, 7, 15, 41)  # frames
_LAG_SECONDS = np.arange(round(8 * FRAME_RATE)) / FRAME_RATE
_OCTAVE_SECONDS = 2.0 ** np.arange(-3, 3)  # where each octave of lags starts
_OCTAVE_STARTS = np.searchsorted(_LAG_SECONDS, _OCTAVE_SECONDS)
_OCTAVE_LAGS = np.diff(_OCTAVE_STARTS, append=len(_LAG_SECONDS))
_FIRST_LAG = 3  # shorter lags only repeat the onset itself


def rhythm(clip: Clip) -> list[Block]:
    """How six broad bands swell and dip, together or in turn, and how regularly."""
    hz = clip.semitone_hz[7::15]
    changes = _level_changes(band_means(clip.third_levels, 5))
    swells_and_dips = standardised(np.maximum(np.concatenate([changes, -changes]), 0), 0.01)
    repeats = _autocorrelation(centred(band_means(positive_diff(clip.semitone_levels), 15)))
    metre = np.abs(band_means(repeats, 2)[:, _FIRST_LAG:] @ _scale_transform())
    return [
        [Statistic("interplay", log_covariance(swells_and_dips, 0.03))],
        [Statistic("dynamics", _moments(changes).reshape(-1, len(hz)), hz)],
        [
            Statistic(
                "pulse", _by_octave(repeats), hz, 1 / (np.sqrt(2) * _OCTAVE_SECONDS[:, None])
            ),
            Statistic("metre", metre, clip.semitone_hz[15::30, None]),
        ],
    ]


def _level_changes(bands: np.ndarray) -> np.ndarray:
    """Each band's mean over each span, less its mean over the next longer span."""
    reach, count = _SPANS[-1] // 2, bands.shape[1]
    sums = np.pad(bands, ((0, 0), (reach + 1, reach)), "symmetric").cumsum(axis=1, dtype=float)
    means = [
        (sums[:, reach + 1 + span // 2 :][:, :count] - sums[:, reach - span // 2 :][:, :count])
        / span
        for span in _SPANS
    ]
    return -np.diff(means, axis=0).reshape(-1, count).astype(np.float32)


def _moments(changes: np.ndarray) -> np.ndarray:
    """How large the moves are, how lopsided, and how evenly spread over time."""
    shapes = standardised(changes, 0.01)
    skews = np.vecdot(shapes * shapes, shapes) / changes.shape[1]
    sizes = np.log1p(root_mean_squares(changes) / 0.01)
    return np.array([sizes, np.arcsinh(3 * skews), np.abs(shapes).mean(axis=1)])


def _autocorrelation(onsets: np.ndarray) -> np.ndarray:
    """At each of the lags, as a share of its value at none."""
    size = fft.next_fast_len(onsets.shape[1] + len(_LAG_SECONDS), real=True)
    repeats = fft.irfft(np.abs(fft.rfft(onsets, size)) ** 2, size)[:, : len(_LAG_SECONDS)]
    return repeats / (repeats[:, :1] + 1e-4 * onsets.shape[1])


def _by_octave(repeats: np.ndarray) -> np.ndarray:
    """The largest, the least and the deviation in each octave of lags, with the bands last."""
    lags = repeats.T.astype(float)
    means, squares = (
        np.add.reduceat(each, _OCTAVE_STARTS) / _OCTAVE_LAGS[:, None] for each in (lags, lags**2)
    )
    extremes = [pool.reduceat(lags, _OCTAVE_STARTS) for pool in (np.maximum, np.minimum)]
    return np.array([*extremes, np.sqrt(np.maximum(squares - means**2, 0))])


@functools.cache
def _scale_transform() -> np.ndarray:
    """Its magnitudes ignore a change of tempo (Holzapfel and Stylianou, IEEE TASLP, 2011)."""
    seconds = _LAG_SECONDS[_FIRST_LAG:, None]
    taper = np.cos(np.pi / 2 * seconds / seconds[-1]) / np.sqrt(seconds)
    return (taper * np.exp(-1j * np.log(seconds) * np.arange(60))).astype(np.complex64)


_MEL_BANDS = 40
_COSINES = fft.dct(np.eye(_MEL_BANDS, dtype=np.float32), axis=0, norm="ortho")[:20]
_QUANTILES = np.array([0.1, 0.5, 0.9])
_LEAD_LAGS = (2, 4, 10)  # frames
# Order tells words apart, but in a long excerpt it is mere noise, so it fades out between these.
_ORDER_SECONDS = (5, 10)


def timbre(clip: Clip) -> list[Block]:
    """The shape of the spectrum, how it varies, and for a short sound in what order."""
    mel_power = _mel_weights(clip.high_hz) @ clip.semitone_power
    cepstra = _COSINES @ log_magnitude(mel_power)
    ranked = np.sort(clip.third_levels, axis=1)
    quantiles = ranked[:, (_QUANTILES * ranked.shape[1]).astype(int)]
    fade = np.interp(cepstra.shape[1] / FRAME_RATE, _ORDER_SECONDS, (1, 0))
    return [
        [Statistic("spectrum", quantiles, clip.semitone_hz[1::3, None])],
        [Statistic("cepstral covariance", log_covariance(centred(cepstra), 0.003))],
        [
            Statistic("leads", fade * _leads(cepstra[:10])),
            Statistic("course", fade * _course(cepstra[:13], mel_power)),
        ],
    ]


def _leads(cepstra: np.ndarray) -> np.ndarray:
    """For each pair of coefficients, how much more the first leads the second than it follows."""
    shapes = standardised(cepstra, 0.05)
    lagged = np.array([lagged_products(shapes, lag) for lag in _LEAD_LAGS])
    return (lagged - lagged.mT)[:, _lower_triangle(len(shapes), -1)]


def _course(cepstra: np.ndarray, mel_power: np.ndarray) -> np.ndarray:
    """Each coefficient's course as six cosines, on a clock that runs only while there is sound."""
    loudness = np.cbrt(mel_power.mean(axis=0))
    ticks = np.maximum(loudness - np.sort(loudness)[len(loudness) // 5], 1e-6)
    ticks /= ticks.sum()
    cosines = np.cos(np.pi * np.arange(1, 7)[:, None] * (np.cumsum(ticks) - ticks / 2))
    return (cepstra - (cepstra @ ticks)[:, None]) @ (cosines * ticks).T


@functools.lru_cache(maxsize=4)
def _mel_weights(high_hz: float) -> np.ndarray:
    return mel_filters(constant_q(high_hz).frequencies[1::3], _MEL_BANDS, htk=True)
