"""The audit's plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from earwitness.auditing.result import Audit, Finding, Octave, Search, Shortcut
from earwitness.auditing.verdicts import CLEAR_BELOW, UNSTABLE_ABOVE
from earwitness.evaluation.intervals import Estimate
from earwitness.report.drawing import (
    AMBER,
    BLUE,
    FAINT,
    GREEN,
    GREY,
    RED,
    Chart,
    canvas,
    interval_chart,
)
from earwitness.report.wording import METRICS

_COLOURS = {"relies": RED, "sensitive": RED, "unstable": AMBER, "clear": GREEN}


def findings_plots(result: Audit) -> list[Chart]:
    """Each finding's flips where they decide, and its drop where there are labels."""
    findings, plots = [each for each in result.findings if each.verdict != "not-applicable"], []
    if findings and (result.score is None or result.task != "multiclass"):
        what = (
            "Flipped predictions" if result.task == "multiclass" else "Recordings whose scores move"
        )
        limit = UNSTABLE_ABOVE if result.score else CLEAR_BELOW
        plots.append(_intervals([(each, each.extra_flips) for each in findings], what, limit))
    drops = [
        (e, Estimate(e.drop, e.interval)) for e in findings if e.drop is not None and e.interval
    ]
    if drops and result.metric:
        name = "drops" if plots else "findings"
        plots.append(_intervals(drops, f"Drop in {METRICS[result.metric]}", CLEAR_BELOW, name))
    return plots


def shortcuts_plot(shortcuts: Sequence[Shortcut]) -> Chart:
    rows = [(each.property, each.followed or 0, each.interval or (0, 1)) for each in shortcuts]
    colours = [_COLOURS.get(each.verdict, GREY) for each in shortcuts]
    measure = "Predictions that follow the property (%)"
    return interval_chart("shortcuts", rows, measure, colours=colours)


def _intervals(
    rows: list[tuple[Finding, Estimate]], what: str, limit: float, name: str = "findings"
) -> Chart:
    return interval_chart(
        name,
        [(finding.intervention, found.value, found.interval) for finding, found in rows],
        f"{what} (points)",
        colours=[_COLOURS.get(finding.verdict, GREY) for finding, _ in rows],
        line=limit,
    )


def sweep_plot(sweep: Sequence[Octave]) -> Chart:
    series = {
        "Removed": (AMBER, [each.removed for each in sweep]),
        "Swapped with another label": (BLUE, [each.swapped for each in sweep]),
    }
    with canvas() as figure:
        axes = figure.subplots()
        axes.axhline(0, color=FAINT)
        middles = np.arange(len(sweep)) + 0.5
        for label, (colour, estimates) in series.items():
            low, high = 100 * np.array([each.interval for each in estimates]).T
            axes.fill_between(middles, low, high, color=colour, alpha=0.15, linewidth=0)
            values = [100 * each.value for each in estimates]
            axes.plot(middles, values, "o-", color=colour, label=label, markersize=4)
        edges = [sweep[0].low_hz, *(each.high_hz for each in sweep)]
        ticks = [f"{hz:.0f}" if hz < 1000 else f"{hz / 1000:.3g}k" for hz in edges]
        axes.set_xticks(range(len(edges)), ticks, fontsize=8.5)
        axes.set(xlabel="Band (Hz)", ylabel="Drop in score (points)")
        figure.legend(loc="outside upper center", ncols=2)
        return Chart("band-sweep", "The drop in score as each octave is removed or swapped", figure)


def search_plot(search: Search) -> Chart:
    with canvas(height=2.6) as figure:
        axes = figure.subplots()
        axes.plot(100 * np.array(search.inflated), color=BLUE, label="Pushed up")
        axes.plot(100 * np.array(search.deflated), color=AMBER, label="Pushed down")
        axes.set(xlabel="Tries", ylabel="Balanced accuracy (%)", ylim=(0, 102))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        figure.legend(loc="outside upper center", ncols=2)
        return Chart("deflation", "The score as random changes push it down or up", figure)
