"""Models that a release wrote must open and predict the same in every later one.

Never make the files of a released format again. For a new format, run this file as a script,
which adds a folder for it.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.survey import survey
from earwitness.evaluation.overlap import find_overlap
from earwitness.models.model_file import FORMAT_VERSION

HERE = Path(__file__).parent
SYSTEMS = {
    "ridge": {},
    "svm": {"features": "scattering-b", "preprocess": "infrasound", "bands": [(20, 8000)]},
    "tree": {"features": "log-auditory"},
    "sparse": {"features": "log-cqt-ratescale", "classifier_parameters": {"n_atoms": 16}},
}
TRAINING = [(2, 200), (2.5, 230), (3, 260), (6, 350), (7, 380), (8, 420)]
ARTISTS = [*"01234", "Davis, Miles"]  # in format 1 they are 0 to 5


def pulses(rate_hz, pitch_hz):
    """Two seconds of a pulsing, wavering buzz. It has no random numbers, which might change."""
    time = np.arange(2 * 22050) / 22050
    phase = 2 * np.pi * pitch_hz * time + 2 * np.sin(2 * np.pi * 5 * time)
    buzz = sum(np.sin(number * phase) / number for number in range(1, 20))
    hiss = np.sin(1e6 * time**2)
    return ew.Audio(0.1 * buzz * (1.1 + np.sin(2 * np.pi * rate_hz * time)) + 0.01 * hiss, 22050)


def answers(model):
    probes = ((2.2, 215), (4.5, 300), (7.5, 405))
    found = [model.predict(pulses(*probe)) for probe in probes]
    return [each.scores | ({"novelty": each.novelty} if each.novelty else {}) for each in found]


def test_the_current_format_is_stored():
    assert len(list((HERE / f"format-{FORMAT_VERSION}").glob("*.safetensors"))) == len(SYSTEMS)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-*/*.safetensors")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_stored_model_opens_whole_and_predicts_the_same(path):
    model = ew.load_model(path)
    assert len(model.trained_on.audio) == len(model.trained_on.artists) == 6
    stored = json.loads(path.with_suffix(".json").read_text())
    assert answers(model) == [pytest.approx(scores, abs=2e-3) for scores in stored]


def test_a_model_of_format_1_hears_excerpts_of_30_s_and_knows_no_novelty(tmp_path):
    model = ew.load_model(HERE / "format-1" / "tree.safetensors")
    audio = ew.Audio(np.tile(pulses(2, 200).samples, 25), 22050)
    spans = [(each.start_seconds, each.end_seconds) for each in model.stream([audio])]
    assert spans == [(0, 30), (30, 50)]
    assert model.predict(pulses(2, 200)).novelty is None
    with pytest.raises(ew.UsageError, match="format 1"):
        model.predict(audio, reject=True)
    with pytest.raises(ew.RecordingError, match="silent"):
        model.predict(ew.Audio(np.zeros(8000), 8000))


@pytest.mark.parametrize("classifier", SYSTEMS)
def test_a_model_of_format_2_has_its_window_and_ranks_novel_audio(classifier):
    model = ew.load_model(HERE / "format-2" / f"{classifier}.safetensors")
    noise = ew.Audio(np.sin(1e3 * np.arange(44100.0) ** 2), 22050)
    assert model.window == 2
    assert model.predict(pulses(*TRAINING[1])).novelty < model.predict(noise).novelty


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """A training recording, an MP3 of another, and three new ones."""
    folder = tmp_path_factory.mktemp("later")
    forms = ["wav", "mp3", "wav", "wav", "wav"]
    paths = [folder / f"{number}.{form}" for number, form in enumerate(forms)]
    for path, setting in zip(paths, [*TRAINING[:2], (4, 290), (5, 320), (9, 470)], strict=True):
        path.write_bytes(encode(pulses(*setting), path.suffix[1:]))
    return paths


def test_a_model_of_format_1_knows_its_artists_and_admits_the_rest(later, tmp_path):
    ew.load_model(HERE / "format-1" / "tree.safetensors").save(tmp_path / "again.safetensors")
    for path in (HERE / "format-1" / "tree.safetensors", tmp_path / "again.safetensors"):
        overlap = find_overlap(ew.load_model(path), survey(ew.Corpus(later, groups=[*"ab3cd"])))
        assert (overlap.known_groups, overlap.fair[-2:]) == ([2], [3, 4])
        assert "could not be checked" in overlap.notes[-1]


def test_a_model_of_format_2_knows_its_copies_and_groups(later):
    model = ew.load_model(HERE / "format-2" / "tree.safetensors")
    overlap = find_overlap(model, survey(ew.Corpus(later, artists=[*"ab3", "Miles Davis", "d"])))
    assert (len(overlap.skipped), overlap.known_groups, overlap.fair) == (2, [2, 3], [4])


if __name__ == "__main__":
    folder = HERE / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.wav") for number in range(6)]
        for path, setting in zip(paths, TRAINING, strict=True):
            path.write_bytes(encode(pulses(*setting), "wav"))
        corpus = ew.Corpus(paths, 3 * ["slow"] + 3 * ["fast"], artists=ARTISTS)
        for classifier, options in SYSTEMS.items():
            model = ew.train(corpus, classifier=classifier, **options)
            model.save(folder / f"{classifier}.safetensors")
            (folder / f"{classifier}.json").write_text(json.dumps(answers(model)) + "\n")
