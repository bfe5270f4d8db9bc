import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.learning.scores import NO_SCORES, Scores
from earwitness.learning.task import Multiclass


@given(st.lists(st.integers(1, 4), min_size=1, max_size=6), st.integers(0, 99))
def test_pooling_is_each_items_weighted_mean(counts, seed):
    rng, owners = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    values, weights = rng.normal(size=(len(owners), 3)), rng.uniform(1, 30, len(owners))
    expected = [
        np.average(values[owners == at], 0, weights[owners == at]) for at in range(len(counts))
    ]
    assert np.allclose(Scores.matrix("abc", values).pooled(owners, weights).values, expected)


def test_a_models_own_threshold_survives_pooling():
    def answer(*rows):
        scores = Scores.stack([Scores.of({"a": a, "b": 1 - a}, said) for a, said in rows])
        return Multiclass().answers(scores.pooled(np.zeros(len(rows), int), np.ones(len(rows))))[0]

    assert answer((0.4, "a"), (0.4, "a"), (0.1, "b")) == "a"
    assert answer((0.6, "a"), (0.6, "a"), (0.1, "b")) == "b"  # no threshold, so the mean decides


def test_a_row_with_no_scores_has_no_answer_and_no_credit():
    task = Multiclass(("a", "b"))
    answers = task.answers(Scores.stack([Scores.of({"b": -1e300}), NO_SCORES, Scores.of({"a": 0})]))
    assert answers.tolist() == ["b", None, "a"]
    assert task.credit(task.targets("bab"), answers, np.arange(3)).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("said", "label", "same"),
    [
        ("Hip Hop", "hip-hop", True),
        ("Hip-hop", "hiphop", True),
        ("HIPHOP", "hip_hop", True),
        ("HipHop", "hip hop", True),
        ("LABEL_1", "label 1", True),
        ("a", "A", False),
        ("Am", "AM", False),
        ("DbM", "Dbm", False),
        ("-1", "1", False),
        ("1-2", "12", False),
        ("rh-", "rh", False),
    ],
)
def test_a_models_spelling_counts_only_where_it_cannot_be_another_label(said, label, same):
    assert (Multiclass((label,)).answers(Scores.of({said: 1})) == label) == same
