"""Tests that hold only where bounds are checked. `test_builds.py` runs them."""

import os

import numba
import numpy as np
import pytest

from earwitness.features.names import feature_set
from earwitness.features.scattering import engine, kernels
from earwitness.kernels import simd

load, broadcast, transpose = simd.loader(16), simd.broadcaster(16), simd.transposer(16)
store = simd.store


def test_vectors_have_the_widths_of_the_target():
    features = os.environ.get("NUMBA_CPU_FEATURES", simd.get_host_cpu_features())
    widths = kernels.WIDTH, simd.LANES
    assert widths == ((64, 16) if "+avx512f" in features else (16, 8))


@pytest.mark.parametrize(
    ("access", "last"),
    [
        (lambda array, at: store(array, 0, load(array, at)), 300 - 16),
        (lambda array, at: store(array, at, broadcast(1)), 300 - 16),
        (lambda array, at: transpose(array, at, 16, array, 0, 16), 300 - 256),
        (lambda array, at: transpose(array, 0, 16, array, at, 16), 300 - 256),
    ],
)
def test_an_overrun_by_one_is_caught(access, last):
    access, array = numba.njit(access), np.zeros(400, np.float32)[50:350]
    access(array, 0)
    access(array, last)
    for at in (-1, last + 1):
        with pytest.raises(IndexError):
            access(array, at)


def test_an_overrun_planted_in_scattering_is_caught(monkeypatch):
    scattering = feature_set("scattering-b", averaging_seconds=0.02).engine
    real = engine.averaging_window

    def too_long(*arguments):
        """Zeros change no result, so only the check can tell."""
        window, reach = real(*arguments)
        return np.pad(window, (0, 4096)), reach

    monkeypatch.setattr(engine, "averaging_window", too_long)
    with pytest.raises(IndexError):
        scattering.averages(np.ones(scattering.hop, np.float32))
