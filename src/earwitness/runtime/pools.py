"""Where batches run: processes on this machine, or a Dask cluster.

Both pools have the same methods. `result` waits, and raises `Crashed` where a process dies.
"""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, ClassVar, Self

from earwitness.runtime.errors import Crashed, EarwitnessError
from earwitness.runtime.worker import start_worker

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# glibc hands large arrays back to the system at once, and faulting them in again for the next
# recording takes a sixth of a worker's time.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
_IDLE_SECONDS = 300
_USUAL_BYTES = 16 << 30  # of memory, on Windows, where Python cannot ask

_CONNECT_SECONDS = 10
_ABSENT_SECONDS = 60  # long enough for workers to be restarted

_thread = threading.local()


class LocalPool:
    """joblib's loky processes, each with one BLAS thread. They stay for the next map.

    They are not the executor that joblib itself reuses, which the user's own code may be using.
    """

    _executors: ClassVar[dict[int, tuple[Any, list[Any]]]] = {}  # by size, with their processes

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs

    @property
    def size(self) -> int:
        if self._jobs is None:
            from joblib import cpu_count

            self._jobs = cpu_count()
        return self._jobs

    def fitting(self, worker_bytes: int) -> LocalPool:
        """A pool of no more workers than fit in half the memory, and of at least one."""
        known = hasattr(os, "sysconf")
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if known else _USUAL_BYTES
        return LocalPool(max(1, min(self.size, memory // 2 // worker_bytes)))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        from joblib.externals.loky import ProcessPoolExecutor

        if self.size in self._executors:
            with suppress(BrokenExecutor), _interrupts_held():
                return self._executors[self.size][0].submit(function, *arguments)
        processes: list[Any] = []
        executor = ProcessPoolExecutor(
            self.size,
            timeout=_IDLE_SECONDS,
            context=_tracking_context(processes),
            initializer=_start_worker,
            initargs=(os.getpid(),),
            env=ONE_THREAD | KEEP_MEMORY,
        )
        self._executors[self.size] = executor, processes
        with _interrupts_held():
            return executor.submit(function, *arguments)

    def result(self, future: Future[Any]) -> Any:
        from joblib.externals.loky.process_executor import TerminatedWorkerError

        try:
            return future.result()
        except TerminatedWorkerError as error:
            # Only the message has the first death's signal, as loky then kills the other workers.
            raise Crashed("died", killed="SIGKILL" in str(error)) from None

    def abandon(self, futures: Iterable[Future[Any]]) -> None:
        if not all(future.done() for future in futures) and self.size in self._executors:
            # As a crash: loky's own shutdown(kill_workers=True) trips over work that still waits.
            for process in self._executors.pop(self.size)[1]:
                if process.is_alive():
                    process.terminate()

    def require_visible(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        """Local workers see what we see."""


def _start_worker(parent_pid: int) -> None:
    from joblib.externals.loky import process_executor

    # loky would take a network that has just been loaded for a leak, and start the worker again.
    # Without psutil, it would instead collect garbage each second, which takes 60 ms.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    start_worker(parent_pid)


def _tracking_context(processes: list[Any]) -> Any:
    """A context for loky that lists the processes that it makes."""
    from joblib.externals.loky.backend.context import LokyContext

    class Tracking(LokyContext):
        def Process(self, **options: Any) -> Any:
            processes.append(LokyContext.Process(**options))
            return processes[-1]

    return Tracking()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers that start in this block inherit it, so Ctrl-C cannot reach them as they load."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class ClusterPool:
    """A connection to a Dask scheduler, which itself repeats the work of a lost worker."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise EarwitnessError(
                "A cluster needs Dask. Install Earwitness with its extra 'cluster'."
            ) from None
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise EarwitnessError(
                f"No Dask scheduler answers at {address}.\n"
                "Start one with 'dask scheduler', and give the address that it prints."
            ) from error
        try:
            self.size = self._threads(patience=_CONNECT_SECONDS)
        except EarwitnessError:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._client.close()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._connected():
            return self._executor.submit(_in_runner, function, *arguments)

    def result(self, future: Future[Any]) -> Any:
        from distributed import KilledWorker

        while not wait([future], timeout=1).done:
            self._threads(patience=_ABSENT_SECONDS)
        try:
            return future.result()
        except CancelledError:
            raise self._lost() from None
        except KilledWorker:
            raise EarwitnessError(
                "Dask's workers keep dying, most likely for lack of memory. Give each more."
            ) from None

    def abandon(self, futures: Iterable[Future[Any]]) -> None:
        for future in futures if self._client.status == "running" else ():
            future.cancel()

    def require_visible(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        ours = [path for path in map(os.path.abspath, paths) if Path(path).is_file()]
        with self._connected():
            found = self._client.run(_first_missing, ours)
        for worker, missing in found.items():
            if missing is not None:
                raise EarwitnessError(
                    f"The worker at {worker} cannot see {missing}.\n"
                    "Mount the recordings at the same path on every machine."
                )

    def _threads(self, *, patience: float) -> int:
        """How many threads the workers have. Where there are none, wait for some."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            with self._connected():
                if workers := self._client.nthreads(callback_timeout=patience):
                    return sum(workers.values())
            time.sleep(0.1)
        raise EarwitnessError(
            f"The scheduler at {self._address} has no workers. Start some with 'dask worker'."
        )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._lost()
        try:
            yield
        except Exception as error:
            # A client that has just lost its scheduler raises errors of many types.
            if isinstance(error, OSError) or self._client.status != "running":
                raise self._lost() from error
            raise

    def _lost(self) -> EarwitnessError:
        return EarwitnessError(
            f"The connection to the Dask scheduler at {self._address} was lost.\n"
            "Run the command again once it is back. What is in the cache is kept."
        )


Pool = LocalPool | ClusterPool


def _in_runner(function: Callable[..., Any], *arguments: Any) -> Any:
    """Each thread of a Dask worker works in a process of its own, as a local worker does.

    So each has its own watchdog, a crash spares the other threads, and its cause is known.
    """
    from earwitness.runtime.runner import Recipe, Runner

    if not hasattr(_thread, "runner"):
        _thread.runner = Runner(Recipe(tuple), ONE_THREAD | KEEP_MEMORY)
    return _thread.runner.call(lambda _, *given: function(*given), *arguments)


def _first_missing(paths: list[str]) -> str | None:
    return next((path for path in paths if not os.access(path, os.R_OK)), None)
