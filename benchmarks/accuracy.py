"""The accuracy figures of docs/default-system.md and docs/pretrained.md.

    EARWITNESS_TEST_DATA=DATA python benchmarks/accuracy.py [SECTION...]

The sections are training, split, others, large and joined. DATA holds gtzan.csv, gtzan/,
splits/fault/, emodb.csv and emodb/. The spoken words need espeak-ng.
"""

import csv
import itertools
import sys
import tempfile
import time
import tracemalloc
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sounds
from harness import data_folder

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.audio.filters import highpass
from earwitness.audio.level import with_rms
from earwitness.features.base import PooledSet, make_dims
from earwitness.features.names import feature_set

SEEDS = range(5)
WHISPER = "hf:openai/whisper-base"
UNEQUAL_COUNTS = (45, 25, 14, 10, 6)


@dataclass(frozen=True, kw_only=True)
class TwoPapers(PooledSet):
    """The plain union of the papers' features: means and deviations of each, as two blocks."""

    sample_rate = 22050
    scattering = feature_set("scattering-c", lowest_hz=16.5)
    modulation = feature_set(
        "log-cqt-ratescale",
        bins_per_octave=36,
        rates_hz=(0.5, 1, 2, 4, 8, 16),
        scales_cpo=(0.25, 0.5, 1, 2, 4, 8, 12),
        frame_step=3,
    )

    @property
    def dims(self):
        sizes = [2 * len(part.dims) for part in (self.scattering, self.modulation)]
        return make_dims(frequency_hz=np.nan, block=np.repeat([0, 1], sizes))

    def row(self, samples):
        audio = with_rms(highpass(ew.Audio(samples, self.sample_rate)), 0.1)
        first, second = (ew.extract(audio, p).values for p in (self.scattering, self.modulation))
        parts = first, np.log(second + 0.001)
        return np.concatenate([pool(part, axis=0) for part in parts for pool in (np.mean, np.std)])


@dataclass(frozen=True, kw_only=True)
class Noise(PooledSet):
    """An encoder at its worst."""

    sample_rate, dims = 8000, make_dims(frequency_hz=np.nan, unit=range(512))

    def row(self, samples):
        return np.random.default_rng(zlib.crc32(samples)).normal(size=len(self.dims))


def training_rows():
    """The rows of gtzan.csv on the training side of the fault-filtered split."""
    lists = [data_folder() / "splits/fault" / name for name in ("train.txt", "valid.txt")]
    stems = {Path(line).stem for path in lists for line in path.read_text().split()}
    with (data_folder() / "gtzan.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if Path(row["path"]).stem in stems]
    return [(data_folder() / row["path"], row["label"], row["artist"]) for row in rows]


def corpus_of(rows):
    paths, labels, artists = zip(*rows, strict=True)
    return ew.Corpus(paths, labels, artists=artists)


def written(recordings, folder):
    """Save (label, group, samples) as WAV files, and return their rows."""
    folder.mkdir()
    rows = []
    for number, (label, group, samples) in enumerate(recordings):
        path = folder / f"{number}.wav"
        path.write_bytes(encode(ew.Audio(samples, sounds.RATE), "wav"))
        rows.append((path, label, group))
    return rows


def cut_to_three_seconds(rows):
    for path, label, artist in rows:
        samples = ew.load(path, sample_rate=sounds.RATE).samples
        yield label, artist, samples[13 * sounds.RATE : 16 * sounds.RATE]


def unequal(rows, seed):
    """A hundred of the rows, from five labels of very different sizes."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(sorted({label for _, label, _ in rows}))
    chosen = []
    for label, count in zip(labels, UNEQUAL_COUNTS, strict=False):
        own = [row for row in rows if row[1] == label]
        chosen += [own[index] for index in rng.permutation(len(own))[:count]]
    return chosen


def compare(title, rows_for, features=("default", "mfcc")):
    """Print each feature set's mean score over the seeds, on the same five folds by group."""
    results = [
        ew.evaluate(corpus_of(rows_for(seed)), features=list(features), seed=seed) for seed in SEEDS
    ]
    scores = 100 * np.array(
        [[each.balanced_accuracy for each in (result, *result.comparison)] for result in results]
    )
    print(title)
    for name, column in zip(features, scores.T, strict=True):
        print(f"  {getattr(name, 'name', name):32}{column.mean():5.1f}", end=" ")
        print(f"({column.min():.1f} to {column.max():.1f} over seeds)")


def training():
    rows = training_rows()
    features = "default", TwoPapers(name="two papers"), "mfcc"
    compare("GTZAN, inside the 640 training clips", lambda seed: rows, features)


def split():
    table = data_folder() / "gtzan.csv"
    for title, lists in (("fault-filtered split", data_folder() / "splits/fault"), ("all", None)):
        result = ew.evaluate(table, split=lists, features="default,mfcc")
        print(f"GTZAN, {title}: {result}, calibration error {result.calibration_error:.1%}")
        print(f"  groups mixed: {result.random_partition}\n  {result.comparison[0]}")


def other_corpora():
    """Each title with its rows. Their files last until all have been yielded."""
    with (data_folder() / "emodb.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    yield "EmoDB", [(data_folder() / row["path"], row["label"], row["speaker"]) for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        for title, recordings in {
            "spoken words": sounds.words(),
            "everyday sounds": sounds.everyday(),
            "GTZAN training clips, 3 s": cut_to_three_seconds(training_rows()),
        }.items():
            yield title, written(recordings, Path(folder, title))


def others():
    for title, rows in other_corpora():
        compare(title, lambda seed, rows=rows: rows)
    music = training_rows()
    compare("100 GTZAN training clips, unequal labels", lambda seed: unequal(music, seed))


def joined():
    features = "default", WHISPER, f"default+{WHISPER}"
    features += (ew.join_features("default", Noise(name="noise")),)
    for title, rows in itertools.chain(other_corpora(), [("GTZAN, training", training_rows())]):
        compare(title, lambda seed, rows=rows: rows, features)


def large():
    """The low-rank form beside the exact one on real rows, and its cost at 100,000 rows."""
    rows, labels, artists = [], [], []
    for path, label, artist in training_rows():
        audio = ew.load(path)
        for piece in np.array_split(audio.samples, 15):
            rows.append(ew.extract(audio.with_samples(piece)).values[0])
            labels.append(label)
            artists.append(artist)
    rows, labels, blocks = np.array(rows), np.array(labels), feature_set("default").dims["block"]
    groups = np.unique(artists, return_inverse=True)[1]
    test = groups % 5 == 0
    for centres in (ew.KernelRidgeClassifier().max_centres, len(rows)):
        fitted = ew.KernelRidgeClassifier(blocks=blocks, max_centres=centres)
        score = fitted.fit(rows[~test], labels[~test], groups[~test]).score(
            rows[test], labels[test]
        )
        print(f"{(~test).sum():,} pieces of 2 s, at most {centres:,} centres: {score:.1%}")

    again = np.arange(100_000) % len(rows)
    tracemalloc.start()
    start = time.process_time()
    ew.KernelRidgeClassifier(blocks=blocks).fit(rows[again], labels[again], groups[again])
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    print(f"100,000 rows: {seconds:.0f} CPU seconds, {peak / 1e9:.1f} GB with the rows themselves")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (training, split, others, large, joined)}
    if set(sys.argv[1:]) - set(sections):
        sys.exit(__doc__)
    for name in sys.argv[1:] or sections:
        sections[name]()
