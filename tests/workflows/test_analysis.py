import csv
import json

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.item import Item
from earwitness.corpus.split import split_off_quarter
from earwitness.corpus.survey import Survey
from earwitness.runtime.errors import UsageError

RATE = 22050
SMALL = {"wavelets_per_octave": 2}


@pytest.fixture(scope="module")
def hums(tmp_path_factory):
    """Noise, in which only a tone of 9 Hz tells one label from the other."""
    folder, rng = tmp_path_factory.mktemp("hums"), np.random.default_rng(0)
    hum = np.sin(2 * np.pi * 9 * np.arange(2 * RATE) / RATE)
    paths, labels = [], ["hum", "none"] * 24
    for number, label in enumerate(labels):
        samples = 0.05 * rng.standard_normal(len(hum)) + 0.1 * hum * (label == "hum")
        paths.append(folder / f"{number:02}.wav")
        paths[-1].write_bytes(encode(ew.Audio(samples, RATE), "wav"))
    return ew.Corpus(paths, labels, [f"artist {number}" for number in range(len(paths))])


@pytest.fixture(autouse=True)
def _one_job():
    with ew.workers(jobs=1):
        yield


def test_it_finds_the_band_that_gives_the_label_away(hums):
    found = ew.analyse(hums, "scattering-b", **SMALL)
    hz = found.dims["frequency_hz"]
    assert (found.trained_on, found.tested_on, found.chance) == (36, 12, 0.5)
    assert found.dimension_scores[np.abs(hz - 9).argmin()] == 1
    assert found.dimension_scores[hz > 100].mean() < 0.7
    assert 5 < hz[found.components[0].argmax()] < 14


def test_components_are_those_of_the_training_frames_alone(hums, tmp_path):
    (tmp_path / "train.txt").write_text("\n".join(hums.paths[:20]))
    (tmp_path / "test.txt").write_text("\n".join(hums.paths[20:]))
    found = ew.analyse(hums, "scattering-b", split=tmp_path, components=3, **SMALL)
    frames = np.concatenate(
        [ew.extract(p, "scattering-b", **SMALL).values for p in hums.paths[:20]]
    )
    variances, vectors = np.linalg.eigh(np.cov(frames.T))
    shares = np.cumsum(variances[::-1]) / variances.sum()
    np.testing.assert_allclose(found.cumulative_variance, shares[:3], rtol=1e-4)
    np.testing.assert_allclose(np.abs(found.components), np.abs(vectors.T[:-4:-1]), atol=1e-3)


@pytest.mark.parametrize("artists", [2, 3, 9])
def test_the_held_out_side_has_every_label_and_shares_no_group(artists):
    recordings = [
        Item("", "", label, group=100 * ord(label) + number % artists)
        for label in "xyz"
        for number in range(18)
    ]
    found = Survey(tuple(recordings), (), (), "artist", "artist", ())
    sides = split_off_quarter(found, np.arange(54), grouped=True, seed=1)
    tested, trained = found.take(sides.test), found.take(sides.train)
    assert {each.label for each in tested} == {each.label for each in trained} == set("xyz")
    assert not {each.group for each in tested} & {each.group for each in trained}


def test_the_command_takes_features_with_no_frequency(cli, music, tmp_path):
    options = ("--features", "mfcc", "--param", "n_coefficients=3", "--jobs", 1)
    done = cli("analyse", music, *options, "--out", tmp_path, "--export", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    with (tmp_path / "dimensions.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == result["dimension_scores"]
    assert "9 dimensions" in (tmp_path / "summary.md").read_text()
    assert result["dims"]["frequency_hz"] == [None] * 9
    assert "no acoustic frequency" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("options", [{"components": 0}, {"partition": "sideways"}])
def test_bad_options_are_refused(hums, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        ew.analyse(hums, **options)
