"""Open-set and out-of-distribution detection with the default features, as ROC AUC.

    python benchmarks/novelty.py

Known recordings are always of groups held out, in five folds. "Kept" is their share under the
threshold. Each label is left out of training in turn. Foreign audio is the other corpora, faint
hiss, noise from white to brown, and tones; the share of it that is rejected is in brackets.
"""

import clips
import numpy as np
from sklearn.metrics import roc_auc_score

import earwitness as ew
from earwitness.features.base import block_numbers
from earwitness.learning.novelty import THRESHOLD, NoveltyDetector, fit_novelty
from earwitness.models.system import System

FOLDS, SYSTEM = 5, System.named()


def synthetic():
    rng, count = np.random.default_rng(1), 3 * clips.RATE
    hz, times = np.fft.rfftfreq(count, 1 / clips.RATE), np.arange(count) / clips.RATE
    noises = [
        np.fft.irfft(np.fft.rfft(rng.normal(size=count)) / np.maximum(hz, 20) ** slope)
        for slope in np.linspace(0, 1, 20)
    ]
    return {
        "hiss": [1e-4 * rng.normal(size=count) for _ in range(10)],
        "noise": [0.1 * each / each.std() for each in noises],
        "tones": [0.3 * np.sin(2 * np.pi * each * times) for each in np.geomspace(60, 7000, 20)],
    }


def bags(samples):
    return np.stack([SYSTEM.bag(ew.Audio(each, clips.RATE)) for each in samples])


def detector(examples, chosen):
    return NoveltyDetector(
        fit_novelty(examples.take(np.flatnonzero(chosen)), np.ones(chosen.sum()))
    )


def roc_auc(known, novel):
    return roc_auc_score(np.repeat([0, 1], [len(known), len(novel)]), np.append(known, novel))


def measure(examples, folds, foreign):
    labels, rows, kept, found = examples.labels, examples.bags, [], {name: [] for name in foreign}
    for fold in range(FOLDS):
        fitted = detector(examples, folds != fold)
        known = fitted.novelty(rows[folds == fold])
        kept.append(known <= THRESHOLD)
        for name, others in foreign.items():
            novel = fitted.novelty(others)
            found[name].append((roc_auc(known, novel), np.mean(novel > THRESHOLD)))
    each = " ".join(f"{share.mean():.0%}" for share in kept)
    print(f"  kept {np.concatenate(kept).mean():.1%} (folds: {each})")
    left_out = []
    for label in np.unique(labels):
        tested = folds == label % FOLDS
        fitted = detector(examples, ~tested & (labels != label))
        known, novel = (
            fitted.novelty(rows[tested & own]) for own in (labels != label, labels == label)
        )
        left_out.append((roc_auc(known, novel), np.mean(novel > THRESHOLD)))
    for name, figures in {"label left out": left_out, **found}.items():
        print("  {}: {:.2f} ({:.0%})".format(name, *np.mean(figures, axis=0)))


def main():
    corpora, others = {}, {name: bags(samples) for name, samples in synthetic().items()}
    for name in clips.CORPORA:
        labels, groups, samples, folds = clips.load(name, FOLDS)
        labels, groups = (np.unique(each, return_inverse=True)[1] for each in (labels, groups))
        numbers, blocks = np.arange(len(labels)), block_numbers(SYSTEM.dims)
        examples = ew.Examples(bags(samples), labels, groups, numbers, labels.max() + 1, blocks)
        corpora[name], others[name] = (examples, folds), examples.bags[::3]
    for name, (examples, folds) in corpora.items():
        print(name)
        measure(examples, folds, {other: rows for other, rows in others.items() if other != name})


if __name__ == "__main__":
    main()
