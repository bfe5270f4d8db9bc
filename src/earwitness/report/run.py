"""The whole job on one page: the answer first, then the evidence."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from earwitness.report import audit, evaluate, inspect, shortcuts, terminal
from earwitness.report.audit_wording import omissions
from earwitness.report.blocks import Block, Lead, Table, skipped_files
from earwitness.report.page import render
from earwitness.workflows.run import OUTPUTS, Run

if TYPE_CHECKING:
    from earwitness.report.drawing import Chart

TITLE = "Is the classifier listening to the right thing?"


def section(result: Run, audio: bool) -> Markup:
    return render(
        "run.html",
        preface=result.preface,
        postscript=result.postscript,
        score=evaluate.summary(result.evaluate),
        audit_headline=audit.headline(result.audit),
        verdicts=audit.verdict_list(result.audit),
        inspect_headline=inspect.headline(result.inspect),
        evaluation=evaluate.details(result.evaluate, audio and result.audio),
        audit=audit.section(result.audit, audio, alone=False),
        inspection=inspect.section(result.inspect, audio),
    )


def brief(result: Run) -> list[Block]:
    return [
        *evaluate.findings(result.evaluate),
        *audit.findings(result.audit),
        Lead(inspect.headline(result.inspect)),
        list(result.inspect.notes),
        skipped_files(result.skipped),
    ]


def tables(result: Run) -> list[Table]:
    return (
        evaluate.tables(result.evaluate)
        + audit.tables(result.audit)
        + inspect.tables(result.inspect)
    )


def charts(result: Run) -> list[Chart]:
    return (
        evaluate.charts(result.evaluate)
        + audit.charts(result.audit)
        + inspect.charts(result.inspect)
    )


def show(result: Run) -> None:
    if result.preface:
        terminal.say(result.preface + "\n")
    evaluate.show_summary(result.evaluate)
    terminal.say("\n" + audit.headline(result.audit), "bold")
    if result.audit.shortcuts:
        terminal.say(shortcuts.coverage(result.audit.shortcuts))
    if remedy := next(
        filter(None, (each.remedy for each in result.audit.shortcuts if each.verdict == "relies")),
        None,
    ):
        terminal.say(remedy)
    if left_out := omissions(result.audit):
        terminal.say(left_out)
    terminal.say("\n" + inspect.headline(result.inspect))
    terminal.show_skipped(result.skipped)
    if result.postscript:
        terminal.say("\n" + result.postscript, "bold")
    if result.out:
        terminal.say("\nWrote " + ", ".join(str(result.out / name) for name in OUTPUTS))
