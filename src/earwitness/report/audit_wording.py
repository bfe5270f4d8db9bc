"""An audit's results in plain sentences, the same in pages and in the terminal."""

from earwitness.auditing.gate import Gate
from earwitness.auditing.result import Audit, Finding, Probe
from earwitness.auditing.shifts import MOVED_ALONE, MOVED_TOGETHER
from earwitness.auditing.verdicts import ADVERSE, CLEAR_BELOW
from earwitness.evaluation.intervals import Estimate
from earwitness.report import shortcuts
from earwitness.report.wording import METRICS, joined, percent, points, span
from earwitness.runtime.wording import counted

_PROPERTIES = {
    "infrasound": "sound too low to hear",
    "ultrasound": "sound too high to hear",
    "highpass": "the lowest frequencies",
    "highpass-2016": "the lowest frequencies",
    "gain": "the level of the recording",
    "bandwidth": "the bandwidth of the recording",
    "silence": "the silence at the ends",
}
_OUTPUTS = {
    "multiclass": "answers",
    "multilabel": "scores",
    "regression": "predictions",
    "embedding": "embeddings",
}
_SHIFTS = 4
_GROUPINGS = {"artist": "", "inferred": " (inferred)", "mixed": " (partly inferred)"}


def headline(result: Audit) -> str:
    """The answer: any shortcut first, then what the fixed changes did."""
    if not result.findings and not result.shortcuts:
        return f"There are no verdicts. {result.no_verdicts}"
    said = [shortcuts.headline(result.shortcuts), _of_findings(result), _of_sweep(result)]
    return " ".join(filter(None, [against_baseline(result), *said]))


def against_baseline(result: Audit) -> str:
    if not (since := result.baseline):
        return ""
    lacks = f" It did not test {joined(list(since.uncompared))}." if since.uncompared else ""
    if since.worse:
        return f"Worse than the baseline ({since.model}): {'; '.join(since.worse)}.{lacks}"
    text = f"Not shown to be worse than the baseline ({since.model})"
    # What a pass cannot rule out, so that too small a test does not reassure.
    limits = [
        f"the score fell by at most {points(max(0, each.by.interval[1]))} points"
        for each in since.changes
        if each.what == "score"
    ]
    what, verb = ("drop", "costs") if result.metric else ("flips", "flips")
    changed = {each.intervention for each in result.findings if each.changed}
    if own := [e for e in since.changes if e.what == what and e.intervention in changed]:
        widest = max(own, key=lambda each: each.by.interval[1])
        most = points(widest.by.interval[1])
        limits.append(
            f"{widest.intervention}, the least certain, {verb} at most {most} points more"
        )
    return f"{text}{': ' * bool(limits)}{', and '.join(limits)}.{lacks}"


def _of_sweep(result: Audit) -> str:
    richest = max(result.sweep, key=lambda octave: octave.swapped.value, default=None)
    if richest is None or richest.swapped.interval[0] <= CLEAR_BELOW:
        return ""
    band = f"{richest.low_hz:,.0f} to {richest.high_hz:,.0f} Hz"
    return f"It depends most on the octave {band}: {estimate(richest.swapped)}."


def _of_findings(result: Audit) -> str:
    if not result.findings:
        return result.no_verdicts or ""

    def named(*verdicts: str) -> list[Finding]:
        return [each for each in result.findings if each.verdict in verdicts]

    def names(findings: list[Finding]) -> str:
        return shortcuts.with_design({each.intervention: each.by_design for each in findings})

    parts = []
    if relied := named("relies"):
        parts.append(f"relies on {joined(list(dict.fromkeys(map(_property, relied))))}")
    if sensitive := named("sensitive"):
        lost = "accuracy" if result.metric == "balanced_accuracy" else METRICS[result.metric or ""]
        parts.append(f"loses {lost} under {names(sensitive)}")
    if unstable := named("unstable"):
        sized = [f"{each.intervention} ({percent(each.flipped, 0)})" for each in unstable]
        sized[0] = sized[0].replace("%)", "% of recordings)")
        parts.append(f"changes many {_OUTPUTS[result.task]} under {joined(sized)}")
    clear, undecided = named("clear"), named("inconclusive")
    if parts:
        text = f"The model {'; it '.join(parts)}"
    elif clear:
        text = f"The model is robust to {names(clear)}"
    elif undecided:
        text = "No intervention was shown to matter, but robustness was not shown either"
    else:
        return "No intervention changed this audio, so none was tested."
    text += f"{_scope(result)}."
    if failed := [each for each in result.findings if each.failures]:
        text = f"The model fails on some audio under {names(failed)}. {text}"
    if result.unanswered:
        text += f" It failed on {counted(result.unanswered, 'original recording')}."
    return f"{text} Inconclusive: {names(undecided)}." if undecided else text


def basis(result: Audit) -> str:
    """What the verdicts rest on."""
    heard = counted(result.available, "recording")
    if result.recordings < result.available:
        heard = f"{result.recordings:,} of {heard},"
    text = f"{heard} from {counted(result.groups, 'group')}{_GROUPINGS[result.grouping]}."
    if result.task in ("multilabel", "embedding"):
        kind = "tag" if result.task == "multilabel" else "dimension"
        text += f" The audit follows its scores for {counted(result.outputs, kind)}."
    if result.score is None or result.metric is None:
        return f"{text} Without labels, verdicts rest on changed predictions alone."
    if missing := len(result.heard.outputs.missing):
        text += f" The model has no output for {missing} labels, which lowers its score."
    return (
        f"{text} Unchanged, the {METRICS[result.metric]} is {percent(result.score.value)} "
        f"({span(result.score.interval)}); chance is {percent(result.chance)}."
    )


def legend(result: Audit) -> str:
    """What the figures of a finding mean."""
    shift = "Score shift: how far scores move, relative to their spread between recordings."
    if result.task == "multiclass":
        return shift
    alone = f", or any one of them by {MOVED_ALONE}" * (result.task != "regression")
    return f"{shift} A prediction flips if its scores shift by {MOVED_TOGETHER}{alone}."


def sentence(finding: Finding, result: Audit) -> str:
    """One finding, with its interval."""
    opening = {
        "relies": f"The model reads the label from {_property(finding)}",
        "sensitive": "The model is not robust",
        "unstable": "Predictions are unstable",
        "inconclusive": "Inconclusive",
        "clear": "No effect, by design" if finding.by_design else "No effect that matters",
        "not-applicable": "Nothing to test",
    }[finding.verdict]
    effect = _effect(finding, random=result.sham.flipped > 0, scores=result.task != "multiclass")
    return f"{opening}{_scope(result)}: a change that {finding.description} {effect}."


def evidence(finding: Finding, result: Audit) -> list[str]:
    """What else a reader should know of a finding."""
    said = []
    if (swap := finding.swap) and (swap.confirmed or finding.verdict == "sensitive"):
        said.append(
            f"{shortcuts.swap_sentence(swap, _property(finding))}{_meaning_of_swap(finding)}."
        )
    if finding.verdict in ADVERSE or (result.task != "multiclass" and finding.flipped):
        said.append(_shift(finding, result))
    if finding.failures:
        first = finding.failures[0]
        said.append(
            f"The model failed on {counted(len(finding.failures), 'changed recording')}, "
            "so the verdict cannot be clear. They count as flips and are not scored. "
            f"The first is {first.path}: {first.reason}"
        )
    if finding.recordings < result.recordings:
        said.append(f"The test stopped after {finding.recordings:,} recordings.")
    if 0 < finding.changed < finding.recordings:
        said.append(f"It changed {counted(finding.changed, 'recording')}.")
    if result.few_groups and (finding.worst_group_drop or 0) > 0:
        said.append(f"The worst group loses {points(finding.worst_group_drop)} points.")
    return said


def probe_sentence(probe: Probe) -> str:
    heard = counted(probe.recordings, "recording")
    text = f"{probe.intervention} ({heard}): a change that {probe.description} "
    if probe.survives is None:
        text += f"flips {percent(probe.flipped)} of predictions."
    else:
        low, high = (percent(end, 0) for end in probe.survives.interval)
        text += (
            f"leaves a score of {percent(probe.after)}. Of the margin over chance, "
            f"{percent(probe.survives.value, 0)} survives ({low} to {high})."
        )
    failed = counted(len(probe.failures), "recording")
    return f"{text} The model failed on {failed}." if probe.failures else text


def sham_sentence(result: Audit) -> str:
    sham = result.sham
    again = f"Repeated with no change, {counted(sham.recordings, 'recording')}"
    if not sham.flipped_without_votes:
        return f"{again} got the same predictions."
    text = f"{again} got another prediction in {percent(sham.flipped_without_votes)} of cases."
    if sham.votes == 1:
        return text
    return (
        f"{text} The model is random, so each prediction here is the mean of {sham.votes} calls; "
        f"those still differ in {percent(sham.flipped)}."
    )


def omissions(result: Audit) -> str | None:
    """What this audit did not do."""
    said = [f"Left out: {joined(list(result.left_out))}."] if result.left_out else []
    if not result.deep and result.score:
        said.append("`--deep` adds the band sweep and the other slow experiments.")
    return " ".join(said) if said and result.findings else None


def passing_sentence(result: Audit, fail_on: list[str] | None) -> str:
    """What a strict audit that passed has shown, and what it has not."""
    gate = Gate.of(fail_on, {each.intervention: each.tier for each in result.findings})
    verdicts: dict[str, list[str]] = {}
    for each in result.findings:
        if gate.covers(each.intervention, each.tier):
            verdicts.setdefault(each.verdict, []).append(each.intervention)
    found = "; ".join(f"{verdict} on {joined(names)}" for verdict, names in verdicts.items())
    text = f"The strict audit passes: {found}. It covers nothing else; --fail-on adds more."
    if "shortcuts" in gate.words:
        return f"{text} {shortcuts.coverage(result.shortcuts)}"
    relied = [each.property for each in result.shortcuts if each.verdict == "relies"]
    return f"{text} --fail-on shortcuts would fail it on {joined(relied)}." if relied else text


def deep_sentences(result: Audit) -> dict[str, list[str]]:
    """The further experiments that were run, by title."""
    said: dict[str, list[str]] = {}
    if result.sweep:
        worst = max(result.sweep, key=lambda octave: octave.removed.value)
        richest = max(result.sweep, key=lambda octave: octave.swapped.value)
        said["Band sweep"] = [
            f"Removing {worst.low_hz:,.0f} to {worst.high_hz:,.0f} Hz costs the most, "
            f"{estimate(worst.removed)}. Swapping between labels costs the most at "
            f"{richest.low_hz:,.0f} to {richest.high_hz:,.0f} Hz, {estimate(richest.swapped)}."
        ]
    if search := result.search:
        said["Deflation and inflation"] = [
            f"With up to {len(search.deflated) - 1} tries a recording, random equalising and small "
            f"changes of tempo push the score from {percent(search.deflated[0])} down to "
            f"{percent(search.deflated[-1])}, or up to {percent(search.inflated[-1])}."
        ]
    if result.retraining:
        said["Training again"] = [
            f"With `{each.option}`, the system scores {percent(each.retrained)} in grouped folds "
            f"of this corpus, against {percent(each.original)}: a cost of {estimate(each.cost)}."
            for each in result.retraining
        ]
    if drawn := result.regulated_bootstrap:
        said["Regulated bootstrap"] = [
            f"Over {drawn.draws} draws of a training set, the system scores "
            f"{percent(drawn.all_left_out.value)} on all the recordings left out, and "
            f"{percent(drawn.unseen_groups.value)} on those of unseen groups. Data leakage adds "
            f"{estimate(drawn.difference)}."
        ]
    if both := result.interaction:
        said["Partition and filter together"] = [
            f"The system scores {percent(both.random)} in random folds and {percent(both.grouped)} "
            f"in grouped ones; without infrasound, {percent(both.random_filtered)} and "
            f"{percent(both.grouped_filtered)}. The interaction is {estimate(both.interaction)}. "
            "Below zero, the two effects overlap."
        ]
    return said


def estimate(found: Estimate) -> str:
    """
    >>> estimate(Estimate(0.1, (0.05, 0.16)))
    '10.0 points (5.0 to 16.0)'
    """
    return f"{points(found.value)} points ({span(found.interval)})"


def _effect(finding: Finding, *, random: bool, scores: bool) -> str:
    if finding.verdict == "not-applicable":
        return "leaves this audio as it is"
    share = percent(finding.flipped)
    flips = (
        f"moves its scores for {share} of the recordings"
        if scores
        else f"flips {share} of predictions"
    )
    if random:
        flips += f", {estimate(finding.extra_flips)} more than with no change"
    elif finding.verdict == "unstable" or finding.drop is None:
        flips += f" ({span([max(0, end) for end in finding.extra_flips.interval])})"
    elif not finding.flipped:
        flips = "flips no prediction"
    if finding.drop is None or finding.interval is None:
        return flips
    cost = f"costs {estimate(Estimate(finding.drop, finding.interval))}"
    if finding.verdict in ("relies", "sensitive"):
        return f"{cost}, from {percent(finding.before)} to {percent(finding.after)}"
    if finding.verdict == "clear":
        limit = f"at most {points(finding.at_most)}, with 95% confidence"
        cost = f"costs {points(finding.drop)} points ({limit})"
    return f"{flips} and {cost}"


def _shift(finding: Finding, result: Audit) -> str:
    text = f"The score shift is {finding.score_shift:.2f}."
    if result.task == "embedding" or not finding.shifts:
        return text
    if result.outputs == 1:
        return f"{text} The mean change is {finding.shifts[0].change:+.3g}."
    most = [
        f"{e.label} ({e.change:+.2g} on average, up to {e.largest:+.2g})" for e in finding.shifts
    ]
    return f"{text} These move the most: {'; '.join(most[:_SHIFTS])}."


def _meaning_of_swap(finding: Finding) -> str:
    if finding.swap and finding.swap.confirmed:
        if finding.verdict != "relies":
            return ", so the model does use it, though the intervention does not show that"
        larger = finding.interval and finding.interval[0] > finding.swap.interval[1]
        return ". The rest of the drop may come from unfamiliar audio" if larger else ""
    return ", so the audio may just be unfamiliar to it" if finding.verdict == "sensitive" else ""


def _property(finding: Finding) -> str:
    return _PROPERTIES.get(finding.intervention.partition(":")[0], "this band of frequencies")


def _scope(result: Audit) -> str:
    these = "this 1 group" if result.groups == 1 else f"these {result.groups} groups"
    return f", for {these} only" if result.few_groups else ""
