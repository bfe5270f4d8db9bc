"""The main job: inspect, evaluate, audit and train, on one reading of the corpus."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from earwitness.auditing.procedure import LIMIT, Limit, audit_survey, check_limit
from earwitness.auditing.result import Audit
from earwitness.auditing.selection import QUICK, choose_interventions
from earwitness.corpus.corpus import Corpus, input_files
from earwitness.corpus.split import FOLDS, keeps_groups
from earwitness.evaluation.preparation import prepare, system_options
from earwitness.evaluation.procedure import evaluate_systems
from earwitness.evaluation.result import Evaluation
from earwitness.inspection.procedure import inspect_survey
from earwitness.inspection.result import Inspection
from earwitness.models.model import Model
from earwitness.models.system import EXCERPTS
from earwitness.models.training import finished
from earwitness.properties.names import choose_properties
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import Skipped
from earwitness.runtime.files import StrPath, check_outputs, write_outputs
from earwitness.runtime.results import HIDDEN, REPORT, Result, report_files
from earwitness.workflows.train import final_model

OUTPUTS = (*REPORT, "model.safetensors")
_OUTPUT_BYTES = 30_000_000  # about what a thousand recordings lead to


@dataclass(frozen=True, repr=False)
class Run(Result):
    kind = "run"

    layout: tuple[str, ...]  # what was taken as label, group and split
    inspect: Inspection
    evaluate: Evaluation
    audit: Audit
    skipped: tuple[Skipped, ...]
    seed: int
    model: Model = field(metadata=HIDDEN)
    out: Path | None = field(default=None, metadata=HIDDEN)
    audio: bool = field(default=True, metadata=HIDDEN)  # whether its page may have players
    preface: str | None = field(default=None, metadata=HIDDEN)
    postscript: str | None = field(default=None, metadata=HIDDEN)

    def __repr__(self) -> str:
        return f"<Run: {self.evaluate!r}>"


@shared_arguments
def run(
    corpus: Corpus | StrPath,
    *,
    out: StrPath | None = None,
    split: StrPath | None = None,
    partition: str | None = None,
    folds: int = FOLDS,
    interventions: Any = None,
    properties: Any = None,
    limit: Limit = LIMIT,
    deep: bool = False,
    audio: bool = True,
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
) -> Run:
    """Inspect, evaluate, audit and train.

    Each recording is audited with the model of the fold that never saw its group. The saved model
    is trained on everything, or on the training side of `split` or of the corpus's own split.

    out: a folder for report.html, results.json and model.safetensors.
    features: a feature set or its name, or several to compare, of which the first is kept.

    >>> run("sounds/", out="results/").evaluate.balanced_accuracy  # doctest: +SKIP
    0.81
    """
    options = system_options(locals())
    grouped = keeps_groups(partition, folds, fixed=split is not None)
    check_limit(limit)
    chosen = choose_properties(properties)
    changes = choose_interventions(interventions or (None if deep else QUICK))
    if out is not None:
        inputs = input_files(corpus, dictionary, split=split)
        paths = [Path(out, name) for name in OUTPUTS]
        check_outputs(Run.kind, paths, inputs, needed_bytes=_OUTPUT_BYTES)

    prepared = prepare(corpus, split=split, partition=partition, tests=True, seed=seed, **options)
    evaluation, held, extracted = evaluate_systems(
        prepared, grouped=grouped, folds=folds, seed=seed
    )
    surveyed, sides, _ = prepared
    inspection = inspect_survey(
        surveyed, chosen, split=sides, features=extracted, held_out=held, seed=seed, audio=audio
    )
    models = held.model_of_each()
    audit = audit_survey(
        surveyed, models, changes, chosen, limit=limit, deep=deep, audio=audio, seed=seed
    )
    if sides and sides.has_sides:
        model = finished(held.models[0], extracted, held.split.train)
    else:
        model = final_model(extracted)
    skipped = tuple(dict.fromkeys((*evaluation.skipped, *audit.skipped)))
    result = Run(
        evaluation.layout, inspection, evaluation, audit, skipped, seed, model, audio=audio
    )
    return result if out is None else save_run(result, out, Run.kind, audio=audio)


def save_run(result: Run, out: StrPath, command: str, *, audio: bool) -> Run:
    model = {Path(out, OUTPUTS[-1]): result.model.to_bytes()}
    write_outputs(command, report_files(result, out, audio=audio) | model)
    return dataclasses.replace(result, out=Path(out))
