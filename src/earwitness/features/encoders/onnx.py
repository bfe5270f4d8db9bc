"""`onnx:FILE` as features: every output of a graph that takes a waveform."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from earwitness.features.encoders.base import Encoder, Layers, files_hash
from earwitness.features.encoders.onnx_graph import Graph, graph_files, graph_path
from earwitness.runtime.errors import EarwitnessError, RecordingError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import chosen_device
from earwitness.runtime.user_code import one_line

_RUNTIME_BYTES = 5 * 10**8  # its libraries, and one excerpt's activations


@dataclass(frozen=True, kw_only=True)
class OnnxEncoder(Encoder):
    """It hears the samples as they are: whole, or in windows if its input has a fixed length."""

    sha256: str
    output: str | None  # None for all
    size: int  # of its files, in bytes

    kind = "onnx"
    options = ("sample_rate", "output")

    @classmethod
    def open(
        cls, given: str, sample_rate: int | None = None, output: str | None = None, **_: Any
    ) -> Self:
        files = graph_files(graph_path(given.removeprefix("onnx:")))
        sha256, size = files_hash(files), sum(file.stat().st_size for file in files)
        found = cls(name=given, source=str(files[0]), sha256=sha256, output=output, size=size)
        return replace(found, sample_rate=found._graph().sample_rate(sample_rate)).probed()

    def reopened(self, given: str | None = None) -> Self:
        source = given.removeprefix("onnx:") if given else self.source
        return replace(self, source=str(_verified(source, self.sha256)[0]))

    def identity(self) -> list[Any]:
        return ["onnx", self.version, self.sha256, self.sample_rate, self.output]

    @property
    def worker_bytes(self) -> int:
        return _RUNTIME_BYTES + 2 * self.size

    def encode(self, samples: np.ndarray) -> Iterator[Layers]:
        graph = self._graph()
        try:
            yield from graph.run(samples)
        except Exception as error:  # its errors have no common type
            reason = Note("encoders.raised", name=self.name, cause=one_line(error))
            raise RecordingError("the audio", reason) from error

    def _graph(self) -> Graph:
        graph, files = _loaded(self.source, self.sha256, self.output, chosen_device())
        if len(files) > 1:  # ONNX Runtime maps weights that lie beside a graph, so they may change
            _check(files, self.sha256)
        return graph


@functools.lru_cache(maxsize=4)
def _loaded(source: str, sha256: str, output: str | None, device: str) -> tuple[Graph, list[Path]]:
    """Once in each process."""
    files = _verified(source, sha256)
    return Graph(files[0], output), files


def _verified(source: str, sha256: str) -> list[Path]:
    files = graph_files(graph_path(source))
    _check(files, sha256)
    return files


def _check(files: list[Path], sha256: str) -> None:
    if files_hash(files) != sha256:
        fault = Note("encoders.other_weights", name=f"onnx:{files[0]}", sha256=sha256)
        raise EarwitnessError(fault)
