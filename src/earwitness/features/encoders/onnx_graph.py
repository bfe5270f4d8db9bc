"""An ONNX file that takes a waveform, as features or as a model."""

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.audio.arrays import fix_length
from earwitness.audio.signal import checked_rate
from earwitness.features.encoders.base import Layers, as_frames, windows
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import chosen_device, job_count
from earwitness.runtime.registry import parse_value
from earwitness.runtime.user_code import one_line

_FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_PROVIDERS = {"cpu": "CPU", "cuda": "CUDA", "mps": "CoreML"}
_SHORTEST = 400  # samples; a shorter last axis holds bands or coefficients
# How protobuf writes the name of a file of weights: a key, and the length of the name that follows.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


class Graph:
    """It runs the float outputs, or only that named `output`."""

    def __init__(self, path: Path, output: str | None = None) -> None:
        self.name, self._session = f"onnx:{path}", _session(path)
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or not _is_waveform(inputs[0]):
            takes = [f"{each.name} {each.type} {each.shape}" for each in inputs]
            raise EarwitnessError(Note("encoders.not_waveform", name=self.name, inputs=takes))
        [self._input] = inputs
        self.span = self._input.shape[-1] if isinstance(self._input.shape[-1], int) else None
        names = [each.name for each in self._session.get_outputs() if each.type in _FLOATS]
        self.outputs = [name for name in names if output is None or name == str(output)]
        if not self.outputs:
            raise UsageError(Note("encoders.no_output", name=self.name, outputs=names))

    def sample_rate(self, given: Any) -> int:
        """The rate that the user gives, or else the one in the file."""
        stated = self.metadata.get("sample_rate") or self.metadata.get("sampling_rate")
        if given is None and not stated:
            raise UsageError(Note("encoders.no_sample_rate", name=self.name))
        return checked_rate(parse_value(stated) if given is None else given)

    def run(self, samples: np.ndarray, **options: float) -> Iterator[Layers]:
        """The outputs for each of the `windows`. Only a graph of fixed length gets padding."""
        for window in windows(samples, self.span, **options):
            padded = fix_length(window, self.span or len(window))
            shaped = np.array(padded, _FLOATS[self._input.type], ndmin=len(self._input.shape))
            outputs = self._session.run(self.outputs, {self._input.name: shaped})
            yield [as_frames(output) for output in outputs]


def graph_path(source: str) -> Path:
    path = Path(source).expanduser().absolute()
    if not path.is_file() or not path.stat().st_size:
        raise EarwitnessError(Note("encoders.no_file", path=source))
    return path


def graph_files(path: Path) -> list[Path]:
    """The file, and those beside it in which it keeps weights."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        names = {content[hit.end() : hit.end() + hit[1][0]] for hit in _LOCATION.finditer(content)}
    return [path, *(path.parent / os.fsdecode(name) for name in sorted(names))]


def _is_waveform(given: Any) -> bool:
    """Samples on the last axis, after at most a batch and one channel."""
    sizes = [size if isinstance(size, int) else None for size in given.shape]
    *front, length = sizes or [1]
    fits = front in ([], [1], [None], [1, 1], [None, 1])
    return given.type in _FLOATS and fits and (length is None or length >= _SHORTEST)


def _session(path: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or its import reports to Microsoft
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise EarwitnessError(Note("encoders.no_extra", extra="onnx", library=error.name)) from None

    kind, _, number = chosen_device().partition(":")
    provider = f"{_PROVIDERS[kind]}ExecutionProvider"
    facts = {"device": chosen_device(), "library": "ONNX Runtime", "cause": f"no {provider}"}
    if provider not in onnxruntime.get_available_providers():
        raise EarwitnessError(Note("encoders.no_device", **facts))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = job_count(), 4
    providers = [(provider, {"device_id": number} if number else {})]
    try:
        session = onnxruntime.InferenceSession(path, options, providers, enable_fallback=False)
    except Exception as error:  # its errors have no common type
        fault = Note("encoders.not_onnx", path=str(path), cause=one_line(error))
        raise EarwitnessError(fault) from error
    if provider not in session.get_providers():  # it is built in, and lacks its drivers
        raise EarwitnessError(Note("encoders.no_device", **facts))
    return session
