import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import earwitness as ew
from earwitness.audio.decode import decode
from earwitness.audio.encode import encode
from earwitness.audio.live import open_pipe, stream_of_blocks
from earwitness.audio.windows import adaptive_windows, sliding_windows

RATE = 8000
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (5 * RATE, 2)).astype(np.float32)


def in_blocks(samples, size):
    return stream_of_blocks([samples[at : at + size] for at in range(0, len(samples), size)], RATE)


@given(st.integers(1, 20_000), st.integers(7, 9000), st.sampled_from([0.1, 0.25, 0.5]))
def test_windows_hold_their_samples_and_cover_the_stream_whatever_its_blocks(length, size, hop):
    samples = NOISE[:length, :1]
    for cut in (lambda s: sliding_windows(s, 0.5, hop), lambda s: adaptive_windows(s, 0.5)):
        windows, covered = list(cut(in_blocks(samples, size))), np.zeros(length, bool)
        assert [w.span for w in windows] == [w.span for w in cut(in_blocks(samples, length))]
        for window in windows:
            start, stop = (round(RATE * each) for each in window.span)
            assert np.array_equal(window.audio.samples, samples[start:stop])
            assert min(length, 1600) <= stop - start <= 6000
            covered[start:stop] = True
        assert covered[: max(1, length - 80)].all()


def test_a_hop_longer_than_the_window_skips_audio():
    windows = sliding_windows(in_blocks(NOISE, 100), 1, 3)
    assert [each.span for each in windows] == [(0, 1), (3, 4)]


def test_windows_end_where_the_sound_changes():
    rng, lengths = np.random.default_rng(0), [1.3, 0.7, 1.0, 1.4, 0.6, 1.1]
    bands = [signal.butter(4, [hz, 2 * hz], "bandpass", fs=RATE, output="sos") for hz in (300, 900)]
    parts = [
        signal.sosfilt(bands[at % 2], rng.normal(size=round(seconds * RATE)))
        for at, seconds in enumerate(lengths)
    ]
    stream = in_blocks(np.concatenate([part / part.std() for part in parts]), 1000)
    ends = [each.span[1] for each in adaptive_windows(stream, 1)]
    assert ends == pytest.approx(np.cumsum(lengths), abs=0.03)


@pytest.mark.parametrize(
    "form",
    [
        lambda block: block.T,
        lambda block: block.astype(float),
        lambda block: np.round(block * 2**15).astype(np.int16),
        lambda block: np.round(block * 2**15).astype(int).tolist(),
        lambda block: block * 2**15,
        lambda block: np.round(block * 128 + 128).astype(np.uint8),
        lambda block: ew.Audio.unchecked(block, RATE),
    ],
)
def test_blocks_of_any_form_give_the_same_samples(form):
    blocks = [form(block) for block in np.split(NOISE, [0, 500, 501, 503, 503, 9000])]
    assert np.allclose(stream_of_blocks(blocks, RATE).read().samples, NOISE, atol=1 / 250)


def test_a_buffer_may_be_used_again_and_damaged_samples_become_zeros():
    def blocks():
        buffer = np.empty(2, np.float32)
        for value in (0.5, np.nan, -0.25):
            buffer[:] = value
            yield buffer

    found = stream_of_blocks(blocks(), RATE).read().samples
    assert found.ravel().tolist() == [0.5, 0.5, 0, 0, -0.25, -0.25]


@pytest.mark.parametrize(
    ("blocks", "rate", "message"),
    [
        (NOISE, RATE, "not one ndarray"),
        ([NOISE], None, "no sample rate"),
        ([b"abcd"], RATE, "frombuffer"),
        ([NOISE, NOISE[:, 0]], RATE, "same channels"),
        ([ew.Audio(NOISE, RATE), ew.Audio(NOISE, 2 * RATE)], None, "one sample rate"),
    ],
)
def test_wrong_blocks_are_named(blocks, rate, message):
    with pytest.raises(ew.UsageError, match=message):
        stream_of_blocks(blocks, rate).read()


def wav(size):
    """With the header that a program writes to a pipe."""
    form = struct.pack("<IHHIIHH", 16, 1, 2, RATE, 4 * RATE, 4, 16)
    stated, samples = struct.pack("<I", size), np.round(NOISE * 2**15).astype("<i2").tobytes()
    return b"RIFF" + stated + b"WAVEfmt " + form + b"data" + stated + samples


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_of_no_stated_length_is_read_to_its_end(size):
    found = open_pipe(io.BytesIO(wav(size)))[0].read()
    assert np.allclose(found.samples, NOISE, atol=1e-4)


@pytest.mark.parametrize("form", ["wav", "flac", "mp3"])
def test_a_pipe_gives_the_samples_of_the_file(form):
    content = encode(ew.Audio(NOISE, RATE), form)
    found, expected = open_pipe(io.BytesIO(content))[0].read(), decode(content)
    assert np.array_equal(found.samples[: len(expected.samples)], expected.samples)
    assert found.seconds < expected.seconds + 0.1


@pytest.mark.parametrize("content", [b"", b"no audio at all", wav(0)[:44]])
def test_a_pipe_without_audio_says_so(content):
    with pytest.raises(ew.EarwitnessError, match="holds no audio"):
        open_pipe(io.BytesIO(content))
