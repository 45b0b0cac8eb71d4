"""Run tasks here, on every core, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache, partial
from operator import call
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from cutline.core.errors import InputError
from cutline.core.models.interruption import interruptible

Result = TypeVar("Result")

WORTH_THREADS_SECONDS = 1.0
WORTH_PROCESSES_SECONDS = 4.0
# Cancelling kills the shared worker processes, so one job uses them at a time.
_processes = threading.Lock()
_cluster = threading.local()


@contextmanager
def on_dask(address: str) -> Iterator[None]:
    """Send the fits that start inside this block to the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("Dask is not installed. Install Cutline with its 'dask' extra.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client, joblib.parallel_config(backend="dask", wait_for_workers_timeout=30):
        _cluster.active = True
        try:
            yield
        finally:
            _cluster.active = False


def run(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    seconds: float,
    heartbeat: Callable[[], object],
    *,
    threads: bool = False,
) -> Generator[Result]:
    """Results in the order they finish. A small job ends sooner than processes would start.

    `heartbeat` is called during the wait, and stops the tasks by raising. `threads` says that they
    spend their time outside Python, and so can share one process.
    """
    calls = [partial(on_one_thread, function, *task) for task in tasks]
    if getattr(_cluster, "active", False):
        yield from _in_parallel(calls)
    elif threads and seconds > WORTH_THREADS_SECONDS:
        waiting = iter(calls)
        streams = [map(call, waiting) for _ in range(joblib.cpu_count())]
        # BLAS's limit and the warning filters belong to the whole process, and threads that set
        # and restore them in turn would leave them changed.
        with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
            yield from interruptible(streams, heartbeat)
    elif seconds < WORTH_PROCESSES_SECONDS:
        for each in calls:
            yield from interruptible([map(call, [each])], heartbeat)
    else:
        yield from interruptible([_in_processes(calls)], heartbeat)


def _in_parallel(calls: Sequence[Callable[[], Result]], **options: Any) -> Iterator[Result]:
    parallel = joblib.Parallel(-1, batch_size=1, return_as="generator_unordered", **options)
    yield from parallel(joblib.delayed(each)() for each in calls)


def _in_processes(calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    try:
        with _processes:
            yield from _in_parallel(calls, initializer=_end_with, initargs=(os.getpid(),))
    except BrokenExecutor as error:
        raise InputError(
            "A worker process died while fitting, most likely for lack of memory. Finished "
            "results are cached."
        ) from error


def _end_with(parent: int) -> None:
    """Run in each worker, which would otherwise go on fitting after its parent was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@cache
def _thread_pools() -> Any:
    import sklearn  # noqa: F401  A limit reaches only the libraries that are loaded.

    return ThreadpoolController()


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Tasks fill the cores already, and spinning OpenMP threads stall on a busy machine."""
    with _thread_pools().limit(limits=1):
        return function(*arguments)
