"""Does shuffling rows across time flatter the score?"""

from dataclasses import dataclass, replace

import numpy as np

from cutline.core.arrays import SEED, Floats, Ints, case_control
from cutline.core.decision.curve import Curve
from cutline.core.decision.uncertainty import Estimate
from cutline.core.errors import InputError
from cutline.core.evaluation.areas import Area, roc_area
from cutline.core.fitting import splits
from cutline.core.fitting.catalogue import MODELS
from cutline.core.fitting.engine import Engine, Job
from cutline.core.fitting.features import Design, describe
from cutline.core.settings import Sampling
from cutline.core.tables.dataset import Dataset
from cutline.core.tables.table import as_numbers

SAMPLE = 4_000
LEAST_GAP = 0.02
SMALL_BOOSTER = {"max_iter": 12, "learning_rate": 0.3, "max_leaf_nodes": 8, "max_bins": 32}
PROBES = [
    Job("logistic"),
    Job("small", own=replace(MODELS["boosting"], options=SMALL_BOOSTER, effort=0.1)),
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
    """Both arms chain forward through six blocks, so they train on as many rows and only the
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
        design = Design.of(frame, describe(frame, features, time), labels)
        try:
            split = splits.checked(splits.by_time(order, groups), labels)
        except InputError:
            return None
        if not design.values.size:
            return None
        fits = dict(Engine(design, split).run(PROBES, Sampling()))
        arms.append([_within_blocks(fits[probe].scores, split, design) for probe in PROBES])
    trials = [
        TimeTrial(
            column, shuffled.value, forward.value, shuffled.minus(forward, groups, alpha=0.002)
        )
        for shuffled, forward in zip(*arms, strict=True)
    ]
    return max(trials, key=lambda trial: (trial.flatters, trial.gap.low))


def _within_blocks(scores: Floats, split: splits.Split, design: Design) -> Area:
    """The mean of the blocks' own areas, so that a moving base rate alone is no gap."""
    value, influence = 0.0, np.zeros(len(design.labels))
    folds = range(1, splits.FOLDS)  # The first has so little to learn from that it is mostly noise.
    for fold in folds:
        rows = split.validation(fold)
        area = roc_area(Curve.of(design.labels[rows], scores[rows[split.scored]]))
        value += area.value / len(folds)
        influence[rows] = area.influence / len(folds)
    return Area(value, influence)
