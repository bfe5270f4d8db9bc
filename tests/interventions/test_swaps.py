import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from earwitness import Audio, intervention
from earwitness.auditing.swapping import swap_for
from earwitness.interventions.names import INTERVENTIONS
from earwitness.interventions.swaps import BandSwap, octaves

RATE = 22050
SWAPPED = ["infrasound", "ultrasound", "gain", "bandwidth", "silence", "highpass-2016"]


def tones(*frequencies, rate=RATE, seconds=8):
    times = np.arange(seconds * rate) / rate
    return Audio(sum(0.2 * np.cos(2 * np.pi * hz * times) for hz in frequencies), rate)


def noise(seed, shape=3 * RATE, rate=RATE):
    return Audio(0.1 * np.random.default_rng(seed).standard_normal(shape), rate)


def swap(name):
    return swap_for(intervention(name))


def power_db(audio, low_hz, high_hz):
    hz, power = signal.welch(audio.samples, audio.sample_rate, nperseg=1024)
    return 10 * np.log10(power[(low_hz < hz) & (hz < high_hz)].mean())


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (swap("infrasound"), (11, 220, 3000)),
        (swap("highpass-2016"), (11, 220, 3000)),
        (BandSwap(low_hz=160, high_hz=320), (7, 250, 3000)),
        (BandSwap(low_hz=2560, high_hz=RATE / 2), (7, 220, 3500)),
    ],
)
def test_a_band_comes_from_the_donor_and_the_rest_stays(chosen, expected):
    donor = tones(11, 250, 3500, rate=16000, seconds=9)
    error = chosen(tones(7, 220, 3000), donor).samples - tones(*expected).samples
    assert np.abs(error[RATE:-RATE]).max() < 1e-3


def test_the_octaves_add_up_to_the_donor():
    audio, donor = noise(0), noise(1)
    swaps = [BandSwap(low_hz=low, high_hz=high) for low, high in octaves(RATE)]
    total = sum(each(audio, donor).samples - audio.samples for each in swaps)
    assert np.allclose(total, donor.samples - audio.samples, atol=1e-5)


def test_level():
    assert swap("gain")(noise(0), tones(100)).samples.std() == pytest.approx(0.2 / 2**0.5, rel=1e-3)


def test_silence_is_taken_and_given():
    plain, late = tones(100), intervention("silence")(tones(300, rate=8000))
    delayed = swap("silence")(plain, late)
    assert np.array_equal(delayed.samples, np.r_[np.zeros(2 * RATE), plain.samples])
    assert np.array_equal(swap("silence")(delayed, plain).samples, plain.samples)


def test_a_cutoff_is_taken_and_treble_that_fades_is_not():
    wide, narrow = noise(0), intervention("bandwidth", cutoff_hz=4000)(noise(1))
    cut = swap("bandwidth")(wide, narrow)
    assert power_db(cut, 4200, 11000) < power_db(wide, 4200, 11000) - 60
    low = intervention("lowpass", cutoff_hz=3000)
    assert np.allclose(low(cut).samples, low(wide).samples, atol=1e-4)
    dull = Audio(signal.sosfilt(signal.butter(2, 300, fs=RATE, output="sos"), wide.samples), RATE)
    assert swap("bandwidth")(wide, dull) is wide


@pytest.mark.parametrize("name", SWAPPED)
def test_swapping_with_itself_changes_nothing(name):
    audio = tones(7, 440, 21000, rate=48000, seconds=1)
    assert np.allclose(swap(name)(audio, audio).samples, audio.samples, atol=1e-6)
    json.dumps(swap(name).identity())


@given(
    st.sampled_from(SWAPPED),
    st.sampled_from([(1,), (3000,), (500, 1), (9000, 2)]),
    st.sampled_from([(1,), (800,), (20_000, 2), (900, 6)]),
    st.sampled_from([8000, 44100, 96000]),
)
def test_any_donor_fits(name, shape, donor_shape, donor_rate):
    audio = noise(0, shape, 44100)
    swapped = swap(name)(audio, noise(1, donor_shape, donor_rate))
    assert (swapped.sample_rate, swapped.samples.shape[1:]) == (44100, shape[1:])
    assert len(swapped.samples) == shape[0] or name == "silence"
    assert swapped.samples.dtype == np.float32
    assert np.isfinite(swapped.samples).all()


def test_which_interventions_have_a_swap():
    assert {name for name in INTERVENTIONS if swap(name)} == {*SWAPPED, "highpass", "remove-band"}
