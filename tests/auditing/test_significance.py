import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from earwitness.auditing.significance import holm, sign_flip_p, smallest_p


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=9))
def test_few_signs_are_counted_as_scipy_counts_them(values):
    expected = stats.permutation_test(
        (np.array(values, float),), np.sum, permutation_type="samples", alternative="greater"
    )
    differences = np.array(values) / 7
    assert sign_flip_p(differences) == pytest.approx(expected.pvalue)
    assert smallest_p(differences) == sign_flip_p(np.abs(differences))


def test_many_equal_differences_give_the_sign_test():
    differences = np.repeat([0.01, -0.01], [30, 19])
    expected = stats.binomtest(30, 49, alternative="greater").pvalue
    assert sign_flip_p(differences) == pytest.approx(expected, abs=0.008)
    assert 2.0**-500 <= sign_flip_p(np.ones(500)) < 1e-100


def test_holm_gives_the_worked_example():
    corrected = holm(np.array([0.01, 0.04, 0.03, 0.005]), np.zeros(4))
    assert corrected == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.tuples(st.floats(1e-4, 1), st.floats(0, 1)), min_size=1, max_size=12))
def test_tests_that_cannot_succeed_never_make_the_correction_harsher(pairs):
    p_values, shares = np.array(pairs).T
    corrected = holm(p_values, p_values * shares)
    assert (p_values <= corrected).all()
    assert (corrected <= holm(p_values, np.zeros(len(pairs)))).all()
