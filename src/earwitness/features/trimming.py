"""An excerpt without its infrasound and its silent ends, which no label should depend on."""

import numpy as np

from earwitness.audio.filters import highpass
from earwitness.audio.level import amplitude, peak
from earwitness.audio.signal import Audio

_DIGITAL_SILENCE_DB, _QUIET_DB = -100, -40  # against the largest sample
_SEARCH_STEP = 8192  # samples


def audible_part(audio: Audio) -> Audio:
    # Zeros go before the filter, which would ring into them. Quiet ends go after it, so that an
    # offset or a rumble cannot pass for sound.
    return _trimmed(highpass(_trimmed(audio, _DIGITAL_SILENCE_DB)), _QUIET_DB)


def _trimmed(audio: Audio, threshold_db: float) -> Audio:
    samples, threshold = audio.samples, amplitude(threshold_db) * peak(audio)
    start, end = (_quiet_count(each, threshold) for each in (samples, samples[::-1]))
    return audio.with_samples(samples[start : len(samples) - end])


def _quiet_count(samples: np.ndarray, threshold: float) -> int:
    """How many samples pass before the first above the threshold, or 0 if none is."""
    for start in range(0, len(samples), _SEARCH_STEP):
        above = np.abs(samples[start : start + _SEARCH_STEP]) > threshold
        if above.any():
            return start + int(above.argmax())
    return 0
