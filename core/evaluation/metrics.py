"""Each metric with its interval, beside what a model with no skill would get."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutline.core.arrays import SEED, Array, Bools, Floats
from cutline.core.dataset.predictions import Predictions
from cutline.core.stats.areas import pr_area, roc_area
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import Estimate, design_effect, row_weight

TITLES = {
    "pr_auc": "PR-AUC",
    "roc_auc": "ROC-AUC",
    "recall": "Recall",
    "precision": "Precision",
    "f1": "F1",
    "mcc": "MCC",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "log_loss": "Log loss",
}


@dataclass(frozen=True)
class Metric:
    """`no_skill` is the always-negative model's value; for Brier and log loss, the base rate's."""

    estimate: Estimate
    no_skill: float


def from_counts(tp: Array, fp: Array, fn: Array, tn: Array) -> dict[str, Floats]:
    """Zero where a denominator is zero, as in scikit-learn."""

    def over(top: Array, bottom: Array) -> Floats:
        return np.asarray(top / np.where(bottom > 0, bottom, 1))

    recall = over(tp, tp + fn)
    return {
        "recall": recall,
        "precision": over(tp, tp + fp),
        "f1": over(2 * tp, 2 * tp + fp + fn),
        "mcc": over(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "balanced_accuracy": (recall + over(tn, tn + fp)) / 2,
        "accuracy": over(tp + tn, tp + fp + fn + tn),
    }


def _cells(labels: Bools, flags: Bools) -> Array:
    """0 for a catch, 1 for a false alarm, 2 for a miss and 3 for a correct pass."""
    return np.asarray(3 - 2 * flags - labels)


def at_flags(labels: Bools, flags: Bools, weights: Floats | None = None) -> dict[str, float]:
    counts = np.bincount(_cells(labels, flags), weights, 4).astype(float)
    return {name: float(value) for name, value in from_counts(*counts).items()}


def squared_errors(labels: Bools, risk: Floats) -> Floats:
    return np.asarray((risk - labels) ** 2)


def log_losses(labels: Bools, risk: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum(np.where(labels, risk, 1 - risk), np.finfo(float).eps)))


def of_scores(predictions: Predictions) -> dict[str, Metric]:
    """The metrics that need no threshold. Scores outside 0 to 1 have no Brier score."""
    curve, groups, rate = predictions.curve, predictions.groups, predictions.base_rate
    metrics = {
        "pr_auc": Metric(pr_area(curve).estimate(groups), rate),
        "roc_auc": Metric(roc_area(curve).estimate(groups), 0.5),
    }
    if predictions.in_unit_range:
        for name, loss in (("brier", squared_errors), ("log_loss", log_losses)):
            no_skill = loss(np.array([True, False]), np.full(2, rate)) @ [rate, 1 - rate]
            estimate = predictions.mean(loss(predictions.labels, predictions.scores))
            metrics[name] = Metric(estimate.clipped(0), float(no_skill))
    return metrics


def of_flags(predictions: Predictions, flags: Bools) -> dict[str, Metric]:
    """The metrics at a threshold, with intervals from redrawing the four counts.

    The draws are Dirichlet with Jeffreys' prior (Goutte and Gaussier, 2005), on effective counts:
    fewer than the rows where those come in groups or have unequal weights.
    """
    labels, weights, cells = (
        predictions.labels,
        predictions.weights,
        _cells(predictions.labels, flags),
    )
    units = np.ones(4)
    if weights is not None:
        classes = (labels, ~labels, labels, ~labels)
        units = np.array(
            [row_weight(weights[cells == at if at in cells else classes[at]]) for at in range(4)]
        )
    parts = (labels & flags, labels != flags)
    thinning = max(design_effect(part, predictions.groups) for part in parts)
    counts = np.bincount(cells, weights, 4) / units / thinning
    redrawn = from_counts(*(np.random.default_rng(SEED).dirichlet(counts + 0.5, 4000) * units).T)
    dummy = at_flags(labels, np.zeros_like(flags), weights)
    return {
        name: Metric(
            Estimate(value, *np.quantile(redrawn[name], [0.025, 0.975]).tolist()).clipped(),
            dummy[name],
        )
        for name, value in at_flags(labels, flags, weights).items()
    }


def beats_guessing(metrics: dict[str, Metric]) -> bool:
    """By ROC-AUC, since average precision runs above the base rate even for noise."""
    return metrics["roc_auc"].estimate.low > 0.5


def curves(curve: ConfusionCurve, at: Array | None = None) -> pd.DataFrame:
    """What the PR, ROC, gain and lift charts draw, at points after the first."""
    at = curve.outline()[1:] if at is None else at
    precision = curve.tp[at] / curve.flagged[at]
    return pd.DataFrame(
        {
            "flag_rate": curve.flagged[at] / curve.cases,
            "recall": curve.tp[at] / curve.positives,
            "precision": precision,
            "false_alarm_rate": curve.fp[at] / curve.negatives,
            "lift": precision * curve.cases / curve.positives,
        }
    )


def histogram(predictions: Predictions, values: Floats, *, log: bool = False) -> pd.DataFrame:
    """The share of each class in each of 40 bins."""
    scaled = np.log10(np.maximum(values, 1e-5)) if log else values
    edges, weights = np.histogram_bin_edges(scaled, 40), predictions.sample_weights
    shares = {}
    for name, side in (("positive", predictions.labels), ("negative", ~predictions.labels)):
        counts = np.histogram(
            scaled[side], edges, weights=None if weights is None else weights[side]
        )
        shares[name] = counts[0] / counts[0].sum()
    edges = 10**edges if log else edges
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], **shares})
