"""Several models' audits side by side."""

from dataclasses import replace
from typing import TYPE_CHECKING

from markupsafe import Markup

from earwitness.auditing.comparison import Audits, ComparedAudit
from earwitness.report import audit, terminal
from earwitness.report.audit_wording import omissions
from earwitness.report.blocks import Block, Lead, Table, skipped_files
from earwitness.report.page import render
from earwitness.report.wording import percent, with_interval

if TYPE_CHECKING:
    from earwitness.report.drawing import Chart

TITLE = "What the models listen to"

_LEGEND = (
    "Differences are in points, paired by recording, with 95% confidence intervals. Above 0, "
    "this model is less robust. They are not corrected for multiple comparisons."
)


def section(result: Audits, audio: bool) -> Markup:
    return render(
        "audits.html",
        audits=[
            (each, audit.section(each, audio, alone=False, title=each.model))
            for each in result.audits
        ],
        headline=audit.headline,
        verdicts=_verdicts(result),
        differences=[(_against(result, each), _differences(each)) for each in result.comparison],
        legend=_LEGEND,
    )


def show(result: Audits) -> None:
    terminal.show_layout(result.audits[0].layout)
    for each in result.audits:
        terminal.say(each.model, "bold")
        terminal.say(audit.headline(each))
        terminal.bullets(each.notes)
        terminal.say()
    verdicts = _verdicts(result)
    terminal.table(verdicts.header, verdicts.rows)
    for compared in result.comparison:
        terminal.say(f"\n{_against(result, compared)}", "bold")
        table = _differences(compared)
        terminal.table(table.header, table.rows, right=table.numeric)
    terminal.say(f"\n{_LEGEND}")
    terminal.show_skipped(result.skipped)


def _verdicts(result: Audits) -> Table:
    columns = [
        {"original score": str(percent(each.score.value if each.score else None))}
        | {f"shortcut: {one.property}": one.verdict for one in each.shortcuts if one.recordings}
        | {one.intervention: one.verdict for one in each.findings}
        for each in result.audits
    ]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "–") for column in columns)] for name in names]
    header = ["Test", *(each.model for each in result.audits)]
    return Table("verdicts", "Verdicts by model", header, rows, users_header=True)


def _against(result: Audits, compared: ComparedAudit) -> str:
    gap = f" The difference in score is {with_interval(compared.score)}." if compared.score else ""
    return f"{compared.model} against {result.audits[0].model}.{gap}"


def _differences(compared: ComparedAudit) -> Table:
    rows = [
        [each.intervention, with_interval(each.drop), with_interval(each.flipped)]
        for each in compared.findings
    ]
    header = ["intervention", "difference in drop", "difference in flips"]
    return Table("differences", f"{compared.model} against the first model", header, rows)


def brief(result: Audits) -> list[Block]:
    return [
        *(Lead(f"{each.model}: {audit.headline(each)}") for each in result.audits),
        _verdicts(result),
        [_against(result, each) for each in result.comparison],
        list(dict.fromkeys(f"{e.model}: {note}" for e in result.audits for note in e.notes)),
        omissions(result.audits[0]),
        skipped_files(result.skipped),
    ]


def tables(result: Audits) -> list[Table]:
    differences = [[], *([_differences(each)] for each in result.comparison)]
    own = [audit.tables(each) + more for each, more in zip(result.audits, differences, strict=True)]
    return [_verdicts(result), *_numbered(own)]


def charts(result: Audits) -> list[Chart]:
    return _numbered([audit.charts(each) for each in result.audits])


def _numbered[T: (Table, Chart)](parts: list[list[T]]) -> list[T]:
    """Each model's, under its place in the order given."""
    places = enumerate(parts, 1)
    return [replace(part, name=f"model-{at}-{part.name}") for at, own in places for part in own]
