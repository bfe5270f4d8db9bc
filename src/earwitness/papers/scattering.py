"""The study of Rodríguez-Algarra, Sturm and Maruri-Aguilar (ISMIR 2016), on any corpus.

Six scattering classifiers meet three interventions: another partition, another classifier, and a
high-pass on the test recordings. The partition that is meant to keep artists apart is called
"grouped" here, made or given; the paper calls it fault-filtered.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from earwitness.corpus.corpus import Corpus
from earwitness.corpus.split import Split, learnable, read_split, split_off_quarter
from earwitness.corpus.survey import Survey, survey
from earwitness.evaluation.metrics import LabelScore, ScoredItems
from earwitness.features.names import feature_set
from earwitness.features.scattering.sets import SAMPLE_RATE, scattering_set
from earwitness.interventions.names import intervention
from earwitness.models.extraction import extract_corpus
from earwitness.models.system import System
from earwitness.papers import scattering_cells
from earwitness.papers.scattering_cells import PARTITIONS, VARIANTS, Cell, Trial, measure
from earwitness.papers.scattering_claims import Claim, judge
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import Skipped, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import parallel_map
from earwitness.runtime.progress import progress
from earwitness.runtime.results import HIDDEN, Result
from earwitness.workflows.analysis import Analysis, analyse_features

SETS = "abcdef"

_FEW_GROUPS = 20


@dataclass(frozen=True)
class SetSize:
    set: str
    dimensions: int
    paper: int
    anden_mallat: tuple[float, float]  # their score over ten random folds, and its deviation


@dataclass(frozen=True)
class SplitSize:
    given: bool  # by the user, and not made here
    trained_on: int
    tested_on: int
    tested_groups: int


@dataclass(frozen=True)
class Merit:
    """The figures of merit of the SVM on set b."""

    partition: str
    high_passed: bool
    balanced_accuracy: float
    paper: float | None
    labels: tuple[LabelScore, ...]
    confusion: np.ndarray | None  # a row for each true label


@dataclass(frozen=True)
class Responses:
    """A filter bank's magnitudes: a row for each wavelet, then one for the low-pass."""

    hz: np.ndarray
    magnitudes: np.ndarray


@dataclass(frozen=True, kw_only=True, repr=False)
class ScatteringStudy(Result):
    kind = "scattering_study"

    claims: tuple[Claim, ...]
    sets: tuple[SetSize, ...]
    partitions: dict[str, SplitSize]
    chance: float
    cells: tuple[Cell, ...]
    merits: tuple[Merit, ...]  # these and the analyses need set b
    analyses: dict[str, Analysis]
    paper_cumulative_variance: dict[str, np.ndarray]
    seed: int
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    banks: tuple[Responses, ...] = dataclasses.field(metadata=HIDDEN)
    dimension_map: np.ndarray = dataclasses.field(metadata=HIDDEN)  # the `dims` of set c

    def cell(self, letter: str, variant: str, partition: str) -> Cell:
        """One result, such as `cell("b", "svm", "random")`."""
        by_name = {(cell.set, cell.variant, cell.partition): cell for cell in self.cells}
        return by_name[letter, variant, partition]

    def __repr__(self) -> str:
        return f"<ScatteringStudy: sets {', '.join(each.set for each in self.sets)}>"


@shared_arguments
def reproduce_scattering(
    corpus: Corpus | StrPath,
    *,
    split: StrPath | None = None,
    random_split: StrPath | None = None,
    sets: str | Iterable[str] = SETS,
    seed: int = 0,
) -> ScatteringStudy:
    """Run the study. Every finished cell is cached, so a second call goes on where one stopped.

    split: a folder of lists that keep groups apart. By default a quarter is held out.
    random_split: likewise, with no regard for groups.
    sets: the letters of the feature sets to run, such as "bc".
    """
    letters = _letters(sets)
    systems = {
        (letter, variant): System.named(f"scattering-{letter}", seed=seed, **options)
        for letter in letters
        for variant, (applies_to, options) in VARIANTS.items()
        if letter in applies_to
    }
    surveyed = survey(
        corpus, least_labels=2, classes=True
    ).by_name()  # which the paper's folds rest on
    given = dict(zip(PARTITIONS, (random_split, split), strict=True))
    partitions = {name: _split(surveyed, name, folder, seed) for name, folder in given.items()}
    tested = np.union1d(*(sides.test for sides in partitions.values()))
    notes: list[str] = list(surveyed.notes)
    skipped = list(surveyed.skipped)
    for name, sides in partitions.items():
        notes += [Note("papers.of_partition", name=name.title(), note=note) for note in sides.notes]
        skipped += sides.skipped

    trials = []
    for (letter, variant), system in systems.items():
        original, high_passed = extract_corpus(system, surveyed.items), None
        if system.classifier == "svm":
            change = intervention("highpass-2016")
            high_passed = extract_corpus(system, surveyed.items, only=tested, changes=[change])
            skipped += high_passed.skipped
        skipped += original.skipped
        trials += [
            Trial(letter, variant, *each, original, high_passed) for each in partitions.items()
        ]
    cells = _measure_all(trials)
    analyses = {
        trial.partition: analyse_features(trial.original, trial.sides)
        for trial in trials
        if (trial.set, trial.variant) == ("b", "tree")
    }
    sizes = {
        name: SplitSize(
            given[name] is not None,
            len(sides.train),
            len(sides.test),
            len(np.unique(surveyed.groups[sides.test])),
        )
        for name, sides in partitions.items()
    }
    if (fewest := min(each.tested_groups for each in sizes.values())) < _FEW_GROUPS:
        notes.append(Note("papers.few_groups", count=fewest))
    notes += [note for cell in cells for note in cell.notes]
    notes += [note for analysis in analyses.values() for note in analysis.notes]

    variances = np.round(np.array(scattering_cells.PAPER_CUMULATIVE_VARIANCE) / 100, 4)
    return ScatteringStudy(
        claims=judge(cells),
        sets=tuple(map(_size, letters)),
        partitions=sizes,
        chance=1 / len(np.unique(surveyed.strata[tested])),
        cells=cells,
        merits=_merits(cells),
        analyses=analyses,
        paper_cumulative_variance=dict(zip(PARTITIONS, variances, strict=True)),
        seed=seed,
        notes=tuple(dict.fromkeys(notes)),
        skipped=tuple(dict.fromkeys(skipped)),
        banks=(_responses(0), _responses(1)),
        dimension_map=feature_set("scattering-c").dims,
    )


def _letters(sets: str | Iterable[str]) -> str:
    text = "".join(sets).lower().replace("scattering-", "")
    letters = "".join(sorted(set(text) - set(", ")))
    if not letters or set(letters) - set(SETS):
        raise UsageError(f"sets is {sets!r}. Give letters from a to f, like b,c.")
    return letters


def _split(surveyed: Survey, name: str, folder: StrPath | None, seed: int) -> Split:
    everything = np.arange(len(surveyed.items))
    if given := read_split(folder, surveyed):
        return learnable(surveyed, given, everything)
    return split_off_quarter(surveyed, everything, grouped=name == "grouped", seed=seed)


def _measure_all(trials: list[Trial]) -> tuple[Cell, ...]:
    """An SVM takes much memory and uses every core by itself. Trees grow side by side."""
    machines = [trial for trial in trials if trial.high_passed is not None]
    trees = [trial for trial in trials if trial.high_passed is None]
    cells = []
    with progress("Training and testing SVMs", len(machines)) as advance:
        for trial in machines:
            cells.append(measure(trial))
            advance(1)
    trees.sort(key=lambda trial: -len(trial.original.system.dims))  # the slowest start first
    cells += parallel_map(measure, trees, description="Growing and testing trees")
    return tuple(sorted(cells, key=lambda cell: (list(VARIANTS).index(cell.variant), cell.set)))


def _size(letter: str) -> SetSize:
    mean, deviation = (round(figure / 100, 3) for figure in scattering_cells.ANDEN_MALLAT[letter])
    dimensions = len(feature_set(f"scattering-{letter}").dims)
    return SetSize(letter, dimensions, scattering_cells.PAPER_DIMENSIONS[letter], (mean, deviation))


def _merits(cells: tuple[Cell, ...]) -> tuple[Merit, ...]:
    def merit(cell: Cell, scored: ScoredItems, paper: float | None) -> Merit:
        high_passed = scored is not cell.answers
        return Merit(cell.partition, high_passed, scored.score().value, paper, *scored.by_label())

    return tuple(
        merit(cell, answers, paper)
        for cell in cells
        if (cell.set, cell.variant) == ("b", "svm") and cell.high_passed_answers
        for answers, paper in (
            (cell.answers, cell.paper),
            (cell.high_passed_answers, cell.paper_high_passed),
        )
    )


def _responses(index: int) -> Responses:
    bank = scattering_set(name="scattering-c").bank(index)
    hz = np.geomspace(0.5, SAMPLE_RATE / 2, 1500)
    rows = [bank.response(j, hz / SAMPLE_RATE) for j in range(len(bank))]
    return Responses(hz, np.abs([*rows, bank.lowpass_response(hz / SAMPLE_RATE)]))
