"""An evaluation, in plain words first."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from earwitness.corpus.conventions import PREVIOUS_LABEL
from earwitness.evaluation.intervals import Estimate
from earwitness.evaluation.result import Evaluation
from earwitness.report import columns, contributions, task_figures, terminal
from earwitness.report.blocks import Block, Lead, Table, skipped_files
from earwitness.report.wording import METRICS, grouping, percent, points, span
from earwitness.runtime.wording import counted

if TYPE_CHECKING:
    from earwitness.report.drawing import Chart

TITLE = "Evaluation"

_UNMEASURED = {
    "mixed": "Some recordings have no named group, so their data leakage is unmeasured.",
    "inferred": "No groups are named, so data leakage is unmeasured.",
}
_NAME_GROUPS = (
    "If recordings share a source, such as a site or a session, the score may be far too high; "
    "inferred groups can also make it too low. Name the groups with --group-column."
)
_DIFFERENCE = (
    "Difference: points against the first row. If its interval includes 0, the two are not "
    "significantly different."
)


def headline(result: Evaluation) -> str:
    tested = {
        "grouped": f"unseen {result.group_name}s"
        if result.grouping == "artist"
        else "held-out recordings",
        "random": "a random split, which data leakage can inflate",
        "split": "the test set",
        "folds": "the dataset's own folds",
        "trained": counted(len(result.predictions), "recording"),
    }[result.partition]
    return (
        f"{task_figures.metric(result)} on {tested}. "
        f"Chance is {percent(result.chance, 0)}.{_failures(result)}"
    )


def _failures(result: Evaluation) -> str:
    if not result.failures:
        return ""
    first = result.failures[0]
    return (
        f" It failed on {len(result.failures):,} of the {len(result.predictions):,} recordings, "
        f"which count as wrong. The first is {first.path}: {first.reason}"
    )


def split_leakage(result: Evaluation) -> str | None:
    """What crosses a given split, and what that is worth."""
    if not (found := result.split_leakage):
        return None
    said = [
        f"Data leakage: {found.recordings:,} of the {len(result.predictions):,} tested recordings "
        f"share {result.group_name}s or audio with the training data, which may inflate this score."
    ]
    if found.score_without:
        said.append(f"Without them it is {_estimate(found.score_without)}.")
    if found.grouped and found.gain:
        said.append(
            f"With groups kept whole (--partition grouped), the tested recordings score "
            f"{_estimate(found.grouped)}, so the leakage adds {points(found.gain.value)} "
            f"points ({span(found.gain.interval)})."
        )
    elif not found.score_without:
        said.append("Too few groups are left to measure by how much.")
    return " ".join(said)


def _estimate(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({span(estimate.interval)})"


def warnings(result: Evaluation) -> list[str]:
    """What stands right under the headline."""
    said = filter(None, [split_leakage(result), _relabelled(result)])
    return [*said, *columns.alarms(result.columns, result.chance)]


def _relabelled(result: Evaluation) -> str | None:
    if count := sum(bool(item.columns.get(PREVIOUS_LABEL)) for item in result.scored.items):
        return (
            f"A model suggested the label of {counted(count, 'tested recording')}, which inflates "
            f"this score. Check each by ear, then clear its {PREVIOUS_LABEL}."
        )
    return None


def leak(result: Evaluation) -> str | None:
    """What a random partition would have claimed, or known groups do."""
    said = []
    if result.same_artist:
        known = percent(result.same_artist.value)
        said.append(f"On new recordings of groups seen in training, it scores {known}.")
    if result.random_partition:
        said.append(_random_partition(result, result.random_partition))
    if result.grouping in _UNMEASURED and result.partition != "trained":  # its notes say so
        said += [_UNMEASURED[result.grouping], _NAME_GROUPS]
    return " ".join(said) or None


def _random_partition(result: Evaluation, random: Estimate) -> str:
    claim = f"A random split, which ignores groups, gives {percent(random.value)}."
    # A split that leaks is no fair baseline, so the gap to it measures nothing.
    if result.grouping in _UNMEASURED or result.split_leakage:
        return claim
    # A split and its random twin test other recordings, so their scores cannot be paired.
    gap = result.leak or random.minus(Estimate(result.score, result.interval))
    size = f"{points(gap.value)} points ({span(gap.interval)})"
    if gap.interval[0] > 0:
        return f"{claim} The difference, {size}, is data leakage."
    return f"{claim} The difference is {size}, so data leakage is neither shown nor ruled out."


def basis(result: Evaluation) -> str:
    folds = f", in {result.folds} folds" if result.folds > 1 else ""
    return (
        f"Tested on {counted(len(result.predictions), 'recording')} in "
        f"{counted(result.groups, 'group')}{folds}; the largest group has "
        f"{result.largest_group:,}. {grouping(result.grouping, result.group_name)}"
    )


def comparison(result: Evaluation) -> Table:
    """The system or model, and the others against it."""
    trained = result.partition == "trained"
    name = result.system["features"] if result.system and not trained else result.model
    first = [name, percent(result.score), span(result.interval), points(None), span(None)]
    rows = [
        [
            *(each.features or each.model, percent(each.score), span(each.interval)),
            *(points(each.difference), span(each.difference_interval)),
        ]
        for each in result.comparison
    ]
    title = "Other models on the same recordings" if trained else "Other features on the same folds"
    header = ["model" if trained else "features", "score", "95% CI", "difference", "paired 95% CI"]
    return Table("comparison", title, header, rows and [first, *rows])


def _further(result: Evaluation) -> list[tuple[Table, str]]:
    """The tables that only some evaluations have, each with its legend."""
    both = [
        (contributions.table(result.contributions), contributions.LEGEND),
        (comparison(result), _DIFFERENCE),
    ]
    return [(table, legend) for table, legend in both if table.rows]


def summary(result: Evaluation) -> Markup:
    """The answer, for the top of a page."""
    from earwitness.report.page import render

    said = {"headline": headline(result), "warnings": warnings(result), "leak": leak(result)}
    return render("score.html", result=result, **said)


def details(result: Evaluation, audio: bool) -> Markup:
    from earwitness.report import error_lists
    from earwitness.report.page import render

    return render(
        "evaluate.html",
        result=result,
        basis=basis(result),
        others=task_figures.others(result),
        errors=error_lists.section(result, audio),
        further=_further(result),
    )


def section(result: Evaluation, audio: bool) -> Markup:
    return summary(result) + details(result, audio)


def brief(result: Evaluation) -> list[Block]:
    return [*findings(result), skipped_files(result.skipped)]


def findings(result: Evaluation) -> list[Block]:
    return [
        Lead(headline(result)),
        *warnings(result),
        f"Model: {result.model}. {task_figures.others(result)} {basis(result)}",
        leak(result),
        list(result.notes),
        comparison(result),
    ]


def tables(result: Evaluation) -> list[Table]:
    from earwitness.report import error_lists

    found = [comparison(result), task_figures.metrics(result), task_figures.by_label(result)]
    if result.confusion is not None:
        found.append(task_figures.confusion_table(result.labels, result.confusion))
    found += [columns.table(result.columns), contributions.table(result.contributions)]
    return [*(table for table in found if table.rows), error_lists.table(result)]


def charts(result: Evaluation) -> list[Chart]:
    from earwitness.report.drawing import interval_chart

    if result.task == "multiclass":
        counts = Counter((each.label, each.predicted) for each in result.predictions)
        own = task_figures.confusion_chart(result.labels, counts)
    else:
        draw = task_figures.tag_chart if result.task == "multilabel" else task_figures.scatter
        own = draw(result)
    if not result.comparison:
        return [own]
    systems: list[Any] = [result, *result.comparison]
    rows = [(each.model, each.score, each.interval) for each in systems]
    measure = f"{METRICS[result.metric].capitalize()} (%)"
    return [interval_chart("comparison", rows, measure, line=result.chance), own]


def show_summary(result: Evaluation) -> None:
    terminal.show_layout(result.layout)
    terminal.say(f"Model: {result.model}")
    terminal.say(headline(result), "bold")
    for warning in warnings(result):
        terminal.say(warning, "bold yellow")
    terminal.say(task_figures.others(result))
    terminal.say(" ".join(filter(None, (leak(result), basis(result)))))
    if lowest := columns.lowest(result.columns):
        terminal.say(lowest)
    terminal.bullets(result.notes, style="yellow")
    for table, legend in _further(result):
        terminal.say(f"\n{table.title}:")
        terminal.table(table.header, table.rows, right=table.numeric)
        terminal.say(legend)


def show(result: Evaluation) -> None:
    show_summary(result)
    if (table := task_figures.by_label(result)).rows:
        terminal.say()
        terminal.table(table.header, table.rows, right=table.numeric)
    terminal.show_skipped(result.skipped)
