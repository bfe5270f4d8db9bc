import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import earwitness as ew
from earwitness.properties.base import Transplant
from earwitness.properties.names import PROPERTIES, choose_properties
from earwitness.properties.spectra import THIRD_OCTAVES_HZ


def bursts(rate, seconds=3.0, seed=0):
    """Noise that is on for a quarter second, and 50 dB down for the next."""
    times = np.arange(round(seconds * rate)) / rate
    return (
        0.05
        * np.random.default_rng(seed).normal(size=len(times))
        * np.where(times % 0.5 < 0.25, 1, 0.003)
    )


def sine(x, hz, db, rate):
    return x + x.std() * 2**0.5 * 10 ** (db / 20) * np.sin(
        2 * np.pi * hz * np.arange(len(x)) / rate
    )


def reverberant(x, rate):
    tail = np.random.default_rng(1).normal(size=rate) * 1000 ** -np.linspace(0, 1, rate)
    return 0.05 * signal.fftconvolve(x, tail / np.linalg.norm(tail))[: len(x)]


def band(hz):
    return np.abs(THIRD_OCTAVES_HZ - hz).argmin()


# A mark, where in the value it shows, the true value there if there is one, and the tolerance.
MARKS = {
    "tones": (lambda x, rate: sine(x, 1000, -15, rate), (1, 400), -15, 2),
    "colour": (
        lambda x, rate: signal.sosfilt(signal.butter(2, 500, "high", fs=rate, output="sos"), x),
        (0, band(125)),
        None,
        3,
    ),
    "floor": (
        lambda x, rate: x + np.random.default_rng(5).normal(size=len(x)) * x.std() / 10,
        (0, band(2000)),
        None,
        2.5,
    ),
    "room": (reverberant, 0, None, 3),
    "cutoff": (
        lambda x, rate: signal.sosfilt(signal.ellip(10, 0.1, 90, 3000, fs=rate, output="sos"), x),
        0,
        3050,
        200,
    ),
    "clipping": (lambda x, rate: np.clip(x, -0.05, 0.05), 0, 0.083, 0.02),
    "length": (lambda x, rate: x[: 2 * rate], 0, 2, 0.001),
    "silence": (lambda x, rate: np.pad(x, (0, rate // 2)), 1, 0.5, 0.01),
    "level": (lambda x, rate: x / x.std() / 10, 0, -20, 0.2),
    "width": (lambda x, rate: np.column_stack([x, x / 2]), 0, -9.54, 0.2),
    "infrasound": (lambda x, rate: sine(x, 10, -10, rate), 4, -12.2, 1),
}


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("name", PROPERTIES)
def test_a_mark_is_measured_and_carried_to_another_clip(name, rate):
    [found], (mark, place, truth, tolerance) = choose_properties(name), MARKS[name]

    def plain(seed):
        x = bursts(rate, seed=seed)
        return ew.Audio(np.column_stack([x, x]) if name == "width" else x, rate)

    own = found.typical(np.array([found.measure(plain(seed)) for seed in range(5)]))
    marked = (ew.Audio(mark(bursts(rate, seed=seed), rate), rate) for seed in range(5, 10))
    other = found.typical(np.array([found.measure(clip) for clip in marked]))
    assert truth is None or other[place] == pytest.approx(truth, abs=tolerance)
    assert abs(own[place] - other[place]) > 2 * tolerance
    assert found.can_impose(own, other) and not found.can_impose(own, own)
    moved = [
        found.measure(Transplant(found, own, other)(plain(seed), seed)) for seed in range(10, 15)
    ]
    assert found.typical(np.array(moved))[place] == pytest.approx(other[place], abs=tolerance)


def test_treble_that_fades_is_no_cutoff_and_a_resampler_is_one():
    [cutoff], x = choose_properties("cutoff"), bursts(44100)
    dull = signal.sosfilt(signal.butter(4, 2000, fs=44100, output="sos"), x)
    assert cutoff.measure(ew.Audio(dull, 44100))[0] > 15000
    resampled = signal.resample_poly(signal.resample_poly(x, 1, 4), 4, 1)
    assert cutoff.measure(ew.Audio(resampled, 44100))[0] == pytest.approx(5512, rel=0.15)


@given(st.sampled_from([1000, 8000, 11025, 48000, 192000]), st.floats(0.3, 1), st.integers(1, 3))
def test_any_clip_can_be_measured_and_changed(rate, seconds, channels):
    clip = ew.Audio(
        np.column_stack([bursts(rate, seconds, seed) for seed in range(channels)]).squeeze(), rate
    )
    before = clip.samples.copy()
    for found in choose_properties(None):
        found.measure(clip)
        pair = (
            ew.Audio(bursts(16000, 1), 16000),
            ew.Audio(MARKS[found.name][0](bursts(16000, 1), 16000), 16000),
        )
        change = Transplant(found, *map(found.measure, pair))
        for each in filter(Transplant.is_possible, (change, change.reversed())):
            changed = each(clip)
            assert changed.samples.dtype == np.float32 and np.isfinite(changed.samples).all()
            assert changed.channels == channels
    assert (clip.samples == before).all()
