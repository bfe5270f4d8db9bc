"""A dataset's own split or folds, in every command."""

import copy
import inspect
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.split import given_split
from earwitness.corpus.survey import survey
from earwitness.evaluation.preparation import _DEFAULTS
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.worker import in_worker

QUICK = {"features": "mfcc"}
SIDES = {1: "train", 2: "train", 3: "train", 4: "valid", 5: "test", 6: "test"}


@pytest.fixture(autouse=True)
def _in_this_process():
    token = in_worker.set(True)
    yield
    in_worker.reset(token)


def band(item):
    return int(Path(item.path).name.split("-")[1])


def published(corpus, **fields):
    """Each of `fields` gives an item's value."""
    corpus = copy.copy(corpus) if isinstance(corpus, ew.Corpus) else ew.Corpus.open(corpus)
    corpus.items = tuple(
        replace(item, **{name: of(item) for name, of in fields.items()}) for item in corpus.items
    )
    return corpus


@pytest.fixture
def sided(music):
    return published(music, split=lambda item: SIDES[band(item)])


@pytest.mark.parametrize("function", [ew.evaluate, ew.run, ew.train])
def test_the_defaults_of_a_system_are_those_of_the_signatures(function):
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in _DEFAULTS} == _DEFAULTS
    others = "label_map corpus model trained_on split partition folds seed feature_parameters out"
    others += " interventions properties limit deep audio"
    assert parameters.keys() - _DEFAULTS.keys() <= set(others.split())


@pytest.mark.parametrize(
    ("sides", "folds", "expected"),
    [
        ("train train train valid test test", "", [-1, -1, -1, -1, 0, 0]),
        ("train train train train valid valid", "", [-1, -1, -1, -1, 0, 0]),
        ("- - - - test test", "", [-1, -1, -1, -1, 0, 0]),
        ("valid valid valid test test test", "", [-1, -1, -1, 0, 0, 0]),
        ("train train train - test test", "", [-1, -1, -1, -2, 0, 0]),
        ("train train train train test test", "1 2 1 2 - -", [-1, -1, -1, -1, 0, 0]),
        ("train train train train train train", "9 10 9 10 2 -", [1, 2, 1, 2, 0, -2]),
        ("train train train train - -", "", None),
        ("valid valid valid valid valid valid", "", None),
        ("", "1 1 1 1 1 1", None),
    ],
)
def test_what_each_kind_of_published_split_comes_to(music, sides, folds, expected):
    def cells(text):
        return lambda item: (text or "- " * 6).split()[band(item) - 1].strip("-") or None

    found = survey(published(music, split=cells(sides), fold=cells(folds)))
    split = given_split(found, None, None)
    assert (split and split.folds.tolist()) == (
        expected and [expected[band(item) - 1] for item in found.items]
    )


def test_every_command_keeps_to_the_split_and_says_so(sided):
    test_side = {item.path for item in sided.items if item.split == "test"}
    model = ew.train(sided, **QUICK)
    run = ew.run(sided, interventions="gain", properties="level", **QUICK)
    scored = ew.evaluate(sided, model=model)
    for result in (run.evaluate, scored):
        assert {row.path for row in result.predictions} == test_side
        assert result.split_leakage is None
    assert len(model.trained_on.audio) == len(run.model.trained_on.audio) == 32
    audit = ew.audit(model, sided, interventions="gain", properties="level")
    analysis, inspection = ew.analyse(sided, "mfcc"), ew.inspect(sided, **QUICK)
    assert audit.available == analysis.tested_on == inspection.split.test_recordings == 16
    for result in (run, scored, analysis, inspection):
        assert "own, with 32 recordings for training and 16" in result.to_dict()["layout"][-1]


def test_a_partition_sets_the_split_aside(sided):
    result = ew.evaluate(sided, partition="grouped", **QUICK)
    assert (result.partition, result.folds, len(result.predictions)) == ("grouped", 5, 48)
    assert result.layout[-1].kind == "split.set_aside"
    assert ew.evaluate(sided, partition="random", **QUICK).partition == "random"
    assert len(ew.train(sided, partition="grouped", **QUICK).trained_on.audio) == 48


def test_nothing_is_learned_from_the_test_side(sided, monkeypatch):
    from earwitness.evaluation import preparation
    from earwitness.models import training

    seen, learn = [], training.learn_debias
    monkeypatch.setattr(preparation, "_with_dictionary", lambda _, items: seen.extend(items))
    options = {"classifier": "sparse", "dictionary": sided, **QUICK}
    preparation.prepare(sided, split=None, partition=None, tests=False, **options)
    assert len(seen) == 32
    monkeypatch.setattr(
        training, "learn_debias", lambda *given: seen.extend(given[2]) or learn(*given)
    )
    ew.train(sided, debias="level", **QUICK)
    assert len(seen) == 64
    assert {item.split for item in seen} == {"train", "valid"}


def test_a_test_side_alone_is_not_learned_from(music):
    corpus = published(music, split=lambda _: "test")
    for job in (ew.train, ew.evaluate):
        with pytest.raises(EarwitnessError, match="nothing to learn from"):
            job(corpus, **QUICK)
    assert ew.inspect(corpus, **QUICK).split.score is None


@pytest.mark.filterwarnings("ignore:Skipped 12")
def test_own_folds_are_scored_and_all_are_learned_from(music):
    def fold(item):
        return "1" if item.label == "rock" else str(1 + band(item) % 3)

    corpus = published(music, fold=fold)
    result = ew.evaluate(corpus, **QUICK)
    expected = {item.path: int(item.fold) - 1 for item in corpus.items if item.label != "rock"}
    assert {row.path: row.fold for row in result.predictions} == expected
    assert (result.partition, result.groups, len(result.skipped)) == ("folds", 18, 12)
    assert len(ew.train(corpus, **QUICK).trained_on.audio) == 48
    assert ew.analyse(corpus, "mfcc").tested_on == 12
    with pytest.raises(EarwitnessError, match="lie in one fold each"):
        ew.evaluate(published(music, fold=lambda item: item.label), **QUICK)


@pytest.mark.parametrize("field", ["fold", "split"])
def test_what_crossing_speakers_are_worth_is_measured(tmp_path, field):
    rng = np.random.default_rng(0)
    paths = [tmp_path / f"{speaker}-{take}.wav" for speaker in range(40) for take in range(4)]
    voices = np.sin(2 * np.pi * rng.uniform(200, 8000, (40, 4, 1)) * np.arange(11025) / 22050)
    for at, path in enumerate(paths):
        sound = 0.1 * voices[at // 4].sum(axis=0) + 0.02 * rng.standard_normal(11025)
        path.write_bytes(encode(ew.Audio(sound, 22050)))
    speakers = np.arange(160) // 4
    names = ["1", "2", "3", "4"] if field == "fold" else ["train"] * 3 + ["test"]
    corpus = ew.Corpus(paths, speakers % 2, speakers)
    corpus = published(corpus, **{field: lambda item: names[take(item)]})
    result = ew.evaluate(corpus, **QUICK)
    leakage = result.split_leakage
    assert (result.groups, leakage.recordings) == (40, len(result.predictions))
    assert result.interval[0] > 0.5 > leakage.grouped.interval[0]  # the labels say nothing
    assert leakage.gain.interval[0] > 0
    assert "so the leakage adds" in result.to_html()
    assert len(ew.inspect(corpus, **QUICK).split.leaked) == leakage.recordings


def take(item):
    return int(Path(item.path).stem[-1])


@pytest.mark.parametrize(
    ("lists", "sizes"),
    [
        ({"testing_list": "56", "validation_list": "4"}, (32, 16)),
        ({"test": "6"}, (40, 8)),
        ({"train": "123", "val": "4"}, (24, 8)),
    ],
)
def test_lists_may_name_only_some_sides_and_come_before_the_own_split(
    sided, tmp_path, lists, sizes
):
    for name, bands in lists.items():
        lines = (f"{item.name}\n" for item in sided.items if str(band(item)) in bands)
        (tmp_path / f"{name}.txt").write_text("".join(lines))
    split = given_split(survey(sided), tmp_path, None)
    assert (len(split.train), len(split.test)) == sizes
