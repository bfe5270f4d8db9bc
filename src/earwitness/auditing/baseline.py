"""The items under audit with their untouched answers, and their answers under changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from earwitness.auditing.effects import AuditSet
from earwitness.auditing.sampling import choose_donors
from earwitness.corpus.addresses import address
from earwitness.corpus.item import Item
from earwitness.evaluation.metrics import ScoredItems
from earwitness.learning.task import NO_ANSWER, Task
from earwitness.models.inference import infer
from earwitness.models.predictor import Predictor
from earwitness.models.requests import Change, ExcerptSource, Request
from earwitness.runtime.errors import Skipped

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
class Response:
    """A trial's answers. An item that it left as it was keeps its untouched answer."""

    answers: np.ndarray
    changed: np.ndarray
    failures: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Baseline:
    """The items that got an answer untouched, each with its model."""

    items: list[Item]
    models: list[Predictor]
    answers: np.ndarray
    failures: list[Skipped]  # the other items
    scored: ScoredItems  # both kinds
    source: ExcerptSource
    seed: int
    repeats: int
    _donors: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def measure(
        cls,
        task: Task,
        items: Sequence[Item],
        models: Sequence[Predictor],
        source: ExcerptSource,
        *,
        seed: int,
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
        scored = ScoredItems(task, items, inference.scores)
        kept = np.flatnonzero(scored.answers != NO_ANSWER).tolist()
        failures = [Skipped(address(items[at]), e.reason) for at, e in inference.failures.items()]
        items, models = [items[at] for at in kept], [models[at] for at in kept]
        return cls(items, models, scored.answers[kept], failures, scored, source, seed, repeats)

    @cached_property
    def audit_set(self) -> AuditSet:
        task, groups = self.scored.task, np.array([item.group for item in self.items])
        targets = task.targets(item.label for item in self.items) if task.labels else None
        return AuditSet(targets, groups, self.seed, len(self.failures), task=task)

    def donors(self, draw: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """For each item, a donor of the same label and one of another."""
        if draw not in self._donors:
            audited = self.audit_set
            models = np.unique([id(model) for model in self.models], return_inverse=True)[1]
            seed = self.seed + draw
            self._donors[draw] = choose_donors(audited.strata, audited.groups, models, seed=seed)
        return self._donors[draw]

    def request(self, trial: Trial, index: int) -> Request:
        donor = None if trial.donors is None else self.items[trial.donors[index]]
        return Request(self.items[index], trial.change_of(index), self.seed + trial.draw, donor)

    def run(self, trials: Sequence[Trial], *, description: str) -> list[Response]:
        """Run the trials together, so that an item is decoded once for all of them."""
        count = len(self.items)
        responses = [Response(self.answers.copy(), np.zeros(count, bool)) for _ in trials]
        turns = [
            (index, trial, response)
            for index in range(count)
            for trial, response in zip(trials, responses, strict=True)
            if trial.change_of(index)
        ]
        if not turns:
            return responses
        inference = infer(
            [self.models[index] for index, _, _ in turns],
            [self.request(trial, index) for index, trial, _ in turns],
            self.source,
            description=description,
            repeats=self.repeats,
        )
        answers, failures = self.scored.task.answers(inference.scores), inference.failures
        for at, (index, _, response) in enumerate(turns):
            if inference.outcomes[at] is not None:
                response.answers[index], response.changed[index] = answers[at], True
            if at in failures:
                response.failures.append(Skipped(address(self.items[index]), failures[at].reason))
        return responses
