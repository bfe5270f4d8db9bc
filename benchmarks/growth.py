"""Seconds of each job on N and 10 N clips of 1 s, as a command and from Python.

    python benchmarks/growth.py [N]

The jobs of one column share a cache that starts empty, so the first reads the audio for the rest.
A command has its CPU time, with its start-up. Python has wall time, as its worker lives on.
"""

import contextlib
import json
import os
import sys
import tempfile
import time
import wave
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from harness import clip_path
from processes import EARWITNESS, cost

import earwitness as ew

RATE = 22050
MODELS = """
import numpy as np

def bands(samples, sample_rate):
    power = np.abs(np.fft.rfft(samples, 2**15)[:-1]) ** 2
    return np.log(power.reshape(32, -1).mean(axis=1) + 1e-9)

def bright(samples, sample_rate):
    return "low" if np.diff(samples).std() < THRESHOLD * samples.std() else "high"
"""


def blocks(path):
    with wave.open(path) as file:
        while block := file.readframes(1024):
            yield np.frombuffer(block, "<i2")


def jobs(size):
    """Each as the words of a command, and as a call."""
    model, mfcc, limit = "models.py:bright", {"features": "mfcc"}, f"--limit {size}"
    return {
        "a dataset's folders; cues": ("inspect clips", lambda: ew.inspect("clips")),
        "scores by column; errors page; exports": (
            "evaluate labels.jsonl --html page.html --export paper",
            lambda: [(r := ew.evaluate("labels.jsonl")).to_html(), r.export("paper-2")],
        ),
        "tags": ("evaluate tags.csv", lambda: ew.evaluate("tags.csv")),
        "numbers": ("evaluate numbers.csv", lambda: ew.evaluate("numbers.csv")),
        "segments of one file": (
            "features segments.csv --features mfcc --out features",
            lambda: ew.save_features("segments.csv", "features-2", **mfcc),
        ),
        "a joined encoder": (
            "evaluate labels.jsonl --features mfcc+models.py:bands",
            lambda: ew.evaluate("labels.jsonl", features="mfcc+models.py:bands"),
        ),
        "debias": (
            "evaluate labels.jsonl --features mfcc --debias colour",
            lambda: ew.evaluate("labels.jsonl", debias="colour", **mfcc),
        ),
        "audit with shortcuts": (
            f"audit {model} two.csv --interventions gain {limit} --out audit",
            lambda: ew.audit(model, "two.csv", interventions="gain", limit=size),
        ),
        "audit with a baseline": (
            f"audit {model} two.csv --interventions gain {limit} --baseline audit/results.json",
            lambda: ew.audit(
                model, "two.csv", interventions="gain", limit=size, baseline="audit/results.json"
            ),
        ),
        "two models compared": (
            f"evaluate two.csv --model {model} --model {model}",
            lambda: ew.evaluate("two.csv", model=[model, model]),
        ),
        "training, with novelty": (
            "train labels.jsonl --out model.safetensors",
            lambda: ew.train("labels.jsonl"),
        ),
        "rejecting": (
            "predict model.safetensors clips --reject",
            lambda: ew.predict("model.safetensors", "clips", reject=True),
        ),
        "a timeline of N seconds": (
            "predict model.safetensors long.wav --events events.txt",
            lambda: ew.predict("model.safetensors", "long.wav", timeline=True),
        ),
        "a stream of N seconds": (
            "predict model.safetensors - < long.wav",
            lambda: [*ew.load_model("model.safetensors").stream(blocks("long.wav"), RATE)],
        ),
    }


def write_wav(path, samples):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.clip(16384 * samples, -32768, 32767).astype("<i2").tobytes())


def write_corpora(size):
    """Five cuts from each of some GTZAN clips, which is their group."""
    rows, pieces = [], []
    for number in range(size):
        source, start = clip_path(number // 5), 5 * (number % 5) + 2
        pieces.append(ew.load(source, start=start, end=start + 1, sample_rate=RATE).samples)
        label, group = source.parent.name, f"speaker{number // 5}"
        rows.append({"path": f"clips/{label}/{group}_{number}.wav", "label": label, "group": group})
        write_wav(rows[-1]["path"], pieces[-1])
    write_wav("long.wav", np.concatenate(pieces))
    brightness = np.array([np.diff(each).std() / each.std() for each in pieces])
    middle = np.median(brightness)
    lines = (json.dumps(row | {"device": "ab"[at % 2]}) for at, row in enumerate(rows))
    Path("labels.jsonl").write_text("\n".join(lines))
    Path("models.py").write_text(MODELS.replace("THRESHOLD", str(middle)))
    sides = np.where(brightness < middle, "low", "high")
    for name, column, cells in (
        ("two", "label", sides),
        (
            "tags",
            "tags",
            [f"{row['label']}; {side}" for row, side in zip(rows, sides, strict=True)],
        ),
        ("numbers", "label", brightness),
    ):
        lines = (
            f"{row['path']},{cell},{row['group']}" for row, cell in zip(rows, cells, strict=True)
        )
        Path(f"{name}.csv").write_text("\n".join([f"path,{column},group", *lines]))
    segments = (f"long.wav,{at},{at + 1},x" for at in range(size))
    Path("segments.csv").write_text("\n".join(["path,start,end,label", *segments]))


def measured(size):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["EARWITNESS_CACHE"] = "making"
        write_corpora(size)
        os.environ["EARWITNESS_CACHE"] = f"{folder}/python"
        for name, (words, call) in jobs(size).items():
            shell = f'"$@" {words} --jobs 1'
            command = cost("sh", "-c", shell, "sh", *EARWITNESS, cache=f"{folder}/command")
            start = time.perf_counter()
            with ew.workers(1):
                call()
            yield name, (command.cpu_seconds, time.perf_counter() - start)
            print(f"{size}: {name}", file=sys.stderr)


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 150
    small, large = dict(measured(size)), dict(measured(10 * size))
    print(f"| job | command: {size}, {10 * size:,} | Python |")
    for name in small:
        command, python = zip(small[name], large[name], strict=True)
        cells = (", ".join(f"{each:.1f}" for each in pair) for pair in (command, python))
        print("|", " | ".join([name, *cells]), "|")
