"""The short-time Fourier transform, and the long-term spectrum."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from earwitness.audio.arrays import fix_length, frames_of
from earwitness.audio.signal import Audio


def hann(length: int) -> np.ndarray:
    """The periodic Hann window, as float32."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def stft(samples: np.ndarray, window: np.ndarray, hop: int, n_fft: int | None = None) -> np.ndarray:
    """Complex `(..., frames, bins)` of `(..., n)` samples, with no padding and no scaling.

    Frame t starts on sample `t * hop`. With `n_fft`, zeros follow each frame up to that length.

    >>> stft(np.ones(1000), hann(200), 100).shape
    (9, 101)
    """
    return fft.rfft(frames_of(samples, len(window), hop) * window, n_fft)


def stft_batches(
    samples: np.ndarray, window: np.ndarray, hop: int, n_fft: int | None = None, *, frames: int
) -> Iterator[np.ndarray]:
    """The `stft` of `(n,)` samples, so many `frames` at a time that they stay in the cache."""
    for start in range(0, len(samples) - len(window) + 1, frames * hop):
        yield stft(samples[start:][: (frames - 1) * hop + len(window)], window, hop, n_fft)


def long_term_spectrum(audio: Audio, *, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and the relative power of mono audio at each, over windows of `seconds`."""
    size = 2 * fft.next_fast_len(round(seconds * audio.sample_rate / 2), real=True)
    length = min(size, max(len(audio.samples), 2))
    samples = fix_length(audio.samples, max(len(audio.samples), length))
    window = np.hanning(length + 2)[1:-1].astype(np.float32)
    power = np.zeros(size // 2 + 1)
    for spectra in stft_batches(samples, window, length // 2, size, frames=64):
        power += np.square(np.abs(spectra)).sum(axis=0)
    return fft.rfftfreq(size, 1 / audio.sample_rate), power
