"""Answering for audio as it comes, a window at a time, with any model."""

from collections.abc import Iterator
from dataclasses import replace

from earwitness.audio.signal import Stream
from earwitness.models.inference import Scorer, Tally
from earwitness.models.predictor import Predictor
from earwitness.models.timeline import WindowPrediction, answers
from earwitness.models.windowing import LONGEST_EXCERPT, Windowing
from earwitness.runtime.checks import check_flag
from earwitness.runtime.errors import Failure, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.progress import log, printable


def scorer_for(model: Predictor, window: float | None, hop: float | None, reject: bool) -> Scorer:
    """With a user's options, which are refused at once where the model cannot follow them."""
    check_flag("reject", reject)
    if reject and not model.detector:
        ours = model.system is not None
        raise UsageError(Note("inference.old_novelty" if ours else "inference.foreign_novelty"))
    windowing = (model.windowing or Windowing()).chosen(window, hop)
    if model.system and (windowing.seconds or 0) > LONGEST_EXCERPT:
        raise UsageError(Note("inference.long_window", window=window, most=LONGEST_EXCERPT))
    return Scorer(model, windowing)


def live_answers(
    scorer: Scorer, stream: Stream, *, reject: bool, tally: Tally | None = None
) -> Iterator[WindowPrediction]:
    """No window waits for a batch, and one that fails ends no stream. `tally` gets their scores."""
    for window in replace(scorer, windowing=scorer.windowing.for_timeline).cut(stream):
        [row] = scorer.model.score([window.audio])
        if isinstance(row, Failure):
            facts = {"seconds": window.start_seconds, "reason": printable(row.reason)}
            log.warning("%s", Note("streams.no_answer", **facts))
            continue
        if tally:
            tally.add(window, row)
        yield WindowPrediction.of(window.span, answers(scorer.model, row, reject=reject)[0])
