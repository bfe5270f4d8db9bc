"""Making the default features reach a corpus's sound, where it lies above their range."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earwitness.corpus.item import Item
from earwitness.features.joined import JoinedFeatures
from earwitness.models.system import System
from earwitness.runtime.notes import Note

_LEAST_SHARE, _FEWEST = 0.05, 2  # of the recordings, whose sound must lie that high
_HEADROOM = 1.15  # so that the highest sound does not lie on the edge


def lie_above(hz: float, items: Sequence[Item]) -> np.ndarray:
    """Whether each recording's sound lies high and reaches past `hz`. A stray few do not count."""
    above = np.array([item.measures["treble_hz"] > hz for item in items], bool)
    return above & (above.sum() >= max(_FEWEST, _LEAST_SHARE * len(items)))


def follow_range(system: System, items: Sequence[Item]) -> tuple[System, tuple[Note, ...]]:
    """The system with the `time_expansion` that these recordings need. Labels are not looked at.

    Other features, and the default ones with a range or bands that the user chose, stay as they
    are, and a note says what they miss.
    """
    if len(system.sets) > 1:
        each = [follow_range(replace(system, features=one), items) for one in system.sets]
        joined = JoinedFeatures.of([followed.features for followed, _ in each])
        return replace(system, features=joined), tuple(note for _, notes in each for note in notes)
    high = [items[at].measures["treble_hz"] for at in np.flatnonzero(lie_above(0, items)).tolist()]
    if not high:
        return system, ()
    top = float(np.quantile(high, 0.98, method="lower"))
    facts = {"count": len(high), "of": len(items), "khz": top / 1000}
    from earwitness.features.default.features import MOST_EXPANSION, DefaultFeatures  # loads Numba

    features = system.features
    reach = features.sample_rate / 2
    if isinstance(features, DefaultFeatures):
        reach = features.high_hz * (features.time_expansion or 1)
        if not (features.time_expansion or system.bands) and reach == DefaultFeatures.high_hz:
            factor = min(math.ceil(_HEADROOM * top / reach), MOST_EXPANSION)
            notes = [Note("range.followed", factor=factor, reach=factor * reach / 1000, **facts)]
            if coarse := sum(item.sample_rate < 2 * top for item in items):
                notes.append(Note("range.mixed_rates", count=coarse, khz=top / 1000))
            return replace(system, features=replace(features, time_expansion=factor)), tuple(notes)
    missed = Note("range.missed", features=features.name, reach=reach / 1000, **facts)
    return system, (missed,) if reach < top else ()
