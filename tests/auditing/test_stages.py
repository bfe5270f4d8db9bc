"""Testing in stages: the error rates allow for the looks, and settled verdicts cost few calls."""

import numpy as np
import pytest
from scipy import stats

import earwitness as ew
from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.looks import Looks
from earwitness.auditing.stages import in_stages, late_look
from earwitness.auditing.verdicts import judge
from earwitness.learning.regression import Regression

LABELS = np.arange(1000) % 4
NO_FLIPS = np.zeros(1000, bool)


def staged(afters, size=200, *, late=False):
    audited, looks = AuditSet(LABELS, np.arange(1000)), Looks.before(size, late=late)

    def answer(names, size):
        return {name: Answers.of_labels(LABELS, afters[name][:size]) for name in names}

    heard = in_stages(audited, LABELS, NO_FLIPS, looks, [*afters], answer)
    return judge(audited, LABELS, NO_FLIPS, heard, looks), looks


def harmed(where):
    return np.where(where, -1, LABELS)


@pytest.mark.parametrize(("size", "late"), [(120, False), (200, False), (200, True), (5000, False)])
def test_all_the_looks_together_err_as_often_as_one(size, late):
    looks = Looks.before(size, late=late)
    sizes = np.array([*looks.early, size, *[2 * size] * late])
    correlations = np.sqrt(np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes))
    walk = stats.multivariate_normal(cov=correlations, seed=0, abseps=2e-5)
    tails, shares = np.array([looks.levels(each) for each in sizes]).T
    assert 1 - walk.cdf(stats.norm.isf(tails)) == pytest.approx(0.05, abs=0.001)
    assert 1 - walk.cdf(stats.norm.isf(shares * 0.004)) == pytest.approx(0.004, rel=0.05)


def test_a_drop_of_exactly_five_points_is_cleared_at_most_once_in_twenty():
    random = np.random.default_rng(0)
    found = [staged({"it": harmed(random.random(1000) < 0.05)})[0]["it"] for _ in range(300)]
    assert np.mean([each.verdict == "clear" for each in found]) <= 0.05


def test_plain_verdicts_stop_early_and_close_ones_go_on():
    every = np.arange(1000)
    afters = {"none": LABELS, "gross": harmed(every % 3 > 0), "close": harmed(every % 29 == 5)}
    found = {name: (each.verdict, each.recordings) for name, each in staged(afters)[0].items()}
    assert found == {"none": ("clear", 80), "gross": ("sensitive", 40), "close": ("sensitive", 200)}


def test_harm_that_the_first_recordings_could_not_show_is_still_found():
    """As where only the later ones have anything for the change to remove."""
    audited, looks = AuditSet(LABELS, np.arange(1000)), Looks.before(200)
    late = np.arange(1000) >= 150

    def answer(names, size):
        after = Answers.of_labels(LABELS, harmed(late)[:size])
        return dict.fromkeys(
            names, Answers(after.answers, after.flips, after.answered, late[:size])
        )

    heard = in_stages(audited, LABELS, NO_FLIPS, looks, ["it"], answer)
    assert judge(audited, LABELS, NO_FLIPS, heard, looks)["it"].verdict == "sensitive"


def test_the_late_look_keeps_to_its_calls_and_to_the_corpus():
    afters = {str(at): harmed(np.arange(1000) % 40 == at) for at in range(3)}
    judged, looks = staged(afters, late=True)
    assert {each.verdict for each in judged.values()} == {"inconclusive"}
    names, size = late_look(judged, looks, 1000, 600)
    assert names and size >= judged[names[-1]].needed
    assert (size - 200) * (len(names) + 1) <= 600
    assert late_look(judged, looks, 210, 600)[0] == late_look(judged, looks, 1000, 20)[0] == []


def counting(function):
    def model(samples, rate):
        model.calls += 1
        return function(samples, rate)

    model.calls = 0
    return model


def test_a_standard_audit_of_a_steady_model_takes_under_2200_calls(many_tones, models):
    model = counting(models.pitch)
    result = ew.audit(model, many_tones, audio=False)
    assert result.model_calls == model.calls <= 2200
    assert (result.recordings, result.sham.recordings) == (200, 30)
    assert {each.verdict for each in result.findings} == {"clear", "not-applicable"}
    assert all(each.recordings for each in result.shortcuts if each.property == "infrasound")


def test_an_open_verdict_takes_more_recordings_unless_a_limit_is_given(many_tones, models):
    def seldom(samples, rate):
        """Wrong for some high tones, and for as many others once they are quiet."""
        hz = np.abs(np.fft.rfft(samples))[100:].argmax() + 100
        wrong = hz > 1000 and hz % 22 == (1 if samples.std() < 0.1 else 5)
        return "Low Tone" if wrong else models.pitch(samples, rate)

    options = {"interventions": "gain,polarity,shift", "properties": [], "audio": False}
    assert ew.audit(seldom, many_tones, limit=200, **options).recordings == 200
    result = ew.audit(seldom, many_tones, **options)
    sizes = {each.intervention: each.recordings for each in result.findings}
    assert {each.verdict for each in result.findings} == {"clear"}
    assert sizes["gain"] == result.recordings > 200
    assert sizes["polarity"] < 200
    assert len(result.to_table().splitlines()) == 1 + sum(sizes.values())


@pytest.mark.filterwarnings("ignore::earwitness.SkippedWarning")
def test_a_model_that_fails_anywhere_is_not_cleared_early(many_tones, models):
    options = {"interventions": "gain,polarity", "properties": [], "audio": False, "limit": 200}
    first = ew.load(ew.audit(models.pitch, many_tones, **options).heard.items[0].path).samples

    def model(samples, rate):
        return None if np.array_equal(samples, -first) else models.pitch(samples, rate)

    found = ew.audit(model, many_tones, **options).findings
    assert [(each.verdict, each.recordings) for each in found] == [
        ("inconclusive", 200),
        ("clear", 200),
    ]


def test_a_regression_is_not_cleared_early_as_a_few_wild_numbers_can_cost_all():
    truth = np.random.default_rng(0).normal(size=(200, 1))
    wild = np.arange(200) % 12 == 0
    wild[:80] = False
    audited, everyone = AuditSet(truth, np.arange(200), task=Regression(("value",))), wild | True

    def answer(names, size):
        columns = truth + 6 * wild[:, None], wild, everyone, everyone
        return dict.fromkeys(names, Answers(*(each[:size] for each in columns)))

    heard = in_stages(audited, truth, ~everyone, Looks.before(200), ["it"], answer)
    assert judge(audited, truth, ~everyone, heard, Looks.before(200))["it"].verdict == "sensitive"


def test_a_model_whose_scores_do_not_repeat_gets_the_whole_sham(tones, models):
    random = np.random.default_rng(0)

    def dropout(samples, rate):
        return {"Low Tone": 0.0, "High Tone": 0.0} | {
            models.pitch(samples, rate): 1 + random.random()
        }

    assert ew.audit(dropout, tones, interventions="polarity", properties=[]).sham.recordings == 64
