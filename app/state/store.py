"""What visitors share in memory: tables, studies and their jobs. Everything here is bounded."""

import secrets
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from cutline.app.state.jobs import QUEUE, Job
from cutline.core.decision.settings import ActionCosts, DecisionSettings
from cutline.core.saved import Choices, SavedStudy
from cutline.core.settings import ModelSettings, Reading, Roles
from cutline.core.study import Study
from cutline.core.tables.table import Table, read_table
from cutline.data import SAMPLES

Value = TypeVar("Value")

MEMORY_BYTES = 3 * 2**30
PLACEHOLDER = DecisionSettings(ActionCosts(miss=100.0, act=10.0))

_lock = threading.RLock()


@dataclass(frozen=True, eq=False)
class Source:
    """`key` goes in the address bar: a sample's name, or a secret that stands for an upload."""

    key: str
    table: Table
    choices: Choices


def _weight(table: Table, most_kept: int, per_row: int = 0) -> int:
    """Capped so that the largest table still fits, and floored so that the count is bounded too."""
    size = table.frame.size * 8 + per_row * len(table.frame)
    return min(max(size, MEMORY_BYTES // most_kept), MEMORY_BYTES // 2)


class SharedStudy:
    """A study with its jobs and its latest answers. The same job asked for twice runs once."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._jobs: LRUCache[Hashable, Job] = LRUCache(32)
        self._answers: LRUCache[Hashable, Any] = LRUCache(
            max(6, min(64, 6_000_000 // len(study.table.frame)))
        )

    def job(self, key: Hashable, work: Callable[[Job], Any], watcher: str) -> Job:
        with _lock:
            job = self._jobs.get(key)
            if job is None or not job.serves(watcher):
                job = self._jobs[key] = Job(work, watcher, QUEUE)
            job.watchers.add(watcher)
            return job

    def drop(self, key: Hashable) -> None:
        with _lock:
            self._jobs.pop(key, None)

    def leave(self, watcher: str) -> None:
        with _lock:
            for job in self._jobs.values():
                job.watchers.discard(watcher)

    def answer(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with _lock:
            known = self._answers.get(key)
        answer: Value = compute() if known is None else known
        with _lock:
            self._answers[key] = answer
        return answer


_uploads: LRUCache[str, Source] = LRUCache(MEMORY_BYTES, lambda source: _weight(source.table, 64))
# A study lives while a session uses it, or while it is among the few most recent.
_shared: WeakValueDictionary[Hashable, SharedStudy] = WeakValueDictionary()
_recent: LRUCache[Hashable, SharedStudy] = LRUCache(
    MEMORY_BYTES, lambda each: _weight(each.study.table, 6, per_row=500)
)
_at_start: list[Source] = []


def shared(table: Table, roles: Roles, model: ModelSettings) -> SharedStudy:
    # With the name and notes in the key, one visitor never sees what another called the file.
    key = (table.digest, table.name, table.notes, roles, model)
    with _lock:
        found = _shared.get(key) or SharedStudy(Study.of(table, roles, model))
        _shared[key] = _recent[key] = found
        return found


@cache
def sample(name: str) -> Source:
    chosen = SAMPLES[name]
    return Source(
        name, read_table(chosen.path), Choices(chosen.settings, Roles(target=chosen.target))
    )


def keep(table: Table, choices: Choices | None = None) -> Source:
    source = Source(secrets.token_hex(16), table, choices or Choices(PLACEHOLDER))
    with _lock:
        _uploads[source.key] = source
    return source


def find(key: str) -> Source | None:
    with _lock:
        pinned = (source for source in _at_start if source.key == key)
        return sample(key) if key in SAMPLES else next(pinned, _uploads.get(key))


def forget(digest: str) -> None:
    """Drop a deleted study's table and results from memory."""
    with _lock:
        for key in [key for key, source in _uploads.items() if source.table.digest == digest]:
            del _uploads[key]
        for name in [name for name, each in _recent.items() if each.study.table.digest == digest]:
            del _recent[name]


def open_file(content: Path | bytes, name: str, reading: Reading) -> Source:
    if name.lower().endswith(".cutline"):
        saved = SavedStudy.load(content)
        return keep(saved.table, saved.choices)
    return keep(read_table(content, reading, name=name))


def open_at_start(path: Path, reading: Reading) -> None:
    _at_start.append(open_file(path, path.name, reading))


def first_source() -> Source:
    return _at_start[0] if _at_start else sample(next(iter(SAMPLES)))


def prepare(study: Study, job: Job) -> Study:
    """What every page needs before it can answer at once."""
    job.progress(0.0, "Checking the columns for leaks")
    study.audit(refit=False, progress=job.progress)
    job.progress(1.0, "Calibrating")
    study.calibration.risk_of(study.predictions.scores[:1])
    return study


def warm_up() -> None:
    source = first_source()
    first = shared(source.table, source.choices.roles, source.choices.recipe)
    with suppress(Exception):  # The page reports it.
        first.job("scores", lambda job: prepare(first.study, job), "start").future.result()
