"""Rules, and the one search that chooses them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from propcache import cached_property

from cutline.core.arrays import Bools, Floats, Ints, window_minima
from cutline.core.decision.costs import CostMatrix, cost_matrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.settings import AnyCosts, Constraints
from cutline.core.stats.curve import EVERY_POINT, ConfusionCurve, Points

RuleKind: TypeAlias = Literal["threshold", "expected_loss"]

# Costs closer than this share of the curve's reach differ only by rounding, and are a tie.
TIE = 1e-12
NEVER = float("inf")


@dataclass(frozen=True)
class Rule:
    """From a case's priority to its action: each threshold that it reaches moves it up one.

    The priority is the score, or for `expected_loss` what acting on the case is expected to save.
    `thresholds` rise, one for each action after the first. `NEVER` leaves an action unused.
    Under expected loss there is one, and a flagged case gets its own best action, of which those
    that are scarce have `prices`.
    """

    thresholds: tuple[float, ...]
    kind: RuleKind = "threshold"
    prices: tuple[float, ...] = ()

    def actions(self, priority: Floats) -> Ints:
        actions = np.zeros(len(priority), dtype=np.int8)
        for threshold in self.thresholds:
            actions += priority >= threshold
        return actions


@dataclass(frozen=True)
class Point:
    """An operating point, counted in whole cases. No threshold means flag nobody."""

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
class CostCurve:
    """The total cost of any rule on a confusion curve.

    `start` is the cost of giving everyone the first action. Each of the `steps` is, for every
    point, what it adds to move the rows flagged there up to the next action.
    """

    confusion: ConfusionCurve
    start: float
    steps: tuple[Floats, ...]

    @classmethod
    def of(cls, confusion: ConfusionCurve, costs: CostMatrix) -> "CostCurve":
        start = confusion.total(costs.if_event[0], costs.if_not[0])
        steps = tuple(confusion.flagged_sum(*step) for step in costs.steps)
        return cls(confusion, start, steps)

    @cached_property
    def totals(self) -> Floats:
        """At each point, the cost if its flagged rows get the last action."""
        return np.asarray(sum(self.steps, self.start))

    @property
    def blanket_costs(self) -> Floats:
        """The cost of giving everyone the same action, for each action."""
        return np.cumsum([self.start, *(step[-1] for step in self.steps)])

    def point(self, rule: Rule, sign: int = 1) -> Point:
        """What the rule does on these rows. `sign` gives the threshold in the user's units."""
        curve, cuts = self.confusion, [self.confusion.index(each) for each in rule.thresholds]
        tp, fp = round(float(curve.tp[cuts[0]])), round(float(curve.fp[cuts[0]]))
        return Point(
            sign * float(curve.thresholds[cuts[0]]) if cuts[0] else None,
            tp=tp,
            fp=fp,
            fn=round(curve.positives) - tp,
            tn=round(curve.negatives) - fp,
            cost=self.start + sum(float(s[cut]) for s, cut in zip(self.steps, cuts, strict=True)),
        )


def candidates(
    curve: ConfusionCurve, costs: CostMatrix, limits: Limits | None = None
) -> ConfusionCurve:
    """The points that can be best. Between corners, flagging more only adds false alarms,
    though a later action may take some of those to make room in an earlier one."""
    if not costs.is_monotone:
        return curve
    if not (limits and limits.tier_shares):
        return curve.coarse
    needed = np.zeros(curve.last + 1, dtype=bool)
    needed[curve.corners] = True
    for share in limits.tier_shares[:-1]:
        needed[_window_starts(curve, np.flatnonzero(needed), share)] = True
    return curve.among(np.flatnonzero(needed))


def _window_starts(curve: ConfusionCurve, points: Points, share: float) -> Ints:
    """For each point, the first from which the rows down to it are at most this share."""
    return np.searchsorted(curve.flagged, curve.flagged[points] - share * curve.cases * (1 + TIE))


def choose_rule(curve: CostCurve, limits: Limits) -> Rule:
    """The cheapest rule whose flags keep the limits, or else the one that misses them by least.

    The search is exact: dynamic programming over the actions, from the last to the first. Equal
    scores get the same action, and among equal costs the fewest rows move up.

    Args:
        curve: The costs at every point that may be chosen.
        limits: What the flagged rows, taken together, must keep to.

    Returns:
        One threshold for each action after the first.
    """
    confusion = curve.confusion
    if len(curve.steps) == 1:
        cuts = [_first_cut(confusion, EVERY_POINT, curve.steps[0], limits)]
    else:
        cuts = _cuts(curve, limits)
    return Rule(tuple(float(confusion.thresholds[cut]) for cut in cuts))


def _first_cut(curve: ConfusionCurve, at: Points, costs: Floats, limits: Limits) -> int:
    """Its place among the points `at`."""
    allowed = limits.allow(curve, at) if limits.on_flags else None
    return (
        _cheapest(costs, allowed) if allowed is None or allowed.any() else limits.nearest(curve, at)
    )


def _cuts(curve: CostCurve, limits: Limits) -> list[int]:
    """Each cut lies in a window of points above the one before, as wide as that one's capacity."""
    confusion, ends = curve.confusion, np.arange(1, curve.confusion.last + 2)
    *shares, last = limits.tier_shares or [1.0] * len(curve.steps)
    starts = [_window_starts(confusion, EVERY_POINT, share) for share in shares]
    least = [np.where(_window_starts(confusion, EVERY_POINT, last), np.inf, curve.steps[-1])]
    for step, first in zip(curve.steps[-2::-1], starts[::-1], strict=True):
        least.insert(0, step + window_minima(least[0], first, ends))
    fits = np.flatnonzero(np.isfinite(least[0]))
    cuts = [int(fits[_first_cut(confusion, fits, least[0][fits], limits)])]
    for costs, first in zip(least[1:], starts, strict=True):
        start = int(first[cuts[-1]])
        cuts.append(start + _cheapest(costs[start : cuts[-1] + 1], None))
    return cuts


def break_even(curve: ConfusionCurve, costs: CostMatrix, limits: Limits) -> Rule | None:
    """For scores that are true risks: flag from where acting is expected to pay (Elkan, 2001).

    It asks nothing of the labels, so it does not chase their luck as the lowest point does. None
    if it breaks the limits, or the costs are not two plain numbers.
    """
    miss, alarm = costs.miss, costs.alarm
    if isinstance(miss, np.ndarray) or isinstance(alarm, np.ndarray) or len(costs.actions) > 2:
        return None
    if min(miss, alarm) <= 0:
        return None
    miss, alarm = miss * curve.class_weights[0], alarm * curve.class_weights[1]
    index = curve.index(risk := alarm / (alarm + miss))
    return None if limits.broken(curve, index) else Rule((risk if index else NEVER,))


def baseline_options(curve: ConfusionCurve, limits: Limits, actions: int = 2) -> Bools:
    """Whether giving everyone each action may serve as the baseline.

    When the limits rule out all, those remain that there is the capacity for.
    """
    has_room = np.array([True, *map(limits.has_room_for_all, range(1, actions))])
    allowed = has_room & np.repeat(limits.allow(curve, np.array([0, curve.last])), [1, actions - 1])
    return allowed if allowed.any() else has_room


def choose_baseline(curve: CostCurve, limits: Limits) -> int:
    """The cheapest action to give to everyone alike, which needs no model."""
    costs = curve.blanket_costs
    return _cheapest(costs, baseline_options(curve.confusion, limits, len(costs)))


def _cheapest(costs: Floats, allowed: Bools | None) -> int:
    """The first allowed place of least cost."""
    least = costs.min()
    tie = TIE * (costs.max(where=costs < np.inf, initial=least) - least)
    if allowed is not None:
        costs = np.where(allowed, costs, np.inf)
        least = costs.min()
    return int((costs <= least + tie).argmax())


class Curve(ConfusionCurve):
    """Labels and scores, ready to be asked for their bare optimum at any costs."""

    def best(self, costs: AnyCosts, constraints: Constraints | None = None) -> Point:
        """Find the lowest point of the cost curve.

        Args:
            costs: Plain numbers; a cost column needs a `Study`.
            constraints: Limits that the flags must keep to.

        Returns:
            The threshold and its counts. The cost is optimistic, since the same rows chose the
            threshold; `Study.decide` gives an honest one.

        >>> from cutline.core import Costs
        >>> Curve.of([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9]).best(Costs(fn=5, fp=1))
        Point(threshold=0.3, tp=2, fp=1, fn=0, tn=1, cost=1.0)
        """
        limits = Limits.of(constraints, self.cases) if constraints else Limits()
        limits.require_reachable(self.coarse)
        curve = CostCurve.of(self.coarse, cost_matrix(costs))
        return curve.point(choose_rule(curve, limits))
