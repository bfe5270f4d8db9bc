"""Groups for recordings with no known source, from how they were made.

One source's recordings tend to share a room, a microphone and a format, and these show in the
long-term spectrum. Grouping has a price, though: it keeps a recording's nearest neighbours out of
training even where they are unrelated. So groups are drawn only as wide as the corpus shows that
it has clusters. What chance would give is shown by *unrelated* recordings: those of other labels,
once every label's mean is taken away.
"""

from collections.abc import Iterator

import numpy as np

from earwitness.corpus.groups import members
from earwitness.learning.distances import squared_distances

GROUPS_VERSION = 2  # part of the cache key: raise it when the groups change

# From the evidence of clusters to a group's width: the unrelated rows that would lie that close.
_EVIDENCE, _WIDTH = (0.59, 0.72), (0.05, 12.0)
_WIDEST_SHARE = 0.15  # of the unrelated rows, which bounds the width in a small label
_UNRELATED_ROWS = 1500
_LARGEST_PART = 3000  # clustering takes time and memory in proportion to the square
_SMOOTHING_BANDS = 1.5  # so that the key of a piece counts for less than the sound
_SHRINKAGE = 10


def infer_groups(spectra: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Cluster the `(n, 3, bands)` spectra within each label, by average linkage of cosines."""
    from scipy.cluster.hierarchy import average, fcluster

    rows = residuals(spectra, labels)
    units = unit_rows(rows)
    parts = [part for label in members(labels) for part in _parts(rows, label) if len(part) > 2]
    groups = np.arange(len(rows))
    if not parts:
        return groups
    sample = np.random.default_rng(0).permutation(len(rows))[:_UNRELATED_ROWS]

    def unrelated(space: np.ndarray, part: np.ndarray) -> np.ndarray:
        others = sample[labels[sample] != labels[part[0]]]
        # With no other labels, mirror images serve: by chance, pairs are as often unlike as alike.
        return space[others] if 4 * len(others) >= len(sample) else -space[sample]

    # Directions reveal clusters among many kinds of difference, and distances among few.
    evidence = max(
        np.concatenate([_closeness(space[part], unrelated(space, part)) for part in parts]).mean()
        for space in (units, rows)
    )
    width = np.exp(np.interp(evidence, _EVIDENCE, np.log(_WIDTH)))
    for part in parts:
        share = min(width / len(part), _WIDEST_SHARE)
        least = max(np.quantile(units[part] @ unrelated(units, part).T, 1 - share), 0)
        cosines = (units[part] @ units[part].T)[np.triu_indices(len(part), 1)]
        clusters = fcluster(average(np.maximum(1 - cosines, 0)), 1 - least, "distance")
        groups[part] = part[np.unique(clusters, return_index=True)[1]][clusters - 1]
    return groups


def residuals(
    spectra: np.ndarray,
    labels: np.ndarray,
    *,
    smoothing: float = _SMOOTHING_BANDS,
    shrinkage: float = _SHRINKAGE,
) -> np.ndarray:
    """How each recording differs from its label's mean."""
    bands = np.arange(spectra.shape[2])
    blur = np.exp(-0.5 * ((bands[:, None] - bands) / smoothing) ** 2)
    rows = (spectra @ (blur / blur.sum(axis=0))).reshape(len(spectra), -1)
    rows /= np.maximum(rows.std(axis=0), 0.5)  # dB; a band that barely varies says nothing
    for label in members(labels):
        rows[label] -= rows[label].mean(axis=0)
    # Level and tilt vary most and tell least, so the largest components are toned down.
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return (rows @ axes / np.sqrt(variances + shrinkage * variances.mean() + 1e-9)).astype("f4")


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def _closeness(own: np.ndarray, unrelated: np.ndarray) -> np.ndarray:
    """For each row, the chance that its neighbour is nearer than any of as many unrelated rows."""
    to_own = squared_distances(own, own)
    to_own *= 1 - 1 / len(own)  # taking the means away drew unrelated rows this much closer
    to_unrelated = squared_distances(own, unrelated)
    np.fill_diagonal(to_own, np.inf)
    nearer = np.count_nonzero(to_unrelated <= to_own.min(axis=1, keepdims=True), axis=1)
    return (1 - (nearer + 0.5) / (len(unrelated) + 1)) ** (len(own) - 1)


def _parts(rows: np.ndarray, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """Halve a large label along its principal axis, until the parts are small enough."""
    if len(chosen) <= _LARGEST_PART:
        yield chosen
        return
    centred = rows[chosen] - rows[chosen].mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    for half in np.array_split(chosen[np.argsort(centred @ axis, kind="stable")], 2):
        yield from _parts(rows, half)
