"""Gabor filters on an STFT spectrogram that both sides are given."""

import numpy as np
from harness import Stage, clip

import earwitness as ew
from earwitness.features.modulation import gabor
from earwitness.features.modulation.separable import stride_for
from earwitness.features.names import feature_set

ROUNDS = 5


def stages():
    import cv2

    cv2.setNumThreads(1)
    bank = feature_set("stft-gabor").bank
    spectrograms = [ew.extract(clip(number), "stft").values for number in range(ROUNDS + 1)]

    def wave(wavelength, share):
        """The real and imaginary taps of one axis of the kernel, which is separable."""
        radius = np.ceil(1.5 * wavelength)
        cycles = np.arange(-radius, radius + 1) / wavelength
        taps = np.exp(2j * np.pi * share * cycles - 2 * cycles**2)
        return [
            part.astype(np.float32) for part in (taps.real, taps.imag) if abs(part).max() > 1e-6
        ]

    def filtered(values, taps):
        return cv2.filter2D(values, -1, taps, borderType=cv2.BORDER_CONSTANT)

    kernels = [
        (
            stride_for(gabor._TIME_SPACING * wavelength, 1),
            wave(wavelength, np.cos(angle)),
            wave(wavelength, np.sin(angle)),
        )
        for wavelength in bank.wavelengths
        for angle in np.radians([angle for angle in bank.orientations_deg if angle <= 90])
    ]

    def peer(number):
        """One axis at a time, on the frames that ours computes. Mirror images share their work."""
        contours = []
        for stride, along_time, along_frequency in kernels:
            timed = [filtered(spectrograms[number], taps[:, None])[::stride] for taps in along_time]
            for band in bank.subbands:
                parts = [
                    filtered(t[:, band], taps[None]) for t in timed for taps in along_frequency
                ]
                if len(parts) == 2:
                    pairs = [parts]
                else:
                    rr, ri, ir, ii = parts
                    pairs = [(rr - ii, ri + ir), (rr + ii, ri - ir)]
                contours += [cv2.magnitude(*pair).mean(axis=1) for pair in pairs]
        return contours

    yield Stage(
        "gabor",
        lambda number: bank.of(spectrograms[number]),
        "OpenCV, separable",
        peer,
        rounds=ROUNDS,
    )
