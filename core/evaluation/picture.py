"""What a sampler does to the rows, flattened to two dimensions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cutline.core.arrays import Bools, Floats, spread
from cutline.core.models.cross_validation import CrossValidator
from cutline.core.models.pipeline import TrainingSet
from cutline.core.models.resampling import Resampled
from cutline.core.settings import Sampling

MOST_ROWS = 1_500


def fates(points: Floats, labels: Bools, sample: Resampled) -> pd.DataFrame:
    """Each row, real or new, with its first two coordinates and what became of it."""
    times = np.bincount(sample.origin + 1, minlength=len(labels) + 1)[1:]
    fate = np.select([times == 0, times > 1, labels], ["removed", "copied", "positive"], "negative")
    made = sample.points[sample.origin < 0]
    both = np.vstack([points, made])
    return pd.DataFrame(
        {
            "x": both[:, 0],
            "y": both[:, min(1, both.shape[1] - 1)],
            "kind": [*fate, *["added"] * len(made)],
        }
    )


def sampler_picture(validator: CrossValidator, strategy: str, sampling: Sampling) -> pd.DataFrame:
    """The strategy run on a thinned copy of the rows, seen along their two main directions."""
    labels = validator.matrix.labels
    share = min(1.0, MOST_ROWS / len(labels))
    sides = [np.flatnonzero(side) for side in (labels, ~labels)]
    rows = np.sort(
        np.concatenate([side[spread(len(side), max(30, int(share * len(side))))] for side in sides])
    )
    training = TrainingSet(validator.matrix.take(rows), validator.folds.take(rows), sampling)
    real, sample = training.sample("none"), training.sample(strategy)
    axes = np.linalg.svd(real.points - real.points.mean(axis=0), full_matrices=False)[2][:2].T
    return fates(
        real.points @ axes,
        real.labels,
        replace(sample, points=sample.points @ axes),
    )
