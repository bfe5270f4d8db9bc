import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.survey import survey
from earwitness.learning.ridge import RidgeLearner
from earwitness.models.extraction import extract_corpus, extracting_ahead
from earwitness.models.system import System
from earwitness.models.training import fit


def test_augmented_copies_keep_their_group_and_are_never_scored(music):
    recordings = survey(music).items[:6]
    extracted = extract_corpus(System.named("mfcc", augment=["gain", "noise"]), recordings)
    examples = extracted.examples
    assert examples.groups.tolist() == [each.group for each in recordings for _ in range(3)]
    assert extracted.rows(np.array([1])).tolist() == [3]
    assert extracted.rows(np.array([1]), augmented=True).tolist() == [3, 4, 5]
    assert len(np.unique(examples.bags[:3], axis=0)) == 3


@pytest.mark.parametrize("classifier", ["ridge", "tree"])
def test_a_band_keeps_the_dimensions_inside_it(music, classifier):
    recordings = survey(music).items[:2]
    system = System.named("scattering-b", classifier, bands=[(0, 20)])
    expected = ew.extract(recordings[1].path, "scattering-b").values[:, [0, *range(74, 85)]]
    if classifier == "ridge":
        expected = np.hstack([expected.mean(axis=0), expected.std(axis=0)])[None]
    assert np.allclose(extract_corpus(system, recordings).examples.bags[1], expected, atol=1e-4)


def test_training_takes_a_few_excerpts_spread_over_a_long_recording(tmp_path):
    hz = np.repeat(500 + 200 * np.arange(9), 30 * 8000)  # a higher tone every 30 s
    audio = ew.Audio(0.3 * np.sin(2 * np.pi * np.cumsum(hz) / 8000), 8000)
    (tmp_path / "long.wav").write_bytes(encode(audio, "wav"))
    system = System.named("stft", "tree")
    bags = extract_corpus(
        system, survey(ew.Corpus([tmp_path / "long.wav"], ["a"])).items
    ).examples.bags
    heard = [system.dims["frequency_hz"][bag.mean(axis=0).argmax()] for bag in bags]
    assert heard == pytest.approx([700, 1300, 1900], abs=22)


def test_other_parameters_never_meet_a_stale_entry(music):
    recordings = survey(music).items[:2]
    plain = extract_corpus(System.named("scattering-b"), recordings).examples.bags
    quiet = extract_corpus(
        System.named("scattering-b"), recordings, changes=[ew.intervention("gain")]
    )
    assert np.median(plain[:, 0, :85] - quiet.examples.bags[:, 0, :85]) == pytest.approx(
        np.log(10) / 2, abs=0.02
    )


def test_cached_scores_belong_to_one_model_and_one_set_of_rows(music, monkeypatch):
    features = extract_corpus(System.named("mfcc"), survey(music).items)
    models = [fit(features, np.arange(start, 48, 2)) for start in (0, 1)]
    cases = [(model, features.examples.bags[at : at + 3]) for model in models for at in (0, 1)]
    expected = [model.score_features(bags).values for model, bags in cases]
    for _ in range(2):
        found = [model.cached_scores(bags).values for model, bags in cases]
        np.testing.assert_array_equal(found, expected)
        monkeypatch.setattr(RidgeLearner, "scores", None)


def test_features_made_while_a_clip_is_read_equal_those_of_a_second_decoding(
    music, tmp_path, monkeypatch
):
    monkeypatch.setattr("earwitness.runtime.parallel._spread", lambda f, items, _: map(f, items))
    corpus, system = ew.Corpus(sorted(music.glob("*/*.flac"))[:4], [*"abab"]), System.named("mfcc")
    expected = extract_corpus(system, survey(corpus).items)
    monkeypatch.setenv("EARWITNESS_CACHE", str(tmp_path))
    items = survey(corpus, visit=extracting_ahead(system)).items
    monkeypatch.setattr("earwitness.corpus.item.open_stream", None)
    found = extract_corpus(system, items)
    np.testing.assert_array_equal(found.examples.bags, expected.examples.bags)
    np.testing.assert_array_equal(found.seconds, expected.seconds)
