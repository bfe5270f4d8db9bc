"""Which items are trained on and which are tested: new folds, or a given split or folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.listed_sides import listed_sides
from earwitness.corpus.survey import Survey
from earwitness.learning.base import Learner
from earwitness.learning.folds import TRAIN_ONLY, UNUSED, make_folds, steady_folds, withheld_rows
from earwitness.runtime.checks import check_count
from earwitness.runtime.errors import EarwitnessError, Skipped, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.registry import known_name

FOLDS = 5
MAX_FOLDS = 1000
_MANY_LABELS = 20


@dataclass(frozen=True, eq=False)
class Split:
    """The fold in which each of a survey's items is tested. A test side is the one fold 0."""

    folds: np.ndarray  # from 0, or TRAIN_ONLY, or UNUSED
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[Note, ...] = ()
    # By fold, further items that are not trained on, so that every fold learns one mix of labels.
    withheld: dict[int, np.ndarray] = field(default_factory=dict)
    source: Note | None = None  # where it comes from

    @property
    def has_sides(self) -> bool:
        """Whether it is a training side and a test side, and not a cross-validation."""
        return bool(self.folds.max() == 0)

    @property
    def train(self) -> np.ndarray:
        """The indices of the items that are only trained on."""
        return np.flatnonzero(self.folds == TRAIN_ONLY)

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.folds >= 0)

    @property
    def used(self) -> np.ndarray:
        return np.flatnonzero(self.folds != UNUSED)

    def only(self, indices: np.ndarray) -> Split:
        """The same, without any other items."""
        folds = np.full(len(self.folds), UNUSED)
        folds[indices] = self.folds[indices]
        return replace(self, folds=folds)

    def leaked(self, survey: Survey) -> np.ndarray:
        """The test items that share a named group, or audio, with their training side."""
        return self.crossing(survey.named_groups)

    def crossing(self, groups: np.ndarray) -> np.ndarray:
        """The test items whose group is on the training side, or in another fold, too."""
        used = self.used
        places = np.unique([groups[used], self.folds[used]], axis=1)[0]
        spread = places[1:][np.diff(places) == 0]
        return self.test[np.isin(groups[self.test], spread)]


def check_folds(folds: int) -> None:
    check_count("folds", folds, least=2, most=MAX_FOLDS)


def keeps_groups(partition: str | None, folds: int = FOLDS, *, fixed: bool = False) -> bool:
    """Check the options of cross-validation. A user's split or a trained model is `fixed`."""
    check_folds(folds)
    if partition is None:
        return True
    grouped = known_name(partition, ("grouped", "random"), what="partition") == "grouped"
    if fixed and not grouped:
        raise UsageError(Note("split.fixed"))
    return grouped


def split_into_folds(
    survey: Survey,
    usable: np.ndarray,
    *,
    folds: int,
    seed: int,
    grouped: bool = True,
    learner: Learner | None = None,
) -> Split:
    """Stratified folds of the `usable` items. A label must reach two folds to be scored.

    With the `learner` whose answers will be pooled into a score, all folds train on one label mix.
    """
    strata, groups = survey.strata[usable], survey.groups[usable] if grouped else usable
    learner = learner if survey.has_classes else None
    strata = survey.targets[usable] if survey.task.name == "multilabel" else strata
    options = {"follows_majority": learner.follows_majority} if learner else {}
    assigned = (steady_folds if learner else make_folds)(strata, groups, folds, seed, **options)
    unit = "group" if grouped else "recording"
    split = _folded(survey, usable, assigned, groups, seed, learner, unit)
    made, possible = split.folds.max() + 1, len(np.unique(groups[split.folds[usable] >= 0]))
    notes = list(split.notes)
    if possible < folds:
        notes.append(Note("split.fewer_folds", unit=unit, made=possible, asked=folds))
    if made < min(folds, possible) or any(map(len, split.withheld.values())):
        notes.append(_evened(split, unit))
    source = Note("split.grouped" if grouped else "split.random", folds=made)
    return replace(split, notes=tuple(notes), source=source)


def _folded(
    survey: Survey,
    usable: np.ndarray,
    assigned: np.ndarray,
    groups: np.ndarray,
    seed: int,
    learner: Learner | None,
    unit: str,
) -> Split:
    """The `usable` items in their `assigned` folds, less any label that lies in one fold."""
    if not survey.has_classes:
        if np.ptp(assigned) == 0:
            raise EarwitnessError(Note("evaluation.one_fold", unit=unit))
        every_fold = np.full(len(survey.items), UNUSED)
        every_fold[usable] = np.unique(assigned, return_inverse=True)[1]
        return Split(every_fold)
    strata = survey.strata[usable]
    stuck = [stratum for stratum in np.unique(strata) if np.ptp(assigned[strata == stratum]) == 0]
    kept = ~np.isin(strata, stuck)
    labels = sorted({item.label or "" for item in survey.take(usable[~kept])})
    if len(stuck) > max(_MANY_LABELS, len(usable) / 3) and 2 * kept.sum() < len(usable):
        raise EarwitnessError(Note("split.mostly_lone", labels=labels, unit=unit))
    if len(np.unique(strata[kept])) < 2:
        kind = "split.labels_in_one_fold" if unit == "fold" else "split.too_few"
        raise EarwitnessError(Note(kind, unit=unit, labels=labels))

    assigned, rows = np.unique(assigned[kept], return_inverse=True)[1], {}
    if learner:
        follows = learner.follows_majority
        rows = withheld_rows(strata[kept], groups[kept], assigned, seed, follows_majority=follows)
    every_fold = np.full(len(survey.items), UNUSED)
    every_fold[usable[kept]] = assigned
    return Split(
        every_fold,
        _skipped(survey, usable[~kept], Note("split.lone_label", unit=unit)),
        (Note("split.not_scored", unit=unit, labels=labels),) if stuck else (),
        {fold: usable[kept][withheld] for fold, withheld in rows.items()},
    )


def _evened(split: Split, unit: str) -> Note:
    made = split.folds.max() + 1
    share = (made - 1 - sum(map(len, split.withheld.values())) / len(split.test)) / made
    return Note("split.evened", unit=unit, made=made, share=share)


def split_off_quarter(survey: Survey, usable: np.ndarray, *, grouped: bool, seed: int) -> Split:
    """One test side of about a quarter, or more where that would lack some label."""
    for folds in (4, 3, 2):
        split = split_into_folds(survey, usable, folds=folds, grouped=grouped, seed=seed)
        sides = (survey.strata[split.folds == fold] for fold in range(split.folds.max() + 1))
        reached = [len(set(side)) for side in sides]
        if max(reached) == len(set(survey.strata[split.used])):
            break
    held = np.where(split.folds == np.argmax(reached), 0, TRAIN_ONLY)
    source = Note("split.grouped_quarter" if grouped else "split.random_quarter")
    return Split(held, split.skipped, source=source).only(split.used)


def learnable(
    survey: Survey,
    split: Split,
    usable: np.ndarray,
    *,
    seed: int = 0,
    learner: Learner | None = None,
) -> Split:
    """A given split without its unusable items, and those of a label that training lacks.

    With a `learner`, given folds train on one label mix, as in `split_into_folds`.
    """
    if not split.has_sides:
        used = split.only(usable).used
        made = _folded(survey, used, split.folds[used], survey.groups[used], seed, learner, "fold")
        evened = [_evened(made, "fold")] if any(map(len, made.withheld.values())) else []
        return replace(made, notes=(*split.notes, *made.notes, *evened), source=split.source)
    check_training_side(split)
    split = split.only(usable)
    if not survey.has_classes:
        return split
    lacking = split.test[~np.isin(survey.strata[split.test], survey.strata[split.train])]
    if len(lacking) == len(split.test):
        raise EarwitnessError(Note("split.no_common_label"))
    labels = sorted({item.label or "" for item in survey.take(lacking)})
    notes = split.notes + ((Note("split.not_learned", labels=labels),) if labels else ())
    skipped = _skipped(survey, lacking, Note("split.unlearned_label"))
    return replace(split, skipped=skipped, notes=notes).only(np.setdiff1d(split.used, lacking))


def check_training_side(split: Split) -> None:
    if not len(split.train):
        raise EarwitnessError(Note("split.only_test"))


def mixed_like(survey: Survey, split: Split, *, folds: int, seed: int) -> Split:
    """A split that pays no regard to groups and trains on as much, so that only they differ."""
    if split.folds.max() + 1 == folds and not split.withheld:
        return split_into_folds(survey, split.used, folds=folds, seed=seed, grouped=False)
    rng, places = np.random.default_rng(seed), np.arange(len(split.folds))
    used = np.concatenate([split.train, split.test])
    for stratum in np.unique(survey.strata[used]):
        own = used[survey.strata[used] == stratum]
        places[own] = rng.permutation(own)
    moved = np.argsort(places)
    withheld = {fold: moved[rows] for fold, rows in split.withheld.items()}
    return Split(split.folds[places], withheld=withheld)


def _skipped(survey: Survey, indices: np.ndarray, reason: Note) -> tuple[Skipped, ...]:
    return tuple(Skipped(address(item), reason) for item in survey.take(indices))


def given_split(survey: Survey, folder: StrPath | None, partition: str | None) -> Split | None:
    """The lists in `folder`, or else the corpus's own split or folds. None calls for new folds."""
    if folder is None and partition is not None:
        return None
    return read_split(folder, survey) or _own_folds(survey)


def read_split(folder: StrPath | None, survey: Survey) -> Split | None:
    """The sides that the lists in `folder` give, or else the corpus's own, if any is tested."""
    if folder is not None:
        return _from_sides(survey, listed_sides(folder, survey), str(folder))
    sides = [item.split for item in survey.items]
    # A validation side alone is a corpus like any other, where a test side is never learned from.
    if "test" in sides or ("valid" in sides and len(set(sides)) > 1):
        return _from_sides(survey, sides, None)
    return None


def one_fold(survey: Survey, split: Split) -> Split:
    """A split as it is, or of given folds the first against the others."""
    if split.has_sides:
        return split
    folds = np.where(split.folds > 0, TRAIN_ONLY, split.folds)
    return _checked(survey, Split(folds, source=Note("split.own_first_fold")))


def describe(survey: Survey, split: Split | None) -> tuple[Note, ...]:
    """What was taken as label, group and split, then which split is used. None stands for none."""
    source = split.source if split and split.source else Note("split.none")
    published = any(item.split or item.fold for item in survey.items)
    if not published or source.kind.startswith("split.own"):
        return (*survey.layout, source)
    usable = given_split(survey, None, None) is not None
    return (*survey.layout, source, Note("split.set_aside" if usable else "split.unusable"))


def _from_sides(survey: Survey, sides: Sequence[str | None], folder: str | None) -> Split:
    """Validation joins training, or is tested where nothing else is."""
    counts = Counter(sides)
    tested = "test" if counts["test"] else "valid"
    # Where a training side is named, what is on no side may be a test side that is kept secret.
    places = {"train": TRAIN_ONLY, "valid": TRAIN_ONLY, tested: 0}
    rest = UNUSED if counts["train"] else TRAIN_ONLY
    split = Split(np.array([places.get(side or "", rest) for side in sides]))
    remarks = [Note("split.valid_tested")] if tested == "valid" else []
    if counts["valid"] and tested == "test":
        remarks.append(Note("split.valid_trained", count=counts["valid"]))
    if counts[None] and rest == TRAIN_ONLY:
        remarks.append(Note("split.rest_trained", count=counts[None]))
    facts = {"trained": len(split.train), "tested": len(split.test), "remarks": "".join(remarks)}
    source = Note("split.listed" if folder else "split.own", folder=folder, **facts)
    return _checked(survey, replace(split, source=source))


def _own_folds(survey: Survey) -> Split | None:
    # Shorter names first, so that fold 10 follows fold 9.
    names = sorted({item.fold for item in survey.items if item.fold}, key=lambda n: (len(n), n))
    if len(names) < 2:
        return None
    numbers = {name: number for number, name in enumerate(names)}
    folds = np.array([numbers.get(item.fold or "", UNUSED) for item in survey.items])
    return _checked(survey, Split(folds, source=Note("split.own_folds", folds=len(names))))


def _checked(survey: Survey, split: Split) -> Split:
    """With notes on what it leaves out, and on what crosses it."""
    notes = []
    if unlisted := len(split.folds) - len(split.used):
        notes.append(Note("split.unlisted", count=unlisted))
    if leaked := len(split.leaked(survey)):
        facts = {"leaked": leaked, "tested": len(split.test), "group": survey.group_name}
        notes.append(Note("split.leaks" if split.has_sides else "split.folds_leak", **facts))
    files = np.unique([item.path for item in survey.items], return_inverse=True)[1]
    if not split.has_sides and (cut := survey.take(split.crossing(files))):  # `rules` tells sides
        rows = [f"{item.place} ({item.name})" if item.place else item.name for item in cut]
        notes.append(Note("split.file_crosses", rows=rows))
    return replace(split, notes=tuple(notes))
