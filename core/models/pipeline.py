"""Encode, resample, fit: the only path from training rows to a model."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.core.arrays import SEED, Floats
from cutline.core.dataset.folds import Folds
from cutline.core.errors import InputError
from cutline.core.models.catalogue import STRATEGIES, Model
from cutline.core.models.encoding import Encoder
from cutline.core.models.features import FeatureMatrix
from cutline.core.models.resampling import Resampled, Resampler
from cutline.core.settings import Sampling


@dataclass(frozen=True, eq=False)
class Pipeline:
    encoder: Encoder
    estimator: Any

    def scores(self, values: Floats) -> Floats:
        return scores_of(self.estimator, self.encoder.transform(values))


class TrainingSet:
    """Holds one set of training rows, encoded once for every strategy and model."""

    def __init__(self, training: FeatureMatrix, folds: Folds, sampling: Sampling) -> None:
        self.encoder = Encoder.fit(training)
        points = self.encoder.transform_training(training, folds)
        self._resampler = Resampler(points, training.labels, self.encoder.discrete, sampling)
        self._independent_rows = folds.kind == "stratified"

    @classmethod
    def for_fold(
        cls, matrix: FeatureMatrix, folds: Folds, fold: int, sampling: Sampling
    ) -> "TrainingSet":
        rows = folds.train[fold]
        return cls(matrix.take(rows), folds.take(rows), sampling)

    def sample(self, strategy: str) -> Resampled:
        sample = STRATEGIES[strategy].sample(self._resampler)
        if sample.labels.all() or not sample.labels.any():
            raise InputError("It left only one class to learn from.")
        return sample

    def fit(self, model: Model, sample: Resampled) -> Pipeline:
        from sklearn.exceptions import ConvergenceWarning

        estimator = model.build(SEED, self._independent_rows)
        weights = {} if sample.weights is None else {"sample_weight": sample.weights}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(sample.points, sample.labels.view(np.int8), **weights)
        return Pipeline(self.encoder, estimator)


def scores_of(estimator: Any, points: Floats) -> Floats:
    """Higher means riskier, whatever the estimator offers."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(points)[:, 1], dtype=float)
    if hasattr(estimator, "score_samples"):
        return np.asarray(-estimator.score_samples(points), dtype=float)
    return np.asarray(estimator.decision_function(points), dtype=float)
