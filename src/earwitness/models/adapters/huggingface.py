"""A Hugging Face audio classifier, tagger or regressor."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from earwitness.audio.signal import Audio
from earwitness.features.encoders import hub
from earwitness.features.encoders.base import files_hash, windows
from earwitness.models.adapters.base import Adapter
from earwitness.models.predictor import Prediction
from earwitness.runtime.cache import cache_key
from earwitness.runtime.registry import build, known_name, split_options

VERSION = 1  # of how either adapter turns audio into scores; part of the cache key
_PROBLEM_TYPES = {
    "single_label_classification": "multiclass",
    "multi_label_classification": "multilabel",
    "regression": "regression",
}
TASKS = tuple(_PROBLEM_TYPES.values())
# Where the settings state no task, the number of outputs tells it. AudioSet has 527 tags.
_TASKS_BY_OUTPUTS = {1: "regression", 527: "multilabel"}


def load_huggingface(text: str) -> HuggingFace:
    source, options = split_options(text)
    return build(partial(HuggingFace, source.removeprefix("hf:")), options, owner=source)


class HuggingFace(Adapter):
    """It takes one clip at a time, as padding a batch would change some networks' answers.

    `task` overrides the one in its settings, and so whether its logits pass a softmax or sigmoids.
    """

    def __init__(self, source: str, *, task: str | None = None, revision: Any = None) -> None:
        self.name, task = f"hf:{source}", task and known_name(task, TASKS, what="task")
        folder = hub.locate(source, revision and str(revision))
        network, self._extractor = hub.load(source, folder, "AutoModelForAudioClassification")
        self._network, config = hub.on_device(network), network.config
        is_ast = config.model_type == "audio-spectrogram-transformer"
        # Whisper's input has a fixed length too, which its feature extractor states.
        self._span = hub.ast_span(config) if is_ast else getattr(self._extractor, "n_samples", None)
        self.sample_rate = self._extractor.sampling_rate
        self.label_names = [str(label) for _, label in sorted(config.id2label.items())]
        self.labels = tuple(dict.fromkeys(self.label_names))
        implied = _TASKS_BY_OUTPUTS.get(config.num_labels, "multiclass")
        self.task = task or _PROBLEM_TYPES.get(config.problem_type, implied)
        weights, device = files_hash(hub.model_files(folder)), str(self._network.device)
        self.identity = cache_key("hf", VERSION, weights, device, version("transformers"))

    def ask(self, clips: list[Audio]) -> Sequence[Any]:
        """The mean scores of as few whole windows as cover the clip."""
        rows = [self._scores(window) for window in windows(clips[0].samples, self._span, 1)]
        return [mean_prediction(rows)]

    def _scores(self, samples: np.ndarray) -> np.ndarray:
        with hub.inference():
            inputs = self._extractor(samples, sampling_rate=self.sample_rate, return_tensors="pt")
            [logits] = self._network(**inputs.to(self._network.device)).logits.cpu()
        if self.task == "regression":
            return logits.numpy()
        return (logits.sigmoid() if self.task == "multilabel" else logits.softmax(-1)).numpy()


def mean_prediction(rows: Any) -> Prediction:
    """The mean of rows of scores, by index. A bare row of one score would be read as a label."""
    mean: Any = np.mean(rows, axis=0, dtype=float)
    return Prediction(mean.argmax(), dict(enumerate(mean.tolist())))  # type: ignore[arg-type]
