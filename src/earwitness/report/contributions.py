"""What each joined feature set contributed."""

from collections.abc import Sequence

from earwitness.evaluation.contributions import Contribution
from earwitness.report.blocks import Table
from earwitness.report.wording import percent, points, span

LEGEND = (
    "Weight: the set's share of the classifier's kernel. Gain: points over the other sets, on the "
    "same folds. If its interval includes 0, the set is not shown to help."
)


def table(sets: Sequence[Contribution]) -> Table:
    header = ("features", "weight", "score without it", "gain", "paired 95% CI")
    rows = [
        (
            *(each.features, percent(each.weight, 0), percent(each.score_without.value)),
            *(points(each.gain.value), span(each.gain.interval)),
        )
        for each in sets
    ]
    return Table("contributions", "What each feature set contributed", header, rows)
