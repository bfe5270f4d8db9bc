"""Builds the commands, and turns expected failures into short messages."""

import logging
import shlex
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from earwitness import __version__
from earwitness.cli.audit import audit
from earwitness.cli.cache import cache
from earwitness.cli.features import analyse, features, plot
from earwitness.cli.models import evaluate, predict, train
from earwitness.cli.options import NoRepeats, expand_groups
from earwitness.cli.reproduce import modulation, scattering
from earwitness.cli.run import demo, inspect, run
from earwitness.runtime.errors import EarwitnessError, UsageError
from earwitness.runtime.progress import command_line, log, printable

# In the order of `--help`. The studies are under `earwitness reproduce`.
_COMMANDS = demo, run, inspect, evaluate, train, predict, audit, features, plot, analyse, cache
COMMANDS: dict[str, Any] = {command.__name__: command for command in _COMMANDS}
STUDIES: dict[str, Any] = {"scattering": scattering, "modulation": modulation}

# Plain help and plain errors: Rich would double the time that --help takes.
_PLAIN: dict[str, Any] = {
    "add_completion": False,
    "no_args_is_help": True,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
}


def run_command(arguments: Sequence[str]) -> None:
    messages = _Messages()
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    running = command_line.set(shlex.join(["earwitness", *arguments]))
    try:
        try:
            _application()(list(arguments), prog_name="earwitness")
        finally:
            sys.stdout.flush()
    except EarwitnessError as error:
        log.error("Error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        log.error("Error: the memory ran out. Try a lower --jobs, or a smaller corpus.")
        sys.exit(1)
    finally:
        command_line.reset(running)
        log.removeHandler(messages)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def _application() -> typer.Typer:
    application = typer.Typer(callback=_about, **_PLAIN)
    studies = typer.Typer(help="Repeat one of the two ISMIR 2016 studies on a corpus.", **_PLAIN)
    for parent, table in ((application, COMMANDS), (studies, STUDIES)):
        for name, command in table.items():
            summary = str(command.__doc__).splitlines()[0]
            parent.command(name, cls=NoRepeats, short_help=summary)(expand_groups(command))
    application.add_typer(studies, name="reproduce")
    return application


def _show_version(asked: bool) -> None:
    if asked:
        print(f"earwitness {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train audio classifiers, measure them without data leakage, and find what they listen to."""
