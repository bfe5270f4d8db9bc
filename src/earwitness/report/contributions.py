"""What each joined feature set contributed, as one table for the terminal and the page."""

from collections.abc import Sequence

from markupsafe import Markup

from earwitness.evaluation.contributions import Contribution
from earwitness.report import terminal
from earwitness.report.wording import percent, points, span

_TITLE = "What each feature set contributed"
_HEADERS = ("features", "weight", "score without it", "gain", "paired interval")
_LEGEND = (
    "A weight is the set's share of the classifier's kernel. A gain is in points, over the other "
    "sets trained on the same folds. Where its interval holds 0, this corpus cannot show that "
    "the set is needed."
)


def _rows(sets: Sequence[Contribution]) -> list[tuple[str, ...]]:
    return [
        (
            *(each.features, percent(each.weight, 0), percent(each.score_without.value)),
            *(points(each.gain.value), span(each.gain.interval)),
        )
        for each in sets
    ]


def show(sets: Sequence[Contribution]) -> None:
    if sets:
        terminal.say(f"\n{_TITLE}:")
        terminal.table(_HEADERS, _rows(sets), right=(1, 2, 3, 4))
        terminal.say(_LEGEND)


def section(sets: Sequence[Contribution]) -> Markup:
    from earwitness.report.page import render

    parts = {"title": _TITLE, "headers": _HEADERS, "rows": _rows(sets), "legend": _LEGEND}
    return render("contributions.html", **parts) if sets else Markup()
