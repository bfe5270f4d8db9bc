"""Rate-scale filters on a constant-Q spectrogram that both sides are given."""

import math

import numpy as np
import scipy.fft
from harness import Stage, clip

import earwitness as ew
from earwitness.features.names import feature_set

ROUNDS = 7


def coarse_scale(bank, scale):
    """A scale filter for an inverse FFT of about three points a cycle, that FFT's size, and the
    matrix from its points to the means of the subbands.
    """
    size = min(1024, 2 ** math.ceil(math.log2(3 * scale * 1024 / bank.spectrogram.octave_bins)))
    places = np.arange(size // 2 + 1) * 1024 / size
    spread = np.array([np.interp(np.arange(512), places, row) for row in np.eye(len(places))])
    shares = np.transpose([spread[:, band].mean(axis=1) for band in bank.subbands])
    gains = bank.scale_gains(scale)[:size] * size / 1024
    return gains.astype(np.float32), size, shares.astype(np.float32)


def stages():
    bank = feature_set("cqt-ratescale").bank
    spectrograms = [ew.extract(clip(number), "cqt").values for number in range(ROUNDS + 1)]
    half = 2048  # the power of two that the definition takes for 30 s
    downward = [np.pad(bank.rate_gains(rate, half), (0, half)) for rate in bank.rates_hz]
    upward = [np.roll(gains[::-1], 1).conj() for gains in downward]
    rates = np.array(upward + downward, np.complex64)
    strides = 2 * [bank._stride(rate) for rate in bank.rates_hz]
    scales = [coarse_scale(bank, scale) for scale in bank.scales_cpo]

    def peer(number):
        """One axis at a time, in single precision, with its filters ready, on a grid like ours."""
        values = spectrograms[number]
        spectrum = scipy.fft.fft(scipy.fft.rfft(values, 1024)[:, :512].T, 2 * half)
        averages = []
        for rate, stride in zip(rates, strides, strict=True):
            folded = (spectrum * rate).reshape(512, stride, -1).mean(axis=1)
            timed = scipy.fft.ifft(folded, overwrite_x=True)[
                :, : -(-len(values) // stride)
            ].T.copy()
            for gains, size, shares in scales:
                outputs = scipy.fft.ifft(timed[:, : len(gains)] * gains, size, overwrite_x=True)
                averages.append(np.abs(outputs[:, : len(shares)]) @ shares)
        return averages

    yield Stage(
        "rate-scale",
        lambda number: bank.of(spectrograms[number]),
        "SciPy, separable FFT",
        peer,
        rounds=ROUNDS,
    )
