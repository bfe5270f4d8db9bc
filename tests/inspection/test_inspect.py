import base64
import csv
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

import earwitness as ew
from earwitness.audio.decode import decode
from earwitness.audio.encode import encode
from earwitness.corpus.split import read_split
from earwitness.corpus.survey import survey
from earwitness.inspection import cues as inspect_cues
from earwitness.inspection import label_issues
from earwitness.inspection.cues import choose_rows, corpus_cues, find_cues
from earwitness.inspection.export import safe_split
from earwitness.inspection.measures import Family
from earwitness.models.extraction import extract_corpus
from earwitness.models.system import System
from earwitness.properties.names import choose_properties
from earwitness.runtime.worker import in_worker


@pytest.fixture(scope="module", autouse=True)
def _in_this_process():
    token = in_worker.set(True)
    yield
    in_worker.reset(token)


def write(path, samples, sample_rate=22050, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(ew.Audio(samples, sample_rate), path.suffix[1:], **options))
    return path


@pytest.fixture(scope="module")
def planted(music, tmp_path_factory):
    """The clean corpus with one fault of each kind, a split that leaks, and its inspection."""
    home = tmp_path_factory.mktemp("planted")
    folder = shutil.copytree(music, home / "music")

    def track(style, band):
        return folder / style / f"band-{band}-track-1.flac"

    write(folder / "disco/copy.mp3", 0.5 * ew.load(track("disco", 1)).samples[4000:])
    shutil.copy(track("rock", 6), folder / "reggae/twin.flac")
    track("waltz", 2).rename(folder / "rock/stray.flac")
    write(track("reggae", 3), np.clip(15 * ew.load(track("reggae", 3)).samples, -1, 1))
    track("disco", 4).write_bytes(track("disco", 4).read_bytes()[:30000])
    write(folder / "waltz/nothing.flac", np.zeros(9000))
    names = sorted(str(path.relative_to(folder)) for path in folder.glob("*/*"))
    test = [name for name in names if "band-5" in name] + [
        "disco/copy.mp3",
        "waltz/band-3-track-2.flac",
    ]
    (home / "test.txt").write_text("\n".join(test))
    (home / "train.txt").write_text("\n".join(sorted(set(names) - set(test))))
    return home, ew.inspect(folder, split=home, out=home / "out")


def short(paths):
    return [path.partition("/music/")[2] for path in paths]


def test_duplicates_are_found_and_share_a_group(planted):
    _, result = planted
    assert list(map(short, result.duplicates)) == [
        ["reggae/twin.flac", "rock/band-6-track-1.flac"],
        ["disco/band-1-track-1.flac", "disco/copy.mp3"],
    ]
    group = {each.path: each.group for each in result.recordings}
    assert all(group[one] == group[other] for one, other in result.duplicates)


def test_doubtful_labels_are_ranked(planted):
    doubts = [(*short([each.path]), each.suggested, each.reason) for each in planted[1].doubtful]
    assert doubts[:2] == [
        ("reggae/twin.flac", "rock", "duplicate"),
        ("rock/band-6-track-1.flac", "reggae", "duplicate"),
    ]
    assert ("rock/stray.flac", "waltz", "classifier") in doubts[2:4]


def test_faulty_files_are_named(planted):
    assert {(*short([each.path]), each.kind) for each in planted[1].faults} == {
        ("waltz/nothing.flac", "silent"),
        ("reggae/band-3-track-1.flac", "clipped"),
        ("disco/band-4-track-1.flac", "cut-short"),
        ("disco/copy.mp3", "format"),
    }


@pytest.mark.parametrize(("name", "scale"), [("a.wav", 0.5), ("a.mp3", 1)])
def test_clipping_shows_through_a_lower_level_or_a_codec(music, tmp_path, name, scale):
    x = ew.load(music / "rock/band-1-track-1.flac").samples
    write(tmp_path / name, scale * np.clip(6 * x, -1, 1))
    write(tmp_path / f"loud-{name}", x / np.abs(x).max())
    faults = ew.inspect(tmp_path, audio=False).faults
    assert [(each.path, each.kind) for each in faults] == [(str(tmp_path / name), "clipped")]


def test_the_split_is_scored_with_and_without_what_crosses_it(planted):
    home, result = planted
    check = result.split
    assert [each.artist for each in check.artists] == ["Waltz Band 3"]
    assert [short(each.test) for each in check.duplicates] == [["disco/copy.mp3"]]
    assert short(check.leaked) == ["disco/copy.mp3", "waltz/band-3-track-2.flac"]
    evaluation = ew.evaluate(home / "music", split=home)
    clean = [
        each.label == each.predicted for each in evaluation.predictions if "band-5" in each.path
    ]
    assert check.score.value == pytest.approx(evaluation.balanced_accuracy)
    assert check.score_without_leaked.value == pytest.approx(np.mean(clean))


def test_the_table_opens_again_and_no_group_crosses_the_lists(planted):
    home, result = planted
    again = survey(home / "out/corpus.csv")
    assert [(each.path, each.label, each.group) for each in again.items] == [
        (each.path, each.label, each.group) for each in result.recordings
    ]
    for found in (again, survey(home / "music")):
        split = read_split(home / "out", found)
        train, test = ({found.items[i].group for i in side} for side in (split.train, split.test))
        assert not train & test and split.notes == ()
    with (home / "out/corpus.csv").open(encoding="utf-8-sig") as file:
        flags = {row["path"]: row["flags"] for row in csv.DictReader(file)}
    assert flags[str(home / "music/disco/copy.mp3")] == "duplicate leaked format"


def test_the_corrected_table_keeps_unusable_files_so_the_users_split_still_fits(planted):
    home, result = planted
    again = survey(home / "out/corrected.csv")
    assert again.skipped == result.skipped != ()
    assert [each.label for each in again.unusable] == ["waltz"]
    assert len(read_split(home, again).test) == result.split.test_recordings


def test_the_players_of_a_set_start_together(planted, tmp_path):
    _, result = planted
    clips = [result.clips[path] for path in result.duplicates[1]]
    one, other = (decode(clip).samples[:30000].ravel() for clip in clips)
    lag = np.fft.irfft(np.fft.rfft(one) * np.fft.rfft(other).conj()).argmax()
    assert min(lag, len(one) - lag) < 400
    result.save_html(tmp_path / "with.html")
    result.save_html(tmp_path / "without.html", audio=False)
    assert base64.b64encode(clips[0]).decode() in (tmp_path / "with.html").read_text()
    assert "<audio" not in (tmp_path / "without.html").read_text()


def test_outputs_never_replace_the_users_files(planted):
    home, _ = planted
    with pytest.raises(ew.EarwitnessError, match=r"train\.txt was not written by inspect"):
        ew.inspect(home / "music", out=home)
    with pytest.raises(ew.EarwitnessError, match=r"corpus\.csv is an input"):
        ew.inspect(home / "out/corpus.csv", out=home / "out")
    with pytest.raises(ew.EarwitnessError, match=r"train\.txt is an input"):
        ew.inspect(home / "music", split=home / "out", out=home / "out")


def test_the_command_prints_words_or_json(planted, cli):
    home, _ = planted
    words = cli("inspect", home / "music", "--split", home).stdout
    assert "2 sets of duplicates" in words and "Waltz Band 3 (1)" in words
    printed = json.loads(cli("inspect", home / "music", "--json").stdout)
    assert {"path", "label", "group", "seconds", "sample_rate", "channels"} < set(
        printed["recordings"][0]
    )
    assert {"name", "balanced_accuracy", "significant"} < set(printed["cues"][0])
    assert (len(printed["duplicates"]), len(printed["skipped"])) == (2, 1)


def test_a_corpus_without_labels_gets_duplicates_and_faults(planted):
    home, labelled = planted
    result = ew.inspect(ew.Corpus(sorted(home.glob("music/*/*"))), out=home / "unlabelled")
    assert set(result.duplicates) == set(labelled.duplicates) and result.faults == labelled.faults
    assert result.cues == result.doubtful == ()
    assert set(ew.Corpus.open(home / "unlabelled/corpus.csv").labels) == {None}


def test_labels_with_too_few_groups_are_named(music):
    corpus = ew.Corpus.open(music)
    notes = " ".join(ew.inspect(ew.Corpus(corpus.paths, corpus.labels, corpus.labels)).notes)
    assert "12 of the 12 recordings of disco: they share the group disco" in notes
    assert "No classifier checked the labels" in notes and "waltz (1 group)" in notes


def test_a_large_corpus_is_checked_in_parts(planted, monkeypatch):
    monkeypatch.setattr(label_issues, "_PART_SIZE", 25)
    monkeypatch.setattr(label_issues, "_PART_SIZE_A_LABEL", 1)
    found = survey(planted[0] / "music")
    extracted = extract_corpus(System.named(), found.items)
    parts = label_issues.out_of_fold_in_parts(found, extracted, folds=2, seed=0)
    assert len(parts) == 2
    assert sorted(np.concatenate([part.split.test for part in parts])) == list(extracted.usable)


def test_users_text_stays_text(tmp_path, cli):
    labels = ["=cmd()", "<b>[red]$x^$\x1b[2J", "a; b"]
    rng = np.random.default_rng(0)
    for number in range(18):
        name = ("-a, 'b'", "@x\udce9", "#5%")[number % 3]
        noise = rng.normal(size=8000) * 0.01 * 4 ** (number % 3)
        write(tmp_path / "music" / labels[number % 3] / f"{name}{number}.wav", noise)
    out = tmp_path / "out"
    printed = cli("inspect", tmp_path / "music", "--features", "mfcc", "--out", out)
    assert printed.returncode == 0 and "\x1b" not in printed.stdout
    assert "<b>[red]" not in (out / "inspect.html").read_text()
    assert ",=cmd" not in (out / "corpus.csv").read_text()
    first, again = ew.Corpus.open(tmp_path / "music"), ew.Corpus.open(out / "corpus.csv")
    assert (again.paths, again.labels) == (first.paths, first.labels)
    assert read_split(out, survey(again)).notes == ()


@pytest.mark.parametrize(
    "cue",
    ["infrasound", "level", "bandwidth", "duration", "silence", "format", "tones", "clipping"],
)
def test_a_planted_cue_is_found(tmp_path, cue):
    rng = np.random.default_rng(0)
    paths, labels = [], np.arange(24) % 2
    for number, marked in enumerate(labels):
        rate = 8000 if marked and cue == "format" else 8192
        seconds = rng.uniform(0.9, 1) + 0.3 * (marked and cue == "duration")
        x = rng.normal(size=round(seconds * rate)) * rng.uniform(0.04, 0.05)
        if marked and cue == "infrasound":
            x += 0.02 * np.sin(2 * np.pi * 7 * np.arange(len(x)) / rate)
        if marked and cue == "bandwidth":
            x = 1.5**0.5 * np.fft.irfft(np.fft.rfft(x)[: len(x) // 3], len(x))
        if marked and cue == "tones":
            x += 0.01 * np.sin(2 * np.pi * 50 * np.arange(len(x)) / rate)
        if marked and cue == "clipping":
            x = x.clip(-2.3 * x.std(), 2.3 * x.std())
        x[: 400 * (marked and cue == "silence")] = 0
        x *= 0.5 if marked and cue == "level" else 1
        paths.append(write(tmp_path / f"{number}.wav", x, rate))
    corpus = ew.Corpus(paths, labels, np.arange(24))
    cues = corpus_cues(survey(corpus), choose_properties(None))
    found = {c.name: c.balanced_accuracy for c in cues if c.significant and not c.may_be_content}
    assert found[cue] > 0.95 and len(found) <= 2


def test_cues_of_artists_are_not_taken_for_cues_of_labels(monkeypatch):
    monkeypatch.setattr(inspect_cues, "SHUFFLES", 39)
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(24), rng.integers(1, 9, 24))

    def any_cue(seed):
        own = rng.normal(size=(3, 24))[:, groups] + 0.1 * rng.normal(size=(3, len(groups)))
        measures = {str(number): {"x": column} for number, column in enumerate(own)}
        return any(
            cue.significant
            for cue in find_cues(
                {name: Family(each) for name, each in measures.items()},
                groups % 3,
                groups,
                seed=seed,
            )
        )

    assert 1 <= sum(map(any_cue, range(120))) <= 12  # 5% would be 6


def test_labels_that_are_the_same_cannot_be_told_apart():
    groups = np.arange(96) // 4
    seconds = np.array([6, 6, 6.024, 6.033])[groups % 4]
    [cue] = find_cues({"duration": Family({"seconds": seconds})}, groups % 4, groups)
    assert cue.balanced_accuracy == 0.75


def test_the_cue_classifier_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels, folds = np.arange(1500) % 3, np.arange(1500) % 2
    table = rng.normal(size=(1500, 2)) * (1 + labels[:, None] / 2) + np.eye(3)[labels, :2]
    theirs = [
        GaussianNB().fit(table[~held], labels[~held]).score(table[held], labels[held])
        for held in (folds == 0, folds == 1)
    ]
    ours = inspect_cues._scores(table, labels[None], folds)
    assert ours == pytest.approx(np.mean(theirs), abs=0.005)


@given(st.integers(3, 12), st.integers(2, 5), st.integers(0, 99))
def test_a_safe_split_keeps_groups_whole_and_every_label_on_every_side(artists, n_labels, seed):
    everyone = np.arange(artists * n_labels)
    groups = np.repeat(everyone, np.random.default_rng(seed).integers(2, 6, len(everyone)))
    labels = groups % n_labels
    sides = safe_split(labels, groups, seed=seed)
    assert all(np.ptp(sides[groups == group]) == 0 for group in everyone)
    assert all(len(set(labels[sides == side])) == n_labels for side in range(3))
    assert artists < 5 or 0.45 < np.mean(sides == 0) < 0.75


def test_a_stray_label_does_not_hide_a_cue():
    labels = np.array([*np.repeat(["a", "b", "c"], 24), "stray"])
    levels = np.random.default_rng(0).normal([*np.repeat([-1.2, 0, 1.2], 24), 0])
    [alone] = inspect_cues.find_cues(
        {"level": Family({"dB": levels[:-1]})}, labels[:-1], np.arange(72)
    )
    rows = choose_rows(labels, np.arange(73))
    [cue] = find_cues({"level": Family({"dB": levels[rows]})}, labels[rows], rows)
    assert cue.significant
    assert (cue.balanced_accuracy, cue.chance) == (alone.balanced_accuracy, 1 / 3)
