"""Labelling files of any length with any model."""

from dataclasses import dataclass
from typing import Any

from earwitness.corpus.addresses import fragment
from earwitness.corpus.recordings import Paths, recordings_in
from earwitness.models.adapters.loading import as_predictor
from earwitness.models.inference import Timeline, infer
from earwitness.models.outputs import Outputs
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import Skipped
from earwitness.runtime.results import Result


@dataclass(frozen=True)
class ExcerptPrediction:
    """Silent excerpts have none. In a segment, times count from its start."""

    start_seconds: float
    end_seconds: float
    predicted: Any
    scores: dict[str, float]


@dataclass(frozen=True)
class FilePrediction:
    path: str
    predicted: Any  # a label, a tuple of tags, a number, or None for an embedding
    scores: dict[str, float]
    warnings: tuple[str, ...]
    timeline: tuple[ExcerptPrediction, ...] | None
    start: float | None = None  # of a segment, in seconds
    end: float | None = None


@dataclass(frozen=True)
class Predictions(Result):
    kind = "predict"

    model: str
    task: str  # as in `Audit`
    predictions: tuple[FilePrediction, ...]
    skipped: tuple[Skipped, ...]


@shared_arguments
def predict(model: Any, paths: Paths, *, timeline: bool = False) -> Predictions:
    """Label files, the audio files inside folders, or each row of a table.

    paths: one file or folder, or several; or one table or `Corpus`, whose rows may be segments.
    timeline: whether to keep the answer for each excerpt of 30 s too.

    >>> predict("model.safetensors", "clip.mp3").predictions[0].predicted  # doctest: +SKIP
    'wren'
    """
    items, skipped = recordings_in(paths)
    predictor = as_predictor(model)
    requests, source = [Request(item) for item in items], ExcerptSource(mono=predictor.mono)
    inference = infer([predictor] * len(items), requests, source, description="Predicting")

    outputs = Outputs.alone(predictor, inference.scores)
    scores = outputs.scores(inference.scores)

    def excerpts(found: Timeline) -> tuple[ExcerptPrediction, ...]:
        own = outputs.scores(found.scores)
        rows = enumerate(zip(found.spans, outputs.predictions(own), strict=True))
        return tuple(ExcerptPrediction(*span, said, own.row(at)) for at, (span, said) in rows)

    names = [item.name + fragment(item.start, item.end) for item in items]
    skipped += tuple(Skipped(names[at], why.reason) for at, why in inference.failures.items())
    rows = enumerate(zip(items, inference.outcomes, outputs.predictions(scores), strict=True))
    return Predictions(
        predictor.name,
        outputs.kind,
        tuple(
            FilePrediction(
                item.name,
                said,
                scores.row(at),
                (*found.damage,),
                excerpts(found) if timeline else None,
                item.start,
                item.end,
            )
            for at, (item, found, said) in rows
            if isinstance(found, Timeline)
        ),
        skipped,
    )
