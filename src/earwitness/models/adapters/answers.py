"""Reading what other people's models return."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from earwitness.learning.scores import NUMBER, ROUNDING, UNNAMED, Scores
from earwitness.models.predictor import Prediction
from earwitness.runtime.registry import listed

# Names in the order of the model's outputs, or new names for the model's own.
LabelNames = Sequence[str] | Mapping[Any, str] | None

_SCORE_KEYS = ("score", "confidence", "probability", "prob")
_LABEL_KEYS = {"class", "class_id", "index", "label", "label_id", "pred", "predicted", "prediction"}
_NO_TAG = "(no tag)"  # a row with no score at all would be a failure


class ModelFault(Exception):
    """A model gave no usable answer. The message goes on from "the model"."""


def read_answer(answer: Any, names: LabelNames, task: str | None = None) -> Scores:
    """Make a row of scores of a label, an index, tags, a number, scores, or labels with scores.

    >>> read_answer([0.25, 0.75], ["jazz", "rock"]).row(0)
    {'jazz': 0.25, 'rock': 0.75}
    >>> read_answer({"label": 0, "score": 0.9}, ["jazz", "rock"]).row(0)
    {'jazz': 0.9}
    """
    answer = _unwrapped(answer)
    if task not in (None, "multiclass") or getattr(answer, "tags", None) is not None:
        return _read_scores(answer, names, task)
    if isinstance(answer, float) and not answer.is_integer() and len(names or ()) < 2:
        return _read_scores(answer, names, "regression")
    if isinstance(answer, Prediction):
        return Scores.of(_scores(answer.scores.items(), names), _label(answer.label, names))
    if isinstance(answer, Mapping) and "label" in answer and "label" not in (names or ()):
        return _read_record(answer, names)
    if isinstance(answer, Mapping | list | tuple):
        scores = _scores(_pairs(answer, names), names)
        return Scores.of(scores, max(scores, key=scores.__getitem__))
    label = _label(answer, names)
    return Scores.of({label: 1.0})


def _read_scores(answer: Any, names: LabelNames, task: str | None) -> Scores:
    """Scores that do not compete, and so stay as they are."""
    answer = answer.scores if isinstance(answer, Prediction) else answer
    if task != "multilabel" and isinstance(answer, str):  # as a program prints it
        try:
            answer = float(answer)
        except ValueError:
            raise ModelFault(f"returned {answer!r:.60}, where a number was due") from None
    listing = isinstance(answer, list | tuple | set | frozenset)
    tags = answer if listing else [answer]
    pairs: Iterable[tuple[Any, Any]]
    if task == "multilabel" and all(isinstance(each, str) for each in tags):
        known = [] if names is None or isinstance(names, Mapping) else names
        parts = [tag for each in tags for tag in ([each] if each in known else each.split(";"))]
        pairs = [*((tag, 0) for tag in known), *((tag, 1) for tag in parts if tag.strip())] or [
            (_NO_TAG, 0)
        ]
    elif isinstance(answer, Real) and len(names or ()) < 2:
        pairs = [(0 if names and not isinstance(names, Mapping) else NUMBER, answer)]
    else:
        pairs = _pairs(answer, names)
    scores: dict[str, float] = {}
    for label, score in _checked(pairs, names):
        if score == -math.inf and task != "multilabel":
            raise ModelFault(f"returned -inf as the score of {label!r}")
        scores[label] = max(score, scores.get(label, score))
    if not scores:
        raise ModelFault("returned no scores")
    return Scores.of(scores)


def plain(value: Any) -> Any:
    """The Python form of an array, tensor or NumPy scalar."""
    return value.tolist() if hasattr(value, "tolist") else value


def _unwrapped(value: Any) -> Any:
    value = plain(value)
    while isinstance(value, list | tuple) and len(value) == 1:  # a batch of one
        value = plain(value[0])
    return value


def _read_record(record: Mapping[Any, Any], names: LabelNames) -> Scores:
    """A mapping that states its "label", perhaps with that label's score or with all scores."""
    label = _label(_unwrapped(record["label"]), names)
    if record.get("scores") is not None:
        scores = _scores(_pairs(record if "labels" in record else record["scores"], names), names)
        if label in scores:
            return Scores.of(scores, label)
    score = next((record[key] for key in _SCORE_KEYS if key in record), 1.0)
    return Scores.of(_scores([(label, score)], None))


def _pairs(answer: Any, names: LabelNames) -> Iterable[tuple[Any, Any]]:
    """Each label or index in an answer, with its score."""
    if isinstance(answer, Mapping):
        return _pairs_of_mapping(answer, names)
    answer = _unwrapped(answer)
    row = [plain(each) for each in answer] if isinstance(answer, list | tuple) else [answer]
    if all(isinstance(each, Mapping) and {"label", "score"} <= each.keys() for each in row):
        return [(each["label"], each["score"]) for each in row]  # as Hugging Face pipelines give
    if all(_is_pair(each, str) or (_is_pair(each, int) and type(each) is tuple) for each in row):
        return row
    if _is_pair(row, int) and len(names or ()) == 2:
        raise ModelFault(f"returned {answer!r:.60}, which may be two scores or a label and a score")
    if _is_pair(row, str) or (_is_pair(row, int) and isinstance(answer, tuple)):
        return [(row[0], row[1])]
    if len(row) > 1 and all(isinstance(each, str) for each in row):
        raise ModelFault(
            f"returned {answer!r:.60}, which is neither a label nor scores; "
            "for tags, use ew.External(task='multilabel')"
        )
    if not all(isinstance(each, Real) for each in row):
        raise ModelFault(f"returned {answer!r:.60}, which is neither a label nor scores")
    if names is None:
        if min(row) >= 0 and abs(sum(row) - 1) < ROUNDING:  # as no embedding does
            raise ModelFault(
                f"returned {len(row)} scores with no names; name them with ew.External(labels=...)"
            )
        return [(UNNAMED.format(at), score) for at, score in enumerate(row)]
    some = isinstance(names, Mapping) and all(key in range(len(row)) for key in names)
    if len(row) != len(names) and not some:
        raise ModelFault(f"returned {len(row)} scores for {len(names)} labels")
    return enumerate(row)


def _pairs_of_mapping(answer: Mapping[Any, Any], names: LabelNames) -> Iterable[tuple[Any, Any]]:
    if {"labels", "scores"} <= answer.keys():
        labels, scores = (listed(_unwrapped(answer[key])) for key in ("labels", "scores"))
        if len(labels) != len(scores):
            raise ModelFault(f"returned {len(scores)} scores for {len(labels)} labels")
        return zip(labels, scores, strict=True)
    # A film's "score" is a label too, so it takes a whole number beside it to raise doubt.
    keys = {str(key).lower() for key in answer if key not in (names or ())}
    kinds = {type(_unwrapped(value)) for value in answer.values()}
    could_be_record = len(answer) == 1 or {int, float} <= kinds
    if keys & _LABEL_KEYS or (keys.intersection(_SCORE_KEYS) and could_be_record):
        raise ModelFault(
            f"returned {dict(answer)!r:.60}, whose keys do not look like labels; "
            'return {"label": ..., "score": ...}'
        )
    return answer.items()


def _is_pair(value: Any, label_type: type) -> bool:
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    label, score = map(plain, value)
    return isinstance(label, label_type) and isinstance(score, Real if label_type is str else float)


def _checked(pairs: Iterable[tuple[Any, Any]], names: LabelNames) -> Iterator[tuple[str, float]]:
    for key, value in pairs:
        label, score = _label(_unwrapped(key), names), _unwrapped(value)
        if not isinstance(score, Real) or math.isnan(score) or score == math.inf:
            raise ModelFault(f"returned {_shown(score)} as the score of {label!r}")
        yield label, float(score)


def _scores(pairs: Iterable[tuple[Any, Any]], names: LabelNames) -> dict[str, float]:
    """Scores by label. Log probabilities, whose exponentials add up to 1, become probabilities."""
    checked = list(_checked(pairs, names))
    labels, values = [label for label, _ in checked], [score for _, score in checked]
    if max(values, default=-math.inf) == -math.inf:
        raise ModelFault("returned no scores above -inf" if values else "returned no scores")
    if min(values) < 0 and max(values) <= 0 and len(values) > 1:
        probabilities = [math.exp(value) for value in values]
        values = probabilities if abs(sum(probabilities) - 1) < ROUNDING else values
    # Several outputs may have been given one name. Negative scores are on a log scale.
    add = np.logaddexp if min(values) < 0 else np.add
    scores: dict[str, float] = {}
    for label, score in zip(labels, values, strict=True):
        scores[label] = float(add(scores[label], score)) if label in scores else score
    return scores


def _label(value: Any, names: LabelNames) -> str:
    value = plain(value.value if isinstance(value, Enum) else value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ModelFault("returned nothing")
    if not isinstance(value, str | int):
        raise ModelFault(f"returned {_shown(value)}, which is neither a label nor scores")
    if isinstance(names, Mapping):
        value = names.get(value, value)
    elif names is not None and isinstance(value, int):
        if not 0 <= value < len(names):
            raise ModelFault(f"returned the index {value}, but has {len(names)} labels")
        value = names[value]
    return str(value).strip()


def _shown(value: Any) -> str:
    return "NaN" if isinstance(value, float) and math.isnan(value) else f"{value!r:.60}"
