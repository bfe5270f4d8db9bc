"""How much a timeline loses against the clips alone, and what a stream costs.

    python benchmarks/timelines.py [CORPUS...]     # emodb, gtzan, everyday, words
    python benchmarks/timelines.py --stream

Recordings are joined from 24 clips each, of unequal lengths and of groups that the model has not
heard. "By clip" takes the label that covers most of a clip, and "by time" the share of all time.
"""

import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import clips
import numpy as np
from scipy.io import wavfile

import earwitness as ew
from earwitness.models.timeline import events

JOINED, RECORDINGS, RATE = 24, 7, clips.RATE


def trained(name):
    """A model, and the labels and samples of the third of the groups that it has not heard."""
    labels, groups, samples, folds = clips.load(name, 3)
    taught, unheard = np.flatnonzero(folds != 1), np.flatnonzero(folds == 1)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{at}.wav") for at in taught]
        for path, at in zip(paths, taught, strict=True):
            wavfile.write(path, RATE, samples[at])
        model = ew.train(ew.Corpus(paths, [*labels[taught]], groups=[*groups[taught]]))
    order = np.random.default_rng(1).permutation(unheard)
    return model, [(labels[at], samples[at]) for at in order]


def accuracies(model, parts, **options):
    """By clip and by time."""
    found = events(list(model.stream([samples for _, samples in parts], RATE, **options)))
    edges = np.cumsum([0, *(len(samples) for _, samples in parts)]) / RATE
    right = seconds = 0
    for (label, _), start, end in zip(parts, edges, edges[1:], strict=False):
        covered = Counter()
        for each in found:
            overlap = min(end, each.end_seconds) - max(start, each.start_seconds)
            covered[each.predicted] += max(overlap, 0)
        right, seconds = right + (covered.most_common(1)[0][0] == label), seconds + covered[label]
    return right / len(parts), seconds / edges[-1]


def timelines(names):
    for name in names:
        model, unheard = trained(name)
        starts = range(0, len(unheard) - JOINED + 1, JOINED)[:RECORDINGS]
        recordings = [unheard[start : start + JOINED] for start in starts]
        alone = np.array(
            [
                np.mean([model.predict(ew.Audio(x, RATE)).label == label for label, x in parts])
                for parts in recordings
            ]
        )
        print(f"{name}: {len(recordings)} recordings, window {model.window} s")
        print(f"  clips alone {alone.mean():.1%}")
        for kind, options in (("default", {}), ("regular", {"window": model.window})):
            by_clip, by_time = np.transpose([accuracies(model, p, **options) for p in recordings])
            losses = " ".join(f"{100 * each:.0f}" for each in alone - by_clip)
            print(f"  {kind}: by clip {by_clip.mean():.1%}, by time {by_time.mean():.1%}; {losses}")


def stream():
    """Speech in blocks of 20 ms."""
    model, unheard = trained("emodb")
    loop, size = np.concatenate([samples for _, samples in unheard]), RATE // 50

    def listen(seconds, **options):
        given = 0

        def blocks():
            nonlocal given
            while given < seconds * RATE:
                given += size
                yield loop[(given - size) % (len(loop) - size) :][:size]

        for each in model.stream(blocks(), RATE, **options):
            yield given / RATE - each.end_seconds

    for seconds, options in ((3600, {}), (600, {"window": model.window})):
        start = time.process_time()
        delays = list(listen(seconds, **options))
        cpu = time.process_time() - start
        print(
            f"{options or 'default'}: {cpu:.0f} CPU s, {cpu / seconds:.2%} of real time, "
            f"{1000 * cpu / len(delays):.0f} ms a window; after a window's end it waits for "
            f"{np.median(delays):.2f} s of audio, and at most {max(delays):.2f} s"
        )
    for seconds in (30, 300):
        tracemalloc.start()
        sum(listen(seconds))
        print(f"{seconds} s: at most {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    with ew.workers(1):
        stream() if "--stream" in sys.argv else timelines(sys.argv[1:] or clips.CORPORA)
