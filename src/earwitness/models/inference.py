"""The one inference engine: requests in, a matrix of scores out, for any model.

It batches excerpts, pools their scores, and keeps one item's failure from the rest. A model that is
a system's features and a learner gets those features from the cache, so that `audit` shares them
with training and only the features, never the models, travel to workers.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from earwitness.audio.excerpts import Excerpt, sounding_seconds
from earwitness.audio.signal import Stream
from earwitness.corpus.item import Item
from earwitness.learning.novelty import THRESHOLD
from earwitness.learning.scores import NO_SCORES, Scores
from earwitness.models.answer_cache import AnswerCache
from earwitness.models.extraction import Extracted, Extractor
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource, Request
from earwitness.models.windowing import Windowing
from earwitness.runtime.errors import EarwitnessError, Failure, RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import require_visible, tolerant_map, workers_requested
from earwitness.runtime.progress import progress

_BATCH_BYTES = 1 << 24  # of features that are scored together
_MOST_ROWS = 256  # that a `Tally` holds apart, unless it keeps a timeline


class Timeline(NamedTuple):
    """One request's excerpts or windows."""

    scores: Scores
    seconds: np.ndarray  # for which each has sound, which is its weight
    spans: Sequence[tuple[float, float]] = ()  # in seconds, where a timeline was asked for
    damage: Sequence[str] = ()  # the decoder's warnings, where it read the whole item
    anywhere: bool = False  # whether a tag in one window is a tag of the whole
    pieces: int = 1  # how many were heard, of which early ones may have been pooled
    sample_rate: int = 0

    def pooled(self) -> Scores:
        """The mean of the scores, or for tags in windows each one's highest."""
        mean = self.scores.pooled(np.zeros(len(self.seconds), int), self.seconds)
        if not self.anywhere:
            return mean
        return replace(mean, values=np.fmax.reduce(self.scores.values, keepdims=True))

    @property
    def novel(self) -> np.ndarray:
        """Which rows are unlike the training set."""
        novelty = self.scores.novelty
        return np.zeros(len(self.seconds), bool) if novelty is None else novelty > THRESHOLD

    def part(self, rows: np.ndarray) -> Timeline:
        return self._replace(scores=self.scores[rows], seconds=self.seconds[rows])

    def rejecting(self) -> Timeline:
        """With no say for the novel windows in the scores. They still count in the novelty."""
        novel = self.novel
        if novel.all() or not novel.any():
            return self
        values = np.where(novel[:, None], self.part(~novel).pooled().values, self.scores.values)
        return self._replace(scores=replace(self.scores, values=values))


class Tally:
    """Gathers a `Timeline`. Without `keep` it pools early rows, so that memory does not grow."""

    def __init__(self, model: Predictor, windowing: Windowing, *, keep: bool) -> None:
        self._anywhere = model.task == "multilabel" and math.isfinite(windowing.as_trained)
        self._keep, self._pieces, self._rate = keep, 0, 0
        self._rows: list[Scores] = []
        self._seconds: list[float] = []
        self._spans: list[tuple[float, float]] = []

    def add(self, excerpt: Excerpt, row: Scores) -> None:
        if self._keep:
            self._spans.append(excerpt.span)
        elif len(self._rows) >= _MOST_ROWS:
            so_far = self.timeline()
            parts = [so_far.part(rows) for rows in (so_far.novel, ~so_far.novel) if rows.any()]
            self._rows = [each.pooled() for each in parts]
            self._seconds = [each.seconds.sum() for each in parts]
        self._rows.append(row)
        self._seconds.append(sounding_seconds(excerpt.audio))
        self._pieces, self._rate = self._pieces + 1, excerpt.audio.sample_rate

    def timeline(self) -> Timeline:
        scores, seconds = Scores.stack(self._rows), np.array(self._seconds)
        return Timeline(scores, seconds, self._spans, (), self._anywhere, self._pieces, self._rate)


@dataclass(frozen=True)
class Scorer:
    """A model, with the way in which its audio is cut and scored."""

    model: Predictor
    windowing: Windowing
    repeats: int = 1
    timeline: bool = False  # whether every window's row and span is kept

    def cut(self, stream: Stream) -> Iterator[Excerpt]:
        silence = self.model.detector is not None  # only then is there an answer for it
        return self.windowing.cut(stream, mono=self.model.mono, silence=silence)

    def tally(self) -> Tally:
        return Tally(self.model, self.windowing, keep=self.timeline)

    def score(self, loads: Sequence[Callable[[], Iterable[Excerpt] | None]]) -> list[Outcome]:
        """Score what each function loads, in the model's batches, holding one batch at a time."""
        outcomes: list[Outcome] = [None] * len(loads)

        def batches() -> Iterator[list[tuple[int, Excerpt]]]:
            batch, seconds = [], 0.0
            for index, load in enumerate(loads):
                try:
                    for excerpt in (each for each in load() or () for _ in range(self.repeats)):
                        batch.append((index, excerpt))
                        seconds += excerpt.audio.seconds
                        if len(batch) >= model.batch_size and seconds >= model.batch_seconds:
                            yield batch
                            batch, seconds = [], 0.0
                except RecordingError as error:
                    outcomes[index] = Failure(error.reason)
            if batch:
                yield batch

        model = self.model
        tallies: dict[int, Tally] = defaultdict(self.tally)
        for batch in batches():
            scored = model.score([excerpt.audio for _, excerpt in batch])
            for (index, excerpt), row in zip(batch, scored, strict=True):
                if isinstance(row, Failure):
                    outcomes[index] = outcomes[index] or row
                else:
                    tallies[index].add(excerpt, row)
        for index, tally in tallies.items():
            outcomes[index] = outcomes[index] or tally.timeline()
        return outcomes


Outcome = Timeline | Failure | None  # None where the change found nothing to change


@dataclass(frozen=True, eq=False)
class Inference:
    """An outcome and a row of scores for each request. Only a `Timeline` has scores in its row."""

    outcomes: list[Outcome]

    @functools.cached_property
    def scores(self) -> Scores:
        rows = [
            each.pooled() if isinstance(each, Timeline) else NO_SCORES for each in self.outcomes
        ]
        return Scores.stack(rows)

    @property
    def failures(self) -> dict[int, Failure]:
        return {at: each for at, each in enumerate(self.outcomes) if isinstance(each, Failure)}


def infer(
    models: Sequence[Predictor],
    requests: Sequence[Request],
    source: ExcerptSource,
    *,
    description: str,
    repeats: int = 1,
    patience: int | None = None,
    check: Callable[[Scores], object] | None = None,
    windowing: Windowing | None = None,
    timeline: bool = False,
) -> Inference:
    """Score each request with its own model. Several models must share one system.

    Neighbouring requests for one item decode it once. Each excerpt is scored `repeats` times, for
    a model that is random. It is an error if the first `patience` requests all fail. `check`
    gets the first scores, and may refuse them before the long work. `windowing` is by default the
    model's own, and with `timeline` every window is kept.
    """
    require_visible({request.item.path for request in requests})
    jobs = [list(job) for _, job in itertools.groupby(requests, lambda request: id(request.item))]
    outcomes: list[Outcome] = []
    if not jobs:
        return Inference(outcomes)
    done: Any
    windowing = windowing or models[0].windowing or Windowing()
    uncut = not any(job[0].item.seconds > windowing.as_trained for job in jobs)
    if models[0].system and source.count and uncut:
        done = _from_features(models, Extractor(models[0].system, source), jobs, description)
    else:
        scorer = Scorer(models[0].for_workers(), windowing, repeats, timeline)
        done = _from_audio(scorer, source, jobs, description)
    with closing(done):
        for outcome in done:
            outcomes.append(outcome)
            if check and isinstance(outcome, Timeline):
                check(outcome.pooled())
                check = None
            if len(outcomes) == patience and all(isinstance(each, Failure) for each in outcomes):
                facts = {"path": requests[len(outcomes) - 1].item.path, "reason": outcome.reason}
                raise EarwitnessError(Note("inference.broken", count=patience, **facts))
    return Inference(outcomes)


def _from_audio(
    scorer: Scorer, source: ExcerptSource, jobs: list[list[Request]], description: str
) -> Iterator[Outcome]:
    model = scorer.model
    step = max(1, model.batch_size // (scorer.repeats * len(jobs[0])))
    batches = [jobs[start : start + step] for start in range(0, len(jobs), step)]
    work = functools.partial(_score_jobs, scorer, source)
    here = not (model.parallel or workers_requested())
    needs = model.system.features.worker_bytes if model.system else 0
    results = tolerant_map(work, batches, here=here, worker_bytes=needs)
    with progress(description, len(jobs)) as advance:
        for done, batch in zip(results, batches, strict=True):
            advance(len(batch))
            if not isinstance(done, Failure):
                yield from done
                continue
            # The worker crashed, which should cost only the request that is at fault.
            alone = [[[request]] for job in batch for request in job]
            retried = tolerant_map(work, alone, worker_bytes=needs)
            for again in retried if len(alone) > 1 else [done]:
                yield (
                    Failure(again.reason, by_model=True) if isinstance(again, Failure) else again[0]
                )


def _score_jobs(scorer: Scorer, source: ExcerptSource, jobs: list[list[Request]]) -> list[Outcome]:
    damage: dict[Item, list[str]] = {}
    requests = [request for job in jobs for request in job]
    load = (source if source.count else replace(source, mono=False, cut=scorer.cut)).loader(damage)

    def pieces(request: Request) -> Iterable[Excerpt] | None:
        excerpts = request.excerpts(load)
        if not (source.count and excerpts and request.item.seconds > scorer.windowing.as_trained):
            return excerpts
        # A change is made to a whole excerpt, as it would be to a file, and then that is cut.
        windows = replace(scorer, windowing=scorer.windowing.for_timeline)
        return (window for each in excerpts for window in windows.cut(Stream.of(each.audio)))

    cache = AnswerCache.of(scorer.model, source, scorer.repeats)
    known = [cache and cache.fetch(request) for request in requests]
    outcomes: list[Outcome] = [Timeline(*each) if each else None for each in known]
    new = [at for at, each in enumerate(known) if not each]
    loads = [functools.partial(pieces, requests[at]) for at in new]
    for at, outcome in zip(new, scorer.score(loads), strict=True):
        if isinstance(outcome, Timeline):
            outcome = outcome._replace(damage=damage.get(requests[at].item, ()))
            if cache:
                cache.store(requests[at], outcome.scores, outcome.seconds)
        outcomes[at] = outcome
    return outcomes


def _from_features(
    models: Sequence[Predictor], extractor: Extractor, jobs: list[list[Request]], description: str
) -> Iterator[Outcome]:
    batch: list[tuple[Predictor, Extracted]] = []
    size = 0
    extracted = itertools.chain.from_iterable(extractor.map(jobs, description))
    for found, model in zip(extracted, models, strict=True):
        batch.append((model, found))
        size += found["frames"].nbytes if isinstance(found, dict) else 0
        if size > _BATCH_BYTES:
            yield from _score_features(extractor, batch)
            batch, size = [], 0
    yield from _score_features(extractor, batch)


def _score_features(
    extractor: Extractor, batch: list[tuple[Predictor, Extracted]]
) -> Iterator[Outcome]:
    bags: dict[Predictor, list[np.ndarray]] = defaultdict(list)
    for model, found in batch:
        if isinstance(found, dict):
            bags[model] += extractor.bags(found)
    left = {model: model.cached_scores(own) for model, own in bags.items()}
    for model, found in batch:
        if isinstance(found, dict):
            count = len(found["seconds"])
            own, left[model] = left[model][:count], left[model][count:]
            yield Timeline(own, found["seconds"])
        else:
            yield found
