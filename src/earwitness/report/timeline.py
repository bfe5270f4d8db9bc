"""Scores over time, as a picture."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from earwitness.report.drawing import AMBER, canvas, caption, embed, picture
from earwitness.report.wording import clock
from earwitness.runtime.files import StrPath
from earwitness.workflows.predict import FilePrediction, Predictions

_MOST_RECORDINGS = 12
_MOST_LABELS = 12
_TICK_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 86400)


def timeline_picture(result: Predictions, path: StrPath) -> bytes:
    with _drawn([each for each in result.predictions if each.timeline]) as figure:
        return picture(figure, path)


def embed_timelines(result: Predictions) -> Markup:
    timed = [each for each in result.predictions if each.timeline]
    if not timed:
        return Markup()
    with _drawn(timed) as figure:
        return embed(figure, "The score of each label over time")


@contextmanager
def _drawn(timed: list[FilePrediction]) -> Iterator[Figure]:
    shown = timed[:_MOST_RECORDINGS]
    heights = [0.9 + 0.22 * np.clip(len(each.scores), 4, _MOST_LABELS) for each in shown]
    with canvas(8, sum(heights) + 0.4) as figure:
        panels = figure.subplots(len(shown), squeeze=False, height_ratios=heights)[:, 0]
        for axes, each in zip(panels, shown, strict=True):
            _draw(axes, each)
        for mesh in panels[0].collections[:1]:
            figure.colorbar(mesh, ax=panels[0], label="score")
        panels[-1].set_xlabel("time; a dot marks each excerpt's answer")
        if len(timed) > len(shown):
            figure.suptitle(f"The first {len(shown)} of {len(timed):,} recordings")
        yield figure


def _draw(axes: Axes, recording: FilePrediction) -> None:
    moments = recording.timeline or ()
    edges = np.array([(moment.start_seconds, moment.end_seconds) for moment in moments])
    if isinstance(recording.predicted, float):
        axes.plot(edges.mean(axis=1), [moment.predicted for moment in moments], ".-")
    else:
        _draw_scores(axes, recording, edges)
    axes.set(title=caption(Path(recording.path).name, 70), xlim=(0, edges[-1, 1]))
    step = next(seconds for seconds in _TICK_SECONDS if edges[-1, 1] <= 8 * seconds)
    axes.xaxis.set_major_locator(MultipleLocator(step))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(max(seconds, 0))))


def _draw_scores(axes: Axes, recording: FilePrediction, edges: np.ndarray) -> None:
    moments = recording.timeline or ()
    given = [m.predicted if isinstance(m.predicted, tuple) else [m.predicted] for m in moments]
    wins = Counter(label for labels in given for label in labels)
    labels = sorted(recording.scores, key=lambda k: (-wins[k], -recording.scores[k]))[:_MOST_LABELS]
    # Every second column is the gap to the next excerpt, which has a width only over silence.
    grid = np.full((len(labels), 2 * len(moments) - 1), np.nan)
    grid[:, ::2] = [[moment.scores.get(label, 0) for moment in moments] for label in labels]
    rows = np.arange(len(labels) + 1) - 0.5
    axes.pcolormesh(edges.ravel(), rows, grid, cmap="Blues", vmin=0, vmax=1, rasterized=True)
    row, column = np.argwhere([[label in own for own in given] for label in labels]).T
    axes.plot(edges.mean(axis=1)[column], row, ".", color=AMBER, markersize=5)
    axes.set_yticks(range(len(labels)), [caption(label) for label in labels])
    axes.invert_yaxis()
