"""Each metric with its interval, beside what a model with no skill would get."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutline.core.arrays import SEED, Array, Bools, Floats
from cutline.core.decision.curve import Curve
from cutline.core.decision.ranking import Ranking
from cutline.core.decision.sketch import outline
from cutline.core.decision.uncertainty import Estimate, design_effect, mean
from cutline.core.evaluation.areas import pr_area, roc_area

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


def confusion(labels: Bools, flags: Bools) -> Floats:
    """Caught, false alarms, missed and correct passes."""
    return np.bincount(3 - 2 * flags - labels, minlength=4).astype(float)


def at_flags(labels: Bools, flags: Bools) -> dict[str, float]:
    return {name: float(value) for name, value in from_counts(*confusion(labels, flags)).items()}


def squared_errors(labels: Bools, risk: Floats) -> Floats:
    return np.asarray((risk - labels) ** 2)


def log_losses(labels: Bools, risk: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum(np.where(labels, risk, 1 - risk), np.finfo(float).eps)))


def of_scores(ranking: Ranking) -> dict[str, Metric]:
    """The metrics that need no threshold. Scores outside 0 to 1 have no Brier score."""
    labels, groups, rate = ranking.labels, ranking.split.groups, float(ranking.labels.mean())
    metrics = {
        "pr_auc": Metric(pr_area(ranking.curve).estimate(groups), rate),
        "roc_auc": Metric(roc_area(ranking.curve).estimate(groups), 0.5),
    }
    if ranking.in_unit_range:
        for name, loss in (("brier", squared_errors), ("log_loss", log_losses)):
            no_skill = loss(np.array([True, False]), np.full(2, rate)) @ [rate, 1 - rate]
            metrics[name] = Metric(
                mean(loss(labels, ranking.scores), groups).clipped(0), float(no_skill)
            )
    return metrics


def at_point(ranking: Ranking, index: int) -> dict[str, Metric]:
    """Intervals come from redrawing the four counts, thinned where rows come in groups."""
    labels, groups = ranking.labels, ranking.split.groups
    flags = ranking.flags(index)
    thinning = max(design_effect(part, groups) for part in (labels & flags, labels != flags))
    draws = np.random.default_rng(SEED).dirichlet(confusion(labels, flags) / thinning + 0.5, 4000)
    redrawn, dummy = from_counts(*draws.T), at_flags(labels, np.zeros_like(flags))
    return {
        name: Metric(
            Estimate(value, *np.quantile(redrawn[name], [0.025, 0.975]).tolist()).clipped(),
            dummy[name],
        )
        for name, value in at_flags(labels, flags).items()
    }


def summary(metrics: dict[str, Metric]) -> str:
    precision, guessing = metrics["pr_auc"].estimate, metrics["pr_auc"].no_skill
    figures = (
        f"PR-AUC is {precision.value:.3f} (likely {precision.low:.3f} to {precision.high:.3f}), "
        f"where guessing gets {guessing:.3f}"
    )
    if not beats_guessing(metrics):
        return f"The score has not been shown to beat guessing: {figures}."
    return (
        f"The score finds real cases {precision.value / guessing:.1f} times as well as guessing: "
        f"{figures}."
    )


def beats_guessing(metrics: dict[str, Metric]) -> bool:
    """By ROC-AUC, since average precision runs above the base rate even for noise."""
    return metrics["roc_auc"].estimate.low > 0.5


def curves(curve: Curve, at: Array | None = None) -> pd.DataFrame:
    """What the PR, ROC, gain and lift charts draw."""
    at = outline(curve)[1:] if at is None else at
    precision = curve.tp[at] / np.maximum(curve.flagged[at], 1)
    return pd.DataFrame(
        {
            "flag_rate": curve.flagged[at] / curve.rows,
            "recall": curve.tp[at] / curve.positives,
            "precision": precision,
            "false_alarm_rate": curve.fp[at] / (curve.rows - curve.positives),
            "lift": precision * curve.rows / curve.positives,
        }
    )


def histogram(labels: Bools, values: Floats, *, log: bool = False) -> pd.DataFrame:
    """The share of each class in each of 40 bins."""
    scaled = np.log10(np.maximum(values, 1e-5)) if log else values
    edges = np.histogram_bin_edges(scaled, 40)
    shares = {
        name: np.histogram(scaled[side], edges)[0] / side.sum()
        for name, side in (("positive", labels), ("negative", ~labels))
    }
    edges = 10**edges if log else edges
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], **shares})
