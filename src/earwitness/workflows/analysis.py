"""System analysis: what each dimension measures, how they vary together, and what each tells."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from earwitness.corpus.corpus import Corpus
from earwitness.corpus.split import (
    Split,
    describe,
    given_split,
    keeps_groups,
    learnable,
    one_fold,
    split_off_quarter,
)
from earwitness.corpus.survey import survey
from earwitness.evaluation.intervals import balanced_mean
from earwitness.features.base import FeatureSet
from earwitness.learning.base import Examples, Learner
from earwitness.learning.subsampling import Sample, sample_frames
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.frequency_range import follow_range
from earwitness.models.system import EXCERPTS, System
from earwitness.runtime.cache import cache_key, cached
from earwitness.runtime.checks import check_count
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import Skipped
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import parallel_map
from earwitness.runtime.results import Result

COMPONENTS = 5
MAX_COMPONENTS = 50

_MOST_FRAMES = 80_000  # on each side
_MOST_VALUES = 150_000_000


@dataclass(frozen=True, kw_only=True, repr=False)
class Analysis(Result):
    """Arrays over dimensions follow the order of the features' columns."""

    kind = "analysis"

    layout: tuple[str, ...] = ()  # what was taken as label, group and split
    features: str
    dims: dict[str, np.ndarray]  # the fields of the feature set's `dims`
    cumulative_variance: np.ndarray  # the share of the training frames' in the first 1, 2, ...
    components: np.ndarray  # (components, dimensions), each with its largest entry positive
    dimension_scores: np.ndarray  # the balanced accuracy of a tree on each dimension alone
    chance: float
    trained_on: int  # recordings
    tested_on: int
    seed: int
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    def __repr__(self) -> str:
        return f"<Analysis: {len(self.dimension_scores):,} dimensions of {self.features}>"


@shared_arguments
def analyse(
    corpus: Corpus | StrPath,
    features: str | FeatureSet = "scattering-b",
    *,
    split: StrPath | None = None,
    partition: str | None = None,
    components: int = COMPONENTS,
    parameters: Mapping[str, Any] | None = None,
    bands: Iterable[tuple[float, float]] = (),
    classifier_parameters: Mapping[str, Any] | None = None,
    preprocess: Any = (),
    excerpts: int = EXCERPTS,
    seed: int = 0,
    **feature_parameters: Any,
) -> Analysis:
    """Take a feature set apart on a corpus.

    Without a `split`, the corpus's own test side or first fold is held out, or else a quarter.

    components: how many principal components to keep.
    classifier_parameters: those of the tree that is grown on each dimension.
    """
    check_count("components", components, most=MAX_COMPONENTS)
    grouped = keeps_groups(partition, fixed=split is not None)
    system = System.named(
        features,
        "tree",
        parameters=parameters,
        bands=bands,
        classifier_parameters=classifier_parameters,
        preprocess=preprocess,
        excerpts=excerpts,
        seed=seed,
        **feature_parameters,
    )
    surveyed = survey(corpus, least_labels=2, classes=True)
    given = given_split(surveyed, split, partition)
    system, of_range = follow_range(system, surveyed.items)
    extracted = extract_corpus(system, surveyed.items)
    if given is None:
        sides = split_off_quarter(surveyed, extracted.usable, grouped=grouped, seed=seed)
    else:
        sides = learnable(surveyed, one_fold(surveyed, given), extracted.usable)
    notes, skipped = of_range + surveyed.notes + sides.notes, surveyed.skipped + sides.skipped
    result = analyse_features(extracted, sides, components=components, notes=notes, skipped=skipped)
    return replace(result, layout=describe(surveyed, sides))


def analyse_features(
    extracted: CorpusFeatures,
    sides: Split,
    *,
    components: int = COMPONENTS,
    notes: tuple[str, ...] = (),
    skipped: tuple[Skipped, ...] = (),
) -> Analysis:
    """Analyse the features of a system whose classifier is the tree."""
    system, dims = extracted.system, extracted.system.dims
    limit = min(_MOST_FRAMES, _MOST_VALUES // len(dims))
    train = _Side(extracted, sides.train, limit)
    test = _Side(extracted, sides.test, limit)
    if train.sample.subsampled or test.sample.subsampled:
        notes += (Note("evaluation.subsampled", limit=limit),)
    shares, vectors = _principal_components(
        train.sample.frames, components, standardise=system.features.pooled
    )
    key = [extracted.key, system.learner.identity(), sides.folds.tolist()]
    score = functools.partial(
        _score_alone, cache_key(key, limit), system.learner, train.bounds, test.bounds
    )
    columns = zip(range(len(dims)), train.sample.frames.T, test.sample.frames.T, strict=True)
    scores = parallel_map(score, columns, description="Growing a tree on each dimension")
    return Analysis(
        features=system.features.name,
        dims={name: dims[name] for name in dims.dtype.names or ()},
        cumulative_variance=np.cumsum(shares),
        components=vectors,
        dimension_scores=np.array(list(scores)),
        chance=1 / len(np.unique(test.bounds.labels)),
        trained_on=len(train.bounds.labels),
        tested_on=len(test.bounds.labels),
        seed=system.learner.seed,
        notes=notes,
        skipped=skipped + extracted.skipped,
    )


@dataclass(frozen=True, eq=False)
class _BagBounds:
    """Where each recording's frames end in a sample, and its label."""

    stops: np.ndarray
    labels: np.ndarray

    def bags(self, column: np.ndarray) -> list[np.ndarray]:
        return np.split(column[:, None], self.stops[:-1])


class _Side:
    def __init__(self, extracted: CorpusFeatures, recordings: np.ndarray, limit: int) -> None:
        examples = extracted.examples.take(extracted.rows(recordings))
        self.sample: Sample = sample_frames(examples.bags, examples.labels, limit, order="F")
        owners = examples.recordings[self.sample.owners]
        stops = 1 + np.flatnonzero(np.diff(owners, append=-1))
        self.bounds = _BagBounds(stops, examples.labels[self.sample.owners[stops - 1]])


def _principal_components(
    frames: np.ndarray, count: int, *, standardise: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pooled features mix units, so theirs are standardised first."""
    from sklearn.decomposition import PCA

    frames = frames - frames.mean(axis=0, dtype=float).astype(np.float32)
    if standardise:
        frames /= np.maximum(frames.std(axis=0), 1e-12)
    found = PCA(min(count, *frames.shape), copy=False, random_state=0).fit(frames)
    return found.explained_variance_ratio_, found.components_


def _score_alone(
    key: str,
    tree: Learner,
    train: _BagBounds,
    test: _BagBounds,
    column: tuple[int, np.ndarray, np.ndarray],
) -> float:
    dimension, training_values, test_values = column

    def compute() -> dict[str, np.ndarray]:
        each = np.arange(len(train.labels))
        n_labels, blocks = int(train.labels.max()) + 1, np.zeros(1, int)
        examples = Examples(train.bags(training_values), train.labels, each, each, n_labels, blocks)
        predicted = tree.scores(tree.fit(examples), test.bags(test_values)).argmax(axis=1)
        return {"score": np.array(balanced_mean(predicted == test.labels, test.labels))}

    return float(cached(cache_key("one dimension", key, dimension), compute)["score"])
