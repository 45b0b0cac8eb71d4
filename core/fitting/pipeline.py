"""Encode, resample, fit: the only path from training rows to a model."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutline.core.arrays import SEED, Floats
from cutline.core.errors import InputError
from cutline.core.fitting.catalogue import STRATEGIES, Model
from cutline.core.fitting.encoding import Encoder
from cutline.core.fitting.features import Design
from cutline.core.fitting.resampling import Resampler, Sample
from cutline.core.fitting.splits import Split
from cutline.core.settings import Sampling


@dataclass(frozen=True, eq=False)
class Pipeline:
    encoder: Encoder
    estimator: Any

    def scores(self, values: Floats) -> Floats:
        return scores_of(self.estimator, self.encoder.transform(values))


class Trainer:
    """Holds one set of training rows, encoded once for every strategy and model."""

    def __init__(self, training: Design, split: Split, sampling: Sampling) -> None:
        self.encoder = Encoder.fit(training)
        points = self.encoder.transform_training(training, split)
        self._resampler = Resampler(points, training.labels, self.encoder.discrete, sampling)
        self._independent_rows = split.kind == "stratified"

    @classmethod
    def for_fold(cls, design: Design, split: Split, fold: int, sampling: Sampling) -> "Trainer":
        rows = split.training(fold)
        return cls(design.take(rows), split.take(rows), sampling)

    def sample(self, strategy: str) -> Sample:
        sample = STRATEGIES[strategy].sample(self._resampler)
        if sample.labels.all() or not sample.labels.any():
            raise InputError("It left only one class to learn from.")
        return sample

    def fit(self, model: Model, sample: Sample) -> Pipeline:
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
