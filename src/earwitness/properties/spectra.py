"""The spectra that several properties are measured on. Powers are shares of the clip's own."""

import functools
import math

import numpy as np
from scipy import ndimage
from scipy.special import gammaincinv

from earwitness.audio.level import LEAST_POWER, decibels
from earwitness.audio.signal import Audio
from earwitness.audio.spectrum import hann, stft

BIN_HZ = 2.5  # of the fine spectrum, at every sample rate
THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-16, 26) / 3)
NOISE_BANDWIDTH = 1.5  # of the Hann window, in bins
FLOOR_SECONDS = 0.04  # the frame in which a pause is sought

_FINE_FRAMES = 24
_QUIET = 0.1  # the share of frames that lie under the floor


def spectrogram(audio: Audio, seconds: float, *, most: int, hop_seconds: float) -> np.ndarray:
    """`(frames, bins)` at 1 / `seconds` Hz, from at most `most` evenly spread frames with sound."""
    samples, size = audio.to_mono().samples, max(2, round(seconds * audio.sample_rate))
    window = hann(min(size, len(samples)) + 1)[1:]
    hop = max(round(hop_seconds * audio.sample_rate), math.ceil(len(samples) / most), 1)
    power = np.square(np.abs(stft(samples, window, hop, size)))
    totals = power.sum(axis=1)
    sounding = totals >= 1e-8 * totals.max()
    return power[sounding] / max(totals[sounding].mean(), LEAST_POWER)


@functools.lru_cache(maxsize=1)
def fine_spectrogram(audio: Audio) -> np.ndarray:
    return spectrogram(audio, 1 / BIN_HZ, most=_FINE_FRAMES, hop_seconds=0.1)


@functools.lru_cache(maxsize=1)
def steady_spectrum(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """The power that lasts through four fifths of a clip in each fine bin, and without lines."""
    ordered = np.sort(fine_spectrogram(audio), axis=0)
    steady = NOISE_BANDWIDTH * ordered[len(ordered) // 5]
    return steady, ndimage.median_filter(steady, 31)


def third_octaves(power: np.ndarray, bin_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """The power in each band, or NaN where it has no bins, and the number of its bins."""
    edges = np.append(THIRD_OCTAVES_HZ / 2 ** (1 / 6), THIRD_OCTAVES_HZ[-1] * 2 ** (1 / 6))
    band = np.searchsorted(edges, bin_hz * np.arange(power.shape[-1]), "right") - 1
    members = (band[:, None] == np.arange(len(THIRD_OCTAVES_HZ))).astype(np.float32)
    counts = members.sum(axis=0)
    return np.where(counts > 0, power @ members, np.nan), counts


@functools.lru_cache(maxsize=1)
def band_floors(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """Each third octave's floor and mean, in dB from the whole clip's power."""
    power = spectrogram(audio, FLOOR_SECONDS, most=200, hop_seconds=FLOOR_SECONDS / 2)
    bands, counts = third_octaves(power, 1 / FLOOR_SECONDS)
    # Even steady noise dips under its mean, by more the fewer bins a band has.
    freedom = np.maximum(counts / NOISE_BANDWIDTH, 1)
    quiet = np.sort(bands, axis=0)[int(_QUIET * len(bands))]
    return decibels(quiet * freedom / gammaincinv(freedom, _QUIET)), decibels(bands.mean(axis=0))


def is_narrow(levels_db: np.ndarray) -> bool:
    """Whether a curve over third octaves lies mostly in peaks of less than an octave."""
    known = levels_db[np.isfinite(levels_db)]
    broad = ndimage.median_filter(known, 7, mode="nearest")
    return bool(np.sum((known - broad) ** 2) > np.sum(broad**2))


def band_columns(levels_db: np.ndarray, measure: str) -> dict[str, np.ndarray]:
    pairs = zip(THIRD_OCTAVES_HZ, levels_db.T, strict=True)
    return {f"{measure} at {float(f'{hz:.2g}'):,.0f} Hz, dB": each for hz, each in pairs}


def across_bands(hz: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A curve through the third octaves' finite values, which is flat beyond them."""
    known = np.isfinite(values)
    return np.interp(np.log(np.maximum(hz, 1)), np.log(THIRD_OCTAVES_HZ[known]), values[known])


def on_every_channel(audio: Audio, added: np.ndarray) -> Audio:
    """The audio with one signal added to each of its channels."""
    return audio.with_samples((audio.samples.T + added.astype(np.float32)).T)
