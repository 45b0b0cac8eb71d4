"""Columns that give the outcome away, through their values or through being blank."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from propcache import cached_property
from scipy.special import bdtrc

from cutline.core.arrays import Bools, Floats, case_control
from cutline.core.audit.finding import Evidence, Finding, Severity
from cutline.core.dataset.dataset import Dataset
from cutline.core.stats.areas import roc_auc
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.tables.columns import Column, as_numbers, kind_of
from cutline.core.words import percent

CERTAIN_AUC = 0.99
PURE = 0.99
LEAST_ROWS = 20
FEW_BUT_PERFECT = 8
LEAST_COVER = 0.1
SAMPLE = 20_000
# A number with more values than this is a measurement, and its extreme can honestly be decisive.
MOST_FLAG_VALUES = 3
NEARLY_ALL = 0.95
MOST_OTHERS = 0.6
LUCK = 1e-5
GIVES_IT_AWAY = "It gives the outcome away."
QUESTION = "That can be honest: is it known before the outcome?"


@dataclass(frozen=True)
class Screening:
    """`strength` is the ROC-AUC of the column alone. `is_tail` if only its extreme is pure."""

    strength: float
    finding: Finding | None
    is_tail: bool = False


@dataclass(frozen=True, eq=False)
class _Cells:
    """A column as numbers with its labels, and a sample of both in which to look for patterns.

    The labels mark the rarer class, whose name is `side`, so a leak is one whichever is the event.
    """

    column: Column
    values: Floats
    labels: Bools
    sample: Floats
    sample_labels: Bools
    side: str

    @property
    def name(self) -> str:
        return str(self.column.name)

    @cached_property
    def blank(self) -> Bools:
        return np.isnan(self.values)

    @cached_property
    def is_measurement(self) -> bool:
        is_ordered = kind_of(self.column) != "category"
        return is_ordered and pd.Series(self.sample).nunique() > MOST_FLAG_VALUES

    @cached_property
    def common_among_positives(self) -> list[float]:
        """The commonest first."""
        counts = pd.Series(self.sample[self.sample_labels]).value_counts()
        return list(counts.index[counts >= 0.8 * LEAST_COVER * self.sample_labels.sum()])

    @cached_property
    def usual_among_negatives(self) -> dict[float, float]:
        """Their commonest value, if they have any, with its share of them."""
        negatives = pd.Series(self.sample[~self.sample_labels])
        return (negatives.value_counts().head(1) / len(negatives)).to_dict()  # type: ignore[return-value]

    def equal_to(self, value: float) -> tuple[str, Bools]:
        return f"is {self._shown(value)}", self.values == value

    def other_than(self, value: float) -> tuple[str, Bools]:
        return f"is not {self._shown(value)}", (self.values != value) & ~self.blank

    def _shown(self, value: float) -> str:
        if kind_of(self.column) == "number":
            return f"{value:.8g}"
        return f"'{self.column.iloc[int(np.argmax(self.values == value))]}'"


def screen(frame: pd.DataFrame, names: tuple[str, ...], labels: Bools) -> dict[str, Screening]:
    labels, side = (labels, "positive") if labels.mean() <= 0.5 else (~labels, "negative")
    sample = case_control(labels, SAMPLE)
    found = {}
    for name in names:
        column = frame[name]
        values = as_numbers(column)
        strength = _strength(values[sample], labels[sample], kind_of(column) == "category")
        cells = _Cells(column, values, labels, values[sample], labels[sample], side)
        finding = _pure(cells, _leaking_rows(cells), "certain") or _separating(cells, strength)
        finding = finding or _shared_by_all(cells)
        tail = None if finding else _pure(cells, _extreme_rows(cells), "suspect")
        found[name] = Screening(strength, finding or tail, tail is not None)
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


def _leaking_rows(cells: _Cells) -> Iterator[tuple[str, Bools]]:
    """Sets of rows that only a leak would make all positive."""
    if cells.blank.any():
        yield "is filled in", ~cells.blank
        yield "is blank", cells.blank
    if not cells.is_measurement:
        yield from map(cells.equal_to, cells.common_among_positives)
    for value, share in cells.usual_among_negatives.items():
        # Such as a refund, which is 0 for every other row. A count of faults is mostly 0 too.
        if share >= (PURE if cells.is_measurement else 0.9):
            yield cells.other_than(value)


def _extreme_rows(cells: _Cells) -> Iterator[tuple[str, Bools]]:
    """Sets of rows in which an honest column can be decisive."""

    def roughly(value: float) -> str:
        """The extreme is a single row's cell, and findings go into reports."""
        if kind_of(cells.column) == "date":
            return str(np.datetime64(int(value // 1), "D").astype("datetime64[M]"))
        return f"about {float(f'{value:.2g}'):,g}"

    yield from map(cells.equal_to, cells.common_among_positives)
    negatives = cells.sample[~cells.sample_labels & ~np.isnan(cells.sample)]
    if kind_of(cells.column) == "category":
        # Each row is judged by the others of its level, or any level of one positive would do.
        codes = np.nan_to_num(cells.values + 1).astype(np.intp)
        events, others = (
            np.bincount(codes, side)[codes] - side for side in (cells.labels, ~cells.labels)
        )
        yield "has one of several rare values", (events >= 2) & (others == 0)
    elif len(negatives):
        high, low = negatives.max(), negatives.min()
        yield f"is above {roughly(high)}", cells.values > high
        yield f"is below {roughly(low)}", cells.values < low


def _pure(cells: _Cells, sets: Iterator[tuple[str, Bools]], severity: Severity) -> Finding | None:
    """The first set of rows that is all positive, beyond luck."""
    positives, rate = int(cells.labels.sum()), float(cells.labels.mean())
    purity = PURE if severity == "certain" else NEARLY_ALL
    for where, rows in sets:
        count, events = int(rows.sum()), int((rows & cells.labels).sum())
        is_pure = count >= LEAST_ROWS and events >= max(purity * count, LEAST_COVER * positives)
        if is_pure and bdtrc(events - 1, count, rate) <= LUCK:
            ending = GIVES_IT_AWAY if severity == "certain" else QUESTION
            return _finding(cells, where, rows, severity, ending)
    return None


def _shared_by_all(cells: _Cells) -> Finding | None:
    """A mark that nearly every positive has and most other rows lack, such as any later repair."""
    marks = [("is filled in", ~cells.blank), ("is blank", cells.blank)] if cells.blank.any() else []
    marks += map(cells.equal_to, cells.common_among_positives[:1])
    marks += [
        cells.other_than(v) for v, share in cells.usual_among_negatives.items() if share > 0.3
    ]
    positives = int(cells.labels.sum())
    for where, rows in marks:
        events = int((rows & cells.labels).sum())
        others = (int(rows.sum()) - events) / (len(rows) - positives)
        # The fewer other rows have the mark, the more positives may lack it.
        least = PURE if others > 0.25 else NEARLY_ALL
        is_shared = events >= least * positives and others <= MOST_OTHERS
        if is_shared and bdtrc(events - 1, positives, rows.mean()) <= LUCK:
            some = "Every" if events == positives else "Nearly every"
            ending = f"{some} {cells.side} has this mark. Is it known before the outcome?"
            return _finding(cells, where, rows, "suspect", ending)
    return None


def _finding(cells: _Cells, where: str, rows: Bools, severity: Severity, ending: str) -> Finding:
    count, events = int(rows.sum()), int((rows & cells.labels).sum())
    rest = (cells.labels.sum() - events) / max(len(rows) - count, 1)
    shares = {f"Where it {where}": events / count, "Elsewhere": float(rest)}
    return Finding(
        "target_leak",
        severity,
        f"Where '{cells.name}' {where}, {events:,} of {count:,} rows are {cells.side}, against "
        f"{percent(rest)} elsewhere. {ending}",
        (cells.name,),
        Evidence(f"Share of rows that are {cells.side}", shares),
    )


def _separating(cells: _Cells, strength: float) -> Finding | None:
    if strength < CERTAIN_AUC:
        return None
    fewer = min(cells.labels.sum(), (~cells.labels).sum())
    enough = fewer >= (LEAST_ROWS if strength < 1 else FEW_BUT_PERFECT)
    luck = "With so few cases that may be luck: is it known before the outcome?"
    return Finding(
        "target_leak",
        "certain" if enough else "suspect",
        f"'{cells.name}' alone separates the classes almost perfectly (ROC-AUC {strength:.3f}). "
        + (GIVES_IT_AWAY if enough else luck),
        (cells.name,),
        Evidence("ROC-AUC of this column alone", {cells.name: strength}, 0.5, "chance"),
    )
