"""Out-of-fold scores for many models and strategies on the same folds."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, fields, replace
from importlib import import_module
from itertools import groupby
from statistics import fmean
from typing import Any

import joblib
import numpy as np
from msgspec import msgpack

from cutline.core.arrays import Floats
from cutline.core.dataset.folds import Folds
from cutline.core.errors import InputError
from cutline.core.models import workers
from cutline.core.models.blend import Blend
from cutline.core.models.cache import ScoreCache
from cutline.core.models.catalogue import MODELS, STRATEGIES, Model
from cutline.core.models.features import Feature, FeatureMatrix
from cutline.core.models.pipeline import LEAST_COMMON, Member, Pipeline, TrainingSet, scores_of
from cutline.core.models.resampling import Resampled
from cutline.core.models.shuffling import Shuffles
from cutline.core.progress import Progress, silent
from cutline.core.settings import Sampling
from cutline.core.words import duration, quoted

SECONDS_PER_DISTANCE_CELL = 3e-11
ENCODING_EFFORT = 0.05


@dataclass(frozen=True)
class Candidate:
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
    def title(self) -> str:
        if self.strategy == "none":
            return self.model.title
        return f"{self.model.title}, {STRATEGIES[self.strategy].title}"

    @property
    def is_plain_blend(self) -> bool:
        return self.strategy == "none" and self.model.estimator is None

    @property
    def gives_probabilities(self) -> bool:
        return self.strategy == "none" and self.model.takes_strategies


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Scores for the tested rows, or none and the reason in `note`. Row counts are per fold.

    `shuffled` has the scores of the validator's `shuffles`, if it has any, and `members` each
    fold's model, if that is a blend.
    """

    scores: Floats
    rows_added: int = 0
    rows_removed: int = 0
    seconds: float = 0.0
    note: str = ""
    shuffled: Floats = field(default_factory=lambda: np.empty((0, 0)))
    members: tuple[Member, ...] = ()

    @classmethod
    def failed(cls, note: str) -> "OutOfFold":
        return cls(np.empty(0), note=note)

    @property
    def available(self) -> bool:
        return len(self.scores) > 0


@dataclass(frozen=True, eq=False)
class CrossValidator:
    matrix: FeatureMatrix
    folds: Folds
    cache: ScoreCache | None = None
    shuffles: Shuffles | None = None

    def search_seconds(self, strategy: str) -> float:
        """The rough time of a strategy's neighbour search, over all folds, on one core."""
        rows, columns = self.matrix.values.shape
        rare = min(int(self.matrix.labels.sum()), int((~self.matrix.labels).sum()))
        searches = {"none": 0, "within": rare**2, "rare": 2 * rare * rows, "all": 1.5 * rows**2}
        pairs = searches[STRATEGIES[strategy].search]
        return float(len(self.folds) * 0.64 * pairs * (columns + 12) * SECONDS_PER_DISTANCE_CELL)

    def seconds(self, candidates: Sequence[Candidate]) -> float:
        """The rough time of these candidates on one core."""
        cells = (
            self.matrix.values.size + 4 * len(self.matrix.labels) * self.matrix.categorical.sum()
        )
        thinned = min(1.0, (6 * self.matrix.labels.sum() + LEAST_COMMON) / len(self.matrix.labels))
        fitting = sum(
            candidate.model.effort
            * (
                0.12
                + cells
                / 1e6
                * (thinned if candidate.is_plain_blend else 1)
                * (1.6 if STRATEGIES[candidate.strategy].grows else 0.8)
            )
            for candidate in candidates
        )
        return float(
            len(self.folds) * fitting
            + sum(map(self.search_seconds, {candidate.strategy for candidate in candidates}))
        )

    def run(
        self, candidates: Sequence[Candidate], sampling: Sampling, progress: Progress = silent
    ) -> Iterator[tuple[Candidate, OutOfFold]]:
        """Each candidate's scores, as soon as its last fold is in."""
        if not (0 < sampling.ratio <= 1 and sampling.neighbours >= 1):
            raise InputError(
                "The sampling ratio must be above 0 and at most 1, with 1 or more neighbours."
            )
        missing = []
        for candidate in candidates:
            if candidate.strategy != "none" and not candidate.model.takes_strategies:
                yield (
                    candidate,
                    OutOfFold.failed(
                        "This model deals with imbalance itself and takes no strategy."
                    ),
                )
            elif fit := self._cached(candidate, sampling):
                yield candidate, fit
            else:
                missing.append(candidate)
        if not missing:
            return
        seconds = self.seconds(missing)
        wait = f"about {duration(seconds / joblib.cpu_count())}"
        tasks = [
            (self.matrix, self.folds, fold, batch, sampling, self.shuffles)
            for batch in _batches(missing)
            for fold in range(len(self.folds))
        ]
        done = 0

        def report() -> None:
            progress(done / len(tasks), f"Fitting, {wait} in all")

        report()
        parts: dict[Candidate, dict[int, OutOfFold]] = defaultdict(dict)
        threads = can_share_a_process(missing)
        results = workers.run(_fit_fold, tasks, seconds, report, threads=threads)
        with warnings.catch_warnings(), closing(results):
            warnings.filterwarnings("ignore", ".*tasks .*cancelled", UserWarning)
            for fold, fits in results:
                for candidate, fit in fits.items():
                    parts[candidate][fold] = fit
                    if len(parts[candidate]) == len(self.folds):
                        yield (
                            candidate,
                            self._stored(candidate, sampling, self._joined(parts.pop(candidate))),
                        )
                done += 1
                report()

    def _joined(self, parts: dict[int, OutOfFold]) -> OutOfFold:
        ordered = [parts[fold] for fold in range(len(self.folds))]
        if failure := next((part for part in ordered if not part.available), None):
            return failure
        scores = np.empty(len(self.matrix.labels))
        for test, part in zip(self.folds.test, ordered, strict=True):
            scores[test] = part.scores
        joined = OutOfFold(
            scores[self.folds.tested],
            rows_added=round(fmean(part.rows_added for part in ordered)),
            rows_removed=round(fmean(part.rows_removed for part in ordered)),
            seconds=sum(part.seconds for part in ordered),
            note=min((part.note for part in ordered if part.note), default=""),
            members=tuple(member for part in ordered for member in part.members),
        )
        if self.shuffles is None:
            return joined
        shuffled = np.empty((len(self.shuffles.columns), len(self.shuffles.rows)))
        for test, part in zip(self.folds.test, ordered, strict=True):
            shuffled[:, test[self.shuffles.rows]] = part.shuffled
        return replace(joined, shuffled=shuffled)

    def _key(self, candidate: Candidate, sampling: Sampling) -> object:
        settings = None if candidate.strategy == "none" else sampling
        rows = self.matrix.digest, self.folds.digest, self.shuffles and self.shuffles.places
        return *rows, candidate.name, candidate.strategy, settings

    def _cached(self, candidate: Candidate, sampling: Sampling) -> OutOfFold | None:
        if not self.cache or candidate.own:
            return None
        entry = self.cache.get(self._key(candidate, sampling))
        if entry is None or set(entry) != {part.name for part in fields(OutOfFold)}:
            return None
        stored: dict[str, Any] = {name: x if x.ndim else x.item() for name, x in entry.items()}
        stored["members"] = msgpack.decode(entry["members"].tobytes(), type=tuple[Member, ...])
        return OutOfFold(**stored)

    def _stored(self, candidate: Candidate, sampling: Sampling, fit: OutOfFold) -> OutOfFold:
        """The user's own estimator is never cached: its code can change under the same name."""
        if self.cache and not candidate.own and not fit.note.startswith(_CRASHED):
            members = np.frombuffer(msgpack.encode(fit.members), dtype=np.uint8)
            arrays = {name: np.asarray(x) for name, x in asdict(replace(fit, members=())).items()}
            arrays["members"] = members
            self.cache.put(self._key(candidate, sampling), arrays)
            if self.shuffles:  # A comparison needs no shuffles, and should find these scores too.
                self.cache.put(replace(self, shuffles=None)._key(candidate, sampling), arrays)
        return fit


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A cross-validated candidate, with all that it takes to fit it again."""

    validator: CrossValidator
    features: tuple[Feature, ...]
    candidate: Candidate
    sampling: Sampling
    out_of_fold: OutOfFold


_CRASHED = "Failed"


def can_share_a_process(candidates: Sequence[Candidate]) -> bool:
    """If so, their libraries are loaded here, since threads that import at once can deadlock."""
    if not all(candidate.model.releases_gil for candidate in candidates):
        return False
    import_module("sklearn.linear_model")
    if any(candidate.model.estimator is None for candidate in candidates):
        import_module("sklearn.ensemble")
    if any(candidate.strategy not in ("none", "class_weight") for candidate in candidates):
        import_module("imblearn")
        import_module("cutline.core.models.neighbours")
    return True


def _batches(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Jobs that share a fold's encoding and SMOTE draw. The incumbent runs first, alone unless it
    takes little longer to fit than to encode. The slowest are next, so that cores end together."""

    def order(candidate: Candidate) -> tuple[bool, ...]:
        search = STRATEGIES[candidate.strategy].search
        is_alone = candidate.strategy == "none" and candidate.model.effort > ENCODING_EFFORT
        return not candidate.is_plain_blend, not is_alone, search != "none", search != "all"

    return [list(batch) for _, batch in groupby(sorted(candidates, key=order), key=order)]


def _fit_fold(
    matrix: FeatureMatrix,
    folds: Folds,
    fold: int,
    candidates: list[Candidate],
    sampling: Sampling,
    shuffles: Shuffles | None,
) -> tuple[int, dict[Candidate, OutOfFold]]:
    training = TrainingSet.of(
        matrix, folds, folds.train[fold], sampling, thin=candidates[0].is_plain_blend
    )
    held_out = training.encoder.transform(matrix.take(folds.test[fold]).values)
    fits = {}
    for strategy in dict.fromkeys(candidate.strategy for candidate in candidates):
        for candidate in (candidate for candidate in candidates if candidate.strategy == strategy):
            started = time.perf_counter()
            try:
                pipeline, sample = training.fit(candidate.model, strategy)
                fit = _scored(pipeline, sample, held_out)
                fit = replace(fit, seconds=time.perf_counter() - started)
                if shuffles:
                    fit = replace(
                        fit, shuffled=shuffles.scores(pipeline, held_out, folds.test[fold])
                    )
                fits[candidate] = fit
            except InputError as error:
                fits[candidate] = OutOfFold.failed(str(error))
            except Exception as error:  # One failure must not stop the other candidates.
                fits[candidate] = OutOfFold.failed(
                    f"{_CRASHED} with {type(error).__name__}: {error}"
                )
    return fold, fits


def _scored(pipeline: Pipeline, sample: Resampled, held_out: Floats) -> OutOfFold:
    scores = scores_of(pipeline.estimator, held_out)
    if not np.isfinite(scores).all():
        raise InputError("The model gave scores that are not numbers.")
    kept = np.count_nonzero(np.bincount(sample.origin + 1)[1:])
    added, removed = len(sample.labels) - kept, sample.drawn_from - kept
    is_blend = isinstance(pipeline.estimator, Blend)
    members = (Member(pipeline.encoder, pipeline.estimator),) if is_blend else ()
    return OutOfFold(scores, int(added), int(removed), note=sample.note, members=members)
