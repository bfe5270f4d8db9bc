import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import signal

import earwitness as ew
from earwitness.audio.encode import encode

RATE = 8000
SMALL = {"features": "mfcc"}
TIMES = np.arange(RATE) / RATE


def clip(seed, *, rising, hum, lift_hz=0):
    """A sweep, whose direction is the honest content."""
    rng = np.random.default_rng(seed)
    low, span = rng.uniform(300, 600) + lift_hz * rising, rng.uniform(800, 1500)
    hz = low + span * (TIMES if rising else 1 - TIMES)
    samples = 0.2 * np.sin(2 * np.pi * np.cumsum(hz) / RATE) + 0.01 * rng.normal(size=RATE)
    return ew.Audio(samples + 0.03 * hum * np.sin(2 * np.pi * (100 * TIMES + rng.random())), RATE)


def written(folder, hums, first=0, **options):
    paths, labels = [], []
    for number in range(first, first + 80):
        labels.append(("up", "down")[number % 2])
        paths.append(folder / f"{number}.wav")
        paths[-1].write_bytes(
            encode(clip(number, rising=number % 2 == 0, hum=labels[-1] in hums, **options))
        )
    return ew.Corpus(paths, labels, groups=[f"site {number // 2}" for number in range(80)])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return written(tmp_path_factory.mktemp("sweeps"), ["up"])


def hums(samples):
    return np.abs(np.fft.rfft(samples, RATE))[98:103].max() > 0.004 * RATE


def by_hum(samples, rate):
    return "up" if hums(samples) else "down"


def by_direction(samples, rate):
    first, last = (np.abs(np.fft.rfft(half))[100:].argmax() for half in np.array_split(samples, 2))
    return "up" if last > first else "down"


def audited(model, corpus, **options):
    result = ew.audit(model, corpus, interventions="polarity", **options)
    return result, {each.property: each for each in result.shortcuts}


def test_a_hum_is_named_first_with_its_size_its_remedy_and_players(corpus):
    result, _ = audited(by_hum, corpus)
    first = result.shortcuts[0]
    assert (first.property, first.verdict) == ("tones", "relies")
    assert first.followed > 0.9 and "--debias tones" in first.remedy
    page = result.to_html()
    assert "The model reads the label from steady tones" in page and "<audio" in page
    assert result.failures("shortcuts")[0] == "the shortcut tones: relies"


def test_a_model_that_ignores_the_hum_is_cleared(corpus):
    _, found = audited(by_direction, corpus, audio=False)
    assert (found["tones"].verdict, found["tones"].followed) == ("clear", 0)
    assert found["width"].verdict == found["length"].verdict == "not-applicable"
    assert not {"relies", "uses"} & {each.verdict for each in found.values()}


def test_a_model_that_any_change_throws_off_is_not_accused(corpus):
    known = {
        ew.load(path).samples.tobytes(): label
        for path, label in zip(corpus.paths, corpus.labels, strict=True)
    }

    def brittle(samples, rate):
        return known.get(samples.tobytes(), ("up", "down")[zlib.crc32(samples.tobytes()) % 2])

    _, found = audited(brittle, corpus, audio=False)
    assert found["tones"].control > 0.3
    assert not {"relies", "uses", "clear"} & {each.verdict for each in found.values()}


@pytest.mark.parametrize(
    ("columns", "verdict", "reason"),
    [({}, "not-applicable", "no labels"), ({"groups": ["one"] * 80}, "inconclusive", "two groups")],
)
def test_what_cannot_be_tested_is_never_clear(corpus, columns, verdict, reason):
    poor = ew.Corpus(corpus.paths, corpus.labels if columns else None, **columns)
    result, found = audited(by_hum, poor, audio=False)
    assert {each.verdict for each in found.values()} == {verdict}
    assert reason in result.shortcuts[0].reason and reason in result.failures("shortcuts")[0]


def test_a_property_of_the_users_own(corpus):
    @dataclass(frozen=True, kw_only=True)
    class Mains(ew.Property):
        name = noun = "mains"

        def measure(self, audio):
            return np.array([float(hums(audio.samples))])

        def can_impose(self, own, other):
            return other[0] > own[0]

        def impose(self, audio, own, other, random):
            return ew.Audio(audio.samples + 0.03 * np.sin(2 * np.pi * 100 * TIMES), RATE)

    _, found = audited(by_hum, corpus, properties=Mains(), audio=False)
    assert [(name, each.verdict) for name, each in found.items()] == [("mains", "relies")]


def test_debiasing_wins_back_what_the_hum_costs_on_fair_recordings(tmp_path):
    corpus = written(tmp_path, ["up"], lift_hz=400)
    fair = written(tmp_path, ["up", "down"], first=100, lift_hz=400)

    def score(model):
        return np.mean(
            [model.predict(p).label == x for p, x in zip(fair.paths, fair.labels, strict=True)]
        )

    ew.train(corpus, debias="tones", **SMALL).save(tmp_path / "model.safetensors")
    mended = ew.load_model(tmp_path / "model.safetensors")
    assert "debiased for tones" in mended.name
    assert score(ew.train(corpus, **SMALL)) < 0.8 and score(mended) > 0.9


def test_the_transform_for_other_training_loops_swaps_the_hum(corpus):
    change = ew.debias(corpus, "tones")
    assert not hums(change(clip(500, rising=True, hum=True), "up").samples)
    assert hums(change(clip(501, rising=False, hum=False), "down", seed=1).samples)
    with pytest.raises(ValueError, match="no label 'sideways'"):
        change(clip(0, rising=True, hum=True), "sideways")


def test_one_swap_answers_for_a_property_and_its_intervention(tones, models):
    result = ew.audit(models.rumble, tones, interventions="infrasound", audio=False)
    [finding], first = result.findings, result.shortcuts[0]
    assert (first.property, first.verdict, finding.verdict) == ("infrasound", "relies", "relies")
    assert first.swap == finding.swap and first.followed == 1


def test_a_cutoff_is_found_with_no_drop_and_fading_treble_is_no_cutoff(tmp_path):
    def corpus(name, dull):
        noises = np.random.default_rng(0).normal(0, 0.1, (60, 16000))
        paths = [tmp_path / f"{name}{number}.wav" for number in range(60)]
        for number, (path, x) in enumerate(zip(paths, noises, strict=True)):
            path.write_bytes(encode(ew.Audio(signal.sosfilt(dull, x) if number % 2 else x, 16000)))
        return ew.Corpus(paths, ["bright", "dull"] * 30, groups=range(60))

    def treble(samples, rate):
        power = np.abs(np.fft.rfft(samples)) ** 2
        return "bright" if power[5000:].sum() > 0.1 * power.sum() else "dull"

    def verdicts(name, sections, change):
        result = ew.audit(treble, corpus(name, sections), interventions=change, audio=False)
        cutoff = next(each for each in result.shortcuts if each.property == "cutoff")
        return cutoff.verdict, result.findings[0].verdict

    steep = signal.ellip(10, 0.1, 90, 3000, fs=16000, output="sos")
    assert verdicts("cut", steep, "gain")[0] == "relies"
    gentle = [[0.1, 0, 0, 1, -0.9, 0]]
    assert verdicts("fading", gentle, "bandwidth:cutoff_hz=4000") == ("not-applicable", "sensitive")


def test_labels_that_are_two_pitches_are_no_shortcut(tones, models):
    result, _ = audited(models.pitch, tones, audio=False)
    assert "relies" not in {each.verdict for each in result.shortcuts}


def test_a_hum_is_no_noise_floor(corpus):
    _, found = audited(by_hum, corpus, audio=False)
    assert found["floor"].verdict not in ("relies", "uses")


def marked_noise(folder, mark, marked=1.0):
    """Half of the clips are labelled `a`, and that share of those gets the mark."""
    rng, paths = np.random.default_rng(0), [folder / f"{number}.wav" for number in range(80)]
    for number, path in enumerate(paths):
        samples = rng.normal(0, 0.05, RATE)
        samples = mark(samples, rng) if number % 2 == 0 and number < 80 * marked else samples
        path.write_bytes(encode(ew.Audio(samples, RATE)))
    return ew.Corpus(paths, ["a", "b"] * 40, groups=range(80))


def whine(samples, rng):
    return samples + 0.03 * np.sin(2 * np.pi * rng.uniform(3000, 3060) * TIMES)


def by_whine(samples, rate):
    return "a" if np.abs(np.fft.rfft(samples, RATE))[2900:3200].max() > 40 else "b"


@pytest.mark.parametrize(
    ("name", "mark", "model"),
    [
        ("tones", whine, by_whine),
        ("length", lambda x, rng: x[:7360], lambda x, rate: "ab"[len(x) > 7700]),
        ("level", lambda x, rng: 0.87 * x, lambda x, rate: "ab"[int(x.std() > 0.047)]),
        ("silence", lambda x, rng: x * (TIMES > 0.044), lambda x, rate: "ab"[int(x[:99].any())]),
        (
            "clipping",
            lambda x, rng: x.clip(max=0.06),
            lambda x, r: "ab"[int(x.max() > 2 * x.std())],
        ),
    ],
)
def test_a_slight_or_wandering_mark_is_named(tmp_path, name, mark, model):
    first = audited(model, marked_noise(tmp_path, mark), audio=False)[0].shortcuts[0]
    assert (first.property, first.verdict) == (name, "relies")


def test_labels_that_differ_beyond_their_medians_are_not_called_alike(tmp_path):
    corpus = marked_noise(tmp_path, lambda x, rng: x[:4000], marked=0.47)
    _, found = audited(lambda x, rate: "ab"[len(x) > 4000], corpus, properties="length")
    assert found["length"].verdict == "inconclusive"
