"""Does the audit name a planted shortcut first and spare honest corpora? Does the remedy work?

    python benchmarks/shortcuts.py planted|held-out|honest|remedy [MARK ...]

Real clips get labels at random, so a mark is all that a model can learn. Each case draws its own
clips and settings: 2, 4 or 10 labels, a strength, one marked label or all, and all of a label's
recordings or 80%. EARWITNESS_TEST_DATA names the data.
"""

import argparse
import functools
import itertools
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from harness import data_folder
from marks import HELD_OUT, RATE, TUNED_ON, at_level, butter
from scipy import signal
from scipy.io import wavfile
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import earwitness as ew

PROPERTIES = TUNED_ON | HELD_OUT
CORPORA = ("emodb", "gtzan")
LEARNED = 0.3  # of the way from chance to a perfect score


@functools.cache
def clips(name):
    """The first seconds of each recording at about one level, with its label and group."""
    rows, rng = [], np.random.default_rng(0)
    for item in ew.Corpus.open(data_folder() / f"{name}.csv").items:
        x = ew.load(item.path, end=3 if name == "gtzan" else None, sample_rate=RATE).samples[
            : 3 * RATE
        ]
        x = x / x.std() * rng.uniform(0.04, 0.06)
        rows.append((x, item.label, next(filter(None, item.origin), item.name)))
    return rows


def written(folder, rows):
    paths = [Path(tempfile.mkdtemp(dir=folder), "clip.wav") for _ in rows]
    for path, (x, _, _) in zip(paths, rows, strict=True):
        wavfile.write(path, RATE, x.astype(np.float32))
    return ew.Corpus(paths, [row[1] for row in rows], groups=[row[2] for row in rows])


def planted(name, mark, rng, *, copies):
    labels, share, on_all = rng.choice([2, 4, 10]), rng.choice([1, 0.8]), rng.random() < 0.4
    k, variant = rng.random(2)
    on_all &= labels > 2
    # On all labels, each has its own strength and variant, and the last has none.
    turns = np.arange(labels - 1 if on_all else 1) / max(1, labels - 2)
    settings = list(zip(turns if on_all else [k], (variant + 0.85 * turns) % 1, strict=True))
    rows = []
    for number, at in enumerate(
        rng.permutation(len(clips(name)))[: copies * max(100, 20 * labels)]
    ):
        (x, _, group), label = clips(name)[at], number % labels
        if label < len(settings) and rng.random() < share:
            x = mark(x, *settings[label], rng)
        if PROPERTIES[mark] == "width" and x.ndim == 1:
            x = np.column_stack([x, x])
        rows.append((x, f"label{label}", group))
    return rows, f"{labels:2} labels, {'all' if on_all else 'one'}, {share:4.0%}, k {k:.1f}"


def outside_features(samples):
    """What a script of one's own might hold. Unlike the default system, it discards nothing."""
    channels = samples.reshape(len(samples), -1)
    x = channels.mean(axis=1)
    power = np.abs(signal.stft(x, nperseg=1024, noverlap=512)[2]) ** 2
    edges = np.unique(np.geomspace(1, 512, 48).astype(int)) - 1
    levels = np.log(1e-12 + np.add.reduceat(power, edges))
    side, kurtosis = channels[:, 0] - x, np.mean(x**4) / np.mean(x**2) ** 2
    scalars = x.std(), len(x), side.std() + 1e-4, kurtosis, np.abs(x).max() / x.std()
    falls = np.quantile(np.diff(levels[::4]), 0.05, axis=1)
    return [*levels.mean(axis=1), *levels[::2].std(axis=1), *falls, *np.log(scalars)]


def by_default_system(folder, rows):
    result = ew.run(written(folder, rows), interventions="polarity", audio=False)
    return result.evaluate, result.audit


def by_outside_model(folder, rows):
    half, model = len(rows) // 2, make_pipeline(StandardScaler(), LogisticRegression(max_iter=999))
    model.fit([outside_features(x) for x, _, _ in rows[:half]], [row[1] for row in rows[:half]])
    external = ew.External(
        lambda samples, rate: model.predict_proba([outside_features(samples)])[0],
        labels=model.classes_.tolist(),
        mono=False,
    )
    corpus = written(folder, rows[half:])
    audit = ew.audit(external, corpus, interventions="polarity", audio=False)
    return ew.evaluate(corpus, model=external), audit


def summary(audit):
    adverse = [each for each in audit.shortcuts if each.verdict in ("relies", "uses")]
    return "; ".join(f"{each.property} {each.verdict} {each.size():.0%}" for each in adverse)


def show_planted(marks, seeds):
    counts = Counter()
    models = {"default": by_default_system, "outside": by_outside_model}
    for seed, mark, name, model in itertools.product(seeds, marks, CORPORA, models):
        rng = np.random.default_rng([seed, zlib.crc32(f"{mark.__name__} {name} {model}".encode())])
        rows, settings = planted(name, mark, rng, copies=1 + (model == "outside"))
        with tempfile.TemporaryDirectory() as folder:
            evaluation, audit = models[model](folder, rows)
        score = evaluation.labels[0].f_score if "one" in settings else evaluation.balanced_accuracy
        learned = (score - evaluation.chance) / (1 - evaluation.chance) >= LEARNED
        first = next((each for each in audit.shortcuts[:1] if each.remedy), None)
        named = first.verdict if first and first.property == PROPERTIES[mark] else "MISSED"
        counts[model, named] += learned
        outcome = named if learned else "unlearned"
        case = f"{seed} {mark.__name__:10} {name} {model} {settings}"
        print(f"{case}: {score:4.0%} {outcome:9} {summary(audit)}", flush=True)
    for model in models:
        relies, uses, missed = (counts[model, each] for each in ("relies", "uses", "MISSED"))
        print(
            f"{model}: {relies + uses + missed} learned; first as relies {relies}, as uses {uses}"
        )


def hi_hat(x, rng):
    strikes = np.zeros(len(x))
    strikes[rng.integers(2000) :: int(RATE * rng.uniform(0.2, 0.35))] = 1
    envelope = signal.lfilter([1], [1, -np.exp(-1 / (rng.uniform(0.01, 0.05) * RATE))], strikes)
    hiss = butter(rng.normal(size=len(x)), 2, rng.uniform(4000, 6500), "high")
    return x + at_level(envelope * hiss, x, rng.uniform(-16, -8))


def honest_rows(name, rng):
    """Some of a corpus's own labels, or music with a hi-hat and without."""
    source = clips("gtzan" if name == "hi-hat" else name)
    source = [source[at] for at in rng.permutation(len(source))]
    if name == "hi-hat":
        pairs = zip(source[:120], itertools.cycle(["hi-hat", "none"]))
        return [
            (x if label == "none" else hi_hat(x, rng), label, by) for (x, _, by), label in pairs
        ]
    labels = rng.permutation(sorted({row[1] for row in source}))[: rng.choice([2, 4, 10])]
    return [row for row in source if row[1] in labels][: max(120, 25 * len(labels))]


def show_honest(seeds):
    accused, cases = Counter(), (*CORPORA, "hi-hat")
    for seed, name in itertools.product(seeds, cases):
        rows = honest_rows(name, np.random.default_rng(seed))
        with tempfile.TemporaryDirectory() as folder:
            audit = ew.run(written(folder, rows), audio=False).audit
        relies = any(each.verdict == "relies" for each in (*audit.shortcuts, *audit.findings))
        accused[name] += relies
        labels = ",".join(sorted({row[1] for row in rows}))[:40]
        print(f"{seed} {name} {labels}: {'RELIES' * relies} {summary(audit)}", flush=True)
    print("; ".join(f"{name}: relies in {accused[name]} of {len(seeds)}" for name in cases))


def remedy(folder, mark, rng):
    """Scores where both labels bear the mark: trained without it, with it on one, and debiased."""
    rows = [row for row in clips("gtzan") if row[1] in ("rock", "country")]
    artists, settings = rng.permutation(sorted({row[2] for row in rows})), rng.random(2)
    tested = set(artists[::2])

    def side(testing, marked):
        own = [row for row in rows if (row[2] in tested) == testing]
        changed = [mark(x, *settings, rng) if label in marked else x for x, label, _ in own]
        return written(folder, [(x, *row[1:]) for x, row in zip(changed, own, strict=True)])

    clean, biased, fair = side(False, ()), side(False, ["rock"]), side(True, ["rock", "country"])
    models = ew.train(clean), ew.train(biased), ew.train(biased, debias=PROPERTIES[mark])
    return [ew.evaluate(fair, model=model).balanced_accuracy for model in models]


def show_remedies(marks, seeds):
    means = []
    for mark in marks:
        with tempfile.TemporaryDirectory() as folder:
            scores = [remedy(folder, mark, np.random.default_rng(seed)) for seed in seeds]
        means.append(np.mean(scores, axis=0))
        print(f"{mark.__name__:11}", *(f"{each:.1%}" for each in means[-1]), flush=True)
    clean, biased, mended = np.sum(means, axis=0)
    print(f"won back in all: {(mended - biased) / (clean - biased):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["planted", "held-out", "honest", "remedy"])
    parser.add_argument("marks", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    chosen = [mark for mark in PROPERTIES if mark.__name__ in options.marks]
    if options.what == "honest":
        show_honest(options.seeds)
    elif options.what == "remedy":
        show_remedies(chosen or TUNED_ON, options.seeds)
    else:
        show_planted(chosen or (TUNED_ON if options.what == "planted" else HELD_OUT), options.seeds)
