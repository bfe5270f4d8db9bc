"""Checking a given split or given folds: what crosses it, and what that does to the score."""

from dataclasses import dataclass, replace

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.groups import components, members, origin_links
from earwitness.corpus.split import Split
from earwitness.corpus.survey import Survey
from earwitness.evaluation.cross_validation import OutOfFold
from earwitness.evaluation.intervals import Estimate
from earwitness.learning.folds import UNUSED


@dataclass(frozen=True)
class Crossing:
    """A speaker, site or the like, or a set of duplicates, with its recordings on each side.

    Of folds, the last that it reaches counts as the test side.
    """

    artist: str | None
    train: tuple[str, ...]
    test: tuple[str, ...]


@dataclass(frozen=True)
class SplitCheck:
    folds: int  # 1 for a training side and a test side
    train_recordings: int
    test_recordings: int
    artists: tuple[Crossing, ...]
    duplicates: tuple[Crossing, ...]
    leaked: tuple[str, ...]  # the test recordings whose group reaches the training side
    score: Estimate | None  # None where no classifier could be trained
    score_without_leaked: Estimate | None  # None too where nothing would be left


def check_split(survey: Survey, split: Split, held: OutOfFold | None) -> SplitCheck:
    """`held` holds the predictions for the test side."""
    items = survey.items

    def crossings(sets: list[list[int]], *, named: bool) -> tuple[Crossing, ...]:
        found = []
        for same in sets:
            folds = {at: split.folds[at] for at in same if split.folds[at] != UNUSED}
            if len(set(folds.values())) > 1:
                last = max(folds.values())
                name = min((items[at].artist or "" for at in same), key=len) if named else None
                train = tuple(address(items[at]) for at in folds if folds[at] != last)
                test = tuple(address(items[at]) for at in folds if folds[at] == last)
                found.append(Crossing(name, train, test))
        return tuple(sorted(found, key=lambda crossing: -len(crossing.test)))

    def score(without: np.ndarray) -> Estimate | None:
        kept = np.flatnonzero(~np.isin(held.split.test, without)) if held else ()
        return held.scored[np.array(kept)].score() if held and len(kept) else None

    origins = [replace(each.origin, group=None) for each in items]
    artists = components(len(items), origin_links(origins))
    leaked = split.leaked(survey)
    return SplitCheck(
        folds=int(split.folds.max()) + 1,
        train_recordings=len(split.train if split.has_sides else split.used),
        test_recordings=len(split.test),
        artists=crossings([same.tolist() for same in members(artists)], named=True),
        duplicates=crossings([list(same) for same in survey.duplicates], named=False),
        leaked=tuple(address(items[index]) for index in leaked),
        score=score(leaked[:0]),
        score_without_leaked=score(leaked),
    )
