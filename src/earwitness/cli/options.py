"""Arguments and options that several commands share. Nothing heavy is imported at the top."""

import functools
import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

from earwitness.runtime.checks import MAX_SEED
from earwitness.runtime.errors import UsageError
from earwitness.runtime.progress import prints_to_stderr
from earwitness.runtime.registry import parse_value, split_names

_FEATURE_NAMES = (
    "default, mfcc, scattering-a to -f, or [log-]{stft,cqt,auditory}[-gabor|-ratescale]; or "
    "hf:NAME, onnx:FILE or file.py:function. A+B joins them."
)
_MODEL_KINDS = "a saved model, file.py:function, hf:NAME, onnx:FILE or cmd:COMMAND"

ModelArgument = Annotated[str, Argument(metavar="MODEL", help=f"The model: {_MODEL_KINDS}.")]
ModelsArgument = Annotated[
    list[str] | None, Argument(metavar="MODEL...", help=f"One or more models: {_MODEL_KINDS}.")
]
ModelOption = Annotated[
    list[str] | None,
    Option(
        "--model", metavar="MODEL", help=f"A trained model: {_MODEL_KINDS}. Repeat it to compare."
    ),
]
LabelMapOption = Annotated[
    list[str] | None,
    Option(
        "--label-map",
        metavar="OUTPUT=LABEL",
        help="The corpus's label for one of the model's outputs, or a file with such a pair "
        "on each line. Outputs with no label then no longer compete. Repeatable.",
    ),
]
PathsArgument = Annotated[list[Path], Argument(metavar="PATH...", help="Audio files or folders.")]
FeaturesOption = Annotated[str, Option("--features", metavar="NAME", help=_FEATURE_NAMES)]
ParamOption = Annotated[
    list[str] | None,
    Option("--param", metavar="NAME=VALUE", help="A feature parameter, like rates_hz=2,4,8."),
]
SplitOption = Annotated[
    Path | None,
    Option("--split", metavar="DIR", help="A folder with train.txt, test.txt, perhaps valid.txt."),
]
PartitionOption = Annotated[
    Literal["grouped", "random"] | None,
    Option(
        "--partition",
        help="Set the corpus's own split or folds aside. New folds keep groups whole, or mix them, "
        "which risks data leakage. [default: its own, or else grouped]",
    ),
]
FoldsOption = Annotated[int, Option("--folds", metavar="N", help="Folds of cross-validation.")]
SeedOption = Annotated[
    int, Option("--seed", metavar="N", min=0, max=MAX_SEED, help="Seeds every random choice.")
]
TrainedOnOption = Annotated[
    Path | None,
    Option(
        "--trained-on",
        metavar="CORPUS",
        help="The model's training data, to check for data leakage.",
    ),
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
LimitOption = Annotated[
    int | None,
    Option(
        metavar="N",
        help="The most recordings to audit. [default: 200, and more for open verdicts]",
    ),
]
NoAudioOption = Annotated[
    bool, Option("--no-audio", help="Leave the players out of the page, so that it can be shared.")
]
ExportOption = Annotated[
    list[str] | None,
    Option(
        "--export",
        metavar="PATH",
        help="Write figures (SVG, PDF), tables (CSV, LaTeX) and a Markdown summary to this folder. "
        "Or write one, like summary.md, confusion.pdf or labels.tex. Repeatable.",
    ),
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON object.")]


class Group:
    """A command's parameter annotated `Annotated[T, Group(function)]` stands for all the
    parameters of `function`, and receives what `function` returns for them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.parameters = inspect.signature(function).parameters


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The same command, with the flat signature that Typer reads."""
    groups: dict[str, Group] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        marks = getattr(parameter.annotation, "__metadata__", ())
        if marks and isinstance(marks[0], Group):
            groups[parameter.name] = marks[0]
            flat += marks[0].parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        built = {
            name: group.function(**{key: given.pop(key) for key in group.parameters})
            for name, group in groups.items()
        }
        command(**given, **built)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    expanded.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded


class NoRepeats(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            # The number of jobs changes no result, so a script may override it.
            if count > 1 and not (option.multiple or option.is_flag or option.name == "jobs"):
                raise UsageError(
                    f"{option.opts[0]} is given {count} times, and takes one value.\n"
                    "Run the command once for each."
                )
        return super().parse_args(ctx, args)


def _corpus(
    corpus: Annotated[
        Path,
        Argument(
            metavar="CORPUS", help="A dataset's folder, one with a subfolder a label, or a table."
        ),
    ],
    path_column: Annotated[
        str | None, Option(metavar="NAME", help="The table's column of paths.")
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of labels, tags or numbers.")
    ] = None,
    group_column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column of speakers, sites or other groups. Repeatable."),
    ] = None,
    start_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of segments' starts, or none.")
    ] = None,
    end_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of segments' ends.")
    ] = None,
    split_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of train, valid and test, or none.")
    ] = None,
    fold_column: Annotated[
        str | None, Option(metavar="NAME", help="The column of folds, or none.")
    ] = None,
    label_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Its first group in a file's name is the label.")
    ] = None,
    group_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Its first group in a file's name is the group.")
    ] = None,
    task: Annotated[
        Literal["multiclass", "multilabel", "regression"] | None,
        Option(
            metavar="TASK",
            help="multiclass, multilabel or regression. [default: as the labels show]",
        ),
    ] = None,
    table: Annotated[
        str | None,
        Option(metavar="FILE", help="Which of the folder's tables lists its recordings, or none."),
    ] = None,
    audio_folder: Annotated[
        Path | None, Option(metavar="DIR", help="Where the table's paths start from.")
    ] = None,
) -> Any:
    from earwitness.corpus.corpus import Corpus

    if not corpus.exists() and re.search(r"\.py:|^(hf|cmd|onnx):", str(corpus)):
        raise UsageError(f"{corpus} is a model, where a corpus should be. MODEL comes first.")
    return Corpus.open(
        corpus,
        path_column=path_column,
        label_column=label_column,
        group_column=group_column,
        start_column=start_column,
        end_column=end_column,
        split_column=split_column,
        fold_column=fold_column,
        label_pattern=label_pattern,
        group_pattern=group_pattern,
        task=task,
        table=table,
        audio_folder=audio_folder,
    )


def _system(
    features: Annotated[
        list[str] | None, Option(metavar="NAME,...", help=f"{_FEATURE_NAMES} [default: default]")
    ] = None,
    param: ParamOption = None,
    band: Annotated[
        list[str] | None,
        Option(
            metavar="LOW:HIGH", help="Keep only the dimensions in this band, in Hz. Repeatable."
        ),
    ] = None,
    classifier: Annotated[
        str, Option(metavar="NAME", help="ridge, svm, tree or sparse.")
    ] = "ridge",
    classifier_param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A parameter of the classifier.")
    ] = None,
    dictionary: Annotated[
        Path | None,
        Option(metavar="CORPUS", help="Learn the sparse classifier's dictionary from this corpus."),
    ] = None,
    preprocess: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Apply this intervention in training and in use. Repeatable."),
    ] = None,
    augment: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Train on copies changed by this intervention too. Repeatable."
        ),
    ] = None,
    debias: Annotated[
        list[str] | None,
        Option(
            metavar="PROPERTY",
            help="Train on copies with another label's value of this too. Repeatable.",
        ),
    ] = None,
    excerpts: Annotated[
        int, Option(metavar="N", help="How many 30 s excerpts to take from a long recording.")
    ] = 3,
) -> dict[str, Any]:
    given = {
        "features": split_names(features),
        "parameters": assignments(param),
        "bands": [_band(text) for text in band or ()],
        "classifier": classifier,
        "classifier_parameters": assignments(classifier_param),
        "dictionary": dictionary,
        "preprocess": split_names(preprocess),
        "augment": split_names(augment),
        "debias": split_names(debias),
        "excerpts": excerpts,
    }
    defaults = {"classifier": "ridge", "excerpts": 3}
    return {key: value for key, value in given.items() if value not in (defaults.get(key), [], {})}


def _workers(
    jobs: Annotated[
        int | None, Option(metavar="N", help="Worker processes. [default: one a core]")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
    ] = None,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="Run hf: and onnx: networks on cpu, cuda, cuda:N or mps."),
    ] = None,
) -> AbstractContextManager[None]:
    from earwitness.runtime.parallel import workers

    chosen = workers(jobs, cluster=cluster, device=device)

    @contextmanager
    def working() -> Iterator[None]:
        with chosen, prints_to_stderr():  # what a plug-in prints is no result
            yield

    return working()


CorpusGroup = Annotated[Any, Group(_corpus)]
SystemGroup = Annotated[dict[str, Any], Group(_system)]
WorkersGroup = Annotated[AbstractContextManager[None], Group(_workers)]


def assignments(texts: list[str] | None) -> dict[str, Any]:
    """Read `NAME=VALUE` options. A value is JSON, several of those with commas, or else text."""
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f"{text!r} sets nothing. Write NAME=VALUE.")
        values = [parse_value(part) for part in value.strip("[]()").split(",") if part.strip()]
        several = "," in value or value.startswith("[") or not values
        found[name.strip().replace("-", "_")] = values if several else values[0]
    return found


def label_map(texts: list[str] | None) -> dict[str, str]:
    """Read `OUTPUT=LABEL` options, and files with one such pair a line."""
    from earwitness.corpus.spreadsheet import read_text

    pairs: dict[str, str] = {}
    for text in texts or ():
        lines = [text] if "=" in text else read_text(Path(text)).splitlines()
        for line in filter(str.strip, lines):
            output, _, label = map(str.strip, line.rpartition("="))
            if not (output and label) or pairs.setdefault(output, label) != label:
                raise UsageError(f"Cannot use {line!r}. Write OUTPUT=LABEL, once for each output.")
    return pairs


def _band(text: str) -> tuple[float, float]:
    try:
        low, high = text.split(":")
        return float(low or 0), float(high or "inf")
    except ValueError:
        raise UsageError(f"{text!r} is no band. Write LOW:HIGH in Hz, like 0:20.") from None
