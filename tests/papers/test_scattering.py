import csv
import json

import pytest

import earwitness as ew
from earwitness.evaluation.intervals import Estimate
from earwitness.papers.scattering_claims import verdict
from earwitness.workflows.demo import make_corpus


@pytest.fixture(scope="module")
def rumbling(tmp_path_factory):
    """Music whose every style carries a rumble of its own."""
    folder = tmp_path_factory.mktemp("rumbling")
    with ew.workers(jobs=1):
        make_corpus(folder, artists=6, tracks=2, seconds=4)
    return folder


@pytest.fixture(scope="module")
def study(rumbling):
    with ew.workers(jobs=1):
        return ew.reproduce_scattering(rumbling, sets="b")


def test_it_finds_a_planted_rumble_and_the_remedy_mends_it(study):
    assert study.cell("b", "tree-below", "grouped").score.value > 0.9
    assert study.cell("b", "svm", "random").drop.value > 0.2
    assert abs(study.cell("b", "svm-infrasound", "random").drop.value) < 0.1
    verdicts = {claim.claim: claim.verdict for claim in study.claims}
    assert verdicts["A tree that hears only what lies below 20 Hz beats chance."] == "holds"
    assert "The second order helps." not in verdicts


def test_each_figure_stands_beside_the_papers(study):
    assert study.cell("b", "svm", "random").paper_high_passed == 0.316
    assert study.cell("b", "tree", "grouped").paper == 0.4235
    assert study.cell("b", "tree-below", "random").dimensions == 12
    for merit in study.merits:
        cell = study.cell("b", "svm", merit.partition)
        expected = cell.high_passed if merit.high_passed else cell.score
        assert merit.balanced_accuracy == expected.value
        assert merit.confusion.sum() == study.partitions[merit.partition].tested_on
    assert len(study.merits) == 4


def test_a_second_run_trains_nothing_and_writes_everything(
    study, rumbling, cli, tmp_path, monkeypatch
):
    for learner in ("svm.SvmLearner", "tree.TreeLearner"):
        for step in ("fit", "scores"):
            monkeypatch.setattr(f"earwitness.learning.{learner}.{step}", None)
    done = cli("reproduce", "scattering", rumbling, "--sets", "b", "--jobs", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "results.json").read_text()) == study.to_dict()
    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        scores = [float(row["score"]) for row in csv.DictReader(file)]
    assert scores == [cell.score.value for cell in study.cells]
    page = (tmp_path / "report.html").read_text()
    for title in (*(f"Table {n}." for n in range(1, 5)), *(f"Figure {n}." for n in range(2, 7))):
        assert title in page
    exported = {path.name for path in study.export(tmp_path)}
    assert {"summary.md", "scores.tex", "filter-banks.pdf", "confusion-grouped.svg"} <= exported


def test_a_given_split_is_followed_whatever_the_order_of_the_corpus(rumbling, tmp_path):
    paths = sorted(rumbling.glob("*/band-*"), reverse=True)
    tested = [path for path in paths if path.name.startswith("band-3")]
    (tmp_path / "test.txt").write_text("\n".join(map(str, tested)))
    (tmp_path / "train.txt").write_text("\n".join(str(p) for p in paths if p not in tested))
    corpus = ew.Corpus(paths, [path.parent.name for path in paths])
    with ew.workers(jobs=1):
        study = ew.reproduce_scattering(corpus, split=tmp_path, sets="a")
    answers = study.cell("a", "svm", "grouped").answers
    assert {each.path for each in answers.items} == set(map(str, tested))
    study.save_html(tmp_path / "page.html")
    assert "which this run left out" in (tmp_path / "page.html").read_text()


def test_an_unknown_set_is_refused(cli, rumbling, tmp_path):
    done = cli("reproduce", "scattering", rumbling, "--sets", "b,g", "--out", tmp_path)
    assert (done.returncode, "letters from a to f" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        ([(0.1, 0.2), (0.01, 0.3)], "holds"),
        ([(0.1, 0.2), (-0.1, 0.3)], "partly"),
        ([(0.1, 0.2), (-0.2, -0.1)], "fails"),
        ([(0.0, 0.0)], "unclear"),
    ],
)
def test_verdicts(intervals, expected):
    assert verdict([Estimate(sum(each) / 2, each) for each in intervals]) == expected
