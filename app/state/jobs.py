"""One bounded queue of background work for all visitors."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import BoundedSemaphore
from typing import Any

from cutline.core.errors import InputError

WORKERS = 4
MOST_WAITING = 40


class Cancelled(Exception):
    pass


class Job:
    """Runs while anyone still wants it. `partial` is what it has to show so far."""

    def __init__(self, work: Callable[["Job"], Any], watcher: str, queue: "Queue") -> None:
        self.watchers = {watcher}
        self.done, self.doing = 0.0, "Waiting for its turn"
        self.partial: Any = None
        self._queue = queue
        self.future = queue.submit(lambda: self._run(work))

    def _run(self, work: Callable[["Job"], Any]) -> Any:
        self.progress(0.0, "Working")
        return work(self)

    def progress(self, done: float, doing: str) -> None:
        if not self.watchers or self._queue.closed:
            raise Cancelled
        self.done, self.doing = done, doing

    def show(self, partial: Any) -> None:
        self.partial = partial

    def serves(self, watcher: str) -> bool:
        """A failure is told to those who waited for it. Anyone else gets a fresh attempt."""
        error = self.future.exception() if self.future.done() else None
        return error is None or (watcher in self.watchers and not isinstance(error, Cancelled))


class Queue:
    """A thread pool that refuses work once too much is waiting."""

    def __init__(self, workers: int = WORKERS, most_waiting: int = MOST_WAITING) -> None:
        self._pool = ThreadPoolExecutor(workers)
        self._room = BoundedSemaphore(workers + most_waiting)
        self.closed = False

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        if not self._room.acquire(blocking=False):
            raise InputError("The server is busy with other fits. Try again in a minute.")
        future = self._pool.submit(work)
        future.add_done_callback(lambda _: self._room.release())
        return future

    def close(self) -> None:
        self.closed = True


QUEUE = Queue()
