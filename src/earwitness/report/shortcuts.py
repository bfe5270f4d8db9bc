"""An audit's shortcuts in plain sentences."""

from collections.abc import Sequence

from earwitness.auditing.result import Shortcut, SwapTest
from earwitness.report.wording import joined, percent, points, span
from earwitness.runtime.wording import counted

_WORTH_TELLING = 5  # recordings
_FEW = 0.25  # where fewer follow, the fall in the score says more


def headline(shortcuts: Sequence[Shortcut]) -> str:
    """The cause and its size, or nothing where no property was shown to matter."""
    relied, used = ([each for each in shortcuts if each.verdict == v] for v in ("relies", "uses"))
    if relied:
        first, others = relied[0], [each.noun for each in (*relied[1:], *used)]
        also = (
            f" Its predictions also follow {joined(others)}, perhaps for that reason."
            if others
            else ""
        )
        meant = " That is a shortcut unless it is what your labels mean." * first.may_be_content
        read = (
            f"the tag {first.tag}" if first.tag else "the value" if first.between else "the label"
        )
        return f"The model reads {read} from {first.noun}. {effect(first)}{meant}{also}"
    if used:
        nouns = joined([each.noun for each in used])
        return (
            f"The model makes use of {nouns}, which may be part of what the labels mean. "
            f"{effect(used[0])}"
        )
    return ""


def coverage(shortcuts: Sequence[Shortcut]) -> str:
    """What became of the properties that are no shortcut."""
    phrases = {
        "clear": "no reliance on {}",
        "inconclusive": "inconclusive for {}",
        "alike": "the labels hardly differ in {}",
        "not-applicable": "{} could not be tested",
    }
    kinds: dict[str, dict[str, bool]] = {kind: {} for kind in phrases}
    for each in shortcuts:
        alike = getattr(each.reason, "kind", "") == "auditing.labels_alike"
        kinds.get("alike" if alike else each.verdict, {})[each.property] = each.by_design
    parts = [phrases[kind].format(with_design(names)) for kind, names in kinds.items() if names]
    return f"Shortcut tests: {'; '.join(parts)}." if parts else ""


def effect(shortcut: Shortcut) -> str:
    """In the words of the worst label, where that is the clearer."""
    if (swap := shortcut.swap) and swap.confirmed and shortcut.size() < _FEW:
        return (
            f"Give recordings the {shortcut.noun} of another label, and the score falls from "
            f"{percent(swap.same_label, 0)} to {percent(swap.other_label, 0)}."
        )
    worst, share, interval = shortcut.worst_label, shortcut.followed, shortcut.interval or (0, 1)
    if shortcut.between:
        if worst and worst.interval[0] > interval[0]:
            share, interval = worst.followed, worst.interval
        return (
            f"Exchange the {shortcut.noun} between recordings {_between(shortcut)}, and the "
            f"model's score follows for {percent(share, 0)} ({span(interval)})."
        )
    source, target = "another label", "to that label"
    if worst and worst.interval[0] > interval[0]:
        source, target, share, interval = worst.label, worst.label, worst.followed, worst.interval
    return (
        f"Give a recording the {shortcut.noun} of {source}, and {percent(share, 0)} turn {target} "
        f"({span(interval)})."
    )


def _between(shortcut: Shortcut) -> str:
    return f"with and without the tag {shortcut.tag}" if shortcut.tag else "of high and low value"


def evidence(shortcut: Shortcut) -> list[str]:
    said = [shortcut.reason] if shortcut.reason else []
    if shortcut.interval:
        control = (
            ""
            if shortcut.control is None
            else f", after subtracting the control's {percent(shortcut.control)}"
        )
        other = (
            f"between recordings {_between(shortcut)}" if shortcut.between else "to another label"
        )
        said.append(
            f"Of {counted(shortcut.recordings, 'prediction')}, {percent(shortcut.followed)} "
            f"followed {other} ({span(shortcut.interval)}){control}."
        )
    if (worst := shortcut.worst_label) and worst.recordings >= _WORTH_TELLING:
        said.append(
            f"The {'side' if shortcut.between else 'label'} most affected is {worst.label}. "
            f"Of {worst.recordings:,} more, "
            f"{percent(worst.followed)} followed to it ({span(worst.interval)})."
        )
    if swap := shortcut.swap:
        said.append(f"{swap_sentence(swap, 'it')}.")
    if shortcut.failures:
        first, count = shortcut.failures[0], counted(len(shortcut.failures), "changed recording")
        said.append(f"The model failed on {count}. The first is {first.path}: {first.reason}")
    return said


def swap_sentence(swap: SwapTest, noun: str) -> str:
    return (
        f"Taking {noun} from another recording of the same label gives {percent(swap.same_label)}, "
        f"and from one of another label {percent(swap.other_label)}: "
        f"{points(swap.difference)} points ({span(swap.interval)}) apart"
    )


def with_design(names: dict[str, bool]) -> str:
    """
    >>> with_design({"gain": True, "eq": False, "polarity": True})
    'eq (and by design gain and polarity)'
    """
    tested, designed = ([name for name in names if names[name] == flag] for flag in (False, True))
    if tested and designed:
        return f"{joined(tested)} (and by design {joined(designed)})"
    return joined(tested) if tested else marked(joined(designed), True)


def marked(name: str, by_design: bool) -> str:
    return f"{name} (by design)" if by_design else name
