"""`evaluate` on 2,000 clips of 1 s with an empty cache, beside a librosa and scikit-learn script.

python benchmarks/short_clips.py [FORMAT ...]

The clips are cut from GTZAN, two from each file, and grouped by artist. Each side is a whole
command with its imports, on one thread, and has run before on a few clips to compile its code.
"""

import csv
import json
import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import soundfile
from harness import data_folder
from processes import EARWITNESS, cost

import earwitness as ew

# At its quickest: no resampling, one STFT, and no search for the tuning.
PEER = """
import csv, pathlib, sys
import librosa, numpy as np
from sklearn import metrics, model_selection as selection, pipeline, preprocessing, svm

def describe(path):
    samples, rate = librosa.load(path, sr=None)
    magnitudes = np.abs(librosa.stft(samples))
    power = magnitudes**2
    mel = librosa.power_to_db(librosa.feature.melspectrogram(S=power, sr=rate))
    frames = np.vstack([
        librosa.feature.mfcc(S=mel),
        librosa.feature.chroma_stft(S=power, sr=rate, tuning=0),
        librosa.feature.spectral_contrast(S=magnitudes, sr=rate),
    ])
    return np.concatenate([frames.mean(axis=1), frames.std(axis=1)])

table = pathlib.Path(sys.argv[1])
paths, labels, groups = zip(*list(csv.reader(table.open()))[1:])
rows = np.array([describe(table.parent / path) for path in paths])
search = selection.GridSearchCV(
    pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC()),
    {"svc__C": [1, 10, 100], "svc__gamma": [0.003, 0.01, 0.03]},
    cv=3,
)
folds = selection.StratifiedGroupKFold(5)
answers = selection.cross_val_predict(search, rows, labels, groups=groups, cv=folds)
print(metrics.balanced_accuracy_score(labels, answers))
"""


def cut_clips(folder, suffix):
    """Write the clips, and return their table and one of every tenth."""
    rows = []
    with (data_folder() / "gtzan.csv").open() as file:
        for number, row in enumerate(csv.DictReader(file)):
            audio = ew.load(data_folder() / row["path"], end=9)
            for start in (2, 8):
                name, rate = f"{len(rows)}.{suffix}", audio.sample_rate
                soundfile.write(folder / name, audio.samples[start * rate :][:rate], rate)
                rows.append((name, row["label"], row["artist"] or f"unknown {number}"))
    for name, chosen in (("all.csv", rows), ("few.csv", rows[::10])):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([("path", "label", "group"), *chosen])
    return folder / "all.csv", folder / "few.csv"


def compare(table, cache):
    ours = cost(*EARWITNESS, "evaluate", table, "--jobs", 1, "--json", cache=cache)
    return ours, cost(sys.executable, "-c", PEER, table)


def report(folder, suffix):
    table, few = cut_clips(folder, suffix)
    compare(few, folder / "warm-up")
    ours, peer = compare(table, folder / "cache")
    print(
        f"evaluate on 2,000 {suffix} clips of 1 s: {ours.cpu_seconds:.1f} CPU s, "
        f"{json.loads(ours.output)['balanced_accuracy']:.1%} right; "
        f"the script: {peer.cpu_seconds:.1f} CPU s, {float(peer.output):.1%} right; "
        f"{peer.cpu_seconds / ours.cpu_seconds:.2f}x",
        flush=True,
    )


if __name__ == "__main__":
    for suffix in sys.argv[1:] or ["wav", "mp3"]:
        with tempfile.TemporaryDirectory() as scratch:
            report(Path(scratch), suffix)
