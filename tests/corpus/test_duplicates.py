import numpy as np
import pytest
import soxr

import earwitness as ew
from earwitness.audio.signal import Stream
from earwitness.corpus.duplicates.fingerprint import Fingerprint, fingerprint
from earwitness.corpus.duplicates.matching import shared_audio
from earwitness.corpus.survey import survey

RATE = 22050


def sets(corpus):
    found = survey(corpus)
    return [{found.items[at].name for at in same} for same in found.duplicates]


def test_copies_of_every_kind_join_their_original_alone(tmp_path, write, tune):
    x = tune(1, 16)
    copies = {
        "low-rate.mp3": (x, RATE, {"bit_rate": 24000}),
        "resampled.flac": (soxr.resample(x, RATE, 8000), 8000, {}),
        "quiet-inverted.wav": (-0.05 * x, RATE, {}),
        "late.m4a": (x[3 * RATE + 77 :], RATE, {}),
        "padded.opus": (np.pad(x, (4 * RATE, 0)), RATE, {}),
        "half.wav": (np.concatenate([x[8 * RATE :], tune(2, 8)]), RATE, {}),
        "excerpt.wav": (x[5 * RATE : 8 * RATE], RATE, {}),
        "faster.wav": (soxr.resample(x, RATE, RATE / 1.01), RATE, {}),
    }
    original, other = write("original.wav", x), write("other.wav", tune(3, 16))
    for name, (samples, rate, options) in copies.items():
        copy = write(name, samples, rate, **options)
        assert sets(ew.Corpus([copy, other, original])) == [{name, "original.wav"}]
    assert sets(tmp_path) == [{*copies, "original.wav"}]


def test_an_excerpt_is_found_late_in_a_long_file(tmp_path, write, tune):
    write("long.wav", np.concatenate([tune(seed, 20) for seed in range(4)]))
    write("excerpt.mp3", np.concatenate([tune(2, 20)[-5 * RATE :], tune(3, 20)[: 9 * RATE]]))
    assert sets(tmp_path) == [{"long.wav", "excerpt.mp3"}]


def test_a_jingle_joins_nothing(tmp_path, write, tune):
    jingle = tune(9, 4)
    write("jingle.wav", jingle)
    for seed in range(4):
        parts = [jingle, tune(seed, 10)]
        write(f"{seed}.wav", np.concatenate(parts if seed % 2 else parts[::-1]))
    assert sets(tmp_path) == []


@pytest.mark.parametrize("beside", ["silence", "hiss", "tunes"])
def test_short_clips_that_share_two_seconds_are_duplicates(tmp_path, write, tune, beside):
    for seed, start in enumerate([1.3, 1.95]):
        hiss = 0.01 * np.random.default_rng(seed).normal(size=5 * 22050)
        clip = {"silence": 0 * hiss, "hiss": hiss, "tunes": tune(seed, 5).copy()}[beside]
        clip[round(start * 22050) :][: 2 * 22050] = tune(9, 2)
        write(f"{seed}.wav", clip)
    write("other.wav", tune(2, 5))
    found = survey(tmp_path)
    assert found.duplicates == ((0, 1),) and found.named_groups.tolist() == [0, 0, 1]


def test_a_prompt_that_opens_many_short_clips_joins_none(tmp_path, write, tune):
    for seed in range(8):
        write(f"{seed}.wav", np.concatenate([tune(9, 2), tune(seed, 3)]))
    assert survey(tmp_path).duplicates == ()


def test_silence_and_steady_tones_join_nothing(tmp_path, write, tune):
    hum = 0.2 * (55 * np.arange(12 * RATE) / RATE % 1 - 0.5)
    for seed in range(2):
        write(f"hum{seed}.wav", hum[: (10 + seed) * RATE])
        write(f"hum-then{seed}.wav", np.concatenate([hum, tune(seed, 3)]))
        write(f"gap{seed}.wav", np.pad(tune(5 + seed, 3), 8 * RATE))
    assert sets(tmp_path) == []


@pytest.mark.parametrize("notes", [8, 40])
def test_tunes_over_one_loop_stay_apart(tmp_path, write, notes):
    time = np.arange(2000) / 8000
    drum = np.random.default_rng(0).normal(size=2000) * np.exp(-40 * time)

    def pluck(semitones):
        hz = 220 * 2 ** (semitones / 12)
        return sum(np.sin(2 * np.pi * hz * k * time) / k for k in (1, 2, 3)) * np.exp(-6 * time)

    for seed in range(20):
        melody = np.random.default_rng(seed).choice([0, 2, 4, 7, 9], notes)
        bars = [
            drum + pluck(note) + pluck(-12 + 5 * (at // 4 % 2)) for at, note in enumerate(melody)
        ]
        write(f"{seed}.wav", 0.1 * np.concatenate(bars), 8000)
    assert sets(tmp_path) == []


def test_one_second_clips_join_only_their_copies(tmp_path, write, tune):
    for seed in range(12):
        write(f"{seed}.wav", tune(seed, 1))
    write("copy.mp3", 0.5 * tune(4, 1))
    write("blip.wav", tune(20, 0.1))
    assert sets(tmp_path) == [{"4.wav", "copy.mp3"}]


def test_many_copies_make_one_set(tmp_path, write, tune):
    x = tune(0, 4)
    names = {write(f"{n}.flac", (1 - n / 200) * x[7 * n :]).name for n in range(70)}
    assert sets(tmp_path) == [names]


def test_copies_are_found_across_surveys(write, tune):
    ours = [write(f"a/{seed}.wav", tune(seed, 5)) for seed in range(3)]
    ours.append(write("a/own-copy.mp3", tune(0, 5)))
    theirs = [write("b/1.mp3", tune(1, 5)), write("b/7.wav", tune(7, 5))]
    assert np.flatnonzero(
        shared_audio(*(survey(ew.Corpus(each)).items for each in (ours, theirs)))
    ) == [1]


def test_a_fingerprint_does_not_depend_on_blocks(tune):
    x = soxr.resample(tune(0, 55), RATE, 8000)
    whole = fingerprint(Stream(lambda: iter(np.array_split(x, 37)), 8000)).peaks
    late = fingerprint(Stream.of(ew.Audio(x[1500 * 128 :], 8000))).peaks  # one block, over the seam
    late["frame"] += 1500
    assert whole[whole["frame"] > 1520].tolist() == late[late["frame"] > 1520].tolist()


def test_gtzan_repeats_at_other_speeds_are_found_and_one_album_is_not_joined(data):
    repeats = [("disco.00055", "disco.00060"), ("disco.00071", "disco.00074")]
    repeats += [("metal.00004", "metal.00013"), ("reggae.00041", "reggae.00069")]
    names = [name for pair in repeats for name in pair] + [f"blues.0001{n}" for n in range(2, 8)]
    found = survey(ew.Corpus(data / "gtzan" / name[:-6] / f"{name}.mp3" for name in names))
    assert found.duplicates == ((0, 1), (2, 3), (4, 5), (6, 7))


def test_a_fingerprint_survives_packing_across_long_silence(tune):
    x = np.concatenate([np.zeros(5 * RATE), tune(0, 2), np.zeros(12 * RATE), tune(1, 2)])
    found = fingerprint(Stream.of(ew.Audio(x, RATE)))
    again = Fingerprint.from_bytes(found.to_bytes())
    assert len(found.peaks) > 50 and found.seconds == pytest.approx(21)
    assert all(np.array_equal(*pair) for pair in zip(found, again, strict=True))


def test_a_trimmed_word_is_a_duplicate(tmp_path, write, tune):
    for seed in range(6):
        write(f"{seed}.wav", tune(seed, 1))
        write(f"{seed}-cut.wav", tune(seed, 1)[1500 + 70 * seed : -1400])
    assert sets(tmp_path) == [{f"{seed}.wav", f"{seed}-cut.wav"} for seed in range(6)]
