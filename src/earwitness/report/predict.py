"""Predictions as a table, line by line from a stream, and on a page with their timelines."""

import functools
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.corpus.addresses import fragment
from earwitness.corpus.item import target_text
from earwitness.learning.novelty import SILENCE, THRESHOLD
from earwitness.models.timeline import WindowPrediction
from earwitness.report import terminal
from earwitness.report.wording import clock, percent
from earwitness.runtime.errors import UsageError
from earwitness.runtime.files import write_outputs
from earwitness.runtime.notes import Note
from earwitness.runtime.progress import log, printable
from earwitness.runtime.results import plain
from earwitness.runtime.wording import counted
from earwitness.workflows.predict import FilePrediction, Predictions

if TYPE_CHECKING:
    from markupsafe import Markup

TITLE = "Predictions"

_ANSWER = ("label", "score", "next", "novelty")


def section(result: Predictions, audio: bool) -> Markup:
    from earwitness.report.page import render
    from earwitness.report.timeline import MOST_RECORDINGS, embed_timeline

    timed = [each for each in result.predictions if len(each.timeline or ()) > 1]
    return render(
        "predict.html",
        result=result,
        rows=[(_name(each), *_answer(each)) for each in result.predictions],
        has_novelty=_width(result) == len(_ANSWER),
        notes=[*_notes(result), *_warnings(result)],
        timelines=[
            (_name(each), embed_timeline(each), list(_events(each)))
            for each in timed[:MOST_RECORDINGS]
        ],
        timed=len(timed),
    )


def show(result: Predictions) -> None:
    width = _width(result)
    if result.predictions:
        rows = [(_name(each), *_answer(each)[:width]) for each in result.predictions]
        terminal.table(("recording", *_ANSWER[:width]), rows, right=(2,))
    for each in result.predictions:
        if each.events:
            terminal.say(f"\n{_name(each)}", "bold")
            header = ("from", "to", "label", "score", "novelty")[: width + 1]
            terminal.table(header, [row[: width + 1] for row in _events(each)], right=(0, 1, 3))
    terminal.bullets(list(_notes(result)))
    if any(each.windows > 1 and each.timeline is None for each in result.predictions):
        terminal.say("--timeline shows what is heard when.")
    terminal.bullets(_warnings(result), style="yellow")
    terminal.show_skipped(result.skipped)


def output_format(path: Path) -> str:
    """The format that a file name asks for. Call it before the long work."""
    if (suffix := path.suffix.lower().removeprefix(".")) in ("csv", "html"):
        return suffix
    if suffix == "txt":
        raise UsageError(Note("inference.events_as_out", path=path))
    from earwitness.report.drawing import picture_format

    return picture_format(path)


def save_output(result: Predictions, path: Path) -> None:
    if (suffix := output_format(path)) == "csv":
        write_outputs(result.kind, {}, {path: result.to_table()})
    elif suffix == "html":
        write_outputs(result.kind, {path: result.to_html()})
    else:
        from earwitness.report.timeline import timeline_picture

        write_outputs(result.kind, {path: timeline_picture(result, path)})


class LiveReport:
    """Prints a stream's windows as they come: a line each, or inside the JSON of a file."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._before = as_json, '{"predictions": [{"timeline": [\n'
        # While models work, a plain print goes to standard error.
        self._print = functools.partial(print, file=sys.stdout, flush=True)

    def __call__(self, window: WindowPrediction) -> None:
        if self._as_json:
            self._print(self._before + json.dumps(plain(window)))
            self._before = ","  # before each line, as none knows whether it is the last
        else:
            label, score, _, novelty = _answer(window)
            cells = (
                f"{window.start_seconds:.3f}",
                f"{window.end_seconds:.3f}",
                label,
                score,
                novelty,
            )
            self._print(*(printable(cell).replace("\n", "\\n") for cell in cells), sep="\t")

    def finish(self, result: Predictions) -> None:
        if self._as_json:
            rest = result.to_dict()
            [whole] = rest.pop("predictions")
            del whole["timeline"]
            self._print(f"], {json.dumps(whole)[1:]}], {json.dumps(rest)[1:]}")
        else:
            for text in (*result.notes, *_warnings(result)):
                log.warning("%s", text)


def _notes(result: Predictions) -> Iterator[str]:
    if count := sum(bool(each.novel) for each in result.predictions):
        yield (
            f"Unlike the training set, so not to be trusted: {counted(count, 'recording')}, "
            f"with a novelty over {THRESHOLD}."
        )
    if result.window and (count := sum(each.windows > 1 for each in result.predictions)):
        length = f"{result.window:g} s" if result.hop else f"about {result.window:g} s"
        rule = "each tag's highest score" if result.task == "multilabel" else "their mean"
        yield f"Heard in windows of {length}: {counted(count, 'recording')}. The answer is {rule}."
    yield from result.notes


def _warnings(result: Predictions) -> list[str]:
    return [f"{_name(each)}: {text}" for each in result.predictions for text in each.warnings]


def _width(result: Predictions) -> int:
    """How many of an answer's cells are shown."""
    return len(_ANSWER) - all(each.novelty is None for each in result.predictions)


def _name(each: FilePrediction) -> str:
    return each.path + fragment(each.start, each.end)


def _events(recording: FilePrediction) -> Iterator[tuple[str, ...]]:
    found = recording.events or ()
    whole = all(each.start_seconds % 1 == 0 for each in found)
    shares = _are_shares([each.score or 0 for each in found])
    for each in found:
        times = (_time(t, whole) for t in (each.start_seconds, each.end_seconds))
        label = each.predicted if isinstance(each.predicted, str) else f"{each.predicted:.4g}"
        yield *times, label, _score(each.score, shares), _novelty(each.novelty)


def _time(seconds: float, whole: bool) -> str:
    """
    >>> _time(59.996, False), _time(61.25, False), _time(61.25, True)
    ('1:00.00', '1:01.25', '1:01')
    """
    units, hundredths = divmod(round(100 * seconds), 100)
    return clock(seconds) if whole else f"{clock(units)}.{hundredths:02}"


def _answer(answer: FilePrediction | WindowPrediction) -> tuple[str, ...]:
    """The prediction, its score, the next best, and the novelty."""
    said, scores, novelty = answer.predicted, answer.scores, _novelty(answer.novelty)
    if said is None:
        return f"{len(scores):,} numbers", "", "", novelty
    if isinstance(said, float):
        others = ", ".join(f"{k} {v:.4g}" for k, v in [*scores.items()][1:3])
        return f"{said:.4g}", "", others, novelty
    shares, given = _are_shares([*scores.values()]), said if isinstance(said, tuple) else (said,)
    best = sorted(scores.keys() - set(given), key=lambda k: (-scores[k], k))
    runners = ", ".join(f"{label} {_score(scores[label], shares)}" for label in best[:2])
    own = "; ".join(_score(scores.get(each), shares) for each in given)
    return (
        target_text(said) or "(no tag)",
        own,
        "" if answer.novelty == SILENCE else runners,
        novelty,
    )


def _are_shares(scores: Sequence[float]) -> bool:
    """Other people's models may give logits."""
    return all(0 <= score <= 1 for score in scores)


def _score(score: float | None, share: bool) -> str:
    return "" if score is None else percent(score, 0) if share else f"{score:.3g}"


def _novelty(novelty: float | None) -> str:
    return "" if novelty is None else f"{novelty:.2f}" + " novel" * (novelty > THRESHOLD)
