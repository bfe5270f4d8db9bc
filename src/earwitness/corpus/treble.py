"""Whether a recording's sound lies above that of speech and music, as a bat's or an insect's does.

Hiss is as strong lower down, a whine is steady under a sound that is not, and cymbals are weaker
than what they accompany. None of them counts.
"""

import functools

import numpy as np
import scipy.fft

from earwitness.audio.spectrum import hann, stft

_TREBLE_HZ, _ULTRASOUND_HZ, _RUMBLE_HZ = 7800, 20_000, 150
_FRAME_SECONDS = 0.01
_BACKGROUND_FRAMES = 100  # enough for a median
_EVENT = 30  # times its bin's median power, which steady noise never reaches
_PEAK = 4  # times the median power below the treble
_LEAST_SHARE = 1e-3  # of all the power
_STEADY = 10  # a steady sound is the subject only where it has this many times the events' power


class Treble:
    """Sums the spectrum of a recording's events, and of everything, block by block."""

    def __init__(self, sample_rate: int) -> None:
        self._window, self._hz = _window_and_frequencies(sample_rate)
        self._events, self._all = np.zeros((2, len(self._hz)))

    def add(self, samples: np.ndarray) -> None:
        if self._hz[-1] > _TREBLE_HZ and len(samples) >= len(self._window):
            power = np.square(np.abs(stft(samples, self._window, len(self._window))))
            background = _median(power[:: 1 + len(power) // _BACKGROUND_FRAMES].T)
            self._events += np.einsum("ij,ij->j", power, power > _EVENT * background)
            self._all += power.sum(axis=0)

    def top_hz(self) -> float:
        """The frequency under which 95% of the sound lies, or 0 unless it lies in the treble."""
        kept = self._hz > _RUMBLE_HZ
        hz, least = self._hz[kept], _LEAST_SHARE * self._all[kept].sum()
        events, steady = (
            np.maximum(power - _PEAK * _median(power[hz < _TREBLE_HZ]), 0).cumsum()
            for power in (self._events[kept], (self._all - self._events)[kept])
        )
        for sound, needed in ((events, least), (steady, max(least, _STEADY * events[-1]))):
            if sound[-1] > needed:
                middle, top = hz[np.searchsorted(sound, np.array([0.5, 0.95]) * sound[-1])]
                # A faint bat counts beside a loud cricket, as no cymbal is that strong so high.
                if middle > _TREBLE_HZ or (sound is events and top > _ULTRASOUND_HZ):
                    return float(top)
        return 0.0


@functools.lru_cache(maxsize=8)
def _window_and_frequencies(sample_rate: int) -> tuple[np.ndarray, np.ndarray]:
    length = scipy.fft.next_fast_len(round(_FRAME_SECONDS * sample_rate), real=True)
    return hann(length), np.fft.rfftfreq(length, 1 / sample_rate)


def _median(rows: np.ndarray) -> np.ndarray:
    """Along the last axis. Of so few values, `np.median` takes three times as long."""
    ordered, count = np.sort(rows), rows.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2
