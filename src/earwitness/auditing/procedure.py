"""The order of an audit: sample, baseline and sham, guards, interventions, swaps, deeper tests."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earwitness.auditing import controls
from earwitness.auditing.baseline import Baseline, Trial
from earwitness.auditing.comparison import Audits
from earwitness.auditing.deflation import deflate_and_inflate
from earwitness.auditing.findings import judge_interventions, make_findings, make_probe
from earwitness.auditing.high_sound import destructive
from earwitness.auditing.result import Audit
from earwitness.auditing.retraining import Retrainer
from earwitness.auditing.sampling import choose_sample
from earwitness.auditing.selection import choose_interventions, left_out
from earwitness.auditing.shortcuts import ShortcutSearch
from earwitness.auditing.swapping import swap_for, sweep_bands, try_swaps
from earwitness.auditing.verdicts import ADVERSE
from earwitness.corpus.corpus import Corpus, as_corpus
from earwitness.corpus.item import task_of
from earwitness.corpus.split import describe, read_split
from earwitness.corpus.survey import Survey, survey
from earwitness.evaluation.overlap import fair_to_all, find_overlap
from earwitness.interventions.base import Intervention
from earwitness.models.adapters.loading import as_predictors
from earwitness.models.outputs import checked_map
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
from earwitness.runtime.wording import counted

LIMIT = 200


@shared_arguments
def audit(
    model: Any,
    corpus: Corpus | StrPath,
    *,
    interventions: Any = None,
    properties: Any = None,
    label_map: Mapping[str, str] | None = None,
    split: StrPath | None = None,
    limit: int | None = LIMIT,
    deep: bool = False,
    trained_on: Corpus | StrPath | None = None,
    audio: bool = True,
    seed: int = 0,
) -> Any:
    """Find out what a model relies on, by changing recordings in ways that should not matter.

    By default all the standard interventions run. The result is an `Audit`. For a list of models it
    is `Audits`: one each, on the same recordings, with paired differences from the first.

    split: a folder with train.txt and test.txt, of which only the test side is audited.

    >>> result = audit("genre.safetensors", "music/", interventions="inaudible")  # doctest: +SKIP
    >>> result.findings[0].verdict, result.failures()  # doctest: +SKIP
    ('clear', [])
    """
    changes = choose_interventions(interventions)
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
    limit: int | None,
    deep: bool,
    audio: bool,
    seed: int,
    names: Mapping[str, str] | None = None,
) -> Audit:
    """Audit the items with these indices, each by its own model. The models share a system."""
    indices = np.array(sorted(models))
    strata, groups = surveyed.strata[indices], surveyed.groups[indices]
    sample = indices[choose_sample(strata, groups, limit=limit, seed=seed)].tolist()
    items, model = surveyed.take(sample), models[sample[0]]
    excerpts = ExcerptSource(model.system.excerpts if model.system else EXCERPTS, model.mono)
    with excerpts.keeping(items) as source:
        arguments = surveyed.task, items, [models[index] for index in sample], source
        measure = functools.partial(Baseline.measure, *arguments, seed=seed, names=names)
        baseline, sham_flips, sham = controls.with_sham(measure)
        audited, heard = baseline.audit_set, baseline.heard
        labelled = audited.targets is not None
        result = Audit(
            model=model.name,
            task=heard.outputs.kind,
            outputs=len(heard.scores.labels),
            metric=audited.task.metric if labelled else None,
            heard=heard,
            no_verdicts=controls.why_no_verdicts(baseline),
            score=heard.scored.score() if labelled else None,
            chance=heard.scored.chance if labelled else None,
            recordings=len(baseline.items),
            unanswered=audited.unanswered,
            available=len(models),
            groups=len(np.unique(audited.groups)),
            grouping=surveyed.grouping,
            few_groups=audited.few_groups,
            sham=sham,
            deep=deep,
            left_out=left_out(changes),
            seed=seed,
            notes=tuple(controls.caveats(baseline)),
            skipped=(*surveyed.skipped, *baseline.failures),
        )
        if result.no_verdicts:
            return result
        result = _intervene(result, baseline, sham_flips, changes, properties, audio=audio)
        return _go_deeper(result, baseline, surveyed, changes, audio=audio) if deep else result


def check_limit(limit: int | None) -> None:
    if limit is not None:
        check_count("limit", limit, least=2)


def _intervene(
    result: Audit,
    baseline: Baseline,
    sham: np.ndarray,
    changes: dict[str, Intervention],
    properties: Sequence[Property],
    *,
    audio: bool,
) -> Audit:
    trials = [Trial(change) for change in changes.values()]
    description = f"Applying {counted(len(trials), 'intervention')}"
    responses = dict(zip(changes, baseline.run(trials, description=description), strict=True))
    probes, notes = destructive(changes, baseline)
    probes += [name for name, change in changes.items() if change.tier == "probe"]
    tested = {name: change for name, change in changes.items() if name not in probes}
    judged = judge_interventions(baseline, sham, {name: responses[name] for name in tested})
    search = ShortcutSearch(baseline, properties)
    # One swap answers for a property and for the interventions that change it.
    dropped = [swap_for(changes[name]) for name in judged if judged[name].verdict == "sensitive"]
    explained = [swap_for(changes[name]) for name in judged] if result.deep else dropped
    wanted = [*search.swaps(), *filter(None, explained)]
    swaps = try_swaps(baseline, wanted) if result.score else {}
    return replace(
        result,
        heard=replace(result.heard, responses=responses),
        notes=(*result.notes, *notes),
        shortcuts=search.verdicts(swaps, dropped, audio=audio),
        untested_shortcuts=search.why_untested(),
        findings=make_findings(
            baseline, tested, responses, judged, swaps, available=result.available, audio=audio
        ),
        no_verdicts=None if tested else Note("auditing.only_probes"),
        probes=tuple(
            make_probe(baseline, name, change, responses[name])
            for name, change in changes.items()
            if name not in tested
        ),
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
