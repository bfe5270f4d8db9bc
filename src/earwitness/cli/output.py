"""Handing a result to standard output, and exporting it."""

import io
import os
import sys
from typing import TYPE_CHECKING, Any

from earwitness.runtime.errors import WriteError
from earwitness.runtime.progress import log, reserve_stdout
from earwitness.runtime.registry import resolve
from earwitness.runtime.wording import some

if TYPE_CHECKING:
    from earwitness.runtime.results import Result


def check_exports(kind: str, paths: list[str] | None, *corpora: Any, **others: Any) -> None:
    """Call it before the long work. The other arguments are those of `input_files`."""
    for path in paths or ():
        inputs = resolve("corpus.corpus:input_files")(*corpora, **others)
        resolve("report.saving:check_export")(kind, path, inputs)


def emit(result: Result, as_json: bool, exports: list[str] | None = None) -> None:
    """Call it after saving files, since a reader such as `head` may end the command here."""
    try:
        written = [file for path in exports or () for file in result.export(path)]
    finally:  # a refused export does not cost the result
        if as_json:
            print(result.to_json())
        else:
            resolve(f"report.{result.kind}:show")(result)
    if written:
        log.info("Exported %s", some(written))


def guard_stdout() -> None:
    """From now on only `sys.stdout` reaches standard output, and its failures get a message."""
    if sys.stdout is None or sys.stderr is None:  # the caller has closed it
        nowhere = open(os.devnull, "w")  # noqa: PTH123, SIM115
        os.set_inheritable(nowhere.fileno(), True)
        sys.stdout, sys.stderr = sys.stdout or nowhere, sys.stderr or nowhere
    file = io.BufferedWriter(_Results(reserve_stdout(), "w"))
    sys.stdout = io.TextIOWrapper(
        file, sys.stdout.encoding, "backslashreplace", line_buffering=True
    )


class _Results(io.FileIO):
    _failed = False

    def write(self, content: Any) -> int:
        try:
            return len(content) if self._failed else super().write(content)
        except OSError as error:
            self._failed = True  # or Python would try again as it exits, and complain
            if isinstance(error, BrokenPipeError):
                sys.exit(1)
            raise WriteError(
                f"Cannot write to standard output: {error.strerror}.\nSend it to another place."
            ) from error
