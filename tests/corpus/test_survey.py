import numpy as np
import pytest

import earwitness as ew
from earwitness.corpus import reading
from earwitness.corpus.duplicates import matching as duplicates
from earwitness.corpus.split import read_split
from earwitness.corpus.survey import survey


def noise(seed, count=4000):
    return 0.1 * np.random.default_rng(seed).normal(size=count)


def test_unusable_files_are_skipped_with_their_reasons(tmp_path, write):
    write("good.flac", np.stack([noise(0), noise(1)], axis=1), 8000)
    write("silent.wav", np.zeros(4000))
    write("offset.wav", np.full(4000, 0.1))
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "text.wav").write_text("no audio here")
    (tmp_path / "link.wav").symlink_to("gone.wav")
    for _ in ("fresh", "cached"):
        found = survey(tmp_path)
        [good] = found.items
        assert (good.name, good.seconds, good.sample_rate, good.channels) == (
            "good.flac",
            0.5,
            8000,
            2,
        )
        words = ["empty", "cannot be read", "silent", "silent", "no audio"]
        assert all(word in each.reason for word, each in zip(words, found.skipped, strict=True))


def test_a_corpus_with_nothing_usable_is_refused(tmp_path, write):
    write("silent.wav", np.zeros(4000))
    with pytest.raises(ew.EarwitnessError, match=r"silent\.wav: it is silent"):
        survey(tmp_path)


def test_artists_come_from_the_table_else_from_the_tags(tmp_path, write):
    tags = ["Queen", "queen feat. X", "Queen", "Unknown", "Unknown", "Abba"]
    paths = [write(f"{n}.flac", noise(n), tags={"artist": tag}) for n, tag in enumerate(tags)]
    from_tags = survey(tmp_path)
    assert [each.group for each in from_tags.items] == [0, 0, 0, 1, 2, 3]
    assert from_tags.grouping == "mixed"
    given = survey(ew.Corpus(paths, groups=[None, None, "ABBA", 5, 5, None]))
    assert [each.group for each in given.items] == [0, 0, 1, 2, 2, 1]
    assert given.grouping == "artist"


def test_a_group_that_swallows_a_label_is_named_with_its_cause(write):
    paths = [write(f"{n}.wav", noise(n)) for n in range(8)]
    found = survey(ew.Corpus(paths, ["pop"] * 4 + ["ska"] * 4, [*["Madonna"] * 3, *"abcde"]))
    [warning] = found.notes
    assert "3 of the 4 recordings of pop" in warning and "Madonna" in warning


def test_a_second_survey_reads_nothing_until_a_file_changes(tmp_path, write, monkeypatch):
    for n in range(3):
        write(f"{n}.wav", noise(n % 2))
    (tmp_path / "empty.wav").touch()
    first = survey(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(reading, "tolerant_map")
        patch.delattr(duplicates, "propose")
        assert survey(tmp_path) == first and first.duplicates == ((0, 2),)
    write("2.wav", noise(1))
    assert survey(tmp_path).duplicates == ((1, 2),)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_measures_of_a_known_signal(tmp_path, write, rate):
    time = np.arange(40 * rate) / rate
    tones = 0.5 * np.sin(2 * np.pi * 2000 * time) + 0.05 * np.sin(2 * np.pi * 10 * time)
    write("tones.wav", np.pad(tones, (2 * rate, 8 * rate)), rate)
    measures = survey(tmp_path).items[0].measures
    assert measures["level_db"] == pytest.approx(10 * np.log10(0.8 * 0.12625), abs=0.05)
    assert measures["leading_seconds"] == pytest.approx(2, abs=0.03)
    assert measures["trailing_seconds"] == pytest.approx(8, abs=0.03)
    assert measures["clipped"] == 0


@pytest.fixture
def split(tmp_path, write):
    names = ["pop/pop.001.mp3", "pop/x.wav", "ska/x.wav", "ska/café.flac", "ska/y.wav"]
    for seed, name in enumerate(names):
        write(f"music/{name}", noise(seed))
    write("music/ska/silent.wav", np.zeros(4000))
    found = survey(tmp_path / "music")

    def read(encoding="utf-8", **lists):
        for side, text in lists.items():
            (tmp_path / f"{side}.txt").write_bytes(text.encode(encoding))
        sides = read_split(tmp_path, found)
        return [[found.items[at].name for at in side] for side in (sides.train, sides.test)]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lists_name_recordings_loosely_and_valid_joins_train(split, encoding):
    assert split(
        encoding,
        train="path\r\npop.001\r\n\r\n# a remark\r\n ska\\x.au \r\nsilent.wav",
        valid='"./pop/x.wav"\tpop\n',
        test="café.wav\n/elsewhere/genres/ska/y.wav\n",
    ) == [["pop/pop.001.mp3", "pop/x.wav", "ska/x.wav"], ["ska/café.flac", "ska/y.wav"]]


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"train": "y"}, "has no test.txt"),
        ({"train": "y\npop.002.wav", "test": "café"}, "1 recording missing.*pop.002.wav"),
        ({"train": "pop/y.wav", "test": "café"}, "missing.*pop/y.wav"),
        ({"train": "y", "valid": "café", "test": "ska/café.flac"}, "overlap.*ska/café.flac"),
        ({"train": "x.wav", "test": "y"}, "fits several"),
        ({"train": "y", "test": "silent\n"}, "test.txt names no recording that can be used"),
    ],
)
def test_a_split_that_cannot_work_gets_cause_and_remedy(split, lists, message):
    with pytest.raises(ew.EarwitnessError, match=message):
        split(**lists)


def test_an_untagged_track_joins_the_artist_that_it_sounds_like(write):
    def track(artist, number):
        colour = np.random.default_rng(artist).normal(size=24)
        return write(
            f"{artist}-{number}.wav", 0.2 * np.convolve(noise([artist, number], 20000), colour)
        )

    artists = np.repeat(np.arange(12), 3)
    paths = [track(artist, number) for number, artist in enumerate(artists)]
    found = survey(ew.Corpus(paths, artists % 2, [None, *artists[1:]]))
    assert [each.group for each in found.items] == artists.tolist()
    assert found.named_groups[0] != found.named_groups[1]
