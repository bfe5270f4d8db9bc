"""One rule for the outputs of every command."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

import earwitness as ew
from earwitness.cli.application import COMMANDS, STUDIES
from earwitness.workflows import demo, run

MFCC = "--features mfcc"
MODEL = "../model.py:guess"
SONG = "../music/rock/band-1-track-1.flac"
REPORT = "report.html results.json"
# A command, which runs in the folder of its outputs, and those outputs.
CASES = {
    "run": (
        f"run ../music {MFCC} --interventions polarity --limit 4 --folds 2 --no-audio --out .",
        f"{REPORT} model.safetensors",
    ),
    "demo": (
        "demo --out .",
        f"{REPORT} model.safetensors corpus/rock/band-1-track-1.flac corpus/rock/greatest-hit.flac",
    ),
    "inspect": (
        f"inspect ../music {MFCC} --folds 2 --no-audio --out .",
        "inspect.html inspect.json corpus.csv corrected.csv train.txt valid.txt test.txt",
    ),
    "evaluate": (f"evaluate ../music --model {MODEL} --html report.html", "report.html"),
    "evaluate to a folder": (
        f"evaluate ../music --model {MODEL} --export .",
        "summary.md",
    ),
    "train": (f"train ../music {MFCC} --out model.safetensors", "model.safetensors"),
    "predict": (f"predict {MODEL} {SONG} --out results.csv", "results.csv"),
    "predict a picture": (f"predict {MODEL} {SONG} --out picture.svg", "picture.svg"),
    "audit": (f"audit {MODEL} ../music --interventions polarity --limit 4 --out .", REPORT),
    "features": (f"features {SONG} {MFCC} --out .", "band-1-track-1.npz"),
    "plot": (f"plot {SONG} --out picture.svg", "picture.svg"),
    "analyse": (f"analyse ../music {MFCC} --out .", f"{REPORT} dimensions.csv"),
    "scattering": (
        "reproduce scattering ../music --sets a --out .",
        f"{REPORT} results.csv",
    ),
    "modulation": (
        "reproduce modulation ../music --systems log-cqt --atoms 4 --runs 2 --folds 2 --out .",
        f"{REPORT} systems.csv conclusions.csv",
    ),
}


def snapshot(folder=Path()):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def call(cli, music, tmp_path, monkeypatch):
    """Run a command in `tmp_path/project/out`, on a small corpus and with a small demo."""
    project = tmp_path / "project"
    for style in ("rock", "disco"):
        shutil.copytree(music / style, project / "music" / style)
    (project / "model.py").write_text("def guess(samples, rate):\n    return 'rock'\n")
    (project / "out").mkdir()
    monkeypatch.chdir(project / "out")
    monkeypatch.setattr(demo, "SIZE", {"artists": 3, "tracks": 1, "seconds": 1})
    monkeypatch.setattr(run, "QUICK", "polarity")
    return lambda words: cli(*words.split(), *([] if "plot" in words else ["--jobs", 1]))


@pytest.fixture
def refusal(call, tmp_path, monkeypatch):
    """The message of a command that must stop before it reads audio, with nothing written."""

    def refused(words):
        before = snapshot(tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr("av.open", lambda *_, **__: pytest.fail("The work began."))
            patch.setenv("EARWITNESS_CACHE", str(tmp_path / "empty cache"))
            done = call(words)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 2), done.stderr
        assert snapshot(tmp_path) == before
        return done.stderr

    return refused


def test_the_table_has_every_command():
    assert {*COMMANDS, *STUDIES} - set(CASES) == {"cache"}


@pytest.mark.parametrize("name", CASES)
def test_a_command_replaces_only_its_own_unedited_files(name, call, refusal, tmp_path):
    words, outputs = CASES[name][0], [Path(each) for each in CASES[name][1].split()]
    typed = " ".join(words.split()[: 1 + (name in STUDIES)])
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("path,label\na.wav,rock\n")
        assert f"{path} was not written by {typed}," in refusal(words)
        path.unlink()

    assert call(words).returncode == 0
    written = snapshot()
    for path in outputs:
        content, half = written[path], len(written[path]) // 2
        for edited in (content + b"a.wav\n", content[:half] + content[half + 1 :]):
            path.write_bytes(edited)
            assert f"{path} was not written by {typed}, or has been edited" in refusal(words)
        path.write_bytes(content)

    for other, (their_words, theirs) in CASES.items():
        if other != name and set(map(Path, theirs.split())) & set(outputs):
            assert "was not written by" in refusal(their_words)

    # A copy keeps no times or inodes, and the marks need no cache.
    moved = tmp_path / "moved"
    shutil.copytree(tmp_path / "project", moved, copy_function=shutil.copyfile)
    os.chdir(moved / "out")
    before = [path.stat().st_ino for path in outputs]
    assert call(words).returncode == 0
    assert snapshot().keys() == written.keys()
    assert all(path.stat().st_ino != old for path, old in zip(outputs, before, strict=True))


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("words", "output", "source"),
    [
        ("run ../table.csv --out .", "results.json", "../table.csv"),
        ("run ../table.csv --out .", "report.html", SONG),
        ("inspect ../music --split ../split --out .", "corpus.csv", "../split/valid.txt"),
        ("evaluate ../table.csv --html page", "page", "../table.csv"),
        (f"evaluate ../music --model {MODEL} --html page", "page", "../model.py"),
        (
            f"evaluate {SONG} --model {MODEL} --trained-on ../table.csv --html p",
            "p",
            "../table.csv",
        ),
        ("train ../music --dictionary ../table.csv --out model", "model", "../table.csv"),
        ("predict ../saved ../music --out labels.csv", "labels.csv", "../saved"),
        (f"predict {MODEL} ../music --out labels.csv", "labels.csv", SONG),
        (f"features {SONG} --out .", "band-1-track-1.npz", SONG),
        (f"plot {SONG} --out picture.png", "picture.png", SONG),
        (f"audit {MODEL} ../music --out .", "report.html", "../model.py"),
        ("analyse ../table.csv --out .", "dimensions.csv", "../table.csv"),
        (
            "reproduce scattering ../music --random-split ../split --out .",
            "dimensions.csv",
            "../split/valid.txt",
        ),
        (
            "reproduce modulation ../music --dictionary ../table.csv --out .",
            "systems.csv",
            "../table.csv",
        ),
    ],
)
def test_no_output_replaces_an_input(refusal, link, words, output, source):
    Path("../table.csv").write_text(f"path,label\n{SONG[3:]},rock\n")
    Path("../split").mkdir()
    Path("../split/valid.txt").touch()
    Path("../saved").touch()
    link(source, output)
    assert f"{output} is an input" in refusal(words)


def test_methods_replace_what_earwitness_wrote_in_their_form(call):
    call(CASES["run"][0])
    model = ew.load_model("model.safetensors")
    result = ew.predict(model, SONG)
    methods = {
        "report.html": result.save_html,
        "results.json": result.save_json,
        "model.safetensors": model.save,
    }
    Path("theirs.html").write_text("<!doctype html>\n")
    Path("theirs.json").write_text(result.to_json() + "\n")
    for name, save in methods.items():
        before = snapshot()
        for path in before.keys() - {Path(name)}:
            with pytest.raises(ew.EarwitnessError, match="so it stays"):
                save(path)
        assert snapshot() == before
        Path(f"empty-{name}").touch()
        for path in (name, name, f"empty-{name}"):
            save(path)
        assert before[Path(name)] != Path(name).read_bytes()
        Path(f"empty-{name}").replace(name)
    assert json.loads(Path("results.json").read_text()) == result.to_dict()


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_a_marked_picture_opens(call, suffix):
    assert [call(f"plot {SONG} --out a.{suffix}").returncode for _ in "12"] == [0, 0]
    assert np.ptp(imread(f"a.{suffix}")) > 0
