"""Windows, events, streams and novelty."""

import json
import select
import subprocess
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.models.timeline import WindowPrediction, events
from earwitness.models.windowing import Windowing

RATE = 22050
STYLES = ["waltz", "rock", "rock", "reggae", "disco", "waltz"]
LENGTHS = [2.3, 3, 2.6, 3, 2.1, 2.8]
NOISE = ew.Audio(0.1 * np.random.default_rng(0).normal(size=3 * RATE), RATE)
TONE = ew.Audio(0.3 * np.sin(np.arange(3 * RATE) / 4), RATE)


@pytest.fixture(scope="module")
def model(music):
    return ew.train(music, features="mfcc")


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return path


@pytest.fixture(scope="module")
def mix(music, tmp_path_factory):
    """Clips of unequal lengths, in stereo, with other gains than in training."""
    parts = [
        ew.load(music / style / f"band-{at + 1}-track-1.flac", end=seconds).samples
        for at, (style, seconds) in enumerate(zip(STYLES, LENGTHS, strict=True))
    ]
    path = tmp_path_factory.mktemp("mix") / "mix.wav"
    path.write_bytes(encode(ew.Audio(np.concatenate(parts)[:, None] * [0.9, 1], RATE), "wav"))
    return path


def same(first, second):
    assert [replace(each, scores={}, novelty=0) for each in first] == [
        replace(each, scores={}, novelty=0) for each in second
    ]
    for one, other in zip(first, second, strict=True):
        assert (one.scores, one.novelty) == (
            pytest.approx(other.scores),
            pytest.approx(other.novelty),
        )


def test_events_follow_clips_of_unequal_length(model, mix):
    [found] = ew.predict(model, mix, timeline=True).predictions
    assert [each.predicted for each in found.events] == [
        "waltz",
        "rock",
        "reggae",
        "disco",
        "waltz",
    ]
    ends = [each.end_seconds for each in found.events]
    assert ends == pytest.approx(np.delete(np.cumsum(LENGTHS), 1), abs=model.window / 4)
    assert found.scores["rock"] == pytest.approx(5.6 / sum(LENGTHS), abs=0.1)


def test_predict_evaluate_and_audit_agree_on_long_recordings(model, tmp_path):
    from earwitness.workflows.demo import make_corpus

    make_corpus(tmp_path, tracks=1, seconds=8, faults=False, seed=1)
    paths = sorted(tmp_path.glob("*/band-[12]-*"))
    corpus = ew.Corpus(paths, [each.parent.name for each in paths], groups=[*"abcdefgh"])
    model = model.for_workers()  # it forgets what it was trained on
    predicted = ew.predict(model, paths).predictions
    assert all(each.windows > 1 for each in predicted)
    expected = np.array([[*each.scores.values()] for each in predicted])
    assert np.allclose([[*model.predict(each).scores.values()] for each in paths], expected)
    assert np.allclose(ew.evaluate(corpus, model=model).scored.scores.values, expected)
    audit = ew.audit(model, corpus, interventions=["polarity"], properties=[], audio=False)
    order = [paths.index(Path(item.path)) for item in audit.heard.items]
    assert np.allclose(audit.heard.scores.values, expected[order])


@pytest.mark.parametrize("longest", [16, 100])
def test_a_recording_as_long_as_some_in_training_is_heard_whole(model, mix, longest):
    varied = model.for_workers()
    varied.windowing = Windowing.learned([3, 3, 3, longest, longest])
    [whole] = model.score([ew.load(mix)])
    for timeline in (False, True):
        [found] = ew.predict(varied, mix, timeline=timeline).predictions
        assert found.scores == pytest.approx(whole.row(0))
    assert len(found.timeline) > 3


@pytest.mark.parametrize("options", [{}, {"window": 2, "hop": 0.7, "reject": True}])
def test_a_stream_gets_the_answers_of_the_file(model, mix, options):
    samples = ew.load(mix, mono=False).samples
    blocks = np.split(samples, np.sort(np.random.default_rng(0).integers(100, len(samples), 200)))
    [found] = ew.predict(model, mix, timeline=True, **options).predictions
    same(list(model.stream(blocks, RATE, **options)), found.timeline)


def test_a_stream_answers_promptly_in_constant_memory(model):
    def peak(seconds, **options):
        clock = iter(range(1, 10 * seconds + 1))
        blocks = (NOISE.samples[(now := at) % 30 * 2205 :][:2205] for at in clock)
        now = 0
        tracemalloc.start()
        for each in model.stream(blocks, RATE, **options):
            assert now / 10 <= each.start_seconds + options.get("window", 2 * model.window) + 0.1
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert now == 10 * seconds
        return most

    peak(9, window=1)
    assert peak(200) < 1.1 * peak(20)


def test_many_windows_pool_to_the_mean_of_their_timeline(model, mix):
    [found] = ew.predict(model, mix, window=0.5, hop=0.05).predictions
    assert found.windows == len(found.timeline) > 300
    pooled = model.predict(mix, window=0.5, hop=0.05)
    assert (pooled.scores, pooled.novelty) == (
        pytest.approx(found.scores),
        pytest.approx(found.novelty),
    )


def test_standard_input_is_answered_before_it_ends(command, cli, saved, mix):
    content, pipes = mix.read_bytes(), dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([*command, "predict", saved, "-", "--json"], **pipes) as process:
        process.stdin.write(content[: len(content) * 2 // 5])  # 6.3 s
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 40)[0]
        early = process.stdout.readline() + process.stdout.readline()
        process.stdin.write(content[len(content) * 2 // 5 :])
        process.stdin.close()
        [live] = json.loads(early + process.stdout.read())["predictions"]
    assert b'"predicted": "waltz"' in early
    [file] = json.loads(cli("predict", saved, mix, "--timeline", "--json").stdout)["predictions"]
    assert (live.keys(), live["scores"]) == (file.keys(), pytest.approx(file["scores"]))
    same(*([WindowPrediction(**row) for row in each["timeline"]] for each in (live, file)))


def test_standard_input_gives_lines_and_events(cli, saved, mix, tmp_path, monkeypatch):
    with mix.open() as file:
        monkeypatch.setattr("sys.stdin", file)
        done = cli("predict", saved, "-", "--window", 3, "--events", tmp_path / "a.txt")
    assert done.stderr == ""
    assert done.stdout.splitlines()[1].split("\t")[:3] == ["3.000", "6.000", "rock"]
    assert (tmp_path / "a.txt").read_text().startswith("0.000000\t3.000000\twaltz\n")
    assert "other paths" in cli("predict", saved, "-", mix).stderr


def test_overlapping_windows_share_their_time_and_tags_overlap():
    said = [("dog",), ("dog", "rain"), ("rain",), (), ("dog",)]
    scores = {"dog": 0.5, "rain": 1.0}
    found = events([WindowPrediction(t, t + 2, s, scores, None, None) for t, s in enumerate(said)])
    assert [(e.start_seconds, e.end_seconds, e.predicted, e.score) for e in found] == [
        (0, 2.5, "dog", 0.5),
        (1.5, 3.5, "rain", 1),
        (4.5, 6, "dog", 0.5),
    ]


def test_a_tag_anywhere_is_a_tag_of_the_recording_and_numbers_follow_time(chords, tmp_path):
    rows = [line.split(",") for line in (chords / "tags.csv").read_text().splitlines()]
    plain, low = (next(row[0] for row in rows if row[1] == tags) for tags in ("", "low"))
    parts = [ew.load(chords / name).samples for name in (*[plain] * 5, low, *[plain] * 4)]
    (tmp_path / "a.wav").write_bytes(encode(ew.Audio(np.concatenate(parts), 8000), "wav"))
    tagger, meter = (ew.train(chords / f"{n}.csv", features="mfcc") for n in ("tags", "numbers"))
    [found] = ew.predict(tagger, tmp_path / "a.wav", timeline=True).predictions
    assert found.predicted == ("low",)
    [event] = found.events
    assert (event.start_seconds, event.end_seconds) == pytest.approx((5, 6), abs=0.5)

    result = ew.predict(meter, tmp_path / "a.wav", window=1)
    numbers = [meter.predict(chords / name).value for name in (plain, low, plain)]
    assert [each.predicted for each in result.predictions[0].timeline[4:7]] == pytest.approx(
        numbers, rel=0.01
    )
    for each in (tagger, meter):
        assert not each.predict(chords / low).novel
        for audio, reject in ((NOISE, True), (ew.Audio(np.zeros(9000), 8000), False)):
            said = each.predict(audio, reject=reject)
            assert (said.label, said.value, said.tags or ()) == ("unknown", None, ())
    assert "<img" in result.to_html()


def test_another_model_gets_windows_and_no_novelty(mix):
    def length(samples, rate):
        return f"{len(samples) / rate:g} s"

    [found] = ew.predict(length, mix, window=4, hop=2).predictions
    assert [each.start_seconds for each in found.timeline] == pytest.approx(
        [0, 2, 4, 6, 8, 10, 11.8]
    )
    assert (found.predicted, found.novelty, len(found.events)) == ("4 s", None, 1)
    with pytest.raises(ew.UsageError, match="own models"):
        ew.predict(length, mix, reject=True)


@pytest.mark.parametrize("name", ["mix.csv", "mix.txt", "mix.Table.1.selections.txt"])
def test_events_open_as_a_corpus_of_segments(cli, saved, mix, tmp_path, name):
    (tmp_path / "mix.wav").write_bytes(mix.read_bytes())
    out = tmp_path / name.replace("mix", "{name}")
    done = cli("predict", saved, tmp_path / "mix.wav", "--events", out, "--json")
    [found] = json.loads(done.stdout)["predictions"]
    items = ew.Corpus.open(tmp_path / name if name.endswith("csv") else tmp_path).items
    assert [item.label for item in items] == [each["predicted"] for each in found["events"]]
    assert [item.end for item in items] == pytest.approx(
        [e["end_seconds"] for e in found["events"]]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--events a.txt", "only one audio file"),
        ("--events {name}.txt", "Two audio files"),
        ("--events a.json", "names no format"),
        ("--out a.txt", "give --events"),
        ("--window 0", "window is 0"),
        ("--hop nan", "hop is nan"),
        ("--window 60", "at most 45 s"),
    ],
)
def test_wrong_options_are_refused(cli, saved, music, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    done = cli("predict", saved, music, *options.split())
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize("classifier", ["ridge", "tree"])
def test_foreign_audio_is_marked_and_rejected_on_request(music, classifier):
    model = ew.train(music, features="mfcc", classifier=classifier)
    assert not model.predict(music / "rock" / "band-1-track-1.flac", reject=True).novel
    for audio in (NOISE, TONE):
        assert model.predict(audio).novel
        assert model.predict(audio).label in model.labels
        assert model.predict(audio, reject=True).label == "unknown"


def test_a_label_called_unknown_is_not_a_rejection(music):
    paths = sorted(music.glob("[rw][oa]*/*"))
    labels = [each.parent.name.replace("rock", "unknown") for each in paths]
    model = ew.train(ew.Corpus(paths, labels), features="mfcc")
    assert model.predict(paths[0], reject=True).label == "unknown"
    assert model.predict(TONE, reject=True).label == "(unknown)"


def test_silence_is_unknown_and_a_silent_stretch_has_no_event(model):
    silence = np.zeros(10 * RATE, np.float32)
    said = model.predict(ew.Audio(silence, RATE))
    assert (said.label, said.novelty, max(said.scores.values())) == ("unknown", 1, 0.25)
    assert [each.label for each in model.stream([silence], RATE)] == ["unknown"]
    assert list(model.stream([], RATE)) == []
    windows = model.stream([NOISE.samples, silence, NOISE.samples], RATE, window=1)
    assert [(e.start_seconds, e.end_seconds) for e in events([*windows])] == [(0, 3), (13, 16)]


def test_rejected_windows_have_no_say_in_the_whole_and_are_reported(model, mix, tmp_path):
    samples = ew.load(mix, end=12).samples
    path = tmp_path / "a.wav"
    path.write_bytes(encode(ew.Audio(np.concatenate([samples, TONE.samples]), RATE), "wav"))
    [found] = ew.predict(model, path, window=3, reject=True).predictions
    kept = [each for each in found.timeline if not each.novel]
    assert 0 < len(kept) < len(found.timeline)
    means = {label: np.mean([each.scores[label] for each in kept]) for label in model.labels}
    assert found.scores == pytest.approx(means, abs=0.01)
    assert model.predict(path, window=3, reject=True).scores == pytest.approx(found.scores)
    assert found.novel or "of its sound is unlike the training set" in found.warnings[0]


def test_padding_is_no_part_of_the_window_where_the_features_trim_it(music, tmp_path):
    corpus = ew.Corpus.open(music)
    paths = [tmp_path / f"{at}.wav" for at in range(0, len(corpus), 4)]
    for path in paths:
        sound = ew.load(corpus.paths[int(path.stem)], end=1).samples
        path.write_bytes(encode(ew.Audio(np.pad(sound, (0, 2 * RATE)), RATE), "wav"))
    padded = ew.Corpus(paths, corpus.labels[::4])
    trimming = ew.train(padded)
    assert trimming.window == pytest.approx(1, abs=0.15)
    assert ew.predict(trimming, paths[0]).predictions[0].windows == 1
    assert ew.train(padded, features="mfcc").window == 3


def test_lost_audio_is_reported(cli, saved, mix, tmp_path, monkeypatch):
    (tmp_path / "cut.wav").write_bytes(mix.read_bytes()[: mix.stat().st_size // 2])
    with (tmp_path / "cut.wav").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        assert "cut short" in cli("predict", saved, "-").stderr
    assert "80% of the audio" in cli("predict", saved, mix, "--window", 2, "--hop", 10).stdout


def test_raw_bytes_are_refused_as_blocks(model):
    for block in (bytearray(9000), memoryview(bytes(9000))):
        with pytest.raises(ew.UsageError):
            list(model.stream([block], RATE))


def test_events_in_another_folder_still_find_their_audio(model, mix, tmp_path, monkeypatch):
    monkeypatch.chdir(mix.parent)
    ew.predict(model, mix.name, timeline=True).save_events(tmp_path / "a.csv")
    assert set(ew.Corpus.open(tmp_path / "a.csv").paths) == {str(mix)}
