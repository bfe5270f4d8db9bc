import json
import re
import shutil
from pathlib import Path

import pytest

import earwitness as ew


@pytest.fixture
def audit(cli, tones):
    def run(model, *options):
        return cli("audit", f"{tones.parent / 'models.py'}:{model}", tones, *options)

    return run


@pytest.mark.parametrize(
    ("model", "options", "status"),
    [
        ("rumble", [], 0),
        ("rumble", ["--strict"], 3),
        ("constant", ["--strict"], 3),
        ("fussy", ["--strict"], 0),
        ("fussy", ["--fail-on", "gain"], 3),
        ("fussy", ["--fail-on", "irrelevant"], 3),
        ("fussy", ["--fail-on", "sensitive"], 3),
        ("fussy", ["--fail-on", "relies,infrasound"], 0),
        ("fussy", ["--fail-on", "codec"], 2),
        ("pitch", ["--fail-on", "inconclusive"], 0),
        ("pitch", ["--fail-on", "inconclusive", "--limit", "20"], 3),
        ("pitch", ["--fail-on", "gian"], 2),
        ("pitch", ["--limit", "0"], 2),
        ("pitch", ["--interventions", "gain:db=3"], 2),
    ],
)
def test_exit_status(audit, model, options, status):
    done = audit(model, "--interventions", "infrasound,gain", *options)
    assert done.returncode == status, done.stderr


def test_a_baseline_fails_a_worse_model_and_is_never_written_over(audit, tmp_path):
    options = "--interventions", "infrasound"
    assert audit("pitch", *options, "--out", tmp_path).returncode == 0
    options += "--baseline", tmp_path / "results.json"
    same = audit("pitch", *options)
    assert same.returncode == 0 and "Not shown to be worse" in same.stdout
    worse = audit("rumble", *options)
    assert worse.returncode == 3 and "infrasound costs 50.0 points more" in worse.stderr
    assert audit("rumble", *options, "--out", tmp_path).returncode == 1
    assert json.loads((tmp_path / "results.json").read_text())["model"] == "models.py:pitch"


def test_json_has_the_promised_keys_even_when_the_audit_fails(audit):
    done = audit("rumble", "--interventions", "infrasound,gain:gain_db=-3", "--strict", "--json")
    result = json.loads(done.stdout)
    assert result["skipped"] == []
    first, second = (
        each for each in result["findings"] if each["intervention"] in ("infrasound", "gain")
    )
    assert {"intervention", "verdict", "before", "after", "interval", "flipped"} <= first.keys()
    assert (second["intervention"], second["parameters"]) == ("gain", {"gain_db": -3})
    assert "infrasound: relies" in done.stderr


def test_the_page_has_players_that_hold_the_change_unless_told_not_to(audit, tmp_path):
    done = audit("rumble", "--interventions", "infrasound", "--out", tmp_path)
    assert "relies on sound too low to hear" in done.stdout
    page = (tmp_path / "report.html").read_text()
    assert "costs 50.0 points (" in page
    sounds = re.findall(r'<audio [^>]*src="data:audio/mpeg;base64,([^"]+)"', page)
    assert len(set(sounds[-6:])) == 6  # the finding's, after those of the shortcuts
    audit("rumble", "--interventions", "infrasound", "--out", tmp_path, "--no-audio")
    assert "<audio" not in (tmp_path / "report.html").read_text()
    assert json.loads((tmp_path / "results.json").read_text())["findings"][0]["verdict"] == "relies"


def test_the_sounds_are_the_recording_before_and_after(tones, models, tmp_path):
    [finding] = ew.audit(models.fussy, tones, interventions="gain").findings
    levels = []
    for sound in finding.examples[0].sounds:
        (tmp_path / "sound.mp3").write_bytes(sound)
        levels.append(ew.load(tmp_path / "sound.mp3").samples.std())
    assert levels == pytest.approx([0.142, 0.045], rel=0.1)


def test_verdicts_on_few_groups_say_so(cli, tones):
    rows = [re.sub(r"artist \d*(\d)", r"artist \1", row) for row in tones.read_text().split("\n")]
    (tones.parent / "few.csv").write_text("\n".join(rows))
    model = f"{tones.parent / 'models.py'}:rumble"
    done = cli("audit", model, tones.parent / "few.csv", "--interventions", "infrasound")
    assert "for these 10 groups only" in done.stdout
    assert "The worst group loses 100.0 points" in done.stdout


@pytest.mark.parametrize("labelled", [True, False])
def test_every_part_of_a_deep_page_is_drawn(tones, models, tmp_path, labelled):
    corpus = tones if labelled else ew.Corpus(ew.Corpus.open(tones).paths)
    changes = "infrasound,ultrasound,polarity,reverse"
    result = ew.audit(models.rumble, corpus, interventions=changes, limit=16, deep=True)
    result.save_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count('class="figure"') == (3 if labelled else 1)
    assert not re.search(r"\b(nan|None)\b", re.sub(r'src="[^"]*"', "", page))


def test_the_guides_commands_run(cli, music, tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs" / "audit.md").read_text()
    monkeypatch.chdir(tmp_path)
    shutil.copytree(music, "music")
    shutil.copytree(music, "held-out", ignore=shutil.ignore_patterns("band-[123]-*"))
    Path("my_model.py").write_text(
        re.search(r"```python\n(from pathlib.*?)```", guide, re.DOTALL)[1]
    )
    commands = re.findall(r"^earwitness (audit my_model.*)", guide, re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        done = cli(*command.split())
        assert done.returncode == 0, done.stderr
        assert json.loads(Path("audit/results.json").read_text())["findings"]


def test_an_intervention_can_come_from_the_users_file(audit, tones):
    done = audit(
        "fussy", "--interventions", f"{tones.parent / 'models.py'}:hush,polarity", "--json"
    )
    findings = json.loads(done.stdout)["findings"]
    assert [(each["intervention"], each["verdict"]) for each in findings] == [
        ("hush", "sensitive"),
        ("polarity", "clear"),
    ]
