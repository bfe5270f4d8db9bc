"""Each vector kernel against NumPy and SciPy, at sizes that do not fill its vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, special

import earwitness as ew
from earwitness.features.default import kernels as default
from earwitness.features.modulation import auditory, constant_q, separable
from earwitness.features.scattering import kernels as scattering
from earwitness.kernels.fourier import CELL, plan
from earwitness.kernels.simd import LANES


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def assert_close(found, expected, share=2e-5):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


@given(st.integers(1, 40), st.integers(1, 100))
def test_mirror(length, margin):
    padded = np.pad(noise(length), margin)
    scattering.mirror(padded, margin)
    assert np.array_equal(padded, np.pad(noise(length), margin, "symmetric"))


@given(st.integers(0, 9), st.integers(1, 70), st.integers(1, 3), st.integers(2, 9))
def test_average(start, hop, vectors, frames):
    window, found = noise(vectors * scattering.WIDTH), np.empty(frames, np.float32)
    samples = noise(start + (frames - 1) * hop + len(window), seed=1)
    scattering.average(samples, start, hop, window, found)
    assert_close(found, np.correlate(samples[start:].astype(float), window)[::hop])


@given(st.integers(1, 50), st.integers(0, 4))
def test_deinterleave(columns, shift):
    samples = noise(columns << shift)
    found = scattering._deinterleave(
        samples, columns, shift, np.zeros((2, len(samples)), np.float32)
    )
    assert np.array_equal(found, samples.reshape(columns, -1).T.ravel())


@given(st.integers(2, 700), st.integers(1, 10))
def test_downsample(count, reach):
    taps, samples = noise(reach), noise(2 * (count + 2 * reach), seed=1)
    later = np.c_[taps, np.zeros(reach)].ravel()
    expected = np.convolve(samples, np.r_[later[::-1], 0.5, later], "valid")[::2]
    assert_close(scattering._downsample(samples, 2 * reach, count, taps)[:count], expected)


@given(st.integers(2, 256), st.integers(0, 3), st.integers(1, 40))
def test_moduli(count, shift, length):
    taps, reach, room = noise(length, 4), (length >> shift) + 1, count + scattering.WIDTH
    samples = noise(count + 2 * reach, 1 << shift, seed=1)
    phases, found = np.pad(samples.T.ravel(), (0, scattering.WIDTH)), np.zeros(2 * room, "f4")
    scattering._moduli(phases, shift, len(samples), reach, taps, found, 0, room)
    for half, envelope in zip(taps.view(np.complex64).T, found.reshape(2, -1), strict=True):
        wavelet = np.r_[half[:0:-1], 2 * half[0].real, half[1:].conj()]
        whole = np.convolve(samples.ravel().astype(float), wavelet)[length - 1 :]
        assert_close(envelope[:count], np.abs(whole[reach << shift :: 1 << shift][:count]))


@given(st.integers(1, 70), st.sampled_from([16, 17, 100, 441]), st.integers(1, 20))
def test_the_long_dft_of_constant_q(size, hop, rounds):
    samples = noise(size * hop - 5)
    found = constant_q.ConstantQ(hop=hop, low_hz=2000)._spectrum(samples, size, rounds)[..., :size]
    expected = np.fft.fft(samples.astype(float), size * hop)
    expected = expected.take(range(rounds * size), mode="wrap")
    assert_close((found[:, 0] + 1j * found[:, 1]).ravel(), expected)


@given(st.integers(2, 70), st.integers(1, LANES), st.integers(0, LANES))
def test_gaussian_bands_and_their_envelopes(size, bins, first_bin):
    spectrum = noise(6, 2, -(-size // LANES) * LANES)
    centres, widths = np.linspace(0.2, 3, bins) * size, np.linspace(0.5, 0.1, bins) * size
    folded, batch = noise(2, CELL * (size + LANES))
    constant_q._fold_gaussians(spectrum, centres, widths, size, 0.5, folded)
    found = np.zeros((size, first_bin + bins), np.float32)
    constant_q._envelopes(folded, *plan(size), batch, first_bin, found)
    gains = 0.5 * np.exp(-0.5 * ((np.arange(6 * size)[:, None] - centres) / widths) ** 2)
    bands = gains * (spectrum[:, 0, :size] + 1j * spectrum[:, 1, :size]).reshape(-1, 1)
    expected = np.abs(np.fft.ifft(bands, axis=0, norm="forward"))[::6]
    assert_close(found, np.pad(expected, ((0, 0), (first_bin, 0))), 1e-3)


@pytest.mark.parametrize("saturate", [False, True])
def test_resonators_carry_their_state_from_run_to_run(saturate):
    model = auditory.Auditory(low_hz=2000, bins_per_octave=12)
    direct, numerators, denominators = model.sections()
    samples, table, runs = 5 * noise(3 * 50), model._table(), []
    groups = len(table) // auditory._GROUP
    for run in samples.reshape(3, -1):
        hair = np.zeros((auditory._RUN, groups * LANES), np.float32)
        for group in range(groups):
            at, first = group * auditory._GROUP, group * LANES
            auditory._resonate(run, table, at, saturate, hair.ravel(), first)
        runs.append(hair[: len(run), : len(direct)])
    y = direct[:, None] * samples
    for section, k in np.ndindex(3, len(y)):
        y[k] += signal.lfilter(
            numerators[:, section, k], [1, *denominators[:, section, k]], samples
        )
    assert_close(np.concatenate(runs).T, special.expit(y / 0.1) - 0.5 if saturate else y, 2e-4)


@given(st.integers(1, 30), st.sampled_from([1, 2, 3, 8]), st.integers(1, 40), st.integers(1, 3))
def test_separable_filters(outputs, stride, points, subbands):
    size, bins, owners = outputs * stride, points + 5, np.arange(points) * subbands // points
    owners = np.unique(owners, return_inverse=True)[1]
    values, means = noise(size, bins), noise(bins, seed=1)
    weights = np.triu(noise(points, 2 * bins, seed=2).view(np.complex64))
    response, tail = noise(2, 2 * size, seed=3).view(np.complex64)
    temporal = separable.temporal_filter(response, stride).with_tail(tail[::stride])
    filtering = separable.Filtering(values, means, size, range(0, size, stride))
    found = filtering.averages([separable.spectral_filter(weights, owners)], [temporal])
    for direction, across in enumerate((weights.T, weights.T.conj())):
        spectrum = np.fft.fft(values @ across, axis=0) * np.fft.fft(response)[:, None]
        sizes = np.abs(np.fft.ifft(spectrum, axis=0) + np.outer(tail, means @ across))[::stride]
        expected = [sizes[:, owners == band].mean(axis=1) for band in np.unique(owners)]
        assert_close(found[:, direction, 0, 0], np.transpose(expected), 2e-4)


@given(st.integers(1, 12), st.integers(0, 30), st.integers(1, 5), st.integers(1, 8))
def test_interpolation_is_cubic_and_circular(size, first, step, stride):
    values, expected = noise(2, size), []
    for place in (first + step * np.arange(7)) / stride:
        near = values.take(int(place) + np.arange(-1, 3), axis=1, mode="wrap")
        expected.append(np.polyval(np.polyfit(np.arange(-1, 3), near.T, 3), place % 1))
    order = np.arange(size)[::-1].copy()
    found = separable._interpolated(values.T[order], order, first, step, 7, stride)
    np.testing.assert_allclose(found, np.maximum(expected, 0), atol=1e-5)


@given(st.integers(4, 30), st.integers(1, 12))
def test_pooled_power(frames, semitones):
    magnitudes, weights = 2 * noise(frames, 3 * semitones), np.abs(noise(3 * semitones))
    thirds, products = default.pooled_power(magnitudes, weights, 0.5, 4)
    power = (magnitudes**2 * weights).T
    assert_close(thirds, power.reshape(semitones, 3, -1).mean(axis=1))
    roots = np.maximum(power[:, : frames // 4 * 4] + 0.5, 1) ** 0.5
    assert_close(products, roots.reshape(len(roots), -1, 4).prod(axis=2))


@given(st.integers(2, 30), st.integers(1, 40), st.integers(1, 6))
def test_less_local_mean(count, frames, reach):
    rows = noise(count, frames)
    means = [rows[max(row - reach, 0) : row + reach + 1].mean(axis=0) for row in range(count)]
    assert_close(default.less_local_mean(rows, reach), rows - means)


@given(st.integers(3, 90), st.integers(1, 9), st.integers(-30, 2), st.integers(0, 1))
def test_shifted_products(count, frames, lowest, lag):
    rows, starts = noise(count, frames), np.array([0, count // 3])
    products = np.pad(rows[:, : frames - lag] @ rows[:, lag:].T, ((0, 0), (30, 70)))
    diagonals = [products[k, 30 + k + lowest :][: default.MOST_SHIFTS] for k in range(count)]
    found = default.shifted_products(rows, starts, lowest, lag)
    assert_close(found, np.add.reduceat(diagonals, starts))


@pytest.mark.parametrize("length", [1, 5000, 70_001])
@pytest.mark.parametrize(
    "name", ["default", "scattering-e", "scattering-f", "log-cqt-ratescale", "auditory-gabor"]
)
def test_the_sets_as_released_give_finite_values(name, length):
    """With bounds checked, this shows that their own plans leave enough room."""
    assert np.isfinite(ew.extract(ew.Audio(noise(length), 22050), name).values).all()
