import json

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import earwitness as ew
from earwitness.runtime.errors import EarwitnessError

SYSTEMS = {
    "ridge": {"preprocess": "infrasound"},
    "svm": {"features": "scattering-b", "bands": [(20, float("inf"))]},
    "tree": {"features": "log-cqt", "bins_per_octave": 12, "augment": ["gain:gain_db=-3"]},
    "sparse": {"features": "log-stft", "classifier_parameters": {"n_atoms": 32, "steps": 3}},
}


@pytest.fixture(scope="module")
def saved(music, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    ew.train(music, features="mfcc").save(path)
    return path


@pytest.mark.parametrize("classifier", SYSTEMS)
def test_a_saved_model_is_the_same_model(music, tmp_path, classifier):
    model = ew.train(music, classifier=classifier, **SYSTEMS[classifier])
    model.save(tmp_path / "model.safetensors")
    opened = ew.load_model(tmp_path / "model.safetensors")
    assert opened.system == model.system
    assert opened.trained_on == model.trained_on
    audio = ew.load(music / "waltz" / "band-1-track-1.flac")
    assert opened.predict(audio) == model.predict(audio)
    songs = sorted(music.glob("*/*-track-1.flac"))
    assert np.mean([opened.predict(song).label == song.parent.name for song in songs]) > 0.5
    assert sum(opened.predict(audio).scores.values()) == pytest.approx(1, abs=1e-5)


def test_a_model_file_names_no_artist_and_no_path(saved, music):
    assert b"Band" not in saved.read_bytes()
    assert str(music).encode() not in saved.read_bytes()


def newer(path):
    with safetensors.safe_open(path, "numpy") as file:
        return safetensors.numpy.save({}, {**file.metadata(), "format_version": "99"})


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda path: path.read_bytes()[:-100], "is damaged: it is cut short"),
        (lambda path: path.read_bytes()[:-4] + b"junk", "is damaged: .* checksum"),
        (lambda path: path.read_bytes().replace(b"waltz", b"polka"), "is damaged: .* checksum"),
        (lambda path: b"", "not an Earwitness model"),
        (lambda path: json.dumps({"some": "text"}).encode(), "not an Earwitness model"),
        (lambda path: safetensors.numpy.save({"w": np.ones(3)}), "not an Earwitness model"),
        (newer, "newer format 99"),
    ],
)
def test_each_kind_of_wrong_file_has_its_message(saved, tmp_path, contents, message):
    (tmp_path / "other").write_bytes(contents(saved))
    with pytest.raises(EarwitnessError, match=message):
        ew.load_model(tmp_path / "other")


def test_a_tenth_of_a_second_is_enough(music):
    audio = ew.load(music / "rock" / "band-1-track-1.flac")
    scores = ew.train(music).predict(ew.Audio(audio.samples[:2205], 22050)).scores
    assert sum(scores.values()) == pytest.approx(1, abs=1e-5)
