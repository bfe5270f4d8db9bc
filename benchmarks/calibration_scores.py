"""How often are the intervals and verdicts for tags and numbers wrong?

    python benchmarks/calibration_scores.py [--audits N]

Simulated scores go through the audit's own statistics. A score is the truth plus noise, and both
have a correlation of 0.3 within a group of 5. Every intervention draws a part of the noise afresh,
which moves the scores and leaves the metric as it is. A true drop adds to the noise.
"""

import argparse
import functools
from collections import Counter

import numpy as np
from calibration import CORRELATION, GROUP_SIZE, INTERVENTIONS, staged
from scipy.optimize import brentq
from scipy.special import expit, ndtri

from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.sampling import choose_sample
from earwitness.auditing.shifts import Shift
from earwitness.auditing.verdicts import ADVERSE
from earwitness.corpus.item import Item
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.multilabel import Multilabel
from earwitness.learning.regression import Regression
from earwitness.learning.scores import NUMBER, Scores

TAG_SHARES = np.geomspace(0.03, 0.4, 12)
TASKS = {
    "tags": Multilabel(tuple(f"tag {at:02}" for at in range(len(TAG_SHARES)))),
    "numbers": Regression((NUMBER,)),
    "skewed numbers": Regression((NUMBER,)),
}
IDLE = 0.1  # of the noise's deviation


class Sample:
    def __init__(self, name, groups, random):
        self.task, self.random = TASKS[name], random
        self.groups = np.arange(groups).repeat(GROUP_SIZE)
        latent, self.noise = self.draw(), self.draw()
        self.truth = {"tags": latent < ndtri(TAG_SHARES), "numbers": latent}.get(
            name, np.exp(latent / 2) / 0.6
        )

    def draw(self):
        own, shared = self.random.normal(size=(2, len(self.groups), len(self.task.labels)))
        return np.sqrt(CORRELATION) * shared[self.groups] + np.sqrt(1 - CORRELATION) * own

    def scores(self, *, idle=0.0, added=0.0):
        noise = np.sqrt(1 - idle**2) * self.noise + np.hypot(idle, added) * self.draw()
        tags = isinstance(self.task, Multilabel)
        values = expit(1.5 * (2 * self.truth + noise) - 4) if tags else self.truth + 0.7 * noise
        return Scores.matrix(self.task.labels, values)

    def metric(self, scores):
        return self.task.credit(self.truth, scores.values, self.groups).mean()


@functools.cache
def noise_for(name, drop):
    def excess(added):
        sample = Sample(name, 10_000, np.random.default_rng(0))
        return sample.metric(sample.scores()) - sample.metric(sample.scores(added=added)) - drop

    return brentq(excess, 0, 3, xtol=0.005) if drop else 0.0


def verdicts(name, random, drop, *, by_scores):
    """Of one audit, in which the first intervention has this true drop and the others none."""
    sample = Sample(name, 40, random)
    before, afters, everyone = sample.scores(), {}, np.ones(len(sample.groups), bool)
    seed = int(random.integers(2**31))
    order = choose_sample(sample.task.strata(sample.truth), sample.groups, limit=None, seed=seed)
    for at in range(INTERVENTIONS):
        after = sample.scores(idle=IDLE, added=noise_for(name, drop) * (at == 0))
        moved = Shift(before, after, sample.task.name).moved & by_scores
        afters[str(at)] = Answers(after.values[order], moved[order], everyone, everyone)
    audited = AuditSet(sample.truth, sample.groups, seed, task=sample.task, by_scores=True)
    return staged(audited.take(order), before.values[order], afters)[0]


def rates(name, drop, audits, *, by_scores=True):
    """Without `by_scores`, the test of the metric stands alone."""
    random, counts = np.random.default_rng(round(100 * drop)), Counter()
    for _ in range(audits):
        first, *rest = verdicts(name, random, drop, by_scores=by_scores)
        counts.update([first, *["found"] * (first in ADVERSE)])
        counts["any"] += any(each in ADVERSE for each in (first, *rest))
    return Counter({key: count / audits for key, count in counts.items()})


def coverage(name, groups, trials):
    """How often the 95% interval holds the metric of a very large sample."""
    large = Sample(name, 20_000, np.random.default_rng(0))
    truth, random, held = large.metric(large.scores()), np.random.default_rng(groups), 0
    for _ in range(trials):
        sample = Sample(name, groups, random)
        labels, rows = np.array(sample.task.labels), zip(sample.truth, sample.groups, strict=True)
        items = [
            Item("", "", tags=tuple(labels[row]), group=group)
            if name == "tags"
            else Item("", "", value=float(row[0]), group=group)
            for row, group in rows
        ]
        low, high = ScoredItems(sample.task, items, sample.scores()).score().interval
        held += low <= truth <= high
    return held / trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--audits", type=int, default=400)
    audits = parser.parse_args().audits
    print(
        "| | no effect: any finding | no effect: clear | 15 points: found | 8 points: clear |",
        end="",
    )
    print(" the last two by the metric alone | coverage with 10, 40 and 200 groups |")
    for name in TASKS:
        null, cells = rates(name, 0, audits), []
        for by_scores in (True, False):
            cells += [rates(name, 0.15, audits, by_scores=by_scores)["found"]]
            cells += [rates(name, 0.08, audits, by_scores=by_scores)["clear"]]
        covered = [coverage(name, groups, audits) for groups in (10, 40, 200)]
        print(
            "|",
            name,
            *(f"| {each:.1%}" for each in (null["any"], null["clear"], *cells, *covered)),
            "|",
        )
