"""The result of an evaluation."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earwitness.corpus.survey import Survey
from earwitness.evaluation.by_column import ColumnScores
from earwitness.evaluation.contributions import Contribution
from earwitness.evaluation.figures import TagScore, task_figures
from earwitness.evaluation.intervals import Estimate, Interval
from earwitness.evaluation.metrics import LabelScore, ScoredItems
from earwitness.models.predictor import Predictor
from earwitness.runtime.errors import Skipped
from earwitness.runtime.results import HIDDEN, Result

_MOST_SCORES = 2_000_000


@dataclass(frozen=True)
class Tested:
    path: str
    label: Any  # or tags, or a number
    predicted: Any  # likewise, or None where the model failed, which counts as wrong
    confidence: float | None  # the score of the predicted label
    fold: int
    group: int
    start: float | None = None  # of a segment, in seconds
    end: float | None = None
    scores: dict[str, float] | None = None  # of tags, unless there are millions; see `to_table`


@dataclass(frozen=True)
class SplitLeakage:
    """What crosses a given split or given folds, and what that is worth."""

    recordings: int  # the tested ones whose group was trained on
    score_without: Estimate | None  # of the others, where they still hold every label
    grouped: Estimate | None = None  # the tested ones under new folds that keep groups whole
    gain: Estimate | None = None  # how far the given split's score of them lies above that


def without_leaked(scored: ScoredItems, leaked: np.ndarray) -> SplitLeakage | None:
    """`leaked` holds a truth value for each scored item."""
    if not leaked.any():
        return None
    comparable = set(scored.strata[~leaked]) == set(scored.strata)
    rest = scored[np.flatnonzero(~leaked)].score() if comparable else None
    return SplitLeakage(int(leaked.sum()), rest)


@dataclass(frozen=True)
class Compared:
    """Another model or feature set. `difference` is its score less the first's, paired."""

    model: str
    features: str | None
    score: float
    balanced_accuracy: float | None
    interval: Interval
    difference: float
    difference_interval: Interval
    scored: ScoredItems = field(metadata=HIDDEN, repr=False, compare=False)

    @classmethod
    def of(
        cls, model: str, scored: ScoredItems, first: ScoredItems, features: str | None = None
    ) -> Compared:
        own, gap = scored.score(), scored.minus(first)
        accuracy = own.value if scored.task.name == "multiclass" else None
        return cls(
            model, features, own.value, accuracy, own.interval, gap.value, gap.interval, scored
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Result):
    kind = "evaluate"

    layout: tuple[str, ...]  # what was taken as label, group and split
    task: str
    metric: str  # the name of the field that `score` repeats
    score: float
    interval: Interval
    chance: float
    # Those of other tasks are None.
    balanced_accuracy: float | None = None
    accuracy: float | None = None
    map: float | None = None  # mean average precision
    roc_auc: float | None = None
    r2: float | None = None
    mae: float | None = None  # mean absolute error
    ccc: float | None = None  # concordance correlation coefficient
    intervals: dict[str, Interval] = field(default_factory=dict)  # of roc_auc, mae and ccc
    calibration_error: float | None = None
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
    labels: tuple[LabelScore | TagScore, ...] = ()
    # A row for each true label, in the order of `labels`. Past 1,000 labels, count `predictions`.
    confusion: np.ndarray | None = None
    system: dict[str, Any] | None
    seed: int
    notes: tuple[str, ...]
    predictions: tuple[Tested, ...]
    failures: tuple[Skipped, ...] = ()  # recordings that a trained model gave no answer for
    skipped: tuple[Skipped, ...]
    scored: ScoredItems = field(metadata=HIDDEN, compare=False)

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Evaluation: {self.score:.1%} ({low:.1%} to {high:.1%}), {self.model}>"

    @classmethod
    def of(
        cls, scored: ScoredItems, folds: np.ndarray, survey: Survey, model: Predictor, **rest: Any
    ) -> Evaluation:
        """Every figure, and `rest`, the fields that the scores do not tell."""
        task, headline, count = scored.task, scored.score(), len(scored.items)
        sizes = np.unique_counts(scored.groups).counts
        sure = scored.confidence().tolist() if task.name == "multiclass" else [None] * count
        listed = task.name == "multilabel" and scored.scores.values.size <= _MOST_SCORES
        rows = zip(scored.items, scored.predicted, sure, folds.tolist(), strict=True)
        rest |= task_figures(scored) | {task.metric: headline.value}
        return cls(
            task=task.name,
            metric=task.metric,
            score=headline.value,
            interval=headline.interval,
            chance=scored.chance,
            scored=scored,
            model=model.name,
            folds=int(folds.max()) + 1,
            grouping=survey.grouping,
            group_name=survey.group_name,
            groups=len(sizes),
            largest_group=int(sizes.max()),
            system=model.system.settings() if model.system else None,
            predictions=tuple(
                Tested(
                    item.path,
                    item.target,
                    said,
                    confidence,
                    fold,
                    item.group,
                    item.start,
                    item.end,
                    scored.scores.row(at) if listed else None,
                )
                for at, (item, said, confidence, fold) in enumerate(rows)
            ),
            **rest,
        )
