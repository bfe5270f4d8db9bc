"""The modulation study (ISMIR 2016), scored with the paper's random folds and with whole groups."""

import functools
import hashlib
from collections.abc import Iterable

import numpy as np

from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.split import check_folds, split_into_folds
from earwitness.corpus.survey import Survey, survey
from earwitness.evaluation.metrics import score
from earwitness.evaluation.preparation import dictionary_items
from earwitness.learning.folds import cross_validate, make_folds, steady_folds, withheld_rows
from earwitness.learning.sparse import LinearSvm, SparseLearner
from earwitness.learning.subsampling import spread
from earwitness.papers.modulation_claims import (
    CLAIMS,
    ModulationStudy,
    Outcomes,
    SystemScore,
    chosen_systems,
)
from earwitness.papers.modulation_codes import learn_dictionaries, pooled_codes
from earwitness.runtime.cache import Arrays, cache_key, cached
from earwitness.runtime.checks import check_number, check_seed
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import parallel_map

MAX_RECORDINGS = 10_000  # the codes of all systems are held together

_SHARES = 10  # the dictionary takes one of so many shares of the corpus
_DICTIONARY_RECORDINGS = 512  # a dictionary sees 51,200 frames, so more would add little


@shared_arguments
def reproduce_modulation(
    corpus: Corpus | StrPath,
    *,
    systems: str | Iterable[str] | None = None,
    dictionary: Corpus | StrPath | None = None,
    runs: int = 100,
    folds: int = 10,
    n_atoms: int = 1024,
    frames_per_second: float = 7.0,
    seed: int = 0,
) -> ModulationStudy:
    """Score the paper's 19 systems, and test its four conclusions.

    systems: the names of some of them, to score only those.
    dictionary: a corpus for the dictionaries. Without one, some groups are set aside for them.
    runs: how many runs of cross-validation with random folds, and as many with whole groups.
    n_atoms: the number of atoms in each dictionary.
    frames_per_second: about how many frames of each second are coded.

    >>> study = reproduce_modulation("gtzan.csv", systems=["cqt", "log-cqt"])  # doctest: +SKIP
    >>> study.save_html("modulation.html")  # doctest: +SKIP
    """
    chosen = chosen_systems(systems)
    check_number("runs", runs, 1, 1000, whole=True)
    check_number("frames_per_second", frames_per_second, 0.5, 1000)
    check_seed(seed)
    check_folds(folds)
    learner = SparseLearner(n_atoms=n_atoms, coded_frames=None, seed=seed)

    surveyed = survey(_within_limit(as_corpus(corpus)), least_labels=2, classes=True)
    notes, skipped = list(surveyed.notes), surveyed.skipped
    aside = (
        _set_aside(surveyed, seed) if dictionary is None else np.zeros(len(surveyed.items), bool)
    )
    split = split_into_folds(surveyed, np.flatnonzero(~aside), folds=folds, seed=seed)
    if dictionary is None:
        sources = surveyed.take(np.flatnonzero(aside))
    else:
        other = survey(dictionary)
        sources, skipped = dictionary_items(other, surveyed.items), skipped + other.skipped
        if copies := len(other.items) - len(sources):
            notes.append(Note("papers.dictionary_copies", count=copies))
    sources = [sources[index] for index in spread(len(sources), _DICTIONARY_RECORDINGS)]
    scored = surveyed.take(split.test)

    dictionaries = learn_dictionaries([each.feature_set() for each in chosen], sources, learner)
    sets = [each.feature_set(frames_per_second) for each in chosen]
    codes = pooled_codes(sets, dictionaries, scored, learner)

    names, labels = np.unique([str(each.label) for each in scored], return_inverse=True)
    groups = surveyed.groups[split.test]
    # With a code of many atoms the SVM fits every training row, so it never answers by majority.
    folds_of = {
        protocol: np.array(
            [
                steady_folds(labels, units, folds, seed + run, follows_majority=False)
                for run in range(runs)
            ]
        )
        for protocol, units in (("random", np.arange(len(scored))), ("grouped", groups))
    }
    test = functools.partial(
        _shares_right, labels=labels, groups=groups, folds_of=folds_of, learner=learner
    )
    right = list(parallel_map(test, codes, description="Cross-validating systems"))
    by_name = {each.name: shares for each, shares in zip(chosen, right, strict=True)}
    outcomes = Outcomes(by_name, labels, groups)
    return ModulationStudy(
        systems=tuple(
            SystemScore(
                system.name,
                features.name,
                features.parameters(),
                len(features.dims),
                system.paper,
                random=score(labels, shares["random"], groups),
                grouped=score(labels, shares["grouped"], groups, cross_validated=True),
                drop=outcomes.gap(shares["random"], shares["grouped"]),
            )
            for system, features, shares in zip(chosen, sets, right, strict=True)
        ),
        conclusions=tuple(map(outcomes.conclude, CLAIMS)),
        recordings=len(scored),
        groups=len(np.unique(groups)),
        labels=tuple(names.tolist()),
        dictionary="set aside" if dictionary is None else "separate corpus",
        dictionary_recordings=tuple(each.path for each in sources),
        n_atoms=n_atoms,
        frames_per_second=frames_per_second,
        runs=runs,
        folds=folds,
        seed=seed,
        notes=(*notes, *split.notes),
        skipped=(*skipped, *split.skipped),
    )


def _within_limit(corpus: Corpus) -> Corpus:
    if len(corpus) > MAX_RECORDINGS:
        raise EarwitnessError(
            f"The corpus has {len(corpus):,} recordings, and this study takes up to "
            f"{MAX_RECORDINGS:,}.\nGive it a part, or score one system with 'earwitness evaluate'."
        )
    return corpus


def _set_aside(surveyed: Survey, seed: int) -> np.ndarray:
    """Mark whole groups, about a tenth of each label, that leave enough groups to be scored."""
    labels, groups = surveyed.strata, surveyed.groups

    def groups_a_label(kept: np.ndarray) -> np.ndarray:
        pairs = np.unique([labels[kept], groups[kept]], axis=1)
        return np.bincount(pairs[0], minlength=labels.max() + 1)

    needed = np.minimum(groups_a_label(labels >= 0), 2)
    shares = make_folds(labels, groups, _SHARES, seed)
    choices = [shares == share for share in np.unique(shares)]
    choices = [aside for aside in choices if (groups_a_label(~aside) >= needed).all()]
    if not choices:
        raise EarwitnessError(Note("papers.none_to_set_aside"))
    wanted = np.bincount(labels) / _SHARES
    return min(choices, key=lambda aside: np.sum((np.bincount(labels, aside) - wanted) ** 2))


def _shares_right(
    codes: np.ndarray,
    *,
    labels: np.ndarray,
    groups: np.ndarray,
    folds_of: dict[str, np.ndarray],
    learner: SparseLearner,
) -> Arrays:
    """For each protocol's `(runs, recordings)` folds, how often each recording is got right."""

    def compute() -> Arrays:
        svm = LinearSvm(codes, labels, C=learner.C)

        def is_right(folds: np.ndarray) -> np.ndarray:
            found, _ = cross_validate(
                lambda train, test: (svm.predict(train, test), None),
                folds,
                withheld=withheld_rows(labels, groups, folds, learner.seed, follows_majority=False),
            )
            return found == labels

        return {name: np.mean(list(map(is_right, runs)), axis=0) for name, runs in folds_of.items()}

    digests = [
        hashlib.sha256(array.tobytes()).hexdigest()
        for array in (codes, labels, groups, *folds_of.values())
    ]
    return cached(cache_key("modulation study", digests, learner.identity()), compute)
