"""An ONNX model that takes a waveform, through ONNX Runtime."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from earwitness.audio.signal import Audio
from earwitness.features.encoders.base import files_hash, probe_noise
from earwitness.features.encoders.onnx_graph import Graph, graph_files, graph_path
from earwitness.models.adapters.base import Adapter
from earwitness.models.adapters.huggingface import TASKS, VERSION, mean_prediction
from earwitness.runtime.cache import cache_key
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import chosen_device
from earwitness.runtime.registry import build, known_name
from earwitness.runtime.user_code import one_line

_ACTIVATIONS = {
    "none": (np.asarray, None),
    "softmax": (lambda logits: special.softmax(logits, axis=-1), "multiclass"),
    "sigmoid": (special.expit, "multilabel"),
}
_PROBE_SECONDS = 5


def load_onnx(name: str, options: dict[str, Any]) -> Onnx:
    return build(Onnx, {**options, "name": name}, owner=name)


class Onnx(Adapter):
    """Its scores are the mean over the frames and windows of its first output, or of `output`.

    The other options override the keys of the same names in the file's metadata. `labels` is a
    text file with one a line. `activation` turns logits into probabilities, and implies a task.
    Where nothing states one, its scores for noise do.
    """

    def __init__(
        self,
        name: str,
        *,
        sample_rate: int | None = None,
        labels: str | None = None,
        task: str | None = None,
        activation: str | None = None,
        output: str | None = None,
    ) -> None:
        path = graph_path(name.removeprefix("onnx:"))
        self.name, self._graph = name, Graph(path, output)
        stated = self._graph.metadata
        self.sample_rate = self._graph.sample_rate(sample_rate)
        activation = activation or stated.get("activation", "none")
        self._activation, implied = _ACTIVATIONS[
            known_name(activation, _ACTIVATIONS, what="activation")
        ]
        task = task or stated.get("task") or implied
        task = task and known_name(task, (*TASKS, "embedding"), what="task")
        try:
            rows = self._rows(probe_noise(_PROBE_SECONDS, self.sample_rate))
        except Exception as error:  # its errors have no common type
            reason = Note("encoders.raised", name=name, cause=one_line(error))
            raise EarwitnessError(Note("encoders.probe_failed", reason=reason)) from error
        self.task, count = task or _evident_task(rows), rows.shape[1]
        names = _read_labels(str(labels)) if labels else _parsed_labels(stated.get("labels", ""))
        self.label_names = names or [str(number) for number in range(count)]
        if names and len(names) != count:
            facts = {"name": name, "outputs": count, "labels": len(names)}
            raise UsageError(Note("encoders.label_count", **facts))
        self.labels = tuple(dict.fromkeys(self.label_names))
        settings = self.sample_rate, self.label_names, activation, output, chosen_device()
        self.identity = cache_key("onnx", VERSION, files_hash(graph_files(path)), settings)

    def ask(self, clips: list[Audio]) -> Sequence[Any]:
        return [mean_prediction(self._rows(clips[0].samples))]

    def _rows(self, samples: np.ndarray) -> np.ndarray:
        outputs = self._graph.run(samples, covered=1)
        return self._activation(np.vstack([first for first, *_ in outputs]))


def _evident_task(rows: np.ndarray) -> str | None:
    """What scores show of themselves. Logits, several numbers and embeddings look alike."""
    if rows.shape[1] == 1:
        return "regression"
    if rows.min() < 0 or rows.max() > 1:
        return None
    return "multiclass" if np.allclose(rows.sum(axis=1), 1, atol=0.01) else "multilabel"


def _read_labels(path: str) -> list[str]:
    try:
        return _lines(Path(path).expanduser().read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        fault = Note("encoders.no_labels_file", path=path, cause=one_line(error))
        raise EarwitnessError(fault) from error


def _parsed_labels(text: str) -> list[str]:
    """Metadata holds a JSON list, or labels on lines, or else labels between commas."""
    with suppress(ValueError):
        if isinstance(names := json.loads(text), list):
            return [str(name) for name in names]
    return _lines(text if "\n" in text else text.replace(",", "\n"))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
