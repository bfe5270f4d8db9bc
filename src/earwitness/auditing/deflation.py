"""Deflation and inflation (Sturm, 2014): how far can irrelevant changes push the score?"""

import numpy as np

from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.examples import example
from earwitness.auditing.result import Search
from earwitness.evaluation.intervals import balanced_mean
from earwitness.interventions.names import intervention
from earwitness.runtime.progress import progress

TRIES = ("random-eq", "random-eq", "random-tempo") * 4
_EXAMPLES = 2  # each way


def deflate_and_inflate(baseline: Baseline, *, audio: bool) -> Search:
    """Try random changes on each recording until its answer turns wrong, or turns right."""
    audited = baseline.audit_set
    right, turned = audited.credit(baseline.answers) == 1, np.zeros(len(baseline.items), bool)
    deflated, inflated = [audited.score(baseline.answers)], [audited.score(baseline.answers)]
    cases = []
    with progress("Searching for changes that turn answers", len(TRIES)) as advance:
        for draw, name in enumerate(TRIES):
            trial = Trial(intervention(name), ~turned, draw=draw)
            [response] = baseline.run([trial], description=name)
            now = ((audited.credit(response.answers) == 1) != right) & response.answered
            cases += [(trial, index, response) for index in np.flatnonzero(now).tolist()]
            turned |= now
            deflated.append(balanced_mean(right & ~turned, audited.strata))
            inflated.append(balanced_mean(right | turned, audited.strata))
            advance(1)
    examples = [
        example(baseline, *case, audio=audio)
        for was_right in (True, False)
        for case in [each for each in cases if right[each[1]] == was_right][:_EXAMPLES]
    ]
    return Search(tuple(deflated), tuple(inflated), tuple(examples))
