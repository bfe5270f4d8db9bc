"""Scoring each item with a model that never saw its fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from earwitness.corpus.split import Split
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.folds import cross_validate, training_rows
from earwitness.learning.multilabel import Multilabel
from earwitness.learning.ranking import rankable
from earwitness.learning.scores import Scores
from earwitness.models.extraction import CorpusFeatures
from earwitness.models.model import Model
from earwitness.models.training import fit, is_fitted, score_items
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.notes import Note

_MOST_BYTES_SENT = 100_000_000


@dataclass(frozen=True, eq=False)
class OutOfFold:
    split: Split
    models: list[Model]  # one a fold
    scored: ScoredItems  # the items of `split.test`

    def model_of_each(self) -> dict[int, Model]:
        """For each tested item, the model that never saw its fold."""
        return {index: self.models[self.split.folds[index]] for index in self.split.test.tolist()}

    def rescored(self, features: CorpusFeatures) -> ScoredItems:
        """The same items, scored by the same models from other features, as of changed audio."""
        sides = [np.flatnonzero(self.split.folds == fold) for fold in range(len(self.models))]
        parts = [
            score_items(model, features, side)
            for model, side in zip(self.models, sides, strict=True)
        ]
        scores = Scores.stack(parts)[np.argsort(np.concatenate(sides))]
        return ScoredItems(self.scored.task, self.scored.items, scores)


def out_of_fold(features: CorpusFeatures, split: Split, *, description: str | None) -> OutOfFold:
    """Train a model for each fold, and score the fold with it."""

    def fit_and_test(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, Model]:
        model = fit(features, train)
        return score_items(model, features, test).in_columns(features.labels), model

    # Folds run side by side where their data is small. Larger fits spread their own work.
    bags = features.examples.bags
    small = isinstance(bags, np.ndarray) and bags.nbytes < _MOST_BYTES_SENT
    parallel = small and not is_fitted(features, training_rows(split.folds, 0, split.withheld))
    values, models = cross_validate(
        fit_and_test,
        split.folds,
        withheld=split.withheld,
        description=description,
        parallel=parallel,
    )
    items, folds = [features.items[index] for index in split.test], split.folds[split.test]
    if len(split.test) < len(values):  # with thousands of labels, a copy takes gigabytes
        values = values[split.test]
    task, scores, predicted = features.task, Scores.matrix(features.labels, values), None
    if task.name == "multilabel":
        predicted = _given_tags(models, scores, folds)
        task = _evened_tags(features, split, scores)
    scored = ScoredItems(task, items, scores, cross_validated=len(models) > 1, predicted=predicted)
    return OutOfFold(split, models, scored)


def _given_tags(models: list[Model], scores: Scores, folds: np.ndarray) -> list[Any]:
    """By each fold's own thresholds."""
    given: dict[int, Any] = {}
    for fold, model in enumerate(models):
        rows = np.flatnonzero(folds == fold)
        tags = Multilabel(thresholds=model.thresholds).predictions(scores[rows])
        given |= zip(rows.tolist(), tags, strict=True)
    return [given[row] for row in range(len(folds))]


def _evened_tags(features: CorpusFeatures, split: Split, scores: Scores) -> Multilabel:
    """Move each fold's scores to one prior, and return the task of the tags that all could learn.

    A tag that is common in one fold is rare in that fold's training data. Pooled as they are, the
    scores of a model that knows nothing would rank worse than chance.
    """
    truth = features.task.targets(item.target for item in features.items)
    counts, sizes = [], []
    for fold in range(split.folds.max() + 1):
        rows = training_rows(split.folds, fold)
        counts.append(truth[rows].sum(axis=0))
        sizes.append([len(rows)])
    priors = logit((np.array(counts) + 0.5) / (np.array(sizes) + 1))
    for fold, shift in enumerate(priors.mean(axis=0) - priors if len(priors) > 1 else ()):
        rows = split.folds[split.test] == fold
        scores.values[rows] = expit(logit(scores.values[rows]) + shift)
    learned = ((np.array(counts) > 0) & (np.array(counts) < sizes)).all(axis=0)
    tags = [tag for tag, kept in zip(features.labels, learned, strict=True) if kept]
    if not len(rankable(truth[split.test][:, learned])):
        raise EarwitnessError(Note("evaluation.no_tag_learned", tags=features.labels))
    return Multilabel(tuple(tags))
