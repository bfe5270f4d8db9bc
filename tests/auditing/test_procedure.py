import json
from collections import Counter

import numpy as np
import pytest

import earwitness as ew
from earwitness.corpus import item
from earwitness.runtime.cache import entries


@pytest.fixture(autouse=True)
def _in_this_process(monkeypatch):
    """Workers would take longer to start than these audits take, and would hide the decoder."""
    monkeypatch.setattr("earwitness.runtime.parallel._spread", lambda f, items, _: map(f, items))


@pytest.fixture
def decoded(monkeypatch):
    counts, open_stream = Counter(), item.open_stream

    def counting(path, **options):
        counts[path] += 1
        return open_stream(path, **options)

    monkeypatch.setattr(item, "open_stream", counting)
    return counts


def verdicts(result):
    return {finding.intervention: finding.verdict for finding in result.findings}


def part(table, rows):
    corpus = ew.Corpus.open(table)
    return ew.Corpus(corpus.paths[rows], corpus.labels[rows], list(map(str, range(64)))[rows])


def test_a_shortcut_is_named_ranked_first_and_given_a_remedy(tones, models):
    result = ew.audit(models.rumble, tones, interventions="gain,inaudible,only-infrasound")
    first = result.findings[0]
    assert (first.intervention, first.verdict) == ("infrasound", "relies")
    assert (first.before, first.after, first.flipped) == pytest.approx((1, 0.5, 0.5))
    assert (first.swap.same_label, first.swap.other_label) == pytest.approx((1, 0))
    assert "--preprocess infrasound" in first.remedy
    assert [(each.before, each.after) for each in first.examples] == [("Low Tone", "High Tone")] * 3
    assert verdicts(result) == {
        "infrasound": "relies",
        "ultrasound": "not-applicable",
        **dict.fromkeys(["gain", "polarity", "shift", "dither"], "clear"),
    }
    assert result.probes[0].survives.value > 0.9
    assert result.failures() == ["infrasound: relies"]
    assert "codec" in result.left_out


def test_unfamiliar_input_is_told_from_reliance(tones, models):
    [finding] = ew.audit(models.fussy, tones, interventions="gain").findings
    assert finding.verdict == "sensitive"
    assert finding.swap.difference == 0


def test_a_weak_reliance_is_confirmed_with_more_donors(tones, models, caplog):
    def seldom(samples, rate):
        if models.level(samples, rate, 0, 15) < 1e-4:
            return "High Tone"  # it has never met audio with no infrasound at all
        swayed = models.level(samples, rate, 399, 411) > 0.05  # six of the low tones
        return (models.rumble if swayed else models.pitch)(samples, rate)

    caplog.set_level("INFO", "earwitness")
    [finding] = ew.audit(seldom, tones, interventions="infrasound").findings
    assert "new donors" in caplog.text
    assert finding.verdict == "relies"
    # Six groups lose in every round, and count once each; the second look has 80% of the level.
    assert (finding.swap.difference, finding.swap.p_value) == pytest.approx((6 / 64, 2**-6 / 0.8))


def test_each_recording_is_decoded_once_and_nothing_stays_parked(tones, models, decoded):
    ew.audit(models.pitch, tones, interventions="polarity", limit=2)
    decoded.clear()
    size = sum(size for _, size, _ in entries())
    result = ew.audit(models.rumble, tones, interventions="infrasound", limit=30, deep=True)
    assert result.findings[0].examples[0].sounds
    assert list(decoded.values()) == [1] * 30
    assert sum(size for _, size, _ in entries()) - size < 30 * 4 * 8000 / 4


def test_an_audit_with_no_cache_gives_the_same_result(tones, models, monkeypatch):
    options = {"interventions": "infrasound,noise", "limit": 24, "audio": False}
    expected = ew.audit(models.rumble, tones, **options).to_json()
    monkeypatch.setenv("EARWITNESS_CACHE_GB", "0.000001")
    assert ew.audit(models.rumble, tones, **options).to_json() == expected


def test_the_sweep_and_the_search_find_what_the_model_hears(tones, models):
    result = ew.audit(models.rumble, tones, interventions="gain", limit=20, deep=True, audio=False)
    assert [band.low_hz for band in result.sweep if band.swapped.value > 0.1] == [0]
    assert result.sweep[0].removed.value == pytest.approx(0.5)
    assert (np.diff(result.search.deflated) <= 0).all()
    assert set(result.search.inflated) == {1}


def test_the_search_turns_answers_both_ways(tones, models):
    def on_edge(samples, rate):
        low = models.level(samples, rate, 330, 600) > 0.04
        return "Low Tone" if low and int(samples[:99].sum() * 1e4) % 4 else "High Tone"

    search = ew.audit(on_edge, tones, interventions="gain", limit=24, deep=True).search
    assert search.deflated[-1] == pytest.approx(0.5, abs=0.05)
    assert search.deflated[0] < search.inflated[-1] == pytest.approx(1, abs=0.05)
    assert {each.after for each in search.examples} == {"Low Tone", "High Tone"}


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda samples, rate: "Low Tone", "always gives one label"),
        (lambda samples, rate: ["Low Tone", "High Tone"][int(samples[9] * 1e5) % 2], "chance"),
        (lambda samples, rate: f"LABEL_{int(samples[0] > 0)}", "'LABEL_0'"),
    ],
)
def test_a_broken_model_gets_no_verdicts(tones, model, reason):
    result = ew.audit(model, tones)
    assert result.findings == ()
    assert reason in result.no_verdicts
    assert reason in result.failures()[0]


def test_a_random_model_is_asked_several_times_and_not_accused(tones, models):
    random = np.random.default_rng(0)

    def moody(samples, rate):
        guess = random.choice(["Low Tone", "High Tone"])
        return guess if random.random() < 0.3 else models.pitch(samples, rate)

    result = ew.audit(moody, tones, interventions="inaudible,gain")
    assert result.sham.votes == 5
    assert result.sham.flipped < result.sham.flipped_without_votes
    assert result.failures("irrelevant") == []


def test_label_names_match_whatever_their_case_and_spacing(tones, models):
    def shouting(samples, rate):
        return models.pitch(samples, rate).upper().replace(" ", "_")

    assert ew.audit(shouting, tones, interventions="polarity").score.value == 1


def test_a_label_that_the_corpus_lacks_is_named_and_counts_as_wrong(tones, models):
    def stray(samples, rate):
        return (
            "polka" if models.level(samples, rate, 399, 403) > 0.05 else models.pitch(samples, rate)
        )

    result = ew.audit(stray, tones, interventions="polarity")
    assert result.score.value == pytest.approx(62 / 64)
    assert "'polka' for 0.wav" in result.notes[0]


def test_failures_are_counted_and_never_clear(tones, models):
    def brittle(samples, rate):
        if models.level(samples, rate, 399, 401) > 0.05:
            return {"Low Tone": float("nan")}
        if samples.std() < 0.1 and models.level(samples, rate, 1800, 1802) > 0.01:
            raise ValueError("too quiet")
        return models.pitch(samples, rate)

    result = ew.audit(brittle, tones, interventions="gain,polarity")
    assert verdicts(result) == {"gain": "inconclusive", "polarity": "clear"}
    [failure], [skipped] = result.findings[0].failures, result.skipped
    assert failure.path.endswith("/1.wav") and "too quiet" in failure.reason
    assert skipped.path.endswith("/0.wav") and "NaN" in skipped.reason


def test_a_model_that_never_answers_is_given_up_soon(tones):
    calls = []
    with pytest.raises(ew.EarwitnessError, match=r"\.wav: the model returned nothing"):
        ew.audit(lambda samples, rate: calls.append(1), tones)
    assert len(calls) == 20


def test_changing_the_input_in_place_harms_nothing(tones, models):
    def vandal(samples, rate):
        label = models.pitch(samples, rate)
        samples[:] = 0
        return label

    def erase(audio):
        audio.samples[:] = 0
        return audio

    result = ew.audit(vandal, tones, interventions=[erase, "polarity"])
    assert verdicts(result) == {"erase": "sensitive", "polarity": "clear"}


def test_batches_are_filled_across_recordings(tones, models):
    sizes = []

    def many(clips, rate):
        sizes.append(len(clips))
        return [models.rumble(clip, rate) for clip in clips]

    model = ew.External(many, batch_size=16)
    result = ew.audit(model, tones, interventions="infrasound,gain", properties=[])
    assert verdicts(result) == {"infrasound": "relies", "gain": "clear"}
    assert [size for size in sizes if size != 16] == [
        30 % 16,
        24 % 16,
    ]  # the sham's end, and gain's


def test_without_labels_flips_decide(tones, models):
    corpus = ew.Corpus(ew.Corpus.open(tones).paths)
    result = ew.audit(models.rumble, corpus, interventions="infrasound,polarity", deep=True)
    assert verdicts(result) == {"infrasound": "unstable", "polarity": "clear"}
    assert json.loads(result.to_json())["findings"][0]["interval"] is None


def test_what_the_model_was_trained_on_is_left_out(tones, models):
    result = ew.audit(models.pitch, tones, interventions="gain", trained_on=part(tones, slice(20)))
    assert (result.recordings, len(result.skipped)) == (44, 20)
    assert "unknown" in ew.audit(models.pitch, tones, interventions="gain").notes[0]


def test_our_own_model_is_caught_then_mended_and_a_second_audit_decodes_nothing(tones, decoded):
    system = {"features": "scattering-b", "bands": [(0, 20)]}
    caught = ew.train(part(tones, slice(12)), **system)
    result = ew.audit(caught, part(tones, slice(40)), interventions="infrasound")
    assert (result.recordings, verdicts(result)) == (28, {"infrasound": "relies"})
    assert result.findings[0].remedy == "Train again with `--preprocess infrasound`."
    decoded.clear()
    again = ew.audit(caught, part(tones, slice(40)), interventions="infrasound")
    assert (again.to_json(), decoded) == (result.to_json(), {})
    assert again.findings[0].examples == result.findings[0].examples

    mended = ew.train(part(tones, slice(12)), features="scattering-b", preprocess="infrasound")
    [finding] = ew.audit(mended, part(tones, slice(40)), interventions="infrasound").findings
    assert (finding.before, finding.flipped) == (pytest.approx(1), 0)


def test_training_again_shows_what_the_score_owes_to_a_shortcut(tones, monkeypatch):
    monkeypatch.setattr("earwitness.auditing.retraining.DRAWS", 3)
    monkeypatch.setattr("earwitness.auditing.procedure.sweep_bands", lambda hearing: ())
    model = ew.train(part(tones, slice(12)), features="scattering-a", bands=[(0, 20)])
    result = ew.audit(model, part(tones, slice(40)), interventions="infrasound", deep=True)
    [retraining] = result.retraining
    assert (retraining.option, retraining.original) == ("--preprocess infrasound", pytest.approx(1))
    assert retraining.cost.value == pytest.approx(1 - retraining.retrained)
    assert result.regulated_bootstrap.difference.value == 0  # no group has two recordings
    both = result.interaction
    assert (both.random, both.grouped) == (1, 1)
    assert both.grouped_filtered < 0.7
    assert both.interaction.value == pytest.approx(both.random_filtered - both.grouped_filtered)
