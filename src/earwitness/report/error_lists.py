"""The recordings behind a score: a confusion matrix whose cells open them, and lists of errors.

A page has no script. A cell is a button, and its recordings are a popover.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from markupsafe import Markup

from earwitness.corpus.addresses import fragment, short_address
from earwitness.corpus.item import Item, target_text
from earwitness.evaluation.errors import Case, confusion_cells, largest_errors, tag_errors
from earwitness.evaluation.result import Evaluation
from earwitness.inspection.previews import clip_seconds, preview
from earwitness.report import task_figures
from earwitness.report.blocks import Table
from earwitness.report.cached_charts import embedded
from earwitness.report.page import render
from earwitness.report.players import player
from earwitness.report.wording import percent

_KINDS = {True: "false negative", False: "false positive"}

# These bound a page's size and the time to make it, whatever the corpus.
_MOST_LABELS, _CONFUSIONS_A_LABEL = 400, 3
_MOST_LISTED, _LISTED_A_SET = 3000, 30
_MOST_PLAYERS, _PLAYED_SECONDS, _PLAYED_CORRECT = 100, 420, 2
_WORST_NUMBERS = 20


@dataclass
class Opened:
    """Some recordings that a button opens."""

    title: str
    caption: str  # for a button outside the matrix
    cases: list[Case]
    correct: bool = False
    id: str = ""
    shown: list[tuple[Case, bytes | None]] = field(default_factory=list)  # each with its MP3


def section(result: Evaluation, audio: bool) -> Markup:
    layout = {"multiclass": _of_labels, "multilabel": _of_tags, "regression": _of_numbers}
    sets, values = layout[result.task](result)
    _fill(sets, audio=audio)
    return render(
        "errors.html",
        result=result,
        sets=sets,
        name=short_address,
        outcome=lambda case: _outcome(case, result),
        listen=lambda item, clip: _listen(item, clip) if audio else "",
        **values,
    )


def table(result: Evaluation) -> Table:
    """Every error, the most confident or the largest first."""
    kinds: list[tuple[Any, ...]]
    if result.task == "multiclass":
        cells, last = confusion_cells(result.scored), ["confidence"]
        wrong = (case for (true, said), own in cells.items() if true != said for case in own)
        kinds = [(case,) for case in sorted(wrong, key=_by_size)]
    elif result.task == "multilabel":
        sets, last = tag_errors(result.scored), ["tag", "error", "score"]
        kinds = [(case, tag, _KINDS[truth]) for (tag, truth), own in sets.items() for case in own]
    else:
        kinds, last = [(case,) for case in largest_errors(result.scored)], ["error"]
    rows = [
        [item.path, item.start, item.end, _cell(item.target), _cell(predicted), *kind, size]
        for (item, predicted, size), *kind in kinds
    ]
    header = ["path", "start", "end", "label", "predicted", *last]
    return Table("errors", "Errors", header, rows, for_print=False)


def _of_labels(result: Evaluation) -> tuple[list[Opened], dict[str, Any]]:
    cells = {
        (true, said): Opened(
            f"{true}, predicted {'correctly' if true == said else f'as {said}'}"
            if said is not None
            else f"{true}, on which the model failed",
            f"as {said}" if said is not None else "failed",
            cases,
            correct=true == said,
        )
        for (true, said), cases in confusion_cells(result.scored).items()
    }
    if len(result.labels) <= task_figures.MOST_NAMED:
        failed = any(said is None for _, said in cells)
        return list(cells.values()), {"cells": cells, "failed": failed}

    confused = defaultdict(list)  # too many for columns, so each row names its own
    for (true, _), cell in sorted(cells.items(), key=lambda pair: -len(pair[1].cases)):
        if not cell.correct:
            confused[true].append(cell)
    rows = []
    for each in task_figures.worst_first(result)[:_MOST_LABELS]:
        own = confused[each.label]
        if len(rest := own[_CONFUSIONS_A_LABEL:]) > 1:
            cases = sorted((case for cell in rest for case in cell.cases), key=_by_size)
            others = Opened(f"{each.label}, predicted as other labels", "as others", cases)
            own = [*own[:_CONFUSIONS_A_LABEL], others]
        rows.append((each, own))
    counts = {pair: len(cell.cases) for pair, cell in cells.items()}
    chart = embedded("task_figures:confusion_chart", result.labels, counts)
    return [cell for _, own in rows for cell in own], {"cells": None, "rows": rows, "chart": chart}


def _of_tags(result: Evaluation) -> tuple[list[Opened], dict[str, Any]]:
    found = tag_errors(result.scored)
    rows = [
        (
            each,
            [
                Opened(f"{each.label}: {kind}s", kind + "s" * (len(cases) > 1), cases)
                for truth, kind in _KINDS.items()
                if (cases := found.get((each.label, truth)))
            ],
        )
        for each in task_figures.worst_first(result)[:_MOST_LABELS]
    ]
    return [cell for _, own in rows for cell in own], {"rows": rows}


def _of_numbers(result: Evaluation) -> tuple[list[Opened], dict[str, Any]]:
    worst = Opened("The largest errors", "", largest_errors(result.scored)[:_WORST_NUMBERS])
    return [worst], {"chart": task_figures.scatter(result)}


def _fill(sets: Sequence[Opened], *, audio: bool) -> None:
    """Share out the page's room: each set's first case before any set's second, errors first."""
    for number, each in enumerate(sets):
        each.id = f"errors-{number}"
    largest_first = sorted(sets, key=lambda each: (each.correct, -len(each.cases)))
    for _, (each, depth) in zip(range(_MOST_LISTED), _in_turn(largest_first), strict=False):
        each.shown.append((each.cases[depth], None))
    players, seconds = _MOST_PLAYERS * audio, float(_PLAYED_SECONDS)
    for each, depth in sorted(_in_turn(largest_first), key=lambda turn: turn[0].correct):
        wanted = depth < len(each.shown) and not (each.correct and depth >= _PLAYED_CORRECT)
        if wanted and players and seconds > 0:
            case = each.cases[depth]
            each.shown[depth] = case, preview(case.item)
            players, seconds = players - 1, seconds - clip_seconds(case.item)


def _in_turn(sets: Sequence[Opened]) -> Iterator[tuple[Opened, int]]:
    for depth in range(_LISTED_A_SET):
        yield from ((each, depth) for each in sets if depth < len(each.cases))


def _by_size(case: Case) -> tuple[bool, float]:
    return case.predicted is None, -case.size


def _outcome(case: Case, result: Evaluation) -> str:
    if case.predicted is None:
        return "The model failed."
    if result.task == "regression":
        return f"True {case.item.target:.4g}, predicted {case.predicted:.4g}"
    if result.task == "multilabel":
        score = f"Score {case.size:.2g}" if case.size > -math.inf else "No score"
        return f"{score}; tagged {target_text(case.item.target) or 'with nothing'}"
    logits = math.isnan(result.calibration_error or 0)
    sure = f"score {case.size:.3g}" if logits else f"confidence {percent(case.size, 0)}"
    return f"{case.predicted}, {sure}"


def _listen(item: Item, clip: bytes | None) -> Markup:
    if clip:
        return player(clip, "mp3", short_address(item))
    address = Path(item.path).absolute().as_uri() + fragment(item.start, item.end)
    return Markup('<a href="{}">Open the file</a>').format(address)


def _cell(target: Any) -> Any:
    return target_text(target) if isinstance(target, tuple) else target
