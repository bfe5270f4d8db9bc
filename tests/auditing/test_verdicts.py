import runpy
from pathlib import Path

import numpy as np
import pytest

from earwitness.auditing.effects import Answers, AuditSet, chance_p
from earwitness.auditing.verdicts import judge

LABELS = np.arange(200) % 4
AUDITED = AuditSet(LABELS, np.arange(200) // 5)


def wrong(answers, where):
    changed = answers.copy()
    changed[where] = (changed[where] + 1) % 4
    return changed


def judged(after, *, audited=AUDITED, before=LABELS, sham=None):
    sham_flips = before != (before if sham is None else sham)
    return judge(audited, before, sham_flips, {"it": Answers.of_labels(before, after)})["it"]


def test_no_flips_are_clear_within_the_binomial_limit():
    found = judged(LABELS, audited=AuditSet(LABELS, np.arange(200)))
    assert found.verdict == "clear"
    assert found.drop.at_most == pytest.approx(1 - 0.05 ** (1 / 200))
    assert found.drop.interval[1] == pytest.approx(1 - 0.025 ** (1 / 200))
    in_groups = judged(LABELS)
    assert in_groups.verdict == "clear"
    assert in_groups.drop.at_most > found.drop.at_most


@pytest.mark.parametrize("lost", [0, 0.02, 0.04, 0.1])
def test_a_small_sample_is_inconclusive_and_about_the_size_it_asks_for_decides(lost):
    def at_size(size):
        labels = np.arange(size) % 2
        after = wrong(labels, slice(round(lost * size)))
        return judged(after, audited=AuditSet(labels, np.arange(size)), before=labels)

    found = at_size(40 if lost == 0.1 else 50)
    assert found.verdict == "inconclusive"
    assert at_size(round(1.3 * found.needed)).verdict != "inconclusive"
    assert at_size(found.needed // 2).verdict == "inconclusive"


def test_no_flips_in_72_recordings_of_24_groups_are_clear():
    labels = np.arange(72) // 18
    audited = AuditSet(labels, np.arange(72) // 3)
    assert judged(labels, audited=audited, before=labels).verdict == "clear"


def test_a_drop_across_groups_is_sensitive():
    found = judged(wrong(LABELS, slice(None, None, 5)))
    assert found.verdict == "sensitive"
    assert (found.drop.before, found.drop.after) == pytest.approx((1, 0.8))
    assert found.drop.interval[0] < 0.19 and found.drop.interval[1] > 0.21  # though all lose alike


def test_the_same_drop_inside_three_groups_proves_nothing():
    found = judged(wrong(LABELS, slice(15)))
    assert (found.verdict, found.corrected_p) == ("inconclusive", 1 / 8)


def test_a_certain_drop_of_under_two_points_is_clear():
    labels = np.arange(2000) % 4
    audited = AuditSet(labels, np.arange(2000))
    found = judged(wrong(labels, slice(20)), audited=audited, before=labels)
    assert found.corrected_p < 0.001
    assert found.verdict == "clear"


def test_flips_that_cancel_are_unstable_unless_the_sham_has_as_many():
    before = wrong(LABELS, slice(0, None, 5))
    after = wrong(LABELS, slice(1, None, 5))
    assert judged(after, before=before).verdict == "unstable"
    sham = wrong(LABELS, slice(2, None, 5))
    assert judged(after, before=before, sham=sham).verdict == "inconclusive"  # 0 ± 7 points


def test_few_groups_are_tested_over_recordings():
    audited = AuditSet(LABELS, np.arange(200) // 50)
    found = judged(wrong(LABELS, slice(25)), audited=audited)
    assert found.verdict == "sensitive"
    assert found.drop.worst_group_drop == 0.5
    assert found.drop.interval[0] < 0  # for new groups, one loser in four proves nothing


@pytest.mark.parametrize(("failures", "verdict"), [(1, "inconclusive"), (200, "unstable")])
def test_failures_are_never_clear(failures, verdict):
    found = judged(np.where(np.arange(200) < failures, None, LABELS))
    assert (found.verdict, found.failed) == (verdict, failures)


@pytest.mark.parametrize(("unanswered", "verdict"), [(10, "clear"), (11, "inconclusive")])
def test_a_model_that_cannot_hear_many_untouched_recordings_is_not_cleared(unanswered, verdict):
    assert (
        judged(LABELS, audited=AuditSet(LABELS, AUDITED.groups, unanswered=unanswered)).verdict
        == verdict
    )


@pytest.mark.parametrize(
    ("every", "verdict"), [(200, "clear"), (14, "inconclusive"), (4, "unstable")]
)
def test_without_labels_flips_decide(every, verdict):
    after = wrong(LABELS, slice(None, None, every))
    assert judged(after, audited=AuditSet(None, AUDITED.groups)).verdict == verdict


def test_guessing_is_seldom_taken_for_skill():
    random = np.random.default_rng(0)
    guesses = random.choice(4, (200, 200), p=[0.7, 0.1, 0.1, 0.1])
    passed = [chance_p(AUDITED, answers) < 0.05 for answers in guesses]
    assert np.mean(passed) <= 0.08
    assert chance_p(AUDITED, wrong(LABELS, random.random(200) < 0.6)) < 0.05


def test_calibration_on_a_few_simulated_audits():
    script = Path(__file__).parents[2] / "benchmarks" / "calibration.py"
    rates = runpy.run_path(str(script))["rates"]
    assert rates(drop=0, audits=40)["any finding"] <= 0.065
    assert rates(drop=0.15, audits=40)["found"] >= 0.95
    assert rates(drop=0.08, audits=40)["clear"] <= 0.065


def test_one_learned_label_of_ten_is_above_chance_and_guesses_are_not():
    labels, rng = np.arange(200) % 10, np.random.default_rng(0)
    audited = AuditSet(labels, np.arange(200))
    unlucky = 1 + (labels + rng.integers(0, 8, 200)) % 9  # never right
    assert chance_p(audited, np.where((labels == 0) & (np.arange(200) < 160), 0, unlucky)) < 0.05
    assert np.mean([chance_p(audited, rng.integers(0, 10, 200)) < 0.05 for _ in range(60)]) <= 0.1
