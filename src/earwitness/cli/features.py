"""The commands that write, draw and analyse features."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from earwitness.cli import options
from earwitness.cli.output import check_exports, emit
from earwitness.runtime.errors import UsageError


def features(
    paths: options.PathsArgument,
    out: options.OutFolder,
    workers: options.WorkersGroup,
    features: options.FeaturesOption = "default",
    param: options.ParamOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Write the features of each recording as an .npz file with values, times and dims.

    PATH may be one table, whose rows may be segments.
    """
    from earwitness.features.names import feature_set
    from earwitness.workflows.feature_export import save_features

    with workers:
        result = save_features(paths, out, feature_set(features, **options.assignments(param)))
    emit(result, as_json)
    if not result.written:
        raise Exit(1)


def plot(
    file: Annotated[Path, Argument(metavar="FILE", help="An audio file.")],
    out: Annotated[Path, Option(metavar="PICTURE", help="A .png, .svg, .pdf or .jpg file.")],
    features: options.FeaturesOption = "log-cqt",
    param: options.ParamOption = None,
    start: Annotated[float, Option(metavar="SECONDS", help="Where the picture starts.")] = 0.0,
    seconds: Annotated[
        float | None, Option("--seconds", metavar="SECONDS", help="How much of it to draw.")
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="SECONDS:HZ", help="The place of a rate-scale plot. Repeatable."),
    ] = None,
    contour: Annotated[
        list[str] | None,
        Option(metavar="WAVELENGTH:DEGREES", help="A Gabor contour to draw. Repeatable."),
    ] = None,
    subband: Annotated[
        float | None,
        Option(metavar="HZ", help="Draw the Gabor contours of the subband with this frequency."),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Draw the features of one recording."""
    from earwitness.features.names import feature_set
    from earwitness.report.drawing import picture_format
    from earwitness.report.feature_view import view_picture
    from earwitness.runtime.files import check_outputs, write_outputs
    from earwitness.workflows.feature_view import view_features

    picture_format(out)
    check_outputs("plot", [out], [file])
    view = view_features(
        file,
        feature_set(features, **options.assignments(param)),
        start_seconds=start,
        seconds=seconds,
        at=[_pair(text, "SECONDS:HZ, like 2.5:440") for text in at or ()],
        contours=[_pair(text, "WAVELENGTH:DEGREES, like 7.5:90") for text in contour or ()],
        subband_hz=subband,
    )
    write_outputs("plot", {out: view_picture(view, out)})
    emit(view, as_json)


def _pair(text: str, form: str) -> tuple[float, float]:
    try:
        first, second = text.replace(",", ":").split(":")
        return float(first), float(second)
    except ValueError:
        raise UsageError(f"{text!r} is no pair of numbers. Write {form}.") from None


def analyse(
    corpus: options.CorpusGroup,
    workers: options.WorkersGroup,
    features: options.FeaturesOption = "scattering-b",
    param: options.ParamOption = None,
    split: options.SplitOption = None,
    partition: options.PartitionOption = None,
    components: Annotated[int, Option(metavar="N", help="Principal components to keep.")] = 5,
    out: options.OutFolder = Path("earwitness-analysis"),
    export: options.ExportOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Show what each dimension of a feature set measures, and how well it predicts the label."""
    from earwitness.corpus.corpus import input_files
    from earwitness.report.analysis import TABLES, csv_files
    from earwitness.runtime.progress import log
    from earwitness.runtime.results import check_report_folder, save_report
    from earwitness.workflows.analysis import analyse

    check_report_folder(out, "analysis", input_files(corpus, split=split), tables=TABLES)
    check_exports("analysis", export, corpus, split=split)
    with workers:
        result = analyse(
            corpus,
            features,
            parameters=options.assignments(param),
            split=split,
            partition=partition,
            components=components,
            seed=seed,
        )
    save_report(result, out, tables=csv_files(result))
    emit(result, as_json, export)
    log.info("Wrote %s, with JSON and CSV beside it.", out / "report.html")
