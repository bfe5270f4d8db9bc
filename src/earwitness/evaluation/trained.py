"""Scoring models that come trained, on recordings that none of them has heard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.corpus.split import Split, describe
from earwitness.corpus.survey import Survey
from earwitness.evaluation.by_column import score_columns
from earwitness.evaluation.metrics import ScoredItems
from earwitness.evaluation.overlap import fair_to_all, find_overlap
from earwitness.evaluation.result import Compared, Evaluation, without_leaked
from earwitness.learning.scores import Scores
from earwitness.learning.task import Task
from earwitness.models.inference import infer
from earwitness.models.outputs import Outputs
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.errors import EarwitnessError, Failure, Skipped
from earwitness.runtime.notes import Note


def evaluate_models(
    models: Mapping[str, Predictor],
    surveyed: Survey,
    split: Split | None,
    *,
    names: Mapping[str, str],
    trained_on: Any,
    seed: int,
) -> Evaluation:
    """The first model's evaluation, with the others compared to it."""
    [(name, model), *_] = models.items()
    overlaps = [
        find_overlap(each, surveyed, split, trained_on=trained_on) for each in models.values()
    ]
    overlap, common = overlaps[0], fair_to_all(overlaps)
    indices = np.array([*common, *(overlap.known_groups if len(models) == 1 else ())])
    items = surveyed.take(indices)
    answers = [_answers(each, surveyed.task, items, names) for each in models.values()]

    lost = {at: why for _, own, _ in answers for at, why in own.items() if not why.by_model}
    rows = np.setdiff1d(np.arange(len(items)), list(lost))
    fair, familiar = rows[rows < len(common)], rows[rows >= len(common)]
    headlines, notes = [scored[fair] for scored, _, _ in answers], []
    for (each, own), found, (_, failures, outputs), known in zip(
        models.items(), headlines, answers, overlaps, strict=True
    ):
        if not found.scores.answered.any():
            raise _no_answer(items, failures)
        said = [*known.notes, *outputs.notes(), *label_notes(own, found)]
        if each != name and (count := len(fair) - int(found.scores.answered.sum())):
            said.append(Note("evaluation.failed", count=count))
        notes += [
            Note("evaluation.of_model", model=each, note=n) if answers[1:] else n for n in said
        ]

    (scored, failures, _), headline = answers[0], headlines[0]
    _check_targets(headline, whole=bool(split) or len(fair) == len(surveyed.items))
    skipped = dict.fromkeys(each for known in overlaps for each in known.skipped)
    others = dict(zip(list(models)[1:], headlines[1:], strict=True))
    result = Evaluation.of(
        headline,
        np.zeros(len(fair), int),
        surveyed,
        model,
        layout=describe(surveyed, split),
        partition="trained",
        split_leakage=without_leaked(headline, np.isin(indices[fair], overlap.leaked)),
        columns=score_columns(surveyed, headline, split.train if split else (), seed=seed),
        same_artist=scored[familiar].score() if len(familiar) else None,
        comparison=tuple(Compared.of(each, own, headline) for each, own in others.items()),
        seed=seed,
        notes=(*notes, *surveyed.notes),
        failures=_listed(items, failures, [at for at in fair.tolist() if at in failures]),
        skipped=(*surveyed.skipped, *skipped, *_listed(items, lost, list(lost))),
    )
    return replace(result, model=name)


def _answers(
    model: Predictor, task: Task, items: Sequence[Item], names: Mapping[str, str]
) -> tuple[ScoredItems, dict[int, Failure], Outputs]:
    def read(scores: Scores) -> Outputs:
        outputs = Outputs.of(model, task, scores, names)
        if outputs.misfit:
            raise EarwitnessError(outputs.misfit)
        return outputs

    def check(first: Scores) -> None:
        if len(first.labels) > 1 or model.task:  # one label says little of the others
            read(first)

    requests, source = [Request(item) for item in items], ExcerptSource(mono=model.mono)
    found = infer([model] * len(items), requests, source, description="Predicting", check=check)
    if not found.scores.answered.any():
        raise _no_answer(items, found.failures)
    outputs = read(found.scores)
    scores = outputs.competing(outputs.scores(found.scores))
    return ScoredItems(outputs.task, items, scores), found.failures, outputs


def _no_answer(items: Sequence[Item], failures: Mapping[int, Failure]) -> EarwitnessError:
    [first] = _listed(items, failures, [min(failures)])
    return EarwitnessError(Note("evaluation.no_answer", path=first.path, reason=first.reason))


def _listed(
    items: Sequence[Item], failures: Mapping[int, Failure], rows: list[int]
) -> tuple[Skipped, ...]:
    return tuple(Skipped(address(items[at]), failures[at].reason) for at in rows)


def _check_targets(tested: ScoredItems, *, whole: bool) -> None:
    """Refuse recordings that a constant answer would get right, unless the user chose them."""
    if (tested.targets != tested.targets[:1]).any():
        return
    facts = {"count": len(tested.items), "label": tested.items[0].target}
    if tested.task.name != "multiclass":
        raise EarwitnessError(Note("evaluation.constant_tested", **facts))
    if len(tested.task.labels) > 1 and not whole:
        raise EarwitnessError(Note("evaluation.one_label_left", **facts))


def label_notes(model: Predictor, scored: ScoredItems) -> Iterator[Note]:
    """Where a classifier's labels and the corpus's differ. It is an error if none agree."""
    if scored.task.name != "multiclass":
        return
    labels = set(scored.task.labels)
    foreign = [at for at, answer in enumerate(scored.answers) if answer not in {*labels, None}]
    if foreign:
        example = {"label": scored.answers[foreign[0]], "name": scored.items[foreign[0]].name}
        able = labels.intersection(scored.task.spellings(model.labels or ()).values())
        if len(foreign) == scored.scores.answered.sum() and not able:
            raise EarwitnessError(Note("evaluation.only_foreign", labels=sorted(labels), **example))
        yield Note("evaluation.foreign", count=len(foreign), **example)
