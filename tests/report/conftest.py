import shutil
from dataclasses import replace

import numpy as np
import pytest

import earwitness as ew
from earwitness.corpus.survey import survey
from earwitness.evaluation.figures import task_figures
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.scores import Scores
from earwitness.learning.task import Multiclass


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Open a page at a width, and check that it asks for nothing else."""

    def open_page(path, width):
        page = browser.new_page(viewport={"width": width, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri(), wait_until="load")
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        return page

    return open_page


@pytest.fixture(scope="session")
def invented(chords):
    """An evaluation with chosen labels and predictions. Recording n is called `take-n`."""
    real = ew.evaluate(chords / "numbers.csv", features="mfcc")
    sounds = survey(chords / "numbers.csv").items

    def evaluation(true, predicted, confidence):
        items = [
            replace(sounds[at % len(sounds)], name=f"take-{at}", label=label, value=None)
            for at, label in enumerate(true)
        ]
        names = tuple(sorted({*predicted} - {None}))
        values = np.zeros((len(true), len(names)))
        columns = {name: at for at, name in enumerate(names)}
        for row, label, sure in zip(values, predicted, confidence, strict=True):
            row[columns.get(label, slice(None))] = sure if label else np.nan
        scored = ScoredItems(Multiclass.of(true), items, Scores.matrix(names, values))
        tested = [
            replace(real.predictions[0], label=label, predicted=said)
            for label, said in zip(true, predicted, strict=True)
        ]
        figures = task_figures(scored) | {"r2": None, "mae": None, "ccc": None}
        kind = {"task": "multiclass", "metric": "balanced_accuracy"}
        return replace(real, scored=scored, predictions=tuple(tested), **kind, **figures)

    return evaluation
