"""Checks that read the rows and the scores, and fit nothing."""

import numpy as np
import pandas as pd

from cutline.core.arrays import Floats, case_control
from cutline.core.audit.finding import Evidence, Finding
from cutline.core.dataset import identity
from cutline.core.dataset.dataset import Dataset
from cutline.core.dataset.folds import Folds
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.decision import Decision
from cutline.core.evaluation.metrics import Metric, beats_guessing
from cutline.core.stats.areas import roc_area
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import standard_error
from cutline.core.tables.columns import as_numbers, kind_of
from cutline.core.text.metrics import summary
from cutline.core.words import percent, quoted


def against_dummy(metrics: dict[str, Metric]) -> Finding:
    precision = metrics["pr_auc"]
    evidence = Evidence(
        "PR-AUC", {"This score": precision.estimate.value, "Guessing": precision.no_skill}
    )
    return Finding(
        "dummy", "clear" if beats_guessing(metrics) else "suspect", summary(metrics), (), evidence
    )


def empty_flags(predictions: Predictions, decision: Decision | None) -> list[Finding]:
    if decision and not decision.index:
        return [
            Finding(
                "empty_flags",
                "suspect",
                "Nobody is flagged at this threshold, so the score changes nothing.",
            )
        ]
    if predictions.in_unit_range and not predictions.curve.index(0.5):
        message = (
            "No score reaches 0.5, so the usual threshold would flag nobody. Set it from the "
            "costs instead."
        )
        return [Finding("empty_flags", "clear" if decision else "suspect", message)]
    return []


def row_order(dataset: Dataset, folds: Folds) -> Finding:
    """A file sorted by its outcome is harmless here, but a trend in it hints at hidden time."""
    rows = case_control(dataset.labels, 50_000)
    labels, groups = dataset.labels[rows], None if folds.groups is None else folds.groups[rows]
    orders: dict[str, Floats] = {"Row order": rows.astype(float)}
    orders |= {
        name: np.nan_to_num(as_numbers(dataset.frame[name])[rows])
        for name in dataset.ids
        if kind_of(dataset.frame[name]) == "number"
    }
    areas = {name: roc_area(ConfusionCurve.of(labels, order)) for name, order in orders.items()}
    telling = [
        name
        for name, area in areas.items()
        if abs(area.value - 0.5) > max(0.06, 4 * standard_error(area.influence, groups))
    ]
    strengths = {name: max(area.value, 1 - area.value) for name, area in areas.items()}
    evidence = Evidence("ROC-AUC of the order alone", strengths, 0.5, "chance")
    if not telling or (dataset.score and _is_sorted(dataset.frame[dataset.score])):
        return Finding(
            "row_order",
            "clear",
            "The order of the rows says nothing worrying about the outcome.",
            (),
            evidence,
        )
    return Finding(
        "row_order",
        "suspect",
        "Where a row stands in the file predicts the outcome (ROC-AUC "
        f"{max(strengths.values()):.2f}). "
        "If the file is in time order, things changed along the way, and only a time split shows "
        "how the model will do next. If it was merely sorted by outcome, no harm is done.",
        tuple(name for name in telling if name in dataset.ids),
        evidence,
        handled=folds.kind == "time",
    )


def _is_sorted(column: "pd.Series[float]") -> bool:
    return column.is_monotonic_increasing or column.is_monotonic_decreasing


def already_resampled(dataset: Dataset) -> Finding:
    """Over-sampling leaves copies, in-between values, or points on lines, in one class only."""
    names = list(dataset.features)
    rows = case_control(dataset.labels, 100_000)
    frame, labels = dataset.frame.iloc[rows][names], dataset.labels[rows]
    numeric = [name for name in names if kind_of(frame[name]) == "number"][:40]
    size = min(labels.sum(), (~labels).sum())  # Equal sizes, as a larger class repeats more.
    sides = frame[labels].tail(size), frame[~labels].tail(size)
    signs = {
        "are exact copies": [
            identity.repeats(identity.first_copies(side)) / size if names else 0 for side in sides
        ]
    }
    for name in numeric:
        # A class that is all one value, such as a balance of 0, shows nothing by being whole.
        if min(side[name].nunique() for side in sides) > 1:
            signs[f"have a fractional '{name}'"] = [
                float((side[name] % 1 > 0).mean()) for side in sides
            ]
    if len(numeric) >= 3 and size >= 50:
        signs["lie on a line between two others"] = [
            _on_lines(side[numeric].dropna().to_numpy()) for side in sides
        ]
    for sign, shares in signs.items():
        least = 0.0 if "fractional" in sign else max(shares) / 5
        # Over-sampling stops at about even classes, so a clear majority was not made by it.
        share = dataset.labels.mean() if shares[0] > shares[1] else 1 - dataset.labels.mean()
        if max(shares) > 0.2 and min(shares) <= least and size >= 20 and share <= 0.55:
            return Finding(
                "already_resampled",
                "suspect",
                f"{percent(max(shares))} of one class's rows {sign}, against "
                f"{percent(min(shares))} of the other's. "
                "The file seems to have been over-sampled already, which flatters every score and "
                "distorts the base rate. Use the file as it was before.",
                evidence=Evidence(
                    f"Share of rows that {sign}", {"Positive": shares[0], "Negative": shares[1]}
                ),
            )
    if 2 * dataset.positives == dataset.rows:
        return Finding(
            "already_resampled",
            "suspect",
            "The classes are exactly equal in size, as if the file had been balanced. If so, the "
            "costs here are not those of real life until you set the real base rate.",
        )
    return Finding("already_resampled", "clear", "No sign that the file was over-sampled before.")


def _on_lines(points: Floats) -> float:
    """The share of sampled rows that are in line with two of their near neighbours."""
    from cutline.core.models.neighbours import nearest

    points = np.unique(points, axis=0)
    if len(points) < 20:
        return 0.0
    points = (points - points.mean(axis=0)) / np.where(
        points.std(axis=0) > 0, points.std(axis=0), 1
    )
    queries = points[:: max(1, len(points) // 300)]
    rays = points[nearest(queries, points, 8)[:, 1:]] - queries[:, None]
    # Whole-number columns line up by chance along an axis, so only slanting rays count.
    slanting = (np.abs(rays) > 1e-9).sum(axis=2, keepdims=True) >= 3
    rays = slanting * rays / np.maximum(np.linalg.norm(rays, axis=2, keepdims=True), 1e-12)
    alignment = np.abs(np.triu(rays @ rays.transpose(0, 2, 1), k=1))
    return float((alignment.max(axis=(1, 2)) > 1 - 1e-7).mean())


def known_late(dataset: Dataset) -> list[Finding]:
    if not (late := dataset.roles.known_late):
        return []
    message = f"Marked as recorded at or after the outcome, and left out: {quoted(late, 50)}."
    return [Finding("known_late", "certain", message, late, handled=True)]
