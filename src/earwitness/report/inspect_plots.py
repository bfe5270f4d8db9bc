"""Cues, label by label."""

import re
import statistics

import numpy as np
from matplotlib.axes import Axes

from earwitness.inspection.cues import Cue
from earwitness.inspection.measures import Spectrum
from earwitness.report.drawing import (
    BLUE,
    GREY,
    INK,
    RED,
    Chart,
    canvas,
    caption,
    plain_ticks,
    room_for,
)

_MOST_SPECTRA, _POINTS = 12, 300
_MOST_ROWS = 40


def cue_plot(cue: Cue) -> Chart:
    labels = list(cue.by_label)
    if len(labels) > _MOST_ROWS:  # from the lowest to the highest, in even steps
        labels.sort(key=lambda label: statistics.median_low(cue.by_label[label].tolist() or [0]))
        labels = [labels[at] for at in np.linspace(0, len(labels) - 1, _MOST_ROWS).astype(int)]
    rows, names = [cue.by_label[label] for label in labels], [caption(each, 40) for each in labels]
    with canvas(3.4 + room_for(names), 0.9 + 0.26 * len(rows)) as figure:
        axes = figure.subplots()
        if rows[0].dtype.kind == "U":
            _shares(axes, rows)
            axes.set_xlabel(f"{cue.measure}, % of recordings")
        else:
            _dots(axes, rows)
            axes.set_xlabel(cue.measure)
        axes.set_yticks(range(len(rows)), names)
        if len(labels) < len(cue.by_label):
            axes.set_ylabel(f"{len(labels)} of {len(cue.by_label):,} labels")
        axes.set_ylim(len(rows) - 0.5, -0.5)
        name = re.sub(r"\W+", "-", f"cue-{cue.name}".lower())[:60]
        return Chart(name, f"{cue.name} by label: {cue.measure}", figure)


def spectra_plot(spectra: dict[str, Spectrum]) -> Chart:
    """Side by side on one scale. Of many labels, those with lines come first."""
    shown = sorted(sorted(spectra, key=lambda label: not len(spectra[label].lines))[:_MOST_SPECTRA])
    hz = spectra[shown[0]].hz
    starts = np.unique(np.geomspace(np.searchsorted(hz, 20), len(hz) - 1, _POINTS).astype(int))
    # The highest of each stretch, so that no line falls between two points.
    curves = {label: np.fmax.reduceat(each.levels_db, starts) for label, each in spectra.items()}
    usual, rows = np.ma.median(np.ma.masked_invalid([*curves.values()]), 0), -(-len(shown) // 2)
    top = np.nanmax([*curves.values()])
    with canvas(5.6, 0.6 + 1.35 * rows) as figure:
        panels = figure.subplots(rows, 2, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, label in zip(panels, shown, strict=False):
            lines, levels = spectra[label].lines, spectra[label].levels_db
            axes.semilogx(hz[starts], usual, color=GREY, lw=0.7)
            axes.semilogx(hz[starts], curves[label], color=BLUE, lw=1.1)
            axes.plot(hz[lines], levels[lines] + 6, "v", color=RED, ms=4)
            named = ", ".join(f"{each:g}" for each in sorted(hz[lines[:3]]))
            axes.set_title(caption(label, 30) + (f"\n{named} Hz" if named else ""), loc="left")
            plain_ticks(axes.xaxis)
        panels[0].set_ylim(max(top - 90, np.nanmin(usual) - 5), top + 12)
        if len(shown) % 2:
            panels[-1].set_visible(False)
            panels[-3].tick_params(labelbottom=True)
        figure.supxlabel("frequency, Hz", size=10)
        figure.supylabel("relative level, dB", size=10)
        return Chart("spectra", "The steady spectrum of each label", figure)


def _dots(axes: Axes, rows: list[np.ndarray]) -> None:
    """A dot a recording, and a bar at each label's median."""
    values = np.concatenate(rows)
    heights = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(values))
    axes.plot(values, heights + jitter, ".", color=BLUE, alpha=0.45, ms=4, mew=0, rasterized=True)
    axes.plot([np.median(row) for row in rows], range(len(rows)), "|", color=INK, ms=13, mew=2)
    low, high = np.quantile(values, [0.01, 0.99])
    if high > low:  # a few far values would squeeze the rest into a line
        axes.set_xlim(low - 0.08 * (high - low), high + 0.08 * (high - low))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.locator_params(axis="x", nbins=5)


def _shares(axes: Axes, rows: list[np.ndarray]) -> None:
    kinds, counts = np.unique(np.concatenate(rows), return_counts=True)
    left = np.zeros(len(rows))
    for kind in kinds[np.argsort(-counts)[:6]]:
        shares = np.array([100 * np.mean(row == kind) for row in rows])
        axes.barh(range(len(rows)), shares, left=left, label=caption(kind))
        left += shares
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
