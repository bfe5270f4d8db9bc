"""Recordings whose answer changed, with a few seconds of sound from before and after."""

import functools

import numpy as np

from earwitness.audio.encode import encode
from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.result import Example
from earwitness.auditing.sampling import choose_sample
from earwitness.corpus.addresses import address, short_address
from earwitness.learning.task import NO_ANSWER
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.cache import Arrays, cached
from earwitness.runtime.errors import Failure
from earwitness.runtime.worker import attempt

SECONDS = 8


def ranked_flips(baseline: Baseline, after: np.ndarray) -> np.ndarray:
    """The indices of changed answers: first those that were right, and from varied groups."""
    audited = baseline.audit_set
    flips = np.flatnonzero((after != baseline.answers) & (after != NO_ANSWER))
    flips = flips[choose_sample(baseline.answers[flips], audited.groups[flips], limit=None)]
    if audited.targets is None:
        return flips
    return flips[np.argsort(-audited.credit(baseline.answers)[flips], kind="stable")]


def example(baseline: Baseline, trial: Trial, index: int, answer: str, *, audio: bool) -> Example:
    item, request = baseline.items[index], baseline.request(trial, index)
    sounds = attempt(functools.partial(_sounds, baseline.source), request) if audio else ()
    sounds = () if isinstance(sounds, Failure) else sounds
    names = address(item), short_address(item)
    return Example(*names, item.label, baseline.answers[index], answer, sounds)


def _sounds(source: ExcerptSource, request: Request) -> tuple[bytes, ...]:
    def compute() -> Arrays:
        own = list(source.loader()(request.item))[:1]
        pair = [each.audio.to_mono() for each in (*own, *(request.excerpts(lambda _: own) or own))]
        starts = [clip.samples[: SECONDS * clip.sample_rate] for clip in pair]
        # Players clip at full scale. One gain for both keeps a change of level audible.
        peak = max(1.0, *(float(np.abs(start).max()) for start in starts))
        return {
            name: np.frombuffer(encode(clip.with_samples(start / peak), "mp3"), np.uint8)
            for name, clip, start in zip(("before", "after"), pair, starts, strict=True)
        }

    arrays = cached(request.key(source, "sounds", SECONDS), compute)
    return arrays["before"].tobytes(), arrays["after"].tobytes()
