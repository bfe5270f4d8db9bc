"""The scattering study as a page, as tables in the terminal, and as sheets."""

from dataclasses import replace

import numpy as np
from markupsafe import Markup

from earwitness.corpus.cells import csv_text
from earwitness.evaluation.intervals import Estimate
from earwitness.papers.scattering import ScatteringStudy
from earwitness.papers.scattering_cells import LOWEST_AUDIBLE_HZ, PARTITIONS, Cell
from earwitness.report import analysis, task_figures, terminal
from earwitness.report.blocks import Block, Table, skipped_files
from earwitness.report.drawing import AMBER, BLUE, RED, Chart, canvas, plain_ticks
from earwitness.report.page import render
from earwitness.report.wording import points, with_interval

TITLE = "The scattering study"
TABLES = ("results.csv", *analysis.TABLES)

_SETS = {
    "a": "a mel-like spectrum, three frames side by side",
    "b": "time scattering to order 1",
    "c": "time scattering to order 2",
    "d": "order 2, then wavelets along frequency",
    "e": "d, joined by the same with one wavelet an octave",
    "f": "time scattering to order 3",
}
_VARIANTS = {
    "svm": "SVM",
    "tree": "tree",
    "tree-below": "tree, below 20 Hz",
    "tree-outside": "tree, below 20 Hz and above 4186 Hz",
    "svm-audible-bank": "SVM, a bank with nothing below 20 Hz",
    "svm-highpass-2016": "SVM, high-passed first by the paper's filter",
    "svm-infrasound": "SVM, high-passed first by a steep filter",
}
_HEADER = ["Set", "System", "Random", "Grouped", "Random, high-passed", "Grouped, high-passed"]
_BADGES = {"holds": "good", "partly": "warn", "unclear": "", "fails": "bad"}


def section(result: ScatteringStudy, audio: bool) -> Markup:
    banks, frequencies, *of_b = _figures(result)
    return render(
        "scattering_study.html",
        result=result,
        rows=_rows(result),
        set_words=_SETS,
        variant_words=_VARIANTS,
        badges=_BADGES,
        banks=banks,
        map=frequencies,
        components=of_b and of_b[0],
        scores=of_b and of_b[1],
    )


def show(result: ScatteringStudy) -> None:
    def beside(ours: Estimate | None, paper: float | None) -> str:
        return (points(ours.value) if ours else "") + (f" ({points(paper)})" if paper else "")

    terminal.say("Balanced accuracy in percent, with the paper's on lossless GTZAN in brackets.")
    terminal.table(
        _HEADER,
        (
            [
                pair[0].set,
                _VARIANTS[pair[0].variant],
                *(beside(cell.score, cell.paper) for cell in pair),
                *(beside(cell.high_passed, cell.paper_high_passed) for cell in pair),
            ]
            for pair in _rows(result)
        ),
        right=range(2, 6),
    )
    terminal.say("\nThe paper's conclusions, on this corpus:", "bold")
    terminal.table(["Verdict", "Conclusion"], ((c.verdict, c.claim) for c in result.claims))
    terminal.bullets(result.notes, style="yellow")
    terminal.show_skipped(result.skipped)


def brief(result: ScatteringStudy) -> list[Block]:
    scores, *_, verdicts = tables(result)
    svms = replace(scores, rows=[row for row in scores.rows if row[1] == _VARIANTS["svm"]])
    return [verdicts, scores.title, svms, list(result.notes), skipped_files(result.skipped)]


def tables(result: ScatteringStudy) -> list[Table]:
    rows = [
        [
            *(pair[0].set, _VARIANTS[pair[0].variant]),
            *(with_interval(cell.score) for cell in pair),
            *(with_interval(cell.high_passed) for cell in pair),
        ]
        for pair in _rows(result)
    ]
    papers = [
        [*row[:2], *(points(c.paper) for c in pair), *(points(c.paper_high_passed) for c in pair)]
        for row, pair in zip(rows, _rows(result), strict=True)
        if pair[0].paper
    ]
    verdicts = [[each.claim, each.verdict] for each in result.claims]
    return [
        Table("scores", "Balanced accuracy in per cent.", _HEADER, rows),
        Table("paper-scores", "The paper's scores, on lossless GTZAN", _HEADER, papers),
        Table("verdicts", "The paper's conclusions", ["conclusion", "verdict"], verdicts),
    ]


def charts(result: ScatteringStudy) -> list[Chart]:
    found = _figures(result)
    for merit in result.merits:
        if (matrix := merit.confusion) is not None:
            names = [each.label for each in merit.labels]
            counts = {(names[i], names[j]): int(matrix[i, j]) for i, j in np.argwhere(matrix)}
            name = f"confusion-{merit.partition}{'-high-passed' * merit.high_passed}"
            found.append(task_figures.confusion_chart(merit.labels, counts, name))
    return found


def _figures(result: ScatteringStudy) -> list[Chart]:
    """Those of the page. The last two need set b."""
    dims = {name: result.dimension_map[name] for name in ("frequency_hz", "rate_hz")}
    of_b = (analysis.component_figure, analysis.score_figure) if result.analyses else ()
    return [_banks(result), analysis.dimension_map(dims), *(draw(result.analyses) for draw in of_b)]


def csv_files(result: ScatteringStudy) -> dict[str, str | None]:
    def figures(estimate: Estimate | None) -> list[float | None]:
        return [estimate.value, *estimate.interval] if estimate else [None] * 3

    estimates = ("score", "high_passed", "drop")
    headers = [
        *("set", "variant", "partition", "dimensions"),
        *(name + part for name in estimates for part in ("", "_low", "_high")),
        *("paper", "paper_high_passed"),
    ]
    rows = [
        [
            *(cell.set, cell.variant, cell.partition, cell.dimensions),
            *(figure for name in estimates for figure in figures(getattr(cell, name))),
            *(cell.paper, cell.paper_high_passed),
        ]
        for cell in result.cells
    ]
    dimensions = analysis.dimension_table(result.analyses) if result.analyses else None
    return dict(zip(TABLES, (csv_text([headers, *rows]), dimensions), strict=True))


def _rows(result: ScatteringStudy) -> list[list[Cell]]:
    """Each system's cells under the two partitions."""
    systems = dict.fromkeys((cell.set, cell.variant) for cell in result.cells)
    return [[result.cell(*system, partition) for partition in PARTITIONS] for system in systems]


def _banks(result: ScatteringStudy) -> Chart:
    titles = ("First bank: Gabor, 8 an octave", "Second bank: Morlet, 2 an octave")
    with canvas(7, 4.2) as figure:
        for axes, bank, title in zip(figure.subplots(2), result.banks, titles, strict=True):
            axes.semilogx(bank.hz, bank.magnitudes[:-1].T, color=BLUE, lw=0.6)
            axes.semilogx(bank.hz, bank.magnitudes[-1], color=RED, lw=1.2)
            axes.set(title=title, ylabel="magnitude", xlim=bank.hz[[0, -1]], ylim=(0, None))
            plain_ticks(axes.xaxis)
        first, second = figure.axes
        first.axvspan(first.get_xlim()[0], LOWEST_AUDIBLE_HZ, color=AMBER, alpha=0.13, lw=0)
        first.set_xlabel("acoustic frequency, Hz")
        second.set_xlabel("modulation rate, Hz")
        return Chart("filter-banks", "The magnitude responses of the two filter banks", figure)
