"""A system analysis as a page, a table and a sheet. The scattering study shares its figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from markupsafe import Markup

from earwitness.corpus.cells import csv_text
from earwitness.report import terminal
from earwitness.report.blocks import Block, Lead, Table, skipped_files
from earwitness.report.drawing import AMBER, BLUE, GREY, Chart, canvas, plain_ticks
from earwitness.report.page import render
from earwitness.report.wording import Number, percent
from earwitness.runtime.results import plain
from earwitness.runtime.wording import counted
from earwitness.workflows.analysis import Analysis

TITLE = "What the features measure"
TABLES = ("dimensions.csv",)

_AUDIBLE_HZ = 20
_LISTED = 10
_MOST_VECTOR_POINTS = 400  # more points are drawn as pixels, which keeps the page small


def section(result: Analysis, audio: bool) -> Markup:
    scores, components, *frequencies = charts(result)
    return render(
        "analysis.html",
        result=result,
        best=tables(result)[0],
        map=frequencies and frequencies[0],
        components=components,
        scores=scores,
    )


def show(result: Analysis) -> None:
    terminal.show_layout(result.layout)
    terminal.say(_headline(result), "bold")
    shares = ", ".join(map(percent, result.cumulative_variance))
    terminal.say(f"Variance in the first 1, 2, ... principal components: {shares}.")
    terminal.say(f"\nThe most predictive dimensions (chance is {percent(result.chance)}):")
    terminal.table(["Dimension", "Score", "What it measures"], _best(result), right=(0, 1))
    terminal.bullets(result.notes, style="yellow")
    terminal.show_skipped(result.skipped)


def _headline(result: Analysis) -> str:
    return (
        f"{result.features}: {counted(len(result.dimension_scores), 'dimension')}, trained on "
        f"{counted(result.trained_on, 'recording')} and tested on {result.tested_on:,}."
    )


def brief(result: Analysis) -> list[Block]:
    return [
        Lead(_headline(result)),
        f"Chance is {percent(result.chance)}. The best of many scores is partly luck.",
        *tables(result),
        list(result.notes),
        skipped_files(result.skipped),
    ]


def tables(result: Analysis) -> list[Table]:
    header = ["dimension", "score", "what it measures"]
    return [Table("best-dimensions", "The most predictive dimensions", header, _best(result))]


def charts(result: Analysis) -> list[Chart]:
    found = [score_figure({"": result}), component_figure({"": result})]
    has_frequency = not np.isnan(result.dims["frequency_hz"]).all()
    return [*found, dimension_map(result.dims)] if has_frequency else found


def csv_files(result: Analysis) -> dict[str, str]:
    return {TABLES[0]: dimension_table({"": result})}


def dimension_table(analyses: Mapping[str, Analysis]) -> str:
    """A row for each dimension, with the columns of each analysis under its name."""
    first = next(iter(analyses.values()))
    columns = {"dimension": np.arange(len(first.dimension_scores)), **first.dims}
    for name, analysis in analyses.items():
        columns[f"{name}_score".lstrip("_")] = analysis.dimension_scores
        for number, vector in enumerate(analysis.components, start=1):
            columns[f"{name}_component_{number}".lstrip("_")] = vector
    return csv_text([list(columns), *zip(*map(plain, columns.values()), strict=True)])


def dimension_map(dims: Mapping[str, np.ndarray]) -> Chart:
    """Each dimension's acoustic frequency and, beside that, the modulation rates in each band."""
    hz = dims["frequency_hz"]
    rates = np.abs(dims.get("rate_hz", np.zeros(len(hz))))
    modulated = rates > 0
    shown = np.where(hz == 0, np.nanmin(hz[hz > 0], initial=2) / 2, hz)  # 0 Hz, on a log axis
    dots: dict[str, Any] = {"s": 6, "linewidths": 0, "rasterized": len(hz) > _MOST_VECTOR_POINTS}
    with canvas(7, 3.8) as figure:
        panels = figure.subplots(1, 1 + int(modulated.any()), sharey=True, squeeze=False)[0]
        panels[0].scatter(np.arange(len(hz)), shown, c=np.where(modulated, BLUE, GREY), **dots)
        panels[0].set(yscale="log", xlabel="dimension", ylabel="acoustic frequency, Hz")
        plain_ticks(panels[0].yaxis)
        for axes in panels[1:]:
            axes.scatter(rates[modulated], shown[modulated], color=BLUE, **dots)
            axes.set(xscale="log", xlabel="modulation rate, Hz")
            plain_ticks(axes.xaxis)
        low, high = panels[0].get_ylim()
        for axes in panels:
            axes.axhspan(min(low, _AUDIBLE_HZ), _AUDIBLE_HZ, color=AMBER, alpha=0.13, lw=0)
            axes.set_ylim(low, high)
        return Chart("frequencies", "The frequency and modulation rate of each dimension", figure)


def component_figure(analyses: Mapping[str, Analysis]) -> Chart:
    """The principal components, with each analysis's signs turned to agree with the first's."""
    first = next(iter(analyses.values()))
    shown = min(len(each.components) for each in analyses.values())
    with canvas(7, 0.8 + 1.0 * shown) as figure:
        rows = figure.subplots(shown, sharex=True, squeeze=False)[:, 0]
        for number, axes in enumerate(rows):
            for name, analysis in analyses.items():
                vector = analysis.components[number]
                _line(axes, vector * np.copysign(1, vector @ first.components[number]), name)
            axes.axhline(0, color=GREY, lw=0.5)
            axes.set_ylabel(f"PC {number + 1}")
            _shade_infrasound(axes, first)
        rows[-1].set_xlabel("dimension")
        if len(analyses) > 1:
            figure.legend(*rows[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
        return Chart("components", "The first principal components", figure)


def score_figure(analyses: Mapping[str, Analysis]) -> Chart:
    first = next(iter(analyses.values()))
    with canvas(7, 3.2) as figure:
        axes = figure.subplots()
        for name, analysis in analyses.items():
            _line(axes, 100 * analysis.dimension_scores, name)
        axes.axhline(100 * first.chance, color=GREY, ls="--", lw=1, label="chance")
        _shade_infrasound(axes, first)
        axes.set(xlabel="dimension", ylabel="balanced accuracy, %", ylim=(0, None))
        figure.legend(loc="outside upper right", ncols=3)
        return Chart("dimension-scores", "The score of a tree on each single dimension", figure)


def _line(axes: Any, values: np.ndarray, label: str) -> None:
    crowded = len(values) > _MOST_VECTOR_POINTS
    axes.plot(values, lw=0.6 if crowded else 1.4, label=label, rasterized=crowded)


def _shade_infrasound(axes: Any, analysis: Analysis) -> None:
    below = analysis.dims["frequency_hz"] < _AUDIBLE_HZ
    edges = np.flatnonzero(np.diff(below, prepend=False, append=False)) - 0.5
    for start, stop in edges.reshape(-1, 2):
        axes.axvspan(start, stop, color=AMBER, alpha=0.13, lw=0)


def _best(result: Analysis) -> list[tuple[int, Number, str]]:
    """The best dimensions: each one's number, its score, and what it measures."""
    rows = []
    for index in np.argsort(-result.dimension_scores, kind="stable")[:_LISTED].tolist():
        known = {name: plain(values[index]) for name, values in result.dims.items()}
        measures = ", ".join(
            f"{name} {f'{value:.5g}' if isinstance(value, float) else value}"
            for name, value in known.items()
            if value is not None
        )
        rows.append((index, percent(result.dimension_scores[index]), measures))
    return rows
