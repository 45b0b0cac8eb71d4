"""One bounded queue of background work for all visitors."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from cutline.core.errors import InputError

WORKERS = 4
MOST_WAITING = 40


class Cancelled(Exception):
    pass


class Job:
    """Runs while anyone still wants it. `partial` is what it has to show so far."""

    def __init__(self, work: Callable[["Job"], Any]) -> None:
        self.work = work
        self.future: Future[Any] = Future()
        self.watchers: set[str] = set()
        self.done, self.doing = 0.0, "Waiting for its turn"
        self.partial: Any = None

    def progress(self, done: float, doing: str) -> None:
        if not self.watchers:
            raise Cancelled
        self.done, self.doing = done, doing

    @property
    def cancelled(self) -> bool:
        return self.future.done() and isinstance(self.future.exception(), Cancelled)


class Queue:
    def __init__(self, workers: int = WORKERS, most_waiting: int = MOST_WAITING) -> None:
        self._waiting: queue.Queue[Job] = queue.Queue(most_waiting)
        self._running: set[Job] = set()
        for _ in range(workers):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Job) -> None:
        try:
            self._waiting.put_nowait(job)
        except queue.Full:
            raise InputError("The server is busy with other fits. Try again in a minute.") from None

    def close(self) -> None:
        for job in list(self._running):
            job.watchers.clear()

    def _work(self) -> None:
        while True:
            self._run(self._waiting.get())

    def _run(self, job: Job) -> None:
        self._running.add(job)
        try:
            job.progress(0.0, "Working")
            job.future.set_result(job.work(job))
        except Exception as error:
            job.future.set_exception(error)
        self._running.discard(job)


QUEUE = Queue()
