"""Rules, and the one search that chooses them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from propcache import cached_property

from cutline.core.arrays import Bools, Floats, Ints
from cutline.core.decision.costs import CostMatrix, cost_matrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.settings import AnyCosts, Constraints
from cutline.core.stats.curve import ConfusionCurve

RuleKind: TypeAlias = Literal["threshold", "expected_loss"]

# Costs closer than this share of the curve's reach differ only by rounding, and are a tie.
TIE = 1e-12
NEVER = float("inf")


@dataclass(frozen=True)
class Rule:
    """From a case's priority to its action: each threshold that it reaches moves it up one.

    The priority is the score, or for `expected_loss` what acting on the case is expected to save.
    `thresholds` rise, one for each action after the first. `NEVER` leaves an action unused.
    """

    thresholds: tuple[float, ...]
    kind: RuleKind = "threshold"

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
        return cls(confusion, start, tuple(confusion.flagged_sum(*step) for step in costs.steps))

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


def candidates(curve: ConfusionCurve, costs: CostMatrix) -> ConfusionCurve:
    """The points that can be best. Between corners, flagging more only adds false alarms."""
    return curve.coarse if costs.is_monotone else curve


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
    *earlier, last = curve.steps
    least = [last]
    for step in reversed(earlier):
        least.insert(0, step + np.minimum.accumulate(least[0]))
    allowed = limits.allow(curve.confusion) if limits.binding else None
    if allowed is None or allowed.any():
        cuts = [_cheapest(least[0], allowed)]
    else:
        cuts = [limits.nearest(curve.confusion)]
    for costs in least[1:]:
        cuts.append(_cheapest(costs[: cuts[-1] + 1], None))
    return Rule(tuple(float(curve.confusion.thresholds[cut]) for cut in cuts))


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


def baseline_options(curve: ConfusionCurve, limits: Limits) -> Bools:
    """Whether flagging nobody, and flagging everyone, may serve as the baseline.

    When the limits rule out both, those remain that there is the capacity for.
    """
    allowed = limits.allow(curve, np.array([0, curve.last]))
    return allowed if allowed.any() else np.array([True, limits.share >= 1])


def choose_baseline(curve: CostCurve, limits: Limits) -> int:
    """The cheapest action to give to everyone alike, which needs no model."""
    options = baseline_options(curve.confusion, limits)
    return _cheapest(curve.blanket_costs, np.repeat(options, [1, len(curve.steps)]))


def _cheapest(costs: Floats, allowed: Bools | None) -> int:
    """The first allowed place of least cost."""
    least = costs.min()
    tie = TIE * (costs.max() - least)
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
