"""Figures, tables and summaries, read back by other programs."""

import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.image import imread
from sklearn.metrics import confusion_matrix, recall_score

import earwitness as ew
from earwitness.inspection.label_issues import LabelIssue, accepted
from earwitness.report.blocks import Lead, Table
from earwitness.report.formats import as_markdown

AWKWARD = [
    "=1+1",
    "[a](b) *c* <i>d</i> | `e`",
    r"\input{x} 5% $a_b^c$ & #1 ~ --",
    "Café @all www.example.org",
    "a label that is far longer than any other one",
]


@pytest.fixture(scope="module")
def result(invented):
    rng = np.random.default_rng(0)
    true = rng.choice(AWKWARD, 80)
    said = np.where(rng.random(80) < 0.6, true, rng.choice(AWKWARD, 80))
    return invented(true.tolist(), said.tolist(), rng.uniform(0.3, 1, 80))


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    with matplotlib.style.context("dark_background"):
        return result.export(tmp_path_factory.mktemp("paper"))[0].parent


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_holds_unrounded_numbers_and_no_formula(result, folder):
    pairs = [
        [getattr(each, side) for each in result.predictions] for side in ("label", "predicted")
    ]
    labels = pd.read_csv(folder / "labels.csv")
    assert labels["label"].tolist() == ["'=1+1", *sorted(AWKWARD)[1:]]
    np.testing.assert_allclose(labels["recall"], recall_score(*pairs, average=None))
    matrix = pd.read_csv(folder / "confusion.csv", index_col=0)
    np.testing.assert_array_equal(matrix, confusion_matrix(*pairs))
    first = pd.read_csv(folder / "metrics.csv").iloc[0]
    assert first.tolist()[1:] == pytest.approx([result.score, *result.interval])
    errors = pd.read_csv(folder / "errors.csv")
    assert len(errors) == np.not_equal(*pairs).sum()
    assert errors["confidence"].is_monotonic_decreasing


def test_figures_hold_whole_labels_as_text_on_white(result, folder, tmp_path):
    texts = {each.text for each in ElementTree.parse(folder / "confusion.svg").iter()}
    assert set(AWKWARD) <= texts
    pdf = (folder / "confusion.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    with matplotlib.style.context("dark_background"):
        pixels = imread(result.export(tmp_path / "confusion.png")[0])
    assert (pixels[[0, -1]] == 1).all() and (pixels[:, [0, -1]] == 1).all()


def test_a_script_without_a_font_is_named(invented, tmp_path, caplog):
    labels = ["Ελληνικά", "кошка", "\U00013000\U0001e900\U00011f04"] * 2
    result = invented(labels, labels, [1] * 6)
    result.export(tmp_path / "confusion.svg")
    assert labels[2] in (tmp_path / "confusion.svg").read_text() and not caplog.text
    result.export(tmp_path / "confusion.pdf")
    assert "No installed font has" in caplog.text and "к" not in caplog.text


@pytest.mark.skipif(not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="no TeX")
def test_latex_compiles_and_prints_the_labels(folder, tmp_path):
    tables = "\n\n".join(rf"\input{{{path}}}" for path in folder.glob("*.tex"))
    start = r"\documentclass{article}\usepackage{booktabs}\pdfpagewidth=80cm\begin{document}"
    (tmp_path / "a.tex").write_text(start + tables + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "a"], cwd=tmp_path, check=True, input=b"")
    text = subprocess.check_output(["pdftotext", "-layout", "a.pdf", "-"], cwd=tmp_path, text=True)
    assert all(part in text for part in ("[a](b) *c* <i>d</i> |", r"\input{x} 5%", "& #1", " --"))


def test_latex_escapes_what_tex_would_run(folder):
    assert r"\textbackslash{}input\{x\} 5\% \$a\_b" in (folder / "labels.tex").read_text()


def test_markdown_shows_users_text_as_it_is():
    texts = [
        *AWKWARD,
        "1. one",
        "- two",
        "&amp; ~~x~~ :smile: http://a.b",
        "a\n# b",
        "`x `--y` <b>",
    ]
    table = Table("", "", ["label"], [[text] for text in texts])
    for blocks in (texts, [texts], [table], list(map(Lead, texts))):
        tokens = MarkdownIt("js-default", {"html": True}).parse(as_markdown("Title", blocks))
        lines = [each.children for each in tokens if each.type == "inline"][-len(texts) :]
        kinds = {each.type for line in lines for each in line}
        assert kinds <= {"text", "strong_open", "strong_close", "code_inline"}
        shown = ["".join(each.content for each in line).replace("\u2060", "") for line in lines]
        assert shown[:-2] == texts[:-2]
    assert not re.search(r"@all|#1\b", as_markdown("Title", texts))


def test_an_export_replaces_only_its_own_files_and_leaves_nothing_stale(result, chords, tmp_path):
    (tmp_path / "labels.csv").write_text("path,label\n")
    with pytest.raises(ew.EarwitnessError, match=r"labels\.csv was not written by evaluate"):
        result.export(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]
    (tmp_path / "labels.csv").unlink()

    result.export(tmp_path)
    for name in ("first-confusion.tex", "summary.md", "labels.csv"):
        result.export(tmp_path / name)
    assert "True label" in (tmp_path / "first-confusion.tex").read_text()
    (tmp_path / "confusion.tex").write_text("edited")
    ew.evaluate(chords / "numbers.csv", features="mfcc").export(tmp_path)
    left = {path.name for path in tmp_path.iterdir()}
    assert {"scatter.pdf", "first-confusion.tex", "confusion.tex"} <= left
    assert not {"confusion.pdf", "labels.tex"} & left


def test_a_wrong_export_is_refused_before_the_work(cli, music, tmp_path, monkeypatch):
    monkeypatch.setattr("earwitness.evaluation.procedure.prepare", None)
    done = cli("evaluate", music, "--export", tmp_path / "table.docx")
    assert done.returncode == 2 and ".tex" in done.stderr
    (tmp_path / "summary.md").write_text("mine")
    assert "so it stays" in cli("evaluate", music, "--export", tmp_path).stderr


def test_comparisons_are_exported(cli, music, tmp_path):
    done = cli("evaluate", music, "--features", "mfcc,default", "--export", tmp_path, "--json")
    [other] = json.loads(done.stdout)["comparison"]
    assert float(rows(tmp_path / "comparison.csv")[1]["difference"]) == other["difference"]
    assert "| default |" in (tmp_path / "summary.md").read_text()

    def level(samples, rate):
        return float(samples.std())

    def peak(samples, rate):
        return float(samples.max())

    audits = ew.audit([level, peak], music / "rock", interventions="gain")
    names = {path.name for path in audits.export(tmp_path / "audits")}
    assert {
        "summary.md",
        "verdicts.tex",
        "model-2-findings.pdf",
        "model-2-differences.csv",
    } <= names
    assert "| gain | unstable | unstable |" in audits.to_markdown()


def test_the_corrected_table_is_the_same_corpus_with_other_labels(cli, music, tmp_path):
    shutil.copytree(music, data := tmp_path / "data")
    lines = ["file,from,to,class,site,session,set,flags,longitude"]
    for path in sorted(data.rglob("*.flac")):
        style, band = path.parent.name, int(path.name.split("-")[1])
        label = "waltz" if path.match("rock/band-1-track-1.flac") else style
        site, side = f"{style}{band}", "test" if band > 4 else "train"
        lines.append(f"{style}/{path.name},0.5,3,{label},{site},s{site},{side},={band},-1.50")
    (data / "table.csv").write_text(table := "\n".join(lines))
    named = {"start_column": "from", "end_column": "to", "group_column": ["site", "session"]}
    corpus = ew.Corpus.open(data, **named)
    result = ew.inspect(corpus, out=data / "out", properties="level", audio=False)
    result.export(data / "out")
    result.export(data / "paper")
    assert (data / "table.csv").read_text() == table
    assert ew.Corpus.open(data, **named).layout == corpus.layout  # our tables are passed over

    [issue] = rows(data / "out" / "label-issues.csv")
    assert (issue["label"], issue["suggested"], issue["corrected"]) == ("waltz", "rock", "1")
    for folder in ("out", "paper"):
        assert rows(data / folder / "corrected.csv")[0]["longitude"] == "-1.50"
        again = ew.Corpus.open(data / folder / "corrected.csv")
        for old, new in zip(corpus.items, again.items, strict=True):
            assert (new.path, new.start, new.end, new.split) == (old.path, 0.5, 3, old.split)
            assert new.label == old.name.split("/")[0]
            assert new.columns["previous_label"] == ("waltz" if new.label != old.label else "")
            assert new.columns["flags (unused)"] == old.columns["flags"]
            assert new.columns["session"] == f"s{new.origin.source}"
    done = cli("evaluate", data / "out" / "corrected.csv", "--partition", "grouped")
    assert "in 24 groups" in done.stdout and "suggested the label of 1 tested" in done.stdout


@pytest.mark.parametrize(("table", "suggested"), [("tags.csv", ()), ("numbers.csv", -2.5)])
def test_tags_and_numbers_are_corrected_and_exported(chords, tmp_path, table, suggested):
    options = {"features": "mfcc", "interventions": "gain", "properties": "level", "limit": 20}
    run = ew.run(chords / table, audio=False, **options)
    old = next(each for each in run.inspect.recordings if each.target)
    issue = LabelIssue(old.path, old.target, suggested, "classifier", None)
    replace(run, inspect=replace(run.inspect, doubtful=(issue,))).export(tmp_path)
    expected = [suggested if each is old else each.target for each in run.inspect.recordings]
    assert [each.target for each in ew.Corpus.open(tmp_path / "corrected.csv").items] == expected
    assert float(rows(tmp_path / "metrics.csv")[0]["value"]) == run.evaluate.score


def test_duplicates_never_exchange_their_labels():
    def pair(first, second):
        return [
            LabelIssue("a", "cat", "dog", "duplicate", first, "b"),
            LabelIssue("b", "dog", "cat", "duplicate", second, "a"),
        ]

    assert accepted(pair(0.1, 0.9)) == accepted(pair(0.51, 0.52)) == {"b": "cat"}
    assert accepted(pair(None, None)) == accepted(pair(0.2, 0.3)) == {}
