import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import earwitness as ew
from earwitness.audio.filters import lowpass
from earwitness.audio.spectrum import hann, stft, stft_batches
from earwitness.properties.cutoff import Cutoff

RATE = 22050
NOISE = np.random.default_rng(0).normal(size=3 * RATE).astype(np.float32)


@given(st.integers(4, 90), st.integers(1, 120), st.integers(0, 40), st.integers(1, 9))
def test_stft_agrees_with_scipy(length, hop, zeros, frames):
    samples, window = NOISE[:1000], signal.get_window("hann", length)
    starts = range(0, len(samples) - length + 1, hop)
    expected = [np.fft.rfft(samples[at : at + length] * window, length + zeros) for at in starts]
    found = stft(samples, hann(length), hop, length + zeros)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    batches = stft_batches(samples, hann(length), hop, length + zeros, frames=frames)
    np.testing.assert_allclose(np.concatenate(list(batches)), expected, atol=1e-4)


def assert_cutoff_is_found(audio, cutoff_hz):
    cut = lowpass(audio, 0.95 * cutoff_hz, cutoff_hz).samples
    quiet = np.rint(cut * (0.005 / cut.std()) * 2**15) / 2**15
    for samples in (cut, quiet, quiet + 0.2):
        found = Cutoff().measure(ew.Audio(samples, audio.sample_rate))[0]
        assert found == pytest.approx(cutoff_hz, rel=0.07)


@pytest.mark.parametrize("cutoff_hz", [1500, 4000, 9000])
def test_a_cutoff_is_found_whatever_the_level_and_offset(cutoff_hz):
    dull = signal.lfilter([0.02], [1, -0.9], NOISE)
    assert_cutoff_is_found(ew.Audio(dull, RATE), cutoff_hz)
    assert Cutoff().measure(ew.Audio(dull, RATE))[0] == RATE / 2


def test_a_cutoff_is_found_in_real_music_and_speech(data):
    for path in [*data.glob("gtzan/*/*.00003.*"), *sorted(data.glob("emodb/*.flac"))[::60]]:
        assert_cutoff_is_found(ew.load(path, end=5), 4000)
