"""The items under audit with their untouched answers, and their answers under changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from earwitness.auditing.calls import Answer, Calls
from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.sampling import choose_donors
from earwitness.auditing.shifts import Shift
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.scores import NO_SCORES, Scores
from earwitness.learning.task import Task
from earwitness.models.outputs import Outputs
from earwitness.models.predictor import Predictor
from earwitness.models.requests import Change, ExcerptSource, Request
from earwitness.runtime.errors import EarwitnessError, Failure, Skipped

_PATIENCE = 20  # recordings that may all fail before the model is given up


@dataclass(frozen=True, eq=False)
class Trial:
    """One change to the items."""

    change: Change | Mapping[int, Change]  # or each item's own, for those that take part
    only: np.ndarray | None = None  # which items take part, as truth values
    donors: np.ndarray | Mapping[int, int] | None = None  # for a swap, each one's donor
    draw: int = 0  # another number gives another draw of a random change
    size: int | None = None  # only the first so many items are heard

    def change_of(self, index: int) -> Change:
        """None where the item takes no part."""
        if isinstance(self.change, Mapping):
            return self.change.get(index)
        return self.change if self.only is None or self.only[index] else None


@dataclass(frozen=True, eq=False)
class Response(Answers):
    """A trial's answers. An item that it left as it was keeps its untouched answer."""

    scores: Scores
    failures: list[Skipped]


@dataclass(frozen=True, eq=False)
class Heard:
    """The items that got an answer untouched, and what the model said of them."""

    items: list[Item]
    scores: Scores
    outputs: Outputs
    scored: ScoredItems  # with the items that got none
    responses: dict[str, Response] = field(default_factory=dict)  # by intervention

    def shift(self, after: Scores) -> Shift:
        return Shift(self.scores, after, self.outputs.kind)


@dataclass(frozen=True, eq=False)
class Baseline:
    """What was `heard` untouched, and the means to hear it changed."""

    heard: Heard
    models: list[Predictor]  # one for each item
    failures: list[Skipped]  # the items that got no answer
    calls: Calls
    seed: int

    @classmethod
    def measure(
        cls,
        task: Task,
        items: Sequence[Item],
        models: Sequence[Predictor],
        calls: Calls,
        *,
        seed: int,
        names: Mapping[str, str] | None = None,
        outputs: Outputs | None = None,
    ) -> Baseline:
        """`outputs` are those of an earlier baseline, on the first of these items."""
        patience = None if outputs else min(_PATIENCE, len(items))
        requests = [Request(item) for item in items]
        answers = calls.ask(models, requests, "Predicting untouched recordings", patience)
        raw = _stacked(answers)
        outputs = outputs or _read(models[0], task, raw, names)
        scores = outputs.scores(raw)
        scored = ScoredItems(outputs.task, items, outputs.competing(scores))
        kept = np.flatnonzero(scores.answered)
        heard = Heard([items[at] for at in kept.tolist()], scores[kept], outputs, scored)
        failures = _failures(items, dict(enumerate(answers)))
        return cls(heard, [models[at] for at in kept.tolist()], failures, calls, seed)

    @property
    def source(self) -> ExcerptSource:
        return self.calls.source

    @property
    def items(self) -> list[Item]:
        return self.heard.items

    @cached_property
    def answers(self) -> np.ndarray:
        return self._answers(self.heard.scores)

    @cached_property
    def audit_set(self) -> AuditSet:
        outputs, groups = self.heard.outputs, np.array([item.group for item in self.items])
        task, by_scores = outputs.task, outputs.kind != "multiclass"
        targets = task.targets(item.target for item in self.items) if task.labels else None
        return AuditSet(targets, groups, self.seed, len(self.failures), task, by_scores)

    def donors(
        self, draw: int = 0, labels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each item, a donor of the same label and one of another. By default, of strata."""
        audited = self.audit_set
        assert audited.targets is not None
        labels = audited.task.strata(audited.targets) if labels is None else labels
        models = np.unique([id(model) for model in self.models], return_inverse=True)[1]
        return choose_donors(labels, audited.groups, models, seed=self.seed + draw)

    def request(self, trial: Trial, index: int) -> Request:
        donor = None if trial.donors is None else self.items[trial.donors[index]]
        return Request(self.items[index], trial.change_of(index), self.seed + trial.draw, donor)

    def run(self, trials: Sequence[Trial], *, description: str) -> list[Response]:
        """Run the trials together, so that an item is decoded once for all of them."""
        sizes = [min(trial.size or len(self.items), len(self.items)) for trial in trials]
        turns = [
            (number, index)
            for index in range(max(sizes, default=0))
            for number, trial in enumerate(trials)
            if index < sizes[number] and trial.change_of(index)
        ]
        answers = self.calls.ask(
            [self.models[index] for _, index in turns],
            [self.request(trials[number], index) for number, index in turns],
            description,
        )
        given: list[dict[int, Answer]] = [{} for _ in trials]
        for (number, index), answer in zip(turns, answers, strict=True):
            if answer is not None:
                given[number][index] = answer
        return list(map(self._response, given, sizes, strict=True))

    def _response(self, given: dict[int, Answer], size: int) -> Response:
        heard, rows = self.heard, np.arange(size)
        scores = untouched = heard.scores[:size]
        if given:
            rows[[*given]] = size + np.arange(len(given))
            scores = Scores.stack([scores, heard.outputs.scores(_stacked([*given.values()]))])[rows]
        if self.audit_set.by_scores:
            flips = heard.shift(scores).moved | ~scores.answered
        else:
            before, after = (
                np.fromiter(heard.outputs.predictions(each), object) for each in (untouched, scores)
            )
            flips = before != after
        failures = _failures(self.items, given)
        return Response(
            self._answers(scores), flips, scores.answered, rows >= size, scores, failures
        )

    def _answers(self, scores: Scores) -> np.ndarray:
        return self.heard.outputs.task.answers(self.heard.outputs.competing(scores))


def _stacked(answers: Sequence[Answer]) -> Scores:
    return Scores.stack([each if isinstance(each, Scores) else NO_SCORES for each in answers])


def _failures(items: Sequence[Item], answers: Mapping[int, Answer]) -> list[Skipped]:
    return [
        Skipped(address(items[at]), each.reason)
        for at, each in answers.items()
        if isinstance(each, Failure)
    ]


def _read(model: Predictor, task: Task, scores: Scores, names: Mapping[str, str] | None) -> Outputs:
    """Scores that do not fit the labels are audited without them, unless they only lack names."""
    outputs = Outputs.of(model, task, scores, names)
    if (misfit := outputs.misfit) and not model.task:
        unnamed = misfit.kind == "inference.unnamed" and len(scores.labels) == len(task.labels)
        if unnamed or outputs.kind == "multiclass":
            raise EarwitnessError(misfit)
    return outputs
