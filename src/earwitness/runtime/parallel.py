"""The one parallel map, on local processes or on a Dask cluster. Results keep their order."""

import functools
import multiprocessing
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from earwitness.runtime.cache import cache_folder, limit_bytes
from earwitness.runtime.checks import check_count
from earwitness.runtime.errors import Crashed, EarwitnessError, Failure, UsageError
from earwitness.runtime.notes import Note
from earwitness.runtime.pools import ONE_THREAD, ClusterPool, LocalPool, Pool
from earwitness.runtime.progress import progress, said
from earwitness.runtime.worker import attempt, in_worker, pickled, run_batch

MAX_JOBS = 1024
_BATCH_SECONDS = 0.25
_CRASHED = Failure("the process that worked on it crashed, hung or exited")
_DIED = Note("inference.died")

_EVERY_CORE = LocalPool(None)
_pool: ContextVar[Pool] = ContextVar("pool", default=_EVERY_CORE)
_device: ContextVar[str | None] = ContextVar("device", default=None)


@contextmanager
def workers(
    jobs: int | None = None, *, cluster: str | None = None, device: str | None = None
) -> Iterator[None]:
    """Choose where the work inside the block runs.

    `jobs` counts processes on this machine (default: the cores that this process may use).
    `cluster` is the address of a Dask scheduler, whose workers must see the same files.
    `device` is where `hf:` and `onnx:` networks run: cpu (the default), cuda, cuda:N or mps.

    >>> with workers(jobs=1):
    ...     list(parallel_map(abs, [-1, 2]))
    [1, 2]
    """
    with ExitStack() as stack:
        if device is not None:
            stack.callback(_device.reset, _device.set(_checked_device(str(device))))
        if jobs is not None:
            check_count("jobs", jobs, most=MAX_JOBS)
            import scipy.linalg  # noqa: F401  (a limit reaches only a BLAS that is loaded)
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(min(jobs, os.cpu_count() or 1)))
        if cluster is not None:
            stack.callback(_pool.reset, _pool.set(stack.enter_context(ClusterPool(cluster))))
        elif jobs is not None:
            stack.callback(_pool.reset, _pool.set(LocalPool(jobs)))
        yield


def job_count() -> int:
    """How many items the parallel map works on at once."""
    return 1 if _nested() else _pool.get().size


def chosen_device() -> str:
    """Where networks run. Workers and runners learn it from their environment."""
    return _device.get() or _checked_device(os.environ.get("EARWITNESS_DEVICE") or "cpu")


def _checked_device(device: str) -> str:
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        raise UsageError(f"The device is {device!r}. Give cpu, cuda, cuda:N or mps.")
    return device


def on_cluster() -> bool:
    return isinstance(_pool.get(), ClusterPool)


def workers_requested() -> bool:
    """Whether the user has asked for several workers, rather than being given them."""
    return _pool.get() is not _EVERY_CORE and job_count() > 1


def runner_environment() -> dict[str, str]:
    """Variables that give a runner the device, and keep it to one core unless it may have all."""
    alone = _pool.get() is _EVERY_CORE and not _nested()
    threads = {} if alone else {**ONE_THREAD, "LOKY_MAX_CPU_COUNT": "1"}
    return {**threads, "EARWITNESS_DEVICE": chosen_device()}


def parallel_map[T, R](
    function: Callable[[T], R], items: Iterable[T], *, description: str | None = None
) -> Iterator[R]:
    """Yield `function(item)` for each item. The first error ends the map."""
    items = list(items)
    here = len(items) < 2 or job_count() == 1
    for result in _map(function, items, description, None if here else _pool.get()):
        if isinstance(result, Failure):
            raise EarwitnessError(_DIED)
        yield result


def tolerant_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    description: str | None = None,
    here: bool = False,
    worker_bytes: int = 0,
) -> Iterator[R | Failure]:
    """As `parallel_map`, but a `RecordingError`, a crash or a hang gives a `Failure`.

    Even one job runs in a process of its own, so that a crash costs one item. With `here`,
    everything runs in this process, for functions that cannot travel. Other errors, and a lack
    of memory, are not the item's fault, and end the map. Where each worker loads a network, and
    so needs `worker_bytes`, only as many work as there is room for.
    """
    items = list(items)
    here = here or _nested() or (len(items) < 2 and isinstance(_pool.get(), LocalPool))
    pool = _pool.get()
    if worker_bytes and isinstance(pool, LocalPool):
        # A GPU's memory is not known here, so only the user can ask for several copies on it.
        several = chosen_device() == "cpu" or workers_requested()
        pool = pool.fitting(worker_bytes) if several else LocalPool(1)
    return _map(functools.partial(attempt, function), items, description, None if here else pool)


def cached_map[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    runs_here: Callable[[T], bool],
    *,
    description: str | None = None,
    worker_bytes: int = 0,
) -> Iterator[R | Failure]:
    """As `tolerant_map`, but an item that `runs_here`, such as a cache hit, goes to no worker."""
    here = list(map(runs_here, items))
    misses = [item for item, stays in zip(items, here, strict=True) if not stays]
    fresh = tolerant_map(function, misses, description=description, worker_bytes=worker_bytes)
    for item, stays in zip(items, here, strict=True):
        yield attempt(function, item) if stays else next(fresh)
    next(fresh, None)  # lets the map close its progress bar


def require_visible(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Fail where the workers of a cluster do not see the files that this process sees."""
    _pool.get().require_visible(paths)


def _nested() -> bool:
    """Whether this process is already someone's worker, which should start none of its own."""
    foreign = multiprocessing.parent_process() is not None and _pool.get() is _EVERY_CORE
    return in_worker.get() or foreign or multiprocessing.current_process().daemon


def _map(
    function: Callable[[Any], Any], items: Sequence[Any], description: str | None, pool: Pool | None
) -> Iterator[Any]:
    if not items:
        return
    with progress(description, len(items)) as advance:
        for result in _spread(function, items, pool) if pool else map(function, items):
            advance(1)
            yield result


def _spread(function: Callable[[Any], Any], items: Sequence[Any], pool: Pool) -> Iterator[Any]:
    """Keep every worker busy with batches that grow until sending them costs little."""
    try:
        pickled_function = pickled(function)
    except UsageError:
        if workers_requested():
            raise
        yield from map(function, items)
        return
    # Workers outlive a map, so each batch carries the settings of this moment.
    environment = {
        "EARWITNESS_CACHE": str(cache_folder()),
        "EARWITNESS_CACHE_GB": str(limit_bytes() / 1e9),
        "EARWITNESS_DEVICE": chosen_device(),
        "EARWITNESS_MODEL_SECONDS": os.environ.get("EARWITNESS_MODEL_SECONDS", ""),
        "EARWITNESS_STALL_SECONDS": os.environ.get("EARWITNESS_STALL_SECONDS", ""),
    }

    def submit(start: int, stop: int) -> Future[Any]:
        told = set(said) if start == 0 else None
        return pool.submit(
            run_batch, pickled_function, pickled(items[start:stop]), environment, told
        )

    def alone(index: int) -> Any:
        try:
            return pool.result(submit(index, index + 1))[0][0]
        except Crashed as crash:
            if crash.killed:
                raise EarwitnessError(_DIED) from None
            return _CRASHED

    pending: deque[tuple[int, int, Future[Any]]] = deque()
    sent, batch_size = 0, 1
    try:
        while sent < len(items) or pending:
            while sent < len(items) and len(pending) < 4 * pool.size:
                fair_share = max(1, (len(items) - sent) // (4 * pool.size))
                stop = sent + min(batch_size, fair_share)
                pending.append((sent, stop, submit(sent, stop)))
                sent = stop
            start, stop, future = pending[0]
            try:
                results, seconds, notices = pool.result(future)
            except Crashed:
                # A crash takes its neighbours with it. Alone, only the culprit fails again.
                pending.clear()
                results = [alone(index) for index in range(start, sent)]
            else:
                pending.popleft()
                said.update(notices)
                wanted = int(_BATCH_SECONDS * len(results) / max(seconds, 1e-6))
                batch_size = max(1, min(wanted, 2 * batch_size, 256))
            yield from results
    finally:
        if pending:
            pool.abandon([future for _, _, future in pending])
