"""What a column of actions costs, charged where its rule was not chosen, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from propcache import cached_property

from cutline.core.arrays import Array, Bools, Floats, Ints
from cutline.core.dataset.predictions import Predictions
from cutline.core.decision.costs import CostMatrix
from cutline.core.decision.limits import Limits
from cutline.core.decision.periods import Queue
from cutline.core.decision.regret import Corners
from cutline.core.decision.rule import CostCurve, Rule, break_even, candidates, choose_rule
from cutline.core.decision.sweep import later_thresholds, swept_rules
from cutline.core.stats.curve import ConfusionCurve
from cutline.core.stats.intervals import Estimate, total


@dataclass(frozen=True, eq=False)
class Pricing:
    """A cost matrix over weighted predictions. `are_risks` if their scores are known to be.

    `today` are the actions of the policy in use, `corners` the extremes of unsure costs, and
    `periods` the first day of each row's. With `offered`, that is the action of a row if flagged.
    """

    predictions: Predictions
    costs: CostMatrix
    are_risks: bool = False
    today: Ints | None = None
    corners: Corners | None = None
    periods: Array | None = None
    offered: Ints | None = None

    def break_even(self, limits: Limits) -> Rule | None:
        suits = self.are_risks and not self.corners and not (limits.per_period and limits.on_flags)
        return break_even(self.predictions.curve, self.costs, limits) if suits else None

    def actions(self, rule: Rule, limits: Limits) -> Ints:
        """What the rule does with each row."""
        actions = rule.actions(self.predictions.scores)
        if self.offered is not None:
            actions = (actions > 0) * self.offered
        return self._queue.within(actions, limits.per_period) if limits.per_period else actions

    def broken(self, actions: Ints, limits: Limits) -> list[str]:
        """The names of the limits that these actions miss."""
        if not limits.binding:
            return []
        predictions = self.predictions
        flags = ConfusionCurve.of(predictions.labels, actions > 0, predictions.weights)
        names = limits.broken(flags, flags.index(1))
        for action, share in enumerate(limits.tier_shares, start=1):
            if predictions.count(actions == action) > share * predictions.cases + 1e-6:
                names.append(f"capacity to {self.costs.actions[action]}")
        if limits.per_period and (self._queue.within(actions, limits.per_period) < actions).any():
            names.append(f"capacity of some {limits.each}s")
        return names

    def offers(self, later: tuple[float, ...], limits: Limits) -> Ints:
        """The same under these later thresholds, if the first let everyone in."""
        return self.actions(Rule((-np.inf, *later)), limits)

    @cached_property
    def _queue(self) -> Queue:
        assert self.periods is not None
        return Queue.of(self.periods, self.predictions.scores, self.predictions.weights)

    def rule(self, limits: Limits) -> Rule:
        """The one to recommend, from all rows."""
        if steady := self.break_even(limits):
            return steady
        if self._is_swept(limits):
            return self._swept(limits, [None])[0]
        return self._best(self.candidates(limits), limits)

    def candidates(self, limits: Limits) -> ConfusionCurve:
        return self._thinned(self.predictions.curve, limits)

    def _thinned(self, curve: ConfusionCurve, limits: Limits) -> ConfusionCurve:
        is_open = self.corners and not self.corners.is_monotone
        return curve if is_open else candidates(curve, self.costs, limits)

    def _is_coarse(self, limits: Limits) -> bool:
        return (self.corners or self.costs).is_monotone and not limits.tier_shares

    def _is_swept(self, limits: Limits) -> bool:
        return bool(limits.per_period) or self.offered is not None

    def _swept(self, limits: Limits, trainings: Sequence[Bools | None]) -> list[Rule]:
        curve, laters = self.predictions.curve, list[tuple[float, ...]]([()])
        if self.offered is None and (count := len(self.costs.actions) - 2):
            laters = later_thresholds(curve, count)
        offers = partial(self.offers, limits=limits)
        return swept_rules(curve, self.costs, limits, offers, laters, trainings)

    def _best(self, curve: ConfusionCurve, limits: Limits) -> Rule:
        if self.corners:
            return self.corners.rule(curve, limits)
        return choose_rule(CostCurve.of(curve, self.costs), limits)

    @cached_property
    def curve(self) -> CostCurve:
        return CostCurve.of(self.predictions.curve, self.costs)

    @cached_property
    def mean_losses(self) -> tuple[float, float]:
        """What a miss and a false alarm lose, on average, beyond the right action."""
        curve = self.predictions.curve
        return (
            curve.total(self.costs.miss, 0.0) / curve.positives,
            curve.total(0.0, self.costs.alarm) / curve.negatives,
        )

    def held_out_actions(self, limits: Limits) -> Ints:
        """Each fold's test rows under the rule that is best on its training rows."""
        predictions = self.predictions
        if steady := self.break_even(limits):
            return self.actions(steady, limits)
        folds, actions = predictions.folds, np.zeros(len(predictions.labels), dtype=np.int8)
        if self._is_swept(limits):
            rules = self._swept(limits, list(folds.train))
        elif self._is_coarse(limits):
            rules = [self._best(curve, limits) for curve in predictions.coarse_training_curves]
        else:
            curves = (self._thinned(predictions.curve.weighted(t), limits) for t in folds.train)
            rules = [self._best(curve, limits) for curve in curves]
        for rule, test in zip(rules, folds.test, strict=True):
            actions += self.actions(rule, limits) * test
        # Rows of one period can be judged by different rules, and must still share its capacity.
        return self._queue.within(actions, limits.per_period) if limits.per_period else actions

    def row_costs(self, actions: Array | int, *, held_out: bool) -> Floats:
        """Each row's weighted cost. If `held_out`, only the tested rows' actions count."""
        costs = self._weighted(self.costs.price(self.predictions.labels, actions))
        if not held_out or self.predictions.folds.tested.all():
            return costs
        return np.asarray(self._ideal + (costs - self._ideal) * self._stand_in_factors)

    def honest_row_costs(self, limits: Limits) -> Floats:
        return self.row_costs(self.held_out_actions(limits), held_out=True)

    def total(self, amounts: Floats) -> Estimate:
        """A sum of weighted amounts, allowing for one more of the costlier kind of mistake."""
        predictions, unseen = self.predictions, self._costlier_mistake if amounts.any() else 0.0
        return total(amounts, predictions.groups, sizes=predictions.sample_weights, unseen=unseen)

    def total_cost(self, row_costs: Floats) -> Estimate:
        """The same, except that no rule can cost less than getting every row right for free."""
        estimate, costs = self.total(row_costs), self.costs
        if self._ideal.any():
            return estimate
        least = self.predictions.curve.total(np.minimum(costs.miss, 0), np.minimum(costs.alarm, 0))
        return estimate.clipped(low=float(least))

    def _weighted(self, amounts: Floats) -> Floats:
        weights = self.predictions.weights
        return amounts if weights is None else amounts * weights

    @cached_property
    def _costlier_mistake(self) -> float:
        curve, (miss, alarm) = self.predictions.curve, self.mean_losses
        positives = int(np.count_nonzero(curve.labels))
        negatives = len(curve.labels) - positives
        return max(miss * curve.positives / positives, alarm * curve.negatives / negatives)

    @cached_property
    def _ideal(self) -> Floats:
        """The last action for each event, and the first for every other row."""
        return self.predictions.curve.weigh(self.costs.if_event[-1], self.costs.if_not[0])

    @cached_property
    def _stand_in_factors(self) -> Floats:
        """The tested rows of each class stand in for the rest too, such as the earliest in time."""
        predictions = self.predictions
        labels, tested = predictions.labels, predictions.folds.tested
        at_stake = predictions.curve.weigh(self.costs.miss, self.costs.alarm)
        factors = tested.astype(float)
        for side in (labels, ~labels):
            whole, part = at_stake[side].sum(), at_stake[side & tested].sum()
            if min(whole, part) <= 0:
                whole, part = predictions.count(side), predictions.count(side & tested)
            factors[side] *= whole / part
        return factors
