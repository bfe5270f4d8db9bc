"""The scores of a model that is known by its weights, kept so that stopped work can go on."""

from dataclasses import dataclass

import numpy as np

from earwitness.learning.scores import Scores
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource, Request
from earwitness.runtime.cache import cache_key, fetch, store


@dataclass(frozen=True)
class AnswerCache:
    """The sham is a request of its own, so a model that is random still shows it."""

    model_key: str
    labels: tuple[str, ...]
    source: ExcerptSource

    @classmethod
    def of(cls, model: Predictor, source: ExcerptSource, repeats: int) -> AnswerCache | None:
        """None for a function or a program, whose answers can change unseen, and for timelines."""
        if not (model.identity and model.labels and source.count):
            return None
        return cls(cache_key(model.identity, model.task, repeats), model.labels, source)

    def fetch(self, request: Request) -> tuple[Scores, np.ndarray] | None:
        """The scores of its excerpts, and their seconds of sound."""
        if request.runs_user_code or not (found := fetch(self._key(request))):
            return None
        stated = np.array([None, *self.labels], object)[found["stated"]]
        return Scores(self.labels, found["values"], stated), found["seconds"]

    def store(self, request: Request, scores: Scores, seconds: np.ndarray) -> None:
        if not request.runs_user_code and scores.labels == self.labels:
            stated = np.array([(None, *self.labels).index(each) for each in scores.stated])
            arrays = {"values": scores.values, "stated": stated, "seconds": seconds}
            store(self._key(request), arrays)

    def _key(self, request: Request) -> str:
        return request.key(self.source, "scores", self.model_key)
