"""What is tested as a cue: each property, the files' own facts, and the table's other columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from earwitness.corpus.item import Item
from earwitness.corpus.metadata import metadata_columns
from earwitness.learning.contrasts import Contrast
from earwitness.models.requests import ExcerptSource
from earwitness.models.typical_values import TypicalValues, typical_values
from earwitness.properties.base import Property
from earwitness.properties.spectra import BIN_HZ
from earwitness.properties.tones import Tones, lines

_CUE_NAMES = {"cutoff": "bandwidth"}
_OF_WHOLE_FILES = ("length", "silence")  # an excerpt would not show them


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A label's steady sound, and the lines in it that some other label lacks."""

    hz: np.ndarray
    levels_db: np.ndarray
    lines: np.ndarray  # indices


@dataclass(frozen=True, eq=False)
class Family:
    """A column for each measure, under the name of its axis. Those of text are categories."""

    columns: dict[str, np.ndarray]
    may_be_content: bool = False
    spectra: dict[str, Spectrum] = field(default_factory=dict)


def measure_families(
    items: Sequence[Item], sample: np.ndarray, properties: Sequence[Property], contrast: Contrast
) -> dict[str, Family]:
    """For the `sample` of the items."""
    metadata = metadata_columns(items)
    items = [items[at] for at in sample]
    excerpted = [each for each in properties if each.name not in _OF_WHOLE_FILES]
    families = {
        _CUE_NAMES.get(each.property.name, each.property.name): _family(
            each.between(contrast), items
        )
        for each in typical_values(excerpted, items, ExcerptSource(1, mono=False))
    }
    facts: dict[str, dict[str, Any]] = {
        "duration": {"seconds": [each.seconds for each in items]},
        "silence": {
            f"silence at the {end}, seconds": [each.measures[name] for each in items]
            for end, name in (("start", "leading_seconds"), ("end", "trailing_seconds"))
        },
        "format": {
            "sample rate": [f"{each.sample_rate:,} Hz" for each in items],
            "codec": [each.codec for each in items],
            "channels": [str(each.channels) for each in items],
            "bit rate": [_bit_rate(each) for each in items],
        },
        **{f"column:{name}": {name: each[sample].astype(str)} for name, each in metadata.items()},
    }
    for name, columns in facts.items():
        families[name] = Family({measure: np.array(each) for measure, each in columns.items()})
    return families


def _family(measured: TypicalValues, items: Sequence[Item]) -> Family:
    columns, property = {}, measured.property
    for name, values in property.columns(measured.of_each(items)).items():
        if (known := np.isfinite(values)).any():
            columns[name] = np.where(known, values, np.median(values[known]))
    spectra = _spectra(measured) if isinstance(property, Tones) else {}
    return Family(
        columns or {property.noun: np.zeros(len(items))}, property.may_be_content, spectra
    )


def _spectra(tones: TypicalValues) -> dict[str, Spectrum]:
    values = {label: each for label in tones.labels if (each := tones.of(label)) is not None}
    plainest = np.fmin.reduce([*values.values()])
    return {
        label: Spectrum(BIN_HZ * np.arange(each.shape[1]), each[1], lines(each, plainest))
        for label, each in values.items()
    }


def _bit_rate(item: Item) -> str:
    if not item.bit_rate or item.lossless:  # there the bit rate follows the content
        return "lossless or unknown"
    steps = np.array([8, 16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 320])
    return f"about {steps[np.abs(np.log(1000 * steps / item.bit_rate)).argmin()]} kbit/s"
