"""Which recordings are copies of audio whose files are gone, and whose fingerprints are left.

Pairs are proposed as for duplicates. The stored signs then stand in for the lost waveform.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage

from earwitness.corpus.duplicates.alignment import Stretch
from earwitness.corpus.duplicates.fingerprint import Fingerprint
from earwitness.corpus.duplicates.matching import propose
from earwitness.corpus.duplicates.signs import has_signs
from earwitness.corpus.item import Item
from earwitness.corpus.survey import Survey
from earwitness.learning.distances import row_blocks
from earwitness.runtime.errors import Failure
from earwitness.runtime.parallel import tolerant_map

_GONE = Item("", "")  # stands for a recording of which only the fingerprint is left
_MOST_TRIES = 3  # of each kind of proposal, for one recording
_LEAST_COSINE = 0.6  # of two short sounds' spectra
_FEWEST_PEAKS = 5
_OTHER_SPEED = 0.5  # the agreement that the wavering of another transfer from tape leaves


class Copies(NamedTuple):
    """Indices into a survey's recordings."""

    found: set[int]
    undecided: set[int]  # hums and beeps, which match any other of their pitch


class _Trial(NamedTuple):
    original: int  # an index into the stored fingerprints
    stored: Fingerprint
    stretch: Stretch  # whose second recording may be the copy
    needed: float | None = None  # see `has_signs`
    snippet: bool = False  # whether the original is as short as a jingle, and a small part


def find_copies(survey: Survey, among: Sequence[int], fingerprints: Sequence[bytes]) -> Copies:
    """Those of some recordings that share audio with one of the stored fingerprints."""
    items = survey.take(among)
    stored = [Fingerprint.from_bytes(packed) for packed in fingerprints]
    own = [Fingerprint.from_bytes(item.fingerprint) for item in items]
    trials: dict[int, list[_Trial]] = defaultdict(list)
    for index, trial in _by_peaks(stored, own, items):
        if len(trials[index]) < _MOST_TRIES:
            trials[index].append(trial)
    for index, trial in _by_spectrum(stored, own, items):
        trials[index].append(trial)

    found: set[int] = set()
    hosts: dict[int, set[int]] = defaultdict(set)
    blank = [len(each.peaks) < _FEWEST_PEAKS and not len(each.spectrum) for each in own]
    undecided = set(itertools.compress(among, blank))
    results = tolerant_map(_try, trials.values(), description="Looking for training audio")
    for index, result in zip(trials, results, strict=True):
        verdicts = [None] if isinstance(result, Failure) else result
        for trial, same in zip(trials[index], verdicts, strict=False):
            if same is None:
                undecided.add(among[index])
            elif same:
                (hosts[trial.original] if trial.snippet else found).add(among[index])
    # As among duplicates, a snippet that lies in two different tracks is a jingle.
    track = {index: same[0] for same in survey.duplicates for index in same}
    found.update(*(h for h in hosts.values() if len({track.get(i, i) for i in h}) == 1))
    return Copies(found, undecided - found)


def _by_peaks(
    stored: Sequence[Fingerprint], own: Sequence[Fingerprint], items: Sequence[Item]
) -> Iterator[tuple[int, _Trial]]:
    for each in propose([_GONE] * len(stored) + [*items], [*stored, *own], repeats=set()):
        original, copy = sorted(each.link)
        if original < len(stored) <= copy and not each.part:  # signs are too few to time a part
            wavers = each.stretch.speed != 1 and each.stretch.seconds > 12
            needed = _OTHER_SPEED if wavers else each.needed
            snippet = each.snippet and each.link[0] == original
            trial = _Trial(original, stored[original], each.stretch, needed, snippet)
            yield copy - len(stored), trial


def _by_spectrum(
    stored: Sequence[Fingerprint], own: Sequence[Fingerprint], items: Sequence[Item]
) -> Iterator[tuple[int, _Trial]]:
    """For each short sound, the stored ones whose spectra are most like its own."""
    originals = [index for index, each in enumerate(stored) if len(each.spectrum)]
    short = [index for index, each in enumerate(own) if len(each.spectrum)]
    if not originals or not short:
        return
    known, asked = _details([stored[i] for i in originals]), _details([own[i] for i in short])
    for block in row_blocks(len(asked), len(known)):
        for index, cosines in zip(short[block], asked[block] @ known.T, strict=True):
            close = np.flatnonzero(cosines >= _LEAST_COSINE)
            for at in close[np.argsort(-cosines[close])[:_MOST_TRIES]]:
                other = stored[originals[at]]
                centred = (own[index].seconds - other.seconds) / 2
                stretch = Stretch(_GONE, items[index], 0, centred, other.seconds, 1)
                yield index, _Trial(originals[at], other, stretch)


def _details(prints: Sequence[Fingerprint]) -> np.ndarray:
    """Spectra of unit length, without the broad shape that all sounds of a kind have."""
    rows = np.array([each.spectrum for each in prints], np.float32)
    rows -= scipy.ndimage.uniform_filter1d(rows, 15)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def _try(trials: list[_Trial]) -> list[bool | None]:
    """The verdicts, up to the first that settles it."""
    verdicts = []
    for trial in trials:
        verdicts.append(has_signs(trial.stretch, trial.stored, trial.needed))
        if verdicts[-1] and not trial.snippet:
            break
    return verdicts
