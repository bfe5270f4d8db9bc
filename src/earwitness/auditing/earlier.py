"""Whether a model has got worse than in an earlier audit, on the same recordings."""

import itertools
import json
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.effects import corrected_p
from earwitness.auditing.looks import ALPHA
from earwitness.auditing.record import Record, excess, record_key
from earwitness.auditing.result import Audit, Change, Shortcut, SinceBaseline, WorstLabel
from earwitness.auditing.verdicts import ADVERSE, CLEAR_BELOW, SMALLEST_DROP
from earwitness.corpus.item import Item
from earwitness.evaluation.intervals import Estimate
from earwitness.interventions.base import Intervention
from earwitness.interventions.names import REGISTRY
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note

_LEAST_SHARED = 0.5  # of the earlier audit's recordings
_LEAST_CHANGE = {"score": SMALLEST_DROP, "drop": SMALLEST_DROP, "flips": CLEAR_BELOW}
_WORSE = {
    "score": "auditing.worse_score",
    "drop": "auditing.worse_drop",
    "flips": "auditing.worse_flips",
}


@dataclass(frozen=True)
class Earlier:
    """What the JSON of an audit says."""

    model: str
    metric: str | None
    record: Record
    findings: dict[str, Mapping[str, Any]]
    shortcuts: dict[str, Mapping[str, Any]]

    @classmethod
    def read(cls, given: Audit | StrPath) -> Earlier:
        try:
            found = (
                given.to_dict()
                if isinstance(given, Audit)
                else json.loads(Path(given).read_bytes())
            )
            found = found.get("audit", found)  # as `run` writes it
            if not found["findings"]:
                raise EarwitnessError(Note("auditing.baseline_no_verdicts", path=given))
            return cls(
                found["model"],
                found["metric"],
                Record(**found["per_recording"]),
                {each["intervention"]: each for each in found["findings"]},
                {each["property"]: each for each in found["shortcuts"]},
            )
        except OSError as error:
            fault = Note("auditing.baseline_unreadable", path=given, reason=error.strerror)
            raise EarwitnessError(fault) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise EarwitnessError(Note("auditing.baseline_unfit", path=given)) from error

    def with_its_changes(self, changes: dict[str, Intervention]) -> dict[str, Intervention]:
        """These, and each that it ran, under its name there. A function cannot be made again."""
        changes = dict(changes)
        for name, finding in self.findings.items():
            try:
                own = REGISTRY.make(name.partition(":")[0], finding["parameters"])
            except UsageError:
                continue
            if (other := changes.get(name)) and other.registered and other != own:
                changes[other.spec if other.spec != name else f"{name}-2"] = other
            if not other or other.registered:
                changes[name] = own
        return changes

    def first(self, order: Sequence[int], items: Sequence[Item]) -> tuple[list[int], int]:
        """The indices with its own recordings first, and how many those are."""
        places = {key: at for at, key in enumerate(self.record.keys)}
        ranks = [places.get(record_key(items[index]), len(self.record.keys)) for index in order]
        shared = sum(rank < len(self.record.keys) for rank in ranks)
        if shared < max(2, _LEAST_SHARED * len(places)):
            raise EarwitnessError(Note("auditing.baseline_other", count=shared, total=len(places)))
        return [order[at] for at in np.argsort(ranks, kind="stable")], shared


def since(
    earlier: Earlier, result: Audit, shared: Baseline, changes: Mapping[str, Intervention]
) -> SinceBaseline:
    """`shared` has the recordings of the earlier audit, in its order."""
    tested = (each.intervention for each in result.findings if each.changed)
    uncompared = tuple(name for name in tested if name not in earlier.findings)
    found = SinceBaseline(earlier.model, len(shared.heard.scored.items), (), uncompared, ())
    if not result.findings:
        return replace(found, worse=(Note("auditing.no_verdicts", reason=result.no_verdicts),))
    if result.metric != earlier.metric:
        return replace(found, worse=(Note("auditing.baseline_metric"),))
    names = [name for name in earlier.findings if name in changes]
    trials = [Trial(changes[name], size=len(earlier.record.flips[name])) for name in names]
    responses = shared.run(trials, description="Hearing the recordings of the baseline")
    heard = replace(shared.heard, responses=dict(zip(names, responses, strict=True)))
    records = Record.of(heard, names), earlier.record
    keys = [("score", ""), *itertools.product(("drop", "flips"), names)]
    tests = {key: excess(heard, *records, *key) for key in keys}
    tests = {key: each for key, each in tests.items() if not np.isnan(each.drop)}
    # The score is what most changes of a model move, so it has half of the level to itself.
    rest = {key: each for key, each in tests.items() if key != keys[0]}
    p_values = dict(zip(rest, corrected_p([*rest.values()]), strict=True))
    if keys[0] in tests:
        p_values = {keys[0]: tests[keys[0]].p_value} | p_values
        p_values = {key: min(1.0, 2 * each) for key, each in p_values.items()}
    compared = tuple(
        Change(
            what,
            name or None,
            Estimate(each.drop, each.interval),
            p_value,
            p_value < ALPHA and each.drop >= _LEAST_CHANGE[what],
        )
        for ((what, name), each), p_value in zip(tests.items(), p_values.values(), strict=True)
    )
    worse = [
        Note(_WORSE[each.what], name=each.intervention, points=100 * each.by.value)
        for each in compared
        if each.worse
    ]
    own, known = records[0].unanswered, {*earlier.record.unanswered} & {*records[0].keys}
    if len(own) > len(known):
        worse.append(Note("auditing.failed_untouched", count=len(own), total=found.recordings))
    worse += [
        Note("auditing.failed_changed", name=name, count=len(each.failures))
        for name, each in heard.responses.items()
        if len(each.failures) > len(earlier.findings[name]["failures"])
    ]
    grown = {name for (_, name), each in tests.items() if each.drop > 0}
    worse += [*_graver_findings(earlier, result, grown), *_graver_shortcuts(earlier, result)]
    return replace(found, changes=compared, worse=tuple(worse))


def _graver_findings(earlier: Earlier, result: Audit, grown: Container[str]) -> Iterator[Note]:
    """From `clear` to a finding, both verdicts stand at their own error rates.

    Only what has `grown` on the same recordings counts, as more of them alone can change a verdict.
    """
    findings = {each.intervention: each for each in result.findings}
    probes = {each.intervention for each in result.probes}
    for name, was in earlier.findings.items():
        if not (now := findings.get(name)):
            if name not in probes:
                yield Note("auditing.not_tested", name=name)
        elif was["verdict"] == "clear" and name in grown:
            # With labels, `clear` allows a small drop, and any flips that cost no accuracy.
            costly = now.verdict in ADVERSE[:2] and (now.drop or 0) >= CLEAR_BELOW
            if costly or (now.verdict == "unstable" and not result.metric):
                yield Note("auditing.worse_verdict", name=name, was="clear", now=now.verdict)


def _graver_shortcuts(earlier: Earlier, result: Audit) -> Iterator[Note]:
    shortcuts = {each.property: each for each in result.shortcuts}
    for name, was in earlier.shortcuts.items():
        now = shortcuts.get(name)
        if was["recordings"] and (not now or result.untested_shortcuts):
            yield Note("auditing.not_tested", name=name)
        elif now and now.verdict == "relies":
            if was["verdict"] == "clear" or not was["interval"]:
                yield Note("auditing.new_shortcut", name=name, was=was["verdict"])
            elif _more_follow(now, was) or _more_follow(now.worst_label, was["worst_label"]):
                yield Note("auditing.more_followed", name=name)


def _more_follow(now: Shortcut | WorstLabel | None, was: Mapping[str, Any] | None) -> bool:
    """Whether the interval of the difference lies above zero. Transplants are not paired."""
    if not (now and now.followed and now.interval and was):
        return False
    earlier = Estimate(was["followed"], was["interval"])
    return Estimate(now.followed, now.interval).minus(earlier).interval[0] > 0
