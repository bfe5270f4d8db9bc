"""Tags and numbers on real audio: beside a logistic regression, and where the truth is chance.

    python benchmarks/tags.py mixtures|null

A mixture is 4 s of up to two GTZAN clips and perhaps an EmoDB utterance, tagged with their genres
and emotion. The corpus has five parts that share no artist or speaker, and those are its folds.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import data_folder
from scipy.io import wavfile
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

import earwitness as ew
from earwitness.corpus.survey import survey
from earwitness.learning.folds import make_folds

RATE, SECONDS, PARTS, SIZE = 16000, 4, 5, 800


def in_parts(name):
    found = survey(data_folder() / f"{name}.csv")
    folds = make_folds(found.strata, found.groups, PARTS)
    return [found.take(np.flatnonzero(folds == part)) for part in range(PARTS)]


def mixtures(folder):
    rng, music, speech, rows = np.random.default_rng(0), in_parts("gtzan"), in_parts("emodb"), []
    for number in range(SIZE):
        part, mixed = number % PARTS, 1e-4 * rng.normal(size=SECONDS * RATE)
        sources = [
            *rng.choice(music[part], rng.integers(1, 3)),
            *rng.choice(speech[part], rng.integers(2)),
        ]
        for item in sources:
            start = rng.uniform(0, max(0, item.seconds - SECONDS))
            x = ew.load(item.path, start=start, sample_rate=RATE).samples[: len(mixed)]
            mixed[: len(x)] += x / x.std() * rng.uniform(0.03, 0.06)
        wavfile.write(path := Path(folder, f"{number}.wav"), RATE, mixed.astype(np.float32))
        rows.append((path, sorted({item.label for item in sources}), part))
    return zip(*rows, strict=True)


def logistic(paths, tags, parts):
    """One against the rest on `mfcc`, with its penalty chosen on the training parts."""
    rows, truth = (
        ew.FeatureTransformer("mfcc").fit_transform(paths),
        MultiLabelBinarizer().fit_transform(tags),
    )
    model = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=500)))
    grid = {"onevsrestclassifier__estimator__alpha": 1 / np.array([0.003, 0.03, 0.3, 3])}
    search = GridSearchCV(model, grid, scoring="average_precision", cv=LeaveOneGroupOut())
    scores, parts = np.zeros(truth.shape), np.array(parts)
    for train, test in LeaveOneGroupOut().split(rows, groups=parts):
        search.fit(rows[train], truth[train], groups=parts[train])
        scores[test] = search.predict_proba(rows[test])
    return average_precision_score(truth, scores), roc_auc_score(truth, scores)


def show_mixtures():
    with tempfile.TemporaryDirectory() as folder:
        paths, tags, parts = mixtures(folder)
        corpus = ew.Corpus(paths, tags, groups=range(SIZE), folds=parts)
        print(
            "logistic regression on mfcc: mAP {:.1%}, ROC AUC {:.1%}".format(
                *logistic(paths, tags, parts)
            )
        )
        for features in ("mfcc", "default"):
            result = ew.evaluate(corpus, features=features)
            figures = (
                f"mAP {result.map:.1%} {np.round(result.interval, 3)}, ROC AUC {result.roc_auc:.1%}"
            )
            print(
                f"ridge on {features}: {figures}, calibration error {result.calibration_error:.1%}"
            )
        print(f"chance: mAP {result.chance:.1%}")


def show_null(draws=8):
    """Each speaker, or each utterance, gets tags and a number at random."""
    corpus = ew.Corpus.open(data_folder() / "emodb.csv")
    paths, groups = corpus.paths[::2], corpus.groups[::2]
    for name, owners in (
        ("speakers", np.unique(groups, return_inverse=True)[1]),
        ("utterances", np.arange(len(paths))),
    ):
        figures = []
        for rng in map(np.random.default_rng, range(draws)):
            own = [[tag for tag in "abcdefgh" if rng.random() < 0.35] for _ in paths]
            tags = ew.evaluate(ew.Corpus(paths, [own[at] for at in owners], groups))
            numbers = ew.evaluate(ew.Corpus(paths, rng.random(len(paths))[owners], groups))
            claims = [each.interval[0] > each.chance for each in (tags, numbers)]
            figures.append([tags.map, tags.chance, tags.roc_auc, numbers.r2, *claims])
        text = "mAP {:.1%} (chance {:.1%}), ROC AUC {:.1%}, R² {:.2f}; over chance: {:.0%}, {:.0%}"
        print(f"dealt to {name}:", text.format(*np.mean(figures, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["mixtures", "null"])
    {"mixtures": show_mixtures, "null": show_null}[parser.parse_args().what]()
