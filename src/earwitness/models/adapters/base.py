"""What the adapters of other people's models share: batches, time limits and failures."""

import itertools
import math
import os
import signal
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from earwitness.audio.signal import Audio
from earwitness.learning.scores import Scores
from earwitness.models.adapters.answers import LabelNames, ModelFault, read_answer
from earwitness.models.predictor import Predictor
from earwitness.runtime.errors import EarwitnessError, Failure, UsageError, WriteError
from earwitness.runtime.progress import prints_to_stderr

Outcome = Scores | Failure

_FURTHER_CLIP = 1 / 6  # of the time limit, for each clip of a batch after the first
_PATIENCE = 2  # time-outs before giving up on a model that has never answered


class TimedOut(BaseException):
    """Not an `Exception`, so that a model's own handlers let it pass."""


class ForeignModel(Predictor):
    """A model whose calls may fail or hang."""

    sample_rate: int | None = None
    default_seconds = 300.0
    starts_small = False  # one clip a call until it has answered, so that a hang shows soon

    _has_answered = False
    _timeouts = 0
    _halvings = 0

    @abstractmethod
    def call(self, clips: list[Audio], seconds: float | None) -> Sequence[Outcome]:
        """Call the model once, on clips of one sample rate. Raises `ModelFault` or `TimedOut`."""

    def score(self, clips: Sequence[Audio]) -> list[Outcome]:
        answers: list[Outcome] = []
        for _, run in itertools.groupby(clips, lambda clip: self.sample_rate or clip.sample_rate):
            while batch := list(itertools.islice(run, self._next_batch_size())):
                answers += self._predict_batch(batch)
        return answers

    def _next_batch_size(self) -> int:
        if self.starts_small and not self._has_answered:
            return 1
        return max(1, self.batch_size >> self._halvings)

    def _predict_batch(self, clips: list[Audio]) -> Sequence[Outcome]:
        answers = self._try_batch(clips)
        if not isinstance(answers, Failure):
            return answers
        if len(clips) == 1:
            return [answers]
        alone = [self._predict_batch([clip])[0] for clip in clips]
        if not any(isinstance(answer, Failure) for answer in alone):
            self._halvings += 1  # no clip is at fault, so the batch was too large
        return alone

    def _try_batch(self, clips: list[Audio]) -> Sequence[Outcome] | Failure:
        seconds = allowed_seconds(self.default_seconds) * (1 + _FURTHER_CLIP * (len(clips) - 1))
        try:
            answers = self.call(clips, seconds)
        except ModelFault as fault:
            return Failure(f"the model {fault}", by_model=True)
        except TimedOut:
            return self._timed_out(seconds)
        self._has_answered = True
        return answers

    def _timed_out(self, seconds: float) -> Failure:
        self._timeouts += 1
        if self._timeouts >= _PATIENCE and not self._has_answered:
            raise EarwitnessError(
                f"The model {self.name} timed out on its first recordings, after {seconds:.3g} s "
                "each.\nIf it needs longer, set EARWITNESS_MODEL_SECONDS."
            )
        return Failure(f"the model timed out after {seconds:.3g} s", by_model=True)


class Adapter(ForeignModel):
    """Calls code in this process that may raise, print, or change its input."""

    label_names: LabelNames = None
    expected_task: str | None = None  # the corpus's, by which to read a model that states none

    @abstractmethod
    def ask(self, clips: list[Audio]) -> Sequence[Any]:
        """The raw answers for private copies of the clips."""

    def call(self, clips: list[Audio], seconds: float | None) -> Sequence[Outcome]:
        prepared = [self._prepared(clip) for clip in clips]
        try:
            with prints_to_stderr(), _time_limit(seconds):
                answers = self.ask(prepared)
        except ModelFault, WriteError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelFault(f"raised {one_line(error)}") from None
        if len(answers) != len(clips):
            raise ModelFault(
                f"gave {len(answers)} answers where {len(clips)} were due: {answers!r:.80}"
            )
        return [self._read(answer) for answer in answers]

    def _prepared(self, clip: Audio) -> Audio:
        audio = clip.to_mono() if self.mono else clip
        audio = audio.resampled(self.sample_rate or audio.sample_rate)
        shape = (-1,) if self.mono else (-1, audio.channels)
        return audio.with_samples(audio.samples.reshape(shape).copy())

    def _read(self, answer: Any) -> Outcome:
        try:
            return read_answer(answer, self.label_names, self.task or self.expected_task)
        except ModelFault as fault:
            return Failure(f"the model {fault}", by_model=True)


def allowed_seconds(default: float) -> float:
    """How long a model may take over one clip."""
    text = os.environ.get("EARWITNESS_MODEL_SECONDS") or default
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise UsageError(f"EARWITNESS_MODEL_SECONDS is {text!r}. Give seconds, up to 86400.")
    return seconds


@contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    """Interrupt Python code with `TimedOut`, where the alarm signal exists and is free."""

    def interrupt(*details: object) -> None:
        raise TimedOut

    usable = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if seconds is None or not usable or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return
    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def one_line(error: BaseException) -> str:
    """An error's type and the start of its message."""
    return f"{type(error).__name__}: {' '.join(str(error).split()):.300}".removesuffix(": ")
