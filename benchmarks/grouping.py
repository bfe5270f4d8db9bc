"""How much of the leak inferred groups close, and how often cues are found where none are.

python benchmarks/grouping.py [--jobs N] [--seeds N]
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

import numpy as np
from harness import data_folder

import earwitness as ew
from earwitness.audio.encode import encode
from earwitness.corpus.split import split_into_folds
from earwitness.corpus.survey import survey
from earwitness.evaluation.cross_validation import out_of_fold
from earwitness.inspection.cues import find_cues
from earwitness.inspection.measures import measure_families
from earwitness.learning.contrasts import Contrast
from earwitness.models.extraction import extract_corpus
from earwitness.models.system import System
from earwitness.properties.names import choose_properties
from earwitness.workflows.synthesiser import STYLES, Band, play


def synthetic(folder, *, artists, tracks, seed=1):
    """Four labels of rising tempo and ring, which overlap: each artist strays from the label."""
    rng = np.random.default_rng(seed)
    rows = []
    for label in range(4):
        for artist in range(artists):
            tempo = 85 * 1.2 ** (label + rng.normal(0, 0.35))
            ring = 0.08 * 1.4 ** (label + rng.normal(0, 0.5))
            style = dataclasses.replace(
                STYLES["rock"], beats_per_minute=(0.96 * tempo, 1.04 * tempo), ring_seconds=ring
            )
            band = Band.draw(rng)
            for track in range(tracks):
                path = Path(folder, f"{tracks}-{label}-{artist}-{track}.flac")
                path.write_bytes(encode(play(style, band, 6, rng), "flac"))
                rows.append((path, label, f"{label}-{artist}"))
    return ew.Corpus(*zip(*rows, strict=True))


def one_per_artist(corpus):
    """Real music with no artist effect: the first recording of each group."""
    firsts = {each.group: each for each in reversed(survey(corpus).items) if any(each.origin)}
    rows = sorted((each.path, each.label, each.artist) for each in firsts.values())
    return ew.Corpus(*zip(*rows, strict=True))


def score(found, *, grouped, seeds):
    features, scores = extract_corpus(System.named(), found.items), []
    for seed in range(seeds):
        split = split_into_folds(found, features.usable, folds=5, grouped=grouped, seed=seed)
        scores.append(out_of_fold(features, split, description=None).scored.score().value)
    return 100 * np.mean(scores)


def compare(name, corpus, seeds):
    named = survey(corpus)
    unnamed = survey(ew.Corpus(corpus.paths, corpus.labels))
    random = score(named, grouped=False, seeds=seeds)
    inferred, artist = (score(each, grouped=True, seeds=seeds) for each in (unnamed, named))
    closed = f"{(random - inferred) / (random - artist):.0%}" if random - artist > 2 else "no gap"
    print(
        f"| {name} | {len(named.items)} | {random:.1f} | {inferred:.1f} | {artist:.1f} | {closed} |"
    )


def false_cues(corpus, trials=200):
    """The share of corpora with any cue, once labels are shuffled among the groups."""
    found = survey(corpus)
    measures = measure_families(
        found.items, np.arange(len(found.items)), choose_properties(None), Contrast()
    )
    groups = np.array([each.group for each in found.items])
    labels = np.array(corpus.labels)[np.unique(groups, return_index=True)[1]]
    rng = np.random.default_rng(0)
    trial_cues = (
        find_cues(measures, rng.permutation(labels)[groups], groups, seed=seed)
        for seed in range(trials)
    )
    return np.mean([any(cue.significant for cue in cues) for cues in trial_cues])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trials", type=int, default=200, help="shuffled corpora, for the cues")
    options = parser.parse_args()
    gtzan = ew.Corpus.open(data_folder() / "gtzan.csv")
    with ew.workers(options.jobs), tempfile.TemporaryDirectory() as folder:
        corpora = {
            "GTZAN": gtzan,
            "synthetic, 8 tracks an artist": synthetic(folder, artists=10, tracks=8),
            "GTZAN, one clip an artist": one_per_artist(gtzan),
            "synthetic, one track an artist": synthetic(folder, artists=80, tracks=1),
        }
        print("| corpus | recordings | random | inferred | by artist | gap closed |")
        for name, corpus in corpora.items():
            compare(name, corpus, options.seeds)
        for name in list(corpora)[: 2 if options.trials else 0]:
            print(f"{name}: a cue in {false_cues(corpora[name], options.trials):.1%} of shuffles")


if __name__ == "__main__":
    main()
