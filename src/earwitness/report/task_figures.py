"""What an evaluation shows that depends on its task."""

import numpy as np
from markupsafe import Markup

from earwitness.evaluation.figures import TagScore
from earwitness.evaluation.result import Evaluation
from earwitness.report.wording import percent, points, span

_MOST_POINTS = 3000


def metric(result: Evaluation) -> str:
    """The headline's figure."""
    interval = f"95% interval {span(result.interval)}"
    if result.task == "regression":
        variance = f"{percent(result.score)} of the variance ({interval})"
        return f"The model has an R² of {result.score:.3f}, or {variance}".replace(" -", " −")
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
        first = f"Plain accuracy: {percent(result.accuracy)}."
    error = points(result.calibration_error)
    return first if error == points(None) else f"{first} Calibration error: {error} points."


def by_label(result: Evaluation) -> tuple[list[str], list[list[object]]]:
    """The header and the rows of each label's or tag's figures."""
    header, rows = ["label", "recordings"], []
    if result.task == "multilabel":
        header = ["tag", "count", "AP", "interval", "AUC", "interval"]
    for each in result.labels:
        row: list[object] = [each.label, each.recordings]
        if isinstance(each, TagScore):
            row += [percent(each.average_precision), span(each.interval)]
            row += [percent(each.roc_auc), span(each.roc_auc_interval)]
        rows.append([*row, *map(percent, (each.precision, each.recall, each.f_score))])
    return [*header, "precision", "recall", "F-score"], rows


def scatter(result: Evaluation) -> Markup:
    from earwitness.report.drawing import BLUE, GREY, canvas, embed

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
        return embed(figure, "Each recording's prediction against its true value")
