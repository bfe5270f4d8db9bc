"""The entry point. It imports next to nothing, so that it is ready for Ctrl-C at once."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from typing import Any


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit: 0 done, 1 failed, 2 wrong usage, 3 an audit failed --strict.

    Without `arguments` it is the program, and takes over its signals and standard output.
    """
    stops: list[int] = []

    def stop(number: int, frame: Any) -> None:
        stops.append(number)
        raise KeyboardInterrupt  # for SIGTERM too, so that all is cleaned up on the way out

    try:
        if arguments is None:
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, stop)
            from earwitness.cli.output import guard_stdout

            guard_stdout()
            atexit.register(gc.freeze)  # searching all modules for cycles would delay the exit
        from earwitness.cli.application import run_command

        run_command(sys.argv[1:] if arguments is None else arguments)
    finally:
        if stops:  # libraries turn an interrupt into errors of any type, ImportError among them
            sys.exit(128 + stops[0])
