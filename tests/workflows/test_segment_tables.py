"""Tables of segments, from the folder to each command's output."""

import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio import seeking
from earwitness.audio.encode import encode
from earwitness.runtime import cache
from earwitness.runtime.worker import in_worker

RATE, QUICK = 8000, {"features": "mfcc"}
pytestmark = pytest.mark.filterwarnings("ignore::earwitness.runtime.errors.SkippedWarning")


@pytest.fixture(autouse=True)
def _in_this_process():
    token = in_worker.set(True)
    yield
    in_worker.reset(token)


def sound(rng, label, seconds=1):
    """Noise that is dull for an even label, and bright for an odd one."""
    noise = 0.1 * rng.standard_normal(seconds * RATE)
    return noise + (-1) ** label * np.roll(noise, 1)


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(ew.Audio(samples, RATE), path.suffix[1:]))


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Ten files of six segments. In 0.wav the second has a wrong label, and the fifth is silent."""
    folder, rng = tmp_path_factory.mktemp("segments"), np.random.default_rng(0)
    lines = ["path,start,end,label,device,fold"]
    for file in range(10):
        parts = [sound(rng, at) for at in range(6)]
        parts[4] *= file > 0
        write(folder / f"{file}.wav", np.concatenate(parts))
        for at in range(6):
            label = "frog" if at % 2 and (file, at) != (0, 1) else "toad"
            lines.append(f"{file}.wav,{at},{at + 1},{label},{'xy'[file % 2]},{file % 5}")
    (folder / "calls.csv").write_text("\n".join(lines))
    return folder / "calls.csv"


def test_each_segment_is_scored_and_a_list_takes_all_of_a_file(table, tmp_path):
    (tmp_path / "test.txt").write_text("0.wav\n1\n")
    result = ew.evaluate(table, split=tmp_path, **QUICK)
    times = [(row.path[-5:], row.start, row.end) for row in result.predictions]
    assert times == [
        (f"{file}.wav", at, at + 1) for file in range(2) for at in range(6) if (file, at) != (0, 4)
    ]
    assert [each.path for each in result.skipped] == [f"{table.parent}/0.wav#t=4,5"]
    assert [each.column for each in result.columns] == ["device"]
    assert "Scores by column" in result.to_html()


def test_an_inspection_flags_one_segment_and_its_table_is_the_same_corpus(table, tmp_path):
    corpus = ew.Corpus.open(table)
    result = ew.inspect(corpus, out=tmp_path, **QUICK)
    flagged = [(item.name, item.start, item.flags) for item in result.recordings if item.flags]
    assert flagged == [("0.wav", 1, ("doubtful-label",))]
    assert list(result.clips) == [result.doubtful[0].path] == [f"{table.parent}/0.wav#t=1,2"]

    def facts(items):
        return [(i.path, i.start, i.end, i.label, i.fold, i.columns["device"]) for i in items]

    again = ew.Corpus.open(tmp_path / "corpus.csv")
    assert facts(again.items) == facts(result.recordings)
    lines = [line for path in tmp_path.glob("*.txt") for line in path.read_text().split()]
    assert sorted(lines) == [f"{file}.wav" for file in range(10)]


@pytest.mark.parametrize(
    "target", [{"tags": ("a, b", "c")}, {"tags": ("a, b",)}, {"value": -3.5}, {"label": "x"}]
)
def test_the_table_keeps_targets_and_gives_no_unused_column_a_role(table, tmp_path, target):
    from earwitness.corpus.cells import csv_text
    from earwitness.corpus.survey import survey
    from earwitness.inspection.export import _rows

    corpus = ew.Corpus(sorted(table.parent.glob("*.wav"))[:3])
    columns = {"Label": "old", "fold": "1", "category": "bird", "start": "0", "end": "1"}
    items = tuple(replace(item, columns=columns, **target) for item in survey(corpus).items)
    result = replace(ew.inspect(corpus, audio=False), recordings=items)
    (tmp_path / "corpus.csv").write_text(csv_text(_rows(result)), "utf-8")
    for item in ew.Corpus.open(tmp_path / "corpus.csv").items:
        assert ({name: getattr(item, name) for name in target}, item.end) == (target, None)
        assert set(columns.values()) <= set(item.columns.values())


def test_predict_and_features_give_a_row_for_each_segment(cli, table, tmp_path):
    ew.train(table, **QUICK).save(tmp_path / "model")
    assert cli("predict", tmp_path / "model", table, "--out", tmp_path / "said.csv").returncode == 0
    rows = [row for row in rows_of(tmp_path / "said.csv") if not row["path"].endswith("0.wav")]
    assert Counter((row["start"], row["end"], row["predicted"]) for row in rows) == {
        (f"{at:.1f}", f"{at + 1:.1f}", "frog" if at % 2 else "toad"): 9 for at in range(6)
    }
    export = ew.save_features(table, tmp_path / "features", "mfcc")
    assert len({each.out for each in export.written}) == 59
    expected = ew.extract(ew.load(table.parent / "3.wav", start=2, end=3), "mfcc")
    with np.load(tmp_path / "features" / "3-2-3.npz") as stored:
        assert np.array_equal(stored["values"], expected.values)
        assert np.array_equal(stored["times"], expected.times + 2)


def test_a_page_plays_the_segments_that_two_files_share(music, tmp_path):
    samples = ew.load(music / "rock" / "band-1-track-1.flac", sample_rate=RATE).samples
    for name, before in (("a.wav", 1), ("b.wav", 2)):
        write(tmp_path / name, np.concatenate([np.zeros(before * RATE), samples]))
    corpus = ew.Corpus([tmp_path / "a.wav", tmp_path / "b.wav"], starts=[1, 2], ends=[3.9, 4.9])
    page = ew.inspect(corpus).to_html()
    assert ">a.wav#t=1,3.9<" in page and page.count("<audio") == 2


def test_overlapping_segments_of_one_file_are_no_duplicates(music):
    paths = [music / "rock" / "band-1-track-1.flac"] * 2
    assert ew.inspect(ew.Corpus(paths, starts=[0, 0.1], ends=[2.9, 3])).duplicates == ()


@pytest.mark.parametrize("format", ["wav", "flac", "mp3"])
def test_a_file_is_hashed_and_indexed_once_for_all_its_segments(tmp_path, monkeypatch, format):
    rng, calls = np.random.default_rng(0), []
    write(tmp_path / f"a.{format}", np.concatenate([sound(rng, at, 2) for at in range(16)]))
    for module, name in ((cache.hashlib, "file_digest"), (seeking, "_points")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=real: calls.append(f.__name__) or f(*a))
    at = np.arange(16)
    paths = [tmp_path / f"a.{format}"] * 16
    corpus = ew.Corpus(paths, at % 2, starts=2 * at, ends=2 * at + 1, folds=at // 8)
    result = ew.evaluate(corpus, **QUICK)
    assert sorted(calls) == ["_points", "file_digest"]
    assert (result.split_leakage.recordings, result.interval) == (16, (0, 1))
