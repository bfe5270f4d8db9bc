"""An object that lives in a process of its own, where it may crash, exit, hang or print."""

import os
import pickle
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from earwitness.runtime import guard
from earwitness.runtime.errors import Crashed, EarwitnessError
from earwitness.runtime.progress import reserve_stdout

_START = "import sys; sys.path[:] = sys.argv[1:]; import earwitness.runtime.runner as r; r.serve()"
_FOLDER = "EARWITNESS_RUNNER_FOLDER"
_EXIT_SECONDS = 5  # for the object's own handlers, such as those that flush a log


@dataclass(frozen=True)
class Recipe:
    """How to start a runner. `build` makes its object, within `seconds`."""

    build: Callable[[], Any] = field(compare=False)
    seconds: float | None = None
    directory: str = field(default_factory=os.getcwd)
    # Workers keep a runner for as long as this stays the same, so never across an edit.
    token: str = field(default_factory=secrets.token_hex)


class BuildCrashed(Crashed):
    """The runner ended before its object was made."""


class Runner:
    """It starts on the first call, and again after a crash. Nothing that it starts outlives it."""

    def __init__(self, recipe: Recipe, environment: Mapping[str, str]) -> None:
        self.recipe, self._environment = recipe, environment
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def call(
        self, method: Callable[..., Any], *arguments: Any, seconds: float | None = None
    ) -> Any:
        """Return or raise what `method(object, *arguments)` does there, or raise `Crashed`."""
        with self._lock:
            if self._process is None or not self._process.running:
                self._process = None
                self._process = self._start()
            return self._process.call(_apply, method, *arguments, seconds=seconds)

    def _start(self) -> _Process:
        process = _Process(self.recipe.directory, self._environment)
        try:
            process.call(callable, self.recipe.build)  # our own imports are not timed
            process.call(_build, self.recipe.build, seconds=self.recipe.seconds)
        except BaseException as error:
            process.stop()
            if isinstance(error, Crashed):
                raise BuildCrashed(*error.args) from None
            raise
        return process


class _Process:
    def __init__(self, directory: str, environment: Mapping[str, str]) -> None:
        try:
            folder = tempfile.mkdtemp(prefix="earwitness-")
            self._child = subprocess.Popen(
                [sys.executable, "-u", "-c", _START, *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=directory if Path(directory).is_dir() else None,  # on a cluster it may not be
                env={**os.environ, **environment, _FOLDER: folder},
                start_new_session=True,
            )
            watcher = subprocess.Popen(
                [sys.executable, "-I", "-S", guard.__file__, str(self._child.pid), folder],
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise EarwitnessError(f"Cannot start a process: {error}.") from error
        self.stop = weakref.finalize(self, _stop, self._child, watcher, folder)
        if os.name == "posix":
            watcher.wait()  # until it has detached

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def call(self, *request: Any, seconds: float | None = None) -> Any:
        child, late = self._child, threading.Event()
        assert child.stdin is not None and child.stdout is not None

        def give_up() -> None:
            late.set()
            guard.kill_group(child.pid)

        timer = threading.Timer(seconds or threading.TIMEOUT_MAX, give_up)
        timer.daemon = True
        try:
            timer.start()
            cloudpickle.dump(request, child.stdin)
            child.stdin.flush()
            # These bytes come from our own child process, never from a file.
            value, error = pickle.load(child.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            self.stop()
            raise Crashed(*_ending(child.returncode), late.is_set()) from None
        except BaseException:
            guard.kill_group(child.pid)
            self.stop()
            raise
        finally:
            timer.cancel()
        if error is None:
            return value
        try:
            raise error
        finally:
            del error  # a cycle through its traceback would keep the process alive


def _stop(child: subprocess.Popen[bytes], watcher: subprocess.Popen[bytes], folder: str) -> None:
    assert child.stdin is not None and child.stdout is not None
    try:
        with suppress(OSError, subprocess.TimeoutExpired):
            child.stdout.close()
            child.stdin.close()
            child.wait(_EXIT_SECONDS)
    finally:
        guard.clean_up(child.pid, folder)
        assert watcher.stdin is not None
        with suppress(OSError), watcher:
            watcher.stdin.write(b"done")
        child.wait()


def _ending(status: int) -> tuple[str, bool]:
    """How a process ended, and whether something else killed it."""
    if status >= 0:
        return f"exited with status {status}", False
    if status == -signal.SIGKILL:
        return "was killed, most likely for lack of memory", True
    return f"crashed ({signal.strsignal(-status)})", False


# The rest runs in the child process.

_built: list[Any] = []


def scratch_folder() -> str | None:
    """Inside a runner, a folder that is removed however the runner ends."""
    return os.environ.get(_FOLDER)


def serve() -> None:
    """Answer requests until the parent closes its end."""
    del sys.argv[1:]
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(reserve_stdout(), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    if os.name == "posix":  # a fork that held the pipe open would hide a crash from the parent
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, replies.fileno()))
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, requests.fileno()))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), requests, replies:
        while True:
            replies.write(_reply(*pickle.load(requests)))
            replies.flush()


def _reply(function: Callable[..., Any], *arguments: Any) -> bytes:
    try:
        return cloudpickle.dumps((function(*arguments), None))
    except Exception as error:
        if not isinstance(error, EarwitnessError):
            error.add_note(f"In the runner: {traceback.format_exc()}")
        return cloudpickle.dumps((None, error))


def _build(build: Callable[[], Any]) -> None:
    _built.append(build())


def _apply(method: Callable[..., Any], *arguments: Any) -> Any:
    return method(_built[0], *arguments)
