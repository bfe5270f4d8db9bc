"""The commands that report on a whole corpus."""

from pathlib import Path
from typing import Annotated

from typer import Option

from earwitness.cli import options
from earwitness.cli.output import check_exports, emit
from earwitness.runtime.registry import split_names


def run(
    corpus: options.CorpusGroup,
    system: options.SystemGroup,
    workers: options.WorkersGroup,
    out: options.OutFolder = Path("earwitness-run"),
    split: options.SplitOption = None,
    partition: options.PartitionOption = None,
    folds: options.FoldsOption = 5,
    interventions: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Audit with these interventions only.")
    ] = None,
    limit: options.LimitOption = None,
    deep: Annotated[bool, Option("--deep", help="Run every intervention and experiment.")] = False,
    export: options.ExportOption = None,
    no_audio: options.NoAudioOption = False,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Inspect, evaluate, audit and train, in one go.

    Writes report.html, results.json and model.safetensors.
    """
    from earwitness.workflows.run import run

    check_exports("run", export, corpus, system.get("dictionary"), split=split)
    with workers:
        result = run(
            corpus,
            out=out,
            split=split,
            partition=partition,
            folds=folds,
            interventions=split_names(interventions) or None,
            limit="auto" if limit is None else limit,
            deep=deep,
            audio=not no_audio,
            seed=seed,
            **system,
        )
    emit(result, as_json, export)


def demo(
    workers: options.WorkersGroup,
    out: options.OutFolder = Path("earwitness-demo"),
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Make a small corpus with planted faults, then run on it."""
    from earwitness.workflows.demo import demo

    with workers:
        result = demo(out, seed=seed)
    emit(result, as_json)


def inspect(
    corpus: options.CorpusGroup,
    workers: options.WorkersGroup,
    split: options.SplitOption = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Write a page, tables with flags and corrected labels, and a safe split.",
        ),
    ] = None,
    features: options.FeaturesOption = "default",
    folds: options.FoldsOption = 5,
    seed: options.SeedOption = 0,
    export: options.ExportOption = None,
    no_audio: options.NoAudioOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Find duplicates, groups, confounds, label issues and faulty files.

    Also find data leakage in the corpus's own split or folds, or --split.
    Your files are never changed.
    """
    from earwitness.inspection.procedure import inspect

    check_exports("inspect", export, corpus, split=split)
    audio = out is not None and not no_audio
    with workers:
        result = inspect(
            corpus, split=split, out=out, features=features, folds=folds, audio=audio, seed=seed
        )
    emit(result, as_json, export)
