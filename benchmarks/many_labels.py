"""Memory to train with many labels or tags: python benchmarks/many_labels.py {labels,tags}

labels: `train` on 1,600 melodies of 1 s with 400 labels, with an empty cache.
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
    print(f"{spent.cpu_seconds:.0f} CPU s, {spent.largest_mb:,.0f} MB in the largest process")


def tags():
    blocks, numbers = feature_set("default").dims["block"], np.arange(100_000)
    truth = rng.random((len(numbers), 500), np.float32) < np.geomspace(0.2, 0.001, 500)
    rows = rng.standard_normal((len(numbers), len(blocks)), np.float32)
    rows[:, :500] += 4 * truth
    strata = truth.argmax(axis=1)
    examples = Examples(
        rows[:, None], strata, numbers // 5, numbers, 500, blocks, None, "multilabel", truth
    )
    start = time.process_time()
    RidgeLearner().fit(examples)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{time.process_time() - start:.0f} CPU s, {peak / 1e6:.1f} GB with the rows themselves")


if __name__ == "__main__":
    if sys.argv[1:] not in (["labels"], ["tags"]):
        sys.exit(__doc__)
    globals()[sys.argv[1]]()
