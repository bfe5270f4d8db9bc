import numpy as np
import pytest
from scipy import signal

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.item import Item
from earwitness.corpus.survey import survey
from earwitness.corpus.treble import Treble
from earwitness.interventions.names import intervention
from earwitness.models.frequency_range import follow_range
from earwitness.models.system import System
from earwitness.runtime.worker import in_worker

RATE = 256_000
TIME = np.arange(RATE) / RATE


@pytest.fixture(autouse=True)
def _in_this_process():
    token = in_worker.set(True)
    yield
    in_worker.reset(token)


def hiss(seed, level=0.002):
    return level * np.random.default_rng(seed).normal(size=RATE)


def tone(hz):
    return np.sin(2 * np.pi * hz * TIME)


def pulses(seed, seconds=0.006):
    envelope, length = np.zeros(RATE), round(seconds * RATE)
    for start in np.arange(8) / 8 + np.random.default_rng(seed).uniform(0, 0.05, 8):
        envelope[round(start * RATE) :][:length] = np.hanning(length)
    return envelope


def calls(hz, seed=0):
    return hiss(seed) + 0.3 * pulses(seed) * tone(hz)


def band(low, high):
    return signal.sosfilt(signal.butter(6, (low, high), "band", fs=RATE, output="sos"), hiss(1, 1))


def notes():
    return 0.2 * pulses(2, 0.05) * (tone(330) + tone(660))


@pytest.mark.parametrize(
    ("make", "khz"),
    [
        pytest.param(lambda: calls(45_000), 45, id="bat"),
        pytest.param(lambda: calls(45_000) + 3 * band(100, 900), 45, id="bat over traffic"),
        pytest.param(lambda: calls(45_000) + 2 * calls(4500, 1), 45, id="bat and louder cricket"),
        pytest.param(lambda: hiss(0) + band(11_000, 13_000), 13, id="steady cicada"),
        pytest.param(lambda: hiss(0), 0, id="hiss"),
        pytest.param(lambda: hiss(0) * (TIME < 0.3), 0, id="padded hiss"),
        pytest.param(lambda: notes() + hiss(0, 0.1), 0, id="loud hiss"),
        pytest.param(lambda: notes() + 0.1 * tone(15_700), 0, id="whine"),
        pytest.param(lambda: notes() + 0.1 * tone(40_000), 0, id="ultrasonic whine"),
        pytest.param(lambda: notes() + 0.4 * pulses(3, 0.05) * band(7e3, 16e3), 0, id="cymbals"),
    ],
)
def test_only_a_sound_that_lies_high_counts(make, khz):
    treble = Treble(RATE)
    treble.add(make().astype(np.float32))
    assert treble.top_hz() == pytest.approx(1000 * khz, abs=500)


def measured(*tops, rate=RATE):
    return [Item("", "", sample_rate=rate, measures={"treble_hz": top}) for top in tops]


def test_the_range_follows_a_corpus_and_not_a_stray_recording():
    system = System.named(floor_db=-40)
    assert follow_range(system, measured(45e3, 45e3, *[0] * 98)) == (system, ())
    followed, [note] = follow_range(system, measured(*[45e3] * 10, *[0] * 90))
    assert followed == System.named(floor_db=-40, time_expansion=7)
    assert note.kind == "range.followed"
    _, (_, mixed) = follow_range(system, measured(45e3, 45e3) + measured(0, rate=44_100))
    assert (mixed.kind, mixed.facts["count"]) == ("range.mixed_rates", 1)


@pytest.mark.parametrize(
    "choice",
    [{"time_expansion": 1}, {"high_hz": 9000}, {"bands": [(0, 900)]}, {"features": "mfcc"}],
)
def test_a_range_that_the_user_chose_stays(choice):
    system = System.named(**choice)
    same, [note] = follow_range(system, measured(45e3, 45e3))
    assert same is system and note.kind == "range.missed"


def test_expanded_features_hear_both_ranges_at_their_true_frequencies():
    found = ew.extract(ew.Audio(0.3 * (tone(200) + tone(45_000)), RATE), time_expansion=8)
    for part, hz in (("spectrum", 200), ("expanded spectrum", 45_000)):
        chosen = found.dims["part"] == part
        loudest = found.dims["frequency_hz"][chosen][found.values[0, chosen].argmax()]
        assert loudest == pytest.approx(hz, rel=0.12)
    assert System.named().discards(intervention("ultrasound"))
    assert not System.named(time_expansion=8).discards(intervention("ultrasound"))


@pytest.fixture(scope="module")
def bats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bats")
    for seed in range(36):
        khz = (22, 45, 80)[seed % 3]
        (folder / f"{khz}khz").mkdir(exist_ok=True)
        audio = ew.Audio(calls(1000 * khz, seed), RATE)
        (folder / f"{khz}khz/{seed // 3}.wav").write_bytes(encode(audio, "wav"))
    return folder


def test_ultrasonic_recordings_are_neither_duplicates_nor_lumped_together(bats):
    found = survey(bats)
    assert found.duplicates == () and len(set(found.groups)) >= 30


def test_every_command_follows_the_sound_and_the_model_remembers(bats, tmp_path):
    result = ew.run(bats, properties="cutoff", limit=18, audio=False)
    assert result.evaluate.balanced_accuracy == 1
    assert result.evaluate.notes[0].kind == "range.followed"
    assert ew.inspect(bats, audio=False).notes[0].kind == "range.followed"
    assert [each.intervention for each in result.audit.probes] == ["ultrasound", "bandwidth"]
    assert result.audit.failures("shortcuts") == []
    assert result.audit.shortcuts[0].verdict == "not-applicable"

    ew.train(bats).save(tmp_path / "model")
    model = ew.load_model(tmp_path / "model")
    assert model.system.features.time_expansion == 12
    assert model.predict(ew.Audio(calls(80_000, 99), RATE)).label == "80khz"


def test_ultrasound_in_one_label_alone_may_be_a_shortcut(tmp_path):
    for seed in range(24):
        path = tmp_path / "ab"[seed % 2] / f"{seed}.wav"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encode(ew.Audio(hiss(seed) + seed % 2 * 0.1 * tone(30e3), RATE), "wav"))

    def model(samples, sample_rate):
        return "ab"[bool(samples.std() > 0.01)]

    result = ew.audit(model, tmp_path, interventions="ultrasound", properties=[], audio=False)
    assert result.findings[0].verdict == "relies"
    assert "range.maybe_destroyed" in [note.kind for note in result.notes]
