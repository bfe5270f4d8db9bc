"""The items under audit with their untouched answers, and their answers under changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from earwitness.auditing.effects import Answers, AuditSet
from earwitness.auditing.sampling import choose_donors
from earwitness.auditing.shifts import Shift
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.scores import Scores
from earwitness.learning.task import Task
from earwitness.models.inference import Inference, Outcome, infer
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

    def change_of(self, index: int) -> Change:
        """None where the item takes no part."""
        if isinstance(self.change, Mapping):
            return self.change.get(index)
        return self.change if self.only is None or self.only[index] else None


@dataclass(frozen=True, eq=False)
class Response(Answers):
    """A trial's answers. An item that it left as it was keeps its untouched answer."""

    scores: Scores
    changed: np.ndarray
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
    source: ExcerptSource
    seed: int
    repeats: int

    @classmethod
    def measure(
        cls,
        task: Task,
        items: Sequence[Item],
        models: Sequence[Predictor],
        source: ExcerptSource,
        *,
        seed: int,
        names: Mapping[str, str] | None = None,
        repeats: int = 1,
    ) -> Baseline:
        inference = infer(
            models,
            [Request(item) for item in items],
            source,
            description="Predicting untouched recordings",
            repeats=repeats,
            patience=min(_PATIENCE, len(items)),
        )
        outputs = _read(models[0], task, inference.scores, names)
        scores = outputs.scores(inference.scores)
        scored = ScoredItems(outputs.task, items, outputs.competing(scores))
        kept = np.flatnonzero(scores.answered)
        failures = [Skipped(address(items[at]), e.reason) for at, e in inference.failures.items()]
        heard = Heard([items[at] for at in kept.tolist()], scores[kept], outputs, scored)
        return cls(heard, [models[at] for at in kept.tolist()], failures, source, seed, repeats)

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
        return AuditSet(targets, groups, self.seed, len(self.failures), 1, task, by_scores)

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
        turns = [
            (number, index)
            for index in range(len(self.items))
            for number, trial in enumerate(trials)
            if trial.change_of(index)
        ]
        inference = infer(
            [self.models[index] for _, index in turns],
            [self.request(trials[number], index) for number, index in turns],
            self.source,
            description=description,
            repeats=self.repeats,
        )
        outcomes: list[dict[int, Outcome]] = [{} for _ in trials]
        for (number, index), outcome in zip(turns, inference.outcomes, strict=True):
            if outcome is not None:
                outcomes[number][index] = outcome
        return list(map(self._response, outcomes))

    def _response(self, outcomes: dict[int, Outcome]) -> Response:
        heard, count = self.heard, len(self.items)
        scores, rows = heard.scores, np.arange(count)
        if outcomes:
            rows[[*outcomes]] = count + np.arange(len(outcomes))
            new = heard.outputs.scores(Inference([*outcomes.values()]).scores)
            scores = Scores.stack([scores, new])[rows]
        if self.audit_set.by_scores:
            flips = heard.shift(scores).moved | ~scores.answered
        else:
            before, after = (
                np.fromiter(heard.outputs.predictions(each), object)
                for each in (heard.scores, scores)
            )
            flips = before != after
        failures = [
            Skipped(address(self.items[at]), each.reason)
            for at, each in outcomes.items()
            if isinstance(each, Failure)
        ]
        return Response(
            self._answers(scores), flips, scores.answered, scores, rows >= count, failures
        )

    def _answers(self, scores: Scores) -> np.ndarray:
        return self.heard.outputs.task.answers(self.heard.outputs.competing(scores))


def _read(model: Predictor, task: Task, scores: Scores, names: Mapping[str, str] | None) -> Outputs:
    """Scores that do not fit the labels are audited without them, unless they only lack names."""
    outputs = Outputs.of(model, task, scores, names)
    if (misfit := outputs.misfit) and not model.task:
        unnamed = misfit.kind == "inference.unnamed" and len(scores.labels) == len(task.labels)
        if unnamed or outputs.kind == "multiclass":
            raise EarwitnessError(misfit)
    return outputs
