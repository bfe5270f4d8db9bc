"""The page of predictions, as a browser shows it."""

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode

NAME = "<img src=x> $a^{$ a long name for a field recording.wav"


@pytest.fixture(scope="module")
def page_file(music, tmp_path_factory):
    folder = tmp_path_factory.mktemp("predictions")
    parts = [ew.load(music / style / "band-1-track-1.flac").samples for style in ("rock", "waltz")]
    noise = 0.1 * np.random.default_rng(0).normal(size=3 * 22050)
    for name, samples in (
        (NAME, [*parts, noise]),
        ("noise.wav", [noise]),
        ("zero.wav", [0 * noise]),
    ):
        (folder / name).write_bytes(encode(ew.Audio(np.concatenate(samples), 22050), "wav"))
    result = ew.predict(ew.train(music, features="mfcc"), folder, window=3, reject=True)
    result.save_html(folder / "page.html")
    return folder / "page.html"


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_marks_novel_audio_and_lists_events(opened, page_file, width):
    page = opened(page_file, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    assert NAME in page.inner_text("#predictions")
    assert page.locator("#predictions .badge").count() == 2
    badge = page.locator("#predictions .badge").first.bounding_box()
    assert badge["x"] + badge["width"] < width - 16
    labels = page.locator(".timeline td:nth-child(3)").all_inner_texts()
    assert labels == ["rock", "waltz", "unknown novel"]
