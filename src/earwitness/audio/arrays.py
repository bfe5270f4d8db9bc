"""Cutting and joining rows, be they samples or frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided


@dataclass(frozen=True)
class Block:
    """A stretch of rows, with the real rows that lie around it."""

    rows: np.ndarray  # the margin before, the stretch itself, the margin after
    start: int  # where the stretch starts in the whole
    before: int  # 0 in the first block
    after: int  # 0 in the last block

    @property
    def length(self) -> int:
        return len(self.rows) - self.before - self.after


def blocks(chunks: Iterable[np.ndarray], size: int, margin: int = 0) -> Iterator[Block]:
    """Cut samples or frames into stretches of `size` rows, wherever the chunks fall.

    A remainder of up to half a stretch (or up to `margin`, if that is more) joins the last one,
    so no stretch is tiny unless the whole is.
    """
    held: list[np.ndarray] = []
    count = start = before = 0
    enough = size + max(margin, size // 2)
    for chunk in chunks:
        held.append(chunk)
        count += len(chunk)
        while count - before > enough:
            rows = joined(held)
            yield Block(rows[: before + size + margin], start, before, margin)
            start += size
            held = [rows[max(0, before + size - margin) :]]
            count, before = len(held[0]), min(margin, start)
    if count:
        yield Block(joined(held), start, before, 0)


def joined(chunks: list[np.ndarray]) -> np.ndarray:
    if len(chunks) == 1:
        return chunks[0]
    return np.concatenate(chunks) if chunks else np.zeros(0, np.float32)


def per_channel(function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Apply a function of one contiguous channel to `(n,)` or `(n, channels)`."""
    if rows.ndim == 1:
        return function(rows)
    return np.stack([function(np.ascontiguousarray(channel)) for channel in rows.T], axis=1)


def fix_length(rows: np.ndarray, length: int) -> np.ndarray:
    """Cut the end, or add zeros to it, to make `length` rows."""
    return rows[:length] if len(rows) >= length else zero_pad(rows, 0, length - len(rows))


def mirrored(samples: np.ndarray, before: int, after: int) -> np.ndarray:
    """As `np.pad` with "symmetric", which is slow where the ends are longer than the samples.

    >>> mirrored(np.arange(3), 4, 1).tolist()
    [2, 2, 1, 0, 0, 1, 2, 2]
    """

    def outward(rows: np.ndarray, count: int) -> list[np.ndarray]:
        starts = range(0, count, len(rows))
        return [rows[:: 1 if turn % 2 else -1][: count - at] for turn, at in enumerate(starts)]

    earlier = [part[::-1] for part in reversed(outward(samples[::-1], before))]
    return np.concatenate([*earlier, samples, *outward(samples, after)])


def frames_of(samples: np.ndarray, length: int, hop: int) -> np.ndarray:
    """A view `(..., frames, length)` of `(..., n)` samples.

    >>> frames_of(np.arange(6), 3, 2).tolist()
    [[0, 1, 2], [2, 3, 4]]
    """
    count, step = max(0, (samples.shape[-1] - length) // hop + 1), samples.strides[-1]
    shape, strides = (*samples.shape[:-1], count, length), (*samples.strides[:-1], hop * step, step)
    return as_strided(samples, shape, strides, writeable=False)


def zero_pad(rows: np.ndarray, before: int, after: int) -> np.ndarray:
    """Add rows of zeros."""
    zeros = np.zeros((max(before, after), *rows.shape[1:]), rows.dtype)
    return np.concatenate([zeros[:before], rows, zeros[:after]])
