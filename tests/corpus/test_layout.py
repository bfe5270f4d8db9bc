"""How folders, tables and lists become recordings with targets, times, sides and groups."""

import json
import re
import sys

import numpy as np
import pytest

from earwitness import Audio, Corpus, EarwitnessError
from earwitness.audio.encode import encode
from earwitness.corpus.corpus import input_files
from earwitness.corpus.survey import survey

SOUND = encode(Audio(np.zeros(8000 * 4), 8000))
FOUR = "a.wav b.wav c.wav d.wav"


@pytest.fixture
def opened(tmp_path):
    def opened(audio, tables=(), inside="", **options):
        tables = {"t.csv": tables} if isinstance(tables, str) else dict(tables)
        for name, content in (dict.fromkeys(audio.split(), SOUND) | tables).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if content is SOUND else content.encode())
        return Corpus.open(tmp_path / inside, **options)

    return opened


def of(corpus, *fields):
    rows = [tuple(getattr(item, field) for field in fields) for item in corpus.items]
    return rows if len(fields) > 1 else [row[0] for row in rows]


def reasons(corpus):
    return [each.reason for each in corpus.skipped]


@pytest.mark.parametrize(
    ("audio", "expected"),
    [
        ("set/audio/x/1.wav set/audio/y/1.wav", [("x", None, None), ("y", None, None)]),
        ("fold1/x/1.wav Fold_02/y/1.wav", [("y", None, "2"), ("x", None, "1")]),
        ("x/test/1.wav y/train/1.wav", [("x", "test", None), ("y", "train", None)]),
        ("test/1.wav train/1.wav", [(None, "test", None), (None, "train", None)]),
        ("A-Testing/x/1.wav A-Training/y/1.wav", [("x", "test", None), ("y", "train", None)]),
        ("dev/x/1.wav eval/y/1.wav", [("x", "train", None), ("y", "test", None)]),
        ("train/x/1.wav train/y/1.wav", [("x", None, None), ("y", None, None)]),
        ("car/1.wav train/1.wav", [("car", None, None), ("train", None, None)]),
        ("0/0_a.wav 1/1_a.wav", [("0", None, None), ("1", None, None)]),
        ("-5/1.wav 5/1.wav", [("-5", None, None), ("5", None, None)]),
        ("0.5/1.wav 1.5/1.wav", [("0.5", None, None), ("1.5", None, None)]),
        ("fan/id_00/x/1.wav fan/id_02/y/1.wav", [("x", None, None), ("y", None, None)]),
        ("part1/1.wav part2/1.wav", [(None, None, None)] * 2),
        ("audio/1.wav audio/2.wav", [(None, None, None)] * 2),
        ("AudioMP3/1.mp3 AudioWAV/1.wav", [(None, None, None)] * 2),
        ("training-a/1.wav training-b/1.wav", [(None, None, None)] * 2),
        ("train_in/1.wav train_out/1.wav", [("train_in", None, None), ("train_out", None, None)]),
    ],
)
def test_sides_folds_and_shards_are_no_labels(opened, audio, expected):
    assert of(opened(audio), "label", "split", "fold") == expected


def test_folders_that_a_split_keeps_apart_are_groups(opened):
    corpus = opened("test/p/x/1.wav test/q/y/1.wav train/r/x/1.wav train/s/y/1.wav")
    assert (corpus.groups, corpus.labels) == (tuple("pqrs"), tuple("xyxy"))


def test_so_are_folders_that_lists_keep_apart(opened):
    corpus = opened("p/1.wav q/2.wav r/3.wav s/4.wav", {"test.txt": "p/1.wav\nq/2.wav"})
    assert (corpus.groups, corpus.labels) == (tuple("pqrs"), (None,) * 4)


def test_a_test_folder_of_unknowns_leaves_the_labels(opened):
    assert opened("test/unknown/1.wav train/x/1.wav train/y/1.wav").labels == ("unknown", "x", "y")


@pytest.mark.parametrize(
    "text",
    [
        "sound,label\nset_0a1b2c3d4e5f.wav,x\nb7.wav,y\nc8.wav,x",
        ",label\nset_0a1b2c3d4e5f,x\nb7,y\nc8,x",
        "uuid,label\n0a1b2c3d4e5f,x\nb7,y\nc8,x",
        "set_0a1b2c3d4e5f,x\nb7,y\nc8,x",
        "set_0a1b2c3d4e5f x\nb7 y\nc8  x",
    ],
)
def test_the_files_show_which_column_names_them(opened, text):
    corpus = opened("b7.wav c8.wav set_0a1b2c3d4e5f.wav", text)
    assert of(corpus, "name", "label")[1:] == [("b7.wav", "y"), ("c8.wav", "x")]
    assert len(corpus) == 3


def test_flags_among_other_columns_are_no_tags_and_a_lone_one_is_the_label(opened):
    text = "path,kind,pitch,take,clean,checked\na.wav,x,60,p,0,1\nb.wav,y,61,q,1,0"
    with pytest.raises(EarwitnessError, match=r"take, clean, checked.*\n.*--label-column"):
        survey(opened("a.wav b.wav", text), least_labels=2)
    assert opened("", "item_id,origin,hasbird\na,web,0\nb,web,1").labels == ("0", "1")


def test_events_without_a_header_and_a_test_list_without_answers(opened):
    rows = {name: f"{name}.wav\tstreet\t0.5\t1\t{label}\tmix" for name, label in ("ax", "by")}
    tables = {"meta.txt": "\n".join(rows.values())}
    for fold, name in enumerate(rows, start=1):
        tables[f"setup/fold{fold}_evaluate.txt"] = rows[name]
        tables[f"setup/fold{fold}_test.txt"] = f"{name}.wav\tstreet"
    found = of(opened("a.wav b.wav", tables), "label", "start", "fold")
    assert found == [("x", 0.5, "1"), ("y", 0.5, "2")]


def test_each_side_may_hold_its_own_table(opened):
    tables = {
        "train/metadata.csv": "file_name,label\n1.wav,x",
        "test/metadata.csv": "file_name,label\n1.wav,y",
    }
    corpus = opened("train/1.wav test/1.wav", tables)
    assert of(corpus, "name", "label", "split") == [
        ("test/1.wav", "y", "test"),
        ("train/1.wav", "x", "train"),
    ]
    assert set(corpus.tables) <= set(input_files(corpus)) and len(corpus.tables) == 2


def test_a_side_without_labels_is_left_out(opened):
    tables = {
        "train.csv": "fname,label\na.wav,x\nb.wav,y",
        "test.csv": "fname\nc.wav",
        "sample_submission.csv": "fname,label\nc.wav,x",
    }
    corpus = opened("train_audio/a.wav train_audio/b.wav test_audio/c.wav", tables)
    assert of(corpus, "label", "split") == [("x", None), ("y", None)]


def test_lists_for_each_fold_become_folds(opened):
    tables = {"meta.txt": "a.wav\tx\nb.wav\ty\n"}
    for fold, (test, train) in enumerate(["ab", "ba"], start=1):
        tables |= {f"s/fold{fold}_train.txt": f"{train}.wav", f"s/fold{fold}_test.txt": test}
    assert of(opened("a.wav b.wav", tables), "label", "split", "fold") == [
        ("x", None, "1"),
        ("y", None, "2"),
    ]


def test_lists_report_a_file_on_both_sides_and_a_line_of_none(opened):
    lists = {"train.txt": "x/a.wav\nx/b.wav\nx/gone.wav", "test.txt": "x/b.wav\ny/c.wav"}
    corpus = opened("x/a.wav x/b.wav y/c.wav y/d.wav", lists)
    assert of(corpus, "name", "split") == [
        ("x/a.wav", "train"),
        ("y/c.wav", "test"),
        ("y/d.wav", None),
    ]
    assert "test in row 1 of test.txt, train in row 2 of train.txt" in reasons(corpus)[0]
    assert "row 3 of train.txt: the file does not exist" in corpus.warnings[0]


def test_a_lone_test_list_leaves_the_rest_to_training(opened):
    assert of(opened("x/a.wav y/b.wav", {"test.txt": "b"}), "split") == ["train", "test"]


def test_a_choice_between_tables_is_the_users(opened):
    audio = "x/a.wav x/b.wav y/c.wav"
    tables = {"genre.csv": "path,label\nx/a.wav,p"}
    with pytest.raises(EarwitnessError, match=r"--table genre\.csv, or --table none"):
        opened(audio, tables)
    tables["mood.csv"] = "file,class\nx/a.wav,q"
    with pytest.raises(EarwitnessError, match=r"genre\.csv, mood\.csv.\n.*--table genre\.csv"):
        opened(audio, tables)
    assert opened(audio, table="mood.csv").labels == ("q",)
    assert opened(audio, table="none").labels == ("x", "x", "y")
    with pytest.raises(EarwitnessError, match=r"no table other\.csv"):
        opened(audio, table="other.csv")


def test_our_outputs_and_other_tables_leave_a_folder_as_it_is(opened):
    tables = {
        "out/inspect.json": "{}",
        "out/corpus.csv": "path,label\nx/a.wav,p\ny/b.wav,q",
        "out/test.txt": "x/a.wav",
        "answers.csv": "path,predicted,score x,score y\nx/a.wav,y,0,1\ny/b.wav,x,1,0",
        "saved.json": json.dumps({"recordings": [{"path": "x/a.wav", "label": "p"}], "cues": [{}]}),
        "README.txt": "A file\nof prose, with a path",
        "loudness.csv": "path,lufs\nx/a.wav,-9.5\ny/b.wav,-12",
        "classes.csv": "index,title\n0,x",
    }
    assert of(opened("x/a.wav y/b.wav", tables), "label", "split") == [("x", None), ("y", None)]


def test_a_table_without_labels_adds_groups_to_folders(opened):
    corpus = opened("x/a.wav y/b.wav", "file,speaker,room\na,Ann,1\nb,Bo,2")
    assert (corpus.labels, corpus.groups) == (("x", "y"), ("Ann", "Bo"))
    assert (corpus.group_name, corpus.items[1].columns) == ("speaker", {"room": "2"})
    assert opened("", label_column="room").labels == ("1", "2")
    with pytest.raises(EarwitnessError, match="no column named site; it has file, speaker, room"):
        opened("", label_column="site")


def test_a_broken_table_is_never_passed_over_in_silence(opened):
    with pytest.raises(EarwitnessError, match="cannot be read as JSON"):
        opened("a.wav", {"t.json": '[{"path": '})
    assert "t.json cannot be read" in opened("x/a.wav x/b.wav y/a.wav").warnings[0]


RECORDS = [{"path": "007.wav", "label": 1}, {"path": "8.wav", "label": "y"}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps(RECORDS, indent=1)),
        ("t.jsonl", json.dumps(RECORDS)),
        ("t.json", json.dumps({"data": RECORDS, "version": 2})),
        ("t.json", json.dumps({"7": {"label": 1.0}, "8": {"label": "y"}})),
        ("t.json", json.dumps({"007.wav": 1, "8.wav": "y"})),
        ("t.json", json.dumps({"path": {0: "007.wav", 1: "8.wav"}, "label": {0: 1, 1: "y"}})),
        ("t.json", json.dumps({"path": ["007.wav", "8.wav"], "label": [1, "y"]})),
        ("t.json", "\n".join(map(json.dumps, RECORDS))),
        (
            "t.jsonl",
            '{"audio": {"path": "7"}, "label": 1}\n\n{"audio": {"path": "08"}, "label": "y"}',
        ),
        ("t.csv", "owner_id,clip_id,label\n7,7,1\n7,8,y"),
        ("t.csv", ",clip,clip\nitem_id,label,title\n7,1,p\n8,y,q"),
        ("t.csv", ",clip,clip\n,label,title\nitem_id,,\n7,1,p\n8,y,q"),
        ("t.csv", ",clip,clip\n\n,label,title\n \nitem_id,,\n7,1,p\n8,y,q"),
        ("t.csv", "007.wav,1\n8.wav,y"),
    ],
)
@pytest.mark.parametrize("from_top", [False, True])
def test_every_form_of_table_gives_the_same_corpus(opened, name, text, from_top):
    corpus = opened("audio/007.wav audio/8.wav", {name: text}, "" if from_top else name)
    assert of(corpus, "name", "label") == [("audio/007.wav", "1"), ("audio/8.wav", "y")]
    assert corpus.skipped == ()


def test_parquet_is_read_or_its_extra_is_named(opened, tmp_path, monkeypatch):
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    rows = {"file": ["a.wav", "b.wav", "gone.wav"], "labels": [["x", "y, z"], [], ["x"]]}
    parquet.write_table(pyarrow.table(rows), tmp_path / "t.parquet")
    corpus = opened("a.wav b.wav")
    assert of(corpus, "tags") == [("x", "y, z"), ()]
    assert reasons(corpus) == ["row 3: the file does not exist"]
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(EarwitnessError, match=r"earwitness\[parquet\]"):
        opened("")


@pytest.mark.parametrize(
    "text",
    [
        "path,start,end\na.wav,0.5,1\na.wav,1,2.5",
        "path,onset,offset\na.wav,0.5,1\na.wav,1,2.5",
        "path,offset,duration\na.wav,0.5,0.5\na.wav,1,1.5",
        "path,start_ms,End (ms)\na.wav,500,1000\na.wav,1000,2500",
        "path,Start Time,Stop Time\na.wav,0:00:00.5,0:01\na.wav,0:01,00:02.5",
        "path,start,end\na.wav,500 ms,1s\na.wav,1 sec,2.5 s",
        "path;start;end\na.wav;0:00:00,500;0:01\na.wav;0:01;0:00:02,500",
        "path;start;end\na.wav;0,5;1\na.wav;1;2,5",
        "Begin File\tBegin Time (s)\tEnd Time (s)\tFile Offset (s)\n"
        "a.wav\t8.5\t9\t0.5\na.wav\t9\t10.5\t1",
    ],
)
def test_segments_under_their_usual_names(opened, text):
    corpus = opened("a.wav", text)
    assert (of(corpus, "start", "end"), corpus.warnings) == ([(0.5, 1), (1, 2.5)], ())


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".txt", "0.5\t1.0\t{}\n\\\t100\t900\n"),
        ("_labels.txt", "0,5\t1,0\t{}\n"),
        (
            ".Table.1.selections.txt",
            "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t.5\t1\t{}",
        ),
        (".csv", "id,start,end,label\n1,0.5,1,{}"),
    ],
)
def test_a_table_beside_each_recording(opened, suffix, text):
    tables = {f"take_1{suffix}": text.format("x"), f"site/take_2{suffix}": text.format("y")}
    expected = [("site/take_2.wav", 0.5, 1, "y"), ("take_1.wav", 0.5, 1, "x")]
    fields = "name", "start", "end", "label"
    assert of(opened("take_1.wav site/take_2.wav take.wav", tables), *fields) == expected
    assert of(opened("", inside=f"take_1{suffix}"), *fields) == expected[1:]


def test_times_that_are_no_segments_cut_nothing(opened):
    for text in (
        "path,start\na.wav,2",
        "path,start,end\na.wav,May,June",
        "path,start,end\na.wav,30,34",
    ):
        assert of(opened("a.wav", text), "start", "end") == [(None, None)]
    with pytest.raises(EarwitnessError, match=r"row 2: .*--start-column none"):
        opened("a.wav", "path,start,end\na.wav,6:00,7:00")
    assert of(opened("", start_column="none"), "start", "end") == [(None, None)]
    named = opened("", "path,p,q\na.wav,1,2", start_column="p", end_column="q")
    assert of(named, "start", "end") == [(1, 2)]


def test_bad_times_and_sides_are_reported_by_row(opened):
    rows = ["0,1,Training", "2,1,train", "9,10,train", "3,5,test", "x,2,train", "1,2,holdout"]
    rows += ["1,3,train", "1,3,test", "-1,2,train"]
    corpus = opened("a.wav", "path,start,end,split\n" + "".join(f"a.wav,{row}\n" for row in rows))
    assert of(corpus, "start", "split") == [(0, "train"), (3, "test")]
    assert [
        (each.kind.removeprefix("corpus."), each.facts.get("place")) for each in reasons(corpus)
    ] == [
        ("starts_late", "row 4"),
        ("ends_early", "row 3"),
        ("bad_time", "row 6"),
        ("unknown_split", "row 7"),
        ("bad_time", "row 10"),
        ("both_sides", None),
    ]
    assert "train in row 8, test in row 9" in reasons(corpus)[-1]
    assert "a.wav (train in row 2, test in row 5)" in corpus.warnings[0]
    assert corpus.warnings[1].endswith("stop there: row 5.")


@pytest.mark.parametrize(
    ("column", "cells", "options", "expected"),
    [
        ("subset", ("train", "TEST"), {}, [("train", None), ("test", None)]),
        ("subset", ("small", "large"), {}, [(None, None)] * 2),
        ("split", ("0", "1"), {}, [(None, "0"), (None, "1")]),
        ("fold", ("train", "val"), {}, [("train", None), ("valid", None)]),
        ("fold", ("fold1", "fold2"), {}, [(None, "1"), (None, "2")]),
        ("split", ("train", "train"), {}, [(None, None)] * 2),
        ("split", ("test", "test"), {}, [("test", None)] * 2),
        ("split", ("A", "B"), {"split_column": "none"}, [(None, None)] * 2),
        ("use", ("train", "test"), {"split_column": "Use"}, [("train", None), ("test", None)]),
        ("day", ("Mon", "Tue"), {"fold_column": "day"}, [(None, "Mon"), (None, "Tue")]),
    ],
)
def test_sides_and_folds_from_columns(opened, column, cells, options, expected):
    corpus = opened("a.wav b.wav", "path,{}\na.wav,{}\nb.wav,{}".format(column, *cells), **options)
    assert of(corpus, "split", "fold") == expected


@pytest.mark.parametrize("role", ["split", "fold"])
def test_none_turns_off_a_split_from_folders_and_lists_too(opened, role):
    names = ("train", "test") if role == "split" else ("fold1", "fold2")
    audio = "{}/x/a.wav {}/y/b.wav".format(*names)
    assert of(opened(audio, {"val.txt": "a"}, **{f"{role}_column": "none"}), role) == [None, None]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na.wav,x;y\nb.wav,y|z\nc.wav,\nd.wav,x",
        'path,labels\na.wav,"x,y"\nb.wav,"y, z"\nc.wav,\nd.wav,x',
        "path,label\na.wav,\"['x', 'y']\"\nb.wav,\"['y', 'z']\"\nc.wav,[]\nd.wav,['x']",
        "path,label\na.wav,x,y\nb.wav,y,z\nc.wav\nd.wav,x",
        "path,tags,\na.wav,x,y\nb.wav,y,z\nc.wav,,\nd.wav,x,",
        "path,tag1,tag2\na.wav,x,y\nb.wav,y,z\nc.wav,,\nd.wav,x,",
        "path,label\na.wav,x\na.wav,y\nb.wav,y\nb.wav,z\nc.wav,\nd.wav,x",
        "path,x,y,z\na.wav,1,1,0\nb.wav,0,1,1\nc.wav,0,0,0\nd.wav,1,0,0",
        "path,x,y,z\na.wav,True,1.0,\nb.wav,False,1.0,1\nc.wav,False,0.0,\nd.wav,True,0.0,",
    ],
)
def test_every_way_of_listing_tags(opened, text):
    corpus = opened(FOUR, text)
    assert of(corpus, "tags") == [("x", "y"), ("y", "z"), (), ("x",)]
    assert (corpus.task, set(corpus.labels), corpus.warnings) == ("multilabel", {None}, ())


def test_a_slip_among_0_and_1_costs_its_row_and_not_its_tag(opened):
    corpus = opened(FOUR, "path,x,y\na.wav,1,n/a\nb.wav,0,1\nc.wav,1,0\nd.wav,0,0")
    assert of(corpus, "tags") == [("y",), ("x",), ()]
    assert reasons(corpus) == ["row 2: y is neither 0 nor 1"]


def test_ids_with_tags_under_comments_whose_times_cut_nothing(opened):
    rows = ['-a1, 30.000, 34.000, "/m/1,/m/2"', 'b_2, 0.000, 4.000, "/m/2,/m/3"']
    top = ["# Made on a Sunday", "# YTID, start_seconds, end_seconds, positive_labels"]
    corpus = opened("audio/-a1.wav audio/b_2.wav", "\n".join(top + rows))
    assert of(corpus, "tags", "start") == [(("/m/1", "/m/2"), None), (("/m/2", "/m/3"), None)]


def test_a_stray_list_changes_the_task_only_when_asked(opened):
    corpus = opened(FOUR, "path,label\na.wav,rock; pop\nb.wav,rock\nc.wav,pop\nd.wav,pop")
    assert (corpus.task, len(corpus), of(corpus, "tags")) == ("multiclass", 3, [None] * 3)
    assert "--task multilabel" in corpus.warnings[0]
    assert opened("", task="multilabel").items[0].tags == ("rock", "pop")


def test_decimals_are_numbers_and_whole_numbers_labels(opened):
    corpus = opened(
        FOUR + " e.wav", "path,label\na.wav,1.5\nb.wav,-2\nc.wav,NaN\nd.wav,\ne.wav,1e2"
    )
    assert (corpus.task, of(corpus, "value", "label")[:2]) == (
        "regression",
        [(1.5, None), (-2, None)],
    )
    assert reasons(corpus) == ["row 4: 'NaN' is not a number", "row 5: the value is empty"]
    assert opened("", task="multiclass").labels[0] == "1.5"
    assert opened("", "path,label\na.wav,1\nb.wav,2.0").labels == ("1", "2.0")
    assert of(opened("", task="regression"), "value") == [1, 2]
    assert of(opened("", "path;label\na.wav;1,5\nb.wav;2"), "value") == [1.5, 2]
    mixed = opened("", "path\tlabel\na.wav\t−1.5\nb.wav\t1,200\nc.wav\t2")
    assert (of(mixed, "value"), reasons(mixed)) == ([-1.5, 2], ["row 3: '1,200' is not a number"])
    assert opened("", "path,label\na.wav,'1.5\nb.wav,'2.5").labels == ("1.5", "2.5")
    assert opened("", "path,duration\na.wav,1.5\nb.wav,2.5").task == "multiclass"


def test_a_lone_column_of_decimals_is_the_target(data):
    corpus = Corpus.open(data / "gtzan-tempo.csv")
    assert (corpus.task, len(corpus), corpus.items[0].value) == ("regression", 999, 125.9)
    assert corpus.layout == ("Read gtzan-tempo.csv: numbers from bpm; groups from artist.",)


def test_several_group_columns_and_a_pattern(opened):
    text = "path,site,day,artist\np_1.wav,n,1,A\nq.wav,s,,B"
    corpus = opened("p_1.wav q.wav", text, group_column=["site", "day"], group_pattern=r"(\w)_")
    assert (corpus.groups, corpus.group_name) == (("n", "s"), "group")
    assert of(corpus, "more_groups") == [("day:1", r"(\w)_:p"), ()]
    assert "finds no group in q.wav" in corpus.warnings[0]
    assert opened("", table="none", group_pattern="^.").groups == ("p", "q")
    for pattern, message in (("(", "no regular expression"), ("z{9}", "finds no group")):
        with pytest.raises(EarwitnessError, match=message):
            opened("", group_pattern=pattern)


@pytest.mark.parametrize("cells", ["pppp", "pqrs"])
def test_a_vague_name_gives_no_groups_of_all_or_of_one(opened, cells):
    rows = map(",".join, zip(FOUR.split(), cells, strict=True))
    assert set(opened(FOUR, "path,author\n" + "\n".join(rows)).groups) == {None}


def test_python_gives_all_that_a_table_does():
    corpus = Corpus(
        ["a.wav"] * 3,
        [["x", "y"], [], np.array(["y"])],
        starts=np.array([0, 1, 2.5]),
        ends=[1, 0.5, None],
        splits=["train", "train", "test"],
        folds=[1, 1, 2.0],
        columns={"device": ["p", "q", None]},
    )
    assert of(corpus, "tags", "start", "end", "split", "fold", "columns") == [
        (("x", "y"), 0, 1, "train", "1", {"device": "p"}),
        (("y",), 2.5, None, "test", "2", {"device": ""}),
    ]
    assert reasons(corpus)[0].startswith("item 1: it ends")
    numbers = Corpus(["a.wav", "b.wav", "c.wav"], np.array([0.25, np.nan, 3], np.float32))
    assert (of(numbers, "value"), reasons(numbers)) == ([0.25, 3], ["item 1: the value is empty"])
    assert of(Corpus(["a.wav"], [3], task="regression"), "value") == [3]
    with pytest.raises(EarwitnessError, match="names of its tags"):
        Corpus(["a.wav", "b.wav"], np.eye(2, 3))


def test_the_command_line_passes_its_options_on(opened, tmp_path):
    from earwitness.cli.options import _corpus

    opened(
        "a_1.wav b_1.wav", "path,p,q,u,f,y,g,h\na_1.wav,0,1,train,1,3,k,l\nb_1.wav,1,2,test,2,4,m,n"
    )
    columns = {
        "start": "p",
        "end": "q",
        "split": "u",
        "fold": "f",
        "label": "y",
        "group": ["g", "h"],
    }
    options = {f"{role}_column": name for role, name in columns.items()}
    corpus = _corpus(tmp_path, task="regression", group_pattern="^.", table="t.csv", **options)
    fields = "start", "end", "split", "fold", "value", "more_groups"
    assert of(corpus, *fields)[1] == (1, 2, "test", "2", 4, ("h:n", "^.:b"))


@pytest.mark.parametrize(
    ("audio", "expected"),
    [
        ("test/x/1.wav test/y/1.wav x/2.wav y/2.wav", "x:test y:test x:None y:None"),
        ("x/1.wav x/2.wav y/3.wav test/4.wav", "x:None x:None y:None"),
        ("copy/x/1.wav copy/y/1.wav x/1.wav y/1.wav", "x:None y:None x:None y:None"),
        ("test/1.wav test/2.wav test/3.wav train/x/1.wav train/y/1.wav", "x:None y:None"),
        ("test/Part1/1.wav train/x/1.wav train/y/1.wav", "x:None y:None"),
        ("s/1.wav s/2.wav s/test/x/1.wav s/train/y/2.wav", "x:test y:train"),
        ("train/1.wav train/2.wav", "None:None None:None"),
        ("wav/devel_1.wav wav/test_1.wav wav/train_1.wav", "None:valid None:test None:train"),
        ("bus/bus_1.wav test_tone/test_1.wav", "bus:None test_tone:None"),
    ],
)
def test_a_side_or_a_copy_among_labels_is_no_label(opened, audio, expected):
    assert [f"{label}:{side}" for label, side in of(opened(audio), "label", "split")] == (
        expected.split()
    )


@pytest.mark.parametrize("people", [("0011", "0012"), ("speaker1", "speaker2")])
def test_numbered_people_above_labels_are_groups(opened, people):
    corpus = opened(" ".join(f"{who}/{label}/1.wav" for who in people for label in "xy"))
    assert (corpus.labels, corpus.groups[::2]) == (tuple("xyxy"), people)


def test_deeper_folders_that_could_be_the_labels_are_offered(opened):
    corpus = opened("fan/bad/1.wav fan/ok/1.wav pump/bad/1.wav pump/ok/1.wav")
    assert corpus.labels == ("fan", "fan", "pump", "pump")
    [pattern] = re.findall(r"--label-pattern '(.*)'", corpus.layout[1])
    other = opened("", label_pattern=pattern)
    assert (other.labels, len(other.layout)) == (("bad", "ok", "bad", "ok"), 1)


@pytest.mark.parametrize(
    "text",
    [
        "path,usage\nx/a.wav,Training\ny/b.wav,test",
        "path,is_test\nx/a.wav,False\ny/b.wav,True",
        "path,isTrain\nx/a.wav,1\ny/b.wav,0",
        "x/a.wav\ttrain\ny/b.wav\ttest",
    ],
)
def test_the_cells_show_a_split_under_any_name(opened, text):
    corpus = opened("x/a.wav y/b.wav", text)
    assert of(corpus, "label", "split") == [("x", "train"), ("y", "test")]


def test_a_flag_or_a_named_label_is_no_split_unless_chosen(opened):
    text = "path,label,is_valid\na.wav,train,0\nb.wav,test,1"
    assert of(opened("a.wav b.wav", text), "label", "split") == [("train", None), ("test", None)]
    assert of(opened("", split_column="is_valid"), "split") == ["train", "valid"]


def test_withheld_labels_are_no_label(opened):
    text = "path,label,split\na.wav,x,train\nb.wav,?,train\nc.wav,x,validate\nd.wav,?,test"
    corpus = opened(FOUR, text)
    assert of(corpus, "label", "split") == [("x", "train"), ("?", "train"), ("x", "valid")]
    assert reasons(corpus) == ["row 5: its label is withheld"]


def test_flags_beside_a_possible_label_are_tags_only_when_asked(opened):
    rows = "\na.wav,p,0,1\nb.wav,p,1,0\nc.wav,q,0,0\nd.wav,q,1,1"
    assert opened(FOUR, "path,site,x,y" + rows).task == "multilabel"
    assert of(opened("", "path,status,x,y" + rows), "target") == [None] * 4
    assert of(opened("", task="multilabel"), "tags") == [("y",), ("x",), (), ("x", "y")]


@pytest.mark.parametrize(
    ("column", "yes", "no"), [("relevance", 0.8, 0.2), ("present", True, False)]
)
def test_a_row_may_say_that_its_label_is_absent(opened, column, yes, no):
    text = f"path,label,{column}\na.wav,x,{yes}\na.wav,y,{no}\nb.wav,x,{no}\nc.wav,y,{yes}"
    assert of(opened("a.wav b.wav c.wav", text), "tags") == [("x",), (), ("y",)]


def test_false_positives_are_not_joined_to_the_true_ones(opened):
    tables = {"train_tp.csv": "path,label\na.wav,x", "train_fp.csv": "path,label\nb.wav,x"}
    corpus = opened("a.wav b.wav", tables)
    assert of(corpus, "name") == ["a.wav"] and "train_fp.csv" in corpus.layout[1]


def test_raters_who_disagree_give_no_tags(opened):
    votes = {"a": "xy", "b": "yx", "c": "xx", "d": "yy"}
    rows = [f"{name}.wav,{label},{at}" for name in votes for at, label in enumerate(votes[name])]
    corpus = opened(FOUR, "\n".join(["path,label,rater", *rows]))
    assert (corpus.labels, len(corpus.skipped)) == (("x", "y"), 2)
    alone = [row[:-1] + "0" for row in rows]
    assert opened("", "\n".join(["path,label,rater", *alone])).task == "multilabel"


def test_an_id_in_a_folder_for_each_format_means_the_lossless_file(opened):
    corpus = opened("AudioMP3/a.mp3 AudioWAV/a.wav x/b.wav y/b.wav", "file,label\na,p\nb,q")
    assert of(corpus, "name") == ["AudioWAV/a.wav"] and "several files" in reasons(corpus)[0]


def test_times_that_fit_few_files_cut_none(opened):
    rows = "\na.wav,0,8000\nb.wav,4000,8000\nc.wav,8000,20000\nd.wav,16000,24000"
    with pytest.raises(EarwitnessError, match=r"3 of the 4 files .* row 3.\n.*start_sample"):
        opened(FOUR, "path,start,end" + rows)
    corpus = opened("", "path,start_sample,end_sample" + rows)
    assert of(corpus, "start", "end") == [(0, 1), (0.5, 1), (1, 2.5), (2, 3)]


def test_each_possible_label_is_offered_with_its_option(opened):
    text = "path,pitch,the site,note\na.wav,60.5,n,p\nb.wav,61,s,q\nc.wav,62,n,r"
    with pytest.raises(EarwitnessError) as caught:
        survey(opened("a.wav b.wav c.wav", text), least_labels=2)
    assert str(caught.value).splitlines()[1:-1] == [
        "  --label-column pitch  for the numbers 60.5, 61 and 1 more",
        "  --label-column 'the site'  for the labels n, s",
    ]


@pytest.mark.parametrize(("column", "no", "yes"), [("is_test", 0, 1), ("usage", "train", "test")])
def test_a_slip_in_an_unusual_split_costs_only_its_row(opened, column, no, yes):
    rows = [
        f"{name}.wav,x,{cell}" for name, cell in zip("abcde", [no, no, no, yes, "n/a"], strict=True)
    ]
    corpus = opened(FOUR + " e.wav", "\n".join([f"path,label,{column}", *rows]))
    assert of(corpus, "split") == ["train"] * 3 + ["test"] and "row 6" in reasons(corpus)[0]
