"""Joined feature sets, and functions as features."""

from types import SimpleNamespace

import numpy as np
import pytest

import earwitness as ew
from earwitness.corpus.survey import survey
from earwitness.features.mfcc import Mfcc
from earwitness.features.names import feature_set
from earwitness.models.extraction import extract_corpus
from earwitness.models.frequency_range import follow_range
from earwitness.models.system import System
from earwitness.runtime.pools import LocalPool
from earwitness.runtime.registry import split_names

NOISE = ew.Audio(np.random.default_rng(0).normal(0, 0.1, 32000), 16000)
CODE = """
import pathlib, numpy as np
pathlib.Path(__file__).with_suffix(".ran").touch()
SCALE = float(pathlib.Path(__file__).with_suffix(".txt").read_text())
def bands(samples, sample_rate):
    frames = samples[: len(samples) // 64 * 64].reshape(-1, 64)
    return SCALE * np.log(1e-6 + abs(np.fft.rfft(frames)))
"""


def peak(samples, sample_rate):
    return [abs(samples).max(), sample_rate]


@pytest.fixture
def named(tmp_path):
    """A function in a file, whose numbers depend on another file."""
    (folder := tmp_path / "C++, 1:2").mkdir()
    (folder / "Own.py").write_text(CODE)
    (folder / "Own.txt").write_text("1")
    return folder, f"{folder}/Own.py:bands"


def test_each_set_gives_what_it_gives_alone_whatever_its_rate_and_frames():
    features = ew.join_features("MFCC+auditory", feature_set(peak, sample_rate=8000))
    found = ew.extract(NOISE, features)
    frames = ew.extract(NOISE, "auditory").values
    own = ew.extract(NOISE, peak, sample_rate=8000).values[0]
    alone = [ew.extract(NOISE, "mfcc").values[0], np.hstack([frames.mean(0), frames.std(0)]), own]
    assert (features.name, own[1]) == ("mfcc+auditory+peak", 8000)
    assert np.array_equal(found.values, [np.hstack(alone)])
    assert np.bincount(found.dims["set"]).tolist() == [len(row) for row in alone]
    assert np.array_equal(System.named(features, "svm").bag(NOISE), found.values)


def test_the_learner_is_told_the_sets_and_their_cache_entries_are_shared(music, monkeypatch):
    items = survey(music).items[:6]
    alone = [extract_corpus(System.named(name), items).examples for name in ("mfcc", "default")]
    monkeypatch.setattr("earwitness.runtime.parallel._nested", lambda: True)
    monkeypatch.setattr(Mfcc, "row", None)
    joined = extract_corpus(System.named("cqt+default+mfcc"), items).examples
    monkeypatch.setattr(System, "describe", None)
    alone.append(extract_corpus(System.named("cqt"), items).examples)
    assert alone[0].sets is None
    for number, own in enumerate(reversed(alone)):
        assert np.array_equal(joined.bags[:, :, joined.sets == number], own.bags)
        assert np.ptp(joined.blocks[joined.sets == number] - own.blocks) == 0
    assert len(set(joined.blocks)) == sum(len(set(own.blocks)) for own in alone)


def test_a_parameter_goes_to_the_sets_that_have_it():
    assert len(feature_set("cqt+mfcc", n_coefficients=2).sets[1].dims) == 6
    assert len(feature_set("mfcc,n_coefficients=2+cqt").sets[0].dims) == 6
    for name, options, message in [
        ("cqt+mfcc", {"colour": 1}, "has the parameter 'colour'"),
        ("cqt+mfc", {}, "Did you mean 'mfcc'"),
        ("mfcc+", {}, "no feature set called ''"),
        ("mfcc+openai/whisper-base", {}, "write hf:openai/whisper-base"),
        ("net.onnx", {}, "write onnx:net.onnx"),
        ("mfcc+mfcc", {}, "different names"),
        (peak, {"colour": 1}, "Its parameters: sample_rate"),
    ]:
        with pytest.raises(ew.UsageError, match=message):
            feature_set(name, **options)
    with pytest.raises(ew.UsageError, match="mfcc have no frequency"):
        System.named("cqt+mfcc", bands=[(100, 200)])


def test_it_discards_what_all_its_sets_discard():
    class Deaf(Mfcc):
        discards = ("gain", "reverb")

    assert ew.join_features("default", Deaf(name="deaf")).discards == ("gain",)
    assert feature_set("default+mfcc").discards == ()


def test_weights_are_shares_by_name():
    details = [{"set_weights": [3, 1]}, {"set_weights": [0.25, 0.75]}]
    assert System.named("cqt+mfcc").set_weights(details) == {"cqt": 0.5, "mfcc": 0.5}
    assert System.named("cqt+mfcc").set_weights([{}]) == {}


def test_a_joined_model_is_saved_whole(music, tmp_path):
    model, file = ew.train(music, features="mfcc+cqt", n_coefficients=5), next(music.glob("*/*"))
    model.save(tmp_path / "model.safetensors")
    opened = ew.load_model(tmp_path / "model.safetensors")
    assert (opened.system, opened.predict(file)) == (model.system, model.predict(file))
    with pytest.raises(ew.UsageError, match="no place for"):
        ew.load_model(tmp_path / "model.safetensors", features=peak)


def test_a_functions_features_never_come_from_an_earlier_call(music):
    state, files = [1], [next(music.glob("*/*"))]
    transformer = ew.FeatureTransformer(ew.join_features("mfcc", lambda *_: state))
    assert transformer.transform(files)[0, -1] == 1
    state[0] = 2
    assert transformer.transform(files)[0, -1] == 2


def test_opening_a_model_runs_no_function_until_it_is_given_again(named, music, tmp_path, cli):
    folder, name = named
    path, file = tmp_path / "model.safetensors", next(music.glob("*/*"))
    assert split_names(f"mfcc+{name},cqt") == [f"mfcc+{name}", "cqt"]
    done = cli("train", music, "--features", f"mfcc+{name}", "--out", path, "--jobs", "1")
    assert done.returncode == 0, done.stderr
    (folder / "Own.ran").unlink()
    with pytest.raises(ew.EarwitnessError, match="Give that function again"):
        ew.load_model(path)
    assert not (folder / "Own.ran").exists()

    assert ew.predict(f"{path},features={name}", file).predictions[0].predicted == file.parent.name
    with pytest.raises(ew.EarwitnessError, match="no place for elsewhere"):
        ew.load_model(path, features=[f"mfcc+{name}", "elsewhere"])
    (folder / "Own.txt").write_text("1.1")
    for other in (name, peak):
        with pytest.raises(ew.EarwitnessError, match="does not give the numbers"):
            ew.load_model(path, features=other)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda samples, rate: samples[::1000], "size of what <lambda> gives has changed"),
        (lambda samples, rate: [1, np.nan], "NaN"),
        (lambda samples, rate: np.zeros((0, 3)), "no numbers"),
        (lambda samples, rate: [], "On a few seconds of noise"),
        (lambda samples, rate: None, "On a few seconds of noise"),
        (lambda samples, rate: "rock", "On a few seconds of noise"),
        (lambda samples: [1], "takes 1 positional argument"),
        (lambda *_, random=np.random.default_rng(0): random.normal(size=9), "each time"),  # noqa: B008
    ],
)
def test_a_faulty_function_is_refused_before_the_corpus_is_read(function, message):
    with pytest.raises(ew.EarwitnessError, match=message):
        ew.evaluate("no such corpus", features=function)


def test_a_crash_or_nan_costs_one_recording(tmp_path):
    (tmp_path / "own.py").write_text(
        "import os\n"
        "def peak(samples, rate):\n"
        "    if len(samples) == 100: os._exit(3)\n"
        "    return [samples.max() if len(samples) > 200 else float('nan')]\n"
    )
    features = feature_set(f"{tmp_path}/own.py:peak")
    for count, message in [(100, "exited with status 3"), (200, "NaN")]:
        with pytest.raises(ew.RecordingError, match=message):
            ew.extract(ew.Audio(np.ones(count), 22050), features)
    assert ew.extract(ew.Audio(np.ones(300), 22050), features).values == [[1]]


def test_workers_are_no_more_than_the_memory_holds():
    assert [LocalPool(4).fitting(size).size for size in (1, 10**15)] == [4, 1]
    with pytest.raises(ew.UsageError, match="Give cpu, cuda"), ew.workers(device="gpu"):
        pass


def test_the_report_says_what_each_set_contributed(music, cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np, zlib\n"
        "def noise(samples, rate):\n"
        "    return np.random.default_rng(zlib.crc32(samples)).normal(size=50)\n"
    )
    noise, page = f"{tmp_path}/own.py:noise,sample_rate=8000", tmp_path / "page.html"
    with ew.workers(1):
        result = ew.evaluate(music, features=f"mfcc+{noise},mfcc")
    good, poor = result.to_dict()["contributions"]
    assert (good["features"], poor["features"]) == ("mfcc", noise)
    assert good["weight"] == pytest.approx(1 - poor["weight"])
    assert good["weight"] > 0.7
    assert good["gain"]["interval"][0] > 0
    [alone] = result.comparison
    assert poor["score_without"]["value"] == alone.balanced_accuracy
    assert poor["gain"]["value"] == pytest.approx(-alone.difference)

    done = cli("evaluate", music, "--features", "mfcc+cqt", "--html", page, "--jobs", "1")
    assert "What each feature set contributed" in done.stdout
    assert "<tr><td>cqt</td>" in page.read_text()


def test_joined_default_features_still_follow_high_sound():
    items = [SimpleNamespace(measures={"treble_hz": 45_000}, sample_rate=256_000)] * 9
    joined, notes = follow_range(System.named("mfcc+default"), items)
    assert joined.sets[1] == follow_range(System.named(), items)[0].features
    assert joined.sets[1].time_expansion > 1
    assert "mfcc features end at" in notes[0]


@pytest.mark.parametrize("more", [0, 500])
def test_a_function_is_known_by_its_small_units_and_by_all_that_it_hears(more):
    def function(samples, rate, small=np.std, rounding=1):
        return rounding * np.r_[9000, small(samples), 1e-9 * rounding**999, np.ones(more) / 9]

    saved = feature_set(function, sample_rate=8000)
    saved.reopened(lambda *heard: function(*heard, rounding=1.0005))
    for other in (np.var, lambda samples: samples[:100_000].std()):
        with pytest.raises(ew.EarwitnessError, match="does not give the numbers"):
            saved.reopened(lambda *heard, other=other: function(*heard, small=other))
