"""Encode, resample, fit: the only path from training rows to a model."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from msgspec import Struct, structs
from propcache import cached_property

from cutline.core.arrays import SEED, Bools, Floats
from cutline.core.dataset.folds import Folds
from cutline.core.errors import InputError
from cutline.core.models.blend import PLENTY, Blend, fit_blend
from cutline.core.models.catalogue import STRATEGIES, Model
from cutline.core.models.encoding import Encoder
from cutline.core.models.features import FeatureMatrix
from cutline.core.models.resampling import Resampled, Resampler
from cutline.core.settings import Sampling

# scikit-learn's boosting stops early on more rows than this.
EARLY_STOPPING_ROWS = 10_000
WORTH_THREADS_ROWS, CELLS_AT_ONCE = 5_000, 3_000_000
COMMON_PER_RARE, LEAST_COMMON, MOST_RARE = 5, 10_000, 100_000


@dataclass(frozen=True, eq=False)
class Pipeline:
    encoder: Encoder
    estimator: Any

    def scores(self, values: Floats) -> Floats:
        return scores_of(self.estimator, self.encoder.transform(values))


class Member(Struct, frozen=True):
    """A fitted blend with its encoder. It is plain data, so it can be cached and exported."""

    encoder: Encoder
    blend: Blend

    def scores(self, values: Floats) -> Floats:
        return Pipeline(self.encoder, self.blend).scores(values)


def mean_scores(members: Sequence[Member], values: Floats) -> Floats:
    return np.asarray(sum(member.scores(values) for member in members) / len(members))


def in_parts(scores: Callable[[Floats], Floats], values: Floats) -> Floats:
    """The rows' scores, from every core if there are many."""
    parts = max(
        values.size // CELLS_AT_ONCE, joblib.cpu_count() if len(values) >= WORTH_THREADS_ROWS else 1
    )
    if parts == 1:
        return scores(values)
    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        return np.concatenate(list(pool.map(scores, np.array_split(values, parts))))


class TrainingSet:
    """Holds one set of training rows, encoded once for every strategy and model."""

    def __init__(self, training: FeatureMatrix, folds: Folds, sampling: Sampling) -> None:
        self.encoder = Encoder.fit(training)
        points = self.encoder.transform_training(training, folds)
        self._resampler = Resampler(points, training.labels, self.encoder.discrete, sampling)
        self._folds, self._sampling, self._shift = folds, sampling, 0.0
        self._latest, self._samples = "", dict[Resampler, Resampled]()

    @classmethod
    def of(
        cls, matrix: FeatureMatrix, folds: Folds, rows: Bools, sampling: Sampling, *, thin: bool
    ) -> "TrainingSet":
        """Of these rows. With `thin`, of as many as a blend needs; its odds allow for the rest."""
        kept = _thinned(matrix.labels, rows) if thin else rows
        training = cls(matrix.take(kept), folds.take(kept), sampling)
        before, after = (np.bincount(matrix.labels[each], minlength=2) for each in (rows, kept))
        training._shift = float(np.diff(np.log(before.clip(1) / after.clip(1))).item())
        return training

    def sample(self, strategy: str) -> Resampled:
        return self._sampled(self._resampler, strategy)

    def fit(self, model: Model, strategy: str) -> tuple[Pipeline, Resampled]:
        """The fitted pipeline, and the rows that it learned from."""
        from sklearn.exceptions import ConvergenceWarning

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if model.estimator is None:
                sample = self.sample(strategy)
                blend = fit_blend(sample, *self._inner_split(strategy), self.encoder.starts)
                estimator = structs.replace(blend, shift=blend.shift + self._shift)
            else:
                estimator, sample = self._fitted(model, strategy)
        return Pipeline(self.encoder, estimator), sample

    def _fitted(self, model: Model, strategy: str) -> tuple[Any, Resampled]:
        estimator, options = model.build(SEED), {}
        if model.stops_early:
            is_large = self.encoder.fitted_rows > EARLY_STOPPING_ROWS
            # Its own inner split would ignore groups and time.
            estimator.set_params(early_stopping=is_large and self._folds.kind == "stratified")
        if model.stops_early and estimator.early_stopping and strategy != "none":
            # That split would also take in copies and made-up rows.
            sample, check = self._inner_split(strategy)
            labels = check.labels.view(np.int8)
            options = {"X_val": check.points, "y_val": labels, "sample_weight_val": check.weights}
        else:
            sample = self.sample(strategy)
        rows = sample
        if model.weights_are_copies and strategy == "random_over":
            rows = replace(self._resampler.untouched, weights=np.bincount(sample.origin) * 1.0)
        if rows.weights is not None:
            options["sample_weight"] = rows.weights
        return estimator.fit(rows.points, rows.labels.view(np.int8), **options), sample

    def _sampled(self, resampler: Resampler, strategy: str) -> Resampled:
        """Several models take a strategy in turn, so the latest samples are kept."""
        if self._latest != strategy:
            self._latest, self._samples = strategy, {}
        if (sample := self._samples.get(resampler)) is None:
            sample = self._samples[resampler] = STRATEGIES[strategy].sample(resampler)
        if sample.labels.all() or not sample.labels.any():
            raise InputError("It left only one class to learn from.")
        return sample

    @cached_property
    def _inner(self) -> tuple[Resampler, Resampled]:
        rows = self._resampler.untouched
        rare = min(rows.labels.sum(), (~rows.labels).sum())
        is_large = rare >= PLENTY or len(rows.labels) > EARLY_STOPPING_ROWS
        held = self._folds.holdout(rows.labels, 10 if is_large and rare >= PLENTY / 2 else 4)
        fitted = rows if held.all() else rows.take(~held)
        resampler = Resampler(fitted.points, fitted.labels, self.encoder.discrete, self._sampling)
        return resampler, rows.take(held)

    def _inner_split(self, strategy: str) -> tuple[Resampled, Resampled]:
        """The strategy on most of the rows, and the others as they are, weighted to its balance."""
        resampler, check = self._inner
        sample = self._sampled(resampler, strategy)
        if strategy == "none":
            return sample, check
        wanted, own = np.average(sample.labels, weights=sample.weights), check.labels.mean()
        weights = np.where(check.labels, wanted / own, (1 - wanted) / (1 - own))
        return sample, replace(check, weights=weights)


def _thinned(labels: Bools, rows: Bools) -> Bools:
    """With a rare event, most of the other rows add next to nothing (King and Zeng, 2001)."""
    rare, common = sorted((np.flatnonzero(rows & side) for side in (labels, ~labels)), key=len)
    few = min(len(rare), MOST_RARE)
    many = min(len(common), max(LEAST_COMMON, min(COMMON_PER_RARE * few, 2 * MOST_RARE)))
    random, kept = np.random.default_rng(SEED), np.zeros(len(rows), dtype=bool)
    for side, count in ((rare, few), (common, many)):
        kept[random.choice(side, count, replace=False, shuffle=False)] = True
    return kept


def scores_of(estimator: Any, points: Floats) -> Floats:
    """Higher means riskier, whatever the estimator offers."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(points)[:, 1], dtype=float)
    if hasattr(estimator, "score_samples"):
        return np.asarray(-estimator.score_samples(points), dtype=float)
    return np.asarray(estimator.decision_function(points), dtype=float)
