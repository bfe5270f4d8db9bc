"""Corpora of short clips in memory, each as (label, group, samples) at 22,050 Hz."""

import csv

import numpy as np
import sounds
from harness import data_folder

import earwitness as ew
from earwitness.learning.folds import make_folds

RATE = sounds.RATE


def emodb():
    """Emotions in speech, without the zeros that pad some copies to one length."""
    for row in _rows("emodb.csv"):
        samples = ew.load(data_folder() / row["path"], sample_rate=RATE).samples
        yield row["label"], row["speaker"], samples[: np.flatnonzero(abs(samples) > 1e-4)[-1] + 1]


def gtzan():
    """A cut of 3 to 5 s from every second clip."""
    rng = np.random.default_rng(1)
    for row in _rows("gtzan.csv")[1::2]:
        times = {"start": 15, "end": 15 + rng.uniform(3, 5)}
        samples = ew.load(data_folder() / row["path"], sample_rate=RATE, **times).samples
        yield row["label"], row["artist"] or row["path"], samples


CORPORA = {"emodb": emodb, "gtzan": gtzan, "everyday": sounds.everyday, "words": sounds.words}


def load(name, n_folds):
    """The labels, groups, samples, and folds that keep groups whole."""
    labels, groups, samples = zip(*CORPORA[name](), strict=True)
    labels, groups = np.array(labels), np.array(groups)
    return labels, groups, samples, make_folds(labels, groups, n_folds)


def _rows(name):
    with (data_folder() / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
