"""What users wait for: --help, one prediction, and the whole of `run` on GTZAN."""

import statistics
import sys
import tempfile
from pathlib import Path

from harness import clip_path, data_folder
from processes import EARWITNESS, cost

LIBROSA = "import sys, librosa; y, sr = librosa.load(sys.argv[1]); librosa.feature.mfcc(y=y, sr=sr)"
KYMATIO = """
import os
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import sys; sys.path.insert(0, sys.argv[1])
from harness import measure
from stages.scattering import SAMPLES, stages
print(measure(next(iter(stages())))["peer"] * 30 * 22050 / SAMPLES)
"""


def in_turns(ours, peer, rounds=7):
    """Median wall seconds of two commands, after a first turn that fills their caches."""
    turns = [(cost(*ours).wall_seconds, cost(*peer).wall_seconds) for _ in range(rounds + 1)]
    return map(statistics.median, zip(*turns[1:], strict=True))


def report(folder):
    def run(corpus, jobs, cache):
        words = ["run", corpus, "--out", folder / "out", "--jobs", jobs]
        return cost(*EARWITNESS, *words, cache=folder / cache)

    cost(*EARWITNESS, "demo", "--out", folder / "demo", cache=folder / "warm-up")
    run(folder / "demo" / "corpus", 1, "warm-up")  # compiles
    corpus = data_folder() / "gtzan.csv"
    two, again, one = run(corpus, 2, "two"), run(corpus, 2, "two"), run(corpus, 1, "one")
    kymatio = float(cost(sys.executable, "-c", KYMATIO, Path(__file__).parent).output)
    print(
        f"run on GTZAN: {two.wall_seconds:.0f} s, {two.cpu_seconds:.0f} CPU s, "
        f"as much as Kymatio needs for {two.cpu_seconds / kymatio:.0f} clips; "
        f"{two.largest_mb:.0f} MB in the largest process"
    )
    print(
        f"a second run: {again.wall_seconds:.1f} s, {again.wall_seconds / two.wall_seconds:.1%} "
        f"of the first; {again.cpu_seconds:.1f} CPU s, {again.cpu_seconds / two.cpu_seconds:.1%}"
    )
    print(f"one job: {one.wall_seconds:.0f} s, {one.wall_seconds / two.wall_seconds:.2f} times two")

    ours, peer = in_turns([*EARWITNESS, "--help"], [sys.executable, "-c", "import numpy"])
    print(f"--help: {ours:.3f} s, {ours / peer:.1f} times importing NumPy")
    predict = [*EARWITNESS, "predict", folder / "out" / "model.safetensors", clip_path(0)]
    ours, peer = in_turns(predict, [sys.executable, "-c", LIBROSA, clip_path(0)])
    print(f"predict on one file: {ours:.2f} s; librosa's load and MFCC: {peer:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(scratch))
