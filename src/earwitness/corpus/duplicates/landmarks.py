"""An index of fingerprints, which proposes the pairs of recordings that may share audio.

A landmark is a peak with two of the strongest peaks just after it. Recordings that share several
landmarks at one time offset are compared peak by peak. Landmarks of three peaks, where Wang's
(ISMIR 2003) have two, are rare enough that chance meetings stay few in a large corpus.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from earwitness.corpus.duplicates.agreement import CANDIDATE, compare
from earwitness.corpus.duplicates.fingerprint import FRAMES_A_SECOND
from earwitness.kernels.compiled import kernel

_PARTNERS = 3
_ZONE_FRAMES, _ZONE_BINS = 62, 63
_SHARD_PEAKS = 4_000_000  # bounds the memory of the index
_VOTES_AT_ONCE = 1_000_000
_FEW_VOTES = 20_000  # then one is worth a comparison: two seconds of noise may give no more
_LEAST_AGREEMENT = 0.3
_LOW = np.uint64(2**32 - 1)


def candidates(prints: Sequence[np.ndarray], seconds: Sequence[float]) -> np.ndarray:
    """For each pair of fingerprints that agree over some stretch, the offset with most votes."""
    frame, bins, level = (
        np.concatenate([peaks[name] for peaks in prints]) for name in ("frame", "bin", "level")
    )
    bounds = np.cumsum([0, *map(len, prints)])
    lengths = np.ceil(np.array(seconds) * FRAMES_A_SECOND).astype(np.int64)
    shards = max(1, min(64, math.ceil(len(frame) / _SHARD_PEAKS)))
    votes = np.concatenate(
        [
            _votes(np.sort(_landmarks(frame, bins, level, bounds, shard, shards)), bounds)
            for shard in range(shards)
        ]
    )
    votes.sort()
    found = [np.zeros(0, CANDIDATE)]
    for some in _by_recording(votes, bounds):
        pairs = _best_offsets(some, frame, bounds, 1 if len(votes) < _FEW_VOTES else 2)
        compare(pairs, frame, bins, level, bounds, lengths)
        found.append(pairs[pairs["agreement"] >= _LEAST_AGREEMENT])
    return np.concatenate(found)


@kernel
def _landmarks(
    frame: np.ndarray, bins: np.ndarray, level: np.ndarray, bounds: np.ndarray, shard: int, of: int
) -> np.ndarray:
    """One integer a landmark: its 32-bit hash, then the number of its first peak."""
    count = 0
    for peak in range(len(bins)):
        count += bins[peak] % of == shard
    keys = np.empty(count * _PARTNERS * (_PARTNERS - 1) // 2, np.uint64)
    best = np.empty(_PARTNERS + 1, np.int64)
    total = 0
    for recording in range(len(bounds) - 1):
        for peak in range(bounds[recording], bounds[recording + 1]):
            if bins[peak] % of != shard:
                continue
            held = 0
            for other in range(peak + 1, bounds[recording + 1]):
                later, higher = frame[other] - frame[peak], bins[other] - bins[peak]
                if later > _ZONE_FRAMES:
                    break
                if later < 2 or abs(higher) > _ZONE_BINS:
                    continue
                # Partners are ranked by level, which stands above their place in one integer.
                entry = np.int64(level[other]) << 12 | (higher + 64) << 5 | (later + 1) // 4
                at = held
                while at > 0 and best[at - 1] < entry:
                    best[at] = best[at - 1]
                    at -= 1
                best[at] = entry
                held = min(held + 1, _PARTNERS)
            for i in range(held):
                for j in range(i):
                    one, two = best[i] & 4095, best[j] & 4095
                    code = np.int64(bins[peak]) << 24 | min(one, two) << 12 | max(one, two)
                    keys[total] = np.uint64(code << 32 | peak)
                    total += 1
    return keys[:total]


def _votes(keys: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Pairs of peaks from different recordings with one hash, each pair in one integer.

    In a long run of one hash each meets only its next few, which keeps the work linear. Many
    copies of one track are still joined, as a chain.
    """
    same = (keys[1:] ^ keys[:-1]) <= _LOW
    shared = np.zeros(len(keys), bool)
    shared[1:] = same
    shared[:-1] |= same
    hashes, peaks = keys[shared] >> np.uint64(32), keys[shared] & _LOW
    owners = np.searchsorted(bounds, peaks.astype(np.int64), "right")
    sizes = np.unique_counts(hashes).counts
    reach = np.repeat(np.maximum(64 // sizes, 1), sizes)
    votes, at = [np.zeros(0, np.uint64)], np.arange(len(hashes))
    for step in range(1, 9):
        at = at[at + step < len(hashes)]
        at = at[(hashes[at + step] == hashes[at]) & (reach[at] >= step)]
        met = at[owners[at + step] != owners[at]]
        votes.append(peaks[met] << np.uint64(32) | peaks[met + step])
    return np.concatenate(votes)


def _by_recording(votes: np.ndarray, bounds: np.ndarray) -> Iterator[np.ndarray]:
    """Sorted votes in pieces of a bounded size, cut only between recordings."""
    starts = np.searchsorted(votes, bounds.astype(np.uint64) << np.uint64(32))
    cuts = starts[np.searchsorted(starts, np.arange(0, len(votes), _VOTES_AT_ONCE))]
    return (piece for piece in np.split(votes, cuts) if len(piece))


def _best_offsets(
    votes: np.ndarray, frame: np.ndarray, bounds: np.ndarray, least: int
) -> np.ndarray:
    peaks = (votes >> np.uint64(32)).astype(np.int64), (votes & _LOW).astype(np.int64)
    first, second = (np.searchsorted(bounds, side, "right") - 1 for side in peaks)
    pair = np.unique_inverse(first * len(bounds) + second).inverse_indices
    offsets = frame[peaks[0]] - frame[peaks[1]]
    places, example, _, counts = np.unique_all((pair << 32) + offsets + 2**31)
    # The frames of two copies seldom line up, and at another speed the offset wanders.
    below = np.concatenate([[0], np.cumsum(counts)])
    near, around = (
        below[np.searchsorted(places, places + reach, "right")]
        - below[np.searchsorted(places, places - reach)]
        for reach in (1, 12)
    )
    enough = np.flatnonzero((near >= least) | (around >= 3))
    ranked = example[enough[np.lexsort((-counts[enough], -around[enough], -near[enough]))]]
    best = ranked[np.unique(pair[ranked], return_index=True)[1]]
    found = np.zeros(len(best), CANDIDATE)
    found["first"], found["second"] = first[best], second[best]
    found["offset"], found["start"] = offsets[best], frame[peaks[0][best]]
    return found
