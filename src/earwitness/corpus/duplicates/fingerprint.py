"""A recording's fingerprint: the times and frequencies at which its strongest sounds begin.

A peak is a local maximum of the *rise* of the spectrogram, so steady sound and silence have none,
and where they lie does not depend on the level. With the peaks go the signs of a few samples: too
little to play, and enough to tell the same waveform from another take. A short sound may have too
few peaks to be found by them, so it also gets its mean spectrum.

Model files hold fingerprints, so neither their content nor their bytes may change.
"""

import functools
import struct
from typing import NamedTuple

import numpy as np
import scipy.fft

from earwitness.audio.arrays import blocks, zero_pad
from earwitness.audio.signal import Stream
from earwitness.audio.spectrum import hann, stft
from earwitness.kernels.compiled import kernel

SAMPLE_RATE = 8000
HOP = 128
FRAMES_A_SECOND = SAMPLE_RATE / HOP
PEAK = np.dtype([("frame", np.int32), ("bin", np.int16), ("level", np.int16)])  # level: dB + 200
_HEADER = struct.Struct("<dIBB")  # seconds, peak records, bins of the spectrum, and the sign step
_SIZE = 512
_WINDOW = hann(_SIZE)
_LOWEST, _HIGHEST = 4, 232  # bins: 60 to 3,600 Hz, which even poor copies keep
_LAG = 3  # frames over which the rise is taken
_REACH = 11  # a peak is the largest within so many frames and bins
_SHORT_REACH, _SHORT_SECONDS = 4, 2.5  # a single word would have too few peaks to be found
_SPECTRUM_SECONDS = 1.5
_SIGN_STEP, _DENSE_STEP, _DENSE_SECONDS = 16, 4, 0.6  # a click is over within a few long steps


class Fingerprint(NamedTuple):
    seconds: float
    peaks: np.ndarray  # in order of time
    spectrum: np.ndarray  # uint8 roots of magnitudes; empty unless the sound is short
    signs: np.ndarray  # packed bits: whether the `weighted` audio is positive, at each step
    sign_step: int  # in samples

    def to_bytes(self) -> bytes:
        """Each peak is its frames since the last, its bin and its level. Bin 0 fills a long gap."""
        fillers, gaps = np.divmod(np.diff(self.peaks["frame"], prepend=0), 255)
        records = np.full((len(gaps) + fillers.sum(), 3), (255, 0, 0), np.uint8)
        levels = np.minimum(self.peaks["level"], 255)
        records[np.cumsum(fillers + 1) - 1] = np.transpose([gaps, self.peaks["bin"], levels])
        header = _HEADER.pack(self.seconds, len(records), len(self.spectrum), self.sign_step)
        return header + b"".join(part.tobytes() for part in (records, self.spectrum, self.signs))

    @classmethod
    def from_bytes(cls, packed: bytes) -> Fingerprint:
        seconds, count, bins, step = _HEADER.unpack_from(packed)
        body = np.frombuffer(packed, np.uint8, offset=_HEADER.size)
        records, spectrum, signs = np.split(body, [3 * count, 3 * count + bins])
        peaks = np.empty(count, PEAK)
        gaps, peaks["bin"], peaks["level"] = records.reshape(count, 3).T
        peaks["frame"] = gaps.cumsum()
        return cls(seconds, peaks[peaks["bin"] > 0], spectrum, signs, step)


def fingerprint(stream: Stream) -> Fingerprint:
    """The fingerprint of a mono stream. Where its chunks fall does not matter."""
    found, signs = [np.zeros(0, PEAK)], [np.zeros(0, np.uint8)]
    seconds, spectrum, step = 0.0, np.zeros(0, np.uint8), _SIGN_STEP
    margin = (_REACH + _LAG + _SIZE // HOP) * HOP
    for block in blocks(stream.resampled(SAMPLE_RATE).chunks(), 2048 * HOP, margin):
        seconds = (block.start + block.length) / SAMPLE_RATE
        step = _DENSE_STEP if seconds < _DENSE_SECONDS else _SIGN_STEP
        # With zeros around it, so that the mean spectrum weighs both ends fully.
        padded = spectrogram(zero_pad(block.rows, _SIZE, _SIZE))
        if seconds < _SPECTRUM_SECONDS:
            spectrum = _mean_spectrum(padded)
        own = weighted(block.rows, telephone=True)[block.before :][: block.length]
        signs.append(np.packbits(own[::step] > 0))
        if len(block.rows) < _SIZE:
            continue
        magnitudes = padded[_SIZE // HOP : -_SIZE // HOP]
        first = block.before // HOP
        stop = first + block.length // HOP if block.after else len(magnitudes)
        reach = _SHORT_REACH if len(block.rows) < _SHORT_SECONDS * SAMPLE_RATE else _REACH
        at, bins = np.divmod(_peaks(magnitudes, max(first, _LAG), stop, reach), _SIZE)
        peaks = np.empty(len(at), PEAK)
        peaks["frame"], peaks["bin"] = at + block.start // HOP - first, bins
        rise = magnitudes[at, bins] - magnitudes[at - _LAG, bins]
        peaks["level"] = np.maximum(200 + 20 * np.log10(rise), 0)
        found.append(peaks)
    return Fingerprint(seconds, np.concatenate(found), spectrum, np.concatenate(signs), step)


def _mean_spectrum(magnitudes: np.ndarray) -> np.ndarray:
    roots = (magnitudes[:, _LOWEST:_HIGHEST] ** 2).sum(axis=0) ** 0.25
    return np.rint(255 * roots / max(roots.max(), 1e-30)).astype(np.uint8)


def weighted(samples: np.ndarray, *, telephone: bool = False) -> np.ndarray:
    """Filter samples at 8 kHz for comparison, along the last axis.

    Signs cannot be filtered later, so with `telephone` they rest on the band that a line keeps.
    """
    size = scipy.fft.next_fast_len(samples.shape[-1] + HOP, real=True)
    spectra = scipy.fft.rfft(samples, size) * _weights(size, telephone=telephone)
    return scipy.fft.irfft(spectra, size)[..., : samples.shape[-1]]


@functools.lru_cache(maxsize=16)
def _weights(size: int, *, telephone: bool) -> np.ndarray:
    # A shared bass line must not outvote the tune, and codecs blur the treble most.
    hz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    gains = [0, 0.1 if telephone else 1, 1, 1, 0.2, 0.1]
    return np.interp(hz, [80, 300, 400, 1200, 1800, 3600], gains).astype(np.float32)


def spectrogram(samples: np.ndarray) -> np.ndarray:
    """Magnitudes `(..., frames, bins)` of samples at 8 kHz."""
    return np.abs(stft(samples, _WINDOW, HOP))


@kernel
def _peaks(magnitudes: np.ndarray, first: int, stop: int, reach: int) -> np.ndarray:
    count, bins = magnitudes.shape
    rise = np.zeros((count, bins), np.float32)
    for frame in range(_LAG, count):
        now, before, row = magnitudes[frame], magnitudes[frame - _LAG], rise[frame]
        for k in range(bins):
            row[k] = now[k] - before[k]
    found = np.empty(max(stop - first, 0) * (bins // reach), np.int64)
    total = 0
    tallest = np.empty(bins, np.float32)
    for frame in range(first, stop):
        row = rise[frame]
        for k in range(bins):
            tallest[k] = 0
        for other in range(max(frame - reach, 0), min(frame + reach + 1, count)):
            near = rise[other]
            for k in range(bins):
                tallest[k] = near[k] if near[k] > tallest[k] else tallest[k]
        for k in range(_LOWEST, _HIGHEST):
            if row[k] < tallest[k] or row[k] <= 0.25 * magnitudes[frame, k]:
                continue
            if _stands_out(tallest, magnitudes[frame], k, reach):
                found[total] = frame * _SIZE + k
                total += 1
    return found[:total]


@kernel(inline="always")
def _stands_out(tallest: np.ndarray, magnitudes: np.ndarray, k: int, reach: int) -> bool:
    for j in range(max(k - reach, _LOWEST), k + reach + 1):
        if tallest[j] > tallest[k] or (tallest[j] == tallest[k] and j < k):
            return False
    # What lies 60 dB under the frame's loudest sound is noise, which a copy would not keep.
    loudest = np.float32(0)
    for j in range(_LOWEST, _HIGHEST):
        loudest = max(loudest, magnitudes[j])
    return tallest[k] > 1e-3 * loudest
