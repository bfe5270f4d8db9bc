"""Recordings whose answer changed, with a few seconds of sound from before and after."""

import functools

import numpy as np

from earwitness.audio.encode import encode
from earwitness.auditing.baseline import Baseline, Heard, Response, Trial
from earwitness.auditing.result import Example
from earwitness.auditing.sampling import choose_sample
from earwitness.corpus.addresses import address, short_address
from earwitness.corpus.item import target_text
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.cache import Arrays, cached
from earwitness.runtime.errors import Failure
from earwitness.runtime.worker import attempt

SECONDS = 8
_SCORES = 3


def ranked_flips(baseline: Baseline, after: Response) -> np.ndarray:
    """The indices of changed answers, from varied groups: first those that were right."""
    audited, flips = baseline.audit_set, np.flatnonzero(after.flips & after.answered)
    if audited.by_scores:  # then those that moved the furthest
        return flips[
            np.argsort(-baseline.heard.shift(after.scores).distances[flips], kind="stable")
        ]
    said = np.array(baseline.heard.outputs.predictions(baseline.heard.scores[flips]), object)
    flips = flips[choose_sample(said, audited.groups[flips], limit=None)]
    if audited.targets is None:
        return flips
    return flips[np.argsort(-audited.credit(baseline.answers)[flips], kind="stable")]


def example(
    baseline: Baseline, trial: Trial, index: int, after: Response, *, audio: bool
) -> Example:
    item, request = baseline.items[index], baseline.request(trial, index)
    sounds = attempt(functools.partial(_sounds, baseline.source), request) if audio else ()
    sounds = () if isinstance(sounds, Failure) else sounds
    names, said = (address(item), short_address(item)), _said(baseline.heard, after, index)
    return Example(*names, target_text(item.target), said[0], said[1], sounds)


def _said(heard: Heard, after: Response, index: int) -> list[str]:
    """Before and after: the label, or the few scores that moved the most."""
    if heard.outputs.kind == "multiclass":
        return [
            heard.outputs.predictions(each[index : index + 1])[0]
            for each in (heard.scores, after.scores)
        ]
    shift = heard.shift(after.scores)
    columns = np.argsort(-shift.sizes[index], kind="stable")[:_SCORES]
    return [
        ", ".join(f"{shift.labels[at]} {values[index, at]:.3g}" for at in columns)
        for values in (shift.before, shift.after)
    ]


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
