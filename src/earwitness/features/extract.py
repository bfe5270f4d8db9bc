"""From a recording to its features."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from earwitness.audio.decode import open_stream
from earwitness.audio.signal import Audio, Stream
from earwitness.features.base import FeatureSet
from earwitness.features.joined import JoinedFeatures
from earwitness.features.names import Given, feature_set
from earwitness.runtime.errors import UsageError
from earwitness.runtime.files import StrPath


@dataclass(frozen=True, eq=False)
class Features:
    """`values` is `(frames, dims)`; `times` is in seconds; `dims` has a record a dimension."""

    values: np.ndarray
    times: np.ndarray
    dims: np.ndarray


def extract(audio: Audio | StrPath, features: Given = "default", **parameters: Any) -> Features:
    """Compute features of audio or of a file, mixing to mono and resampling as needed.

    audio: an `Audio`, or the path of a file.
    features: a feature set's name, 'hf:NAME', 'onnx:FILE' or 'file.py:name', or several of those
        joined by '+'; or a `FeatureSet`, or a `function(samples, sample_rate)`.
    parameters: any of the named set's own, such as `n_coefficients=13` for `mfcc`.

    >>> tone = Audio(np.sin(np.arange(44100) / 7), 22050)
    >>> found = extract(tone, "scattering-b")
    >>> found.values[:, found.dims["frequency_hz"] < 20].shape
    (5, 12)
    """
    chosen = feature_set(features, **parameters)
    values = np.concatenate(list(frame_blocks(as_stream(audio), chosen)))
    return Features(values, chosen.times(len(values)), chosen.dims)


def frame_blocks(stream: Stream, features: FeatureSet) -> Iterator[np.ndarray]:
    """The frames of a mono stream at any sample rate, block by block."""
    if isinstance(features, JoinedFeatures):
        return features.frames(stream)
    return features.frames(stream.resampled(features.sample_rate))


def as_stream(audio: Audio | StrPath, *, mono: bool = True) -> Stream:
    """A stream of audio in memory, or of a file."""
    if isinstance(audio, str | os.PathLike):
        return open_stream(audio, mono=mono)
    if not isinstance(audio, Audio):
        raise UsageError(
            f"Expected audio or a path, not {type(audio).__name__}. "
            "Wrap an array as Audio(samples, sample_rate), and give several recordings one by one."
        )
    if len(audio.samples) == 0:
        raise UsageError("The audio has no samples.")
    return Stream.of(audio.to_mono() if mono else audio)
