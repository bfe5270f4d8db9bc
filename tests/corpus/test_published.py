"""Data sets in the shapes that they are published in, with invented rows."""

import json

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode


def build(folder, audio, tables=None, seconds=4):
    sound = encode(ew.Audio(np.zeros(8000 * seconds), 8000))
    for name in audio.split() if isinstance(audio, str) else audio:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(sound)
    for name, content in (tables or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def tsv(*rows):
    return "".join(row.replace("|", "\t") + "\n" for row in rows)


def note(name, family):
    return {name: {"note_str": name, "instrument": 7, "instrument_family_str": family, "pitch": 60}}


VOICE = "client_id|path|sentence|up_votes|age|gender|segment"
CLIPS = ['c1|cv_1.mp3|"So, he said|2||male|', "c1|cv_2.mp3|No.|2||male|"]
CLIPS += ['c2|cv_3.mp3|Yes," I said.|3||female|', "c3|cv_4.mp3|Well|2||female|"]
SCENES = [f"audio/{name}.wav" for name in ("bus-oslo-1-0-a", "bus-oslo-1-1-b", "park-rome-2-0-a")]
EVENTS = "filename|onset|offset|event_label"

LAYOUTS = {
    "fsd50k": (
        "F.dev_audio/63.wav F.dev_audio/64.wav F.dev_audio/65.wav F.eval_audio/99.wav",
        {
            "F.ground_truth/dev.csv": 'fname,labels,mids,split\n63,"Bark,Dog","/m/1,/m/2",train\n'
            '64,"Growl,Dog","/m/3,/m/2",train\n65,"Rain,Water","/m/4,/m/5",val\n',
            "F.ground_truth/eval.csv": 'fname,labels,mids\n99,"Bark,Dog","/m/1,/m/2"\n',
            "F.ground_truth/vocabulary.csv": "0,Bark,/m/1\n1,Dog,/m/2\n",
            "F.metadata/collection/collection_dev.csv": "fname,labels,mids\n63,Bark,/m/1\n"
            "64,Growl,/m/3\n65,Rain,/m/4\n",
            "F.metadata/collection/collection_eval.csv": "fname,labels,mids\n99,Bark,/m/1\n",
            "F.metadata/dev_clips_info.json": {
                key: {"title": "x", "tags": ["field", "loud"], "uploader": who}
                for key, who in [("63", "ann"), ("64", "ann"), ("65", "bo")]
            },
            "F.metadata/eval_clips_info.json": {"99": {"title": "", "tags": [], "uploader": "cy"}},
        },
    ),
    "magnatagatune": (
        "0/a-01-0-29.mp3 0/a-01-30-59.mp3 f/b-02-0-29.mp3",
        {
            "annotations_final.csv": tsv(
                '"clip_id"|"no voice"|"singer"|"harp"|"mp3_path"',
                '"2"|"1"|"0"|"1"|"0/a-01-0-29.mp3"',
                '"6"|"0"|"0"|"0"|"0/a-01-30-59.mp3"',
                '"9"|"0"|"1"|"0"|"f/b-02-0-29.mp3"',
            ),
            "clip_info_final.csv": tsv(
                "clip_id|title|artist|segmentStart|segmentEnd|mp3_path",
                "2|One|Ann|0|29|0/a-01-0-29.mp3",
                "6|One|Ann|30|59|0/a-01-30-59.mp3",
                "9|Two|Bo|0|29|f/b-02-0-29.mp3",
            ),
        },
    ),
    "nsynth": (
        "nsynth-train/audio/bass_1-060.wav nsynth-train/audio/reed_2-060.wav "
        "nsynth-test/audio/bass_3-060.wav",
        {
            "nsynth-train/examples.json": note("bass_1-060", "bass") | note("reed_2-060", "reed"),
            "nsynth-test/examples.json": note("bass_3-060", "bass"),
        },
    ),
    "ravdess": (
        [f"Actor_0{who}/03-01-0{mood}-01-01-01-0{who}.wav" for who in (1, 2) for mood in (3, 5)],
        {},
    ),
    "common-voice": (
        [f"cv-corpus/en/clips/cv_{number}.mp3" for number in range(1, 6)],
        {
            "cv-corpus/en/train.tsv": tsv(VOICE, *CLIPS[:2]),
            "cv-corpus/en/dev.tsv": tsv(VOICE, CLIPS[2]),
            "cv-corpus/en/test.tsv": tsv(VOICE, CLIPS[3]),
            "cv-corpus/en/validated.tsv": tsv(VOICE, *CLIPS),
            "cv-corpus/en/invalidated.tsv": tsv(VOICE, "c4|cv_5.mp3|Hm|0||male|"),
            "cv-corpus/en/clip_durations.tsv": tsv("clip|duration[ms]", "cv_1.mp3|4000"),
        },
    ),
    "dcase-scenes": (
        SCENES,
        {
            "meta.csv": tsv(
                "filename|scene_label|identifier|source_label",
                f"{SCENES[0]}|bus|oslo-1|a",
                f"{SCENES[1]}|bus|oslo-1|b",
                f"{SCENES[2]}|park|rome-2|a",
            ),
            "evaluation_setup/fold1_train.csv": tsv(
                "filename|scene_label", f"{SCENES[0]}|bus", f"{SCENES[1]}|bus"
            ),
            "evaluation_setup/fold1_test.csv": tsv("filename", SCENES[2]),
            "evaluation_setup/fold1_evaluate.csv": tsv("filename|scene_label", f"{SCENES[2]}|park"),
        },
    ),
    "dcase-events": (
        "audio/train/synthetic/1.wav audio/validation/1.wav",
        {
            "metadata/train/synthetic.tsv": tsv(EVENTS, "1.wav|0.5|1.5|Dog", "1.wav|1.0|3.0|Cat"),
            "metadata/validation/validation.tsv": tsv(EVENTS, "1.wav|0.0|2.0|Dog"),
        },
    ),
}


def facts(corpus, *fields):
    """By the file's name, the given fields of each recording."""
    items = sorted(zip(corpus.items, corpus.groups, strict=True), key=lambda pair: pair[0].name)
    return [
        tuple(group if field == "group" else getattr(item, field) for field in fields)
        for item, group in items
    ]


@pytest.fixture
def published(tmp_path):
    return lambda name, **options: ew.Corpus.open(build(tmp_path, *LAYOUTS[name]), **options)


def test_a_table_for_each_side_with_tags_and_uploaders(published):
    corpus = published("fsd50k")
    assert facts(corpus, "tags", "split", "group") == [
        (("Bark", "Dog"), "train", "ann"),
        (("Growl", "Dog"), "train", "ann"),
        (("Rain", "Water"), "valid", "bo"),
        (("Bark", "Dog"), "test", "cy"),
    ]
    assert (corpus.task, corpus.labels, corpus.skipped) == ("multilabel", (None,) * 4, ())
    assert "collection_dev.csv" in corpus.layout[1]
    other = published("fsd50k", table="F.metadata/collection/collection_dev.csv")
    assert other.labels == ("Bark", "Growl", "Rain", "Bark")


def test_columns_of_0_and_1_with_artists_in_another_table(published):
    corpus = published("magnatagatune")
    assert facts(corpus, "tags", "start", "group") == [
        (("no voice", "harp"), None, "Ann"),
        ((), None, "Ann"),
        (("singer",), None, "Bo"),
    ]
    assert published("magnatagatune", group_column="title").groups == ("One", "One", "Two")


def test_records_by_id_offer_their_columns(published):
    assert "--label-column" in published("nsynth").layout[0]
    assert "instrument_family_str, pitch" in published("nsynth").layout[1]
    corpus = published("nsynth", label_column="instrument_family_str")
    assert facts(corpus, "label", "split") == [
        ("bass", "test"),
        ("bass", "train"),
        ("reed", "train"),
    ]


def test_numbered_people_are_groups_and_a_pattern_gives_labels(published):
    corpus = published("ravdess")
    assert corpus.labels == (None,) * 4 and "--label-pattern" in corpus.layout[0]
    corpus = published("ravdess", label_pattern=r"^\d+-\d+-(\d+)")
    assert facts(corpus, "label", "group") == [
        (mood, who) for who in ("Actor_01", "Actor_02") for mood in ("03", "05")
    ]
    assert corpus.group_name == "actor"


def test_sides_win_over_their_union_and_quotation_marks_need_not_pair(published):
    corpus = published("common-voice", label_column="gender")
    assert facts(corpus, "label", "split", "group") == [
        ("male", "train", "c1"),
        ("male", "train", "c1"),
        ("female", "valid", "c2"),
        ("female", "test", "c3"),
    ]
    assert "1 audio file in no row" in corpus.layout[1]


def test_lists_in_another_folder_give_the_split(published):
    corpus = published("dcase-scenes")
    assert facts(corpus, "label", "split") == [("bus", "train"), ("bus", "train"), ("park", "test")]
    assert corpus.items[0].columns == {"identifier": "oslo-1", "source_label": "a"}


def test_events_find_their_file_by_its_side(published):
    assert facts(published("dcase-events"), "name", "label", "start", "end", "split") == [
        ("audio/train/synthetic/1.wav", "Dog", 0.5, 1.5, "train"),
        ("audio/train/synthetic/1.wav", "Cat", 1.0, 3.0, "train"),
        ("audio/validation/1.wav", "Dog", 0.0, 2.0, "valid"),
    ]
