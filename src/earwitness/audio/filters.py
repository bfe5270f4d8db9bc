"""Zero-phase filters, given by their gain at each frequency.

Every filter mirrors the signal at its ends. A mirrored signal stays mirrored under a zero-phase
filter, so two filters in a row equal their product right up to the first and last sample. That is
what lets one high-pass hide all trace of another.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import fft

from earwitness.audio.arrays import frames_of, mirrored, per_channel, zero_pad
from earwitness.audio.signal import Audio

Response = Callable[[np.ndarray], np.ndarray]

STOP_HZ, PASS_HZ = 32.0, 44.0

_REACH_CYCLES = 48  # a slope of w Hz rings for 48 / w seconds before it errs by under -90 dB
_SPLINE_ORDER = 6
_BATCH = 1 << 16  # samples transformed at once, so that they stay in the processor's cache


def rising(hz: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    """A gain of 0 up to `low_hz` and 1 from `high_hz`, with a raised cosine between."""
    return 0.5 - 0.5 * np.cos(np.pi * np.clip((np.abs(hz) - low_hz) / (high_hz - low_hz), 0, 1))


def highpass(audio: Audio, stop_hz: float = STOP_HZ, pass_hz: float = PASS_HZ) -> Audio:
    """Remove all up to `stop_hz`, and keep all from `pass_hz`.

    >>> offset = Audio(np.ones(22050), 22050)
    >>> bool(np.abs(highpass(offset).samples).max() < 1e-4)
    True
    """
    low = lowpass(audio, stop_hz, pass_hz).samples
    return audio.with_samples(np.subtract(audio.samples, low, out=low))


def lowpass(audio: Audio, pass_hz: float, stop_hz: float) -> Audio:
    """Keep all up to `pass_hz`, and remove all from `stop_hz`: what `highpass` takes away."""
    response, reach_seconds = _falling(pass_hz, stop_hz), _REACH_CYCLES / (stop_hz - pass_hz)
    step = int(audio.sample_rate / (8 * stop_hz))
    if step < 8:
        return filtered(audio, response, reach_seconds=reach_seconds)
    reach = math.ceil(reach_seconds * audio.sample_rate / step)
    route = functools.partial(
        _at_low_rate, response=response, sample_rate=audio.sample_rate, step=step, reach=reach
    )
    return audio.with_samples(per_channel(route, audio.samples))


def filtered(audio: Audio, response: Response, *, reach_seconds: float) -> Audio:
    """Apply a smooth `response`, whose ringing has died away after `reach_seconds`."""
    reach = math.ceil(reach_seconds * audio.sample_rate)
    size = _block_size(len(audio.samples), 2 * reach)
    gains = response(fft.rfftfreq(size, 1 / audio.sample_rate)).astype(np.float32)
    return _overlap_save(audio, gains, reach, reach, mirror=True)


def convolved(audio: Audio, impulse: np.ndarray) -> Audio:
    """Convolve with an impulse response, from silence, and keep the length."""
    size = _block_size(len(audio.samples), len(impulse))
    return _overlap_save(audio, fft.rfft(impulse, size), len(impulse), 0, mirror=False)


def _block_size(length: int, overlap: int) -> int:
    """An even size that wastes little on overlap, and no more than a short clip needs."""
    whole = 2 * fft.next_fast_len((length + overlap) // 2 + 1, real=True)
    return min(whole, max(4096, 1 << (4 * overlap).bit_length()))


def _overlap_save(
    audio: Audio, spectrum: np.ndarray, before: int, after: int, *, mirror: bool
) -> Audio:
    size = 2 * (len(spectrum) - 1)
    hop, length = size - before - after, len(audio.samples)
    count, batch = -(-length // hop), max(4, _BATCH // size)

    def channel(samples: np.ndarray) -> np.ndarray:
        ends = (before, count * hop - length + after)
        extended = (mirrored if mirror else zero_pad)(samples, *ends)
        windows = frames_of(extended, size, hop)
        result = np.empty((count, hop), np.float32)
        for start in range(0, count, batch):
            spectra = fft.rfft(windows[start : start + batch])
            spectra *= spectrum
            result[start : start + batch] = fft.irfft(spectra)[:, before : before + hop]
        return result.ravel()[:length]

    return audio.with_samples(per_channel(channel, audio.samples) if length else audio.samples + 0)


def _at_low_rate(
    samples: np.ndarray, *, response: Response, sample_rate: int, step: int, reach: int
) -> np.ndarray:
    """Filter a band far below the sample rate on every `step`th point of a smoothed signal.

    A B-spline does the smoothing and the way back, each as one matrix product. At eight points a
    cycle its aliases are 100 dB down, and its droop is known and undone.
    """
    if len(samples) == 0:
        return samples.copy()
    spline, order = _spline(step), _SPLINE_ORDER
    margin, count = reach + order, -(-len(samples) // step)
    ends = (margin * step, (count + margin) * step - len(samples))
    parts = mirrored(samples, *ends).reshape(-1, step) @ spline.T
    points = sum(parts[shift : len(parts) - order + 1 + shift, shift] for shift in range(order))
    size = fft.next_fast_len(len(parts), real=True)
    gains = _low_rate_gains(response, size, sample_rate, step)
    points = fft.irfft(fft.rfft(points, size)[: len(gains)] * gains, size)
    around = frames_of(points[margin - order + 1 : margin + count], order, 1)
    return (np.ascontiguousarray(around[:, ::-1]) @ spline).ravel()[: len(samples)]


@functools.lru_cache(maxsize=16)
def _low_rate_gains(response: Response, size: int, sample_rate: int, step: int) -> np.ndarray:
    hz = fft.rfftfreq(size, step / sample_rate)
    hz = hz[: len(hz) // 4 + 2]
    droop = (np.sinc(hz * step / sample_rate) / np.sinc(hz / sample_rate)) ** (2 * _SPLINE_ORDER)
    return (step * response(hz) / droop).astype(np.float32)


@functools.lru_cache(maxsize=16)
def _falling(pass_hz: float, stop_hz: float) -> Response:
    """The same function each time, so that its gains can be remembered."""
    return lambda hz: 1 - rising(hz, pass_hz, stop_hz)


@functools.lru_cache(maxsize=16)
def _spline(step: int) -> np.ndarray:
    """A box of `step` samples convolved with itself, cut into rows of `step`."""
    taps = functools.reduce(np.convolve, [np.full(step, 1 / step)] * _SPLINE_ORDER)
    return np.pad(taps, (0, _SPLINE_ORDER - 1)).reshape(-1, step).astype(np.float32)
