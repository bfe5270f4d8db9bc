"""What the inference engine needs of a model, ours or anyone's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.learning.scores import Scores
from earwitness.runtime.errors import Failure

if TYPE_CHECKING:  # a runner starts sooner without them
    from earwitness.learning.novelty import NoveltyDetector
    from earwitness.models.system import System
    from earwitness.models.training_set import TrainingSet
    from earwitness.models.windowing import Windowing


@dataclass(frozen=True)
class Prediction:
    label: str  # for tags or a number, those as text
    scores: dict[str, float]  # for a model that gives only a label, 1 for that label
    tags: tuple[str, ...] | None = None  # from a tagger, the likeliest first
    value: float | None = None  # from a regression
    novelty: float | None = None  # from 0 to 1, larger for audio less like the training set
    novel: bool | None = None  # whether that lies over the threshold


class Predictor(ABC):
    """Anything that scores audio."""

    name: str
    labels: tuple[str, ...] | None = None  # that it can give, where they are known
    task: str | None = None  # "multiclass", "multilabel", "regression" or "embedding", if known
    thresholds: Mapping[str, float] = {}  # the score from which each tag is given
    mapped = False  # whether the user has mapped its outputs to a corpus's labels
    mono = True  # or else it takes all of a file's channels
    batch_size = 1  # how many clips it would like in one call
    batch_seconds = 0.0  # and more of them, until they last this long
    deterministic = False  # whether it is known to give the same scores each time
    parallel = False  # whether it runs in worker processes unasked
    system: System | None = None  # where its scores are `cached_scores` of a system's features
    identity: str | None = None  # a hash of all that its scores depend on, where that is known
    trained_on: TrainingSet | None = None
    windowing: Windowing | None = None  # where it remembers the length of its training audio
    detector: NoveltyDetector | None = None  # where its scores come with their novelty

    @abstractmethod
    def score(self, clips: Sequence[Audio]) -> list[Scores | Failure]:
        """A row for each clip, at any sample rate. A clip that fails does not fail the others."""

    def cached_scores(self, bags: Sequence[np.ndarray]) -> Scores:
        """A row for what `system.bag` gave of each clip."""
        raise NotImplementedError

    def for_workers(self) -> Predictor:
        """Itself, without what scoring does not need."""
        return self
