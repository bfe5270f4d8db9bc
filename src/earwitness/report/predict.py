"""Predictions as a table, and on a page with their timelines."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from earwitness.corpus.addresses import fragment
from earwitness.corpus.cells import csv_text
from earwitness.report import terminal
from earwitness.report.wording import clock, percent
from earwitness.workflows.predict import ExcerptPrediction, FilePrediction, Predictions

if TYPE_CHECKING:
    from markupsafe import Markup

TITLE = "Predictions"


def section(result: Predictions, audio: bool) -> Markup:
    from earwitness.report.page import render
    from earwitness.report.timeline import embed_timelines

    rows = [(_name(each), *_answer(each)) for each in result.predictions]
    return render("predict.html", result=result, rows=rows, timelines=embed_timelines(result))


def show(result: Predictions) -> None:
    if result.predictions:
        rows = [(_name(each), *_answer(each)) for each in result.predictions]
        terminal.table(("recording", "label", "score", "next"), rows, right=(2,))
    for each in result.predictions:
        if each.timeline:
            terminal.say(f"\n{_name(each)}", "bold")
            rows = [
                (clock(m.start_seconds), clock(m.end_seconds), *_answer(m)) for m in each.timeline
            ]
            terminal.table(("from", "to", "label", "score", "next"), rows, right=(0, 1, 3))
    warnings = [f"{_name(each)}: {text}" for each in result.predictions for text in each.warnings]
    terminal.bullets(warnings, style="yellow")
    terminal.show_skipped(result.skipped)


def table(result: Predictions) -> str:
    """A row for each recording, or for each excerpt of a timeline, with every label's score."""
    labels = sorted({label for each in result.predictions for label in each.scores})
    timed = any(each.timeline for each in result.predictions)
    cut = any(fragment(each.start, each.end) for each in result.predictions)
    rows: list[list[object]] = []
    for each in result.predictions:
        answers: Sequence[FilePrediction | ExcerptPrediction] = each.timeline or [each]
        where = [each.path, each.start, each.end] if cut else [each.path]
        for said in answers:
            times = (
                [said.start_seconds, said.end_seconds]
                if isinstance(said, ExcerptPrediction)
                else []
            )
            rows.append([*where, *times, said.predicted, *map(said.scores.get, labels)])
    front = [
        "path",
        *["start", "end"] * cut,
        *["start_seconds", "end_seconds"] * timed,
        "predicted",
    ]
    return csv_text([[*front, *(f"score {label}" for label in labels)], *rows])


def _name(each: FilePrediction) -> str:
    return each.path + fragment(each.start, each.end)


def _answer(answer: FilePrediction | ExcerptPrediction) -> tuple[str, ...]:
    scores = answer.scores
    shares = all(0 <= score <= 1 for score in scores.values())  # other models may give logits
    shown = {k: percent(score, 0) if shares else f"{score:.3g}" for k, score in scores.items()}
    others = sorted(scores.keys() - {answer.predicted}, key=lambda k: (-scores[k], k))
    runners = ", ".join(f"{label} {shown[label]}" for label in others[:2])
    return answer.predicted, shown[answer.predicted], runners
