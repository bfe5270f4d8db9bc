import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from earwitness.kernels import fourier, simd


@given(st.integers(1, 400))
@example(4 * 4 * 2 * 3 * 5 * 7)
@example(2 * 389)
def test_inverse_dft_agrees_with_numpy(size):
    batch = np.random.default_rng(size).normal(size=(size, 2, simd.LANES)).astype(np.float32)
    expected = np.fft.ifft(batch[:, 0] + 1j * batch[:, 1].astype(float), axis=0, norm="forward")
    radices, roots, places = fourier.plan(size)
    fourier.inverse_dft(batch.ravel(), radices, roots)
    found = batch[places // fourier.CELL]
    np.testing.assert_allclose(found[:, 0] + 1j * found[:, 1], expected, atol=1e-5 * size**0.5)


@given(st.integers(1, 200), st.integers(0, 60), st.integers(1, 70))
def test_column_spectra_agree_with_numpy(count, extra, columns):
    rows = np.random.default_rng(count).normal(size=(count, columns)).astype(np.float32)
    found = fourier.column_spectra(rows, count + extra)[..., :columns]
    expected = np.fft.rfft(rows.astype(float), count + extra, axis=0)
    np.testing.assert_allclose(found[:, 0] + 1j * found[:, 1], expected, atol=1e-4)


@given(st.integers(1, 10**6))
def test_a_fast_size_is_little_larger_and_has_small_factors(least):
    size = fourier.next_fast_size(least)
    assert least <= size < 1.2 * least + 1
    assert 6**20 % size == 0
