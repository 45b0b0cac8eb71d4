"""Run tasks here, on every core, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from cutline.core.errors import InputError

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
    *,
    threads: bool = False,
) -> Generator[Result]:
    """Results in the order they finish. A small job ends sooner than processes would start.

    `threads` says that the tasks spend their time outside Python, and so can share one process.
    """
    calls = [joblib.delayed(on_one_thread)(function, *task) for task in tasks]
    options = {"n_jobs": -1, "batch_size": 1, "return_as": "generator_unordered"}
    if getattr(_cluster, "active", False):
        yield from joblib.Parallel(**options)(calls)
    elif threads and seconds > WORTH_THREADS_SECONDS:
        # BLAS's limit and the warning filters belong to the whole process, and threads that set
        # and restore them in turn would leave them changed.
        with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
            yield from joblib.Parallel(**options, backend="threading")(calls)
    elif seconds < WORTH_PROCESSES_SECONDS:
        yield from (on_one_thread(function, *task) for task in tasks)
    else:
        try:
            with _processes:
                parent = {"initializer": _end_with, "initargs": (os.getpid(),)}
                yield from joblib.Parallel(**options, **parent)(calls)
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
