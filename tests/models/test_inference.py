import dataclasses

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.groups import Origin
from earwitness.corpus.survey import survey
from earwitness.models.adapters.loading import as_predictor
from earwitness.models.inference import infer
from earwitness.models.requests import ExcerptSource, Request


def pitch(samples, sample_rate):
    return str(round(np.abs(np.fft.rfft(samples)).argmax() * sample_rate / len(samples), -2))


@pytest.fixture
def scale(tmp_path):
    """Ten seconds each of 500, 700, 900 and 1100 Hz."""
    hz = np.repeat(500 + 200 * np.arange(4), 10 * 8000)
    audio = ew.Audio(0.3 * np.sin(2 * np.pi * np.cumsum(hz) / 8000), 8000)
    (tmp_path / "scale.flac").write_bytes(encode(audio, "flac"))
    return tmp_path / "scale.flac"


def test_segments_of_one_file_have_their_own_audio_and_one_group(scale, music):
    corpus = ew.Corpus([scale, next(music.glob("*/*"))], groups=["x", "y"])
    whole, other = corpus.items
    parts = [
        dataclasses.replace(whole, start=start, end=start + 10, origin=Origin(group=str(start)))
        for start in (30, 10)
    ]
    corpus.items = (*parts, other)
    found = survey(corpus)
    assert found.groups.tolist() == [0, 0, 1]
    assert [item.seconds for item in found.items[:2]] == [10, 10]
    requests = [Request(item) for item in found.items[:2]]
    for source in (ExcerptSource(), ExcerptSource(3)):
        scores = infer([as_predictor(pitch)] * 2, requests, source, description="").scores
        assert found.task.answers(scores).tolist() == ["1100.0", "700.0"]


def test_a_model_scores_the_same_from_audio_from_cached_features_and_as_a_function(music):
    model, items = ew.train(music, features="mfcc"), survey(music).items[::8]
    wrapped = ew.External(lambda samples, rate: model.predict(ew.Audio(samples, rate)).scores)
    requests = [Request(item, change) for item in items for change in (None, ew.intervention("eq"))]
    first, *others = (
        infer([each] * len(requests), requests, source, description="").scores
        for each, source in (
            (model, ExcerptSource()),
            (model, ExcerptSource(3)),
            (wrapped, ExcerptSource(3)),
        )
    )
    assert not np.allclose(first.values[0], first.values[1])
    for scores in others:
        assert scores.labels == first.labels
        assert np.allclose(scores.values, first.values, atol=1e-4)
