"""Datasets in the shapes that they are published in, from the top folder to a score and a model.

All rows are invented, and no command is given an option.
"""

import itertools
import json
import re
from typing import NamedTuple

import numpy as np
import pytest

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.groups import codes
from earwitness.corpus.survey import survey
from earwitness.runtime.worker import in_worker

RATE, WORDS = 8000, ("bell", "drum")
ROWS = [(n, n // 2, n // 2 % 2) for n in range(24)]  # a number, its source and its label


class Dataset(NamedTuple):
    audio: list[str]  # one file for each of ROWS
    tables: dict[str, list[str]]
    said: str  # in the first line
    partition: str
    trained: int = 24
    tested: int = 24  # the last ones
    grouped: bool = True


@pytest.fixture(autouse=True)
def _in_this_process():
    token = in_worker.set(True)
    yield
    in_worker.reset(token)


def write(path, seed, *labels):
    """A second for each label, of noise that is dull for 0 and bright for 1."""
    noise = 0.1 * np.random.default_rng(seed).standard_normal((len(labels), RATE))
    samples = noise + (-1) ** np.array(labels)[:, None] * np.roll(noise, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(ew.Audio(samples.ravel(), RATE), path.suffix[1:]))


def build(top, audio, tables):
    for name, (n, _, label) in zip(audio, ROWS, strict=True):
        write(top / name, n, label)
    for name, lines in tables.items():
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).write_text("\n".join(lines))
    return top


def esc50():
    names = [f"{1 + n // 8}-{700 + s}-{'AB'[n % 2]}-{y}.wav" for n, s, y in ROWS]
    lines = ["filename,fold,target,category,esc10,src_file,take"]
    lines += [f"{names[n]},{1 + n // 8},{y},{WORDS[y]},False,{700 + s},{n % 2}" for n, s, y in ROWS]
    said = "labels from category; groups from src_file; folds from fold."
    return Dataset([f"audio/{name}" for name in names], {"meta/e.csv": lines}, said, "folds")


def urbansound8k():
    names = [f"{900 + s}-{y}-0-{n % 2}.wav" for n, s, y in ROWS]
    lines = ["slice_file_name,fsID,start,end,salience,fold,classID,class"]
    lines += [f"{names[n]},{900 + s},{n},{n + 1},1,{1 + n // 8},{y},{WORDS[y]}" for n, s, y in ROWS]
    audio = [f"audio/fold{1 + n // 8}/{name}" for n, name in enumerate(names)]
    return Dataset(audio, {"metadata/u.csv": lines}, "span whole files and cut nothing", "folds")


def speech_commands():
    audio = [f"{WORDS[y]}/{s:02}ab{s:02}cd_nohash_{n % 2}.wav" for n, s, y in ROWS]
    lists = {"validation_list.txt": audio[12:16], "testing_list.txt": audio[16:]}
    return Dataset(audio, lists, "with the rest as training", "split", 16, 8)


def side_folders():
    audio = [f"{'test' if n > 15 else 'train'}/{WORDS[y]}/{n}.wav" for n, _, y in ROWS]
    return Dataset(audio, {}, "the split from subfolders", "split", 16, 8, grouped=False)


def fma():
    sides = ["training"] * 12 + ["validation"] * 4 + ["test"] * 8
    lines = [",artist,artist,set,set,track,track", ",id,name,split,subset,genre_top,title"]
    lines += ["track_id,,,,,,", "77,99,Not downloaded,training,large,Folk,Other"]
    lines += [f"{700 * n + 3},{s},Band {s},{sides[n]},small,{WORDS[y]},T{n}" for n, s, y in ROWS]
    audio = [f"small/{(700 * n + 3) // 1000:03}/{700 * n + 3:06}.mp3" for n, _, _ in ROWS]
    said = "labels from track genre_top; groups from artist name"
    return Dataset(audio, {"fma_metadata/tracks.csv": lines}, said, "split", 16, 8)


def birdclef():
    names = [f"{WORDS[y]}/XC{n}.flac" for n, _, y in ROWS]
    lines = ["primary_label,secondary_labels,type,common_name,author,rating,time,filename"]
    lines += [f"{WORDS[y]},[],['call'],Bird {y},Name {s},4.0,06:00,{names[n]}" for n, s, y in ROWS]
    audio, said = [f"train_audio/{name}" for name in names], "primary_label; groups from author"
    return Dataset(audio, {"train_metadata.csv": lines}, said, "grouped")


@pytest.mark.parametrize(
    "shape", [esc50, urbansound8k, speech_commands, side_folders, fma, birdclef]
)
def test_a_dataset_is_scored_and_learned_as_published(cli, tmp_path, shape):
    dataset = shape()
    top = build(tmp_path / "wrapper" / "top", dataset.audio, dataset.tables)
    result = json.loads(cli("evaluate", top.parent, "--json").stdout)
    assert (result["partition"], result["balanced_accuracy"]) == (dataset.partition, 1)
    assert dataset.said in result["layout"][0]

    found = {row["path"]: row for row in result["predictions"]}
    rows = [found.pop(str(top / name)) for name in dataset.audio[-dataset.tested :]]
    assert not found and {row["start"] for row in rows} == {None}
    assert [row["label"] for row in rows] == [WORDS[y] for _, _, y in ROWS[-dataset.tested :]]
    if dataset.grouped:
        assert codes(row["group"] for row in rows).tolist() == [s for _, s, _ in ROWS[: len(rows)]]
    if dataset.partition == "folds":
        assert [row["fold"] for row in rows] == [n // 8 for n in range(24)]

    said = cli("train", top, "--out", tmp_path / "model").stdout
    assert dataset.said in said.splitlines()[0] and f"on {dataset.trained} recordings" in said


@pytest.mark.parametrize("shape", [esc50, urbansound8k, fma])
def test_its_table_opens_alone_and_its_audio_has_no_labels(tmp_path, shape):
    audio, tables, *_ = shape()
    build(tmp_path, audio, tables)
    alone, top = ew.Corpus.open(tmp_path / min(tables)), ew.Corpus.open(tmp_path)
    assert (alone.paths, alone.labels, alone.layout) == (top.paths, top.labels, top.layout)
    assert set(ew.Corpus.open(tmp_path / audio[0].split("/")[0]).labels) == {None}


def test_every_command_opens_with_its_reading_and_none_speaks_of_music(cli, tmp_path):
    top = build(tmp_path / "top", *speech_commands()[:2])
    write(top / "_background_noise_" / "tap.wav", 99, 0)
    out, model = tmp_path / "out", tmp_path / "out" / "run" / "model.safetensors"
    for arguments in (("run", top), ("inspect", top), ("audit", model, top)):
        said = cli(*arguments, "--out", out / arguments[0]).stdout
        assert said.startswith("Read testing_list.txt") and "_background_noise_ mark" in said
        [page] = (out / arguments[0]).glob("*.html")
        words = said + re.sub(r"<style.*?</style>|<[^>]*>", "", page.read_text(), flags=re.DOTALL)
        assert not re.findall(r"\b(?:artist|music|song|genre)", words, re.IGNORECASE)
    assert ew.Corpus.open(out / "inspect" / "corpus.csv").artists == (None,) * 24


def test_tags_that_run_on_in_further_cells(tmp_path):
    audio = [f"{n % 100:02}/{n}.mp3" for n in range(910, 934)]
    lines = ["TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS"]
    tags = [(WORDS[y], "soft", "slow")[: 1 + n % 3] for n, _, y in ROWS]
    lines += ["\t".join([f"t{n}", f"a{s}", f"b{n}", audio[n], "1.0", *tags[n]]) for n, s, _ in ROWS]
    corpus = ew.Corpus.open(build(tmp_path, [f"audio/{a}" for a in audio], {"genre.tsv": lines}))
    assert (corpus.task, [item.tags for item in corpus.items]) == ("multilabel", tags)
    assert survey(corpus).groups.tolist() == [s for _, s, _ in ROWS]
    assert set(ew.Corpus.open(tmp_path / "audio").labels) == {None}


def test_folders_for_both_and_for_not(tmp_path):
    tags = {"-Owl": (), "Owl": ("Owl",), "Owl,Tit": ("Owl", "Tit"), "Tit": ("Tit",), "noise": ()}
    for folder in tags:
        write(tmp_path / folder / "0.wav", 0, 0)
    assert {item.name[:-6]: item.tags for item in ew.Corpus.open(tmp_path).items} == tags


def test_each_row_of_a_selection_table_is_a_segment(cli, tmp_path):
    lines = ["Selection\tView\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\tBegin File"]
    for file, at in itertools.product(range(6), range(4)):
        write(tmp_path / f"{file}.wav", file, 0, 1, 0, 1)
        lines.append(f"{len(lines)}\tSpectrogram 1\t{at}\t{at}.5\t900\t{WORDS[at % 2]}\t{file}.wav")
    (tmp_path / "selections.txt").write_text("\n".join(lines))
    result = json.loads(cli("evaluate", tmp_path, "--json").stdout)
    assert [(row["group"], row["end"], row["predicted"]) for row in result["predictions"]] == [
        (file, at + 0.5, WORDS[at % 2]) for file in range(6) for at in range(4)
    ]
