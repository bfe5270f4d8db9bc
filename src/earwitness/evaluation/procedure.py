"""Scoring a system by cross-validation or on a split, and scoring a trained model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.item import task_of
from earwitness.corpus.split import (
    FOLDS,
    Split,
    describe,
    given_split,
    keeps_groups,
    learnable,
    mixed_like,
    split_into_folds,
)
from earwitness.corpus.survey import Survey, survey
from earwitness.evaluation.by_column import score_columns
from earwitness.evaluation.contributions import contributions
from earwitness.evaluation.cross_validation import OutOfFold, out_of_fold
from earwitness.evaluation.metrics import ScoredItems
from earwitness.evaluation.preparation import Prepared, prepare, system_options
from earwitness.evaluation.result import Compared, Evaluation, SplitLeakage, without_leaked
from earwitness.evaluation.trained import evaluate_models
from earwitness.models.adapters.loading import as_predictors
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.outputs import checked_map
from earwitness.models.system import EXCERPTS
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note

_MUCH_LEAKED = 0.25  # of the tested items; the rest are then too few to stand for them


@shared_arguments
def evaluate(
    corpus: Corpus | StrPath,
    *,
    model: Any = None,
    label_map: Mapping[str, str] | None = None,
    trained_on: Corpus | StrPath | None = None,
    split: StrPath | None = None,
    partition: str | None = None,
    folds: int = FOLDS,
    features: Any = "default",
    parameters: Mapping[str, Any] | None = None,
    bands: Iterable[tuple[float, float]] = (),
    classifier: Any = "ridge",
    classifier_parameters: Mapping[str, Any] | None = None,
    dictionary: Corpus | StrPath | None = None,
    preprocess: Any = (),
    augment: Any = (),
    debias: Any = (),
    excerpts: int = EXCERPTS,
    seed: int = 0,
    **feature_parameters: Any,
) -> Evaluation:
    """Score a system with groups kept whole, or a trained `model` on what it has not heard.

    A corpus's own split or folds are used, unless `split` or `partition` is given. A list of models
    is compared on the recordings that none of them has heard.

    features: a feature set or its name, or several to compare on the same folds.

    >>> evaluate("sounds/", features=["default", "mfcc"]).balanced_accuracy  # doctest: +SKIP
    0.81
    """
    options = system_options(locals())
    grouped = keeps_groups(partition, folds, fixed=split is not None or model is not None)
    if model is not None:
        if options:
            raise UsageError(f"A trained model has its own {', '.join(options)}. Leave that out.")
        corpus = as_corpus(corpus)
        models = as_predictors(model, corpus.task)
        names = checked_map(label_map, models.values(), task_of(corpus.items))
        surveyed = survey(corpus, least_labels=1)
        given = given_split(surveyed, split, partition)
        sides = given if given and given.has_sides else None
        return evaluate_models(
            models, surveyed, sides, names=names, trained_on=trained_on, seed=seed
        )
    if trained_on is not None or label_map:
        option = "label-map" if label_map else "trained-on"
        raise UsageError(Note("evaluation.needs_model", option=option))
    prepared = prepare(corpus, split=split, partition=partition, tests=True, seed=seed, **options)
    return evaluate_systems(prepared, grouped=grouped, folds=folds, seed=seed)[0]


def evaluate_systems(
    prepared: Prepared, *, grouped: bool, folds: int, seed: int
) -> tuple[Evaluation, OutOfFold, CorpusFeatures]:
    """The evaluation, with the first system's held-out models and its features."""
    surveyed, given, systems = prepared

    def divide(usable: np.ndarray) -> Split:
        if given is None:
            options: dict[str, Any] = {"folds": folds, "seed": seed, "learner": systems[0].learner}
            return split_into_folds(surveyed, usable, grouped=grouped, **options)
        return learnable(surveyed, given, usable, seed=seed, learner=systems[0].learner)

    divide(np.arange(len(surveyed.items)))  # too few groups are refused before the work
    first, *others = (extract_corpus(system, surveyed.items) for system in systems)
    split = divide(reduce(np.intersect1d, (each.usable for each in others), first.usable))
    held = out_of_fold(first, split, description="Training and testing")

    random_partition = leak = None
    if grouped:
        ungrouped = mixed_like(surveyed, split, folds=folds, seed=seed)
        mixed = out_of_fold(first, ungrouped, description="Again, with groups mixed")
        random_partition = mixed.scored.score()
        # Inferred groups may leak as much as random folds do, so their gap measures nothing.
        if np.array_equal(mixed.split.test, split.test) and surveyed.grouping != "inferred":
            leak = mixed.scored.minus(held.scored)

    comparison = []
    for other in others:
        name = other.system.features.name
        rival = out_of_fold(other, split, description=f"Again, with {name} features").scored
        comparison.append(Compared.of(other.system.name, rival, held.scored, name))

    partition = "grouped" if grouped else "random"
    if given:
        partition = "split" if given.has_sides else "folds"
    ignored = (
        [Note("split.folds_ignored")]
        if partition == "folds" and folds not in (FOLDS, len(held.models))
        else []
    )
    fit_notes = dict.fromkeys(note for model in held.models for note in model.fitted.notes)
    lost = dict.fromkeys(item for each in (first, *others) for item in each.skipped)
    evaluation = Evaluation.of(
        held.scored,
        split.folds[split.test],
        surveyed,
        held.models[0],
        layout=describe(surveyed, split),
        partition=partition,
        split_leakage=_split_leakage(surveyed, first, held, seed) if given else None,
        columns=score_columns(surveyed, held.scored, split.train, seed=seed),
        random_partition=random_partition,
        leak=leak,
        comparison=tuple(comparison),
        contributions=tuple(contributions(first, held)),
        seed=seed,
        notes=(
            *split.notes,
            *ignored,
            *_tag_notes(surveyed, held.scored),
            *surveyed.notes,
            *fit_notes,
        ),
        skipped=(*surveyed.skipped, *lost, *split.skipped),
    )
    return evaluation, held, first


def _split_leakage(
    surveyed: Survey, features: CorpusFeatures, held: OutOfFold, seed: int
) -> SplitLeakage | None:
    split = held.split
    found = without_leaked(held.scored, np.isin(split.test, split.leaked(surveyed)))
    if not found or (found.score_without and found.recordings <= _MUCH_LEAKED * len(split.test)):
        return found
    # As many folds as train on about as much.
    folds = int(np.clip(round(len(split.used) / len(split.test)), 2, FOLDS))
    options: dict[str, Any] = {"seed": seed, "learner": features.system.learner}
    try:
        whole = split_into_folds(
            surveyed, split.used, folds=folds if split.has_sides else len(held.models), **options
        )
    except EarwitnessError:  # too few groups
        return found
    if not np.isin(split.test, whole.test).all():  # some label lies in one group
        return found
    again = out_of_fold(features, whole, description="Again, with groups kept whole").scored
    again = again[np.flatnonzero(np.isin(whole.test, split.test))]
    return replace(found, grouped=again.score(), gain=held.scored.minus(again))


def _tag_notes(surveyed: Survey, scored: ScoredItems) -> Iterator[Note]:
    unlearned = sorted(set(surveyed.task.labels) - set(scored.task.labels))
    if unlearned and not surveyed.has_classes:
        yield Note("evaluation.tags_not_learned", tags=unlearned, group=surveyed.group_name)
