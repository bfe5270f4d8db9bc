"""The constant-Q spectrogram: 512 bins at 64 an octave."""

import numpy as np
from harness import Stage, clip, remembered

import earwitness as ew


def stages():
    import librosa

    def peer(number):
        lowest = 10700 * 2 ** (-511 / 64)
        settings = {"fmin": lowest, "n_bins": 512, "bins_per_octave": 64, "hop_length": 512}
        return np.abs(librosa.cqt(clip(number).samples, sr=22050, **settings))

    def ours(number):
        return ew.extract(clip(number), "cqt")

    with (
        remembered("librosa.core.constantq.__vqt_filter_fft"),
        remembered("librosa.filters.wavelet_lengths"),
    ):
        yield Stage("cqt", ours, "librosa.cqt", peer, rounds=9)
