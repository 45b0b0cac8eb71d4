"""What is caught, and what is flagged in vain, at every threshold that makes a difference."""

from dataclasses import dataclass, field, replace
from decimal import ROUND_FLOOR, Decimal
from typing import Self, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike
from propcache import cached_property

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.errors import InputError

PerRow: TypeAlias = float | Floats
Points: TypeAlias = Ints | slice
ClassWeights: TypeAlias = tuple[float, float]

EVERY_POINT = slice(None)
UNWEIGHTED: ClassWeights = (1.0, 1.0)
OUTLINE_STEPS = 700


@dataclass(frozen=True, eq=False)
class ConfusionCurve:
    """Point 0 flags nobody; each later one also flags the rows down to its threshold.

    A row counts for its `sample_weights` entry times the weight of its class, positive first.
    """

    labels: Bools = field(repr=False)
    scores: Floats = field(repr=False)
    thresholds: Floats
    tp: Floats
    fp: Floats
    sample_weights: Array | None = field(default=None, repr=False)
    class_weights: ClassWeights = UNWEIGHTED
    known_position: Ints | None = field(default=None, repr=False)

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Count the rows at every distinct score.

        Args:
            labels: 1 for the event and 0 otherwise.
            scores: Finite numbers, higher for riskier.
            weights: How many cases each row stands for. By default, one.

        Returns:
            The curve, from flagging nobody to flagging everyone.

        >>> ConfusionCurve.of([1, 0, 1], [0.9, 0.4, 0.4], weights=[1, 5, 2]).tp.tolist()
        [0.0, 1.0, 3.0]
        """
        given, values = np.asarray(labels), np.asarray(scores, dtype=float)
        truth = np.asarray(given == 1)
        if truth.shape != values.shape or not (truth | (given == 0)).all() or not len(truth):
            raise InputError("A curve needs one score for each label, and labels that are 0 or 1.")
        ascending = np.sort(values)
        if not np.isfinite(ascending[[0, -1]]).all():
            raise InputError("A curve needs scores that are finite numbers.")
        starts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
        distinct = ascending[starts] if len(starts) < len(values) else ascending
        # Placing the few positives among the scores spares sorting the rows themselves.
        places = len(distinct) - np.searchsorted(distinct, np.sort(values[truth]))[::-1]
        runs = np.diff(places, prepend=0, append=len(distinct) + 1)
        tp = np.repeat(np.arange(len(places) + 1.0), runs)
        fp = len(values) - tp
        fp[0], fp[1:] = 0.0, fp[1:] - starts[::-1]
        curve = cls(truth, values, np.append(np.inf, distinct[::-1]), tp, fp)
        if weights is None:
            return curve
        curve = curve.weighted(checked_weights(weights, len(values)))
        if not (curve.positives and curve.negatives):
            raise InputError("Each class needs a row with a weight above 0.")
        return curve

    def weighted(self, factors: Array) -> Self:
        """The same points with each row's weight multiplied. A mask leaves rows out."""
        weights = factors if self.sample_weights is None else factors * self.sample_weights
        sums = np.bincount(self._cells, weights, 2 * len(self.thresholds)).reshape(2, -1)
        tp, fp = sums = np.cumsum(sums, axis=1, out=sums).astype(float, copy=False)
        if self.class_weights != UNWEIGHTED:
            sums *= np.reshape(self.class_weights, (2, 1))
        return replace(self, tp=tp, fp=fp, sample_weights=weights, known_position=self.position)

    @cached_property
    def _cells(self) -> Ints:
        """Each row's point, among the positives' and then the negatives'."""
        return self.position + len(self.thresholds) * ~self.labels

    def with_class_weights(self, weights: ClassWeights) -> Self:
        if weights == self.class_weights:
            return self
        tp = self.tp * (weights[0] / self.class_weights[0])
        fp = self.fp * (weights[1] / self.class_weights[1])
        return replace(self, tp=tp, fp=fp, class_weights=weights)

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    @property
    def cases(self) -> float:
        return self.positives + self.negatives

    @property
    def last(self) -> int:
        """The point that flags everyone."""
        return len(self.thresholds) - 1

    @cached_property
    def flagged(self) -> Floats:
        return self.tp + self.fp

    @cached_property
    def corners(self) -> Ints:
        """Point 0 and those that catch more. The rest only add false alarms."""
        return np.flatnonzero(np.append(True, self.tp[1:] != self.tp[:-1]))

    @cached_property
    def coarse(self) -> Self:
        """The curve of the corners and the last point alone."""
        return self.among(self.corners)

    def among(self, points: Ints) -> Self:
        """The curve of these points, which rise from 0, and the last."""
        at = points if points[-1] == self.last else np.append(points, self.last)
        return replace(
            self,
            thresholds=self.thresholds[at],
            tp=self.tp[at],
            fp=self.fp[at],
            known_position=None,
        )

    @cached_property
    def position(self) -> Ints:
        """For each row, the first point that flags it."""
        if self.known_position is not None:
            return self.known_position
        order, position = np.argsort(-self.scores), np.empty(len(self.scores), dtype=np.intp)
        if self.last == len(order):  # Each row has its own point.
            position[order] = np.arange(1, len(order) + 1)
        else:
            position[order] = np.searchsorted(-self.thresholds, -self.scores[order])
        return position

    def index(self, threshold: float) -> int:
        """The point that flags the rows with score >= threshold."""
        return self.last - int(self.thresholds[::-1].searchsorted(threshold))

    def weigh(self, if_positive: PerRow, if_negative: PerRow) -> Floats:
        """Each row's amount, which depends on its class, times its weight."""
        positive, negative = self.class_weights
        amounts = np.where(self.labels, if_positive * positive, if_negative * negative)
        return amounts if self.sample_weights is None else amounts * self.sample_weights

    def total(self, if_positive: PerRow, if_negative: PerRow) -> float:
        """The weighted sum of an amount over all rows."""
        if isinstance(if_positive, np.ndarray) or isinstance(if_negative, np.ndarray):
            return float(self.weigh(if_positive, if_negative).sum())
        return if_positive * self.positives + if_negative * self.negatives

    def flagged_sum(self, if_positive: PerRow, if_negative: PerRow) -> Floats:
        """The weighted sum of an amount over the rows that each point flags."""
        if isinstance(if_positive, np.ndarray) or isinstance(if_negative, np.ndarray):
            amounts = self.weigh(if_positive, if_negative)
            return np.bincount(self.position, amounts, len(self.thresholds)).cumsum(dtype=float)
        sums = if_positive * self.tp
        sums += if_negative * self.fp
        return sums

    def hull(self, at: Ints) -> Ints:
        """The ROC convex hull of these points: those that are cheapest for some fixed costs."""
        if len(at) < 3:
            return at
        rows = np.diff(self.flagged[at])
        fit = scipy.optimize.isotonic_regression(
            np.diff(self.tp[at]) / rows, weights=rows, increasing=False
        )
        return np.asarray(at[fit.blocks])

    def outline(self) -> Ints:
        """Enough points to draw the curve, and every one that can be best without limits."""
        if len(self.tp) <= 2 * OUTLINE_STEPS:
            return np.arange(len(self.tp))
        places = log_odds_axis(self.flagged, self.cases)
        even = np.searchsorted(places, np.linspace(0, 1, OUTLINE_STEPS)).clip(max=self.last)
        return np.union1d(np.append(even, [0, self.last]), self.hull(self.corners))

    def shortest(self, index: int) -> float:
        """The roundest number that flags the same rows, so that it is safe to copy from a page."""
        exact = float(self.thresholds[index])
        below = self.thresholds[index + 1] if index < self.last else -np.inf
        digits = Decimal(repr(exact))
        for kept in range(4, 16) if index else ():
            step = Decimal(1).scaleb(min(digits.adjusted() + 1 - kept, 0))
            if step.adjusted() < digits.adjusted() - 16:
                break
            if (short := float(digits.quantize(step, ROUND_FLOOR))) > below:
                return short
        return exact


def checked_weights(weights: ArrayLike, rows: int) -> Floats:
    """One finite weight for each row, none of them negative."""
    try:
        values = np.asarray(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("Weights must be numbers.") from error
    if values.shape != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {values.shape}.")
    if bad := int((~np.isfinite(values) | (values < 0)).sum()):
        raise InputError(f"Weights must be finite and not negative; {bad:,} of {rows:,} are not.")
    return values


def class_weights(rate: float, base_rate: float | None) -> ClassWeights:
    """Weights that turn cases with this `rate` of positives into as many with another."""
    if base_rate is None:
        return UNWEIGHTED
    if not 0 < base_rate < 1:
        raise InputError(
            f"The base rate must be above 0% and below 100%, not {100 * base_rate:g}%."
        )
    return base_rate / rate, (1 - base_rate) / (1 - rate)


def shift_odds(share: Floats, weights: ClassWeights) -> Floats:
    """A share or risk of positives once the classes are weighted (Elkan, 2001, theorem 2)."""
    if weights == UNWEIGHTED:
        return share
    return np.asarray(share * weights[0] / (share * weights[0] + (1 - share) * weights[1]))


def log_odds_axis(flagged: Floats, cases: float) -> Floats:
    """From 0 to 1 on a log-odds scale, which gives both ends of the ranking room."""
    pad = max(3.0, cases * 2e-4)
    odds = (flagged + pad) / (cases - flagged + pad)
    return np.asarray(0.5 + np.log(odds) / (2 * np.log(cases / pad + 1)))
