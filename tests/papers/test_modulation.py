import csv
import json
import shutil

import numpy as np
import pytest

import earwitness as ew
from earwitness.corpus.survey import survey
from earwitness.papers import modulation_codes
from earwitness.papers.modulation_claims import CLAIMS, FIGURES, SYSTEMS, Claim, Outcomes

SMALL = {"n_atoms": 16, "runs": 2, "folds": 3}
PAIR = ["cqt-ratescale", "log-cqt-ratescale"]


@pytest.fixture(autouse=True)
def _one_job():
    with ew.workers(jobs=1):
        yield


def test_the_systems_have_the_papers_sizes():
    sizes = {}
    for name, system in SYSTEMS.items():
        features = system.feature_set()
        sizes[name] = len(features.spectrogram.frequencies), len(features.dims)
    tables = [sizes[name] for name in SYSTEMS if name.startswith("table")]
    assert tables == [(512, 336), (192, 336), (341, 288), (128, 288), (512, 294)]
    assert {name for _, names in FIGURES.values() for name in names} == set(SYSTEMS)
    assert {name for claim in CLAIMS for pair in claim.pairs for name in pair} <= set(SYSTEMS)


def test_the_command_writes_a_page_and_its_tables(cli, music, tmp_path):
    settings = [
        "--atoms",
        16,
        "--runs",
        2,
        "--folds",
        3,
        "--jobs",
        1,
        "--json",
        "--export",
        tmp_path,
    ]
    done = cli(
        "reproduce", "modulation", music, "--out", tmp_path, "--systems", ",".join(PAIR), *settings
    )
    found = json.loads(done.stdout)
    assert found == json.loads((tmp_path / "results.json").read_text())
    assert [system["name"] for system in found["systems"]] == PAIR
    assert all(system["grouped"]["interval"][0] > 0.25 for system in found["systems"])
    tested = [each["grouped"]["verdict"] != "not tested" for each in found["conclusions"]]
    assert tested == [False, False, False, True]
    with (tmp_path / "systems.csv").open(encoding="utf-8-sig") as file:
        last = list(csv.DictReader(file))[-1]
    assert float(last["paper"]) == 0.862
    assert float(last["grouped"]) == pytest.approx(
        found["systems"][1]["grouped"]["value"], abs=1e-4
    )
    page = (tmp_path / "report.html").read_text()
    assert "Figure 10." in page
    assert "Figure 9." not in page
    assert (tmp_path / "figure-10.pdf").exists() and "86.2" in (tmp_path / "scores.tex").read_text()


def test_the_dictionary_comes_from_whole_groups_that_are_not_scored(music):
    study = ew.reproduce_modulation(music, systems=PAIR, **SMALL)
    recordings = survey(music).items
    aside = {each.group for each in recordings if each.path in study.dictionary_recordings}
    assert aside
    assert study.recordings == sum(each.group not in aside for each in recordings)
    assert study.recordings + len(study.dictionary_recordings) == len(recordings)


def test_a_second_run_decodes_nothing(music, monkeypatch):
    first = ew.reproduce_modulation(music, systems=PAIR, **SMALL)
    monkeypatch.delattr(modulation_codes, "spread_excerpts")
    assert ew.reproduce_modulation(music, systems=PAIR[1], **SMALL).systems == first.systems[1:]


def test_copies_of_scored_recordings_stay_out_of_a_separate_dictionary(music, tmp_path):
    scored, other = (sorted(music.iterdir())[part] for part in (slice(2), slice(2, None)))
    paths = [path for folder in scored for path in sorted(folder.iterdir())]
    corpus = ew.Corpus(paths, [path.parent.name for path in paths])
    shutil.copy(paths[0], tmp_path)
    with pytest.raises(ew.EarwitnessError, match="also tested on"):
        ew.reproduce_modulation(corpus, systems="cqt", dictionary=tmp_path, **SMALL)
    new = shutil.copy(sorted(other[0].iterdir())[0], tmp_path / f"new{paths[0].suffix}")
    study = ew.reproduce_modulation(corpus, systems="cqt", dictionary=tmp_path, **SMALL)
    assert study.dictionary_recordings == (str(new),)
    assert study.recordings == len(paths)


def test_what_cannot_work_gets_cause_and_remedy(music):
    with pytest.raises(ew.EarwitnessError, match="Did you mean 'table1-1'"):
        ew.reproduce_modulation(music, systems="tabl1-1")
    with pytest.raises(ew.EarwitnessError, match=r"atoms need as many frames"):
        ew.reproduce_modulation(music, systems="cqt", n_atoms=8000)
    paths = [sorted(folder.iterdir())[index] for folder in music.iterdir() for index in (0, -1)]
    with pytest.raises(ew.EarwitnessError, match="--dictionary"):
        ew.reproduce_modulation(ew.Corpus(paths, [path.parent.name for path in paths]))
    with pytest.raises(ew.EarwitnessError, match="2 labels"):
        ew.reproduce_modulation(ew.Corpus(paths))


@pytest.mark.parametrize(
    ("gains", "either_way", "verdict"),
    [
        ((0.2, 0.1), False, "holds"),
        ((0.2, 0.0), False, "holds"),
        ((0.0, 0.0), False, "not shown"),
        ((-0.2, -0.1), False, "reversed"),
        ((0.3, -0.1), False, "mixed"),
        ((-0.2, -0.1), True, "holds"),
        ((0.2, -0.2), True, "holds"),
        ((0.0, 0.0), True, "not shown"),
    ],
)
def test_verdicts_follow_the_paired_intervals(gains, either_way, verdict):
    base, wobble = np.random.default_rng(0).uniform(0.3, 0.6, 100), np.tile([0.05, -0.05], 50)
    shares = {"stft": base, "cqt": base + gains[0] + wobble, "auditory": base + gains[1] + wobble}
    right = {name: {"random": base, "grouped": share} for name, share in shares.items()}
    claim = Claim("", (("cqt", "stft"), ("auditory", "stft")), either_way)
    found = Outcomes(right, np.arange(100) // 50, np.arange(100)).conclude(claim)
    assert (found.random.verdict, found.grouped.verdict) == ("not shown", verdict)
    assert found.grouped.difference.value == pytest.approx(np.mean(gains))
