"""The commands that score, train and use a model."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from earwitness.cli import options
from earwitness.cli.output import check_exports, emit


def evaluate(
    corpus: options.CorpusGroup,
    system: options.SystemGroup,
    workers: options.WorkersGroup,
    model: options.ModelOption = None,
    label_map: options.LabelMapOption = None,
    trained_on: options.TrainedOnOption = None,
    split: options.SplitOption = None,
    partition: options.PartitionOption = None,
    folds: options.FoldsOption = 5,
    seed: options.SeedOption = 0,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page too.")] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write each recording's predictions as CSV.")
    ] = None,
    export: options.ExportOption = None,
    no_audio: options.NoAudioOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Score a system with groups kept whole, or score a trained model.

    Several feature names, with commas between them, are compared on the same folds, and
    several models on the same recordings.
    """
    from earwitness.corpus.corpus import input_files
    from earwitness.evaluation.procedure import evaluate
    from earwitness.runtime.files import check_outputs, write_outputs

    corpora = corpus, trained_on, system.get("dictionary")
    check_exports("evaluate", export, *corpora, split=split, model=model)
    if outputs := [path for path in (html, predictions) if path]:
        check_outputs("evaluate", outputs, input_files(*corpora, split=split, model=model))
    with workers:
        result = evaluate(
            corpus,
            model=model or None,
            label_map=options.label_map(label_map),
            trained_on=trained_on,
            split=split,
            partition=partition,
            folds=folds,
            seed=seed,
            **system,
        )
    if html:
        write_outputs("evaluate", {html: result.to_html(audio=not no_audio)})
    if predictions:
        write_outputs("evaluate", {}, {predictions: result.to_table()})
    emit(result, as_json, export)


def train(
    corpus: options.CorpusGroup,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    system: options.SystemGroup,
    workers: options.WorkersGroup,
    split: options.SplitOption = None,
    partition: options.PartitionOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Train a model on a corpus, or on the training side of its own split or of --split.

    With --partition grouped it learns from the whole corpus, test side included.
    """
    from earwitness.workflows.train import train_to_file

    with workers:
        result = train_to_file(corpus, out, split=split, partition=partition, seed=seed, **system)
    emit(result, as_json)


def predict(
    model: options.ModelArgument,
    paths: options.PathsArgument,
    workers: options.WorkersGroup,
    timeline: Annotated[
        bool, Option("--timeline", help="Give the label and scores of every 30 s.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write a table (.csv), or draw the timeline (.png, .svg, .pdf)."
        ),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Label files, the audio files inside folders, or each row of a table."""
    from earwitness.corpus.corpus import input_files
    from earwitness.corpus.recordings import as_paths, files_in
    from earwitness.runtime.files import check_outputs, write_outputs
    from earwitness.workflows.predict import predict

    table = out if out and out.suffix.lower() == ".csv" else None
    picture = None if table else out
    if picture:
        from earwitness.report.drawing import picture_format

        picture_format(picture)
    recordings = as_paths(paths)
    if out:
        check_outputs("predict", [out], [*files_in(recordings), *input_files(model=model)])
    with workers:
        result = predict(model, recordings, timeline=timeline or picture is not None)
    if table and result.predictions:
        write_outputs("predict", {}, {table: result.to_table()})
    if picture and result.predictions:
        from earwitness.report.timeline import timeline_picture

        write_outputs("predict", {picture: timeline_picture(result, picture)})
    emit(result, as_json)
    if not result.predictions:
        raise Exit(1)
