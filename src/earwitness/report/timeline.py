"""Scores and novelty over time, as a picture."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from earwitness.learning.scores import NUMBER
from earwitness.models.timeline import own_spans
from earwitness.report.drawing import AMBER, RED, canvas, caption, embed, picture
from earwitness.report.wording import clock
from earwitness.runtime.files import StrPath
from earwitness.workflows.predict import FilePrediction, Predictions

MOST_RECORDINGS = 12

_MOST_LABELS = 12
_TICK_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 86400)


def timeline_picture(result: Predictions, path: StrPath) -> bytes:
    timed = [each for each in result.predictions if each.timeline]
    with _drawn(timed[:MOST_RECORDINGS], 8) as figure:
        for axes, each in zip(figure.axes, timed[:MOST_RECORDINGS], strict=False):
            axes.set_title(caption(Path(each.path).name, 70))
        if len(timed) > MOST_RECORDINGS:
            figure.suptitle(f"The first {MOST_RECORDINGS} of {len(timed):,} recordings")
        return picture(figure, path)


def embed_timeline(recording: FilePrediction) -> Markup:
    with _drawn([recording], 5) as figure:
        return embed(figure, "The model's answers over time")


@contextmanager
def _drawn(shown: list[FilePrediction], width: float) -> Iterator[Figure]:
    heights = [0.9 + 0.22 * np.clip(len(each.scores), 4, _MOST_LABELS) for each in shown]
    with canvas(width, sum(heights) + 0.4) as figure:
        panels = figure.subplots(len(shown), squeeze=False, height_ratios=heights)[:, 0]
        for axes, each in zip(panels, shown, strict=True):
            _draw(axes, each)
        legend = ["time"]
        for mesh in (mesh for mesh in panels[0].collections if mesh.get_array() is not None):
            figure.colorbar(mesh, ax=panels[0], label="score")
            legend.append("amber: events")
        if any(window.novel for each in shown for window in each.timeline or ()):
            legend.append("red: novel")
        panels[-1].set_xlabel("; ".join(legend))
        yield figure


def _draw(axes: Axes, recording: FilePrediction) -> None:
    windows = recording.timeline or ()
    edges = np.array(list(own_spans(windows)))
    numbers = [each.predicted if isinstance(each.predicted, float) else np.nan for each in windows]
    if NUMBER in recording.scores or not recording.scores or np.isfinite(numbers).any():
        axes.hlines(numbers, *edges.T, linewidth=2)
    else:
        _draw_scores(axes, recording, edges)
    novel = edges[[bool(each.novel) for each in windows]]
    above: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
    axes.hlines(np.full(len(novel), 1.02), *novel.T, color=RED, linewidth=4, **above)
    axes.set_xlim(0, end := edges[-1, 1])
    step = next((seconds for seconds in _TICK_SECONDS if end <= 6 * seconds), end / 4)
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(max(seconds, 0))))


def _draw_scores(axes: Axes, recording: FilePrediction, edges: np.ndarray) -> None:
    windows, events = recording.timeline or (), recording.events or ()
    wins = Counter(event.predicted for event in events)
    labels = sorted(recording.scores, key=lambda k: (not wins[k], -recording.scores[k]))
    rows = {label: row for row, label in enumerate(labels[:_MOST_LABELS])}
    # Every second column is the gap to the next window, which has a width only over silence.
    grid = np.full((len(rows), 2 * len(windows) - 1), np.nan)
    grid[:, ::2] = [[window.scores.get(label, 0) for window in windows] for label in rows]
    sides = np.maximum.accumulate(edges.ravel()), np.arange(len(rows) + 1) - 0.5
    axes.pcolormesh(*sides, grid, cmap="Blues", vmin=0, vmax=1, rasterized=True)
    bars = [
        (rows[each.predicted], each.start_seconds, each.end_seconds)
        for each in events
        if each.predicted in rows
    ]
    axes.hlines(*np.reshape(bars, (-1, 3)).T, color=AMBER, linewidth=3)
    axes.set_yticks(range(len(rows)), [caption(label) for label in rows])
    axes.invert_yaxis()
