"""Audits of taggers, regressors and embedders."""

import json

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.special import expit

import earwitness as ew

BANDS = {"low": slice(200, 300), "middle": slice(500, 700), "high": slice(1100, 1500)}
GAIN = "gain:gain_db=-6"


def decibels(samples, *, normalised=False):
    spectrum = np.abs(np.fft.rfft(samples, 8000))
    unit = 100 * np.median(spectrum) if normalised else 75
    return {name: 20 * np.log10(spectrum[band].max() / unit) for name, band in BANDS.items()}


def tagger(samples, rate):
    return {name: expit(db / 12) for name, db in decibels(samples).items()}


def steady_tagger(samples, rate):
    return {name: expit(db / 12) for name, db in decibels(samples, normalised=True).items()}


def level(samples, rate):
    return float(20 * np.log10(samples.std()))


def audited(model, corpus, **options):
    return ew.audit(
        model, corpus, **{"interventions": GAIN, "properties": [], "audio": False} | options
    )


@pytest.fixture(scope="module")
def tagged(chords):
    return ew.Corpus.open(chords / "tags.csv")


@pytest.fixture(scope="module")
def unlabelled(tagged):
    return ew.Corpus(tagged.paths, groups=tagged.groups)


def test_scores_that_move_are_found_though_no_rank_changes(tagged):
    result = audited(tagger, tagged)
    [finding] = result.findings
    assert (result.metric, finding.drop, finding.verdict) == ("map", 0, "unstable")
    assert {each.label for each in finding.shifts} == set(BANDS) and finding.shifts[0].change < 0
    assert "These move the most" in result.to_html()
    assert audited(steady_tagger, tagged).findings[0].verdict == "clear"


def test_the_shift_of_one_number_is_its_change_over_its_spread(unlabelled):
    levels = [level(ew.load(path).samples, 8000) for path in unlabelled.paths]
    result = audited(level, unlabelled, interventions=[GAIN, "polarity"])
    gain, polarity = result.findings
    assert result.task == "regression" and (gain.verdict, polarity.verdict) == ("unstable", "clear")
    assert gain.score_shift == pytest.approx(6 / np.std(levels), rel=1e-4)
    assert gain.shifts[0].change == pytest.approx(-6) and polarity.score_shift == 0


def test_one_tag_among_many_is_not_averaged_away(unlabelled):
    mixing = np.random.default_rng(0).normal(size=(199, 3)) / 30

    def many(samples, rate):
        others = expit(mixing @ [*decibels(samples, normalised=True).values()])
        return {"loud": expit(level(samples, rate) / 3 + 6), **dict(enumerate(others))}

    [finding] = audited(many, unlabelled).findings
    assert finding.score_shift < 0.2 and (finding.verdict, finding.shifts[0].label) == (
        "unstable",
        "loud",
    )


@pytest.mark.parametrize(("normalised", "verdict"), [(False, "unstable"), (True, "clear")])
def test_an_embedding_is_audited_without_the_labels(tagged, normalised, verdict):
    def embed(samples, rate):
        return np.tile([*decibels(samples, normalised=normalised).values()], 4)

    result = audited(embed, tagged)
    assert (result.task, result.score, result.findings[0].verdict) == ("embedding", None, verdict)
    assert "labels are not used" in result.notes[0]


@pytest.mark.parametrize(
    "model",
    [
        lambda x, rate: decibels(x),
        lambda x, rate: dict(sorted(tagger(x, rate).items(), key=lambda pair: pair[1])[1:]),
        lambda x, rate: [np.abs(np.fft.rfft(x)).argmax(), x.std()],
    ],
    ids=["logits", "the best two", "numbers of unlike size"],
)
def test_other_kinds_of_scores_that_move_are_not_cleared(unlabelled, model):
    assert audited(model, unlabelled, interventions="gain").findings[0].verdict == "unstable"


def test_a_regression_that_is_thrown_off_loses_r2(tagged):
    levels = [level(ew.load(path).samples, 8000) for path in tagged.paths]
    result = audited(level, ew.Corpus(tagged.paths, levels, tagged.groups))
    [finding] = result.findings
    levels = [item.value for item in result.heard.items[: finding.recordings]]
    assert finding.verdict == "relies" and finding.drop == pytest.approx(
        36 / np.var(levels), rel=1e-3
    )


def test_a_classifier_gains_a_score_shift_and_keeps_its_verdict(tagged):
    def classifier(samples, rate):
        sure = 0.5 + np.sign(decibels(samples, normalised=True)["low"]) * samples.std()
        return {"yes": sure, "no": 1 - sure}

    labels = [("no", "yes")["low" in item.tags] for item in tagged.items]
    [finding] = audited(classifier, ew.Corpus(tagged.paths, labels, tagged.groups)).findings
    assert finding.verdict == "clear" and finding.score_shift == pytest.approx(0.5, abs=0.05)


def test_a_tagger_on_labels_is_judged_by_all_its_scores_until_it_is_mapped(tagged):
    def model(samples, rate):
        low = steady_tagger(samples, rate)["low"]
        return {"Music": expit(level(samples, rate) / 3 + 8), "yes": low / 2, "no": 0.25}

    corpus = ew.Corpus(tagged.paths, [("no", "yes")["low" in i.tags] for i in tagged.items])
    whole, mapped = (audited(model, corpus, label_map=names) for names in ({}, {"yes": "yes"}))
    assert whole.score.value == mapped.score.value == 1 and (whole.outputs, mapped.outputs) == (
        3,
        2,
    )
    assert (whole.findings[0].verdict, mapped.findings[0].verdict) == ("unstable", "clear")


@pytest.mark.parametrize("answer", [0.5, {"low": 0.2, "high": 0.9}, [1.0, 2.0]])
def test_constant_scores_get_no_verdicts(unlabelled, answer):
    result = audited(lambda samples, rate: answer, unlabelled)
    assert not result.findings and "same scores" in result.no_verdicts and result.failures()


def test_scores_at_chance_get_no_verdicts(tagged):
    tags = [item.tags for item in tagged.items]
    result = audited(tagger, ew.Corpus(tagged.paths, tags[::-1], tagged.groups))
    assert not result.findings and "above chance" in result.no_verdicts


@pytest.fixture(scope="module")
def humming(tagged, tmp_path_factory):
    """The paths of copies of the clips, of which a random third hum; and which those are."""
    folder, marked = tmp_path_factory.mktemp("humming"), np.random.default_rng(1).random(120) < 0.35
    rng = np.random.default_rng(2)
    for number, path in enumerate(tagged.paths):
        hum = 0.03 * np.sin(2 * np.pi * (np.arange(8000) / 80 + rng.random()))
        samples = ew.load(path).samples + marked[number] * rng.uniform(0.5, 1.5) * hum
        wavfile.write(folder / f"{number}.wav", 8000, samples.astype(np.float32))
    return [folder / f"{number}.wav" for number in range(120)], marked


@pytest.mark.parametrize("task", ["multilabel", "regression"])
def test_a_hum_behind_a_tag_or_a_number_is_a_cue_a_shortcut_and_mended(tagged, humming, task):
    paths, marked = humming
    targets = [
        (*item.tags, *["live"] * int(own)) for item, own in zip(tagged.items, marked, strict=True)
    ]
    if task == "regression":
        targets = marked + np.random.default_rng(0).normal(0, 0.1, 120)
    corpus, tag = ew.Corpus(paths, targets, tagged.groups), "live" if task == "multilabel" else None
    options = {"features": "mfcc", "interventions": "polarity", "properties": "tones"}
    result = ew.run(corpus, **options)
    [first], cue = result.audit.shortcuts, result.inspect.cues[0]
    assert (first.verdict, first.tag, cue.significant, cue.tag) == ("relies", tag, True, tag)
    assert f"reads {'the tag live' if tag else 'the value'} from steady tones" in result.to_html()
    mended = ew.evaluate(corpus, features="mfcc", debias="tones")
    before, after = (e.labels[1].roc_auc if tag else e.r2 for e in (result.evaluate, mended))
    assert after < before - 0.2


def test_several_models_hear_the_same_recordings_and_are_compared(chords, cli, tmp_path):
    models = [f"{__file__}:steady_tagger", f"{__file__}:tagger"]
    options = "--interventions", GAIN, "--limit", 60, "--out", tmp_path, "--fail-on", "gain"
    ran = cli("audit", *models, chords / "tags.csv", *options)
    assert ran.returncode == 3 and f"{models[1]}: gain: unstable" in ran.stderr
    result = json.loads((tmp_path / "results.json").read_text())
    [compared], first = result["comparison"], result["audits"][0]
    gain = next(each for each in compared["findings"] if each["intervention"] == "gain")
    assert gain["flipped"]["interval"][0] > 0.1 and gain["drop"]["value"] == 0
    assert "Side by side" in (tmp_path / "report.html").read_text()
    rows = (tmp_path / "answers.csv").read_text().splitlines()
    assert len(rows) == 1 + 2 * 60 * len(first["findings"])
