"""Scored rows: where fitted scores and ready scores meet."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from propcache import cached_property

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.dataset.folds import Folds
from cutline.core.dataset.today import TodayColumn
from cutline.core.stats.curve import UNWEIGHTED, ClassWeights, ConfusionCurve, class_weights
from cutline.core.stats.intervals import Estimate, mean, share


@dataclass(frozen=True, eq=False)
class Predictions:
    """Labels and scores, with the weights, folds and groups that every figure obeys.

    Higher is always riskier here; `sign` turns scores back into the user's own units. Whatever is
    learned from the scores is learned on each fold's training rows and judged on its test rows.
    `frame` holds the same rows' columns, for costs and segments, among them those for `today`
    and the `time`.
    """

    labels: Bools
    scores: Floats
    folds: Folds
    sample_weights: Floats | None = None
    class_weights: ClassWeights = UNWEIGHTED
    frame: pd.DataFrame | None = None
    sign: int = 1
    may_be_probabilities: bool = True
    today: TodayColumn | None = None
    time: str | None = None

    def at_base_rate(self, base_rate: float | None) -> "Predictions":
        """As many cases, with the classes weighted to this base rate. None is the rows' own."""
        weights = class_weights(self.own_base_rate, base_rate)
        return self if weights == self.class_weights else replace(self, class_weights=weights)

    def tested(self) -> "Predictions":
        """The rows of the test sets alone. A base rate that was given holds for them too."""
        if (rows := self.folds.tested).all():
            return self
        weights = None if self.sample_weights is None else self.sample_weights[rows]
        part = Predictions(self.labels[rows], self.scores[rows], self.folds.take(rows), weights)
        return part.at_base_rate(None if self.class_weights == UNWEIGHTED else self.base_rate)

    @cached_property
    def wholly_tested(self) -> "Predictions":
        """For figures in which no row can stand in for another: a queue's, or today's own."""
        return self if self.folds.tested.all() else replace(self, folds=self.folds.completed())

    @property
    def groups(self) -> Ints | None:
        return self.folds.groups

    @cached_property
    def weights(self) -> Floats | None:
        """How many cases each row stands for, or None if each is one."""
        if self.class_weights == UNWEIGHTED:
            return self.sample_weights
        by_class = np.where(self.labels, *self.class_weights)
        return by_class if self.sample_weights is None else by_class * self.sample_weights

    @cached_property
    def cases(self) -> float:
        return len(self.labels) if self.sample_weights is None else float(self.sample_weights.sum())

    @cached_property
    def own_base_rate(self) -> float:
        return float(np.average(self.labels, weights=self.sample_weights))

    @cached_property
    def base_rate(self) -> float:
        return float(np.average(self.labels, weights=self.weights))

    @cached_property
    def curve(self) -> ConfusionCurve:
        curve = ConfusionCurve.of(self.labels, self.scores, self.sample_weights)
        return curve.with_class_weights(self.class_weights)

    @cached_property
    def coarse_training_curves(self) -> list[ConfusionCurve]:
        """Each fold's training rows, counted once for all costs."""
        return [self.curve.coarse.weighted(train) for train in self.folds.train]

    @cached_property
    def in_unit_range(self) -> bool:
        return bool(self.sign > 0 and self.scores.min() >= 0 and self.scores.max() <= 1)

    def share(self, hits: Bools, among: Bools | None = None) -> Estimate | None:
        """The share of cases, or of those `among` them, that are `hits`; None if there are none."""
        return share(hits, among, self.groups, self.weights)

    def mean(self, values: Floats, among: Bools | None = None) -> Estimate:
        """The mean over the cases, or over those `among` them, of one value for each row."""
        rows = slice(None) if among is None else among
        groups = None if self.groups is None else self.groups[rows]
        return mean(values[rows], groups, None if self.weights is None else self.weights[rows])

    def count(self, rows: Bools) -> float:
        """How many cases these rows stand for."""
        return float(np.count_nonzero(rows) if self.weights is None else self.weights[rows].sum())
