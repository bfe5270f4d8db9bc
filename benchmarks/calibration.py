"""How often are the audit's verdicts wrong? Simulated answers go through its own statistics.

    python benchmarks/calibration.py            the calibration figures; fails on a miss
    python benchmarks/calibration.py --power    the tables of power in docs/verdicts.md

A simulated model is right on 75% of ten labels. Each group has its own chance of being right, of
being harmed by an intervention and of being helped by it, drawn so that these events, as zeros and
ones, have a correlation of 0.3 within a group. Every intervention also shakes some answers, as
many from right to wrong as back, so that having no effect does not mean having no flips.
"""

import argparse
import sys
from collections import Counter

import numpy as np

from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.transplants import FIRST_LOOK, WORST_LABEL_LOOK, worth_a_second_look
from earwitness.auditing.verdicts import ADVERSE, judge, judge_shortcut

LABELS = 10
ACCURACY = 0.75
CORRELATION = 0.3
GROUP_SIZE = 5
INTERVENTIONS = 12
PROPERTIES = 8
SHAKEN = 0.02  # the share of answers that flip with no effect on the score


def group_chances(random, shares, groups):
    """A row of chances for each recording, shared within a group. Their mean is `shares`."""
    chances = np.zeros((groups, len(shares)))
    possible = np.asarray(shares) > 0
    chances[:, possible] = random.dirichlet(
        np.asarray(shares)[possible] * (1 / CORRELATION - 1), groups
    )
    return chances.repeat(GROUP_SIZE, axis=0)


def simulate(random, *, drop, groups, shaken=SHAKEN):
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

    def after(true_drop):
        harm, aid = (true_drop + shaken / 2) / ACCURACY, shaken / 2 / (1 - ACCURACY)
        harmed, helped = (
            random.random(len(labels)) < group_chances(random, [chance, 1 - chance], groups)[:, 0]
            for chance in (harm, aid)
        )
        return Answers.of_labels(before, np.where(np.where(right, ~harmed, helped), labels, wrong))

    afters = {str(index): after(drop if index == 0 else 0) for index in range(INTERVENTIONS)}
    audited = AuditSet(labels, members, seed=int(random.integers(2**31)))
    return [found.verdict for found in judge(audited, before, before != before, afters).values()]


def rates(*, drop, groups=40, shaken=SHAKEN, audits=1000, seed=0):
    """The share of audits with each verdict on the first intervention, and with any finding."""
    random = np.random.default_rng([seed, round(1000 * drop), groups])
    counts = Counter()
    for _ in range(audits):
        verdicts = simulate(random, drop=drop, groups=groups, shaken=shaken)
        counts[verdicts[0]] += 1
        counts["found"] += verdicts[0] in ADVERSE
        counts["any finding"] += any(verdict in ADVERSE for verdict in verdicts)
    return Counter({key: count / audits for key, count in counts.items()})


def simulate_transplants(random, *, shaken, followed=0.0, groups=40):
    """The verdict on each property, of which the first is truly `followed` by this share.

    With two labels every idle flip looks like following, so that hardest case is taken.
    """
    units = np.arange(groups).repeat(GROUP_SIZE)
    order = random.permutation(len(units))
    looks = order[:FIRST_LOOK], order[FIRST_LOOK:][:WORST_LABEL_LOOK]

    def turned(rows, chance):
        draws = (
            random.random(len(units)) < group_chances(random, [chance, 1 - chance], groups)[:, 0]
        )
        return dict(zip(rows.tolist(), draws[rows].tolist(), strict=True))

    verdicts = []
    for true_share in [followed] + [0] * (PROPERTIES - 1):
        pairs = [(turned(rows, true_share + shaken), turned(rows, shaken)) for rows in looks]
        hits = sum(pairs[0][0].values())
        if not worth_a_second_look(hits, hits, FIRST_LOOK):
            pairs = [(pairs[0][0], {}), ({}, {})]
        verdicts.append(judge_shortcut(*pairs, units, tests=PROPERTIES, may_be_content=False))
    return verdicts


def calibrate(audits, shaken):
    def transplants(followed):
        random = np.random.default_rng(0)
        return [
            simulate_transplants(random, shaken=shaken, followed=followed) for _ in range(audits)
        ]

    accused = np.mean(["relies" in each for each in transplants(0)])
    false_alarms = rates(drop=0, audits=audits, shaken=shaken)["any finding"] + accused
    found = rates(drop=0.15, audits=audits, shaken=shaken)["found"]
    missed = rates(drop=0.08, audits=audits, shaken=shaken)["clear"]
    named = np.mean([each[0] == "relies" for each in transplants(0.5)])
    cleared = np.mean([each[0] == "clear" for each in transplants(0.15)])
    print(f"No effect: any finding in   {false_alarms:6.1%}  (at most 6.5%); relies {accused:.1%}")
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
    options = parser.parse_args()
    if options.power:
        power(options.audits, options.shaken)
    elif not calibrate(options.audits, options.shaken):
        sys.exit(1)
