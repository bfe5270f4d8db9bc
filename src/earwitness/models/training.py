"""Fitting a system to some items of a corpus, and scoring others with the result."""

import copy
import dataclasses
import json

import numpy as np

from earwitness import __version__
from earwitness.corpus.item import target_text
from earwitness.learning import novelty
from earwitness.learning.base import Examples, Fitted, select
from earwitness.learning.scores import Scores
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.model import Model
from earwitness.models.requests import ExcerptSource
from earwitness.models.training_set import TrainingSet
from earwitness.models.typical_values import learn_debias
from earwitness.models.windowing import Windowing
from earwitness.runtime.cache import Arrays, cache_key, cached, is_cached
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.notes import Note

_RECORD = "__record__"


def fit(features: CorpusFeatures, items: np.ndarray) -> Model:
    """Train on the items with these indices, and on their augmented copies."""
    examples = features.examples.take(features.rows(items, augmented=True))
    task, targets = features.task, examples.targets
    labels = task.labels
    if targets is None:
        labels = tuple(labels[number] for number in np.unique(examples.labels))
    if len(labels) < 2 if targets is None else not (targets != targets[:1]).any():
        first = [features.items[at].target for at in examples.recordings[:1]]
        found = f"only {target_text(*first)!r}" if first else "no usable recordings"
        raise EarwitnessError(Note("evaluation.nothing_to_learn", found=found))

    def compute() -> Arrays:
        taught = _debiased(features, items) if features.system.debias else examples
        renumbered = np.unique(taught.labels, return_inverse=True)[1]
        fitted = features.system.learner.fit(
            dataclasses.replace(taught, labels=renumbered, n_labels=len(labels))
        )
        return {**fitted.arrays, _RECORD: np.array(json.dumps([fitted.details, fitted.notes]))}

    arrays = dict(cached(_key(features, items), compute))
    details, notes = json.loads(str(arrays.pop(_RECORD)))
    trained_on = TrainingSet.of([features.items[at] for at in np.unique(examples.recordings)])
    return Model(
        features.system, labels, Fitted(arrays, details, tuple(notes)), trained_on, task.name
    )


def finished(model: Model, features: CorpusFeatures, items: np.ndarray) -> Model:
    """What `fit` gave for these items, with the windows and the novelty that it needs in use."""
    rows = features.rows(items, augmented=True)
    taught = np.unique(features.examples.recordings[rows])

    def compute() -> Arrays:
        seconds = features.seconds[rows] * features.original[rows]
        return novelty.fit_novelty(features.examples.take(rows), seconds, model.system.learner.seed)

    model = copy.copy(model)
    own = [features.items[at] for at in taught]
    trims = "silence" in model.system.features.discards
    heard = [
        each.seconds - each.measures["leading_seconds"] - each.measures["trailing_seconds"]
        for each in (own if trims else ())
    ]
    model.windowing = Windowing.learned([each.seconds for each in own], heard)
    if len(taught) >= novelty.FEWEST:
        key = cache_key("novelty", novelty.VERSION, _key(features, items))
        model.detector = novelty.NoveltyDetector(dict(cached(key, compute)))
    return model


def is_fitted(features: CorpusFeatures, items: np.ndarray) -> bool:
    """Whether `fit` would find its result in the cache."""
    return is_cached(_key(features, items))


def score_items(model: Model, features: CorpusFeatures, items: np.ndarray) -> Scores:
    """A row for each of the items with these indices, which must rise."""
    rows, examples = features.rows(items), features.examples
    scores = model.cached_scores(select(examples.bags, rows))
    return scores.pooled(examples.recordings[rows], features.seconds[rows])


def _debiased(features: CorpusFeatures, items: np.ndarray) -> Examples:
    """Typical values are learned, so the copies come from these items alone."""
    system, own = features.system, [features.items[index] for index in items]
    remedies = learn_debias(system.debias, features.task, own, ExcerptSource(system.excerpts))
    changes = None, *system.augment, *remedies
    return extract_corpus(system, features.items, only=items, changes=changes).examples


def _key(features: CorpusFeatures, items: np.ndarray) -> str:
    system = features.system
    learner = [system.classifier, system.learner.identity(), __version__]
    debias = [each.identity() for each in system.debias]
    return cache_key("fit", features.key, learner, debias, np.sort(items).tolist())
