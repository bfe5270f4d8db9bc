"""From a score to the recordings behind it, in a browser."""

import base64
import re
import shutil

import numpy as np
import pytest

import earwitness as ew

OPEN = "[popover]:popover-open"


def listed(page):
    return page.locator(f"{OPEN} .path").all_inner_texts()


@pytest.fixture
def page_of(opened, tmp_path):
    def page(result, width=360):
        result.save_html(tmp_path / "page.html")
        found = opened(tmp_path / "page.html", width)
        assert found.evaluate("document.documentElement.scrollWidth") <= width
        return found

    return page


def test_a_cell_opens_its_recordings_with_the_most_confident_first(invented, page_of, tmp_path):
    true = ["cat", "cat", "cat", "cat", "dog", "dog", "dog"]
    said = ["dog", "cat", "dog", "dog", "cat", "dog", None]
    result = invented(true, said, [0.6, 0.99, 0.9, 0.7, 0.8, 0.9, 0])
    page = page_of(result)

    def cell(row, column):
        return page.locator(".matrix tbody tr").nth(row).locator("td").nth(column)

    assert listed(page) == []
    cell(0, 1).click()
    assert listed(page) == ["take-2", "take-3", "take-0"]
    box = page.locator(OPEN).bounding_box()
    assert box["x"] >= 0 and box["x"] + box["width"] <= 360
    player = page.locator(f"{OPEN} audio").first
    assert player.evaluate("a => a.play().then(() => a.duration)") == pytest.approx(1, abs=0.2)

    # The sound is that recording's: its highest tone is the pitch in the table.
    (tmp_path / "a.mp3").write_bytes(base64.b64decode(player.get_attribute("src").split(",")[1]))
    heard = ew.load(tmp_path / "a.mp3")
    hz = np.fft.rfftfreq(len(heard.samples), 1 / heard.sample_rate)
    pitch = hz[np.argmax(np.abs(np.fft.rfft(heard.samples)) * (hz > 1900))]
    own = ew.load(result.scored.items[2].path)
    assert pitch == pytest.approx(1900 + np.abs(np.fft.rfft(own.samples))[1900:].argmax(), abs=3)

    page.keyboard.press("Escape")
    assert listed(page) == []
    for expected in (["take-4"], ["take-5"], ["take-6"]):  # the last is the model's failure
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert listed(page) == expected
        page.keyboard.press("Escape")


def test_a_page_with_300_labels_leads_with_the_worst(invented, page_of):
    true = [f"species {number // 4:03}" for number in range(1200)]
    said = [
        true[(at + 40) % 1200] if at % 4 == 0 or at // 4 == 77 else true[at] for at in range(1200)
    ]
    page = page_of(invented(true, said, np.linspace(0.5, 1, 1200)))
    rows = page.locator(".matrix tbody tr")
    assert (rows.count(), rows.first.locator("th").inner_text()) == (300, "species 077")
    rows.first.get_by_role("button", name="as species 087").click()
    assert listed(page) == ["take-311", "take-310", "take-309", "take-308"]
    assert page.locator(f"{OPEN} audio").count() > 0


def test_10000_labels_make_a_small_page_and_small_json(invented):
    true = [f"speaker {number}" for number in range(10_000)]
    result = invented(true, [true[at % 7] for at in range(10_000)], [0.9] * 10_000)
    assert len(result.to_html()) < 3_000_000
    assert len(result.to_json()) < 5_000_000


def test_tags_open_their_false_positives_and_negatives(chords, page_of):
    def tagger(samples, rate):
        return {"low": float(np.abs(samples).max()) + 0.2, "middle": 0.01, "high": 0.02}

    result = ew.evaluate(chords / "tags.csv", model=ew.External(tagger, task="multilabel"))
    page = page_of(result)
    for kind, truth in (("false negatives", True), ("false positives", False)):
        wrong = [
            each
            for each in result.predictions
            if ("low" in each.label) == truth and ("low" in each.predicted) != truth
        ]
        wrong.sort(key=lambda each: each.scores["low"], reverse=not truth)
        page.get_by_role("button", name=f"low: {kind}").click()
        assert listed(page) == [each.path.rsplit("/", 1)[1] for each in wrong[:30]]
        page.get_by_role("button", name="Close").click()


def test_numbers_list_their_largest_errors(chords, page_of):
    result = ew.evaluate(chords / "numbers.csv", features="mfcc")
    page = page_of(result)
    page.get_by_text("The largest errors").click()
    worst = sorted(result.predictions, key=lambda each: -abs(each.predicted - each.label))[:20]
    names = [each.path.rsplit("/", 1)[1] for each in worst]
    assert page.locator(".worst .path").all_inner_texts() == names
    assert page.locator(".worst audio").count() == 20


def test_players_are_cached_and_can_be_left_out(cli, music, tmp_path, monkeypatch):
    page = tmp_path / "page.html"
    words = ["evaluate", music, "--features", "mfcc", "--html", page]
    cli(*words)
    players = re.findall("<audio.*?</audio>", page.read_text())
    assert players
    monkeypatch.setattr("av.open", lambda *_, **__: pytest.fail("Audio was read again."))
    cli(*words)
    assert re.findall("<audio.*?</audio>", page.read_text()) == players
    cli(*words, "--no-audio")
    assert not re.search("<audio|file:/", page.read_text())


def test_a_run_without_audio_never_gets_players(music):
    options = {"features": "mfcc", "interventions": "polarity", "properties": "level", "limit": 8}
    assert "<audio" not in ew.run(music, audio=False, **options).to_html()


def test_a_file_that_has_changed_gets_no_player(music, tmp_path, monkeypatch):
    shutil.copytree(music, tmp_path / "music")
    result = ew.evaluate(tmp_path / "music", features="mfcc")
    monkeypatch.setenv("EARWITNESS_CACHE", str(tmp_path / "cache"))
    first, *others = (tmp_path / "music").rglob("*.flac")
    for path in others:
        shutil.copy(first, path)
    first.unlink()
    assert "<audio" not in result.to_html()
