"""Predictions as a table, and on a page with their timelines."""

from typing import TYPE_CHECKING

from earwitness.corpus.addresses import fragment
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


def _name(each: FilePrediction) -> str:
    return each.path + fragment(each.start, each.end)


def _answer(answer: FilePrediction | ExcerptPrediction) -> tuple[str, ...]:
    """The prediction, its score, and the next best."""
    said, scores = answer.predicted, answer.scores
    if said is None:
        return f"{len(scores):,} numbers", "", ""
    if isinstance(said, float):
        return f"{said:.4g}", "", ", ".join(f"{k} {v:.4g}" for k, v in [*scores.items()][1:3])
    shares = all(0 <= score <= 1 for score in scores.values())  # other models may give logits
    shown = {k: percent(score, 0) if shares else f"{score:.3g}" for k, score in scores.items()}
    given = said if isinstance(said, tuple) else (said,)
    others = sorted(scores.keys() - set(given), key=lambda k: (-scores[k], k))
    runners = ", ".join(f"{label} {shown[label]}" for label in others[:2])
    return "; ".join(given) or "(no tag)", "; ".join(shown[each] for each in given), runners
