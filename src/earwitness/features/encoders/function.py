"""A user's `function(samples, sample_rate)` as features, given itself or as `file.py:name`."""

import functools
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from earwitness.audio.excerpts import EXCERPT_SECONDS
from earwitness.audio.signal import checked_rate
from earwitness.features.encoders.base import Encoder, Layers, as_frames, probe_noise
from earwitness.runtime.errors import Crashed, EarwitnessError, RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import runner_environment
from earwitness.runtime.progress import prints_to_stderr
from earwitness.runtime.runner import Recipe, Runner
from earwitness.runtime.user_code import file_and_name, object_in_file, one_line

_SUMS = 64
_TOLERANCE = 0.01  # another processor's rounding, but no other network


@dataclass(frozen=True, kw_only=True)
class FunctionEncoder(Encoder):
    """What a function depends on is unknown, so its features are cached for one call alone.

    A saved model knows it by its `signature`, a few sums over its row for a fixed sound.
    """

    source: Any = None
    signature: tuple[float, ...] = ()
    token: str = field(default_factory=secrets.token_hex, init=False, compare=False, repr=False)

    kind = "function"
    options = ("sample_rate",)

    @classmethod
    def open(cls, given: Any, sample_rate: int = 22050, **_: Any) -> Self:
        name = given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)
        found = cls(name=name, source=_function(given), sample_rate=checked_rate(sample_rate))
        found = found.probed()
        found = replace(found, signature=tuple(found._test_units().sum(axis=0).tolist()))
        if not found._matches():
            raise EarwitnessError(Note("encoders.not_repeatable", name=name))
        return found

    def reopened(self, given: Any = None) -> Self:
        if given is None:
            raise EarwitnessError(Note("encoders.needs_function", name=self.name))
        found = replace(self, source=_function(given)).probed()
        if found.widths != self.widths or not found._matches():
            raise EarwitnessError(Note("encoders.other_function", name=self.name))
        return found

    def parameters(self) -> dict[str, Any]:
        return {key: value for key, value in super().parameters().items() if key != "source"}

    def identity(self) -> list[Any]:
        return ["function", self.token]

    def encode(self, samples: np.ndarray) -> Iterator[Layers]:
        found = _frames(self.source, samples.copy(), self.sample_rate)
        if isinstance(found, str):
            raise RecordingError("the audio", Note("encoders.raised", name=self.name, cause=found))
        yield [found]

    def _test_units(self) -> np.ndarray:
        """Its row for a whole excerpt that keeps changing, dealt out to a column for each sum."""
        noise = probe_noise(EXCERPT_SECONDS, self.sample_rate)
        ramp = np.linspace(0, 1, len(noise))
        row = self.row((ramp * noise + 0.1 * np.sin(len(noise) / 9 * ramp**2)).astype(np.float32))
        width = min(len(row), _SUMS)
        return np.pad(row.astype(float), (0, -len(row) % width)).reshape(-1, width)

    def _matches(self) -> bool:
        """Each sum is held to its own size, or a unit in Hz would hide any change in the others."""
        units = self._test_units()
        sizes = np.linalg.norm(units, axis=0)
        least = 0.1 * min(np.median(sizes), 1)  # for a unit that is next to nothing
        gaps = np.abs(units.sum(axis=0) - self.signature)
        return bool((gaps <= _TOLERANCE * (sizes + least)).all())


def _function(given: Any) -> Callable[..., Any]:
    if not isinstance(given, str):
        return given
    return _InRunner(Recipe(functools.partial(object_in_file, *file_and_name(given))))


def _frames(function: Callable[..., Any], samples: np.ndarray, rate: int) -> np.ndarray | str:
    """What the function returns, or else what went wrong."""
    if isinstance(function, _InRunner):
        return function(samples, rate)
    try:
        with prints_to_stderr():
            found = function(samples, rate)
        return as_frames(found.detach().cpu().float() if hasattr(found, "detach") else found)
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        return one_line(error)


class _InRunner:
    """A function in a process of its own, so that a crash costs one recording."""

    def __init__(self, recipe: Recipe) -> None:
        self._runner = Runner(recipe, runner_environment())

    def __call__(self, samples: np.ndarray, rate: int) -> np.ndarray | str:
        try:
            return self._runner.call(_frames, samples, rate)
        except Crashed as crash:
            return f"its process {crash}"

    def __reduce__(self) -> Any:
        return _workers_function, (self._runner.recipe,)


@functools.lru_cache(maxsize=4)
def _workers_function(recipe: Recipe) -> _InRunner:
    """Each worker starts a runner of its own, and keeps it from one map to the next."""
    return _InRunner(recipe)
