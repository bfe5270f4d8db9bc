"""What a model's scores are, and how they meet the labels, tags or numbers of a corpus."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from earwitness.learning.multilabel import Multilabel
from earwitness.learning.regression import Regression, as_numbers
from earwitness.learning.scores import NUMBER, ROUNDING, UNNAMED, Scores
from earwitness.learning.task import Multiclass, Task
from earwitness.models.predictor import Predictor
from earwitness.runtime.errors import UsageError
from earwitness.runtime.notes import Note


@dataclass(frozen=True)
class Outputs:
    """How to read one model. `task` is the corpus's, but without labels after a `misfit`."""

    task: Task
    kind: str = "multiclass"  # or "multilabel", "regression" or "embedding"
    names: Mapping[str, str] = field(default_factory=dict)  # the corpus's, for some outputs
    mapped: bool = False  # whether the user has said which outputs count
    thresholds: Mapping[str, float] = field(default_factory=dict)
    misfit: Note | None = None  # why the outputs cannot be compared with the corpus's labels
    inferred: bool = False  # whether it was taken for a tagger by its scores alone
    missing: tuple[str, ...] = ()  # the corpus's labels that it cannot give

    @classmethod
    def of(
        cls, model: Predictor, task: Task, raw: Scores, names: Mapping[str, str] | None = None
    ) -> Outputs:
        """From the model's word, or else from some of its scores."""
        names, raw = dict(names or {}), raw[raw.answered]
        found = cls(task, "multiclass", names, model.mapped or bool(names))
        kind = model.task or found._kind(raw)
        found = replace(found, kind=kind, inferred=kind == "multilabel" and not model.task)
        if task.labels and (misfit := found._misfit(found.scores(raw))):
            return replace(found, task=type(task)(), misfit=misfit, thresholds=model.thresholds)
        # Outputs that are only some of the model's, such as its best five, leave the rest unknown.
        listed = model.labels or (() if np.isnan(raw.values).any() else raw.labels)
        if not model.labels and len(listed) > 1:  # `checked_map` could not know them
            _check_names(names, listed)
        spelled = task.spellings(names.get(label, label) for label in listed)
        thresholds = {spelled[names.get(tag, tag)]: at for tag, at in model.thresholds.items()}
        if isinstance(task, Multilabel):
            task = replace(task, thresholds=thresholds)
        missing = set(task.labels) - set(spelled.values()) if len(listed) > 1 else set()
        return replace(found, task=task, thresholds=thresholds, missing=tuple(sorted(missing)))

    @classmethod
    def alone(cls, model: Predictor, raw: Scores) -> Outputs:
        """With no corpus. A model that does not say that it is a tagger gives its best label."""
        found = cls.of(model, Multiclass(), raw)
        return replace(found, kind="multiclass", inferred=False) if found.inferred else found

    def notes(self) -> Iterator[Note]:
        if self.inferred:
            yield Note("inference.tagger")
        if self.missing and not isinstance(self.task, Regression):
            tags = isinstance(self.task, Multilabel)
            kind = "evaluation.unknown_tags" if tags else "evaluation.unknown_labels"
            yield Note(kind, labels=self.missing)

    def scores(self, raw: Scores) -> Scores:
        """The outputs that count, under the corpus's names."""
        scores = as_numbers(raw) if self.kind == "regression" else raw
        if self.names:
            names = {label: self.names.get(label, label) for label in scores.labels}
            scores = scores.renamed(names, add=self.kind == "multiclass")
        return self._of_corpus(scores) if self.mapped else scores

    def competing(self, scores: Scores) -> Scores:
        """Of `scores`, those that answer the corpus's task. A tagger's other tags never do."""
        if self.kind == "multiclass" or not self.task.labels:
            return scores
        scores = self._of_corpus(scores)
        if isinstance(self.task, Multiclass) and len(scores.labels) == 1:  # a detector
            [found], values = scores.labels, scores.values
            [other] = {*self.task.labels} - {found}
            against = -values if self.kind == "regression" else 1 - values
            return Scores.matrix((found, other), np.hstack([values, against]))
        return scores

    def predictions(self, scores: Scores) -> list[Any]:
        """Each row's label, tags or number. An embedding has none."""
        if self.kind == "multilabel":
            return Multilabel(thresholds=self.thresholds).predictions(scores)
        if self.kind == "embedding":
            return [None] * len(scores)
        labels = Multiclass(self.task.labels)
        return (Regression() if self.kind == "regression" else labels).predictions(scores)

    def _of_corpus(self, scores: Scores) -> Scores:
        """A row that scores none of the corpus's labels stays as it is, and so is wrong."""
        spelled, labels = self.task.spellings(scores.labels), set(self.task.labels)
        ours = {label: name for label, name in spelled.items() if name in labels}
        kept = scores.renamed(ours, add=self.kind == "multiclass")
        if not (left := scores.answered & ~kept.answered).any():
            return kept
        rows = np.concatenate([np.flatnonzero(~left), np.flatnonzero(left)])
        return Scores.stack([kept[~left], scores[left]])[np.argsort(rows)]

    def _kind(self, raw: Scores) -> str:
        task, values = self.task, raw.values
        whole = len(raw.labels) > 1 and len(raw) > 0 and not np.isnan(values).any()
        if _are_unnamed(raw):
            return "embedding"
        if isinstance(task, Regression) or NUMBER in raw.labels:
            return "regression" if whole or len(as_numbers(raw).labels) == 1 else "multiclass"
        shares = whole and values.min() >= 0 and np.mean(values > 1) < ROUNDING
        summed = np.allclose(np.nansum(values, axis=1), 1, atol=ROUNDING)
        exclusive = shares and summed
        if isinstance(task, Multilabel):
            return "multiclass" if exclusive else "multilabel"
        if not task.labels:  # with nothing to be right about, its best label alone says too little
            several = (np.count_nonzero(~np.isnan(values), axis=1) > 1).any()
            return "multilabel" if several and not summed else "multiclass"
        if not shares or exclusive:
            return "multiclass"
        # Scores of one label against the rest are no distribution either.
        known = np.isin(task.answers(raw), task.labels)
        foreign = self.mapped and len(self.scores(raw).labels) < len(raw.labels)
        return "multilabel" if foreign or known.mean() < 0.5 else "multiclass"

    def _misfit(self, scores: Scores) -> Note | None:
        task, count = self.task, len(scores.labels)
        shared = set(task.spellings(scores.labels).values()) & set(task.labels)
        facts = {"count": count, "outputs": scores.labels, "labels": task.labels}
        if isinstance(task, Regression):
            fits = shared or (count == 1 and self.kind == "regression")
            return None if fits else Note("inference.no_number", **facts)
        if self.kind == "embedding" or _are_unnamed(scores):
            return Note("inference.unnamed", **facts)
        if self.kind == "multiclass" and isinstance(task, Multiclass):
            return None  # its foreign answers are wrong ones
        if len(shared) >= (2 if isinstance(task, Multiclass) and len(task.labels) > 2 else 1):
            return None
        return Note(
            "inference.number" if self.kind == "regression" else "inference.unmatched", **facts
        )


def checked_map(given: Any, models: Iterable[Predictor], task: Task) -> dict[str, str]:
    """A mapping from models' names to a corpus's. A misspelt name would quietly drop its label."""
    if given is not None and not isinstance(given, Mapping):
        raise UsageError(Note("inference.no_mapping"))
    names = {str(theirs).strip(): str(ours).strip() for theirs, ours in (given or {}).items()}
    known = [label for model in models for label in model.labels or names]
    for name in (name for name in names if name not in known):
        close = difflib.get_close_matches(name, known, 3, 0.4) or known
        raise UsageError(Note("inference.unknown_output", name=name, close=close))
    for label, spelled in task.spellings(names.values() if task.labels else ()).items():
        if spelled not in task.labels:
            raise UsageError(Note("inference.unknown_label", name=label, labels=task.labels))
    return names


def _check_names(names: Mapping[str, str], outputs: Sequence[str]) -> None:
    """A name that a model lacks may be another model's, unless it nearly is one of its own."""
    unmapped = [label for label in outputs if label not in names]
    for name in names.keys() - set(outputs):
        if close := difflib.get_close_matches(name, unmapped, 3, 0.5):
            raise UsageError(Note("inference.unknown_output", name=name, close=close))


def _are_unnamed(scores: Scores) -> bool:
    return scores.labels[:1] == (UNNAMED.format(0),)
