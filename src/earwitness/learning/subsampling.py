"""Gathering the frames of many bags into one array of bounded size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from earwitness.learning.base import Bags


@dataclass(frozen=True, eq=False)
class Sample:
    """Frames in order of label, and within a label in the order of their bags."""

    frames: np.ndarray
    owners: np.ndarray  # the bag of each frame
    subsampled: bool  # whether the limit cost any frames


def sample_frames(
    bags: Bags,
    labels: np.ndarray,
    limit: int,
    *,
    step: int = 1,
    least: int = 1,
    order: Literal["C", "F"] = "C",
) -> Sample:
    """Take every `step`-th frame of each bag, or fewer, so that `limit` are not exceeded.

    The step shrinks for a bag that is too short to give `least` frames.
    """
    limit = min(limit, 1 << 40)
    chosen = sample_rows(labels, limit)
    shares = np.diff(np.arange(len(chosen) + 1) * max(limit, len(chosen)) // len(chosen))
    parts, subsampled = [], len(chosen) < len(bags)
    for index, share in zip(chosen, shares, strict=True):
        frames = bags[index]
        frames = frames[:: max(1, min(step, len(frames) // least))]
        subsampled |= len(frames) > share
        parts.append(frames[spread(len(frames), share)] if len(frames) > share else frames)
    owners = np.repeat(chosen, [len(part) for part in parts])
    joined = np.empty((len(owners), parts[0].shape[1]), np.float32, order)
    return Sample(np.concatenate(parts, out=joined), owners, subsampled)


def sample_rows(labels: np.ndarray, limit: int) -> np.ndarray:
    """Indices in order of label: all, or about `limit`, with every label keeping its share."""
    counts = np.bincount(labels)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])
    shares = np.maximum(1, counts * min(limit, len(labels)) // len(labels))
    return np.concatenate(
        [rows[spread(len(rows), share)] for rows, share in zip(members, shares, strict=True)]
    )


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` of the indices below `count`, evenly spaced.

    >>> spread(10, 2).tolist(), spread(2, 10).tolist()
    ([2, 7], [0, 1])
    """
    taken = min(count, most)
    return (2 * np.arange(taken) + 1) * count // max(1, 2 * taken)
