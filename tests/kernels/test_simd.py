import numba
import numpy as np
import pytest

from earwitness.kernels import simd
from earwitness.kernels.simd import (
    flip,
    horizontal_max,
    horizontal_sum,
    maximum,
    minimum,
    sqrt,
    store,
    where_greater,
)

VALUES = np.random.default_rng(0).uniform(1, 2, 700).astype(np.float32)


@pytest.mark.parametrize("width", [16, 64])
def test_arithmetic_agrees_with_numpy(width):
    load, broadcast = simd.loader(width), simd.broadcaster(width)

    @numba.njit
    def compute(values, out):
        a, b = load(values, 3), load(values, len(values) - width)
        results = (a + b, a - b, a * broadcast(3), a / b, sqrt(a), maximum(a, b), minimum(a, b))
        store(out, 7 * width, flip(a))
        for row, result in enumerate(results):
            store(out, row * width, result)
        store(out, 8 * width, where_greater(a, b, a + b, a - b))
        return horizontal_sum(a), horizontal_max(a)

    a, b, out = VALUES[3 : 3 + width], VALUES[-width:], np.zeros((9, width), np.float32)
    assert compute(VALUES, out) == pytest.approx((a.sum(), a.max()), rel=1e-6)
    expected = [a + b, a - b, 3 * a, a / b, np.sqrt(a), np.maximum(a, b), np.minimum(a, b)]
    np.testing.assert_allclose(out, [*expected, a[::-1], np.where(a > b, a + b, a - b)], rtol=1e-6)


@pytest.mark.parametrize("width", [8, 16])
def test_a_square_is_transposed_and_nothing_else_is_written(width):
    transpose = simd.transposer(width)
    source, (found, expected) = VALUES.reshape(20, 35), np.zeros((2, 19, 21), np.float32)
    numba.njit(lambda a, b: transpose(a, 2 * 35 + 5, 35, b, 21 + 3, 21))(source, found)
    expected[1 : 1 + width, 3 : 3 + width] = source[2 : 2 + width, 5 : 5 + width].T
    assert np.array_equal(found, expected)


def test_aligned_memory_starts_on_a_cache_line():
    arrays = [simd.aligned(size) for size in range(1, 40)]
    assert [(len(a), a.ctypes.data % 64) for a in arrays] == [(n, 0) for n in range(1, 40)]
