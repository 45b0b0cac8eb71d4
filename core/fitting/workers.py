"""Run tasks here, on every core, or on a Dask cluster."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from cutline.core.errors import InputError

Result = TypeVar("Result")

WORTH_PROCESSES_SECONDS = 3.0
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
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], seconds: float
) -> Generator[Result]:
    """Results in the order they finish. Small jobs end sooner than processes would start."""
    calls = [joblib.delayed(on_one_thread)(function, *task) for task in tasks]
    parallel = joblib.Parallel(n_jobs=-1, batch_size=1, return_as="generator_unordered")
    if getattr(_cluster, "active", False):
        yield from parallel(calls)
    elif seconds < WORTH_PROCESSES_SECONDS or len(tasks) < 2:
        yield from (on_one_thread(function, *task) for task in tasks)
    else:
        try:
            with _processes:
                yield from parallel(calls)
        except BrokenExecutor as error:
            raise InputError(
                "A worker process died while fitting, most likely for lack of memory. Finished results are cached."
            ) from error


def on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Tasks fill the cores already, and spinning OpenMP threads stall on a busy machine."""
    import sklearn  # noqa: F401  A limit reaches only the libraries that are loaded.

    with threadpool_limits(1):
        return function(*arguments)
