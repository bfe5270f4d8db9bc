"""Handing a result to standard output."""

import io
import os
import sys
from typing import TYPE_CHECKING, Any

from earwitness.runtime.errors import WriteError
from earwitness.runtime.progress import reserve_stdout
from earwitness.runtime.registry import resolve

if TYPE_CHECKING:
    from earwitness.runtime.results import Result


def emit(result: Result, as_json: bool) -> None:
    """Call it after saving files, since a reader such as `head` may end the command here."""
    if as_json:
        print(result.to_json())
    else:
        resolve(f"report.{result.kind}:show")(result)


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
