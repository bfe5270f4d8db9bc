"""Tags and numbers, from a table to a score, a model and a page."""

import csv
import json

import numpy as np
import pytest
from sklearn import metrics

import earwitness as ew

SMALL = {"features": "mfcc"}


def relabelled(corpus, labels, **options):
    return ew.Corpus(corpus.paths, labels, **{"groups": corpus.groups} | options)


@pytest.fixture(scope="module")
def tagged(chords):
    return ew.Corpus.open(chords / "tags.csv")


@pytest.fixture(scope="module")
def numbered(chords):
    return ew.Corpus.open(chords / "numbers.csv")


def test_the_figures_for_tags_are_scikit_learns(tagged):
    # Wrong tags keep the figures away from 1.
    tags = [item.tags for item in tagged.items]
    result = ew.evaluate(relabelled(tagged, [*tags[:100], *tags[:20]]), **SMALL).to_dict()
    names, rows = [each["label"] for each in result["labels"]], result["predictions"]
    truth, given = (
        [[n in row[key] for n in names] for row in rows] for key in ("label", "predicted")
    )
    scores = [[row["scores"][name] for name in names] for row in rows]
    assert (result["task"], result["metric"]) == ("multilabel", "map")
    assert result["score"] == result["map"] > result["interval"][0] > result["chance"]
    assert result["map"] == pytest.approx(metrics.average_precision_score(truth, scores))
    assert result["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores))
    f_scores = metrics.f1_score(truth, given, average=None)
    assert [each["f_score"] for each in result["labels"]] == pytest.approx(f_scores)
    assert f_scores.min() > 0.7 and result["leak"] and [] in [row["label"] for row in rows]
    assert len({(row["group"], row["fold"]) for row in rows}) == result["groups"] == 40


def test_the_figures_for_numbers_are_scikit_learns(numbered):
    result = ew.evaluate(numbered, **SMALL)
    truth, said = np.transpose([(each.label, each.predicted) for each in result.predictions])
    assert result.score == result.r2 == pytest.approx(metrics.r2_score(truth, said))
    assert result.mae == pytest.approx(metrics.mean_absolute_error(truth, said))
    [[first, shared], [_, second]] = np.cov(truth, said, bias=True)
    assert result.ccc == pytest.approx(2 * shared / (first + second + np.mean(truth - said) ** 2))
    assert result.interval[0] > 0.6 and result.intervals["mae"][0] < result.mae
    assert "prediction against its true value" in result.to_html()


@pytest.mark.parametrize("sites", [8, 40])
def test_targets_dealt_at_random_to_groups_score_chance(tagged, sites):
    rng, groups = np.random.default_rng(0), np.arange(120) % sites
    own = [[tag for tag in "abcdefgh" if rng.random() < 0.45] for _ in range(sites)]
    tags = ew.evaluate(relabelled(tagged, [own[at] for at in groups], groups=groups), **SMALL)
    assert tags.roc_auc == pytest.approx(0.5, abs=0.08) and tags.interval[0] < tags.chance
    numbers = ew.evaluate(relabelled(tagged, rng.random(sites)[groups], groups=groups), **SMALL)
    assert -4 / sites < numbers.r2 < 0.05 and numbers.interval[0] < 0


@pytest.mark.parametrize("table", ["tags.csv", "numbers.csv"])
def test_run_saves_a_model_that_predicts_and_is_scored(chords, table, cli, tmp_path):
    options = "--features", "mfcc", "--jobs", 1, "--limit", 30, "--interventions", "gain"
    ran = cli("run", chords / table, "--out", tmp_path, *options)
    assert ran.returncode == 0, ran.stderr
    assert ("R² of" if "num" in table else "mean average precision of") in ran.stdout
    assert "accuracy" not in ran.stdout
    item, saved = ew.Corpus.open(chords / table).items[1], tmp_path / "model.safetensors"
    said = ew.load_model(saved).predict(item.path)
    printed = json.loads(cli("predict", saved, item.path, "--json").stdout)["predictions"][0]
    if item.tags is None:
        assert said.value == pytest.approx(item.value, abs=150) == printed["predicted"]
    else:
        assert set(said.tags) == set(item.tags) == set(printed["predicted"])
    for name in ("answers.csv", "timeline.png"):
        assert cli("predict", saved, item.path, "--out", tmp_path / name).returncode == 0


def test_a_tag_of_one_group_is_named_and_not_scored(tagged):
    tags = [
        (*item.tags, "rare")[: len(item.tags) + (at < 2)] for at, item in enumerate(tagged.items)
    ]
    result = ew.evaluate(relabelled(tagged, tags), **SMALL)
    assert [each.label for each in result.labels] == ["high", "low", "middle"]
    assert any("rare. Add recordings" in note for note in result.notes)


def test_what_cannot_be_learned_gets_cause_and_remedy(tagged, numbered):
    with pytest.raises(ew.EarwitnessError, match=r"same target, 1\.5.*\n.*--label-column"):
        ew.evaluate(relabelled(tagged, [1.5] * 120))
    with pytest.raises(ew.EarwitnessError, match="svm classifier cannot learn a regression"):
        ew.train(numbered, classifier="svm")
    with pytest.raises(ew.EarwitnessError, match="needs one label a recording"):
        ew.analyse(tagged)
    with pytest.raises(ew.EarwitnessError, match="lie in one group"):
        ew.evaluate(relabelled(tagged, [item.tags for item in tagged.items], groups=[0] * 120))


def pitch(samples, rate):
    return 1500 + int(np.abs(np.fft.rfft(samples))[1500:].argmax())


def notes(samples, rate):
    spectrum = np.abs(np.fft.rfft(samples))
    bands = {"Low": spectrum[200:300], "middle": spectrum[500:700], "high": spectrum[1100:1500]}
    return [name for name, band in bands.items() if band.max() > 60]


def test_functions_may_give_lists_of_tags_and_whole_numbers(tagged, numbered):
    assert ew.evaluate(tagged, model=notes).map == 1
    assert ew.evaluate(tagged, model=lambda *given: "; ".join(notes(*given))).map == 1
    assert ew.evaluate(numbered, model=pitch).r2 > 0.95


@pytest.mark.parametrize(
    ("table", "answer", "message"),
    [
        ("numbers.csv", "rock", "returned 'rock', where a number was due"),
        ("numbers.csv", {"valence": 0.5, "arousal": 2}, "--label-map OUTPUT=value"),
        ("numbers.csv", float("nan"), "returned NaN"),
        ("tags.csv", 0.37, "gives a number.*\n.*--task regression"),
        ("tags.csv", [0.1, 0.9, 0.3], "3 scores with no names.*\n.*labels="),
        ("tags.csv", {"dog": 0.1, "cat": 0.2}, "Too few of the model's outputs.*\n.*--label-map"),
    ],
)
def test_outputs_that_do_not_fit_get_cause_and_remedy(chords, table, answer, message):
    with pytest.raises(ew.EarwitnessError, match=message):
        ew.evaluate(chords / table, model=lambda samples, rate: answer)


@pytest.fixture(scope="module")
def halves(numbered):
    return relabelled(numbered, [("flat", "sharp")[each.value > 2700] for each in numbered.items])


def sharpness(samples, rate):
    return float(np.clip((pitch(samples, rate) - 2700) / 5000 + 0.3, 0, 0.6))


def test_outputs_that_the_corpus_lacks_stop_competing_once_mapped(halves):
    def scores(samples, rate):
        return [0.4, 0.6 - sharpness(samples, rate), sharpness(samples, rate)]

    named = ew.External(scores, labels=["Music", "flat", "sharp"])
    assert ew.evaluate(halves, model=named).score < 0.5
    by_index = ew.External(scores, labels={1: "flat", 2: "sharp"})
    tagger = ew.External(scores, labels=["Music", "flat", "sharp"], task="multilabel")
    renamed = ew.evaluate(halves, model=named, label_map={"flat": "flat"})
    assert renamed.score == ew.evaluate(halves, model=by_index).score > 0.9
    assert ew.evaluate(halves, model=tagger).score == renamed.score
    with pytest.raises(ew.UsageError, match=r"no output 'Flat'\. Did you mean one of 'flat'"):
        ew.evaluate(halves, model=named, label_map={"Flat": "flat"})
    with pytest.raises(ew.UsageError, match="no label 'flt'"):
        ew.evaluate(halves, model=named, label_map={"Music": "flt"})
    with pytest.raises(ew.UsageError, match="no output 'A3'"):
        ew.evaluate(halves, model=lambda x: {"A2": 0.4, "B": 0.6}, label_map={"A3": "flat"})


def test_numbers_as_people_type_them_never_become_classes(numbered, tmp_path):
    def table(form):
        rows = [f'{item.path},"{form(item.value)}"' for item in numbered.items]
        (tmp_path / "typed.csv").write_text("\n".join(["path,label", *rows]))
        return tmp_path / "typed.csv"

    commas = ew.Corpus.open(table(lambda value: str(value).replace(".", ",")))
    assert [item.value for item in commas.items] == [item.value for item in numbered.items]
    with pytest.raises(ew.EarwitnessError, match="--task regression"):
        ew.evaluate(table("{} Hz".format))


def test_one_logit_can_stand_for_one_of_two_labels(halves):
    def logit(samples, rate):
        return (pitch(samples, rate) - 2700.5) / 100

    assert ew.evaluate(halves, model=logit, label_map={"value": "sharp"}).score > 0.9


def test_models_are_compared_on_what_none_has_heard(numbered, chords, cli, tmp_path):
    def part(rows):
        items = numbered.items[rows]
        return ew.Corpus([i.path for i in items], [i.value for i in items], numbered.groups[rows])

    models = [tmp_path / "first.safetensors", tmp_path / "second.safetensors"]
    for path, rows in zip(models, (slice(60), slice(54, 69)), strict=True):
        ew.train(part(rows), **SMALL).save(path)
    options = "--model", models[0], "--model", models[1], "--predictions", tmp_path / "each.csv"
    result = json.loads(cli("evaluate", chords / "numbers.csv", *options, "--json").stdout)
    with (tmp_path / "each.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * len(result["predictions"]) == 2 * 51
    first, second = (
        metrics.r2_score(*np.array([(r["label"], r["predicted"]) for r in own], float).T)
        for own in ([row for row in rows if row["model"] == str(path)] for path in models)
    )
    [other] = result["comparison"]
    assert (result["score"], other["difference"]) == pytest.approx((first, second - first))
    assert other["difference_interval"][0] < other["difference"] < 0
