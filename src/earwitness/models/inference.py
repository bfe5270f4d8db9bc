"""The one inference engine: requests in, a matrix of scores out, for any model.

It batches excerpts, pools their scores, and keeps one item's failure from the rest. A model that is
a system's features and a learner gets those features from the cache, so that `audit` shares them
with training and only the features, never the models, travel to workers.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from earwitness.audio.excerpts import Excerpt, sounding_seconds
from earwitness.corpus.item import Item
from earwitness.learning.scores import NO_SCORES, Scores
from earwitness.models.answer_cache import AnswerCache
from earwitness.models.extraction import Extracted, Extractor
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.errors import EarwitnessError, Failure, RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import require_visible, tolerant_map, workers_requested
from earwitness.runtime.progress import progress

_BATCH_BYTES = 1 << 24  # of features that are scored together


class Timeline(NamedTuple):
    """One request's excerpts."""

    scores: Scores
    seconds: np.ndarray  # for which each has sound, which is its weight
    spans: Sequence[tuple[float, float]] = ()  # in seconds; not kept with cached features
    damage: Sequence[str] = ()  # the decoder's warnings, where it read the whole item

    def pooled(self) -> Scores:
        return self.scores.pooled(np.zeros(len(self.seconds), int), self.seconds)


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
) -> Inference:
    """Score each request with its own model. Several models must share one system.

    Neighbouring requests for one item decode it once. Each excerpt is scored `repeats` times, for
    a model that is random. It is an error if the first `patience` requests all fail. `check`
    gets the first scores, and may refuse them before the long work.
    """
    require_visible({request.item.path for request in requests})
    jobs = [list(job) for _, job in itertools.groupby(requests, lambda request: id(request.item))]
    outcomes: list[Outcome] = []
    if not jobs:
        return Inference(outcomes)
    done: Any
    if models[0].system and source.count:
        done = _from_features(models, Extractor(models[0].system, source), jobs, description)
    else:
        done = _from_audio(models[0], source, jobs, repeats, description)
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


def score_excerpts(
    model: Predictor, loads: Sequence[Callable[[], Iterable[Excerpt] | None]], repeats: int = 1
) -> list[Outcome]:
    """Score what each function loads, in the model's batches, holding one batch at a time."""
    outcomes: list[Outcome] = [None] * len(loads)

    def waiting() -> Iterator[tuple[int, Excerpt]]:
        for index, load in enumerate(loads):
            try:
                for excerpt in load() or ():
                    yield from [(index, excerpt)] * repeats
            except RecordingError as error:
                outcomes[index] = Failure(error.reason)

    rows = defaultdict(list)
    excerpts = waiting()
    while batch := list(itertools.islice(excerpts, model.batch_size)):
        scored = model.score([excerpt.audio for _, excerpt in batch])
        for (index, excerpt), row in zip(batch, scored, strict=True):
            if isinstance(row, Failure):
                outcomes[index] = outcomes[index] or row
            else:
                span = excerpt.start_seconds, excerpt.start_seconds + excerpt.audio.seconds
                rows[index].append((row, sounding_seconds(excerpt.audio), span))
    for index, own in rows.items():
        scores, seconds, spans = zip(*own, strict=True)
        outcomes[index] = outcomes[index] or Timeline(
            Scores.stack(scores), np.array(seconds), spans
        )
    return outcomes


def _from_audio(
    model: Predictor,
    source: ExcerptSource,
    jobs: list[list[Request]],
    repeats: int,
    description: str,
) -> Iterator[Outcome]:
    step = max(1, model.batch_size // (repeats * len(jobs[0])))
    batches = [jobs[start : start + step] for start in range(0, len(jobs), step)]
    work = functools.partial(_score_jobs, model.for_workers(), source, repeats)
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


def _score_jobs(
    model: Predictor, source: ExcerptSource, repeats: int, jobs: list[list[Request]]
) -> list[Outcome]:
    damage: dict[Item, list[str]] = {}
    requests, load = [request for job in jobs for request in job], source.loader(damage)
    cache = AnswerCache.of(model, source, repeats)
    known = [cache and cache.fetch(request) for request in requests]
    outcomes: list[Outcome] = [Timeline(*each) if each else None for each in known]
    new = [at for at, each in enumerate(known) if not each]
    loads = [functools.partial(requests[at].excerpts, load) for at in new]
    for at, outcome in zip(new, score_excerpts(model, loads, repeats), strict=True):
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
