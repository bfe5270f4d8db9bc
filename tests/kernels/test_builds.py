"""The kernels' tests again, with bounds checked: with the vectors of AVX-512, and those of AVX2."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.codegen import get_host_cpu_features

TESTS = [
    "kernels/checked.py",
    "kernels/test_simd.py",
    "kernels/test_fourier.py",
    "features/test_kernels.py",
    "learning/test_svm.py::test_margins_agree_with_svc",
    "learning/test_svm.py::test_margins_of_many_labels_are_plain_sums",
    "features/scattering/test_engine.py::test_any_parameters_follow_the_definition",
    "features/modulation/test_spectrograms.py::test_constant_q_at_any_length_and_setting",
    "features/modulation/test_spectrograms.py::test_auditory_follows_its_stages",
    "features/modulation/test_banks.py::test_gabor_at_any_length_and_setting",
]
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
TARGETS = {
    "wide": {"NUMBA_OPT": "1"},  # quicker to compile, and the other tests have the full build
    "narrow": AVX2,
}
if "+avx2" in get_host_cpu_features() and "+avx512f" not in get_host_cpu_features():
    # Naming AVX-512 picks its widths. Taking it back has the compiler split the vectors.
    TARGETS["wide"] |= AVX2 | {"NUMBA_CPU_FEATURES": "+avx512f,-avx512f,+avx,+avx2,+fma"}


@pytest.mark.parametrize("target", TARGETS)
def test_kernels_are_right_and_within_bounds(tmp_path, target):
    if target == "narrow" and "+avx2" not in get_host_cpu_features():
        pytest.skip("this processor has no AVX2")
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short", *TESTS],
        cwd=Path(__file__).parents[1],
        env=os.environ | checked | TARGETS[target],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout
    assert not list(tmp_path.rglob("*.nbc")), "checked code must stay out of the cache"
