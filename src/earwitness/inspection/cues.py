"""Cues: how well properties of the recording chain predict the label.

Each family gets a Gaussian naive Bayes classifier, cross-validated with groups kept whole. The
same is done with the labels shuffled among groups, and a family is significant where it beats the
best family of 95% of the shuffles (Westfall and Young's correction for several tests).
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from earwitness.corpus.groups import members
from earwitness.corpus.survey import Survey
from earwitness.inspection.measures import Family, Spectrum, measure_families
from earwitness.learning.contrasts import Contrast, separations
from earwitness.learning.folds import cross_validate, make_folds
from earwitness.properties.base import Property
from earwitness.runtime.cache import cache_key, cached
from earwitness.runtime.results import HIDDEN

SHUFFLES = 999
_VERSION = 1  # part of the cache key: raise it when `_scores` changes
_FOLDS, _ALPHA = 10, 0.05
_MOST_LABELS, _MOST_RECORDINGS = 40, 600  # more would add time, and little power


@dataclass(frozen=True)
class Cue:
    name: str
    balanced_accuracy: float
    significant: bool
    p_value: float  # corrected for the number of families
    chance: float
    measure: str  # the one of the family that differs most among labels
    may_be_content: bool  # whether it can be part of what a label means
    by_label: dict[str, np.ndarray] = field(metadata=HIDDEN, repr=False, compare=False)
    spectra: dict[str, Spectrum] = field(metadata=HIDDEN, repr=False, compare=False)
    tag: str | None = None  # in a multilabel corpus, the one that it predicts best


def corpus_cues(
    survey: Survey, properties: Sequence[Property], *, seed: int = 0
) -> tuple[Cue, ...]:
    """One cue a family, or none where there are not two labels in two groups."""
    items, groups = survey.items, survey.groups
    contrasts = survey.task.contrasts(survey.targets) if survey.task.labels else ()
    if len(contrasts) != 1:
        return _tag_cues(survey, contrasts, properties, seed) if contrasts else ()
    labels = np.array([contrasts[0].side(item.target) or "" for item in items])
    sided = np.flatnonzero(labels != "")
    rows = sided[choose_rows(labels[sided], groups[sided], seed=seed)]
    if len(set(labels[rows])) < 2 or np.ptp(groups[rows]) == 0:
        return ()
    families = measure_families(items, rows, properties, contrasts[0])
    return find_cues(families, labels[rows], groups[rows], seed=seed)


def _tag_cues(
    survey: Survey, contrasts: Sequence[Contrast], properties: Sequence[Property], seed: int
) -> tuple[Cue, ...]:
    """Each family against the tag that it parts best, with p corrected for that choice."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(survey.items))[:_MOST_RECORDINGS])
    targets, groups = [survey.items[at].target for at in rows], survey.groups[rows]
    sides = {each: np.array([*map(each.side, targets)]) for each in contrasts}

    def rarer(each: Contrast) -> int:
        return min(len(set(groups[sides[each] == side])) for side in each.sides)

    tags = [
        each for each in sorted(sides, key=rarer, reverse=True)[:_MOST_LABELS] if rarer(each) > 1
    ]
    if not tags:
        return ()

    @functools.cache
    def cues(tag: Contrast) -> dict[str, Cue]:
        families = measure_families(survey.items, rows, properties, tag)
        return {cue.name: cue for cue in find_cues(families, sides[tag], groups, seed=seed)}

    found = []
    for name, family in measure_families(survey.items, rows, properties, tags[0]).items():
        tag = tags[separations(tags, targets, _table(family)).argmax()]
        cue = cues(tag)[name]
        p_value = min(1.0, cue.p_value * len(tags))
        significant = cue.significant and p_value <= _ALPHA
        found.append(replace(cue, tag=tag.column, p_value=p_value, significant=significant))
    return tuple(found)


def choose_rows(labels: np.ndarray, groups: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Enough recordings of each label that can be learned."""
    numbers = np.unique(labels, return_inverse=True)[1]
    common = _of_common_labels(numbers, groups)
    numbers = np.unique(numbers[common], return_inverse=True)[1]
    return common[_sample(numbers, np.random.default_rng(seed))]


def find_cues(
    families: dict[str, Family], labels: np.ndarray, groups: np.ndarray, *, seed: int = 0
) -> tuple[Cue, ...]:
    names, truth = np.unique(labels, return_inverse=True)
    rng = np.random.default_rng(seed)
    labellings = _labellings(truth, groups, rng)
    # Folds that followed the true labels would favour them over the shuffled ones.
    folds = make_folds(np.zeros_like(truth), groups, _FOLDS, seed)
    tables = list(map(_table, families.values()))
    scores = cached(
        cache_key("cues", _VERSION, tables, labellings, folds),
        lambda: {"scores": np.array([_scores(table, labellings, folds) for table in tables])},
    )["scores"]
    best_by_luck = scores[:, 1:].max(axis=0)

    cues, chance = [], 1 / len(names)
    for (name, family), score in zip(families.items(), scores[:, 0].tolist(), strict=True):
        p_value = (1 + int(np.count_nonzero(best_by_luck >= score - 1e-9))) / (1 + SHUFFLES)
        columns = family.columns
        measure = max(columns, key=lambda key: _separation(_columns(columns[key]), truth))
        cues.append(
            Cue(
                name,
                score,
                p_value <= _ALPHA and score > chance + 1e-9,
                p_value,
                chance,
                measure,
                family.may_be_content,
                {str(label): columns[measure][truth == at] for at, label in enumerate(names)},
                family.spectra,
            )
        )
    return tuple(cues)


def _of_common_labels(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A stray label cannot be learned, and would only take recordings from those that can."""
    group_counts = np.bincount(np.unique(np.stack([labels, groups]), axis=1)[0])
    common = (group_counts >= 2) & (np.bincount(labels) >= _FOLDS)
    return np.flatnonzero(common[labels]) if common.sum() >= 2 else np.arange(len(labels))


def _sample(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    largest = sorted(members(labels), key=len, reverse=True)[:_MOST_LABELS]
    most = None if len(labels) <= _MOST_RECORDINGS else _MOST_RECORDINGS // len(largest)
    return np.sort(np.concatenate([rng.permutation(label)[:most] for label in largest]))


def _labellings(truth: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The true labels, then shuffles. A group's recordings of one label move together."""
    units, unit = np.unique(np.stack([truth, groups]), axis=1, return_inverse=True)
    shuffled = rng.permuted(np.tile(units[0], (SHUFFLES, 1)), axis=1)
    return np.vstack([truth, shuffled[:, unit.ravel()]])


def _table(family: Family) -> np.ndarray:
    return np.hstack([*map(_columns, family.columns.values())])


def _columns(values: np.ndarray) -> np.ndarray:
    """Standardised numbers, or a column for each category."""
    if values.dtype.kind == "U":
        columns = (values[:, None] == np.unique(values)).astype(float)
    else:  # one file of an hour must not flatten the differences among the rest
        columns = np.clip(values, *np.quantile(values, [0.02, 0.98]))[:, None]
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-3)


def _separation(columns: np.ndarray, truth: np.ndarray) -> float:
    """The share of the variance that lies between the labels."""
    between = sum(len(rows) * (columns[rows].mean(axis=0) ** 2).sum() for rows in members(truth))
    return float(between / max((columns**2).sum(), 1e-9))


def _scores(table: np.ndarray, labellings: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The cross-validated balanced accuracy under each labelling, many at a time."""
    n_labels = labellings.max() + 1
    table = table[:, np.ptp(table, axis=0) > 0]
    if table.shape[1] == 0:
        return np.full(len(labellings), 1 / n_labels)
    terms = np.hstack([np.ones((len(table), 1)), table, table**2])
    scores = []
    for batch in np.array_split(labellings, 1 + labellings.size * n_labels // 4_000_000):
        marks = (batch[:, None] == np.arange(n_labels)[:, None]).astype(float)
        marks = marks.reshape(-1, len(table))
        totals = marks @ terms

        def fit_and_test(
            _: np.ndarray, test: np.ndarray, marks: np.ndarray = marks, totals: np.ndarray = totals
        ) -> tuple[np.ndarray, None]:
            sums = (totals - marks[:, test] @ terms[test]).reshape(-1, n_labels, terms.shape[1])
            densities = terms[test] @ _weights(sums).reshape(totals.shape).T
            return densities.reshape(len(test), -1, n_labels).argmax(axis=2), None

        correct = batch == cross_validate(fit_and_test, folds)[0].T
        hits = marks.reshape(len(batch), n_labels, -1) @ correct[:, :, None]
        scores.append((hits.ravel() / totals[:, 0]).reshape(-1, n_labels).mean(axis=1))
    return np.concatenate(scores)


def _weights(sums: np.ndarray) -> np.ndarray:
    """From each label's sums of 1, x and x², the weights of those terms in its log density."""
    counts = sums[..., :1]
    firsts, seconds = np.split(sums[..., 1:], 2, axis=-1)
    means = firsts / np.maximum(counts, 1)
    squares = np.maximum(seconds - firsts * means, 0)
    pooled = squares.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    # Where two labels are the same, the choice must not hang on their counts or on rounding:
    # both reveal which label was held out. So all shrink alike, and the first wins a tie.
    shrinkage = 10 / (10 + counts.mean(axis=1, keepdims=True))
    variances = (1 - shrinkage) * squares / np.maximum(counts, 1) + shrinkage * pooled + 0.01
    constant = -0.5 * (np.log(variances) + means**2 / variances).sum(axis=-1, keepdims=True)
    constant -= 1e-3 * np.arange(sums.shape[1])[:, None]
    constant[counts < 0.5] = -1e30
    return np.concatenate([constant, means / variances, -0.5 / variances], axis=-1)
