"""How many times does a standard audit call a model, and do the stages change any verdict?

    python benchmarks/model_calls.py [CASE ...] [--whole]

Each model is a function that counts its calls. It is trained on other groups than the 200
recordings that it is audited on: cuts of 3 s from GTZAN, or utterances of EmoDB. `--whole` also
tries every intervention on every recording, and lists the verdicts that differ.
"""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
from harness import data_folder
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.auditing import following, looks, swapping

AUDITED = 200


def tones(folder):
    random, turns = np.random.default_rng(0), 2 * np.pi * np.arange(22050) / 22050
    labels = ["low", "high"] * (AUDITED // 2)
    paths = [folder / f"tone-{at}.wav" for at in range(AUDITED)]
    for path, label in zip(paths, labels, strict=True):
        tone = np.sin(random.uniform(350, 500) * (1 if label == "low" else 4.5) * turns)
        samples = random.uniform(0.05, 0.3) * tone + random.normal(0, 0.01, len(turns))
        path.write_bytes(encode(ew.Audio(samples, 22050)))
    return ew.Corpus(paths, labels, list(map(str, range(AUDITED))))


def sides(name, folder):
    """A training corpus, and one of 200 recordings from other groups."""
    if name == "tones":
        return None, tones(folder)
    with (data_folder() / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    paths = [data_folder() / row["path"] for row in rows]
    labels = np.array([row["label"] for row in rows])
    groups = np.array([row.get("artist") or row.get("speaker") or row["path"] for row in rows])
    train, test = next(
        StratifiedGroupKFold(2, shuffle=True, random_state=0).split(paths, labels, groups)
    )
    test = np.random.default_rng(0).permutation(test)[:AUDITED]
    if name == "gtzan":
        for at in [*train, *test]:
            audio = ew.load(paths[at], start=12, end=15)
            paths[at] = folder / f"{at}.wav"
            paths[at].write_bytes(encode(audio))
    return [
        ew.Corpus([paths[at] for at in side], labels[side], groups[side]) for side in (train, test)
    ]


def default(training):
    model = ew.train(training)
    return lambda samples, rate: model.predict(ew.Audio(samples, rate)).scores


def mfcc(training):
    pipeline = make_pipeline(
        ew.FeatureTransformer("mfcc"), StandardScaler(), LogisticRegression(max_iter=500)
    )
    pipeline.fit(training.paths, training.labels)
    names = pipeline.classes_.tolist()
    return lambda samples, rate: dict(
        zip(names, pipeline.predict_proba([ew.Audio(samples, rate)])[0], strict=True)
    )


def yamnet(training):
    """A logistic regression on its 521 scores."""
    from ai_edge_litert.interpreter import Interpreter

    network = Interpreter(str(next((data_folder() / "models").glob("*.tflite"))))
    network.allocate_tensors()

    def scores(audio):
        samples, rows = audio.resampled(16000).samples, []
        for window in np.resize(samples, (max(1, len(samples) // 15600), 1, 15600)):
            network.set_tensor(network.get_input_details()[0]["index"], window)
            network.invoke()
            rows.append(network.get_tensor(network.get_output_details()[0]["index"])[0])
        return np.log(np.mean(rows, axis=0) + 1e-4)

    head = LogisticRegression(alpha=100, max_iter=500)
    head.fit([scores(ew.load(path)) for path in training.paths], training.labels)
    return lambda samples, rate: str(head.predict([scores(ew.Audio(samples, rate))])[0])


def steady(training):
    """For the corpus of tones: the least that an audit can take."""

    def pitch(samples, rate):
        power = np.abs(np.fft.rfft(samples, 4 * rate)) ** 2
        return "low" if power[1200:2400].sum() > power[6000:9600].sum() else "high"

    return pitch


CASES = {
    "steady-tones": (steady, "tones"),
    "default-gtzan": (default, "gtzan"),
    "default-emodb": (default, "emodb"),
    "mfcc-gtzan": (mfcc, "gtzan"),
    "mfcc-emodb": (mfcc, "emodb"),
    "yamnet-gtzan": (yamnet, "gtzan"),
}


def audited(function, corpus):
    calls = Counter()

    def counting(samples, rate):
        calls["all"] += 1
        return function(samples, rate)

    result = ew.audit(counting, corpus, audio=False)
    assert result.model_calls == calls["all"], (result.model_calls, calls)
    verdicts = {each.intervention: each.verdict for each in result.findings}
    return result, verdicts | {
        f"shortcut {each.property}": each.verdict for each in result.shortcuts
    }


def audited_whole(function, corpus):
    with (
        mock.patch.object(looks.Looks, "before", looks.Looks),
        mock.patch.object(following, "_TRIES", np.inf),
        mock.patch.object(swapping, "_LEAST_LOOK", np.inf),
    ):
        return audited(function, corpus)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpora = {}
        for case in options.cases or CASES:
            make, name = CASES[case]
            training, test = corpora[name] = corpora.get(name) or sides(name, Path(folder))
            function = make(training)
            result, verdicts = audited(function, test)
            tally = ", ".join(
                f"{count} {each}" for each, count in Counter(verdicts.values()).items()
            )
            print(f"| {case} | {result.model_calls:,} | {tally} |", flush=True)
            if options.whole:
                result, whole = audited_whole(function, test)
                other = {
                    name: (verdicts[name], whole[name])
                    for name in whole
                    if verdicts[name] != whole[name]
                }
                print(f"  whole: {result.model_calls:,} calls; other verdicts: {other}", flush=True)
