"""The demo's report, as a browser shows it."""

import json
import re
import shutil

import pytest

import earwitness as ew

HOSTILE = ["<img src=x onerror=document.title=1>", "$x^{$ [red]", "=1+1 \x1b[2J", "音楽 & 'more'"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    ew.demo(out)
    return out


def test_the_demo_finds_the_faults_that_it_plants(demo):
    results = json.loads((demo / "results.json").read_text())
    repeats = results["inspect"]["duplicates"]
    assert [sorted(path.rsplit("/", 1)[1] for path in each) for each in repeats] == [
        ["band-1-track-1.flac", "greatest-hit.flac"]
    ] * 4
    cues = {cue["name"] for cue in results["inspect"]["cues"] if cue["significant"]}
    assert cues >= {"infrasound", "tones"}
    assert results["evaluate"]["leak"]["interval"][0] > 0
    first = results["audit"]["shortcuts"][0]
    assert (first["property"], first["verdict"]) == ("tones", "relies")
    verdicts = {each["intervention"]: each["verdict"] for each in results["audit"]["findings"]}
    assert verdicts["infrasound"] == verdicts["gain"] == verdicts["polarity"] == "clear"
    assert ew.load_model(demo / "model.safetensors").labels == ("disco", "reggae", "rock", "waltz")


def test_the_demo_mends_the_shortcut(demo):
    results = json.loads((demo / "mended" / "results.json").read_text())
    assert "relies" not in {each["verdict"] for each in results["audit"]["shortcuts"]}
    page = (demo / "report.html").read_text()
    before, after = re.search(r"the score went from (\d+)% to (\d+)%", page).groups()
    assert int(after) > int(before) + 10


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_is_offline_fits_its_window_and_leads_with_the_answer(opened, demo, width):
    page = opened(demo / "report.html", width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".tile.main").bounding_box()["y"] < 800
    assert page.evaluate("document.images.length") > 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate(
        "[...document.links].every(a => !a.hash || document.querySelector(a.hash))"
    )
    assert page.locator("#evaluate > h2, #audit > h2, #inspect > h2").count() == 3
    assert "Seed 0" in page.inner_text("footer")


def test_users_text_stays_text(opened, cli, demo, tmp_path):
    for style, label in zip(sorted((demo / "corpus").iterdir()), HOSTILE, strict=True):
        shutil.copytree(style, tmp_path / "music" / label)
    (tmp_path / "music" / HOSTILE[0] / "<b>[bold].mp3").write_text("no audio")
    options = [tmp_path / "music", "--features", "scattering-b"]
    done = cli("run", *options, "--interventions", "infrasound", "--out", tmp_path / "out")
    terminal = done.stdout + cli("evaluate", *options).stdout
    assert "\x1b" not in terminal + done.stderr
    assert all(text in terminal for text in ("$x^{$ [red]", "\\x1b[2J", "<b>[bold].mp3"))
    page = opened(tmp_path / "out" / "report.html", 360)
    assert page.locator("img:not(.figure)").count() == 0
    assert all(label in page.inner_text(".matrix") for label in (HOSTILE[0], HOSTILE[3]))
    assert "<b>[bold].mp3" in page.inner_text("#skipped")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_results_display_in_a_notebook(browser, music):
    page = browser.new_page()
    page.set_content(ew.evaluate(music, features="mfcc")._repr_html_())
    assert "balanced accuracy" in page.frame_locator("iframe").locator(".lead").inner_text()
