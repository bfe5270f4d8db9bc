"""Each recording's answers, as a table for a spreadsheet or a data frame."""

from collections.abc import Iterator
from typing import Any

from earwitness.corpus.addresses import fragment
from earwitness.corpus.cells import csv_text
from earwitness.corpus.item import target_text
from earwitness.runtime.errors import UsageError

type Row = dict[str, Any]


def table(result: Any) -> str:
    kinds = {"predict": _predicted, "evaluate": _evaluated, "audit": _audited, "audits": _audited}
    result = getattr(result, "evaluate", result)
    if result.kind not in kinds:
        raise UsageError(f"The result of {result.kind} holds no predictions for a table.")
    rows = list(kinds[result.kind](result))
    names = dict.fromkeys(name for row in rows for name in row)
    scores = sorted(name for name in names if name.startswith("score "))
    header = [*(name for name in names if not name.startswith("score ")), *scores]
    return csv_text([header, *([_cell(row.get(name)) for name in header] for row in rows)])


def _predicted(result: Any) -> Iterator[Row]:
    """A row for each recording, or for each window of a timeline."""
    cut = any(fragment(each.start, each.end) for each in result.predictions)
    for each in result.predictions:
        for said in each.timeline or [each]:
            times = ("start_seconds", "end_seconds") if each.timeline else ()
            row = _where(each, cut) | {name: getattr(said, name) for name in times}
            novelty = {} if said.novelty is None else {"novelty": said.novelty, "novel": said.novel}
            yield row | {"predicted": said.predicted} | novelty | _scores(said.scores)


def _evaluated(result: Any) -> Iterator[Row]:
    """A row for each model and recording."""
    cut = any(fragment(each.start, each.end) for each in result.predictions)
    for model in (result, *result.comparison):
        for at, each in enumerate(result.predictions):
            row = _where(each, cut) | {"label": each.label, "group": each.group, "fold": each.fold}
            row |= {"model": model.model, "predicted": model.scored.predicted[at]}
            yield row | _scores(model.scored.scores.row(at) if result.task != "regression" else {})


def _audited(result: Any) -> Iterator[Row]:
    """A row for each model, intervention and recording."""
    for audit in getattr(result, "audits", [result]):
        heard = audit.heard
        cut = any(fragment(each.start, each.end) for each in heard.items)
        before = heard.outputs.predictions(heard.scores)
        for name, response in heard.responses.items():
            after, shift = heard.outputs.predictions(response.scores), heard.shift(response.scores)
            for at, item in enumerate(heard.items[: len(response)]):
                row = _where(item, cut) | {"label": item.target, "group": item.group}
                row |= {"model": audit.model, "intervention": name}
                row |= {
                    "before": before[at],
                    "after": after[at],
                    "flipped": int(response.flips[at]),
                }
                yield row | {"score_shift": shift.distances[at] if response.answered[at] else None}


def _where(recording: Any, cut: bool) -> Row:
    return {name: getattr(recording, name) for name in ("path", "start", "end")[: 1 + 2 * cut]}


def _scores(scores: dict[str, float]) -> Row:
    return {f"score {label}": score for label, score in scores.items()}


def _cell(value: Any) -> Any:
    return target_text(value) if isinstance(value, tuple) else value
