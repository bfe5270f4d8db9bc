import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import earwitness as ew
from earwitness.learning.novelty import THRESHOLD, NoveltyDetector, fit_novelty

DIMS = 60
CENTRES = np.random.default_rng(0).normal(size=(5, DIMS))


def examples(n_groups, seed, labels=4):
    """Each group has an offset of its own, so its rows are more alike than new ones would be."""
    rng, groups = np.random.default_rng(seed), np.arange(8 * n_groups) // 8
    classes = np.arange(len(groups)) % labels
    rows = CENTRES[classes] + rng.normal(size=(n_groups, DIMS))[groups]
    rows = (rows + 0.3 * rng.normal(size=rows.shape)).astype(np.float32)
    numbers = np.arange(len(groups))
    return ew.Examples(rows[:, None], classes, groups, numbers, labels, np.zeros(DIMS, int))


@pytest.fixture(scope="module")
def detector():
    return NoveltyDetector(fit_novelty(examples(100, 1), np.ones(800)))


def test_the_threshold_keeps_95_percent_of_new_groups(detector):
    kept = detector.novelty(examples(1000, 2).bags) <= THRESHOLD
    assert kept.mean() == pytest.approx(0.95, abs=0.025)


def test_a_label_that_was_never_taught_is_novel(detector):
    new = examples(100, 3, labels=5)
    assert roc_auc_score(new.labels == 4, detector.novelty(new.bags)) > 0.95


def test_its_size_does_not_depend_on_the_number_of_recordings(detector):
    fewer = fit_novelty(examples(5, 1), np.ones(40))
    assert {k: v.shape for k, v in fewer.items()} == {
        k: v.shape for k, v in detector.arrays.items()
    }


@pytest.mark.parametrize("groups", [np.zeros(40, int), np.arange(40) % 4])
def test_recordings_are_held_out_where_groups_cannot_be(groups):
    given = examples(5, 1)
    given = ew.Examples(given.bags, given.labels, groups, given.recordings, 4, given.blocks)
    found = NoveltyDetector(fit_novelty(given, np.ones(40)))
    assert found.recordings == 40
    assert found.novelty(given.bags).max() < THRESHOLD < found.novelty(given.bags + 3).min()


def test_damaged_arrays_are_refused(detector):
    with pytest.raises(ew.EarwitnessError, match="damaged"):
        NoveltyDetector(detector.arrays | {"spreads": np.zeros(3)})
