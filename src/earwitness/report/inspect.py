"""An inspection: what was found in plain words, then each kind of finding."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from earwitness.corpus.addresses import address, short_address
from earwitness.corpus.item import target_text
from earwitness.inspection.cues import Cue
from earwitness.inspection.export import corrected_rows, label_issue_rows
from earwitness.inspection.label_issues import LabelIssue
from earwitness.inspection.leakage import SplitCheck
from earwitness.inspection.result import Inspection
from earwitness.report import terminal
from earwitness.report.blocks import Block, Lead, Table, skipped_files
from earwitness.report.cached_charts import embedded
from earwitness.report.players import player
from earwitness.report.wording import Number, clock, grouping, joined, percent, span
from earwitness.runtime.wording import counted, some

if TYPE_CHECKING:
    from earwitness.report.drawing import Chart

_SLIGHT = 0.25  # of the way from chance to a perfect score

TITLE = "What is in this corpus?"


def headline(result: Inspection) -> str:
    copies = sum(map(len, result.duplicates))
    found = [
        f"{counted(len(result.duplicates), 'set')} of duplicates ({copies:,} recordings)"
        if copies
        else "no duplicates",
        counted(len({fault.path for fault in result.faults}), "faulty file"),
    ]
    if len(result.labels) > 1 or result.task in ("multilabel", "regression"):
        found.insert(1, counted(len(result.doubtful), "possible label issue"))
    found = [f"no {text[2:]}" if text.startswith("0 ") else text for text in found]
    return " ".join([f"The corpus has {joined(found)}.", *_of_cues(result.cues)])


def _of_cues(cues: Sequence[Cue]) -> Iterator[str]:
    found = sorted((cue for cue in cues if cue.significant), key=lambda c: -c.balanced_accuracy)
    columns = [cue for cue in found if cue.name.startswith("column:")]
    content = [cue for cue in found if cue.may_be_content]
    chain = [cue for cue in found if cue not in (*columns, *content)]

    def scores(own: list[Cue]) -> str:
        names = (cue_name(cue).removeprefix("column:") for cue in own)
        pairs = zip(names, own, strict=True)
        return joined([f"{name} ({percent(cue.balanced_accuracy, 0)})" for name, cue in pairs])

    for subject, own in (("The recording chain", chain), ("Its metadata", columns)):
        if own:
            verb = "is a slight confound" if is_slight(own[0]) else "is a confound"
            yield f"{subject} {verb}: the label can be predicted from {scores(own)}."
    if content:
        how = "slightly " * is_slight(content[0])
        yield f"Its labels differ {how}in {scores(content)}, which may be the sound itself."
    if found:
        yield f"Chance is {percent(found[0].chance, 0)}."
    elif cues:
        yield "No property of the recording chain was shown to predict the label."


def cue_name(cue: Cue) -> str:
    return f"{cue.name}, for the tag {cue.tag}" if cue.tag else cue.name


def is_slight(cue: Cue) -> bool:
    return cue.balanced_accuracy - cue.chance < _SLIGHT * (1 - cue.chance)


def strength(cue: Cue) -> str:
    return ("slight cue" if is_slight(cue) else "cue") if cue.significant else ""


def overview(result: Inspection) -> str:
    length = clock(sum(each.seconds for each in result.recordings))
    labels = (
        f" with {counted(len(result.labels), 'tag' if result.task == 'multilabel' else 'label')}"
        if result.labels
        else ""
    )
    return (
        f"{counted(len(result.recordings), 'recording')} ({length} of audio){labels}, in "
        f"{counted(result.groups, 'group')}; the largest has {result.largest_group:,}. "
        + grouping(result.grouping, result.group_name)
    )


def split_verdict(check: SplitCheck, group_name: str) -> str:
    score, clean = check.score, check.score_without_leaked
    scored = f" The score is {percent(score.value)} ({span(score.interval)})" if score else ""
    if not check.leaked:
        return (
            f"No known {group_name} and no duplicate crosses your split.{scored and scored + '.'}"
        )
    routes = [counted(len(check.artists), group_name)] if check.artists else []
    routes += [f"{counted(len(check.duplicates), 'set')} of duplicates"] if check.duplicates else []
    text = (
        f"Your split leaks: {len(check.leaked):,} of its {check.test_recordings:,} test recordings "
        f"overlap with the training set, through {joined(routes or ['your groups'])}."
    )
    if clean:
        without = f"{percent(clean.value)} ({span(clean.interval)})"
        return f"{text}{scored} with them, and {without} without."
    return text + (scored and f"{scored}, and without them nothing is left to score.")


def section(result: Inspection, audio: bool) -> Markup:
    from earwitness.report.page import render

    name = _namer(result)
    spectra = next((cue.spectra for cue in result.cues if cue.spectra), None)
    clips = result.clips if audio else {}
    return render(
        "inspect.html",
        result=result,
        headline=headline(result),
        overview=overview(result),
        split_verdict=result.split and split_verdict(result.split, result.group_name),
        name=name,
        why=lambda doubt: _why(doubt, name),
        listed={address(each): each for each in result.recordings},
        players={path: player(clip, "mp3", name(path)) for path, clip in clips.items()},
        strength=strength,
        title=cue_name,
        text=_text,
        plots=[
            (cue, embedded("inspect_plots:cue_plot", cue)) for cue in result.cues if cue.significant
        ],
        spectra=spectra and embedded("inspect_plots:spectra_plot", spectra),
    )


def show(result: Inspection) -> None:
    name = _namer(result)
    terminal.show_layout(result.layout)
    terminal.say(headline(result), "bold")
    terminal.say(overview(result))
    terminal.bullets(result.notes, style="yellow")
    if check := result.split:
        terminal.say("\n" + split_verdict(check, result.group_name), "bold")
        if check.artists:
            artists = (f"{each.artist} ({len(each.test)})" for each in check.artists)
            terminal.say(f"On both sides, with their test recordings: {some(artists, 50)}.")
        terminal.bullets(
            [
                f"{some(map(name, each.test))} repeats {some(map(name, each.train))}"
                for each in check.duplicates
            ]
        )
    if result.cues:
        terminal.say()
        table = _cue_table(result.cues)
        terminal.table(table.header, table.rows, right=table.numeric)
    skipped = {each.path for each in result.skipped}
    lists = {
        "Duplicates": [some(map(name, same), 5) for same in result.duplicates],
        "Label issues": [
            f"{name(each.path)}: {_text(each.label)}, but {_why(each, name)}"
            for each in result.doubtful
        ],
        "Faulty files": [
            f"{name(each.path)}: {each.detail}"
            for each in result.faults
            if each.path not in skipped
        ],
    }
    for heading, lines in lists.items():
        if lines:
            terminal.say(f"\n{heading}:", "bold")
            terminal.bullets(lines)
    terminal.show_skipped(result.skipped)
    if result.written:
        files = ", ".join(path.name for path in result.written)
        terminal.say(f"\nWrote {files} in {result.written[0].parent}")


def brief(result: Inspection) -> list[Block]:
    return [
        Lead(headline(result)),
        overview(result),
        split_verdict(result.split, result.group_name) if result.split else None,
        _cue_table([cue for cue in result.cues if cue.significant]),
        list(result.notes),
        skipped_files(result.skipped),
    ]


def tables(result: Inspection) -> list[Table]:
    sizes = [[e.label, e.recordings, e.groups, e.largest_group] for e in result.labels]
    copies = [[number, path] for number, same in enumerate(result.duplicates, 1) for path in same]
    faults = [[each.path, each.kind, each.detail] for each in result.faults]
    issues, corrected = label_issue_rows(result), corrected_rows(result)
    described = [
        _cue_table(result.cues),
        Table("label-sizes", "Labels", ["label", "recordings", "groups", "largest group"], sizes),
    ]
    lists: dict[str, list[Any]] = {
        "duplicates": [["set", "recording"], *copies],
        "faults": [["recording", "fault", "detail"], *faults],
        "label-issues": issues,
        "corrected": corrected,
    }
    return [
        *(table for table in described if table.rows),
        *(Table(name, name, rows[0], rows[1:], for_print=False) for name, rows in lists.items()),
    ]


def charts(result: Inspection) -> list[Chart]:
    from earwitness.report.inspect_plots import cue_plot, spectra_plot

    found = [cue_plot(cue) for cue in result.cues if cue.significant]
    return found + [spectra_plot(cue.spectra) for cue in result.cues if cue.spectra][:1]


def _cue_table(cues: Sequence[Cue]) -> Table:
    rows = [
        (
            cue_name(c),
            percent(c.balanced_accuracy),
            Number(f"{c.p_value:.3f}", c.p_value),
            strength(c),
        )
        for c in cues
    ]
    header = ("cue", "balanced accuracy", "corrected p", "verdict")
    return Table("cues", "How well each property or column predicts the label", header, rows)


def _namer(result: Inspection) -> Callable[[str], str]:
    names = {address(each): short_address(each) for each in result.recordings}
    return lambda path: names.get(path, path)


def _why(doubt: LabelIssue, name: Callable[[str], str]) -> str:
    if doubt.duplicate:
        return f"its duplicate {name(doubt.duplicate)} is {_text(doubt.suggested)}"
    sure = f" ({percent(doubt.confidence, 0)})" if doubt.confidence else ""
    return f"it sounds like {_text(doubt.suggested)}{sure}"


def _text(target: object) -> str:
    return "no tag" if target == () else target_text(target) or ""
