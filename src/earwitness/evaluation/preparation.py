"""The start that evaluating and training share: a labelled survey, a split, and systems."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.duplicates.matching import shared_audio
from earwitness.corpus.item import Item
from earwitness.corpus.split import Split, given_split
from earwitness.corpus.survey import Survey, survey
from earwitness.models.extraction import extract_corpus, extracting_ahead
from earwitness.models.frequency_range import follow_range
from earwitness.models.system import EXCERPTS, System
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.registry import listed, split_names

_DEFAULTS = {
    "features": "default",
    "parameters": None,
    "bands": (),
    "classifier": "ridge",
    "classifier_parameters": None,
    "dictionary": None,
    "preprocess": (),
    "augment": (),
    "debias": (),
    "excerpts": EXCERPTS,
}


def system_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Of a public function's arguments, those that choose a system and are not the default."""
    given = {name: arguments[name] for name in _DEFAULTS}
    changed = {name: value for name, value in given.items() if repr(value) != repr(_DEFAULTS[name])}
    return changed | arguments["feature_parameters"]


class Prepared(NamedTuple):
    survey: Survey
    split: Split | None  # given by the user or by the corpus
    systems: list[System]


def prepare(
    corpus: Corpus | StrPath,
    *,
    split: StrPath | None,
    partition: str | None,
    tests: bool,
    features: Any = "default",
    dictionary: Corpus | StrPath | None = None,
    **options: Any,
) -> Prepared:
    """Read the corpus, and make a system of each feature set and `System.named`'s `options`.

    `tests` says whether the systems will be scored: on the split's test side, or else on all.
    """
    names = split_names(features) if isinstance(features, str) else listed(features)
    systems = [System.named(name, **options) for name in names]
    if not systems or (len(systems) > 1 and not tests):
        raise UsageError("Name one feature set, or for evaluate and run several to compare.")
    if dictionary is not None and systems[0].classifier != "sparse":
        raise UsageError(Note("evaluation.needless_dictionary"))
    corpus = as_corpus(corpus)
    if corpus.task not in systems[0].learner.tasks:
        facts = {"classifier": systems[0].classifier, "task": corpus.task}
        raise UsageError(Note("evaluation.wrong_classifier", **facts))
    # Training alone may leave a test side out, whose features would then be wasted.
    surveyed = survey(corpus, least_labels=2, visit=extracting_ahead(systems[0]) if tests else None)
    sides = given_split(surveyed, split, partition)
    if sides and not sides.has_sides and not tests:  # folds have no side that is never learned
        sides = None
    learned = surveyed.take(sides.train) if sides and sides.has_sides else surveyed.items
    followed = [follow_range(system, learned) for system in systems]
    systems = [system for system, _ in followed]
    if notes := [note for _, each in followed for note in each]:
        surveyed = dataclasses.replace(surveyed, notes=(*notes, *surveyed.notes))
    if dictionary is not None:
        tested = surveyed.take(sides.test) if sides else surveyed.items if tests else ()
        source = dictionary_items(survey(dictionary), tested)
        systems = [_with_dictionary(system, source) for system in systems]
    return Prepared(surveyed, sides, systems)


def dictionary_items(source: Survey, tested: Sequence[Item]) -> list[Item]:
    """The items that a dictionary may learn from: those with no copy among the tested ones."""
    kept = (
        source.take(np.flatnonzero(~shared_audio(source.items, tested))) if tested else source.items
    )
    if not kept:
        raise EarwitnessError(Note("evaluation.tested_dictionary"))
    return list(kept)


def _with_dictionary(system: System, items: Sequence[Item]) -> System:
    examples = extract_corpus(system, items, changes=[None]).examples
    learner: Any = system.learner
    return dataclasses.replace(
        system, learner=learner.with_atoms(learner.learn_atoms(examples.bags))
    )
