"""How often are the audit's verdicts wrong? Simulated answers go through its own statistics.

    python benchmarks/calibration.py            the calibration figures; fails on a miss
    python benchmarks/calibration.py --power    the power at other sizes and drops

A simulated model is right on 75% of ten labels. Each group has its own chance of being right, of
being harmed by an intervention and of being helped by it, drawn so that these events, as zeros and
ones, have a correlation of 0.3 within a group. Every intervention also shakes some answers, as
many from right to wrong as back, so that having no effect does not mean having no flips.
"""

import argparse
import functools
import sys
from collections import Counter
from dataclasses import astuple

import numpy as np

from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.following import FIRST_LOOK, WORST_LABEL_LOOK, FollowTest, Look
from earwitness.auditing.looks import Looks
from earwitness.auditing.sampling import choose_sample
from earwitness.auditing.stages import in_stages, late_look
from earwitness.auditing.verdicts import ADVERSE, judge

LABELS = 10
ACCURACY = 0.75
CORRELATION = 0.3
GROUP_SIZE = 5
INTERVENTIONS = 12
PROPERTIES = 8
SPARE_CALLS = 400  # for a late look
STAGED = True
SHAKEN = 0.02  # the share of answers that flip with no effect on the score


def group_chances(random, shares, groups):
    """A row of chances for each recording, shared within a group. Their mean is `shares`."""
    chances = np.zeros((groups, len(shares)))
    possible = np.asarray(shares) > 0
    chances[:, possible] = random.dirichlet(
        np.asarray(shares)[possible] * (1 / CORRELATION - 1), groups
    )
    return chances.repeat(GROUP_SIZE, axis=0)


def staged(audited, before, afters, size=None):
    """The verdicts, as an audit of `size` recordings reaches them in stages, and its calls."""
    size, no_flips = size or len(before), np.zeros(len(before), bool)
    looks = Looks.before(size, late=size < len(before)) if STAGED else Looks(size)

    def answer(names, size):
        return {name: Answers(*(each[:size] for each in astuple(afters[name]))) for name in names}

    heard = in_stages(audited, before, no_flips, looks, [*afters], answer)
    judged = judge(audited, before, no_flips, heard, looks)
    undecided, size = late_look(judged, looks, len(before), SPARE_CALLS)
    if undecided:
        heard |= answer(undecided, size)
        judged = judge(audited, before, no_flips, heard, looks)
    return [each.verdict for each in judged.values()], sum(map(len, heard.values()))


def simulate(random, *, drop, groups, shaken=SHAKEN, size=None):
    """One audit, in which the first intervention has this true drop and the others none.

    An intervention harms a right answer, or helps a wrong one, with a chance of the group's own.
    """
    members = np.arange(groups).repeat(GROUP_SIZE)
    labels = members % LABELS
    wrong = (labels + 1) % LABELS
    right = (
        random.random(len(labels)) < group_chances(random, [ACCURACY, 1 - ACCURACY], groups)[:, 0]
    )
    before = np.where(right, labels, wrong)
    order = choose_sample(labels, members, limit=None, seed=int(random.integers(2**31)))

    def after(true_drop):
        harm, aid = (true_drop + shaken / 2) / ACCURACY, shaken / 2 / (1 - ACCURACY)
        harmed, helped = (
            random.random(len(labels)) < group_chances(random, [chance, 1 - chance], groups)[:, 0]
            for chance in (harm, aid)
        )
        answers = np.where(np.where(right, ~harmed, helped), labels, wrong)
        return Answers.of_labels(before[order], answers[order])

    afters = {str(index): after(drop if index == 0 else 0) for index in range(INTERVENTIONS)}
    audited = AuditSet(labels[order], members[order], seed=int(random.integers(2**31)))
    return staged(audited, before[order], afters, size)


def rates(*, drop, groups=40, shaken=SHAKEN, audits=1000, seed=0, size=None):
    """The share of audits with each verdict on the first intervention, and with any finding."""
    random = np.random.default_rng([seed, round(1000 * drop), groups])
    counts = Counter()
    for _ in range(audits):
        verdicts, calls = simulate(random, drop=drop, groups=groups, shaken=shaken, size=size)
        counts["calls"] += calls
        counts[verdicts[0]] += 1
        counts["found"] += verdicts[0] in ADVERSE
        counts["any finding"] += any(verdict in ADVERSE for verdict in verdicts)
    return Counter({key: count / audits for key, count in counts.items()})


class SimulatedTest(FollowTest):
    """With two labels every idle flip looks like following, so that hardest case is taken."""

    def __init__(self, random, units, order, followed, shaken):
        super().__init__(units, labels=2)
        self.random, self.order, self.chances = random, order, (followed + shaken, shaken)
        self.first = self.drawn(order[:FIRST_LOOK], "look")

    def drawn(self, rows, kind):
        """A look's outcomes are drawn when it is planned, and shown when it is run."""
        chance, groups = self.chances[kind == "control"], len(self.order) // GROUP_SIZE
        chances = group_chances(self.random, [chance, 1 - chance], groups)[:, 0]
        outcomes = self.random.random(len(chances)) < chances
        return Look({at: bool(outcomes[at]) for at in rows}, targets=dict.fromkeys(rows, "other"))

    def look_at(self, label):
        return self.drawn(self.order[FIRST_LOOK:][:WORST_LABEL_LOOK], "look")

    def control(self, look):
        return self.drawn([*look.targets], "control")


def simulate_transplants(random, *, shaken, followed=0.0, groups=40):
    """The verdict on each property, of which the first is truly `followed` by this share."""
    units = np.arange(groups).repeat(GROUP_SIZE)
    order, verdicts = random.permutation(len(units)).tolist(), []
    for true_share in [followed] + [0] * (PROPERTIES - 1):
        test = SimulatedTest(random, units, order, true_share, shaken)
        for looks in test.stages(PROPERTIES):
            for look in looks:
                look.followed = dict(look.changes)
                look.turned = look.hits
        verdicts.append(test.verdict(PROPERTIES))
    return verdicts


def calibrate(audits, shaken, groups):
    def transplants(followed):
        random = np.random.default_rng(0)
        return [
            simulate_transplants(random, shaken=shaken, followed=followed) for _ in range(audits)
        ]

    accused = np.mean(["relies" in each for each in transplants(0)])
    simulated = functools.partial(rates, groups=groups, audits=audits, shaken=shaken, size=200)
    null = simulated(drop=0)
    false_alarms = null["any finding"] + accused
    found = simulated(drop=0.15)["found"]
    missed = simulated(drop=0.08)["clear"]
    named = np.mean([each[0] == "relies" for each in transplants(0.5)])
    cleared = np.mean([each[0] == "clear" for each in transplants(0.15)])
    print(f"No effect: any finding in   {false_alarms:6.1%}  (at most 6.5%); relies {accused:.1%}")
    print(f"No effect: clear in         {null['clear']:6.1%}, after {null['calls']:,.0f} calls")
    print(f"Drop of 15: found in        {found:6.1%}  (at least 95%)")
    print(f"Drop of 8: called clear in  {missed:6.1%}  (at most 6.5%)")
    print(f"50% follow: relies in       {named:6.1%}")
    print(f"15% follow: called clear in {cleared:6.1%}  (at most 6.5%)")
    return max(false_alarms, missed, cleared) <= 0.065 and found >= 0.95


def power(audits, shaken):
    drops = (0, 0.02, 0.05, 0.08, 0.10, 0.15, 0.20)
    print("| recordings (groups) | " + " | ".join(f"{100 * drop:g}" for drop in drops) + " |")
    print("|---" * (len(drops) + 1) + "|")
    for groups in (20, 40, 100, 200):
        row = [rates(drop=drop, groups=groups, audits=audits, shaken=shaken) for drop in drops]
        cells = " | ".join(f"{100 * cell['found']:.0f} / {100 * cell['clear']:.0f}" for cell in row)
        print(f"| {GROUP_SIZE * groups} ({groups}) | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--power", action="store_true")
    parser.add_argument("--audits", type=int, default=1000)
    parser.add_argument("--shaken", type=float, default=SHAKEN)
    parser.add_argument("--whole", action="store_true", help="the same audits, with no early look")
    parser.add_argument("--corpus", type=int, default=40, help="groups; 40 are sampled at first")
    options = parser.parse_args()
    STAGED = not options.whole
    if options.power:
        power(options.audits, options.shaken)
    elif not calibrate(options.audits, options.shaken, options.corpus):
        sys.exit(1)
