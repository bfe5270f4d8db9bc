"""Training a model on a corpus."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earwitness.corpus.corpus import Corpus, input_files
from earwitness.corpus.split import check_training_side, describe, keeps_groups
from earwitness.evaluation.preparation import Prepared, prepare, system_options
from earwitness.models.extraction import CorpusFeatures, extract_corpus
from earwitness.models.model import Model
from earwitness.models.system import EXCERPTS
from earwitness.models.training import finished, fit
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import Skipped, warn_skipped
from earwitness.runtime.files import StrPath, check_outputs, write_outputs
from earwitness.runtime.progress import progress
from earwitness.runtime.results import Result


@dataclass(frozen=True)
class Training(Result):
    kind = "train"

    layout: tuple[str, ...]  # what was taken as label, group and split
    path: str
    model: str
    task: str
    labels: tuple[str, ...]
    recordings: int
    window: float | None  # seconds; None for excerpts of 30 s
    system: dict[str, Any]
    details: dict[str, Any]
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]


@shared_arguments
def train(
    corpus: Corpus | StrPath,
    *,
    split: StrPath | None = None,
    partition: str | None = None,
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
) -> Model:
    """Train a system on a corpus, or on the training side of its own split where it has one.

    split: a folder with train.txt and test.txt, to train on its training side alone.
    partition: 'grouped' sets the corpus's own split aside, to learn from everything.

    >>> train("sounds/", features="mfcc").save("model.safetensors")  # doctest: +SKIP
    """
    prepared, extracted = _features(corpus, split, partition, seed=seed, **system_options(locals()))
    warn_skipped((*prepared.survey.skipped, *extracted.skipped))
    return final_model(extracted)


def train_to_file(
    corpus: Corpus | StrPath,
    out: StrPath,
    *,
    split: StrPath | None = None,
    partition: str | None = None,
    **system: Any,
) -> Training:
    """As `train`, but save the model and say what went into it."""
    check_outputs(Training.kind, [out], input_files(corpus, system.get("dictionary"), split=split))
    prepared, extracted = _features(corpus, split, partition, **system)
    surveyed, sides, _ = prepared
    model = final_model(extracted)
    write_outputs(Training.kind, {Path(out): model.to_bytes()})
    return Training(
        describe(surveyed, sides),
        str(out),
        model.name,
        model.task,
        model.labels,
        len(extracted.usable),
        model.window,
        model.system.settings(),
        model.fitted.details,
        (*(sides.notes if sides else ()), *surveyed.notes, *model.fitted.notes),
        (*surveyed.skipped, *extracted.skipped),
    )


def _features(
    corpus: Corpus | StrPath, split: StrPath | None, partition: str | None, **options: Any
) -> tuple[Prepared, CorpusFeatures]:
    keeps_groups(partition, fixed=split is not None)
    prepared = prepare(corpus, split=split, partition=partition, tests=False, **options)
    surveyed, sides, [system] = prepared
    if sides:
        check_training_side(sides)
    return prepared, extract_corpus(system, surveyed.items, only=sides.train if sides else None)


def final_model(features: CorpusFeatures) -> Model:
    with progress("Training", 1) as advance:
        model = finished(fit(features, features.usable), features, features.usable)
        advance(1)
    return model
