"""Label issues: duplicates that disagree, and confident out-of-fold disagreements."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.groups import members
from earwitness.corpus.split import split_into_folds
from earwitness.corpus.survey import Survey
from earwitness.evaluation.cross_validation import OutOfFold, out_of_fold
from earwitness.learning.folds import make_folds
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.frequency_range import follow_range
from earwitness.models.system import System

_CONFIDENT, _ODDS = 0.6, 4  # the other label's probability, and its ratio to the given label's
_PART_SIZE, _PART_SIZE_A_LABEL = 1200, 60


@dataclass(frozen=True)
class LabelIssue:
    path: str  # an `address`, as are all paths in an inspection but those of its `recordings`
    label: str
    suggested: str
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
    return [out_of_fold(features, split, description="Checking the labels") for split in splits]


def with_probabilities(survey: Survey, held: OutOfFold, *, seed: int) -> OutOfFold:
    """The same folds, scored by the default system where their classifier gives only votes.

    Votes cannot tell a wrong label from a hard recording: on pooled features they are all 0 or 1.
    """
    if held.models[0].system.classifier == "ridge":
        return held
    features = extract_corpus(follow_range(System.named(seed=seed), survey.items)[0], survey.items)
    return out_of_fold(
        features, held.split.only(features.usable), description="Checking the labels"
    )


def find_label_issues(survey: Survey, held: Sequence[OutOfFold]) -> tuple[LabelIssue, ...]:
    """Duplicates first, since one of their labels must be wrong; then by confidence."""
    rows, issues = {}, {}
    for part in held:
        for at, index in enumerate(part.split.test.tolist()):
            own, best = survey.items[index], part.scored.answers[at]
            rows[index] = row = part.scored.scores.row(at)
            if row[best] >= max(_CONFIDENT, _ODDS * row.get(own.label or "", 0)):
                issues[index] = LabelIssue(
                    address(own), own.label or "", best, "classifier", row[best]
                )
    for index, other in _conflicts(survey):
        own, copy = survey.items[index], survey.items[other]
        labels_given = own.label or "", copy.label or ""
        issues[index] = LabelIssue(
            address(own),
            *labels_given,
            "duplicate",
            rows.get(index, {}).get(copy.label or ""),
            address(copy),
        )
    return tuple(
        sorted(issues.values(), key=lambda each: (not each.duplicate, -(each.confidence or 0)))
    )


def _conflicts(survey: Survey) -> Iterator[tuple[int, int]]:
    """Each recording that has a duplicate under another label, with one such duplicate."""
    for same in survey.duplicates:
        examples = {survey.items[index].label: index for index in same}
        for index in same if len(examples) > 1 else ():
            own = survey.items[index].label
            yield index, next(other for label, other in examples.items() if label != own)
