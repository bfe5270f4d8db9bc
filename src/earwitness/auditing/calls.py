"""An audit's calls to its models. None is made twice, and all are counted."""

from collections.abc import Sequence

from earwitness.interventions.swaps import Swap
from earwitness.learning.scores import Scores
from earwitness.models.inference import Timeline, infer
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.errors import Failure

type Answer = Scores | Failure | None  # None where the change found nothing to change


class Calls:
    """`count` is the number of clips that a model has scored, whether now or for the cache."""

    def __init__(self, source: ExcerptSource, *, repeats: int = 1, count: int = 0) -> None:
        self.source, self.repeats, self.count = source, repeats, count
        # A request is kept with its answer, so that the identities in its key stay taken.
        self._known: dict[tuple[object, ...], tuple[Request, Answer]] = {}

    @property
    def requests(self) -> int:
        """As `count`, but a recording counts once, however many excerpts and repeats it has."""
        return sum(answer is not None for _, answer in self._known.values())

    def ask(
        self,
        models: Sequence[Predictor],
        requests: Sequence[Request],
        description: str,
        patience: int | None = None,
    ) -> list[Answer]:
        keys = list(map(_key, requests))
        new = {key: at for at, key in enumerate(keys) if key not in self._known}
        inference = infer(
            [models[at] for at in new.values()],
            [requests[at] for at in new.values()],
            self.source,
            description=description,
            repeats=self.repeats,
            patience=patience,
        )
        for (key, at), outcome in zip(new.items(), inference.outcomes, strict=True):
            if isinstance(outcome, Timeline):
                self.count += len(outcome.seconds)
                self._known[key] = requests[at], outcome.pooled()
            else:
                self.count += bool(outcome and outcome.by_model)
                self._known[key] = requests[at], outcome
        return [self._known[key][1] for key in keys]


def _key(request: Request) -> tuple[object, ...]:
    change = request.change  # a user's intervention need not be hashable
    same = change if isinstance(change, Swap) else id(change)
    return id(request.item), same, request.seed, id(request.donor)
