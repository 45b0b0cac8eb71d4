"""Out-of-fold scores for many models and strategies on the same folds."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from itertools import groupby

import joblib
import numpy as np
import xxhash

from cutline.core.arrays import SEED, Floats, Ints
from cutline.core.errors import InputError
from cutline.core.fitting import workers
from cutline.core.fitting.cache import Cache
from cutline.core.fitting.catalogue import MODELS, STRATEGIES, Model
from cutline.core.fitting.features import Design
from cutline.core.fitting.pipeline import Trainer, scores_of
from cutline.core.fitting.resampling import Sample
from cutline.core.fitting.splits import FOLDS, Split
from cutline.core.progress import Progress, silent
from cutline.core.settings import Sampling
from cutline.core.words import duration, quoted

SECONDS_PER_DISTANCE_CELL = 3e-11


@dataclass(frozen=True)
class Job:
    """A model with a strategy. `own` is a model from outside the catalogue."""

    name: str
    strategy: str = "none"
    own: Model | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.own is None and self.name not in MODELS:
            raise InputError(f"There is no model '{self.name}'. Choose from {quoted(MODELS)}.")
        if self.strategy not in STRATEGIES:
            choices = quoted(STRATEGIES, len(STRATEGIES))
            raise InputError(f"There is no strategy '{self.strategy}'. Choose from {choices}.")

    @property
    def model(self) -> Model:
        return self.own or MODELS[self.name]

    @property
    def gives_probabilities(self) -> bool:
        return self.strategy == "none" and self.model.takes_strategies


@dataclass(frozen=True, eq=False)
class Fit:
    """Scores for the scored rows, or none and the reason in `note`.

    `ledger` has a line for each fold: the rows that the encoder saw, the rows that the model saw,
    those added, those removed, and those scored.
    """

    scores: Floats
    ledger: Ints
    seconds: float = 0.0
    note: str = ""

    @classmethod
    def failed(cls, note: str) -> "Fit":
        return cls(np.empty(0), np.zeros((1, 5), dtype=int), note=note)

    @property
    def available(self) -> bool:
        return len(self.scores) > 0


class Engine:
    def __init__(self, design: Design, split: Split, cache: Cache | None = None) -> None:
        self.design, self.split, self._cache = design, split, cache

    def search_seconds(self, strategy: str) -> float:
        """The rough time of a strategy's neighbour search, over all folds, on one core."""
        rows, columns = self.design.values.shape
        rare = min(int(self.design.labels.sum()), int((~self.design.labels).sum()))
        pairs = {"none": 0, "rare": 2 * rare * rows, "all": 1.5 * rows**2}[
            STRATEGIES[strategy].search
        ]
        return float(FOLDS * 0.64 * pairs * (columns + 12) * SECONDS_PER_DISTANCE_CELL)

    def seconds(self, jobs: Sequence[Job]) -> float:
        """The rough time of these jobs on one core."""
        cells = (
            self.design.values.size + 4 * len(self.design.labels) * self.design.categorical.sum()
        )
        fitting = sum(
            job.model.effort
            * (0.12 + cells / 1e6 * (1.6 if STRATEGIES[job.strategy].grows else 0.8))
            for job in jobs
        )
        return float(
            FOLDS * fitting + sum(map(self.search_seconds, {job.strategy for job in jobs}))
        )

    def run(
        self, jobs: Sequence[Job], sampling: Sampling, progress: Progress = silent
    ) -> Iterator[tuple[Job, Fit]]:
        """Each job's scores, as soon as its last fold is in."""
        if not (0 < sampling.ratio <= 1 and sampling.neighbours >= 1):
            raise InputError(
                "The sampling ratio must be above 0 and at most 1, with 1 or more neighbours."
            )
        missing = []
        for job in jobs:
            if job.strategy != "none" and not job.model.takes_strategies:
                yield (
                    job,
                    Fit.failed("This model deals with imbalance itself and takes no strategy."),
                )
            elif fit := self._cached(job, sampling):
                yield job, fit
            else:
                missing.append(job)
        if not missing:
            return
        seconds = self.seconds(missing)
        wait = f"about {duration(seconds / joblib.cpu_count())}"
        tasks = [
            (self.design, self.split, fold, batch, sampling)
            for batch in _batches(missing)
            for fold in range(FOLDS)
        ]
        progress(0.0, f"Fitting, {wait}")
        parts: dict[Job, dict[int, Fit]] = defaultdict(dict)
        results = workers.run(_fit_fold, tasks, seconds, threads=can_share_a_process(missing))
        with warnings.catch_warnings(), closing(results):
            warnings.filterwarnings("ignore", ".*tasks .*cancelled", UserWarning)
            for done, (fold, fits) in enumerate(results, start=1):
                for job, fit in fits.items():
                    parts[job][fold] = fit
                    if len(parts[job]) == FOLDS:
                        yield job, self._stored(job, sampling, self._joined(parts.pop(job)))
                progress(done / len(tasks), f"Fitting, {wait} in all")

    def _joined(self, parts: dict[int, Fit]) -> Fit:
        ordered = [parts[fold] for fold in range(FOLDS)]
        if failure := next((part for part in ordered if not part.available), None):
            return failure
        scores = np.empty(len(self.split.fold))
        for fold, part in enumerate(ordered):
            scores[self.split.validation(fold)] = part.scores
        ledger = np.vstack([part.ledger for part in ordered])
        note = min((part.note for part in ordered if part.note), default="")
        return Fit(scores[self.split.scored], ledger, sum(part.seconds for part in ordered), note)

    def _key(self, job: Job, sampling: Sampling) -> object:
        parts = (self.split.fold, self.split.groups, self.split.times)
        split = [xxhash.xxh3_128_hexdigest(part.tobytes()) for part in parts if part is not None]
        settings = None if job.strategy == "none" else sampling
        return self.design.digest, self.split.kind, split, job.name, job.strategy, settings

    def _cached(self, job: Job, sampling: Sampling) -> Fit | None:
        entry = self._cache.get(self._key(job, sampling)) if self._cache and not job.own else None
        if entry is None or set(entry) != {part.name for part in fields(Fit)}:
            return None
        return Fit(entry["scores"], entry["ledger"], float(entry["seconds"]), str(entry["note"]))

    def _stored(self, job: Job, sampling: Sampling, fit: Fit) -> Fit:
        """The user's own estimator is never cached: its code can change under the same name."""
        if self._cache and not job.own and not fit.note.startswith(_CRASHED):
            arrays = {name: np.asarray(value) for name, value in vars(fit).items()}
            self._cache.put(self._key(job, sampling), arrays)
        return fit


_CRASHED = "Failed"


def can_share_a_process(jobs: Sequence[Job]) -> bool:
    """If so, their libraries are loaded here, since threads that import at once can deadlock."""
    if not all(job.model.releases_gil for job in jobs):
        return False
    for job in jobs:
        job.model.build(SEED, independent_rows=True)
    if any(job.strategy not in ("none", "class_weight") for job in jobs):
        import_module("imblearn")
        import_module("cutline.core.fitting.neighbours")
    return True


def _batches(jobs: Sequence[Job]) -> list[list[Job]]:
    """Jobs that share a fold's encoding and SMOTE draw. The incumbent's batch runs first."""

    def order(job: Job) -> tuple[bool, bool]:
        strategy = STRATEGIES[job.strategy]
        return job.strategy != "none", strategy.search != "all"

    return [list(batch) for _, batch in groupby(sorted(jobs, key=order), key=order)]


def _fit_fold(
    design: Design, split: Split, fold: int, jobs: list[Job], sampling: Sampling
) -> tuple[int, dict[Job, Fit]]:
    trainer = Trainer.for_fold(design, split, fold, sampling)
    held_out = trainer.encoder.transform(design.take(split.validation(fold)).values)
    fits = {}
    for strategy in dict.fromkeys(job.strategy for job in jobs):
        sample: Sample | None = None
        for job in (job for job in jobs if job.strategy == strategy):
            started = time.perf_counter()
            try:
                sample = sample or trainer.sample(strategy)
                fit = _scored(trainer, job, sample, held_out)
                fits[job] = replace(fit, seconds=time.perf_counter() - started)
            except InputError as error:
                fits[job] = Fit.failed(str(error))
            except Exception as error:  # One failure must not stop the other jobs.
                fits[job] = Fit.failed(f"{_CRASHED} with {type(error).__name__}: {error}")
    return fold, fits


def _scored(trainer: Trainer, job: Job, sample: Sample, held_out: Floats) -> Fit:
    scores = scores_of(trainer.fit(job.model, sample).estimator, held_out)
    if not np.isfinite(scores).all():
        raise InputError("The model gave scores that are not numbers.")
    rows, kept = trainer.encoder.fitted_rows, np.count_nonzero(np.bincount(sample.origin + 1)[1:])
    ledger = [rows, len(sample.labels), len(sample.labels) - kept, rows - kept, len(scores)]
    return Fit(scores, np.array([ledger]), note=sample.note)
