"""What visitors share in memory: tables, studies and their jobs. Everything here is bounded."""

import secrets
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from cutline.app.state.jobs import QUEUE, Job
from cutline.core.decision.settings import ActionCosts, DecisionSettings
from cutline.core.errors import InputError
from cutline.core.saved import Choices, SavedStudy
from cutline.core.settings import ModelSettings, Reading, Roles
from cutline.core.study import Study
from cutline.core.tables.table import Table, read_table
from cutline.data import SAMPLES

Value = TypeVar("Value")

MOST_SET_ASIDE = 20
SAMPLE_ROWS = 40_000
MEMORY_BYTES = 3 * 2**30
PLACEHOLDER = DecisionSettings(ActionCosts(miss=100.0, act=5.0, works=0.5))

_lock = threading.RLock()


@dataclass(frozen=True, eq=False)
class Source:
    """A table as it was opened or last saved, and how the address bar finds it again.

    `key` is a sample's name, a secret that stands for an upload, or a saved study's link.
    """

    key: str
    table: Table
    choices: Choices
    name: str
    is_saved: bool = False

    @classmethod
    def saved(cls, link: str, study: SavedStudy) -> "Source":
        return cls(link, study.table, study.choices, study.name, is_saved=True)


@dataclass(frozen=True)
class Work:
    """A source with what has been said about it since."""

    source: Source
    choices: Choices
    name: str
    since: float = field(default_factory=time.monotonic, compare=False)

    @property
    def is_unsaved(self) -> bool:
        source = self.source
        is_upload = not (source.is_saved or source.key in SAMPLES or source in _at_start)
        return is_upload or self.choices != source.choices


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
_set_aside: LRUCache[str, list[Work]] = LRUCache(
    MEMORY_BYTES, lambda works: min(sum(_weight(w.source.table, 64) for w in works), MEMORY_BYTES)
)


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
    choices = Choices(chosen.settings, chosen.roles)
    return Source(name, read_table(chosen.path), choices, chosen.path.stem)


def keep(table: Table, choices: Choices | None = None, name: str | None = None) -> Source:
    name = name or table.name.rpartition(".")[0] or table.name
    source = Source(secrets.token_hex(16), table, choices or Choices(PLACEHOLDER), name)
    with _lock:
        _uploads[source.key] = source
    return source


def find(key: str) -> Source | None:
    with _lock:
        pinned = (source for source in _at_start if source.key == key)
        return sample(key) if key in SAMPLES else next(pinned, _uploads.get(key))


def set_aside(owner: str) -> list[Work]:
    """The unsaved work that this visitor opened something else over, latest first."""
    with _lock:
        return _set_aside.get(owner, [])


def put_aside(owner: str, work: Work) -> None:
    with _lock:
        others = [each for each in set_aside(owner) if each != work]
        _set_aside[owner] = [work, *others][:MOST_SET_ASIDE]


def drop_aside(owner: str, is_unwanted: Callable[[Work], bool]) -> None:
    with _lock:
        if kept := [work for work in _set_aside.pop(owner, []) if not is_unwanted(work)]:
            _set_aside[owner] = kept


def open_file(content: Path | bytes, name: str, reading: Reading) -> Source:
    if name.lower().endswith(".cutline"):
        saved = SavedStudy.load(content)
        return keep(saved.table, saved.choices, saved.name)
    return keep(read_table(content, reading, name=name))


def open_at_start(path: Path, reading: Reading) -> None:
    _at_start.append(open_file(path, path.name, reading))


def first_source() -> Source:
    return _at_start[0] if _at_start else sample(next(iter(SAMPLES)))


def prepare(study: Study, job: Job) -> Study:
    """What every page needs before it can answer at once."""
    job.progress(0.0, "Checking the columns for leaks")
    if len(study.table.frame) > 5 * SAMPLE_ROWS and not study.roles.score:
        with suppress(InputError):  # A sample may hold too few positives.
            sample = Study.of(study.table.sample(SAMPLE_ROWS), study.roles, study.model_settings)
            job.show(sample.fit())
    study.audit(refit=False, progress=job.progress)
    job.progress(1.0, "Calibrating")
    study.calibration.risk_of(study.predictions.scores[:1])
    return study


def warm_up() -> None:
    source = first_source()
    first = shared(source.table, source.choices.roles, source.choices.recipe)
    with suppress(Exception):  # The page reports it.
        first.job("scores", lambda job: prepare(first.study, job), "start").future.result()
