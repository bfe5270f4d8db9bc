"""The commands that score, train and use a model."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from earwitness.cli import options
from earwitness.cli.output import check_exports, emit
from earwitness.runtime.errors import UsageError
from earwitness.runtime.notes import Note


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
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH...", help="Audio files or folders, a table, or - for standard input."
        ),
    ],
    workers: options.WorkersGroup,
    timeline: Annotated[
        bool, Option("--timeline", help="Say what is heard when: each window, and the events.")
    ] = False,
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="What the model hears at once. By default, as in training."),
    ] = None,
    hop: Annotated[
        float | None,
        Option(metavar="SECONDS", help="From one window to the next. By default, its length."),
    ] = None,
    reject: Annotated[
        bool, Option("--reject", help="Answer 'unknown' for audio unlike the training set.")
    ] = False,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write a table (.csv) or a page (.html), or draw the timeline (.png, .svg, .pdf).",
        ),
    ] = None,
    events: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write the events as a table (.csv), for Audacity (.txt) or for Raven "
            "(.selections.txt). {name} stands for each audio file's name.",
        ),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Label files, the audio files inside folders, each row of a table, or a stream.

    Audio that is longer than the model's training clips is heard in windows of their length.
    """
    from earwitness.corpus.corpus import input_files
    from earwitness.corpus.recordings import as_paths, files_in, recordings_in
    from earwitness.report.events import event_files, save_events
    from earwitness.report.predict import LiveReport, output_format, save_output
    from earwitness.runtime.files import check_outputs
    from earwitness.workflows.predict import PIPE, predict, predict_pipe

    live = LiveReport(as_json) if Path(PIPE) in paths else None
    if live and (len(paths) > 1 or not sys.stdin or sys.stdin.isatty()):
        raise UsageError(Note("streams.not_alone" if len(paths) > 1 else "streams.terminal"))
    recordings, outputs = as_paths(paths), [out] if out else []
    if events:
        outputs += event_files(
            events, (each.name for each in recordings_in(recordings)[0])
        ).values()
    if outputs:
        check_outputs("predict", {*outputs}, [*files_in(recordings), *input_files(model=model)])
    drawn = out is not None and output_format(out) != "csv"
    chosen: dict[str, Any] = {"window": window, "hop": hop, "reject": reject}
    chosen["timeline"] = timeline or drawn or events is not None or bool(live and out)
    with workers:
        if live:
            result = predict_pipe(model, sys.stdin.buffer, live, **chosen)  # type: ignore[arg-type]
        else:
            result = predict(model, recordings, **chosen)
    if out and result.predictions:
        save_output(result, out)
    if events:
        save_events(result, events, "predict")
    if live:
        live.finish(result)
    else:
        emit(result, as_json)
    if not result.predictions:
        raise Exit(1)
