"""Several models' audits side by side."""

from markupsafe import Markup

from earwitness.auditing.comparison import Audits, ComparedAudit
from earwitness.evaluation.intervals import Estimate
from earwitness.report import audit, terminal
from earwitness.report.page import render
from earwitness.report.wording import percent, points, span

TITLE = "What the models listen to"

_LEGEND = (
    "A difference is in points, paired by recording, with its 95% interval. Above 0, the change "
    "does more to this model. The intervals are not corrected for their number."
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
    terminal.table(*_verdicts(result))
    for compared in result.comparison:
        terminal.say(f"\n{_against(result, compared)}", "bold")
        terminal.table(*_differences(compared), right=(1, 2))
    terminal.say(f"\n{_LEGEND}")
    terminal.show_skipped(result.skipped)


def _verdicts(result: Audits) -> tuple[list[str], list[list[str]]]:
    columns = [
        {"untouched score": percent(each.score.value if each.score else None)}
        | {f"shortcut: {one.property}": one.verdict for one in each.shortcuts if one.recordings}
        | {one.intervention: one.verdict for one in each.findings}
        for each in result.audits
    ]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "–") for column in columns)] for name in names]
    return ["", *(each.model for each in result.audits)], rows


def _against(result: Audits, compared: ComparedAudit) -> str:
    gap = (
        f" Untouched, the difference in score is {_gap(compared.score)}." if compared.score else ""
    )
    return f"{compared.model} against {result.audits[0].model}.{gap}"


def _differences(compared: ComparedAudit) -> tuple[list[str], list[list[str]]]:
    rows = [[each.intervention, _gap(each.drop), _gap(each.flipped)] for each in compared.findings]
    return ["intervention", "difference in drop", "difference in flips"], rows


def _gap(found: Estimate | None) -> str:
    return f"{points(found.value)} ({span(found.interval)})" if found else "–"
