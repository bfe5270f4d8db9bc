"""Keeping a trained model from being tested on what it has heard."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.duplicates.matching import shared_audio
from earwitness.corpus.groups import components, key_links
from earwitness.corpus.reading import READING_VERSION
from earwitness.corpus.split import Split
from earwitness.corpus.survey import Survey, survey
from earwitness.models.predictor import Predictor
from earwitness.models.training_set import TrainingSet
from earwitness.runtime.cache import Arrays, cache_key, cached
from earwitness.runtime.errors import EarwitnessError, Skipped
from earwitness.runtime.notes import Note


@dataclass(frozen=True)
class Overlap:
    """Indices into a survey's items, by what the model knows of them."""

    fair: list[int]  # fit for the headline
    known_groups: list[int]  # new recordings of groups that it was trained on
    skipped: tuple[Skipped, ...]  # recordings that it was trained on, or copies of them
    notes: tuple[Note, ...]
    leaked: list[int]  # those that are `fair` only because a split says so


def find_overlap(
    model: Predictor, surveyed: Survey, split: Split | None = None, *, trained_on: Any = None
) -> Overlap:
    """Sort items by their overlap with the training data, and refuse if none is fair.

    A split's test side is the user's own choice, so groups that it shares with training stay in.
    """
    items, group = surveyed.items, surveyed.group_name
    candidates = split.test.tolist() if split else list(range(len(items)))
    known, of_split = list(filter(None, [model.trained_on])), split.notes if split else ()
    copies: set[int] = set()
    if trained_on is not None:
        training = survey(trained_on).items
        known.append(TrainingSet.of(training))
        copies.update(np.flatnonzero(shared_audio(items, training)).tolist())
    if not known:
        unknown = Note("evaluation.training_unknown", group=group)
        leaked = split.leaked(surveyed).tolist() if split else []
        return Overlap(candidates, [], (), (unknown, *of_split), leaked)

    copies.update(at for at, item in enumerate(items) for k in known if item.audio_hash in k.audio)
    undecided = _add_copies(copies, surveyed, candidates, known)
    tied = _tied(surveyed, copies, known)
    reason = Note("evaluation.trained_on")
    skipped = tuple(Skipped(address(items[at]), reason) for at in candidates if at in copies)
    new = [at for at in candidates if at not in copies]
    familiar = [at for at in new if tied[at]]
    fair = new if split else [at for at in new if not tied[at]]
    if not new:
        raise EarwitnessError(Note("evaluation.all_trained_on", count=len(candidates)))
    if not fair:
        raise EarwitnessError(Note("evaluation.all_known", count=len(new), group=group))

    notes = [Note("evaluation.left_out", count=len(skipped))] if skipped else []
    if familiar:
        kind = "evaluation.scored_as_split" if split else "evaluation.scored_apart"
        notes.append(Note(kind, count=len(familiar), group=group))
    notes += _unchecked(surveyed, fair, undecided, known)
    notes = notes or [Note("evaluation.no_overlap", group=group)]
    apart, leaked = ([], familiar) if split else (familiar, [])
    return Overlap(fair, apart, skipped, (*notes, *of_split), leaked)


def fair_to_all(overlaps: Sequence[Overlap]) -> list[int]:
    """The items on which several models can be compared."""
    if common := sorted(set.intersection(*(set(each.fair) for each in overlaps))):
        return common
    raise EarwitnessError(Note("evaluation.nothing_common"))


def _add_copies(
    copies: set[int], surveyed: Survey, candidates: list[int], known: Sequence[TrainingSet]
) -> set[int]:
    """Add the copies of training audio to `copies`. Return those that cannot be told."""
    undecided: set[int] = set()
    groups = surveyed.named_groups  # a copy in a candidate's group ties that candidate too
    among = sorted(set(np.flatnonzero(np.isin(groups, groups[candidates])).tolist()) - copies)
    stored = list(dict.fromkeys(packed for each in known for packed in each.fingerprints or ()))

    def search() -> Arrays:
        # Imported here, as it loads Numba and SciPy.
        from earwitness.corpus.duplicates.training_audio import find_copies

        found, unsure = find_copies(surveyed, among, stored)
        return {"found": np.array([*found], int), "undecided": np.array([*unsure], int)}

    if among and stored:
        digest = hashlib.sha256(b"".join(stored)).hexdigest()
        audio = [(at, surveyed.items[at].audio_hash) for at in among]
        result = cached(cache_key("copies", READING_VERSION, digest, audio), search)
        copies.update(result["found"].tolist())
        undecided.update(result["undecided"].tolist())
    copies.update([at for same in surveyed.duplicates if copies.intersection(same) for at in same])
    return undecided


def _tied(surveyed: Survey, copies: set[int], known: Sequence[TrainingSet]) -> np.ndarray:
    """Which recordings would share a group with training data, were the two one corpus."""
    groups = surveyed.named_groups
    tied = np.isin(groups, groups[sorted(copies)])
    for training in known:
        keys = {each: training.keys_of(each) for each in {item.origin for item in surveyed.items}}
        links = key_links([training.keys, *(keys[item.origin] for item in surveyed.items)])
        tied |= np.isin(groups, groups[components(1 + len(groups), links)[1:] == 0])
    return tied


def _unchecked(
    surveyed: Survey, fair: list[int], undecided: set[int], known: Sequence[TrainingSet]
) -> Iterator[Note]:
    """Each way in which the fair items may still overlap with the training data."""
    if all(each.fingerprints is None for each in known):
        yield Note("evaluation.format_1")
    if count := len(undecided.intersection(fair)):
        yield Note("evaluation.undecided", count=count)
    tested = sum(not any(item.origin) for item in surveyed.take(fair))
    if (trained := max(each.unnamed for each in known)) or tested:
        yield Note("evaluation.unnamed", tested=tested, trained=trained)
