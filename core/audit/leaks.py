"""Columns that give the outcome away, through their values or through being blank."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cutline.core.arrays import Bools, Floats, case_control
from cutline.core.audit.finding import Evidence, Finding, Severity
from cutline.core.dataset.dataset import Dataset
from cutline.core.stats.areas import roc_auc
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.tables.columns import Column, as_numbers, key_of, kind_of
from cutline.core.words import percent

CERTAIN_AUC = 0.99
PURE = 0.99
LEAST_ROWS = 20
FEW_BUT_PERFECT = 8
LEAST_COVER = 0.1
SAMPLE = 20_000


@dataclass(frozen=True)
class Screening:
    """`strength` is the ROC-AUC of the column alone."""

    strength: float
    finding: Finding | None


def screen(frame: pd.DataFrame, names: tuple[str, ...], labels: Bools) -> dict[str, Screening]:
    sample = case_control(labels, SAMPLE)
    found = {}
    for name in names:
        column = frame[name]
        values = as_numbers(column)
        strength = _strength(values[sample], labels[sample], kind_of(column) == "category")
        found[name] = Screening(
            strength, _leak(column, values, values[sample], labels, labels[sample], strength)
        )
    return found


def known_only_with_outcome(data: Dataset, names: tuple[str, ...]) -> list[str]:
    """Those of these columns that the user marked as late, or that certainly leak."""
    return [
        name
        for name, found in screen(data.frame, names, data.labels).items()
        if name in data.roles.known_late
        or (found.finding and found.finding.severity == "certain" and name not in data.roles.keep)
    ]


def _strength(values: Floats, labels: Bools, categorical: bool) -> float:
    """The better of the values as they are and their bins' event rates, learned out of fold."""
    blank = np.isnan(values)
    if blank.all():
        return 0.5
    direct = 0.5
    if not categorical:
        direct = roc_auc(
            ConfusionCurve.of(labels, np.where(blank, np.median(values[~blank]), values))
        )
        steps = np.linspace(0, 1, 21)
        edges = [
            np.quantile(part, steps)
            for part in (values[~blank], values[~blank & labels])
            if len(part)
        ]
        values = np.searchsorted(np.unique(np.concatenate(edges)), values, side="right").astype(
            float
        )
    codes = pd.factorize(np.where(blank, -1, values))[0]
    # Dealing each class round the folds gives every fold the same base rate.
    fold = np.where(labels, labels.cumsum(), (~labels).cumsum()) % 5
    cell, size = codes * 5 + fold, 5 * (codes.max() + 1)
    rows, events = (np.bincount(cell, weights, size).reshape(-1, 5) for weights in (None, labels))
    rates = (events.sum(axis=1)[codes] - events[codes, fold] + labels.mean()) / (
        rows.sum(axis=1)[codes] - rows[codes, fold] + 1
    )
    return max(direct, 1 - direct, roc_auc(ConfusionCurve.of(labels, rates)))


def _leak(
    column: Column,
    values: Floats,
    sample: Floats,
    labels: Bools,
    sample_labels: Bools,
    strength: float,
) -> Finding | None:
    name, positives, rate = str(column.name), int(labels.sum()), float(labels.mean())
    for severity, where, rows in _telling_rows(column, values, sample, sample_labels):
        count, events = int(rows.sum()), int((rows & labels).sum())
        is_pure = count >= LEAST_ROWS and events >= max(PURE * count, LEAST_COVER * positives)
        # Where positives are the majority, a pure run can be luck.
        if not is_pure or bdtrc(events - 1, count, rate) > 1e-5:
            continue
        if severity == "certain" or strength < CERTAIN_AUC:
            rest = (positives - events) / max(len(labels) - count, 1)
            ending = (
                "It gives the outcome away."
                if severity == "certain"
                else "That can be honest: is it known before the outcome?"
            )
            return Finding(
                "target_leak",
                severity,
                f"Where '{name}' {where}, {events:,} of {count:,} rows are positive, against "
                f"{percent(rest)} elsewhere. {ending}",
                (name,),
                Evidence(
                    "Share of rows that are positive",
                    {f"Where it {where}": events / count, "Elsewhere": rest},
                ),
            )
    if strength < CERTAIN_AUC:
        return None
    enough = min(positives, len(labels) - positives) >= (
        LEAST_ROWS if strength < 1 else FEW_BUT_PERFECT
    )
    return Finding(
        "target_leak",
        "certain" if enough else "suspect",
        f"'{name}' alone separates the classes almost perfectly (ROC-AUC {strength:.3f}). "
        + (
            "It gives the outcome away."
            if enough
            else "With so few cases that may be luck: is it known before the outcome?"
        ),
        (name,),
        Evidence("ROC-AUC of this column alone", {name: strength}, 0.5, "chance"),
    )


def _telling_rows(
    column: Column, values: Floats, sample: Floats, labels: Bools
) -> Iterator[tuple[Severity, str, Bools]]:
    """Sets of rows that could be all positive, the certain kinds first."""

    def shown(value: float) -> str:
        if kind_of(column) == "number":
            return key_of(value)
        return f"'{column.iloc[int(np.argmax(values == value))]}'"

    def roughly(value: float) -> str:
        """The extreme is a single row's cell, and findings go into reports."""
        if kind_of(column) == "date":
            return str(np.datetime64(int(value // 1), "D").astype("datetime64[M]"))
        return f"about {float(f'{value:.2g}'):,g}"

    blank = np.isnan(values)
    if blank.any():
        yield "certain", "is filled in", ~blank
        yield "certain", "is blank", blank
    among_positives = pd.Series(sample[labels]).value_counts()
    for value in among_positives.index[among_positives >= 0.8 * LEAST_COVER * labels.sum()]:
        yield "certain", f"is {shown(value)}", values == value
    usual = pd.Series(sample[~labels]).value_counts().head(1)
    for value in usual.index[usual >= 0.9 * (~labels).sum()]:
        yield "certain", f"is not {shown(value)}", (values != value) & ~blank
    negatives = sample[~labels & ~np.isnan(sample)]
    if kind_of(column) != "category" and len(negatives):
        high, low = negatives.max(), negatives.min()
        yield "suspect", f"is above {roughly(high)}", values > high
        yield "suspect", f"is below {roughly(low)}", values < low
