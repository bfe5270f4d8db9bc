"""A trained system."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from earwitness import __version__
from earwitness.audio.excerpts import is_silent
from earwitness.audio.live import stream_of_blocks
from earwitness.audio.signal import Audio
from earwitness.corpus.item import target_text
from earwitness.features.extract import as_stream
from earwitness.learning.base import Fitted
from earwitness.learning.names import TASKS
from earwitness.learning.novelty import SILENCE, NoveltyDetector
from earwitness.learning.scores import Scores
from earwitness.models.inference import Timeline
from earwitness.models.model_file import damaged, model_bytes, read_model_file
from earwitness.models.predictor import Prediction, Predictor
from earwitness.models.streaming import live_answers, scorer_for
from earwitness.models.system import System
from earwitness.models.timeline import WindowPrediction, answers
from earwitness.models.training_set import TrainingSet
from earwitness.models.windowing import Windowing
from earwitness.runtime.cache import cache_key, cached
from earwitness.runtime.errors import EarwitnessError, Failure, RecordingError, UsageError
from earwitness.runtime.files import StrPath, write_outputs
from earwitness.runtime.notes import Note
from earwitness.runtime.worker import attempt

_MOST_CACHED_SCORES = 1 << 20
_NOVELTY = "novelty."  # begins the names of the detector's arrays in a model file


class Model(Predictor):
    """A system with what it has learned. `ew.train` makes one, and `ew.load_model` opens one.

    `labels` are those that it can give, in alphabetical order, and `task` is 'multiclass',
    'multilabel' or 'regression'. A tag is given from its score in `thresholds`. `fitted.details`
    holds what its classifier chose, and `fitted.notes` what a user should know of the training.
    `window` is the length in seconds that it was trained on, or None for excerpts of 30 s.
    """

    system: System
    labels: tuple[str, ...]
    task: str
    trained_on: TrainingSet
    deterministic = parallel = True
    batch_seconds = 60.0  # a classifier scores many rows about as quickly as one

    def __init__(
        self,
        system: System,
        labels: tuple[str, ...],
        fitted: Fitted,
        trained_on: TrainingSet,
        task: str = "multiclass",
        windowing: Windowing | None = None,
        detector: NoveltyDetector | None = None,
    ) -> None:
        self.system, self.labels, self.fitted, self.trained_on = system, labels, fitted, trained_on
        self.name, self.task = system.name, task
        self.windowing, self.detector = windowing, detector
        if task == "multilabel":
            given = fitted.arrays.get("thresholds", np.full(len(labels), 0.5))
            self.thresholds = dict(zip(labels, given.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Model: {self.name}; labels {', '.join(self.labels)}>"

    @property
    def window(self) -> float | None:
        return self.windowing.seconds if self.windowing else None

    def predict(
        self,
        audio: Audio | StrPath,
        *,
        window: float | None = None,
        hop: float | None = None,
        reject: bool = False,
    ) -> Prediction:
        """One answer for `audio` or a file, of any length. The options are as in `ew.predict`."""
        scorer, stream = scorer_for(self, window, hop, reject), as_stream(audio, mono=False)
        [outcome] = scorer.score([lambda: scorer.cut(stream)])
        if not isinstance(outcome, Timeline):
            reason = outcome.reason if outcome else Note("audio.silent")
            raise RecordingError("the audio" if isinstance(audio, Audio) else audio, reason)
        pooled = (outcome.rejecting() if reject else outcome).pooled()
        [(said, scores, novelty, novel)] = answers(self, pooled, reject=reject)
        tags = said if isinstance(said, tuple) else () if self.task == "multilabel" else None
        value = said if isinstance(said, float) else None
        return Prediction(target_text(said) or "", scores, tags, value, novelty, novel)

    def stream(
        self,
        blocks: Iterable[Any],
        sample_rate: int | None = None,
        *,
        window: float | None = None,
        hop: float | None = None,
        reject: bool = False,
    ) -> Iterator[WindowPrediction]:
        """Yield the timeline that a file of these samples would get, each window as it ends.

        blocks: arrays of any length, as `(n,)`, `(n, channels)` or `(channels, n)`, of integers or
            floats; or `Audio` objects. They are read only as far as the next answer needs.
        sample_rate: that of the arrays, in Hz.
        window, hop, reject: as in `ew.predict`.
        """
        scorer = scorer_for(self, window, hop, reject)
        return live_answers(scorer, stream_of_blocks(blocks, sample_rate), reject=reject)

    def score(self, clips: Sequence[Audio]) -> list[Scores | Failure]:
        found: dict[int, Scores | Failure] = {}
        bags: dict[int, np.ndarray] = {}
        for at, clip in enumerate(clips):
            if self.detector and is_silent(clip):
                found[at] = self._silence()
            elif isinstance(bag := attempt(self.system.bag, clip.to_mono()), Failure):
                found[at] = replace(bag, by_model=True)
            else:
                bags[at] = bag
        if usable := [*bags.values()]:
            scores = self.score_features(usable)
            if self.detector:
                scores = replace(scores, novelty=self.detector.novelty(usable))
            found |= {at: scores[row : row + 1] for row, at in enumerate(bags)}
        return [found[at] for at in range(len(clips))]

    def _silence(self) -> Scores:
        """No label is likelier than another, and there is no tag and no number."""
        score = {"multiclass": 1 / len(self.labels), "multilabel": 0.0}.get(self.task, np.nan)
        scores = Scores.matrix(self.labels, np.full((1, len(self.labels)), score))
        return replace(scores, novelty=np.array([SILENCE]))

    def score_features(self, bags: Sequence[np.ndarray]) -> Scores:
        values = np.asarray(self.system.learner.scores(self.fitted, bags), float)
        if values.shape != (wanted := (len(bags), len(self.labels))) or np.isnan(values).any():
            raise EarwitnessError(
                f"The {self.system.classifier} classifier gave NaN, or scores of shape "
                f"{values.shape} in place of {wanted}.\nFix its scores method."
            )
        return Scores.matrix(self.labels, values)

    def cached_scores(self, bags: Sequence[np.ndarray]) -> Scores:
        """As `score_features`. Single rows are hashed in far less time than they are scored."""
        if not self.system.one_row or len(bags) * len(self.labels) > _MOST_CACHED_SCORES:
            return self.score_features(bags)
        parts = self.system.learner.identity(), self.fitted.digest, np.asarray(bags)
        key = cache_key("scores", __version__, *parts)
        found = cached(key, lambda: {"values": self.score_features(bags).values})
        return Scores.matrix(self.labels, found["values"])

    def for_workers(self) -> Model:
        light = copy.copy(self)
        light.trained_on = TrainingSet()
        return light

    def save(self, path: StrPath) -> None:
        """Write the model to `path`, as safetensors. It replaces only a model of ours."""
        write_outputs("Model.save", {Path(path): self.to_bytes()})

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        remembered, record = self.trained_on.stored()
        description = {
            "labels": self.labels,
            "task": self.task,
            "system": self.system.settings(),
            "features_version": self.system.features.version,
            "details": self.fitted.details,
            "notes": self.fitted.notes,
            "trained_on": record,
            "windowing": self.windowing and asdict(self.windowing),
        }
        if self.detector:
            remembered |= {_NOVELTY + name: each for name, each in self.detector.arrays.items()}
        return model_bytes(self.fitted.arrays | remembered, description)


def load_model(path: StrPath, *, features: Any = None) -> Model:
    """Open the model that `Model.save` wrote at `path`. No code that it holds or names is run.

    features: the function that gave its features, itself or as 'file.py:name'; or where its
        encoder is now, as 'hf:FOLDER' or 'onnx:FILE'; or a list of those. Others are refused.
    """
    arrays, description = read_model_file(path)
    try:
        trained_on = TrainingSet.take_from(arrays, description["trained_on"])
        names = [name for name in arrays if name.startswith(_NOVELTY)]
        novelty = {name.removeprefix(_NOVELTY): arrays.pop(name) for name in names}
        model = Model(
            System.from_settings(description["system"], features),
            tuple(description["labels"]),
            Fitted(arrays, description["details"], tuple(description["notes"])),
            trained_on,
            TASKS[description.get("task", "multiclass")].name,
            Windowing(**given) if (given := description.get("windowing")) else None,
            NoveltyDetector(novelty) if novelty else None,
        )
    except (KeyError, TypeError, ValueError) as error:
        if features is not None and isinstance(error, UsageError):
            raise
        raise damaged(path, f"its settings cannot be used ({error})") from error
    # Other numbers under the same name would give wrong answers without a sign.
    if description.get("features_version") != model.system.features.version:
        raise EarwitnessError(
            f"The model {path} needs another version of the {model.system.features.name} "
            "features.\nUpgrade Earwitness, or train the model again."
        )
    return model
