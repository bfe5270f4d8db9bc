"""Other people's models in Python: functions and scikit-learn pipelines."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from earwitness.audio.signal import Audio, checked_rate
from earwitness.learning.names import TASKS
from earwitness.models.adapters.answers import ModelFault, plain
from earwitness.models.adapters.base import Adapter
from earwitness.models.predictor import Prediction
from earwitness.runtime.errors import UsageError
from earwitness.runtime.registry import known_name


class External(Adapter):
    """A model made of `function(samples, sample_rate)`, which returns its answer or scores.

    function: it gets float32 samples, `(n,)`, with full scale 1, and their rate in Hz.
    sample_rate: resample to this many Hz first, after any intervention.
    batch_size: give the function a list of up to this many arrays, and expect as many answers.
    mono: if False, give it `(n, channels)`.
    labels: the names of its outputs in order, or a mapping from its names or indices to the
        corpus's. With a mapping, only outputs that the corpus has a label for compete.
    task: 'multiclass', 'multilabel', 'regression' or 'embedding', where its answers do not show it.
    name: what reports call it.

    >>> model = External(lambda samples, rate: int(samples.std() > 0.1), labels=["soft", "loud"])
    >>> model.score([Audio([0.5, -0.5], 8000)])[0].row(0)
    {'loud': 1.0}
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        sample_rate: int | None = None,
        batch_size: int | None = None,
        mono: bool = True,
        labels: Iterable[Any] | Mapping[Any, Any] | None = None,
        task: str | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(function):
            raise UsageError(f"External needs a function, not {type(function).__name__}.")
        if batch_size is not None and not (isinstance(batch_size, Integral) and batch_size >= 1):
            raise UsageError(f"batch_size is {batch_size!r}. Give a whole number, 1 or more.")
        if isinstance(labels, str | set | frozenset):
            raise UsageError("labels needs an order. Give a list of names, or a mapping.")
        self.function, self.mono = function, mono
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        self.sample_rate = None if sample_rate is None else checked_rate(sample_rate)
        self.batch_size, self._takes_lists = int(batch_size or 1), batch_size is not None
        if task is not None:
            self.task = known_name(task, (*TASKS, "embedding"), what="task")
        if isinstance(labels, Mapping):
            self.mapped = True
            self.label_names = {key: str(label) for key, label in labels.items()}
        elif labels is not None:
            self.label_names = [str(label) for label in labels]
            self.labels = tuple(dict.fromkeys(self.label_names))
        self._arguments = _argument_count(function, self.name)

    def ask(self, clips: list[Audio]) -> Sequence[Any]:
        samples = [clip.samples for clip in clips] if self._takes_lists else clips[0].samples
        answer = plain(self.function(*(samples, clips[0].sample_rate)[: self._arguments]))
        if len(clips) == 1:
            return [answer]
        if not isinstance(answer, list | tuple):
            raise ModelFault(f"returned {type(answer).__name__} for a batch, and not a list")
        return answer


class Estimator(Adapter):
    """A fitted scikit-learn classifier or regressor whose input is a list of `Audio`."""

    batch_size = 8

    def __init__(self, estimator: Any) -> None:
        from sklearn.base import is_regressor
        from sklearn.exceptions import NotFittedError
        from sklearn.pipeline import Pipeline
        from sklearn.utils.validation import check_is_fitted

        self.name = f"scikit-learn {type(estimator).__name__}"
        if hasattr(estimator, "classes_"):
            self.label_names = {each: str(each) for each in plain(estimator.classes_)}
            self.labels = tuple(self.label_names.values())
        else:
            with suppress(NotFittedError, AttributeError):
                check_is_fitted(estimator)
                self.task = "regression" if is_regressor(estimator) else None
            if not self.task:
                kind = type(estimator).__name__
                raise UsageError(f"This {kind} is not a fitted classifier. Call its fit first.")
        # Labels and scores are two calls, and should not each pay for the features.
        estimator = getattr(estimator, "best_estimator_", estimator)
        steps = (
            [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
        )
        *self._front, self._last = (step for step in steps if step not in (None, "passthrough"))

    def ask(self, clips: list[Audio]) -> Sequence[Any]:
        rows = functools.reduce(lambda rows, step: step.transform(rows), self._front, clips)
        labels = plain(self._last.predict(rows))
        if not hasattr(self._last, "predict_proba"):
            return labels
        scores = self._last.predict_proba(rows)
        return [
            Prediction(label, dict(zip(self._last.classes_, row, strict=True)))
            for label, row in zip(labels, scores, strict=True)
        ]


def _argument_count(function: Callable[..., Any], name: str) -> int:
    """Whether the function takes the sample rate too, or the samples alone."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled functions may not say
        return 2
    for count in (2, 1):
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        return count
    raise UsageError(f"Cannot call {name}{signature}. Make it take (samples, sample_rate).")
