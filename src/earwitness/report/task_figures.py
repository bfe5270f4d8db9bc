"""What an evaluation shows that depends on its task."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from earwitness.evaluation.figures import TagScore
from earwitness.evaluation.metrics import LabelScore
from earwitness.evaluation.result import Evaluation
from earwitness.report.blocks import Table
from earwitness.report.wording import METRICS, decimal, percent, points, span

if TYPE_CHECKING:
    from earwitness.report.drawing import Chart

MOST_NAMED = 40  # labels in a figure or along a matrix

_MOST_POINTS = 3000
_MOST_PIXELS = 500  # along a matrix


def metric(result: Evaluation) -> str:
    """The headline's figure."""
    interval = f"95% confidence interval {span(result.interval)}"
    if result.task == "regression":
        variance = f"{percent(result.score)} of the variance ({interval})"
        return f"The model has an R² of {decimal(result.score)}, or {variance}"
    if result.task == "multilabel":
        return f"The tagger has a mean average precision of {percent(result.score)} ({interval})"
    return f"The classifier has a balanced accuracy of {percent(result.score)} ({interval})"


def others(result: Evaluation) -> str:
    """The figures beside the metric."""
    if result.task == "regression":
        mae, ccc = result.intervals["mae"], result.intervals["ccc"]
        return (
            f"Mean absolute error: {result.mae:.3g} ({mae[0]:.3g} to {mae[1]:.3g}). "
            f"Concordance (CCC): {result.ccc:.3f} ({ccc[0]:.3f} to {ccc[1]:.3f})."
        )
    if result.task == "multilabel":
        first = f"Mean ROC AUC: {percent(result.roc_auc)} ({span(result.intervals['roc_auc'])})."
    else:
        first = f"Accuracy: {percent(result.accuracy)}."
    error = points(result.calibration_error)
    return first if error == points(None) else f"{first} Calibration error: {error} points."


def metrics(result: Evaluation) -> Table:
    """The score, the figures beside it, and the scores that data leakage gives or takes."""
    found, name = result.split_leakage, METRICS[result.metric]
    shown: Any = decimal if result.task == "regression" else percent
    limits: Any = (lambda ends: span(ends, decimal)) if result.task == "regression" else span
    rows = [[name, shown(result.score), limits(result.interval)]]
    beside = {
        "with a random split": result.random_partition,
        "on groups seen in training": result.same_artist,
        "without the leaked recordings": found and found.score_without,
        "with groups kept whole": found and found.grouped,
    }
    rows += [
        [f"{name} {how}", shown(e.value), limits(e.interval)] for how, e in beside.items() if e
    ]
    names = {
        "accuracy": "accuracy",
        "roc_auc": "mean ROC AUC",
        "mae": "mean absolute error",
        "ccc": "concordance (CCC)",
        "calibration_error": "calibration error",
        "chance": "chance",
    }
    for key, title in names.items():
        if (value := getattr(result, key)) is not None and not math.isnan(value):
            rows.append([title, shown(value), limits(result.intervals.get(key))])
    return Table("metrics", f"Metrics of {result.model}", ["metric", "value", "95% CI"], rows)


def by_label(result: Evaluation) -> Table:
    header, rows = ["label", "recordings"], []
    if result.task == "multilabel":
        header = ["tag", "count", "AP", "AP 95% CI", "AUC", "AUC 95% CI"]
    for each in result.labels:
        row: list[object] = [each.label, each.recordings]
        if isinstance(each, TagScore):
            row += [percent(each.average_precision), span(each.interval)]
            row += [percent(each.roc_auc), span(each.roc_auc_interval)]
        rows.append([*row, *map(percent, (each.precision, each.recall, each.f_score))])
    return Table("labels", "Scores by label", [*header, "precision", "recall", "F-score"], rows)


def worst_first(result: Evaluation) -> list[Any]:
    """The labels by recall, or the tags by average precision. Those with no figure come last."""
    key = "recall" if result.task == "multiclass" else "average_precision"
    order = np.argsort([getattr(each, key) for each in result.labels], kind="stable")
    return [result.labels[at] for at in order]


def confusion_table(labels: Sequence[Any], counts: np.ndarray) -> Table:
    names = [each.label for each in labels]
    rows = [[label, *row] for label, row in zip(names, counts.tolist(), strict=True)]
    title = "Confusion matrix: a row for each true label, and a column for each predicted one"
    header, small = ["True label", *names], len(names) <= MOST_NAMED
    return Table("confusion", title, header, rows, for_print=small, users_header=True)


def confusion_chart(
    labels: Sequence[LabelScore | TagScore],
    counts: Mapping[tuple[str, str | None], int],
    name: str = "confusion",
) -> Chart:
    """`counts` are by true and predicted label. Very many labels share the pixels."""
    from earwitness.report.drawing import INK, Chart, canvas, caption, room_for

    size, named = min(len(labels), _MOST_PIXELS), len(labels) <= MOST_NAMED
    places = {each.label: at * size // len(labels) for at, each in enumerate(labels)}
    grid, totals = np.zeros((size, size)), np.zeros((size, 1))
    for (true, said), count in counts.items():
        totals[places[true]] += count
        if said is not None:
            grid[places[true], places[said]] += count
    shares = 100 * grid / np.maximum(totals, 1)
    names = [caption(each.label, 60) for each in labels] if named else []
    cell = float(np.clip(0.4 * size, 2.2, 9)) / size  # inches
    side = cell * size + room_for(names) if named else 4
    with canvas(side + 1.5, side + 0.6) as figure:
        axes = figure.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
        bar = axes.inset_axes((1.03, 0, 0.04, 1))
        figure.colorbar(image, cax=bar, label="Share of the true label (%)")
        axes.set(xlabel="Predicted label", ylabel="True label")
        axes.spines[:].set_visible(True)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(grid) if named else ():
            shown = f"{grid[row, column]:.0f}"
            axes.text(
                column,
                row,
                shown,
                color="white" if shares[row, column] > 60 else INK,
                size=min(9, 100 * cell / (len(shown) + 0.4)),
                ha="center",
                va="center",
            )
        if not named:
            axes.set_title(f"{len(labels):,} labels, in alphabetical order")
        return Chart(name, "The confusion matrix", figure)


def tag_chart(result: Evaluation) -> Chart:
    from earwitness.report.drawing import interval_chart

    tags = [each for each in worst_first(result) if not math.isnan(each.average_precision)]
    rows = [(each.label, each.average_precision, each.interval) for each in tags[:MOST_NAMED]]
    some = f", the worst {len(rows)} of {len(tags):,} tags" * (len(tags) > len(rows))
    return interval_chart("labels", rows[::-1], f"Average precision (%){some}")


def scatter(result: Evaluation) -> Chart:
    from earwitness.report.drawing import BLUE, GREY, Chart, canvas

    pairs = np.hstack([result.scored.targets, result.scored.answers])
    shown = np.random.default_rng(0).permutation(pairs)[:_MOST_POINTS]
    with canvas(4.2, 4.2) as figure:
        axes = figure.subplots()
        axes.axline((pairs[0, 0], pairs[0, 0]), slope=1, color=GREY, linewidth=1, linestyle=":")
        alpha = float(np.clip(200 / len(shown), 0.2, 0.7))
        axes.plot(*shown.T, ".", color=BLUE, alpha=alpha, markeredgewidth=0, rasterized=True)
        limits = np.nanmin(pairs), np.nanmax(pairs)
        limits += 0.04 * np.ptp(limits) * np.array([-1, 1])
        axes.set(xlabel="True value", ylabel="Prediction", xlim=limits, ylim=limits, aspect=1)
        return Chart("scatter", "Each recording's prediction against its true value", figure)
