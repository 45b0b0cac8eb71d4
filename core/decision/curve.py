"""Every threshold that makes a difference, with what it catches and what it costs."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.decision.limits import Limits
from cutline.core.decision.question import AnyCosts, Constraints
from cutline.core.decision.stakes import Cell, Stakes, checked_stakes
from cutline.core.errors import InputError


@dataclass(frozen=True)
class Point:
    """An operating point, counted on the rows at hand. No threshold means flag nobody."""

    threshold: float | None
    tp: int
    fp: int
    fn: int
    tn: int
    cost: float

    @property
    def flagged(self) -> int:
        return self.tp + self.fp


@dataclass(frozen=True, eq=False)
class Curve:
    """Point 0 flags nobody; each later one also flags the rows with the next lower score."""

    labels: Bools
    scores: Floats
    thresholds: Floats
    flagged: Ints
    tp: Ints

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike) -> "Curve":
        """From labels that are 0 or 1 and finite scores, higher for riskier."""
        given, values = np.asarray(labels), np.asarray(scores, dtype=float)
        truth = np.asarray(given == 1)
        if truth.shape != values.shape or not (truth | (given == 0)).all() or not len(truth):
            raise InputError("A curve needs one score for each label, and labels that are 0 or 1.")
        ascending = np.sort(values)
        if not np.isfinite(ascending[[0, -1]]).all():
            raise InputError("A curve needs scores that are finite numbers.")
        starts = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
        distinct = ascending[starts]
        place = len(distinct) - np.searchsorted(distinct, np.sort(values[truth]))
        tp = np.bincount(place, minlength=len(distinct) + 1).cumsum()
        flagged = np.append(0, len(values) - starts[::-1])
        return cls(truth, values, np.append(np.inf, distinct[::-1]), flagged, tp)

    @property
    def rows(self) -> int:
        return len(self.labels)

    @property
    def positives(self) -> int:
        return int(self.tp[-1])

    @cached_property
    def fp(self) -> Ints:
        return self.flagged - self.tp

    @cached_property
    def corners(self) -> Ints:
        """Point 0 and those that catch more. The rest only add false alarms, so cannot win."""
        return np.flatnonzero(np.append(True, self.tp[1:] != self.tp[:-1]))

    @cached_property
    def _at_corners(self) -> tuple[Floats, Floats]:
        tp = self.tp[self.corners].astype(float)
        return tp, self.flagged[self.corners] - tp

    @cached_property
    def order(self) -> Ints:
        return np.argsort(-self.scores)

    @cached_property
    def position(self) -> Ints:
        """For each row, the first point that flags it."""
        position = np.empty(self.rows, dtype=np.intp)
        position[self.order] = np.repeat(np.arange(1, len(self.flagged)), np.diff(self.flagged))
        return position

    def index(self, threshold: float) -> int:
        """The point that flags the rows with score >= threshold."""
        return len(self.thresholds) - 1 - int(np.searchsorted(self.thresholds[::-1], threshold))

    def flagged_sum(self, if_positive: Cell, if_negative: Cell, at: Ints) -> Floats:
        """The sum of a per-row amount over the rows flagged at each of these points."""
        if not (np.ndim(if_positive) or np.ndim(if_negative)):
            tp = self.tp[at]
            return np.asarray(if_positive * tp + if_negative * (self.flagged[at] - tp), dtype=float)
        amounts = np.where(self.labels, if_positive, if_negative)[self.order]
        return np.append(0.0, amounts.cumsum())[self.flagged[at]]

    def cost(self, stakes: Stakes, at: Ints) -> Floats:
        if stakes.per_row:
            nobody = float(stakes.charged(self.labels, False).sum())
        else:
            nobody = float(stakes.fn * self.positives + stakes.tn * (self.rows - self.positives))
        return nobody - self.flagged_sum(stakes.miss, -stakes.alarm, at)

    def best(self, costs: AnyCosts, constraints: Constraints | None = None) -> Point:
        """The lowest point of the cost curve. Its cost is optimistic; `Study.decide` is honest."""
        stakes = checked_stakes(costs, None, self.labels)
        limits = Limits.of(constraints or Constraints(), self.rows)
        tp, fp = self._at_corners
        limits.require_reachable(tp, fp, self.positives, self.rows)
        allowed = limits.allow(tp, fp, self.positives, self.rows)
        at = self.corners[[cheapest(stakes.alarm * fp - stakes.miss * tp, allowed)]]
        caught, alarms = int(self.tp[at[0]]), int(self.flagged[at[0]] - self.tp[at[0]])
        return Point(
            float(self.thresholds[at[0]]) if at[0] else None,
            tp=caught,
            fp=alarms,
            fn=self.positives - caught,
            tn=self.rows - self.positives - alarms,
            cost=float(self.cost(stakes, at)[0]),
        )

    def shortest(self, index: int) -> float:
        """The roundest number that flags the same rows, so that it is safe to copy from a page."""
        exact = float(self.thresholds[index])
        below = self.thresholds[index + 1] if index + 1 < len(self.thresholds) else -np.inf
        digits = Decimal(repr(exact))
        for kept in range(4, 16) if index else ():
            step = Decimal(1).scaleb(min(digits.adjusted() + 1 - kept, 0))
            if step.adjusted() < digits.adjusted() - 16:
                break
            if (short := float(digits.quantize(step, ROUND_FLOOR))) > below:
                return short
        return exact


def cheapest(cost: Array, allowed: Bools) -> int:
    """The first allowed point of least cost, which flags the fewest. Rounding error is a tie."""
    cost = cost if allowed.all() else np.where(allowed, cost, np.inf)
    least = cost.min()
    size = max(
        abs(least), abs(cost[allowed.argmax()]), abs(cost[len(cost) - 1 - allowed[::-1].argmax()])
    )
    return int(np.argmax(cost <= least + 1e-12 * size))
