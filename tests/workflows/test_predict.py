import json

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.models.windowing import Windowing


@pytest.fixture(scope="module")
def model(music, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    ew.train(music, features="mfcc").save(path)
    return path


@pytest.fixture(scope="module")
def long_model(model):
    """As if it had learned from clips of 30 s."""
    opened = ew.load_model(model)
    opened.windowing = Windowing.learned([30.0])
    opened.save(model.with_name("long.safetensors"))
    return model.with_name("long.safetensors")


def test_a_timeline_follows_the_music_and_passes_over_silence(cli, long_model, music, tmp_path):
    def half_minute(style):
        return np.tile(ew.load(music / style / "band-2-track-1.flac").samples, 10)

    parts = [half_minute("waltz"), np.zeros(30 * 22050), half_minute("rock"), half_minute("rock")]
    mix = tmp_path / "$mix^{$.wav"
    mix.write_bytes(encode(ew.Audio(np.concatenate(parts), 22050), "wav"))
    done = cli("predict", long_model, mix, "--timeline", "--out", tmp_path / "mix.png", "--json")
    [answer] = json.loads(done.stdout)["predictions"]
    moments = [(each["start_seconds"], each["predicted"]) for each in answer["timeline"]]
    assert moments == [(0, "waltz"), (60, "rock"), (90, "rock")]
    assert answer["scores"] == pytest.approx(ew.load_model(long_model).predict(mix).scores)
    assert (tmp_path / "mix.png").read_bytes().startswith(b"\x89PNG")
    assert "1:00   2:00   rock" in cli("predict", long_model, mix, "--timeline").stdout


def test_bad_files_are_listed_and_the_rest_goes_on(cli, model, music, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("not audio at all")
    (tmp_path / "silent.wav").write_bytes(encode(ew.Audio(np.zeros(8000), 8000), "wav"))
    done = cli("predict", model, tmp_path, tmp_path / "gone.wav", music / "reggae", "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 0
    assert [each["predicted"] for each in result["predictions"]] == ["unknown", *["reggae"] * 12]
    assert result["predictions"][0]["warnings"] == ["it is silent"]
    assert len({each["reason"] for each in result["skipped"]}) == 3
    (tmp_path / "silent.wav").unlink()
    assert cli("predict", model, tmp_path).returncode == 1


def test_relative_paths_follow_the_current_folder(model, music, monkeypatch):
    for style in ("rock", "waltz"):
        monkeypatch.chdir(music / style)
        result = ew.predict(model, ["band-1-track-1.flac", "band-2-track-1.flac"])
        assert [each.predicted for each in result.predictions] == [style] * 2


def test_a_trace_of_sound_gets_no_vote_and_a_little_gets_a_small_one(long_model, music):
    def sound(style, seconds):
        samples = np.tile(ew.load(music / style / "band-2-track-1.flac").samples, 10)
        return np.where(np.arange(30 * 22050) < seconds * 22050, samples, 0)

    def scores(*parts):
        return ew.load_model(long_model).predict(ew.Audio(np.concatenate(parts), 22050)).scores

    alone = scores(sound("rock", 30))
    assert scores(sound("rock", 30), sound("waltz", 0.02)) == alone
    assert scores(sound("rock", 30), sound("waltz", 1)) == pytest.approx(alone, abs=0.04)


def test_predictions_go_to_a_table_and_logits_stay_numbers(cli, music, tmp_path):
    (tmp_path / "m.py").write_text("def logits(x, rate):\n    return {'=a': 1.5, 'b': -5}\n")
    done = cli("predict", f"{tmp_path}/m.py:logits", music / "rock", "--out", tmp_path / "p.csv")
    assert "b -5" in done.stdout
    header, first, *rest = (tmp_path / "p.csv").read_text("utf-8-sig").splitlines()
    assert header == "path,predicted,score =a,score b"
    assert first.endswith("band-1-track-1.flac,'=a,1.5,-5.0")
    assert len(rest) == 11
