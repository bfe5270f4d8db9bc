"""The inner loops: split one signal into the envelopes of its bands, and average each.

A *padded* signal has `margin` mirrored samples on each side. Filters are symmetric, so they are
given by their later halves, and one sum and one difference serve two wavelets at once. Loops
write whole `WIDTH`s, and the excess lands in a margin that is filled afterwards.
"""

import numpy as np

from earwitness.kernels.compiled import inner_kernel, kernel
from earwitness.kernels.simd import AVX_512, broadcaster, horizontal_sum, loader, sqrt, store

SLACK = 64  # what arrays leave for a whole vector, whichever machine compiled the code
WIDTH = SLACK if AVX_512 else 16  # 4 sums fill half the registers
load, broadcast = loader(WIDTH), broadcaster(WIDTH)

_TILE = 256  # outputs at a time, so that their input stays in the first cache

# A pair of wavelets is one record. `depth` counts halvings of the parent's rate: of the copy that
# the pair reads, and of the envelopes that it writes. Its children are rows `first` to `stop`.
PAIR = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("source_depth", "depth", "taps_start", "taps_stop", "first", "stop"),
            *("margin", "window_start", "window_stop", "window_reach"),
        )
    ]
)


@inner_kernel
def mirror(padded: np.ndarray, margin: int) -> None:
    """Fill both margins. One that is longer than the signal goes on into the other."""
    end = len(padded) - margin
    for done in range(0, margin, end - margin):
        count = min(margin - done, end - margin)
        # Turning at the edge of what is filled so far, no copy overlaps its source.
        for edge, outward in ((margin - done, -1), (end + done, 1)):
            left, right = padded[edge - count : edge], padded[edge : edge + count]
            source, target = (left, right) if outward > 0 else (right, left)
            for i in range(count):
                target[i] = source[np.uintp(count - 1 - i)]


@inner_kernel
def average(padded: np.ndarray, start: int, hop: int, window: np.ndarray, out: np.ndarray) -> None:
    """Slide a window, filled with zeros to whole `WIDTH`s, along from `start`."""
    for frame in range(len(out)):
        sums = broadcast(0)
        for k in range(0, len(window), WIDTH):
            sums = sums + load(window, k) * load(padded, start + frame * hop + k)
        out[frame] = horizontal_sum(sums)


@kernel
def _deinterleave(samples: np.ndarray, columns: int, shift: int, scratch: np.ndarray) -> np.ndarray:
    """Sort samples by phase into `2**shift` rows of `columns`, to make strided reads contiguous."""
    half = (columns << shift) // 2
    for turn in range(shift):
        phases = scratch[turn % 2]
        for i in range(half):
            phases[i] = samples[np.uintp(2 * i)]
            phases[np.uintp(half + i)] = samples[np.uintp(2 * i + 1)]
        samples = phases
    return samples


@kernel
def _downsample(padded: np.ndarray, centre: int, count: int, taps: np.ndarray) -> np.ndarray:
    """`count` samples at half the rate, from `centre` on. `taps` are a half-band's odd ones."""
    reach = len(taps)
    out = np.empty(count + WIDTH, np.float32)
    scratch = np.zeros((1, 2 * (_TILE + 2 * reach) + WIDTH), np.float32)
    for done in range(0, count, _TILE):
        columns = min(_TILE, count - done) + 2 * reach
        start = centre + 2 * (done - reach)
        phases = _deinterleave(padded[start:], columns, 1, scratch)
        for t in range(reach, columns - reach, WIDTH):
            sums = load(phases, t) * broadcast(0.5)
            for k in range(reach):
                both = load(phases, columns + t + k) + load(phases, columns + t - 1 - k)
                sums = sums + both * broadcast(taps[k])
            store(out, done + t - reach, sums)
    return out


@inner_kernel
def _moduli(
    phases: np.ndarray,
    shift: int,
    columns: int,
    reach: int,
    taps: np.ndarray,
    out: np.ndarray,
    upper: int,
    lower: int,
) -> None:
    """Write two wavelets' envelopes for one tile, from `out[upper]` and `out[lower]` on."""
    phase = (1 << shift) - 1
    for t in range(reach, columns - reach, WIDTH):
        real_1 = imag_1 = real_2 = imag_2 = broadcast(0)
        for k in range(len(taps)):
            ahead = load(phases, (k & phase) * columns + (k >> shift) + t)
            behind = load(phases, (-k & phase) * columns + (-k >> shift) + t)
            even, odd = ahead + behind, ahead - behind
            real_1 = real_1 + even * broadcast(taps[k, 0])
            imag_1 = imag_1 + odd * broadcast(taps[k, 1])
            real_2 = real_2 + even * broadcast(taps[k, 2])
            imag_2 = imag_2 + odd * broadcast(taps[k, 3])
        # A wavelet with no partner has upper == lower, so the upper one is written last.
        store(out, lower + t - reach, sqrt(real_2 * real_2 + imag_2 * imag_2))
        store(out, upper + t - reach, sqrt(real_1 * real_1 + imag_1 * imag_1))


@kernel
def split(
    padded: np.ndarray,
    margin: int,
    margins: np.ndarray,
    halfband: np.ndarray,
    pairs: np.ndarray,
    taps: np.ndarray,
    windows: np.ndarray,
    averages: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill a row of `averages` for each child. Return the padded envelopes, and their bounds.

    `margins[depth]` is the margin that the copy at that depth must have.
    """
    length = len(padded) - 2 * margin
    bounds = np.zeros(len(averages) + 1, np.int64)
    for pair in pairs:
        for row in range(pair.first, pair.stop):
            bounds[row + 1] = bounds[row] + (length >> pair.depth) + 2 * pair.margin
    envelopes = np.empty(bounds[-1], np.float32)

    reached = start = 0
    while start < len(pairs):
        source_depth, depth = pairs[start].source_depth, pairs[start].depth
        while reached < source_depth:
            reached += 1
            count = (length >> reached) + 2 * margins[reached]
            padded = _downsample(padded, margin - 2 * margins[reached], count, halfband)
            margin = margins[reached]

        # Neighbours with the same rates deinterleave each tile once.
        shift, stop, reach = depth - source_depth, start, 0
        for pair in pairs[start:]:
            if pair.source_depth == source_depth and pair.depth == depth:
                reach = max(reach, ((pair.taps_stop - pair.taps_start) >> shift) + 1)
                stop += 1
        count = length >> depth
        scratch = np.zeros((2, ((min(_TILE, count) + 2 * reach) << shift) + WIDTH), np.float32)
        for done in range(0, count, _TILE):
            columns = min(_TILE, count - done) + 2 * reach
            first = margin + ((done - reach) << shift)
            phases = _deinterleave(padded[first:], columns, shift, scratch)
            for pair in pairs[start:stop]:
                upper = bounds[pair.first] + pair.margin + done
                lower = bounds[pair.stop - 1] + pair.margin + done
                own = taps[pair.taps_start : pair.taps_stop]
                _moduli(phases, shift, columns, reach, own, envelopes, upper, lower)

        for pair in pairs[start:stop]:
            window = windows[pair.window_start : pair.window_stop]
            for row in range(pair.first, pair.stop):
                envelope = envelopes[bounds[row] : bounds[row + 1]]
                mirror(envelope, pair.margin)
                hop = count // averages.shape[1]
                average(envelope, pair.margin - pair.window_reach, hop, window, averages[row])
        start = stop
    return envelopes, bounds
