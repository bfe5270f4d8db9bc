from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from earwitness.cli import options
from earwitness.cli.output import check_exports, emit
from earwitness.runtime.errors import UsageError
from earwitness.runtime.progress import log
from earwitness.runtime.registry import listed, split_names

_FAILED_STRICT = 3
_TABLE = "answers.csv"


def audit(
    *,
    models: options.ModelsArgument = None,
    corpus: options.CorpusGroup,
    workers: options.WorkersGroup,
    model: options.ModelOption = None,
    label_map: options.LabelMapOption = None,
    interventions: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="Interventions or tiers, like inaudible,gain:gain_db=-6. [default: all]",
        ),
    ] = None,
    split: options.SplitOption = None,
    trained_on: options.TrainedOnOption = None,
    limit: options.LimitOption = None,
    exhaustive: Annotated[
        bool,
        Option(
            "--exhaustive", help="Try every intervention on every recording, as for a baseline."
        ),
    ] = False,
    deep: Annotated[
        bool, Option("--deep", help="Add the band sweep, deflation, inflation and retraining.")
    ] = False,
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="Run every inaudible change too. Exit with 3 if one matters, "
            "or if the model fails or gets no verdicts.",
        ),
    ] = False,
    fail_on: Annotated[
        list[str] | None,
        Option(
            metavar="WORD,...",
            help="As --strict, and also fail on a tier (irrelevant), an intervention (gain), "
            "shortcuts, or a verdict and all graver ones (inconclusive).",
        ),
    ] = None,
    baseline: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The results.json of an earlier audit. Exit with 3 if the model is "
            "significantly worse on the same recordings.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write report.html, results.json and answers.csv here."),
    ] = None,
    export: options.ExportOption = None,
    no_audio: options.NoAudioOption = False,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Find out what a model relies on, by changing recordings in ways that should not matter.

    Several models are audited on the same recordings, and compared with the first.
    """
    from earwitness.auditing.gate import Gate
    from earwitness.auditing.procedure import audit
    from earwitness.auditing.selection import choose_interventions, with_inaudible
    from earwitness.corpus.corpus import input_files
    from earwitness.report.audit_wording import against_baseline, passing_sentence
    from earwitness.runtime.files import write_outputs
    from earwitness.runtime.results import check_report_folder, report_files

    if not (model := [*(models or ()), *(model or ())]):
        raise UsageError("Name a model, and then a corpus: earwitness audit MODEL CORPUS.")
    changes = choose_interventions(split_names(interventions) or None)
    if strict or fail_on:
        changes = with_inaudible(changes)
    # A word that could fail nothing is refused before the long work.
    Gate.of(fail_on, {name: change.tier for name, change in changes.items()})
    if out is not None:
        inputs = [*input_files(corpus, trained_on, split=split, model=model), *listed(baseline)]
        check_report_folder(out, "audit", inputs, tables=[_TABLE])
    check_exports("audit", export, corpus, trained_on, split=split, model=model)
    with workers:
        result = audit(
            model,
            corpus,
            interventions=changes.values(),
            label_map=options.label_map(label_map),
            split=split,
            limit="auto" if limit is None else limit,
            exhaustive=exhaustive,
            deep=deep,
            trained_on=trained_on,
            baseline=baseline,
            audio=out is not None and not no_audio,
            seed=seed,
        )
    if out is not None:
        write_outputs(
            "audit",
            report_files(result, out, audio=not no_audio),
            {out / _TABLE: result.to_table()},
        )
    emit(result, as_json, export)
    if out is not None:
        log.info("The report is %s", out / "report.html")
    audits = getattr(result, "audits", [result])
    if (strict or fail_on) and (reasons := result.failures(fail_on)):
        log.error("The model fails the strict audit: %s", "; ".join(reasons))
        raise Exit(_FAILED_STRICT)
    if worse := [each for each in audits if each.baseline and each.baseline.worse]:
        for each in worse:
            log.error("%s: %s", each.model, against_baseline(each))
        raise Exit(_FAILED_STRICT)
    for each in audits if strict or fail_on else ():
        log.info("%s%s", f"{each.model}: " * (len(model) > 1), passing_sentence(each, fail_on))
