"""Progress and messages. They go to standard error, and standard output is kept for results."""

import logging
import os
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Warnings show by default; the command line also shows the info messages.
log = logging.getLogger("earwitness")

# The command line that is running, which pages quote, or None when called from Python.
command_line: ContextVar[str | None] = ContextVar("command_line", default=None)

said: set[str] = set()  # what `warn_once` has said, here or in a worker

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_inside_bar = ContextVar("inside_bar", default=False)

_FIRST_LINE, _NEXT_LINES = 10, 30  # seconds until a log gets a line of progress
_WORTH_SAYING = 20  # seconds of work

_lock = threading.Lock()
_diverted: Counter[int] = Counter()  # how many blocks each thread is inside


def warn_once(message: str) -> None:
    if message not in said:
        said.add(message)
        log.warning(message)


def printable(text: object) -> str:
    """Spell out control characters, so that users' text cannot steer the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], str(text))


@contextmanager
def progress(description: str | None, total: int) -> Iterator[Callable[[int], None]]:
    """Show one step of the work, and yield a function that advances it by a count.

    A step inside another step, or one with no description, shows nothing. A terminal gets a
    bar, and a log gets a line now and then.
    """
    if description is None or total == 0 or _inside_bar.get():
        yield lambda count: None
        return
    _inside_bar.set(True)
    try:
        if sys.stderr is not None and sys.stderr.isatty():
            with _bar(description, total) as advance:
                yield advance
        else:
            log.info("%s (%d)", description, total)
            yield _lines(description, total)
    finally:
        _inside_bar.set(False)


def expect(work: str, seconds: float) -> None:
    """Say how long work of several steps will take, unless it is short."""
    if seconds >= _WORTH_SAYING:
        log.info("%s will take about %s", work, duration(seconds))


def duration(seconds: float) -> str:
    """
    >>> duration(43), duration(200), duration(9000)
    ('43 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _lines(description: str, total: int) -> Callable[[int], None]:
    done, due = 0, time.monotonic() + _FIRST_LINE
    first: tuple[int, float] | None = None

    def advance(count: int) -> None:
        nonlocal done, due, first
        done, now = done + count, time.monotonic()
        # The pace counts from the first result, which waits for loading and compiling.
        before, started = first = first or (done, now)
        if now >= max(due, started + _FIRST_LINE / 2) and before < done < total:
            left = duration((now - started) * (total - done) / (done - before))
            log.info("%s: %d of %d, about %s left", description, done, total, left)
            due = now + max(_NEXT_LINES, (now - started) / 10)

    return advance


@contextmanager
def _bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda count: bar.advance(task, count)


def reserve_stdout() -> int:
    """Return a private descriptor for standard output, and point descriptor 1 at standard error,
    so that neither compiled code nor a child process can write there.
    """
    private = os.dup(1)
    os.dup2(2, 1)
    return private


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Send what this thread prints to standard error. Other threads print as before."""
    with _lock:
        if not isinstance(sys.stdout, _ByThread):
            sys.stdout = _ByThread(sys.stdout)
        _diverted[threading.get_ident()] += 1
    try:
        yield
    finally:
        with _lock:
            _diverted[threading.get_ident()] -= 1
            if not _diverted.total() and isinstance(sys.stdout, _ByThread):
                sys.stdout = sys.stdout.original


class _ByThread:
    def __init__(self, original: Any) -> None:
        self.original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if _diverted[threading.get_ident()] else self.original, name)
