"""`audit --baseline`: a model that has got worse fails, and one that has not passes."""

import json

import numpy as np
import pytest

import earwitness as ew

OPTIONS = {"interventions": "infrasound,gain", "properties": "infrasound", "audio": False}


@pytest.fixture(scope="module")
def earlier(tones, models):
    return ew.audit(models.pitch, tones, **OPTIONS)


def wrong_for(models, every, *, offset=0):
    def model(samples, rate):
        hz = np.abs(np.fft.rfft(samples))[100:].argmax() + 100
        label = models.pitch(samples, rate)
        other = ({"Low Tone", "High Tone"} - {label}).pop()
        return other if hz % every == offset else label

    return model


def test_the_same_model_is_not_worse_whatever_the_seed_and_its_known_faults(tones, models):
    first = ew.audit(models.rumble, tones, limit=40, **OPTIONS)
    again = ew.audit(models.rumble, tones, limit=40, baseline=first, seed=5, **OPTIONS)
    assert (again.baseline.worse, again.baseline.recordings) == ((), 40)
    assert {each.by.value for each in again.baseline.changes} == {0}


def test_a_new_shortcut_is_worse_and_its_removal_is_not(tones, models, earlier):
    now = ew.audit(models.rumble, tones, baseline=earlier, **OPTIONS)
    assert "infrasound costs 50.0 points more" in now.baseline.worse
    assert "the shortcut infrasound went from clear to relies" in now.baseline.worse
    assert set(now.baseline.worse) <= set(now.failures())
    assert ew.audit(models.pitch, tones, baseline=now, **OPTIONS).baseline.worse == ()


def test_a_lower_score_counts_only_beyond_chance(tones, models, earlier):
    lower = ew.audit(wrong_for(models, 5), tones, baseline=earlier, **OPTIONS)
    assert [each.what for each in lower.baseline.changes if each.worse] == ["score"]
    other = ew.audit(wrong_for(models, 5, offset=1), tones, baseline=lower, **OPTIONS)
    assert other.baseline.worse == ()


def test_what_the_baseline_tested_is_tested_again_or_fails(tones, models):
    first = ew.audit(models.pitch, tones, interventions=["gain:gain_db=-6", models.hush])
    now = ew.audit(models.pitch, tones, interventions="gain", properties=[], baseline=first)
    assert sorted(each.parameters["gain_db"] for each in now.findings) == [-10, -6]
    assert {"hush: not tested", "infrasound: not tested"} <= set(now.baseline.worse)


def test_a_model_that_gets_no_verdicts_is_worse(tones, models, earlier):
    [reason] = ew.audit(models.constant, tones, baseline=earlier).baseline.worse
    assert "no verdicts" in reason


def failing(models, hz, *, quiet):
    def model(samples, rate):
        if (
            models.level(samples, rate, hz - 0.5, hz + 0.5) > 0.02
            and (samples.std() < 0.1) == quiet
        ):
            raise ValueError("broken")
        return models.pitch(samples, rate)

    return model


@pytest.mark.filterwarnings("ignore::earwitness.SkippedWarning")
@pytest.mark.parametrize("quiet", [False, True])
def test_a_new_failure_is_worse_without_labels_too_and_a_known_one_is_not(tones, models, quiet):
    corpus, broken = ew.Corpus(ew.Corpus.open(tones).paths), failing(models, 1801, quiet=quiet)
    now = ew.audit(broken, corpus, baseline=ew.audit(models.pitch, corpus, **OPTIONS), **OPTIONS)
    assert ["the model failed on 1 " in each for each in now.baseline.worse] == [True]
    assert ew.audit(broken, corpus, baseline=now, **OPTIONS).baseline.worse == ()


def test_a_model_is_not_worse_than_itself_for_being_heard_on_more_recordings(many_tones, models):
    options = {"interventions": "gain", "properties": [], "audio": False}
    order = ew.audit(models.pitch, many_tones, **options).heard.items
    late = {ew.load(item.path).samples[5] for item in order[80::4]}

    def model(samples, rate):
        hit = samples.std() < 0.1 and np.isclose([*late], samples[5] * 10**0.5, 1e-5, 0).any()
        return "none" if hit else models.pitch(samples, rate)

    first = ew.audit(model, many_tones, **options)
    again = ew.audit(model, many_tones, baseline=first, exhaustive=True, **options)
    assert [each.findings[0].verdict for each in (first, again)] == ["clear", "sensitive"]
    assert again.baseline.worse == ()


def test_a_pass_says_what_it_cannot_rule_out_and_what_was_not_compared(tones, models, earlier):
    now = ew.audit(models.pitch, tones, interventions="polarity", baseline=earlier, audio=False)
    # With no change in 64, the two-sided limit is 1 - 0.025 ** (1 / 64).
    assert "the score fell by at most 5.6 points" in now.to_markdown()
    assert "It did not test polarity." in now.to_markdown()


def test_other_recordings_or_labels_are_refused(tones, models, earlier):
    corpus = ew.Corpus.open(tones)
    renamed = ew.Corpus(corpus.paths, [label[:3] for label in corpus.labels])
    with pytest.raises(ew.EarwitnessError, match="Only 0 of the baseline's 64"):
        ew.audit(models.pitch, renamed, baseline=earlier)


@pytest.mark.parametrize("text", ["", "[1]", "<html>", '{"findings": [1]}', '{"audits": []}', None])
def test_a_file_that_is_no_audit_is_refused(tones, models, tmp_path, text):
    if text is not None:
        (tmp_path / "results.json").write_text(text)
    with pytest.raises(ew.EarwitnessError, match=r"results\.json"):
        ew.audit(models.pitch, tones, baseline=tmp_path / "results.json")


def test_the_json_serves_as_the_result_does(tones, models, earlier, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(earlier.to_dict()), "utf-16")
    found = [
        ew.audit(models.fussy, tones, baseline=each, **OPTIONS).baseline
        for each in (earlier, tmp_path / "a.json")
    ]
    assert found[0] == found[1]
    assert "gain went from clear to sensitive" in found[0].worse
