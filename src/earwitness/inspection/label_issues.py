"""Label issues: duplicates that disagree, and confident out-of-fold disagreements."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.groups import members
from earwitness.corpus.split import split_into_folds
from earwitness.corpus.survey import Survey
from earwitness.evaluation.cross_validation import OutOfFold, out_of_fold
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.folds import make_folds
from earwitness.learning.scores import Scores
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.system import System
from earwitness.runtime.errors import EarwitnessError

_CONFIDENT, _ODDS = 0.6, 4  # the other label's probability, and its ratio to the given label's
_SURE_OF_TAG = 0.95
_FAR = 7  # times the median error, which a normal error passes twice in a million
_SAME_NUMBER = 0.25  # of their standard deviation
_PART_SIZE, _PART_SIZE_A_LABEL = 1200, 60
_FEW_RECORDINGS = 300  # among more, a single label has little sway
_CHECKING = "Checking the labels"

type Doubt = tuple[int, Any, float | None]  # a row, what is suggested for it, and how surely


@dataclass(frozen=True)
class LabelIssue:
    path: str  # an `address`, as are all paths in an inspection but those of its `recordings`
    label: Any  # or tags, or a number
    suggested: Any
    reason: str  # "duplicate" or "classifier"
    confidence: float | None  # the held-out score of the suggested label
    duplicate: str | None = None  # the path of a duplicate that has the suggested label


def out_of_fold_in_parts(
    survey: Survey, features: CorpusFeatures, *, folds: int, seed: int
) -> list[OutOfFold]:
    """Cross-validate a large corpus in separate parts, so that the time grows linearly."""
    usable = features.usable
    count = math.ceil(len(usable) / max(_PART_SIZE, _PART_SIZE_A_LABEL * len(features.labels)))
    strata, groups = survey.strata[usable], survey.groups[usable]
    # Each part needs two labels with groups for its folds.
    spread = sorted(len(np.unique(groups[rows])) for rows in members(strata))
    count = max(1, min(count, min(spread[-2:]) // folds))
    parts = members(make_folds(strata, groups, count, seed))
    splits = [split_into_folds(survey, usable[part], folds=folds, seed=seed) for part in parts]
    held = (out_of_fold(features, split, description=_CHECKING) for split in splits)
    return [without_doubted(features, each) for each in held]


def with_probabilities(
    survey: Survey, features: CorpusFeatures, held: OutOfFold, *, seed: int
) -> OutOfFold:
    """The same folds, scored by the default system where their classifier gives only votes.

    Votes cannot tell a wrong label from a hard recording: on pooled features they are all 0 or 1.
    """
    if features.system.classifier != "ridge":
        features = extract_corpus(System.named(seed=seed), survey.items)
        held = out_of_fold(features, held.split.only(features.usable), description=_CHECKING)
    return without_doubted(features, held)


def without_doubted(features: CorpusFeatures, held: OutOfFold) -> OutOfFold:
    """The same folds, trained without what they doubt. One wrong label casts doubt on its like."""
    split, doubts = held.split, _DOUBTS[features.task.name](held.scored)
    doubted = split.test[[at for at, _, _ in doubts]]
    if not len(doubted) or split.has_sides or len(split.test) > _FEW_RECORDINGS:
        return held
    folds = range(len(held.models))
    withheld = {fold: np.union1d(split.withheld.get(fold, doubted), doubted) for fold in folds}
    try:
        return out_of_fold(features, replace(split, withheld=withheld), description=_CHECKING)
    except EarwitnessError:  # a label is lost
        return held


def find_label_issues(survey: Survey, held: Sequence[OutOfFold]) -> tuple[LabelIssue, ...]:
    """Duplicates first, since one of their labels must be wrong; then by confidence."""
    issues, rows = {}, dict[int, tuple[Scores, int]]()
    for part in held:
        rows |= {
            index: (part.scored.scores, at) for at, index in enumerate(part.split.test.tolist())
        }
        for at, suggested, confidence in _DOUBTS[survey.task.name](part.scored):
            own = part.scored.items[at]
            issue = LabelIssue(address(own), own.target, suggested, "classifier", confidence)
            issues[int(part.split.test[at])] = issue
    for index, other in _conflicts(survey):
        own, copy = survey.items[index], survey.items[other]
        sure = rows[index][0].row(rows[index][1]).get(copy.target) if index in rows else None
        issues[index] = LabelIssue(
            address(own), own.target, copy.target, "duplicate", sure, address(copy)
        )
    return tuple(
        sorted(issues.values(), key=lambda each: (not each.duplicate, -(each.confidence or 0)))
    )


def accepted(issues: Sequence[LabelIssue]) -> dict[str, Any]:
    """The suggestions that a corrected table takes, by address.

    Duplicates each suggest the other's label, and must not just exchange them. So one changes only
    where the classifier favours the new label, and its duplicate keeps that label.
    """
    taken = {}
    for each in sorted(issues, key=lambda issue: -(issue.confidence or 0)):
        if not each.duplicate or ((each.confidence or 0) > 0.5 and each.duplicate not in taken):
            taken[each.path] = each.suggested
    return taken


def _labels(scored: ScoredItems) -> Iterator[Doubt]:
    columns = {label: column for column, label in enumerate(scored.scores.labels)}
    rows = zip(scored.scores.values, scored.targets, scored.answers, strict=True)
    for at, (row, given, best) in enumerate(rows):
        sure = float(row[columns[best]])
        if sure >= np.fmax(_CONFIDENT, _ODDS * row[columns[given]]):  # NaN if it was not learned
            yield at, best, sure


def _tags(scored: ScoredItems) -> Iterator[Doubt]:
    """A faint tag scores low on its own recordings too, so only a clear one is doubted there."""
    truth, scores, tags = scored.targets, scored.answers, np.array(scored.task.labels)
    clear = (truth * scores).sum(axis=0) > _CONFIDENT * truth.sum(axis=0)
    against = np.where(truth, clear * (1 - scores), scores)
    for at in np.flatnonzero((against >= _SURE_OF_TAG).any(axis=1)).tolist():
        mended = set(scored.items[at].target) ^ set(tags[against[at] >= _SURE_OF_TAG].tolist())
        yield at, tuple(sorted(mended)), float(against[at].max())


def _numbers(scored: ScoredItems) -> Iterator[Doubt]:
    errors = np.abs(scored.answers - scored.targets)[:, 0]
    for at in np.argsort(-errors)[: np.count_nonzero(errors > _FAR * np.median(errors))].tolist():
        yield at, float(scored.answers[at, 0]), None


_DOUBTS = {"multiclass": _labels, "multilabel": _tags, "regression": _numbers}


def _conflicts(survey: Survey) -> Iterator[tuple[int, int]]:
    """Each recording that has a duplicate under another label, with one such duplicate."""
    if not survey.task.labels:
        return
    targets = survey.targets.reshape(len(survey.items), -1)
    for same in survey.duplicates:
        examples = list({survey.items[index].target: index for index in same}.values())
        for index in same:
            if survey.task.name == "regression":
                apart = np.abs(targets[examples] - targets[index]) > _SAME_NUMBER * targets.std()
            else:
                apart = targets[examples] != targets[index]
            yield from [(index, examples[at]) for at in np.flatnonzero(apart.any(axis=1))[:1]]
