"""Wait for work that never looks up, and stop it as Ctrl-C would."""

import ctypes
from collections.abc import Callable, Generator, Iterator, Sequence
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

Result = TypeVar("Result")

HEARTBEAT_SECONDS = 0.1
GRACE_SECONDS = 0.5


def interruptible(
    streams: Sequence[Iterator[Result]], heartbeat: Callable[[], object]
) -> Generator[Result]:
    """Each stream runs in its own thread until it ends, `heartbeat` raises or this is closed."""
    news: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def drain(stream: Iterator[Result]) -> None:
        try:
            while True:
                news.put((next(stream), None))
        except BaseException as end:
            news.put((None, end))

    threads, ended = [Thread(target=drain, args=(stream,)) for stream in streams], 0
    try:
        for thread in threads:
            thread.start()
        while ended < len(threads):
            try:
                result, end = news.get(timeout=HEARTBEAT_SECONDS)
            except Empty:
                heartbeat()
                continue
            if end is None:
                yield result
            elif isinstance(end, StopIteration):
                ended += 1
            else:
                raise end
    finally:
        if ended < len(threads):
            _interrupt([thread for thread in threads if thread.is_alive()])


def _interrupt(threads: list[Thread]) -> None:
    """The libraries' fits take no callback. A thread that meets `SystemExit` ends quietly."""
    for thread in threads:
        ident = ctypes.c_ulong(thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
    for thread in threads:
        thread.join(GRACE_SECONDS)
