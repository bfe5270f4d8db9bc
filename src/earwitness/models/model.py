"""A trained system."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from earwitness import __version__
from earwitness.audio.excerpts import sounding_excerpts
from earwitness.audio.signal import Audio
from earwitness.corpus.item import target_text
from earwitness.features.extract import as_stream
from earwitness.learning.base import Fitted
from earwitness.learning.names import TASKS
from earwitness.learning.scores import Scores
from earwitness.models.inference import Timeline, score_excerpts
from earwitness.models.model_file import damaged, model_bytes, read_model_file
from earwitness.models.outputs import Outputs
from earwitness.models.predictor import Prediction, Predictor
from earwitness.models.system import System
from earwitness.models.training_set import TrainingSet
from earwitness.runtime.cache import cache_key, cached
from earwitness.runtime.errors import EarwitnessError, Failure, RecordingError, UsageError
from earwitness.runtime.files import StrPath, write_outputs
from earwitness.runtime.notes import Note
from earwitness.runtime.worker import attempt

_MOST_CACHED_SCORES = 1 << 20


class Model(Predictor):
    """A system with what it has learned. `ew.train` makes one, and `ew.load_model` opens one.

    `labels` are those that it can give, in alphabetical order, and `task` is 'multiclass',
    'multilabel' or 'regression'. A tag is given from its score in `thresholds`. `fitted.details`
    holds what its classifier chose, and `fitted.notes` what a user should know of the training.
    """

    system: System
    labels: tuple[str, ...]
    task: str
    trained_on: TrainingSet
    deterministic = parallel = True

    def __init__(
        self,
        system: System,
        labels: tuple[str, ...],
        fitted: Fitted,
        trained_on: TrainingSet,
        task: str = "multiclass",
    ) -> None:
        self.system, self.labels, self.fitted, self.trained_on = system, labels, fitted, trained_on
        self.name, self.task = system.name, task
        if task == "multilabel":
            given = fitted.arrays.get("thresholds", np.full(len(labels), 0.5))
            self.thresholds = dict(zip(labels, given.tolist(), strict=True))

    def __repr__(self) -> str:
        return f"<Model: {self.name}; labels {', '.join(self.labels)}>"

    def predict(self, audio: Audio | StrPath) -> Prediction:
        """Label `audio`, or a file of any length, by the mean scores of its 30 s excerpts."""
        [outcome] = score_excerpts(self, [lambda: sounding_excerpts(as_stream(audio))])
        if not isinstance(outcome, Timeline):
            reason = outcome.reason if outcome else Note("audio.silent")
            raise RecordingError("the audio" if isinstance(audio, Audio) else audio, reason)
        scores = outcome.pooled()
        [said] = Outputs.alone(self, scores).predictions(scores)
        tags = said if self.task == "multilabel" else None
        value = said if self.task == "regression" else None
        return Prediction(target_text(said) or "", scores.row(0), tags, value)

    def score(self, clips: Sequence[Audio]) -> list[Scores | Failure]:
        bags = [attempt(self.system.bag, clip.to_mono()) for clip in clips]
        return [
            replace(bag, by_model=True) if isinstance(bag, Failure) else self.score_features([bag])
            for bag in bags
        ]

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
        return Model(self.system, self.labels, self.fitted, TrainingSet(), self.task)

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
        }
        return model_bytes(self.fitted.arrays | remembered, description)


def load_model(path: StrPath, *, features: Any = None) -> Model:
    """Open the model that `Model.save` wrote at `path`. No code that it holds or names is run.

    features: the function that gave its features, itself or as 'file.py:name'; or where its
        encoder is now, as 'hf:FOLDER' or 'onnx:FILE'; or a list of those. Others are refused.
    """
    arrays, description = read_model_file(path)
    try:
        trained_on = TrainingSet.take_from(arrays, description["trained_on"])
        model = Model(
            System.from_settings(description["system"], features),
            tuple(description["labels"]),
            Fitted(arrays, description["details"], tuple(description["notes"])),
            trained_on,
            TASKS[description.get("task", "multiclass")].name,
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
