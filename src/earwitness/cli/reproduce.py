"""The commands that repeat the two studies."""

from pathlib import Path
from typing import Annotated

from typer import Option

from earwitness.cli import options
from earwitness.cli.output import check_exports, emit
from earwitness.runtime.registry import split_names


def scattering(
    corpus: options.CorpusGroup,
    workers: options.WorkersGroup,
    split: Annotated[
        Path | None,
        Option(metavar="DIR", help="The fault-filtered split. [default: a grouped one is made]"),
    ] = None,
    random_split: Annotated[
        Path | None, Option(metavar="DIR", help="The random split. [default: one is made]")
    ] = None,
    sets: Annotated[str, Option(metavar="LETTERS", help="Only these sets, like b,c.")] = "abcdef",
    out: options.OutFolder = Path("earwitness-scattering"),
    export: options.ExportOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Test six scattering classifiers for data leakage and infrasound. Rerun to resume."""
    from earwitness.corpus.corpus import input_files
    from earwitness.papers.scattering import reproduce_scattering
    from earwitness.report.scattering_study import TABLES, csv_files
    from earwitness.runtime.progress import log
    from earwitness.runtime.results import check_report_folder, save_report

    inputs = [*input_files(corpus, split=split), *input_files(split=random_split)]
    check_report_folder(out, "scattering_study", inputs, tables=TABLES)
    check_exports("scattering_study", export, corpus, split=split)
    with workers:
        result = reproduce_scattering(
            corpus, split=split, random_split=random_split, sets=sets, seed=seed
        )
    save_report(result, out, tables=csv_files(result))
    emit(result, as_json, export)
    log.info("Wrote %s, with JSON and CSV beside it.", out / "report.html")


def modulation(
    corpus: options.CorpusGroup,
    workers: options.WorkersGroup,
    out: options.OutFolder = Path("earwitness-modulation"),
    systems: Annotated[
        list[str] | None,
        Option(
            "--systems",
            "--features",
            metavar="NAME,...",
            help="Only these of the 19 systems, like log-cqt-ratescale or table1-4.",
        ),
    ] = None,
    dictionary: Annotated[
        Path | None,
        Option(metavar="CORPUS", help="Learn dictionaries from this, not from groups set aside."),
    ] = None,
    runs: Annotated[int, Option(metavar="N", help="Runs of cross-validation.")] = 100,
    folds: options.FoldsOption = 10,
    atoms: Annotated[int, Option(metavar="N", help="Atoms in each dictionary.")] = 1024,
    frames_per_second: Annotated[
        float, Option(metavar="N", help="About how many frames of each second to code.")
    ] = 7.0,
    export: options.ExportOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Compare spectrograms and modulation filters, without data leakage. Rerun to resume."""
    from earwitness.corpus.corpus import input_files
    from earwitness.papers.modulation import reproduce_modulation
    from earwitness.report.modulation_study import TABLES, csv_files
    from earwitness.runtime.progress import log
    from earwitness.runtime.results import check_report_folder, save_report

    check_report_folder(out, "modulation_study", input_files(corpus, dictionary), tables=TABLES)
    check_exports("modulation_study", export, corpus, dictionary)
    with workers:
        study = reproduce_modulation(
            corpus,
            systems=split_names(systems),
            dictionary=dictionary,
            runs=runs,
            folds=folds,
            n_atoms=atoms,
            frames_per_second=frames_per_second,
            seed=seed,
        )
    save_report(study, out, tables=csv_files(study))
    emit(study, as_json, export)
    log.info("Wrote %s, with JSON and CSV beside it.", out / "report.html")
