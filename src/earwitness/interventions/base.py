"""What every intervention is: a small seeded object that maps audio to audio."""

import dataclasses
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.runtime.checks import check_number
from earwitness.runtime.errors import RecordingError, UsageError
from earwitness.runtime.parts import Part

Tier = Literal["inaudible", "irrelevant", "probe"]


def bounded(default: float, low: float, high: float) -> Any:
    """Declare a numeric parameter, which is refused outside `low` to `high`."""
    return dataclasses.field(default=default, metadata={"bounds": (low, high)})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Intervention(Part, ABC):
    """The base of changes to audio. A subclass writes `apply`.

    It is a frozen dataclass with a `name`, whose other fields are its parameters. It works at the
    audio's own sample rate, on any number of channels, and never clips or rescales. Its `tier`
    says whether the change is `"inaudible"`, audible but `"irrelevant"` to the label, or a
    `"probe"`, which destroys the content. Raise its `version` when its output changes.

    >>> class Rectify(Intervention):
    ...     name = "rectify"
    ...     def apply(self, audio, seed):
    ...         return Audio(abs(audio.samples), audio.sample_rate)
    >>> Rectify()(Audio([0.5, -0.5], 8000)).samples.tolist()
    [0.5, 0.5]
    """

    tier: ClassVar[Tier] = "irrelevant"
    _registry = "interventions.names:REGISTRY"

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if "bounds" in field.metadata:
                value = getattr(self, field.name)
                check_number(f"{field.name} of {self.name}", value, *field.metadata["bounds"])
                object.__setattr__(self, field.name, float(value))

    def __call__(self, audio: Audio, seed: int = 0) -> Audio:
        """The changed audio. The same seed gives the same change."""
        if not isinstance(audio, Audio):
            raise UsageError(
                f"{self.name} takes Audio, not {type(audio).__name__}. "
                "Wrap an array as Audio(samples, sample_rate)."
            )
        if len(audio.samples) == 0:
            return audio
        if type(self).__module__.startswith("earwitness."):
            return self.apply(audio, seed)
        return apply_checked(self.name, lambda copy: self.apply(copy, seed), audio)

    @abstractmethod
    def apply(self, audio: Audio, seed: int) -> Audio:
        """Change audio of at least one sample. Return that very object where nothing changes."""

    @property
    def description(self) -> str:
        """What it does, as a phrase that follows its name."""
        return "changes the audio"

    @property
    def spec(self) -> str:
        """As it is typed on the command line, with the parameters that are not the default."""
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        changed = [
            f"{key}={str(value).removesuffix('.0')}"
            for key, value in self.parameters().items()
            if value != defaults[key]
        ]
        return f"{self.name}:{','.join(changed)}" if changed else self.name

    def as_preprocessing(self) -> Intervention:
        """The form that makes a model blind to this intervention, or itself where none does."""
        return self

    @property
    def has_preprocessing(self) -> bool:
        """Whether preprocessing can make a model blind to it. If not, the remedy is to augment."""
        return self.as_preprocessing() is not self

    def random(self, seed: int) -> np.random.Generator:
        """Random numbers that two kinds of intervention do not share, even with one seed."""
        return np.random.default_rng([int(seed) % 2**64, zlib.crc32(self.name.encode())])


def apply_checked(name: str, function: Callable[[Audio], Any], audio: Audio) -> Audio:
    """Hold a user's code to the rules of an intervention. It gets a copy of the samples."""
    try:
        changed = function(audio.with_samples(audio.samples.copy()))
    except Exception as error:  # as one recording's failure, it would count against the model
        raise UsageError(
            f"The intervention {name} raised {type(error).__name__}: {error}\n"
            "It must take one Audio, and return Audio(samples, sample_rate)."
        ) from error
    if not isinstance(changed, Audio):
        raise UsageError(
            f"The intervention {name} returned {type(changed).__name__}.\n"
            "Make it return Audio(samples, sample_rate)."
        )
    if len(changed.samples) == 0 or not np.isfinite(changed.samples).all():
        raise RecordingError("the audio", f"{name} returned no samples, or NaN")
    if changed.sample_rate == audio.sample_rate and np.array_equal(changed.samples, audio.samples):
        return audio
    return changed.with_samples(np.ascontiguousarray(changed.samples, np.float32))
