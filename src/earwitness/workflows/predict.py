"""Labelling files and streams of any length with any model."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from earwitness.audio.live import open_pipe
from earwitness.audio.signal import Stream
from earwitness.corpus.addresses import fragment
from earwitness.corpus.item import Item
from earwitness.corpus.recordings import Paths, recordings_in
from earwitness.learning.novelty import KEPT, SILENCE
from earwitness.models.adapters.loading import as_predictor
from earwitness.models.inference import Inference, Scorer, Timeline, infer
from earwitness.models.outputs import Outputs
from earwitness.models.requests import ExcerptSource, Request
from earwitness.models.streaming import live_answers, scorer_for
from earwitness.models.timeline import Event, WindowPrediction, answers, events
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import EarwitnessError, Failure, Skipped
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.registry import resolve
from earwitness.runtime.results import HIDDEN, Result

PIPE = "-"  # the path of audio from standard input


@dataclass(frozen=True)
class FilePrediction:
    path: str
    predicted: Any  # a label, a tuple of tags, a number, or None for an embedding
    scores: dict[str, float]
    novelty: float | None  # from 0 to 1, larger for audio less like the training set
    novel: bool | None  # whether that lies over the threshold
    windows: int  # how many pieces the answer comes from
    warnings: tuple[str, ...]
    timeline: tuple[WindowPrediction, ...] | None
    events: tuple[Event, ...] | None
    start: float | None = None  # of a segment, in seconds
    end: float | None = None
    sample_rate: int = field(default=0, metadata=HIDDEN)
    file: str = field(default="", metadata=HIDDEN)  # absolute


@dataclass(frozen=True)
class Predictions(Result):
    kind = "predict"

    model: str
    task: str  # as in `Audit`
    window: float | None  # seconds; None for excerpts of 30 s
    hop: float | None  # None where windows end as the sound changes
    predictions: tuple[FilePrediction, ...]
    notes: tuple[str, ...]
    skipped: tuple[Skipped, ...]

    def save_events(self, path: StrPath) -> None:
        """Write the events as CSV (.csv), Audacity's labels (.txt) or for Raven (.selections.txt).

        `{name}` in `path` stands for each audio file's name, which then has a file of its own.
        """
        resolve("report.events:save_events")(self, path, "save_events")


@shared_arguments
def predict(
    model: Any,
    paths: Paths,
    *,
    timeline: bool = False,
    window: float | None = None,
    hop: float | None = None,
    reject: bool = False,
) -> Predictions:
    """Label files, the audio files inside folders, or each row of a table.

    paths: one file or folder, or several; or one table or `Corpus`, whose rows may be segments.
    timeline: whether to keep each window's answer, and the events that they make. It is implied
        by `window` and `hop`.
    window: the seconds that the model hears at once. By default about as many as in training, up
        to where the sound changes, or 30 for a model that does not know.
    hop: the seconds from one window's start to the next. By default, the window's length.
    reject: whether to answer "unknown" for audio that is unlike the training set.

    >>> predict("model.safetensors", "clip.mp3").predictions[0].predicted  # doctest: +SKIP
    'wren'
    """
    items, skipped = recordings_in(paths)
    scorer = scorer_for(as_predictor(model), window, hop, reject)
    timeline = timeline or scorer.windowing.hop is not None

    def heard(some: list[Item], timeline: bool) -> Inference:
        return infer(
            [scorer.model] * len(some),
            [Request(item) for item in some],
            ExcerptSource(),
            description="Predicting",
            windowing=scorer.windowing.for_timeline if timeline else scorer.windowing,
            timeline=timeline,
        )

    first = heard(items, timeline)
    wholes = list(first.outcomes)
    if timeline and scorer.windowing.whole:
        # A timeline must not change the answer for a recording that training would hear whole.
        longest = scorer.windowing.as_trained
        again = [
            at
            for at, each in enumerate(wholes)
            if isinstance(each, Timeline) and each.spans[-1][1] <= longest
        ]
        for at, each in zip(again, heard([items[at] for at in again], False).outcomes, strict=True):
            wholes[at] = each
    found = _predictions(scorer, items, Inference(wholes), first if timeline else None, reject)
    return replace(found, skipped=(*skipped, *found.skipped))


def predict_pipe(
    model: Any,
    file: io.BufferedIOBase,
    report: Callable[[WindowPrediction], None],
    *,
    timeline: bool,
    window: float | None,
    hop: float | None,
    reject: bool,
) -> Predictions:
    """As `predict`, but `report` gets each window as it ends. An interrupt ends the stream."""
    scorer = replace(scorer_for(as_predictor(model), window, hop, reject), timeline=timeline)
    stream, warnings = open_pipe(file)
    head: list[np.ndarray] = []  # all of a stream that training would hear whole
    room = scorer.windowing.whole * stream.sample_rate

    def chunks() -> Iterator[np.ndarray]:
        nonlocal room
        for chunk in stream.chunks():
            if (room := room - len(chunk)) >= 0:
                head.append(chunk)
            yield chunk

    tally, heard = scorer.tally(), False
    with suppress(KeyboardInterrupt):
        for each in live_answers(
            scorer, replace(stream, chunks=chunks), reject=reject, tally=tally
        ):
            heard = True
            report(each)
    if not heard:
        raise EarwitnessError(Note("streams.nothing_answered"))
    windows = whole = tally.timeline()
    if room >= 0:
        [found] = scorer.score([lambda: scorer.cut(Stream(head.__iter__, stream.sample_rate))])
        whole = found if isinstance(found, Timeline) else whole
    whole = whole._replace(damage=warnings)
    kept = Inference([windows]) if timeline else None
    return _predictions(scorer, [Item(PIPE, PIPE)], Inference([whole]), kept, reject)


def _predictions(
    scorer: Scorer, items: list[Item], wholes: Inference, windows: Inference | None, reject: bool
) -> Predictions:
    model = scorer.model
    if reject:
        wholes = Inference(
            [e.rejecting() if isinstance(e, Timeline) else e for e in wholes.outcomes]
        )
    outputs = Outputs.alone(model, wholes.scores)
    said = answers(model, wholes.scores, reject=reject, outputs=outputs)
    predictions, skipped = [], []
    for at, (item, whole) in enumerate(zip(items, wholes.outcomes, strict=True)):
        if isinstance(whole, Failure):
            skipped.append(Skipped(item.name + fragment(item.start, item.end), whole.reason))
        if not isinstance(whole, Timeline):
            continue
        timeline = None
        if windows and isinstance(own := windows.outcomes[at], Timeline):
            rows = zip(
                own.spans, answers(model, own.scores, reject=reject, outputs=outputs), strict=True
            )
            timeline = tuple(WindowPrediction.of(span, answer) for span, answer in rows)
        doubts = [Note("audio.silent")] if said[at].novelty == SILENCE else []
        share = float(np.average(whole.novel, weights=whole.seconds))
        if share > 2 * (1 - KEPT) and not said[at].novel:
            doubts.append(Note("inference.partly_novel", share=share))
        predictions.append(
            FilePrediction(
                item.name,
                *said[at],
                whole.pieces,
                (*whole.damage, *doubts),
                timeline,
                events(timeline) if timeline else None,
                item.start,
                item.end,
                whole.sample_rate,
                item.path,
            )
        )
    notes = []
    if reject and model.detector and model.detector.recordings < KEPT / (1 - KEPT):
        notes.append(Note("inference.rough_threshold", count=model.detector.recordings))
    seconds, hop = scorer.windowing.seconds, scorer.windowing.hop
    if seconds and hop and hop > seconds:
        notes.append(Note("inference.unheard", share=1 - seconds / hop))
    return Predictions(
        model.name, outputs.kind, seconds, hop, (*predictions,), (*notes,), (*skipped,)
    )
