"""Does shuffling rows across time flatter the score?"""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import SEED, Floats, Ints, case_control
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.folds import Folds, by_time, checked
from cutline.core.errors import InputError
from cutline.core.models.catalogue import MODELS
from cutline.core.models.cross_validation import Candidate, CrossValidator
from cutline.core.models.features import Feature, FeatureMatrix, describe
from cutline.core.settings import Sampling
from cutline.core.stats.areas import Area, roc_area
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import Estimate
from cutline.core.tables.columns import as_numbers

SAMPLE = 4_000
LEAST_GAP = 0.02
SMALL_BOOSTER = {"max_iter": 12, "learning_rate": 0.3, "max_leaf_nodes": 8, "max_bins": 32}
PROBES = [
    Candidate("logistic"),
    Candidate("small", own=replace(MODELS["boosting"], options=SMALL_BOOSTER, effort=0.1)),
]


@dataclass(frozen=True)
class TimeTrial:
    """ROC-AUC with the rows in random order and in time order, and how much the first flatters."""

    column: str
    shuffled: float
    forward: float
    gap: Estimate

    @property
    def flatters(self) -> bool:
        return self.gap.low > 0 and self.gap.value > LEAST_GAP


def time_trial(
    dataset: Dataset, column: str, features: list[str], groups: Ints | None
) -> TimeTrial | None:
    """Both arms chain forward through the same blocks, so they train on as many rows and only the
    order differs. None when the positives are too bunched in time to chain."""
    times = as_numbers(dataset.frame[column])
    dated = np.flatnonzero(~np.isnan(times))
    rows = dated[case_control(dataset.labels[dated], SAMPLE)]
    frame, labels = dataset.frame.iloc[rows], dataset.labels[rows]
    groups = None if groups is None else groups[rows]
    units = np.arange(len(rows)) if groups is None else groups
    random_times = np.random.default_rng(SEED).random(units.max() + 1)[units]
    arms = []
    for order, time in ((random_times, None), (times[rows], column)):
        # Shuffled rows let a model place a row in time, by the date or by whatever moves with it.
        calendar = () if time else (Feature(column, "date"),)
        matrix = FeatureMatrix.of(frame, (*describe(frame, features, time), *calendar), labels)
        try:
            folds = checked(by_time(order, groups), labels)
        except InputError:
            return None
        if not matrix.values.size:
            return None
        fits = dict(CrossValidator(matrix, folds).run(PROBES, Sampling()))
        arms.append([_within_blocks(fits[probe].scores, folds, matrix) for probe in PROBES])
    trials = [
        TimeTrial(
            column, shuffled.value, forward.value, shuffled.minus(forward, groups, alpha=0.002)
        )
        for shuffled, forward in zip(*arms, strict=True)
    ]
    return max(trials, key=lambda trial: (trial.flatters, trial.gap.low))


def _within_blocks(scores: Floats, folds: Folds, matrix: FeatureMatrix) -> Area:
    """The mean of the blocks' own areas, so that a moving base rate alone is no gap."""
    value, influence = 0.0, np.zeros(len(matrix.labels))
    blocks = folds.test[1:]  # The first has so little to learn from that it is mostly noise.
    for rows in blocks:
        area = roc_area(ConfusionCurve.of(matrix.labels[rows], scores[rows[folds.tested]]))
        value += area.value / len(blocks)
        influence[rows] = area.influence / len(blocks)
    return Area(value, influence)
