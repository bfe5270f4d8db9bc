"""Scores by the values of a table's columns, in words."""

from collections.abc import Iterator, Sequence

from earwitness.evaluation.by_column import ColumnScores, Subset
from earwitness.report.blocks import Table
from earwitness.report.wording import percent, points, span, with_interval
from earwitness.runtime.wording import counted, some

_STRONG = 0.1  # how far over chance a column must predict the label to be a worry by itself


def alarms(columns: Sequence[ColumnScores], chance: float) -> Iterator[str]:
    for each in columns:
        if each.worst and (worst := each.values[each.worst]).significant:
            yield f"The score is worst where {each.column} is {each.worst}: {_against(worst)}."
        if not (predicts := each.predicts_label):
            continue
        alone = (
            f"Possible confound: the column {each.column} predicts the label by itself "
            f"({percent(predicts.value, 0)})."
        )
        odd, strong = each.disagreeing, predicts.value > chance + _STRONG
        if odd and odd.significant:
            yield f"{alone} Where the two disagree, the score falls to {_against(odd)}."
        elif odd and strong:
            unsure = "The drop is not significant" if odd.gap else "Those are too few to compare"
            yield f"{alone} Where the two disagree, the score is {_against(odd)}. {unsure}."
        elif strong:
            yield (
                f"{alone} The two disagree in no tested recording, so this score cannot tell "
                "which of them the classifier has learned."
            )


def lowest(columns: Sequence[ColumnScores]) -> str | None:
    """The worst value of the columns in which none is significantly worse."""
    quiet = [each for each in columns if not any(v.significant for v in each.values.values())]
    worst = [(each, each.values[each.worst]) for each in quiet if each.worst]
    if not worst:
        return None
    column, subset = min(worst, key=lambda pair: pair[1].gap.value if pair[1].gap else 0)
    return (
        f"No value of {some((each.column for each, _ in worst), 5)} scores significantly worse. "
        f"The worst is where {column.column} is {column.worst}: {_against(subset)}."
    )


def table(columns: Sequence[ColumnScores]) -> Table:
    rows = [
        [column.column, value, each.recordings, with_interval(each.score), with_interval(each.gap)]
        for column in columns
        for value, each in column.values.items()
    ]
    return Table(
        "columns", "Scores by column", ["column", "value", "recordings", "score", "gap"], rows
    )


def _against(subset: Subset) -> str:
    text = (
        f"{percent(subset.score.value)} ({span(subset.score.interval)}) on "
        f"{counted(subset.recordings, 'recording')}"
    )
    if not subset.gap:
        return text
    gap = f"{points(subset.gap.value)} points ({span(subset.gap.interval)})"
    return f"{text}, a gap of {gap} to other recordings of the same labels"
