"""What a row's weight stands for."""

from dataclasses import replace

import numpy as np

from cutline.core.arrays import Floats
from cutline.core.dataset.dataset import Dataset
from cutline.core.errors import InputError
from cutline.core.tables.cells import check_shape


def with_weights_settled(dataset: Dataset) -> Dataset:
    """A weighted row is one sampled case that stands for more, so it is one draw in one fold.

    A table of counts is different: its cases were all seen, so each gets a row of its own.
    """
    if (weights := dataset.weights) is None:
        return dataset
    if not (weights[dataset.labels].any() and weights[~dataset.labels].any()):
        raise InputError("Each class needs a row with a weight above 0.")
    dataset = dataset.without_rows(weights == 0, "with a weight of 0")
    weights = weights[weights > 0]
    if _are_counts(dataset, weights):
        check_shape(int(weights.sum()), len(dataset.frame.columns))
        rows = np.repeat(np.arange(dataset.rows), weights.astype(np.intp))
        note = f"The weights are counts, so {dataset.rows:,} rows became {len(rows):,} cases."
        frame, labels = dataset.frame.iloc[rows].reset_index(drop=True), dataset.labels[rows]
        return replace(dataset, frame=frame, labels=labels, weights=None, weights_note=note)
    scaled = ""
    if weights.mean() < 1 - 1e-9:  # A row is at least one case, so these are only proportions.
        weights, scaled = weights / weights.mean(), ", scaled to average 1,"
    note = (
        f"With their weights{scaled} the rows stand for {weights.sum():,.0f} cases, of which "
        f"{weights[dataset.labels].sum():,.0f} are real. Every figure is weighted."
    )
    return replace(dataset, weights=weights, weights_note=note)


def _are_counts(dataset: Dataset, weights: Floats) -> bool:
    """In sampled rows, scores that often tie across the classes would tie within them too."""
    if (weights % 1).any():
        return False
    scores = dataset.frame[str(dataset.score)]
    if scores[dataset.labels].duplicated().any() or scores[~dataset.labels].duplicated().any():
        return False
    rarer = min(dataset.positives, dataset.rows - dataset.positives)
    return bool(2 * scores.duplicated().sum() >= rarer)
