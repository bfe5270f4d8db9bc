"""The order of an inspection: survey, held-out predictions, then each kind of finding."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.groups import components, members, origin_links
from earwitness.corpus.split import (
    FOLDS,
    Split,
    check_folds,
    describe,
    given_split,
    learnable,
    split_into_folds,
)
from earwitness.corpus.survey import Survey, survey
from earwitness.evaluation.cross_validation import OutOfFold, out_of_fold
from earwitness.inspection.cues import Cue, corpus_cues
from earwitness.inspection.export import check_folder, save_inspection
from earwitness.inspection.faults import find_faults
from earwitness.inspection.label_issues import (
    find_label_issues,
    out_of_fold_in_parts,
    with_probabilities,
)
from earwitness.inspection.leakage import check_split
from earwitness.inspection.previews import make_clips
from earwitness.inspection.result import Inspection, LabelSize
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.frequency_range import follow_range
from earwitness.models.system import System
from earwitness.properties.base import Property
from earwitness.properties.names import choose_properties
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note

PLAYED_SETS, PLAYED_COPIES, PLAYED_DOUBTS = 10, 3, 8


@shared_arguments
def inspect(
    corpus: Corpus | StrPath,
    *,
    split: StrPath | None = None,
    out: StrPath | None = None,
    features: str = "default",
    folds: int = FOLDS,
    properties: Any = None,
    audio: bool = True,
    seed: int = 0,
) -> Inspection:
    """Find duplicates, groups, cues from the recording chain, doubtful labels and faulty files.

    split: a folder with train.txt and test.txt, to check in place of the corpus's own split or
    folds.
    out: a folder for a page, a table of the corpus with its groups and flags, and train, valid
    and test lists that no group crosses.
    features: the feature set of the classifier that doubts labels and scores the split.

    >>> inspect("sounds/", out="inspected/").duplicates  # doctest: +SKIP
    (('/sounds/dog/a.mp3', '/sounds/fox/b.flac'),)
    """
    check_folds(folds)
    system = System.named(features, seed=seed)
    corpus, chosen = as_corpus(corpus), choose_properties(properties)
    if out is not None:
        check_folder(out, corpus, split)
    surveyed = survey(corpus)
    sides = given_split(surveyed, split, None)
    system, of_range = follow_range(system, surveyed.items)

    parts, tested, notes = [], None, []
    if (surveyed.strata != surveyed.strata[0]).any():
        try:  # too few groups leave the labels unchecked, and everything else still holds
            split_into_folds(surveyed, np.arange(len(surveyed.items)), folds=folds, seed=seed)
        except EarwitnessError as error:
            notes.append(Note("inspection.unchecked", error=" ".join(str(error).splitlines())))
        found = extract_corpus(system, surveyed.items) if sides or not notes else None
        if found and not notes:
            parts = out_of_fold_in_parts(surveyed, found, folds=folds, seed=seed)
        if found and sides:
            try:  # a split that cannot be scored can still be checked
                usable = learnable(surveyed, sides, found.usable, seed=seed, learner=system.learner)
                tested = out_of_fold(found, usable, description="Scoring the split")
            except EarwitnessError as error:
                notes.append(Note("split.unscored", cause=str(error).splitlines()[0]))

    result = _inspection(surveyed, sides, parts, tested, chosen, seed=seed, audio=audio)
    result = dataclasses.replace(result, notes=(*of_range, *surveyed.notes, *notes, *result.notes))
    return result if out is None else save_inspection(result, surveyed, out, audio=audio)


def inspect_survey(
    survey: Survey,
    properties: Sequence[Property],
    *,
    split: Split | None,
    features: CorpusFeatures,
    held_out: OutOfFold,
    seed: int,
    audio: bool,
) -> Inspection:
    """As `inspect`, from an evaluation's predictions. With a split, those are of its test side."""
    parts = [with_probabilities(survey, features, held_out, seed=seed)]
    return _inspection(survey, split, parts, held_out, properties, seed=seed, audio=audio)


def _inspection(
    survey: Survey,
    split: Split | None,
    parts: Sequence[OutOfFold],
    tested: OutOfFold | None,
    properties: Sequence[Property],
    *,
    seed: int,
    audio: bool,
) -> Inspection:
    items, groups = survey.items, survey.groups
    labels = [each.target for each in items]
    sets = sorted(survey.duplicates, key=lambda same: -len({labels[i] for i in same}))
    cues = corpus_cues(survey, properties, seed=seed)
    addresses = list(map(address, items))
    faults = find_faults(survey)
    doubts = find_label_issues(survey, parts)
    check = check_split(survey, split, tested) if split else None

    flags = defaultdict(list)
    for path, flag in (
        *((addresses[index], "duplicate") for same in sets for index in same),
        *((doubt.path, "doubtful-label") for doubt in doubts),
        *((path, "leaked") for path in (check.leaked if check else ())),
        *dict.fromkeys((fault.path, fault.kind) for fault in faults),
    ):
        flags[path].append(flag)
    index_of = {each: index for index, each in enumerate(addresses)}
    played = [same[:PLAYED_COPIES] for same in sets[:PLAYED_SETS]]
    played += [(index_of[doubt.path],) for doubt in doubts[:PLAYED_DOUBTS]]
    sizes = _label_sizes(survey)
    return Inspection(
        layout=describe(survey, split),
        task=survey.task.name if survey.task.labels else None,
        duplicates=tuple(tuple(addresses[index] for index in same) for same in sets),
        cues=cues,
        doubtful=doubts,
        faults=faults,
        split=check,
        grouping=survey.grouping,
        group_name=survey.group_name,
        groups=int(groups.max()) + 1,
        largest_group=int(np.bincount(groups).max()),
        labels=sizes,
        spellings=_spellings(survey),
        notes=tuple(_notes(sizes, cues, survey)),
        seed=seed,
        recordings=tuple(
            dataclasses.replace(item, flags=tuple(flags[address(item)])) for item in items
        ),
        skipped=survey.skipped,
        unusable=survey.unusable,
        clips=make_clips(survey, played) if audio else {},
    )


def _label_sizes(survey: Survey) -> tuple[LabelSize, ...]:
    groups: dict[str, Counter[int]] = defaultdict(Counter)
    for each in survey.items:
        for label in each.tags or filter(None, [each.label]):
            groups[label][each.group] += 1
    return tuple(
        LabelSize(label, sizes.total(), len(sizes), max(sizes.values()))
        for label, sizes in sorted(groups.items())
    )


def _spellings(survey: Survey) -> tuple[tuple[str, ...], ...]:
    origins = {each.artist: dataclasses.replace(each.origin, group=None) for each in survey.items}
    names = sorted(filter(None, origins))
    sets = members(components(len(names), origin_links([origins[name] for name in names])))
    return tuple(tuple(names[index] for index in same) for same in sets if len(same) > 1)


def _notes(sizes: Sequence[LabelSize], cues: Sequence[Cue], survey: Survey) -> Iterator[Note]:
    if len(sizes) < 2 and (survey.has_classes or not survey.task.labels):
        yield Note("inspection.one_label" if sizes else "inspection.no_labels")
    elif few := [size for size in sizes if size.groups < FOLDS]:
        labels = [
            Note("inspection.label_size", label=each.label, groups=each.groups) for each in few
        ]
        yield Note("inspection.few_groups", folds=FOLDS, labels=labels, group=survey.group_name)
    if unproven := [c.name for c in cues if c.balanced_accuracy >= 0.9 and not c.significant]:
        yield Note("inspection.unproven", cues=unproven)
