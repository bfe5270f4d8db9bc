"""How often do the 95% intervals hold the truth, and how wide are they?

    python benchmarks/intervals.py    the figures of docs/scores.md; fails under 93%

Each group has its own chance of a right answer, drawn from a beta distribution such that answers
have a given correlation within a group. For a paired difference it has a chance of a gain and one
of a loss. Width is measured against Student's interval with the true standard error, which is what
an interval over that many groups could be at best.
"""

import argparse
import itertools
import sys

import numpy as np
from scipy import stats

from earwitness.evaluation.metrics import difference, score

# Groups, labels, and whether every group has every label, as speakers do.
DESIGNS = [
    (6, 2, False),
    (6, 3, False),
    (6, 5, True),
    (10, 2, False),
    (10, 7, True),
    (20, 10, False),
    (30, 10, False),
    (30, 4, True),
    (100, 10, False),
]
SIZES = [(5, 0), (5, 0.7), (40, 0), (40, 0.7)]  # of a group: typical, and the spread of its log
CORRELATIONS = (0, 0.1, 0.3)
ACCURACIES = (0.5, 0.7, 0.85, 0.95)
GAINS_AND_LOSSES = ((0.03, 0.03), (0.15, 0.15), (0.1, 0.01), (0.3, 0.1))


def simulate(design, size, correlation, truth, *, draws, seed=0):
    """The coverage and the relative width. `truth` is an accuracy, or a gain and a loss."""
    random = np.random.default_rng(seed)
    n_groups, n_labels, crossed = design
    sizes = np.maximum(2, size[0] * random.lognormal(0, size[1], n_groups)).round().astype(int)
    groups = np.repeat(np.arange(n_groups), sizes)
    labels = (np.arange(len(groups)) if crossed else groups) % n_labels

    def events(share):
        chances = np.full(n_groups, share)
        if correlation:
            firmness = 1 / correlation - 1
            chances = random.beta(share * firmness, (1 - share) * firmness, n_groups)
        return random.random(len(groups)) < chances[groups]

    if np.isscalar(truth):
        found = [score(labels, events(truth), groups) for _ in range(draws)]
    else:
        found = [difference(labels, *map(events, truth), groups) for _ in range(draws)]
        truth = truth[0] - truth[1]
    low, high = np.array([each.interval for each in found]).T
    freedom = n_groups - (1 if crossed else n_labels)
    best = 2 * stats.t.ppf(0.975, freedom) * np.std([each.value for each in found])
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low) / best


def table(draws):
    print("| groups | labels | coverage: mean, least | width | paired: mean, least | width |")
    print("|--:|---|--:|--:|--:|--:|")
    least = 1
    for design in DESIGNS:
        cells = []
        for truths in (ACCURACIES, GAINS_AND_LOSSES):
            cases = itertools.product(SIZES, CORRELATIONS, truths)
            coverage, width = np.array(
                [simulate(design, *case, draws=draws, seed=at) for at, case in enumerate(cases)]
            ).T
            least = min(least, coverage.min())
            cells += [
                f"{100 * coverage.mean():.1f}, {100 * coverage.min():.1f}",
                f"{np.median(width):.2f}",
            ]
        labels = f"{design[1]}, {'all in' if design[2] else 'one to'} each group"
        print(f"| {design[0]} | {labels} | {' | '.join(cells)} |", flush=True)
    return least


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=2000)
    sys.exit(int(table(parser.parse_args().draws) < 0.93))
