"""What runs inside a worker process: one batch of the parallel map, under a watchdog."""

import atexit
import faulthandler
import functools
import gc
import logging
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from earwitness.runtime.errors import Failure, RecordingError, UsageError
from earwitness.runtime.progress import log, said

STALL_SECONDS = 60.0

in_worker = ContextVar("in_worker", default=False)


def attempt(function: Callable[[Any], Any], item: Any) -> Any:
    """Call `function`, and turn a fault of the recording, but no other error, into a `Failure`."""
    try:
        return function(item)
    except RecordingError as error:
        return Failure(error.reason)


def run_batch(
    pickled_function: bytes,
    pickled_items: bytes,
    environment: dict[str, str],
    told: set[str] | None,
) -> tuple[list[Any], float, set[str]]:
    """Return the results, the seconds that they took, and the notices given so far.

    Only a map's first batch learns what the user has been `told`, and only it may say more, or
    every worker would repeat the same notice.
    """
    os.environ.update(environment)
    in_worker.set(True)
    log.setLevel(logging.ERROR if told is None else logging.WARNING)
    said.clear()
    said.update(told or ())
    function, items = _function(pickled_function), _unpickled(pickled_items)
    start = time.perf_counter()
    results = [function(item) for item in items]
    return results, time.perf_counter() - start, set() if told is None else set(said)


@contextmanager
def watchdog() -> Iterator[None]:
    """End this worker if the block stalls, so that a hang in C code counts as a crash.

    A process has one such timer, so it must run one batch at a time.
    """
    if not in_worker.get():
        yield
        return
    seconds = float(os.environ.get("EARWITNESS_STALL_SECONDS") or STALL_SECONDS)
    _set_alarm(seconds)
    try:
        yield
    finally:
        _set_alarm(0)


def _set_alarm(seconds: float) -> None:
    """End this process after `seconds`, or with 0 never."""
    if hasattr(signal, "setitimer") and signal.getsignal(signal.SIGALRM) == signal.SIG_DFL:
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:  # on Windows, or where the signal is taken; a thread each time is far slower
        faulthandler.dump_traceback_later(seconds, exit=True, file=_nowhere())
    else:
        faulthandler.cancel_dump_traceback_later()


def start_worker(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent, and die with it, however it dies."""

    def follow_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(gc.freeze)  # or the parent waits while all modules are searched for cycles
    faulthandler.enable(file=_nowhere())  # the parent reports a crash, in one line
    threading.Thread(target=follow_parent, daemon=True).start()


def pickled(value: Any) -> bytes:
    import cloudpickle

    with _explained("pickled for the workers"):
        return cloudpickle.dumps(value)


def _unpickled(content: bytes) -> Any:
    with _explained("unpickled by a worker"):
        # These bytes come from our own parent process, never from a file.
        return pickle.loads(content)


@contextmanager
def _explained(done: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # pickling runs the user's own code
        raise UsageError(
            f"Your function or model cannot be {done} ({error}).\n"
            "Leave out ew.workers, or put it in a Python file and name it as file.py:name."
        ) from error


_function = functools.lru_cache(maxsize=1)(_unpickled)


@functools.cache
def _nowhere() -> Any:
    return Path(os.devnull).open("w")
