"""Scoring a system by cross-validation or on a split, and scoring a trained model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.corpus import Corpus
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
from earwitness.evaluation.overlap import find_overlap
from earwitness.evaluation.preparation import Prepared, prepare, system_options
from earwitness.evaluation.result import Compared, Evaluation, SplitLeakage
from earwitness.learning.task import NO_ANSWER
from earwitness.models.adapters.loading import as_predictor
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.inference import infer
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource, Request
from earwitness.models.system import EXCERPTS
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import EarwitnessError, Skipped, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note

_MUCH_LEAKED = 0.25  # of the tested items; the rest are then too few to stand for them


@shared_arguments
def evaluate(
    corpus: Corpus | StrPath,
    *,
    model: Any = None,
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

    A corpus's own split or folds are used, unless `split` or `partition` is given.

    features: a feature set or its name, or several to compare on the same folds.

    >>> evaluate("sounds/", features=["default", "mfcc"]).balanced_accuracy  # doctest: +SKIP
    0.81
    """
    options = system_options(locals())
    grouped = keeps_groups(partition, folds, fixed=split is not None or model is not None)
    if model is not None:
        if options:
            raise UsageError(f"A trained model has its own {', '.join(options)}. Leave that out.")
        return _evaluate_model(as_predictor(model), corpus, split, partition, trained_on, seed)
    if trained_on is not None:
        raise UsageError(Note("evaluation.needless_trained_on"))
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
        own, gap = rival.score(), rival.minus(held.scored)
        comparison.append(Compared(name, own.value, own.interval, gap.value, gap.interval))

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
        notes=(*split.notes, *ignored, *surveyed.notes, *fit_notes),
        skipped=(*surveyed.skipped, *lost, *split.skipped),
    )
    return evaluation, held, first


def _split_leakage(
    surveyed: Survey, features: CorpusFeatures, held: OutOfFold, seed: int
) -> SplitLeakage | None:
    split = held.split
    found = _without(held.scored, np.isin(split.test, split.leaked(surveyed)))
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


def _without(scored: ScoredItems, leaked: np.ndarray) -> SplitLeakage | None:
    """`leaked` holds a truth value for each scored item."""
    if not leaked.any():
        return None
    comparable = set(scored.strata[~leaked]) == set(scored.strata)
    rest = scored[np.flatnonzero(~leaked)].score() if comparable else None
    return SplitLeakage(int(leaked.sum()), rest)


def _evaluate_model(
    model: Predictor,
    corpus: Corpus | StrPath,
    folder: StrPath | None,
    partition: str | None,
    trained_on: Any,
    seed: int,
) -> Evaluation:
    surveyed = survey(corpus, least_labels=1)
    given = given_split(surveyed, folder, partition)
    split = given if given and given.has_sides else None
    overlap = find_overlap(model, surveyed, split, trained_on=trained_on)
    indices = np.array([*overlap.fair, *overlap.known_groups])
    items, layout = surveyed.take(indices), describe(surveyed, split)
    requests, source = [Request(item) for item in items], ExcerptSource(mono=model.mono)
    inference = infer([model] * len(items), requests, source, description="Predicting")

    lost = {at: Skipped(address(items[at]), why.reason) for at, why in inference.failures.items()}
    unreadable = [at for at, why in inference.failures.items() if not why.by_model]
    rows = np.setdiff1d(np.arange(len(items)), unreadable)
    fair, familiar = rows[rows < len(overlap.fair)], rows[rows >= len(overlap.fair)]
    if lost.keys() >= set(fair.tolist()):
        raise EarwitnessError(
            f"The model gave no answer for any recording. For {lost[0].path}: {lost[0].reason}"
        )
    scored = ScoredItems(surveyed.task, items, inference.scores)
    headline = scored[fair]
    if (
        len(surveyed.task.labels) > 1
        and not headline.strata.any()
        and len(fair) < len(surveyed.items)
        and not split
    ):
        raise EarwitnessError(
            Note("evaluation.one_label_left", count=len(fair), label=headline.targets[0])
        )
    return Evaluation.of(
        headline,
        np.zeros(len(fair), int),
        surveyed,
        model,
        layout=layout,
        partition="trained",
        split_leakage=_without(headline, np.isin(indices[fair], overlap.leaked)),
        columns=score_columns(surveyed, headline, split.train if split else (), seed=seed),
        same_artist=scored[familiar].score() if len(familiar) else None,
        seed=seed,
        notes=(
            *overlap.notes,
            *_label_notes(model, headline),
            *surveyed.notes,
        ),
        failures=tuple(lost[at] for at in fair.tolist() if at in lost),
        skipped=(*surveyed.skipped, *overlap.skipped, *(lost[at] for at in unreadable)),
    )


def _label_notes(model: Predictor, scored: ScoredItems) -> Iterator[Note]:
    """Where the model's labels and the corpus's differ. It is an error if none agree."""
    labels = set(scored.task.labels)
    unknown = labels - set(scored.task.spellings(model.labels or labels).values())
    foreign = [at for at, answer in enumerate(scored.answers) if answer not in {*labels, None}]
    if foreign:
        example = {"label": scored.answers[foreign[0]], "name": scored.items[foreign[0]].name}
        only = len(foreign) == np.count_nonzero(scored.answers != NO_ANSWER)
        if only and (model.labels is None or unknown == labels):
            raise EarwitnessError(Note("evaluation.only_foreign", labels=sorted(labels), **example))
        yield Note("evaluation.foreign", count=len(foreign), **example)
    if unknown:
        yield Note("evaluation.unknown_labels", labels=sorted(unknown))
