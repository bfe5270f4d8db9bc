import functools
import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest

import earwitness as ew
from earwitness.corpus.groups import codes
from earwitness.corpus.item import Item
from earwitness.corpus.sources import find_sources
from earwitness.corpus.survey import survey
from earwitness.evaluation.overlap import find_overlap
from earwitness.models.training_set import TrainingSet


def invented(name, sizes, effects, *, label="l", columns=(), seed=0):
    """Every combination of factors. Each key of `effects` names factors that colour the sound."""
    rng = np.random.default_rng(seed)
    colour = functools.cache(lambda *_: rng.normal(size=(3, 60)))
    items = []
    for numbers in itertools.product(*map(range, sizes.values())):
        row = dict(zip(sizes, numbers, strict=True))
        shared = sum(size * colour(key, *map(row.get, key)) for key, size in effects.items())
        spectrum = rng.normal(size=(3, 60)) + shared
        cells = {column: text.format(**row) for column, text in dict(columns).items()}
        path, hashed = name.format(**row) + ".wav", str(spectrum[0, 0])
        items.append(
            Item(path, path, str(row[label]), columns=cells, spectrum=spectrum, audio_hash=hashed)
        )
    return items


def found_in(items, groups=None):
    known = np.arange(len(items)) if groups is None else codes(groups)
    sources = find_sources(items, known, named=groups is not None)
    return [[(each.example, len(set(each.values))) for each in part] for part in sources]


@pytest.mark.parametrize(
    ("name", "sizes", "effects", "taken"),
    [
        ("{l}/{s:02}a{w:02}F{t}", {"l": 2, "s": 8, "w": 6, "t": 2}, {"s": 1, "w": 0.6}, ("00", 8)),
        ("{l}/x{l}.{s:05}.{t}", {"l": 3, "s": 12, "t": 5}, {"ls": 1, "t": 0.3}, ("x0.00000", 36)),
        ("{l}/{s}_{t}", {"l": 3, "s": 12, "t": 2}, {"ls": 1}, ("0/0", 36)),
        ("{l}/p{s}/{l}{s}{t}", {"l": 2, "s": 9, "t": 6}, {"s": 1}, ("p0", 9)),
        ("{l}/0{l}-0{i}-{s:02}", {"l": 4, "i": 2, "s": 12}, {"s": 0.7, "li": 1}, ("00", 12)),
    ],
    ids=["crossed sentence", "slices", "numbered in each folder", "folder", "crossed intensity"],
)
def test_the_sound_picks_the_source_out_of_the_names(name, sizes, effects, taken):
    assert found_in(invented(name, sizes, effects | {"l": 2}))[0] == [taken]


def test_fields_that_the_sound_does_not_follow_are_left():
    sizes, columns = {"l": 3, "s": 8, "t": 5}, {"code": "c{l}", "rating": "{t}"}
    for seed in range(20):
        items = invented("{l}/n{l}_{s}_{t}", sizes, {"l": 2}, columns=columns, seed=seed)
        assert found_in(items) == [[], []]


def test_a_fold_is_no_source_and_an_attribute_is_only_named():
    columns = {"fold": "{f}", "device": "d{d}"}
    sizes = {"l": 2, "f": 5, "d": 3, "t": 4}
    items = invented("{l}{f}{d}{t}", sizes, {"f": 1, "d": 1}, columns=columns)
    assert found_in(items) == [[], [("d0", 3)]]


def test_a_column_with_two_takes_a_value_is_confirmed():
    items = invented("{l}0{s:02}{t}", {"l": 5, "s": 8, "t": 2}, {"ls": 1}, columns={"x": "{l}-{s}"})
    assert found_in(items)[0] == [("0-0", 40)]


@pytest.mark.parametrize(("sessions", "expected"), [(24, 0), (6, 1)])
def test_a_column_joins_named_groups_only_where_many_remain(sessions, expected):
    sizes = {"l": 2, "v": sessions, "s": 2, "t": 2}
    items = invented("{l}{v:02}{s}{t}", sizes, {"v": 1}, columns={"session": "{v}"})
    found = found_in(items, groups=[item.name[1:4] for item in items])
    assert found[expected] == [("0", sessions)] and not found[1 - expected]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        *(("{l}{s}{t}", {c: "7{s}"}) for c in ("src_file", "fsID", "author", "Recordist Name")),
        ("{l}/{s}a{s}b_nohash_{t}", {}),
        ("{l}/Speaker_{s}/{t}", {}),
    ],
)
def test_an_evident_source_is_kept_together_in_a_tiny_corpus(name, columns):
    items = invented(name, {"l": 2, "s": 3, "t": 2}, {}, columns=columns)
    assert [count for _, count in found_in(items)[0]] == [3]


def test_numbers_that_only_count_the_files_are_left():
    assert found_in(invented("{l}/recording{t}", {"l": 3, "t": 8}, {})) == [[], []]


def test_a_source_column_that_is_the_label_is_left():
    items = invented("{l}{t}", {"l": 6, "t": 4}, {"l": 1}, columns={"source": "s{l}"})
    assert found_in(items) == [[], []]


def noise(seed, seconds=0.3):
    return 0.1 * np.random.default_rng(seed).normal(size=round(22050 * seconds))


def with_items(paths, changes):
    corpus = ew.Corpus(paths[:1])
    corpus.items = tuple(
        Item(str(path), path.name, **each) for path, each in zip(paths, changes, strict=True)
    )
    return corpus


def test_further_group_columns_link(write):
    paths = [write(f"{n}.wav", noise(n)) for n in range(4)]
    links = [("site:a",), ("site:a", "day:1"), ("day:1",), ("day:a",)]
    found = survey(with_items(paths, [{"more_groups": each} for each in links]))
    assert found.named_groups.tolist() == [0, 0, 0, 1] and found.grouping == "artist"


def test_overlapping_segments_are_one_named_group_and_no_duplicates(write, tune):
    paths = [write(f"{n}.wav", tune(n, 6)) for n in range(2) for _ in range(2)]
    found = survey(with_items(paths, [{"start": n % 2, "end": 5 + n % 2} for n in range(4)]))
    assert found.groups.tolist() == [0, 0, 1, 1] and found.duplicates == ()
    assert (found.grouping, found.group_name) == ("artist", "file")


def test_a_model_knows_a_found_speaker_in_its_own_corpus_alone(tmp_path, write):
    for seed, row in enumerate(itertools.product("ab", "xy", range(6), range(2))):
        write("{}/{}/speaker{}-{}.wav".format(*row), noise(seed))
    own, other = survey(tmp_path / "a"), survey(tmp_path / "b")
    assert own.group_name == "speaker" and own.layout[-1].kind == "sources.evident"

    class Model:
        trained_on = TrainingSet.of([item for item in own.items if "0-0" in item.name])

    assert [own.items[at].artist for at in find_overlap(Model, own).known_groups] == [
        "speaker0"
    ] * 2
    elsewhere = find_overlap(Model, other)
    assert len(elsewhere.fair) == 24
    assert [note.kind for note in elsewhere.notes] == ["evaluation.unnamed"]


def test_groups_are_artists_only_where_the_tags_say_so(tmp_path, write):
    write("plain/a.flac", noise(0))
    write("tagged/a.flac", noise(0), tags={"artist": "Queen"})
    assert [survey(tmp_path / name).group_name for name in ("plain", "tagged")] == [
        "group",
        "artist",
    ]


@pytest.mark.parametrize("dealt", [False, True])
def test_emodb_in_folders_keeps_its_speakers_apart(data, tmp_path, dealt):
    for path in (data / "emodb").iterdir():
        folder = tmp_path / (str(int(path.name[:2]) % 3) if dealt else path.name[5])
        folder.mkdir(exist_ok=True)
        shutil.copy(path, folder)
    found = survey(tmp_path)
    assert found.groups.tolist() == codes(item.name[2:4] for item in found.items).tolist()
    assert found.grouping == "artist" and found.layout[-1].kind == "sources.confirmed"


def test_slices_of_gtzan_clips_stay_whole(data, tmp_path, write):
    for genre, number in itertools.product(("blues", "pop", "rock"), range(0, 60, 10)):
        [path] = (data / "gtzan" / genre).glob(f"*.{number:05}.*")
        clip = ew.load(path, sample_rate=11025).samples
        for at, piece in enumerate(np.array_split(clip / 2, 10)):
            write(f"{genre}/{path.stem}.{at}.wav", piece, 11025)
    assert survey(tmp_path).groups.tolist() == np.repeat(range(18), 10).tolist()


@pytest.mark.parametrize("per_source", [0, 1])
def test_tags_are_no_sources_and_hide_none(per_source):
    sizes, effects = {"l": 6, "s": 8, "t": 3}, {"l": 2, "ls": per_source}
    items = invented("k{l}_{s}_{t}", sizes, effects, columns={"ids": "/m/{l}"})
    items = [
        replace(i, label=None, tags=(i.label, "odd" if i.label in "135" else "even")) for i in items
    ]
    assert found_in(items) == [[("k0_0", 48)] * per_source, []]
