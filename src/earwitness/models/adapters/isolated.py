"""Models and interventions that are given by name, and so can run in a runner process."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from earwitness.audio.signal import Audio
from earwitness.interventions.base import Intervention
from earwitness.interventions.function import UserFunction
from earwitness.models.adapters.answers import ModelFault
from earwitness.models.adapters.base import ForeignModel, Outcome, TimedOut, allowed_seconds
from earwitness.runtime.errors import Crashed, EarwitnessError
from earwitness.runtime.parallel import runner_environment
from earwitness.runtime.runner import BuildCrashed, Recipe, Runner

_LOADING = 10  # times as long as a call may take
_SHARED = (
    "name",
    "labels",
    "task",
    "identity",
    "mapped",
    "mono",
    "batch_size",
    "sample_rate",
    "default_seconds",
    "starts_small",
)


def isolated_model(name: str, load: Callable[[], Any]) -> Any:
    """Stand in for what `load` returns in a runner. A model of ours comes back as itself."""
    runner = _runner(load)
    found = _call(runner, name, _describe_model)
    return IsolatedModel(runner, found) if isinstance(found, dict) else found


def isolated_intervention(name: str, load: Callable[[], Any]) -> Any:
    """As `isolated_model`, for an intervention."""
    runner = _runner(load)
    found = _call(runner, name, _describe_intervention)
    if not isinstance(found, tuple):
        return found
    change = IsolatedIntervention(function=_IsolatedFunction(runner, found[0]))
    vars(change).update(tier=found[1], description=found[2])
    return change


class IsolatedModel(ForeignModel):
    """Batches and second tries are decided here, so they outlast the runner."""

    def __init__(self, runner: Runner, attributes: dict[str, Any]) -> None:
        self._runner = runner
        vars(self).update(attributes)

    def call(self, clips: list[Audio], seconds: float | None) -> Sequence[Outcome]:
        try:
            return _call(self._runner, self.name, _answer, clips, seconds=seconds)
        except Crashed as crash:
            raise TimedOut if crash.timed_out else ModelFault(str(crash)) from None

    def __reduce__(self) -> Any:
        attributes = tuple((key, getattr(self, key)) for key in _SHARED)
        return _workers_model, (self._runner.recipe, attributes)


@dataclass(frozen=True, kw_only=True)
class IsolatedIntervention(UserFunction):
    def apply(self, audio: Audio, seed: int) -> Audio:
        """The runner makes the checks of `UserFunction`, and answers None for no change."""
        try:
            return self.function(audio, seed) or audio
        except Crashed as crash:
            raise EarwitnessError(
                f"The intervention {self.name} {crash}.\nRun it with Python to see where."
            ) from None


class _IsolatedFunction:
    def __init__(self, runner: Runner, name: str) -> None:
        self._runner, self.__name__ = runner, name

    def __call__(self, audio: Audio, seed: int) -> Audio | None:
        return _call(self._runner, self.__name__, _change, audio, seed)

    def __reduce__(self) -> Any:
        return _workers_function, (self._runner.recipe, self.__name__)


# Each worker starts a runner of its own, and keeps it from one map to the next.
@functools.lru_cache(maxsize=1)
def _workers_model(recipe: Recipe, attributes: tuple[tuple[str, Any], ...]) -> IsolatedModel:
    return IsolatedModel(Runner(recipe, runner_environment()), dict(attributes))


@functools.lru_cache(maxsize=8)
def _workers_function(recipe: Recipe, name: str) -> _IsolatedFunction:
    return _IsolatedFunction(Runner(recipe, runner_environment()), name)


def _runner(load: Callable[[], Any]) -> Runner:
    seconds = _LOADING * allowed_seconds(ForeignModel.default_seconds)
    return Runner(Recipe(load, seconds), runner_environment())


def _call(runner: Runner, name: str, *request: Any, seconds: float | None = None) -> Any:
    try:
        return runner.call(*request, seconds=seconds)
    except BuildCrashed as crash:
        remedy = (
            "If it needs longer, raise EARWITNESS_MODEL_SECONDS."
            if crash.timed_out
            else "Load it with Python to see where."
        )
        raise EarwitnessError(f"While it was loading, {name} {crash}.\n{remedy}") from None


# The rest runs in the runner.


def _describe_model(model: Any) -> Any:
    foreign = isinstance(model, ForeignModel)
    return {key: getattr(model, key) for key in _SHARED} if foreign else model


def _answer(model: ForeignModel, clips: list[Audio]) -> Sequence[Outcome]:
    return model.call(clips, None)


def _describe_intervention(change: Any) -> Any:
    return change if change.registered else (change.name, change.tier, change.description)


def _change(change: Intervention, audio: Audio, seed: int) -> Audio | None:
    changed = change(audio, seed)
    return None if changed is audio else changed
