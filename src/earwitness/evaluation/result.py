"""The result of an evaluation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.corpus.survey import Survey
from earwitness.evaluation.by_column import ColumnScores
from earwitness.evaluation.contributions import Contribution
from earwitness.evaluation.intervals import Estimate, Interval
from earwitness.evaluation.metrics import LabelScore, ScoredItems, calibration_error
from earwitness.learning.task import NO_ANSWER
from earwitness.models.predictor import Predictor
from earwitness.runtime.errors import Skipped
from earwitness.runtime.results import Result


@dataclass(frozen=True)
class Tested:
    path: str
    label: str
    predicted: str | None  # None where the model failed, which counts as wrong
    confidence: float  # the score of the predicted label
    fold: int
    group: int
    start: float | None = None  # of a segment, in seconds
    end: float | None = None


@dataclass(frozen=True)
class SplitLeakage:
    """What crosses a given split or given folds, and what that is worth."""

    recordings: int  # the tested ones whose group was trained on
    score_without: Estimate | None  # of the others, where they still hold every label
    grouped: Estimate | None = None  # the tested ones under new folds that keep groups whole
    gain: Estimate | None = None  # how far the given split's score of them lies above that


@dataclass(frozen=True)
class Compared:
    """Another feature set on the same folds. `difference` is its score less the first's."""

    features: str
    balanced_accuracy: float
    interval: Interval
    difference: float
    difference_interval: Interval


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Result):
    kind = "evaluate"

    layout: tuple[str, ...]  # what was taken as label, group and split
    task: str
    metric: str
    balanced_accuracy: float
    interval: Interval
    accuracy: float
    chance: float
    calibration_error: float
    model: str
    # "grouped" or "random" for new folds; "split" or "folds" for given ones; or "trained" for a
    # model that came trained.
    partition: str
    folds: int
    grouping: str  # as in `Survey`
    group_name: str  # likewise
    groups: int
    largest_group: int  # its number of recordings
    random_partition: Estimate | None = None
    leak: Estimate | None = None  # its lead on the same recordings, where groups are named
    same_artist: Estimate | None = None  # a trained model, on new recordings of known groups
    split_leakage: SplitLeakage | None = None
    columns: tuple[ColumnScores, ...] = ()
    comparison: tuple[Compared, ...] = ()
    contributions: tuple[Contribution, ...] = ()  # of joined feature sets
    labels: tuple[LabelScore, ...]
    confusion: np.ndarray  # a row for each true label, in the order of `labels`
    system: dict[str, Any] | None
    seed: int
    notes: tuple[str, ...]
    predictions: tuple[Tested, ...]
    failures: tuple[Skipped, ...] = ()  # recordings that a trained model gave no answer for
    skipped: tuple[Skipped, ...]

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Evaluation: {self.balanced_accuracy:.1%} ({low:.1%} to {high:.1%}), {self.model}>"

    @classmethod
    def of(
        cls, scored: ScoredItems, folds: np.ndarray, survey: Survey, model: Predictor, **rest: Any
    ) -> Evaluation:
        """Every figure, and `rest`, the fields that the scores do not tell."""
        headline, confidence = scored.score(), scored.confidence()
        answered, sizes = scored.answers != NO_ANSWER, np.unique_counts(scored.groups).counts
        labels, confusion = scored.by_label()
        rows = zip(scored.items, scored.answers, confidence.tolist(), folds.tolist(), strict=True)
        return cls(
            task=scored.task.name,
            metric=scored.task.metric,
            balanced_accuracy=headline.value,
            interval=headline.interval,
            accuracy=float(scored.credit.mean()),
            chance=scored.chance,
            calibration_error=calibration_error(confidence[answered], scored.credit[answered]),
            model=model.name,
            folds=int(folds.max()) + 1,
            grouping=survey.grouping,
            group_name=survey.group_name,
            groups=len(sizes),
            largest_group=int(sizes.max()),
            labels=labels,
            confusion=confusion,
            system=model.system.settings() if model.system else None,
            predictions=tuple(
                Tested(
                    item.path,
                    item.label or "",
                    answer,
                    sure,
                    fold,
                    item.group,
                    item.start,
                    item.end,
                )
                for item, answer, sure, fold in rows
            ),
            **rest,
        )
