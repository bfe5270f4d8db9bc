"""From scores to answers, which may be "unknown", and from windows' answers to events."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from earwitness.corpus.item import target_text
from earwitness.learning.novelty import SILENCE, THRESHOLD
from earwitness.learning.scores import Scores
from earwitness.models.outputs import Outputs
from earwitness.models.predictor import Predictor

_TOUCHING = 1e-6  # seconds


class Answer(NamedTuple):
    predicted: Any  # a label, a tuple of tags, a number, or None for an embedding
    scores: dict[str, float]
    novelty: float | None  # from 0 to 1, where the model can tell
    novel: bool | None  # whether that lies over the threshold


@dataclass(frozen=True)
class WindowPrediction:
    """The `Answer` for one window. Silent ones have none. In a segment, times count from there."""

    start_seconds: float
    end_seconds: float
    predicted: Any
    scores: dict[str, float]
    novelty: float | None
    novel: bool | None

    @classmethod
    def of(cls, span: tuple[float, float], answer: Answer) -> WindowPrediction:
        return cls(span[0], span[1], **answer._asdict())

    @property
    def label(self) -> str:
        """`predicted` as text, as in `Model.predict`."""
        return target_text(self.predicted) or ""


@dataclass(frozen=True)
class Event:
    """Consecutive windows with one label, tag or number, and the means of their figures."""

    start_seconds: float
    end_seconds: float
    predicted: str | float
    score: float | None  # a number has none, nor has "unknown"
    novelty: float | None


def unknown_label(labels: Sequence[str]) -> str:
    """The answer for rejected audio, which is never one of the model's own labels.

    >>> unknown_label(["yes", "no"]), unknown_label(["yes", "Unknown"])
    ('unknown', '(unknown)')
    """
    name, taken = "unknown", {label.casefold() for label in labels}
    while name in taken:
        name = f"({name})"
    return name


def answers(
    model: Predictor, raw: Scores, *, reject: bool, outputs: Outputs | None = None
) -> list[Answer]:
    """For each row. Silence is always unknown, and with `reject` so is all that is novel."""
    outputs = outputs or Outputs.alone(model, raw)
    scores, unknown, found = outputs.scores(raw), unknown_label(model.labels or ()), []
    for at, said in enumerate(outputs.predictions(scores)):
        novelty = None if raw.novelty is None else float(raw.novelty[at])
        novel = None if novelty is None else novelty > THRESHOLD
        rejected = novelty == SILENCE or (reject and novel)
        found.append(Answer(unknown if rejected else said, scores.row(at), novelty, novel))
    return found


def events(windows: Sequence[WindowPrediction]) -> tuple[Event, ...]:
    """In order of their starts. Those of different tags may overlap."""
    runs: dict[Any, list[list[tuple[float, float, WindowPrediction]]]] = {}
    for (start, end), window in zip(own_spans(windows), windows, strict=True):
        said = window.predicted
        for each in said if isinstance(said, tuple) else () if said is None else (said,):
            own = runs.setdefault(each, [])
            if not own or start - own[-1][-1][1] > _TOUCHING:
                own.append([])
            own[-1].append((start, end, window))
    found = [_event(said, run) for said, own in runs.items() for run in own]
    return tuple(sorted(found, key=lambda event: (event.start_seconds, event.end_seconds)))


def own_spans(windows: Sequence[WindowPrediction]) -> Iterator[tuple[float, float]]:
    """The time for which each window answers. Where two overlap, each has half of that."""
    start = 0.0
    for window, following in itertools.zip_longest(windows, windows[1:]):
        end = window.end_seconds
        if following:
            end = min(end, (end + following.start_seconds) / 2)
        yield max(start, window.start_seconds), end
        start = end


def _event(said: Any, run: list[tuple[float, float, WindowPrediction]]) -> Event:
    lengths, windows = [end - start for start, end, _ in run], [window for *_, window in run]

    def mean(values: list[Any]) -> float | None:
        return None if None in values else float(np.average(values, weights=lengths))

    score = mean([window.scores.get(said) for window in windows])
    return Event(run[0][0], run[-1][1], said, score, mean([each.novelty for each in windows]))
