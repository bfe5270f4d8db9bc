"""The modulation study: the paper's conclusions under both protocols, and its Figures 5 to 10."""

from collections.abc import Sequence

from markupsafe import Markup

from earwitness.corpus.cells import csv_text
from earwitness.evaluation.intervals import Estimate
from earwitness.papers.modulation_claims import (
    FIGURES,
    PROTOCOLS,
    ModulationStudy,
    SystemScore,
    Verdict,
)
from earwitness.report import terminal
from earwitness.report.blocks import Block, Table, skipped_files
from earwitness.report.drawing import AMBER, BLUE, INK, Chart, canvas
from earwitness.report.page import render
from earwitness.report.wording import points, with_interval
from earwitness.runtime.wording import counted

TITLE = "The modulation study"
TABLES = ("systems.csv", "conclusions.csv")

_BADGES = {"holds": "good", "mixed": "warn", "reversed": "bad"}
_STYLES = {"random": ("Random folds", AMBER, -0.2), "grouped": ("Grouped folds", BLUE, 0.2)}


def section(study: ModulationStudy, audio: bool) -> Markup:
    return render(
        "modulation_study.html",
        study=study,
        best=max(study.systems, key=lambda system: system.grouped.value),
        badges=_BADGES,
        figures=_figures(study),
    )


def _figures(study: ModulationStudy) -> list[tuple[int, str, list[SystemScore], Chart]]:
    scores = {system.name: system for system in study.systems}
    shown = {
        number: (subject, [scores[name] for name in names if name in scores])
        for number, (subject, names) in FIGURES.items()
    }
    ends = [
        100 * end
        for each in study.systems
        for end in (*each.random.interval, *each.grouped.interval, each.paper or each.random.value)
    ]
    limits = (min(ends) - 2, max(ends) + 2)
    return [
        (number, subject, systems, _figure(number, systems, subject, limits))
        for number, (subject, systems) in shown.items()
        if systems
    ]


def show(study: ModulationStudy) -> None:
    scores = tables(study)[0]
    terminal.say(f"{scores.title}\n")
    terminal.table(scores.headings, scores.rows, right=scores.numeric)
    for number, conclusion in enumerate(study.conclusions, 1):
        terminal.say(f"\n{number}. {conclusion.claim}", "bold")
        terminal.say(f"   Random folds: {_said(conclusion.random)}")
        terminal.say(f"   Grouped folds: {_said(conclusion.grouped)}")
    if study.notes:
        terminal.say()
        terminal.bullets(study.notes, style="yellow")
    terminal.show_skipped(study.skipped)


def brief(study: ModulationStudy) -> list[Block]:
    scores, verdicts = tables(study)
    return [verdicts, scores.title, scores, list(study.notes), skipped_files(study.skipped)]


def tables(study: ModulationStudy) -> list[Table]:
    title = (
        f"Balanced accuracy in per cent on {counted(study.recordings, 'recording')}, over "
        f"{counted(study.runs, 'run')} of cross-validation. The paper's is on lossless GTZAN."
    )
    scores = [
        [each.name, points(each.paper), with_interval(each.random), with_interval(each.grouped)]
        for each in study.systems
    ]
    verdicts = [[e.claim, e.random.verdict, e.grouped.verdict] for e in study.conclusions]
    folds = ["random folds", "grouped folds"]
    return [
        Table("scores", title, ["system", "paper", *folds], scores),
        Table("verdicts", "The paper's conclusions", ["conclusion", *folds], verdicts),
    ]


def charts(study: ModulationStudy) -> list[Chart]:
    return [chart for *_, chart in _figures(study)]


def csv_files(study: ModulationStudy) -> dict[str, str]:
    """The systems and the conclusions as CSV. Scores are fractions."""
    ends = [f"{protocol}{end}" for protocol in PROTOCOLS for end in ("", "_low", "_high")]
    systems = [
        [s.name, s.features, s.dims, s.paper, *_cells(s.random, s.grouped)] for s in study.systems
    ]
    rows: list[list[object]] = []
    for number, each in enumerate(study.conclusions, 1):
        means = _cells(each.random.difference, each.grouped.difference)
        rows.append([number, each.claim, None, *means, each.random.verdict, each.grouped.verdict])
        rows += [
            [number, f"{c.first} less {c.second}", c.paper, *_cells(c.random, c.grouped), "", ""]
            for c in each.comparisons
        ]
    headers = ["conclusion", "comparison", "paper", *ends, "random_verdict", "grouped_verdict"]
    first = csv_text([["system", "features", "dims", "paper", *ends], *systems])
    return dict(zip(TABLES, (first, csv_text([headers, *rows])), strict=True))


def _figure(
    number: int, systems: Sequence[SystemScore], subject: str, limits: tuple[float, float]
) -> Chart:
    with canvas(4.4, 1.0 + 0.42 * len(systems)) as figure:
        axes = figure.subplots()
        papers = [(100 * s.paper, row) for row, s in enumerate(systems) if s.paper is not None]
        if papers:
            axes.plot(*zip(*papers, strict=True), "D", color=INK, ms=4.5, label="Paper", zorder=3)
        for protocol, (label, colour, shift) in _STYLES.items():
            for row, system in enumerate(systems):
                found = getattr(system, protocol)
                axes.plot([100 * end for end in found.interval], [row + shift] * 2, color=colour)
                name = None if row else label
                axes.plot(100 * found.value, row + shift, "o", color=colour, ms=5, label=name)
        axes.set_yticks(range(len(systems)), [system.name for system in systems])
        axes.set(xlim=limits, ylim=(len(systems) - 0.5, -0.5), xlabel="Balanced accuracy (%)")
        axes.grid(axis="x")
        figure.legend(loc="outside upper center", ncols=3, columnspacing=1, handletextpad=0)
        return Chart(f"figure-{number}", f"{subject}: the paper's scores, and ours", figure)


def _cells(*estimates: Estimate | None) -> list[float | None]:
    triples = [(None,) * 3 if each is None else (each.value, *each.interval) for each in estimates]
    return [None if cell is None else round(cell, 4) for triple in triples for cell in triple]


def _said(verdict: Verdict) -> str:
    gap = verdict.difference
    return verdict.verdict + (f", with a difference of {with_interval(gap)} points" if gap else "")
