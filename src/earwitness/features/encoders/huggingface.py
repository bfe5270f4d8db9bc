"""`hf:NAME` as features: every layer of a Hugging Face audio encoder."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from earwitness.audio.level import amplitude, with_rms
from earwitness.audio.signal import Audio
from earwitness.features.encoders import hub
from earwitness.features.encoders.base import Encoder, Layers, files_hash, windows
from earwitness.features.encoders.networks import NETWORKS, Network
from earwitness.features.trimming import audible_part
from earwitness.runtime.cache import Arrays, cache_key, cached
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.notes import Note
from earwitness.runtime.parallel import chosen_device

_LEVEL_DB = -20
_TORCH_BYTES = 10**9  # its libraries, and one window's activations


@dataclass(frozen=True, kw_only=True)
class HuggingFaceEncoder(Encoder):
    """It hears each excerpt's audible part at one level, in windows of about 10 s.

    Pooled over silence too, two seconds of it cost Whisper a fifth of its accuracy on EmoDB.
    """

    sha256: str  # of its weights and settings
    revision: str | None  # the commit on the Hub, or None for a folder
    size: int  # of its files, in bytes

    kind = "hf"
    options = ("revision",)
    version = 2
    discards = ("infrasound", "gain", "level", "silence")

    @classmethod
    def open(cls, given: str, revision: str | None = None, **_: Any) -> Self:
        source, revision = given.removeprefix("hf:"), revision and str(revision)
        kind = hub.model_type(source, hub.locate(source, revision, [hub.CONFIG]))
        if kind not in NETWORKS:
            raise EarwitnessError(Note("encoders.not_audio", source=source, kind=kind))
        folder = hub.locate(source, revision)
        files = hub.model_files(folder)
        size = sum(file.stat().st_size for file in files)
        found = cls(name=given, sha256=files_hash(files), size=size, **_place(source, folder))

        def probe() -> Arrays:
            rate = found._network().extractor.sampling_rate
            widths = replace(found, sample_rate=rate).probed().widths
            return {"sample_rate": np.array(rate), "widths": np.array(widths)}

        # With these in the cache, features that are there too need no PyTorch.
        shape = cached(cache_key(found.identity(), chosen_device()), probe)
        widths = tuple(shape["widths"].tolist())
        return replace(found, sample_rate=int(shape["sample_rate"]), widths=widths)

    def reopened(self, given: str | None = None) -> Self:
        source = given.removeprefix("hf:") if given else self.source
        folder = _verified(source, self.revision if source == self.source else None, self.sha256)
        return replace(self, **_place(source, folder))

    def identity(self) -> list[Any]:
        return ["hf", self.version, self.sha256]

    @property
    def worker_bytes(self) -> int:
        return _TORCH_BYTES + 3 * self.size  # half-precision weights double, beside their file

    def encode(self, samples: np.ndarray) -> Iterator[Layers]:
        network = self._network()
        return map(network.layers, windows(heard(samples, self.sample_rate), network.span))

    def _network(self) -> Network:
        return _loaded(self.source, self.revision, self.sha256, chosen_device())


def heard(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    audio = audible_part(Audio.unchecked(samples, sample_rate))
    return with_rms(audio, amplitude(_LEVEL_DB)).samples


def _place(source: str, folder: Path) -> dict[str, Any]:
    """What leads to the same files from any directory, and after the Hub's model is updated."""
    if Path(source).expanduser().is_dir():
        return {"source": str(folder), "revision": None}
    return {"source": source, "revision": folder.name}


@functools.lru_cache(maxsize=4)
def _loaded(source: str, revision: str | None, sha256: str, device: str) -> Network:
    """Once in each process."""
    folder = _verified(source, revision, sha256)
    return NETWORKS[hub.model_type(source, folder)](source, folder)


def _verified(source: str, revision: str | None, sha256: str) -> Path:
    folder = hub.locate(source, revision)
    if files_hash(hub.model_files(folder)) != sha256:
        raise EarwitnessError(Note("encoders.other_weights", name=f"hf:{source}", sha256=sha256))
    return folder
