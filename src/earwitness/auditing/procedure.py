"""The order of an audit: sample, baseline and sham, guards, interventions, swaps, deeper tests."""

import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from earwitness.auditing import controls
from earwitness.auditing.baseline import Baseline
from earwitness.auditing.calls import Calls
from earwitness.auditing.comparison import Audits
from earwitness.auditing.deflation import deflate_and_inflate
from earwitness.auditing.earlier import Earlier, since
from earwitness.auditing.interventions import Plan, intervene
from earwitness.auditing.record import Record
from earwitness.auditing.result import Audit, Sham
from earwitness.auditing.retraining import Retrainer
from earwitness.auditing.sampling import choose_sample
from earwitness.auditing.selection import STANDARD, choose_interventions, left_out
from earwitness.auditing.swapping import sweep_bands
from earwitness.auditing.verdicts import ADVERSE
from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.item import task_of
from earwitness.corpus.split import describe, read_split
from earwitness.corpus.survey import Survey, survey
from earwitness.evaluation.overlap import fair_to_all, find_overlap
from earwitness.interventions.base import Intervention
from earwitness.models.adapters.loading import as_predictors
from earwitness.models.outputs import Outputs, checked_map
from earwitness.models.predictor import Predictor
from earwitness.models.requests import ExcerptSource
from earwitness.models.system import EXCERPTS
from earwitness.properties.base import Property
from earwitness.properties.names import choose_properties
from earwitness.runtime.checks import check_count, check_seed
from earwitness.runtime.docstrings import shared_arguments
from earwitness.runtime.errors import EarwitnessError
from earwitness.runtime.files import StrPath
from earwitness.runtime.notes import Note
from earwitness.runtime.progress import expect

type Limit = int | Literal["auto"] | None

LIMIT: Limit = "auto"
SAMPLE = 200
_USUAL_CALLS = 10  # for each recording


@shared_arguments
def audit(
    model: Any,
    corpus: Corpus | StrPath,
    *,
    interventions: Any = None,
    properties: Any = None,
    label_map: Mapping[str, str] | None = None,
    split: StrPath | None = None,
    limit: Limit = LIMIT,
    exhaustive: bool = False,
    deep: bool = False,
    trained_on: Corpus | StrPath | None = None,
    baseline: Audit | StrPath | None = None,
    audio: bool = True,
    seed: int = 0,
) -> Any:
    """Find out what a model relies on, by changing recordings in ways that should not matter.

    By default all the standard interventions run. The result is an `Audit`. For a list of models it
    is `Audits`: one each, on the same recordings, with paired differences from the first.

    split: a folder with train.txt and test.txt, of which only the test side is audited.
    exhaustive: whether to try every intervention on every recording, and not stop once a verdict
        is settled. `deep` and `limit=None` imply it.
    baseline: an earlier audit, or its results.json. Its recordings and interventions are heard
        again, and the result's `baseline.worse` lists what has got worse beyond chance.

    >>> result = audit("genre.safetensors", "music/", interventions="inaudible")  # doctest: +SKIP
    >>> result.findings[0].verdict, result.failures()  # doctest: +SKIP
    ('clear', [])
    """
    changes = choose_interventions(interventions)
    earlier = None if baseline is None else Earlier.read(baseline)
    changes = earlier.with_its_changes(changes) if earlier else changes
    chosen = choose_properties(properties)
    check_limit(limit)
    check_seed(seed)
    corpus = as_corpus(corpus)
    models = as_predictors(model, corpus.task)
    names = checked_map(label_map, models.values(), task_of(corpus.items))
    surveyed = survey(corpus)
    sides = read_split(split, surveyed)
    overlaps = [
        find_overlap(each, surveyed, sides, trained_on=trained_on) for each in models.values()
    ]
    fair, audits = fair_to_all(overlaps), []
    options: dict[str, Any] = {"limit": limit, "deep": deep, "audio": audio, "seed": seed}
    # A comparison needs the same recordings for all.
    options |= {"earlier": earlier, "staged": len(models) == 1 and not exhaustive}
    for (name, each), overlap in zip(models.items(), overlaps, strict=True):
        found = audit_survey(
            surveyed, dict.fromkeys(fair, each), changes, chosen, names=names, **options
        )
        notes = (*found.notes, *overlap.notes, *surveyed.notes)
        skipped, layout = (*found.skipped, *overlap.skipped), describe(surveyed, sides)
        audits.append(replace(found, model=name, layout=layout, notes=notes, skipped=skipped))
    return Audits.of(audits) if len(audits) > 1 else audits[0]


def audit_survey(
    surveyed: Survey,
    models: Mapping[int, Predictor],
    changes: dict[str, Intervention],
    properties: Sequence[Property],
    *,
    limit: Limit,
    deep: bool,
    audio: bool,
    seed: int,
    names: Mapping[str, str] | None = None,
    staged: bool = True,
    earlier: Earlier | None = None,
) -> Audit:
    """Audit the items with these indices, each by its own model. The models share a system."""
    indices = np.array(sorted(models))
    strata, groups = surveyed.strata[indices], surveyed.groups[indices]
    order = indices[choose_sample(strata, groups, limit=None, seed=seed)].tolist()
    order, shared = earlier.first(order, surveyed.items) if earlier else (order, 0)
    size, model = len(order[: SAMPLE if limit == "auto" else limit]), models[order[0]]

    def measure(calls: Calls, size: int = size, outputs: Outputs | None = None) -> Baseline:
        sample = surveyed.take(order[:size]), [models[index] for index in order[:size]]
        return Baseline.measure(
            surveyed.task, *sample, calls, seed=seed, names=names, outputs=outputs
        )

    excerpts = ExcerptSource(model.system.excerpts if model.system else EXCERPTS, model.mono)
    with excerpts.keeping(surveyed.take(order[:size])) as source:
        started = time.monotonic()
        baseline, sham_flips, sham = controls.with_sham(measure, source)
        describe = functools.partial(_describe, surveyed, changes, sham, len(order), deep)

        def heard_to(size: int) -> Baseline:
            return measure(baseline.calls, size, baseline.heard.outputs)

        if reason := controls.why_no_verdicts(baseline):
            result = replace(describe(baseline), no_verdicts=reason)
        else:
            if not model.system:  # the features for our own models may be in the cache
                seconds = (time.monotonic() - started) / baseline.calls.requests
                expect("The audit", seconds * size * _USUAL_CALLS * len(changes) / len(STANDARD))
            spare = len(order) - size if limit == "auto" else 0
            staged = staged and not deep and limit is not None
            plan = Plan(changes, properties, staged, deep, spare, len(order), audio)
            result = intervene(
                baseline, sham_flips, plan, lambda more: heard_to(size + more), describe
            )
            if deep:
                result = _go_deeper(result, baseline, surveyed, changes, audio=audio)
        if earlier:
            again = heard_to(shared if limit == "auto" else min(shared, size))
            result = replace(result, baseline=since(earlier, result, again, changes))
        return replace(result, model_calls=baseline.calls.count)


def check_limit(limit: Limit) -> None:
    if limit not in (None, "auto"):
        check_count("limit", limit, least=2)


def _describe(
    surveyed: Survey,
    changes: dict[str, Intervention],
    sham: Sham,
    available: int,
    deep: bool,
    baseline: Baseline,
) -> Audit:
    audited, heard = baseline.audit_set, baseline.heard
    labelled = audited.targets is not None
    return Audit(
        model=baseline.models[0].name,
        task=heard.outputs.kind,
        outputs=len(heard.scores.labels),
        metric=audited.task.metric if labelled else None,
        heard=heard,
        per_recording=Record.of(heard, []),
        score=heard.scored.score() if labelled else None,
        chance=heard.scored.chance if labelled else None,
        recordings=len(baseline.items),
        unanswered=audited.unanswered,
        available=available,
        groups=len(np.unique(audited.groups)),
        grouping=surveyed.grouping,
        few_groups=audited.few_groups,
        sham=sham,
        model_calls=baseline.calls.count,
        deep=deep,
        left_out=left_out(changes),
        seed=baseline.seed,
        notes=tuple(controls.caveats(baseline)),
        skipped=(*surveyed.skipped, *baseline.failures),
    )


def _go_deeper(
    result: Audit,
    baseline: Baseline,
    surveyed: Survey,
    changes: dict[str, Intervention],
    *,
    audio: bool,
) -> Audit:
    def noted(note: Note) -> Audit:
        return replace(result, notes=(*result.notes, note))

    if baseline.audit_set.targets is None:
        return noted(Note("auditing.deep_needs_labels"))
    result = replace(result, sweep=sweep_bands(baseline))
    if surveyed.has_classes:  # only a label is right or wrong
        result = replace(result, search=deflate_and_inflate(baseline, audio=audio))
    if (system := baseline.models[0].system) is None:
        return result
    try:
        retrainer = Retrainer(system, surveyed, seed=baseline.seed)
    except EarwitnessError as error:
        return noted(Note("auditing.not_retrained", error=str(error)))
    adverse = [each.intervention for each in result.findings if each.verdict in ADVERSE]
    return replace(
        result,
        retraining=retrainer.retrain({n: changes[n] for n in adverse if changes[n].registered}),
        regulated_bootstrap=retrainer.regulated_bootstrap() if surveyed.has_classes else None,
        interaction=retrainer.interaction(),
    )
