"""From a file to its default features, beside librosa's usual three descriptors."""

import numpy as np
from harness import Stage, clip_path, remembered

import earwitness as ew


def stages():
    import librosa

    def peer(number):
        samples, _ = librosa.load(clip_path(number))
        magnitudes = np.abs(librosa.stft(samples))  # once, for all three
        power = magnitudes**2
        return (
            librosa.feature.mfcc(S=librosa.power_to_db(librosa.feature.melspectrogram(S=power))),
            librosa.feature.chroma_stft(S=power, tuning=0),  # estimating it would double the time
            librosa.feature.spectral_contrast(S=magnitudes),
        )

    def ours(number):
        return ew.extract(clip_path(number))

    peer_name = "librosa: load, MFCC, chroma, contrast"
    with remembered("librosa.filters.mel"), remembered("librosa.filters.chroma"):
        yield Stage("file to default", ours, peer_name, peer, rounds=15)
