"""An audit, in a page and in the terminal."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from markupsafe import Markup

from earwitness.auditing.result import Audit, Finding
from earwitness.auditing.verdicts import ADVERSE
from earwitness.report import audit_wording as words
from earwitness.report import shortcuts, terminal
from earwitness.report.audit_wording import headline
from earwitness.report.blocks import Block, Lead, Table, skipped_files
from earwitness.report.cached_charts import embedded
from earwitness.report.page import render
from earwitness.report.players import player
from earwitness.report.wording import Number, percent, points, span

if TYPE_CHECKING:
    from earwitness.report.drawing import Chart

__all__ = [
    "TITLE",
    "brief",
    "charts",
    "findings",
    "headline",
    "section",
    "show",
    "tables",
    "verdict_list",
]

TITLE = "What the model listens to"

_BADGES = {"relies": "bad", "sensitive": "bad", "unstable": "warn", "clear": "good"}


def section(result: Audit, audio: bool, *, alone: bool = True, title: str = TITLE) -> Markup:
    """Where it is not `alone` in its page, it has a heading in place of the headline."""
    plots = {}
    if result.sweep:
        plots["Band sweep"] = embedded("audit_figures:sweep_plot", result.sweep)
    if result.search:
        plots["Deflation and inflation"] = embedded("audit_figures:search_plot", result.search)
    return render(
        "audit.html",
        result=result,
        alone=alone,
        title=title,
        words=words,
        shortcut_words=shortcuts,
        badges=_BADGES,
        adverse=ADVERSE,
        overview=embedded("audit_figures:findings_plots", result),
        plots=plots,
        player=player if audio else None,
    )


def verdict_list(result: Audit) -> Markup:
    """Each verdict with the interventions that got it, for the top of a page."""
    verdicts: dict[str, list[str]] = {}
    for shortcut in result.shortcuts:
        if shortcut.remedy:
            verdicts.setdefault(shortcut.verdict, []).append(shortcut.property)
    for finding in result.findings:
        name = shortcuts.marked(finding.intervention, finding.by_design)
        verdicts.setdefault(finding.verdict, []).append(name)
    return render(
        "audit_verdicts.html",
        verdicts=verdicts,
        badges=_BADGES,
        coverage=shortcuts.coverage(result.shortcuts),
    )


def show(result: Audit) -> None:
    terminal.show_layout(result.layout)
    terminal.say(headline(result), "bold")
    if result.shortcuts:
        terminal.say(shortcuts.coverage(result.shortcuts))
    terminal.say(f"Audited on {words.basis(result)}")
    if result.sham.flipped_without_votes:
        terminal.say(words.sham_sentence(result))
    for shortcut in result.shortcuts:
        if shortcut.remedy or shortcut.failures:
            terminal.say(f"\n{shortcut.property}: {shortcut.verdict}", "bold")
            remedy = [f"Remedy: {shortcut.remedy}"] if shortcut.remedy else []
            terminal.bullets([*shortcuts.evidence(shortcut), *remedy])
    if result.findings:
        terminal.say()
        _table(result)
    for finding in result.findings:
        swapped = finding.swap and finding.swap.confirmed
        if finding.verdict in ADVERSE or finding.failures or swapped:
            terminal.say(f"\n{finding.intervention}", "bold")
            remedy = [f"Remedy: {finding.remedy}"] if finding.remedy else []
            terminal.bullets(
                [words.sentence(finding, result), *words.evidence(finding, result), *remedy]
            )
    further = {"With the content destroyed": list(map(words.probe_sentence, result.probes))}
    for title, sentences in (further | words.deep_sentences(result)).items():
        if sentences:
            terminal.say(f"\n{title}", "bold")
            terminal.bullets(sentences)
    if notes := [*result.notes, *filter(None, [words.omissions(result)])]:
        terminal.say()
        terminal.bullets(notes)
    terminal.show_skipped(result.skipped)


def brief(result: Audit) -> list[Block]:
    return [*findings(result), skipped_files(result.skipped)]


def findings(result: Audit) -> list[Block]:
    """The verdicts, and what to do about them."""
    remedies = [f"{each.property}: {each.remedy}" for each in result.shortcuts if each.remedy]
    remedies += [
        f"{each.intervention}: {each.remedy}"
        for each in result.findings
        if each.remedy and each.verdict in ADVERSE
    ]
    return [
        Lead(headline(result)),
        f"Model: {result.model}. Audited on {words.basis(result)}",
        _findings_table(result),
        shortcuts.coverage(result.shortcuts),
        [*remedies, *result.notes],
        words.omissions(result),
    ]


def tables(result: Audit) -> list[Table]:
    rows = [
        [e.property, e.verdict, percent(e.followed), span(e.interval), e.recordings]
        for e in result.shortcuts
    ]
    header = ["property", "verdict", "followed", "95% CI", "recordings"]
    found = [_findings_table(result), Table("shortcuts", "Shortcut tests", header, rows)]
    changes = [
        [
            e.what,
            e.intervention,
            points(e.by.value),
            span(e.by.interval),
            "yes" if e.worse else "no",
        ]
        for e in (result.baseline.changes if result.baseline else ())
    ]
    header = ["measure", "intervention", "worse by", "95% CI", "significant"]
    found.append(Table("baseline", "Paired changes since the baseline", header, changes))
    return [table for table in found if table.rows]


def charts(result: Audit) -> list[Chart]:
    from earwitness.report import audit_figures as figures

    tested = [each for each in result.shortcuts if each.interval]
    return [
        *figures.findings_plots(result),
        *([figures.shortcuts_plot(tested)] if tested else ()),
        *([figures.sweep_plot(result.sweep)] if result.sweep else ()),
        *([figures.search_plot(result.search)] if result.search else ()),
    ]


def _findings_table(result: Audit) -> Table:
    columns: dict[str, Callable[[Finding], object]] = {"recordings": lambda each: each.recordings}
    if result.score:
        columns["before"] = lambda each: percent(each.before)
        columns["after"] = lambda each: percent(each.after)
        columns["drop"] = lambda each: points(each.drop)
        columns["95% CI"] = lambda each: span(each.interval)
    columns["flipped"] = lambda each: percent(each.flipped)
    columns["score shift"] = lambda each: Number(f"{each.score_shift:.2f}", each.score_shift)
    if result.metric == "balanced_accuracy" and result.few_groups:
        columns["worst group"] = lambda each: points(each.worst_group_drop)
    rows = [
        [each.intervention, each.verdict]
        + [Number("") if each.verdict == "not-applicable" else c(each) for c in columns.values()]
        for each in result.findings
    ]
    title = f"Robustness of {result.model}"
    return Table("findings", title, ["intervention", "verdict", *columns], rows)


def _table(result: Audit) -> None:
    table = _findings_table(result)
    terminal.table(table.headings, table.rows, right=table.numeric)
    terminal.say(f"\n{words.legend(result)}")
    if needs := [each for each in result.findings if each.recordings_needed]:
        sizes = ", ".join(f"{each.recordings_needed:,} for {each.intervention}" for each in needs)
        terminal.say(
            f"More recordings would decide the rest: about {sizes}. "
            f"The corpus offers {result.available:,}, and --limit sets how many are used."
        )
