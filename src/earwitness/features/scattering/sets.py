"""The six feature sets of Rodríguez-Algarra, Sturm and Maruri-Aguilar (ISMIR 2016)."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from earwitness.audio.arrays import blocks
from earwitness.audio.signal import Stream
from earwitness.features.base import Band, FeatureSet, make_dims
from earwitness.features.scattering.banks import Bank
from earwitness.features.scattering.engine import AcrossFrequency, BandSpectrum, Column, Scattering
from earwitness.runtime.checks import check_number
from earwitness.runtime.errors import UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.registry import build

SAMPLE_RATE = 22050
AVERAGING_LIMITS = (0.02, 6.0)  # seconds
MAX_PER_OCTAVE = 32
MAX_PATHS = 50_000

_BLOCK_SAMPLES = 2**20
_EDGE_SIGMAS = 3.72  # where a Gaussian has fallen by 60 dB


@dataclass(frozen=True, kw_only=True)
class _WaveletSet(FeatureSet):
    """What the sets share: their banks, their hop and their way through a long recording."""

    averaging_seconds: float = 0.743
    wavelets_per_octave: tuple[int, ...] = (8, 2)  # of each order; the last serves any further ones
    lowest_hz: float = 0.0  # above 0, leaves out order 0 and every wavelet that reaches below it

    sample_rate = SAMPLE_RATE

    def __post_init__(self) -> None:
        check_number("averaging_seconds", self.averaging_seconds, *AVERAGING_LIMITS)
        check_number("lowest_hz", self.lowest_hz, 0, SAMPLE_RATE / 2)
        if not isinstance(self.wavelets_per_octave, tuple) or not self.wavelets_per_octave:
            raise UsageError("wavelets_per_octave must be a whole number, or one for each order.")
        for count in self.wavelets_per_octave:
            check_number("wavelets_per_octave", count, 1, MAX_PER_OCTAVE, whole=True)
        if not self._n_bands(self.bank(0)):
            raise UsageError(
                f"No wavelet lies wholly above {self.lowest_hz:g} Hz. Lower lowest_hz."
            )

    @property
    def hop(self) -> int:
        """Samples from frame to frame: the power of two nearest to half the averaging time."""
        return 2 ** round(math.log2(self.averaging_seconds * SAMPLE_RATE / 2))

    def times(self, count: int) -> np.ndarray:
        return np.arange(count) * self.hop / SAMPLE_RATE

    def bank(self, index: int) -> Bank:
        """The wavelets that lead from order `index` to the next."""
        return self._bank(self.wavelets_per_octave[: index + 1][-1], morlet=index > 0)

    def _bank(self, per_octave: int, *, morlet: bool) -> Bank:
        return Bank.for_averaging(self.averaging_seconds * SAMPLE_RATE, per_octave, morlet=morlet)

    def _n_bands(self, bank: Bank) -> int:
        edges_hz = (bank.centres - _EDGE_SIGMAS * bank.sigmas) * SAMPLE_RATE
        return int((edges_hz >= self.lowest_hz).sum()) if self.lowest_hz else len(bank)

    def _blockwise(
        self, stream: Stream, transform: Callable[[np.ndarray], np.ndarray], margin: int
    ) -> Iterator[np.ndarray]:
        hop = self.hop
        for block in blocks(stream.chunks(), max(_BLOCK_SAMPLES, 4 * margin), margin):
            samples = block.rows
            if len(samples) < hop:
                samples = np.pad(samples, (0, hop - len(samples)), mode="symmetric")
            frames = transform(samples)
            yield frames[block.before // hop : len(frames) - block.after // hop]


@dataclass(frozen=True, kw_only=True)
class StackedSpectrum(_WaveletSet):
    """Set a: a spectrum in the wavelets' bands, beside those of the frames before and after."""

    @property
    def dims(self) -> np.ndarray:
        bank = self.bank(0)
        hz = bank.centres[: self._n_bands(bank)] * SAMPLE_RATE
        shifts = np.array([[0], [-1], [1]])
        return make_dims(order=1, frequency_hz=hz, rate_hz=np.nan, frame_shift=shifts)

    def bank(self, index: int) -> Bank:
        return self._bank(self.wavelets_per_octave[: index + 1][-1], morlet=True)

    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        # The first frame's neighbour is the last, so nothing can leave before the end. The bands
        # take a hundredth of the room of the samples.
        spectrum = _spectrum(self)
        bands = np.concatenate(list(self._blockwise(stream, spectrum, spectrum.margin)))
        yield np.hstack([np.roll(bands, shift, axis=0) for shift in (0, 1, -1)])


@dataclass(frozen=True, kw_only=True)
class TimeScattering(_WaveletSet):
    """Sets b, c and f."""

    order: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("order", self.order, 1, 3, whole=True)
        if self.engine.n_paths > MAX_PATHS:
            raise UsageError(
                f"These parameters give {self.name} over {MAX_PATHS:,} paths.\n"
                "Lower wavelets_per_octave or order."
            )

    @property
    def dims(self) -> np.ndarray:
        return _describe(self.engine)[self._first_column :].copy()

    def frames(self, stream: Stream) -> Iterator[np.ndarray]:
        return self._blockwise(stream, self.transform, self._margin())

    def transform(self, samples: np.ndarray) -> np.ndarray:
        """The frames of mono samples at 22,050 Hz, all at once: one for each whole hop."""
        return self.engine(samples)[:, self._first_column :]

    @property
    def _first_column(self) -> int:
        return int(self.lowest_hz > 0)

    def _margin(self) -> int:
        return self.engine.margin

    @property
    def engine(self) -> Scattering:
        return self._engine_for(tuple(map(self.bank, range(self.order + 1))))

    def _engine_for(self, banks: tuple[Bank, ...]) -> Scattering:
        hop_level = self.hop.bit_length() - 1
        return _engine(banks, hop_level=hop_level, bands=range(self._n_bands(banks[0])))


@dataclass(frozen=True, kw_only=True)
class FrequencyScattering(TimeScattering):
    """Set d: time scattering, then wavelets along frequency."""

    @property
    def dims(self) -> np.ndarray:
        parts = [_describe(*part)[self._first_column :] for part in self._parts()]
        return np.concatenate(parts)

    def transform(self, samples: np.ndarray) -> np.ndarray:
        first = self._first_column
        return np.hstack([across(engine(samples))[:, first:] for engine, across in self._parts()])

    def in_bands(self, bands: Sequence[Band]) -> np.ndarray:
        raise UsageError(
            f"A band cannot select from {self.name}: its wavelets along frequency mix all bands.\n"
            "Use scattering-c, or set the parameter lowest_hz, which drops bands before they mix."
        )

    def _margin(self) -> int:
        return max(engine.margin for engine, _ in self._parts())

    def _parts(self) -> list[tuple[Scattering, AcrossFrequency]]:
        return [_with_across(self.engine, 7)]


@dataclass(frozen=True, kw_only=True)
class TwoResolutions(FrequencyScattering):
    """Set e: set d, followed by the same with one wavelet an octave."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lowest_hz:
            raise UsageError(Note("features.no_lowest_hz", name=self.name))

    def _parts(self) -> list[tuple[Scattering, AcrossFrequency]]:
        banks = tuple(self._bank(1, morlet=order > 0) for order in range(self.order + 1))
        return [*super()._parts(), _with_across(self._engine_for(banks), 5)]


_SETS: dict[str, tuple[type[_WaveletSet], dict[str, Any]]] = {
    "scattering-a": (StackedSpectrum, {}),
    "scattering-b": (TimeScattering, {"order": 1}),
    "scattering-c": (TimeScattering, {}),
    "scattering-d": (FrequencyScattering, {"wavelets_per_octave": (8, 1)}),
    "scattering-e": (TwoResolutions, {"wavelets_per_octave": (8, 1)}),
    "scattering-f": (TimeScattering, {"wavelets_per_octave": (8, 2, 1), "order": 3}),
}


def scattering_set(*, name: str, **parameters: Any) -> Any:
    """One of the six sets. A single number for `wavelets_per_octave` changes the first order only.

    >>> [len(scattering_set(name=f"scattering-{letter}").dims) for letter in "abcdef"]
    [252, 85, 747, 1574, 1907, 2769]
    """
    kind, own = _SETS[name]
    if isinstance(first := parameters.get("wavelets_per_octave"), Real):
        rest = own.get("wavelets_per_octave", kind.wavelets_per_octave)[1:]
        parameters["wavelets_per_octave"] = (first, *rest)
    return build(kind, {**own, **parameters, "name": name}, owner=name)


_engine = functools.lru_cache(maxsize=16)(Scattering)


@functools.lru_cache(maxsize=16)
def _with_across(engine: Scattering, octaves: int) -> tuple[Scattering, AcrossFrequency]:
    return engine, AcrossFrequency(engine.paths, octaves=octaves)


@functools.lru_cache(maxsize=16)
def _describe(engine: Scattering, across: AcrossFrequency | None = None) -> np.ndarray:
    columns = across.columns if across else [Column(path) for path in engine.paths]
    hz = np.full((len(columns), 3), [0, np.nan, np.nan])
    for row, column in zip(hz, columns, strict=True):
        for order, j in enumerate(column.path):
            row[order] = engine.banks[order].centres[j] * SAMPLE_RATE
    return make_dims(
        order=[len(column.path) for column in columns],
        frequency_hz=hz[:, 0],
        rate_hz=hz[:, 1],
        second_rate_hz=hz[:, 2],
        scale_cpo=[column.scale * engine.banks[0].per_octave for column in columns],
    )


@functools.lru_cache(maxsize=4)
def _spectrum(features: StackedSpectrum) -> BandSpectrum:
    bank = features.bank(0)
    return BandSpectrum(bank, features.bank(1), hop=features.hop, n_bands=features._n_bands(bank))
