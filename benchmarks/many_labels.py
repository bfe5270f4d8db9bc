"""Memory to train with many labels or tags: python benchmarks/many_labels.py {labels,limit,tags}

labels: `train` on 1,600 melodies of 1 s with 400 labels, with an empty cache.
limit: the ridge alone, on 30,000 synthetic rows of the default features' size with 10,000 labels.
tags: the ridge alone, on 100,000 synthetic rows of the default features' size with 500 tags.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from processes import EARWITNESS, cost
from scipy.io import wavfile

from earwitness.corpus.rules import MAX_LABELS
from earwitness.features.names import feature_set
from earwitness.learning.base import Examples
from earwitness.learning.ridge import RidgeLearner

RATE = 16000
rng = np.random.default_rng(0)


def labels():
    melodies, lines = rng.uniform(200, 3000, (400, 8)), ["path,label,group"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number in range(1600):
            hz = np.repeat(melodies[number % 400] * rng.uniform(0.9, 1.1, 8), RATE // 8)
            samples = 0.3 * np.sin(2 * np.pi * hz.cumsum() / RATE) + rng.normal(0, 0.03, RATE)
            wavfile.write(folder / f"{number}.wav", RATE, samples.astype(np.float32))
            lines.append(f"{number}.wav,melody {number % 400},player {number // 40}")
        (folder / "table.csv").write_text("\n".join(lines))
        words = "train", folder / "table.csv", "--out", folder / "model.safetensors"
        spent = cost(*EARWITNESS, *words, cache=folder / "cache")
    print(
        f"train with 400 labels: {spent.cpu_seconds:.0f} CPU s, "
        f"{spent.largest_mb:,.0f} MB in the largest process"
    )


def limit():
    blocks, numbers = feature_set("default").dims["block"], np.arange(30_000)
    means = rng.standard_normal((MAX_LABELS, len(blocks)), np.float32)

    def bags(labels):
        rows = rng.standard_normal((len(labels), len(blocks)), np.float32)
        rows += means[labels]
        return rows[:, None]

    labels = numbers % MAX_LABELS
    fitted = timed_fit(Examples(bags(labels), labels, numbers, numbers, MAX_LABELS, blocks))
    truth = rng.permutation(MAX_LABELS)[:1000]
    answers = RidgeLearner().scores(fitted, bags(truth)).argmax(axis=1)
    print(f"{np.mean(answers == truth):.1%} of new rows are right")


def tags():
    blocks, numbers = feature_set("default").dims["block"], np.arange(100_000)
    truth = rng.random((len(numbers), 500), np.float32) < np.geomspace(0.2, 0.001, 500)
    rows = rng.standard_normal((len(numbers), len(blocks)), np.float32)
    rows[:, :500] += 4 * truth
    strata = truth.argmax(axis=1)
    examples = Examples(
        rows[:, None], strata, numbers // 5, numbers, 500, blocks, None, "multilabel", truth
    )
    timed_fit(examples)


def timed_fit(examples):
    start = time.process_time()
    fitted = RidgeLearner().fit(examples)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{time.process_time() - start:.0f} CPU s, {peak / 1e6:.1f} GB with the rows themselves")
    return fitted


if __name__ == "__main__":
    if sys.argv[1:] not in (["labels"], ["limit"], ["tags"]):
        sys.exit(__doc__)
    globals()[sys.argv[1]]()
