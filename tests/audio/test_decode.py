import csv
import io
import os
import socket
import struct
import subprocess
import sys
import unicodedata

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import earwitness as ew
from earwitness.audio import packets as frames
from earwitness.audio import samples as limits
from earwitness.audio.container import AudioFile
from earwitness.audio.decode import decode, open_stream
from earwitness.audio.encode import encode
from earwitness.runtime.errors import Failure, RecordingError
from earwitness.runtime.parallel import tolerant_map, workers

RATE = 22050


def music(rate=RATE, seconds=1.0):
    times = np.arange(round(seconds * rate)) / rate
    return sum(0.2 * np.sin(2 * np.pi * hz * times) for hz in (220, 331, 1870))


def wav_header(size, rate=RATE, channels=1, width=2, floats=False):
    fields = (3 if floats else 1, channels, rate, rate * channels * width, channels * width)
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, *fields, 8 * width)
    return (
        b"RIFF" + struct.pack("<I", size + 36) + b"WAVE" + form + struct.pack("<4sI", b"data", size)
    )


def wav(samples, rate=RATE, width=None):
    """A WAV file written by hand. With `width`, the top bytes of each sample."""
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    width = width or samples.itemsize
    body = np.ascontiguousarray(samples).view(np.uint8).reshape(samples.size, -1)[:, -width:]
    return wav_header(body.size, rate, channels, width, samples.dtype.kind == "f") + body.tobytes()


def read(path, content=None, mono=True):
    if content is not None:
        path.write_bytes(content)
    stream = open_stream(path, mono=mono)
    return stream.read(), stream.details


def test_every_format_decodes_as_listed(data):
    with (data / "formats/expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 30
    for row in rows:
        path = data / "formats" / row["path"]
        if not float(row["seconds"] or 0):
            with pytest.raises(RecordingError, match="no audio"):
                ew.load(path)
            continue
        audio, details = read(path, mono=False)
        assert audio.samples.dtype == np.float32
        assert (audio.sample_rate, audio.channels) == (
            int(row["sample_rate"]),
            int(row["channels"]),
        )
        assert audio.seconds == pytest.approx(float(row["seconds"]), abs=0.0051), path
        assert row["codec"].startswith(details.codec)
        assert details.warnings == [], path


@pytest.mark.parametrize(
    "name", ["pydub/test1-24bit.wav", "pydub/test1-8bit.wav", "surround/brahms_5.1.flac"]
)
def test_samples_equal_those_of_libsndfile(data, name):
    expected, _ = soundfile.read(data / "formats" / name, dtype="float32")
    assert np.array_equal(ew.load(data / "formats" / name, mono=False).samples, expected)


@pytest.mark.parametrize(
    ("name", "seconds", "cut"),
    [
        ("half.flac", 1.5, True),
        ("half.wav", 1.5, True),
        ("no-length.flac", 3, False),
        ("three-seconds.m4a", 3, False),
        ("vbr-no-xing.mp3", 10, False),
    ],
)
def test_awkward_files_give_what_they_have(data, caplog, name, seconds, cut):
    assert ew.load(data / "awkward" / name).seconds == pytest.approx(seconds, abs=0.08)
    assert ("cut short" in caplog.text) == cut


@pytest.mark.parametrize(
    ("name", "reason"),
    [("zero-bytes.wav", "empty"), ("garbled-header.wav", "header"), ("tag-only.mp3", "no audio")],
)
def test_files_without_audio_give_a_reason(data, name, reason):
    with pytest.raises(RecordingError, match=f"{name}.*{reason}"):
        ew.load(data / "awkward" / name)


X, ZERO = music(), np.zeros(RATE)
FORMS = {
    "8-bit": (wav(np.rint(X * 128 + 128).astype(np.uint8)), 4e-3),
    "16-bit": (wav(np.rint(X * 2**15).astype("<i2")), 2e-5),
    "24-bit": (wav((X * 2**31).astype("<i4"), width=3), 1e-6),
    "32-bit": (wav((X * 2**31).astype("<i4")), 1e-6),
    "float64": (wav(X), 1e-6),
    "floats on the 16-bit scale": (wav((X * 2**15).astype("<f4")), 1e-6),
    "floats on the 24-bit scale": (wav((X * 2**23).astype("<f4")), 1e-6),
    "floats on the 32-bit scale": (wav(X * 2**31), 1e-6),
    "96 kHz": (wav(music(96000), 96000), 1e-4),
    "right channel only": (wav(np.c_[ZERO, X]), 1e-6),
    "centre of 5.1": (wav(np.c_[ZERO, ZERO, X, ZERO, ZERO, ZERO]), 1e-6),
    "opposite phase": (wav(np.c_[X, -X]), 1e-6),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_piece_in_every_form(tmp_path, form):
    content, tolerance = FORMS[form]
    (tmp_path / "piece.wav").write_bytes(content)
    samples = ew.load(tmp_path / "piece.wav", sample_rate=RATE).samples
    assert np.abs(samples - X)[200:-200].max() < tolerance


def test_overs_are_neither_clipped_nor_rescaled():
    assert np.allclose(decode(wav(8 * X)).samples[:, 0], 8 * X)


def test_samples_that_are_no_numbers_become_zero(tmp_path):
    spoilt = X.astype("<f4")
    spoilt[[5, 600, 7000, 9000]] = np.nan, np.inf, -np.inf, 1e30
    audio, details = read(tmp_path / "a.wav", wav(spoilt))
    assert np.array_equal(audio.samples, np.where(np.abs(spoilt) < 1, spoilt, 0))
    assert details.warnings[0].startswith("4 of its samples")


def test_rate_and_channels_may_change_midway(tmp_path):
    def bare(audio):
        with av.open(io.BytesIO(encode(audio, "mp3"))) as container:
            return b"".join(map(bytes, container.demux()))

    first = bare(ew.Audio(music(44100, 2), 44100))
    second = bare(ew.Audio(np.c_[music(32000, 2), music(32000, 2)], 32000))
    audio, _ = read(tmp_path / "a.mp3", first + second)
    assert (audio.sample_rate, audio.seconds) == (44100, pytest.approx(4.05, abs=0.1))
    spectrum = np.abs(np.fft.rfft(audio.samples[-55000:][:44100]))
    assert sorted(spectrum.argsort()[-3:]) == [220, 331, 1870]


def test_damage_in_the_middle_costs_only_its_packets(tmp_path):
    content = bytearray(encode(ew.Audio(music(seconds=20), RATE), "m4a"))
    content[30_000:30_900] = b"\x77" * 900
    audio, details = read(tmp_path / "a.m4a", content)
    assert 19.7 < audio.seconds < 20.1
    assert "damaged" in details.warnings[-1]


def test_mp3_cut_short_is_told_from_one_with_stray_bytes(tmp_path):
    content = encode(ew.Audio(music(44100, 3), 44100), "mp3")
    assert "cut short" in read(tmp_path / "a.mp3", content[: len(content) // 2])[1].warnings[0]
    assert read(tmp_path / "a.mp3", content + b"LYRICSBEGIN" * 30)[1].warnings == []


@pytest.mark.parametrize("format", ["wav", "flac", "aiff", "au", "opus"])
def test_a_cut_is_noticed(tmp_path, format):
    content = encode(ew.Audio(music(seconds=4), RATE), format)
    assert read(tmp_path / "a", content)[1].warnings == []
    assert "cut short" in read(tmp_path / "a", content[: len(content) * 2 // 3])[1].warnings[0]


def test_a_wav_file_written_to_a_pipe_is_not_cut(tmp_path):
    audio, details = read(tmp_path / "a.wav", wav_header(2**32 - 37) + bytes(2 * RATE))
    assert (audio.seconds, details.warnings) == (1, [])


def test_chained_ogg_streams_are_all_read(tmp_path):
    first, second = (encode(ew.Audio(each, RATE), "opus") for each in (X, np.c_[X, X]))
    audio, details = read(tmp_path / "a.ogg", first + second + first)
    assert (audio.seconds, details.warnings) == (pytest.approx(3, abs=0.05), [])


def test_a_huge_tag_is_passed_over(tmp_path):
    tag = b"ID3\x03\x00\x00\x04\x00\x00\x00" + bytes(4 << 21)
    audio, _ = read(tmp_path / "a.mp3", tag + encode(ew.Audio(music(44100), 44100), "mp3"))
    assert audio.seconds == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("format", ["wav", "flac", "mp3", "opus", "m4a"])
def test_tags_are_read(tmp_path, format):
    content = encode(ew.Audio(X, RATE), format, tags={"artist": " Sigrún ", "title": "雨"})
    _, details = read(tmp_path / "a", content)
    assert (details.artist, details.title, details.channels) == ("Sigrún", "雨", 1)


def test_a_tag_in_another_encoding_is_still_text(tmp_path):
    content = encode(ew.Audio(X, RATE), tags={"artist": "Sigr?n"}).replace(b"Sigr?n", b"Sigr\xfan")
    assert read(tmp_path / "a.wav", content)[1].artist == "Sigrún"


@pytest.mark.parametrize(
    "name",
    [
        "a b, [c] 100%.wav",
        "take%03d.wav",
        "-dash.wav",
        "concat:a.wav|b.wav",
        "data:x.wav",
        "wrong.m3u8",
        *(unicodedata.normalize(form, "é.wav") for form in ("NFC", "NFD")),
        "latin-\udce9.wav",
    ],
)
def test_any_name_is_a_local_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(wav(X))
    assert ew.load(name).seconds == 1


def test_nothing_else_is_ever_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp3").write_bytes(encode(ew.Audio(X, RATE), "mp3"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        files = {
            "script.mp3": "ffconcat version 1.0\nfile other.mp3\n",
            "local.m3u8": playlist.format("other.mp3"),
            "remote.m3u8": playlist.format(url),
        }
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        for name in (*files, url, "file:other.mp3", "concat:other.mp3|other.mp3"):
            with pytest.raises(RecordingError):
                ew.load(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_folders_and_pipes_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    for path in (tmp_path, tmp_path / "pipe.wav"):
        with pytest.raises(RecordingError, match="not a regular file"):
            ew.load(path)


def test_limits_hold_under_caps_on_memory_and_time(tmp_path):
    size = 25 * 3600 * 1000
    with (tmp_path / "long").open("wb") as file:
        file.write(wav_header(size, rate=1000, width=1))
        file.truncate(44 + size)
    (tmp_path / "wide").write_bytes(wav(np.ones((500, 65), "<i2")))
    (tmp_path / "fast").write_bytes(wav(X, 2_000_000))
    (tmp_path / "slow").write_bytes(wav(X, 1))
    (tmp_path / "lying-wav").write_bytes(wav_header(2**32 - 40) + bytes(2 * RATE))
    flac = bytearray(encode(ew.Audio(X, RATE), "flac"))
    flac[21] |= 0x0F
    flac[22:26] = b"\xff" * 4  # 2**36 samples: over a month
    (tmp_path / "lying-flac").write_bytes(flac)
    script = """
import resource, sys
import earwitness as ew
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in sys.argv[1:]:
    try:
        print(ew.load(name).seconds)
    except ew.EarwitnessError as error:
        print(error)
"""
    expected = {
        "long": "limit of 24 hours",
        "wide": "65 channels",
        "fast": "2,000,000 Hz",
        "slow": "is 1 Hz",
        "lying-wav": "1.0",
        "lying-flac": "1.0",
    }
    done = subprocess.run(
        [sys.executable, "-c", script, *expected],
        cwd=tmp_path,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    for line, words in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert words in line


def test_a_file_with_no_stated_length_stops_at_the_limit(tmp_path, monkeypatch):
    flac = bytearray(encode(ew.Audio(X, RATE), "flac"))
    flac[22:26] = bytes(4)
    assert read(tmp_path / "a.flac", flac)[1].stated_seconds is None
    monkeypatch.setattr(limits, "MAX_LOADED_SAMPLES", 20_000)
    with pytest.raises(RecordingError, match="longer than the limit"):
        ew.load(tmp_path / "a.flac")
    assert ew.load(tmp_path / "a.flac", start=0.5).seconds == 0.5


def test_a_hanging_decoder_costs_one_file(tmp_path, monkeypatch):
    def seconds(item):
        import time

        real = frames._packets
        if item == "hangs":
            frames._packets = lambda *arguments: time.sleep(600)
        try:
            return ew.load(tmp_path / "a.wav").seconds
        finally:
            frames._packets = real

    (tmp_path / "a.wav").write_bytes(wav(X))
    monkeypatch.setenv("EARWITNESS_STALL_SECONDS", "1")
    with workers(jobs=1):
        hung, sound = tolerant_map(seconds, ["hangs", "works"])
    assert isinstance(hung, Failure)
    assert sound == 1


ENCODED = [
    encode(ew.Audio(np.c_[X, X[::-1]][:6000], RATE), format)
    for format in ("wav", "flac", "aiff", "au", "mp3", "opus", "m4a")
]


@settings(max_examples=200)
@given(st.sampled_from(ENCODED), st.integers(0, 2**32), st.booleans())
def test_spoilt_files_give_finite_audio_or_a_reason(content, seed, cut):
    random = np.random.default_rng(seed)
    spoilt = np.frombuffer(content, np.uint8).copy()
    places = np.r_[random.integers(0, 100, 2), random.integers(0, len(spoilt), 6)]
    spoilt[places] = random.integers(0, 256, len(places))
    try:
        audio = decode(spoilt[: random.integers(1, len(spoilt)) if cut else None].tobytes())
    except RecordingError as error:
        assert error.reason.startswith("it")
    else:
        assert len(audio.samples) > 0
        assert np.isfinite(audio.samples).all()


def hidden_dts(seconds_of_silence):
    """The frame headers of 16-bit DTS with 5 channels at 44.1 kHz, and noise in the frames."""
    header = bytes.fromhex("fe7f01807cfcf2ffc062000000000000")
    frame = header + np.random.default_rng(0).bytes(4096 - len(header))
    return bytes(4096 * 43 * seconds_of_silence) + frame * 100


@pytest.mark.parametrize(
    "body", [hidden_dts(0), hidden_dts(1), encode(ew.Audio(music(seconds=9), RATE), "mp3")], ids=len
)
def test_a_compressed_stream_that_poses_as_pcm_is_found_as_ffmpeg_finds_it(body, tmp_path):
    path = tmp_path / "surround.wav"
    path.write_bytes(wav_header(len(body), 44100, channels=2) + body)
    with av.open(path) as container:
        expected = container.streams.audio[0].codec_context.codec.canonical_name
    assert not expected.startswith("pcm")
    with AudioFile(path, path.name).opened() as stream:
        assert stream.codec_context.codec.canonical_name == expected


@pytest.mark.parametrize(("tail", "seconds"), [(b"", 6), (b"ID3", 1)])
def test_a_wav_file_that_outgrew_its_header_is_read_whole_but_a_tag_is_no_audio(
    tmp_path, tail, seconds
):
    from scipy.io import wavfile

    samples = np.rint(9000 * np.cos(np.arange(48000) / 7)).astype("<i2")
    wavfile.write(path := tmp_path / "a.wav", 8000, samples[:8000])
    path.write_bytes(path.read_bytes() + tail + samples[8000:].tobytes())
    np.testing.assert_array_equal(ew.load(path).samples * 32768, samples[: 8000 * seconds])
