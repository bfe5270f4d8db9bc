"""The figures that each task has beside its metric."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.evaluation.intervals import Estimate, Interval
from earwitness.evaluation.metrics import ScoredItems, calibration_error
from earwitness.learning.ranking import Ranking, average_precision, macro_credit, roc_auc
from earwitness.learning.regression import guessed


@dataclass(frozen=True)
class TagScore:
    """The figures are NaN for a tag that every tested recording has, or none."""

    label: str
    recordings: int
    average_precision: float
    interval: Interval
    roc_auc: float
    roc_auc_interval: Interval
    precision: float  # at the model's threshold
    recall: float
    f_score: float


def task_figures(scored: ScoredItems) -> dict[str, Any]:
    """By their names in `Evaluation`."""
    of = {"multiclass": _of_labels, "multilabel": _of_tags, "regression": _of_numbers}
    return of[scored.task.name](scored)


def _of_labels(scored: ScoredItems) -> dict[str, Any]:
    answered, (labels, confusion) = scored.scores.answered, scored.by_label()
    error = calibration_error(scored.confidence()[answered], scored.credit[answered])
    accuracy = float(scored.credit.mean())
    return {
        "accuracy": accuracy,
        "calibration_error": error,
        "labels": labels,
        "confusion": confusion,
    }


def _of_tags(scored: ScoredItems) -> dict[str, Any]:
    truth, scores, given = scored.targets, scored.answers, scored.task.targets(scored.predicted)
    hits, sizes, guesses = (each.sum(axis=0) for each in (truth & given, truth, given))
    with np.errstate(invalid="ignore"):
        shares = np.transpose([hits / guesses, hits / sizes, 2 * hits / (sizes + guesses)])

    def mean(ranking: Ranking, tags: slice) -> tuple[float, Interval]:
        found = scored.mean(macro_credit(ranking, truth[:, tags], scores[:, tags], scored.groups))
        # A tag of one group says nothing of how it would fare in others.
        lone = truth[:, tags].shape[1] == 1 and len(set(scored.groups[truth[:, tags][:, 0]])) == 1
        return found.value, (0, 1) if lone else found.interval

    tags = tuple(
        TagScore(
            tag,
            int(sizes[at]),
            *mean(average_precision, slice(at, at + 1)),
            *mean(roc_auc, slice(at, at + 1)),
            *shares[at].tolist(),
        )
        for at, tag in enumerate(scored.task.labels)
    )
    area, interval = mean(roc_auc, slice(None))
    errors, rows = [], scored.scores.answered
    for own, sure in zip(truth[rows].T, np.nan_to_num(scores[rows], neginf=0).T, strict=True):
        errors.append(
            calibration_error(sure, own) if 0 <= sure.min() <= sure.max() <= 1 else np.nan
        )
    return {
        "roc_auc": area,
        "intervals": {"roc_auc": interval},
        "calibration_error": float(np.mean(errors)),
        "labels": tags,
    }


def _of_numbers(scored: ScoredItems) -> dict[str, Any]:
    truth, said = scored.targets[:, 0], guessed(scored.targets, scored.answers)[:, 0]
    unit = truth.std()  # the interval takes values to be of the order of 1
    mae = scored.mean(np.abs(said - truth) / unit, bounds=(0, math.inf))
    low, high = mae.interval
    found = {
        "mae": Estimate(mae.value * unit, (low * unit, high * unit)),
        "ccc": scored.mean(_concordance(truth, said), bounds=(-1, 1)),
    }
    intervals = {name: each.interval for name, each in found.items()}
    return {name: float(each.value) for name, each in found.items()} | {"intervals": intervals}


def _concordance(truth: np.ndarray, said: np.ndarray) -> np.ndarray:
    """Lin's (1989) coefficient, plus each item's influence on it."""
    x, y, bias = truth - truth.mean(), said - said.mean(), truth.mean() - said.mean()
    shared, total = 2 * x * y, x**2 + y**2 + bias * (bias + 2 * (x - y))
    value = shared.mean() / total.mean()
    return value + (shared - value * total) / total.mean()
